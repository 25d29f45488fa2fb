"""An audit's findings in plain words."""

from collections.abc import Iterator, Sequence

from leaklab.attacks import ATTACKS
from leaklab.audit.facts import Copies, Figure, Findings, Novelty
from leaklab.data.matching.tables import IdentifierCopies
from leaklab.metrics.registry import describe
from leaklab.utils.phrases import counted, share

NOT_A_GUARANTEE = (
    "Attackers who hold other data, the generator's code or its weights, or who have methods not "
    "tried here; and what several releases give away together."
)


def auc(figure: Figure) -> str:
    low, high = f"{figure.low:.3f}", f"{figure.high:.3f}"
    interval = "" if low == high else f"95% interval {low} to {high}; "
    return (
        f"{ATTACKS[figure.attack].said} reaches an AUC of {figure.value:.3f} ({interval}guessing "
        "is 0.5)"
    )


def rate(figure: Figure) -> str:
    return (
        f"{ATTACKS[figure.attack].said} picks out {share(figure.value)} of the members while "
        "mistaking at most 1% of outsiders"
    )


def copies(found: Copies) -> str:
    text = f"{share(found.members_copied / found.members)} of members have a copy"
    counts = f"{found.members_copied:,} of {found.members:,}"
    if not found.non_members:
        return f"{text} ({counts})"
    return (
        f"{text}, against {share(found.non_members_copied / found.non_members)} of non-members "
        f"({counts}, and {found.non_members_copied:,} of {found.non_members:,})"
    )


def mass_copying(findings: Findings) -> str:
    """Where the holdout is copied too, the comparison with it says nothing."""
    novelty, found = findings.mass_copying, findings.copies
    assert novelty
    if found.sure_excess > 0:
        return copies(found)
    return (
        f"{novelty.copying:,} of its rows equal a real person who is otherwise unique, and "
        f"{novelty.new:,} are new, while {share(novelty.real_share)} of real people match "
        "another in that way"
    )


def near_copies(near: Novelty) -> str:
    return (
        f"{share(near.share)} of the new synthetic rows are far more like one real person than "
        f"like any other, against {share(near.real_share)} of real people"
    )


def identifiers(columns: Sequence[IdentifierCopies]) -> str:
    def one(found: IdentifierCopies) -> str:
        text = f"it holds {counted(found.members_copied, 'real identifier')} in '{found.column}'"
        if not found.non_members:
            return text
        return (
            f"{text}, against {found.non_members_copied:,} of the holdout's {found.non_members:,}"
        )

    return "; ".join(map(one, columns))


def trigger(findings: Findings) -> str:
    """The figure whose test found the leak."""
    row = findings.trigger
    assert row
    if row["metric"] == "copies_members":
        return copies(findings.copies)
    if row["metric"] == f"{row['attack']}_auc":
        return auc(Figure(row["attack"], row["value"], row["low"], row["high"]))
    if row["metric"] == f"{row['attack']}_top":
        expected = row["chance"] * row["total"]
        return (
            f"of the {row['total']:,.0f} people whom {ATTACKS[row['attack']].said} suspects most, "
            f"{row['hits']:,.0f} are members, where chance gives {expected:,.0f}"
        )
    metric = describe(row["metric"])
    value, chance = (
        share(row[k]) if metric.percent else f"{row[k]:.3f}" for k in ("value", "chance")
    )
    return f"'{metric.title}' scores {value}, where chance gives {chance}"


def limit(findings: Findings) -> str:
    changed = "with a fifth of their values changed"
    if findings.limit is None:
        return f"This audit could have missed copies of all the members, {changed}."
    return (
        f"Had {share(findings.limit)} of the members been copied, {changed}, this audit would have "
        "caught it nine times in ten."
    )


def evidence(findings: Findings, leak_found: bool) -> Iterator[str]:
    if findings.aucs:
        best = findings.aucs[0]
        rates = [one for one in findings.rates if one.attack == best.attack]
        yield _sentence(auc(best))
        yield from (_sentence(rate(one)) for one in rates)
    if findings.shift:
        yield (
            f"With no synthetic table at all, the AUC is {findings.shift.auc:.3f}. So the attacks' "
            "scores reflect how the holdout differs, and do not show a leak or its absence."
        )
    yield _sentence(copies(findings.copies))
    if findings.novelty and (not findings.has_holdout or findings.mass_copying):
        novelty = findings.mass_copying or findings.novelty[-1]
        yield (
            f"Leaving common rows aside, {share(novelty.share)} of the synthetic rows equal a real "
            f"person, and {share(novelty.real_share)} of real people equal another."
        )
    if findings.near:
        yield _sentence(near_copies(findings.near))
    if findings.identifiers:
        yield _sentence(identifiers(findings.identifiers))
    if findings.has_holdout and not (leak_found or findings.shift or findings.doubts):
        yield limit(findings)
        if findings.exact_limit is not None:
            yield f"For exact copies, that limit is {share(findings.exact_limit)} of the members."


def _sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."
