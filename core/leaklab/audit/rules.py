"""Pass, review or fail. docs/audit.md states these rules."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from leaklab.audit import wording
from leaklab.audit.facts import FAR_BEYOND, SUSPICIOUS, Figure, Findings
from leaklab.audit.settings import Audit
from leaklab.utils.phrases import listed, share


class Ruling(NamedTuple):
    """`reason` is one plain sentence, and `advice` says what to do about it."""

    verdict: str
    reason: str
    advice: str
    leak_found: bool = False


_REMAKE = (
    "Train the generator with more regularisation or with differential privacy, or coarsen the "
    "columns that carry the leak, and audit the new table."
)
_NEW_HOLDOUT = (
    "set aside a random part of the real table before training the generator (up to half, and a "
    "few thousand people if you can), and give that part as the holdout."
)


def verdict(findings: Findings, audit: Audit) -> dict[str, Any]:
    """The content of `verdict.json`. The gravest ruling that applies decides."""
    rulings = [*_failures(findings, audit), *_reviews(findings, audit)]
    ruling = rulings[0] if rulings else _pass(findings)
    best = findings.aucs[0] if findings.aucs else None
    rate = next((one for one in findings.rates if best and one.attack == best.attack), None)
    no_leak = not ruling.leak_found and not findings.shift
    return {
        "verdict": ruling.verdict,
        "reason": ruling.reason,
        "advice": ruling.advice,
        "leak_found": ruling.leak_found,
        "strongest_attack": best.attack if best else None,
        "strongest_auc": best.value if best else None,
        "strongest_tpr_1pct": rate.value if rate else None,
        "detection_limit": findings.limit if no_leak else None,
        "detection_limit_exact": findings.exact_limit if no_leak else None,
        "holdout_differs": findings.shift is not None,
        "also": [other.reason for other in rulings[1:] if other.leak_found >= ruling.leak_found],
        "evidence": list(wording.evidence(findings, ruling.leak_found)),
        "not_tested": [*findings.not_tested, wording.NOT_A_GUARANTEE],
        "fidelity": dict(findings.fidelity),
        "tolerances": audit.model_dump(include={"max_auc", "max_tpr", "max_detection_limit"}),
    }


def _failures(findings: Findings, audit: Audit) -> Iterator[Ruling]:
    if copied := findings.copied_identifiers:
        columns = listed(one.column for one in copied)
        yield Ruling(
            "fail",
            f"The release names real people: {wording.identifiers(copied)}.",
            f"Do not release it. Remove {columns} or replace the values, and audit it again.",
            leak_found=True,
        )
    if findings.mass_copying:
        yield Ruling(
            "fail",
            f"The release copies real people: {wording.mass_copying(findings)}.",
            f"Do not release it. Check that this is the synthetic file. {_REMAKE}",
            leak_found=True,
        )
    if findings.trigger and not findings.shift:
        yield from _beyond_tolerance(findings, audit)
    if near := findings.near_copying(FAR_BEYOND):
        yield Ruling(
            "fail",
            f"The release holds disguised copies of real people: {wording.near_copies(near)}.",
            f"Do not release it. {_REMAKE}",
            leak_found=True,
        )


def _beyond_tolerance(findings: Findings, audit: Audit) -> Iterator[Ruling]:
    if auc := _surely_above(findings.aucs, audit.max_auc):
        beyond = f"{wording.auc(auc)}, where {audit.max_auc:g} is tolerated"
    elif rate := _surely_above(findings.rates, audit.max_tpr):
        beyond = f"{wording.rate(rate)}, where {share(audit.max_tpr)} is tolerated"
    elif findings.copies.sure_excess > audit.max_tpr:
        beyond = wording.copies(findings.copies)
    else:
        return
    yield Ruling(
        "fail",
        f"The release gives away who was in the training table: {beyond}.",
        f"Do not release it. {_REMAKE}",
        leak_found=True,
    )


def _reviews(findings: Findings, audit: Audit) -> Iterator[Ruling]:
    if shift := findings.shift:
        where = f" in {listed(shift.columns, 4)}" if shift.columns else ""
        yield Ruling(
            "review",
            f"The holdout differs from the training table{where}, so the attacks cannot measure "
            f"leakage: the two are told apart without the synthetic table (AUC {shift.auc:.3f}).",
            f"Do not rely on this audit. Next time, {_NEW_HOLDOUT}",
        )
    elif findings.trigger and not any(_failures(findings, audit)):
        yield Ruling(
            "review",
            "A leak is found, but is not shown to exceed the tolerances: "
            f"{wording.trigger(findings)}.",
            "Look at the most exposed people and at the columns that carry the leak. Then coarsen "
            "those columns, or record why this risk is acceptable.",
            leak_found=True,
        )
    if near := findings.near_copying(SUSPICIOUS):
        yield Ruling(
            "review",
            f"The release may hold disguised copies of real people: {wording.near_copies(near)}.",
            f"Check that the generator never saw the holdout. If it did, {_NEW_HOLDOUT}",
        )
    for doubt in findings.doubts:
        yield Ruling(
            "review",
            f"This audit cannot clear the release. {doubt}",
            "Put that right, and audit it again. Until then, finding no leak means little.",
        )
    if doubtful := findings.doubtful_identifiers:
        yield Ruling(
            "review",
            f"The release may name real people: {wording.identifiers(doubtful)}.",
            "Check whether those values were copied or match by coincidence, or remove the column.",
        )
    if not findings.has_holdout:
        yield Ruling(
            "review",
            "Without a holdout no attack can be scored, so this audit cannot clear the release.",
            f"Next time, {_NEW_HOLDOUT}",
        )
    elif not (findings.trigger or findings.shift or findings.doubts):
        yield from _too_blunt(findings, audit)


def _too_blunt(findings: Findings, audit: Audit) -> Iterator[Ruling]:
    if findings.limit is not None and findings.limit <= audit.max_detection_limit + 1e-12:
        return
    missed = "even if every member had been copied with a few changes"
    if findings.limit is not None:
        missed = (
            f"that copies under {share(findings.limit)} of the members, and the tolerance is "
            f"{share(audit.max_detection_limit)}"
        )
    yield Ruling(
        "review",
        f"No leak was found, but this audit could have missed one {missed}.",
        "A larger holdout sharpens the audit. Where many people share the same values, none can "
        "make it sharp: use a generator with differential privacy, or record why this will do.",
    )


def _pass(findings: Findings) -> Ruling:
    return Ruling(
        "pass",
        f"These attackers found no leak. {wording.limit(findings)}",
        "Check that the table is useful enough for your purpose, and keep this report with the "
        "release. A pass is evidence, not a guarantee or legal advice.",
    )


def _surely_above(figures: Sequence[Figure], tolerance: float) -> Figure | None:
    return next((one for one in figures if not math.isnan(one.low) and one.low > tolerance), None)
