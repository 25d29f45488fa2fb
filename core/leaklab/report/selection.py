"""Which results and arms to show, against which baseline, and under which names."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from leaklab.execution.results import Result
from leaklab.report.arms import NEW_TITLES, Chosen, arms_of, matching_arms, selectors
from leaklab.report.charts import module_for_kind
from leaklab.report.measures import attribute_choices, scored_attacks
from leaklab.report.sentences import table_title
from leaklab.storage.kinds import KINDS
from leaklab.study.comparisons import with_baseline
from leaklab.study.small_cells import pool_small_cells
from leaklab.utils.errors import InputError, raise_if_errors, unknown


@dataclass(frozen=True, eq=False)
class Selection:
    """What to show of one result or of several.

    results: the results, with the user's names for their tables and generators.
    originals: the same results under their own names, to be saved.
    arms: the names of the arms to show, for each result. None means all.
    attack: the membership attack to draw in figures that show only one.
    attribute: the metric for the attribute inference panel.
    labels: replacements for texts in figures and tables, as {old: new}.
    """

    results: Sequence[Result]
    originals: Sequence[Result]
    arms: Sequence[Chosen]
    attack: str | None = None
    attribute: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)


def select(
    results: Result | Sequence[Result],
    *,
    arms: str | Iterable[str] | None = None,
    attack: str | None = None,
    attribute: str | None = None,
    baseline: str | None = None,
    labels: Mapping[str, str] | None = None,
) -> Selection:
    """Check a user's choices, and return a `Selection`. `api.report.ReportMixin` describes them.

    Raises:
        InputError: If a choice names something that the results do not have.
    """
    given = [results] if isinstance(results, Result) else results
    several = [pool_small_cells(result) for result in given]
    raise_if_errors(problem for result in several for problem in _problems(result, len(several)))
    if module_for_kind(several[0]):
        if arms or attack or attribute or baseline:
            raise InputError("Only a study or an audit has generators and attacks to choose from.")
        return Selection(several, several, [None], labels=labels or {})
    if baseline:
        several = [with_baseline(result, baseline) for result in several]
    for noun, chosen, offered in (
        ("membership attack that ran", attack, scored_attacks),
        ("attribute attack that ran", attribute, attribute_choices),
    ):
        known = dict.fromkeys(name for result in several for name in offered(result))
        raise_if_errors([unknown(noun, chosen, known)] if chosen and chosen not in known else [])
    # A table or a generator is renamed in the result itself, so that sentences use the name too.
    new, titles = _by_title(several, labels or {}), {table_title(one) for one in several}
    titles |= {arm.entry.title for result in several for arm in arms_of(result)}
    retitled = [_retitled(result, new) for result in several]
    rest = {old: text for old, text in new.items() if old not in titles}
    return Selection(retitled, several, _chosen_arms(several, arms), attack, attribute, rest)


def _problems(result: Result, count: int) -> Iterator[str]:
    kind, name = result.manifest.kind, result.manifest.name
    if kind not in KINDS:
        yield unknown("kind of result", kind, KINDS)
    elif module_for_kind(result):
        if count > 1:
            yield f"'{name}' is a {kind} result. Only studies and audits can be combined."
    elif not arms_of(result):
        yield f"'{name}' has no finished fold to show."


def _by_title(results: Sequence[Result], labels: Mapping[str, str]) -> dict[str, str]:
    """The new labels, with code names such as "cart" replaced by the titles that figures show."""
    titles: dict[str, str] = {}
    for arm in (arm for result in results for arm in arms_of(result)):
        titles |= {arm.name: arm.label, arm.code_label: arm.label, arm.generator: arm.entry.title}
        titles[f"{arm.generator} + {arm.defence}"] = arm.family
        if arm.real:
            titles[f"{arm.generator} (real)"] = arm.family
    return {titles.get(old, old): new for old, new in labels.items()}


def _retitled(result: Result, labels: Mapping[str, str]) -> Result:
    if not labels:
        return result
    title = labels.get(table_title(result), table_title(result))
    return result.amend(data=result.manifest.data | {"title": title, NEW_TITLES: dict(labels)})


def _chosen_arms(results: Sequence[Result], names: str | Iterable[str] | None) -> list[Chosen]:
    if names is None:
        return [None] * len(results)
    wanted = names.split(",") if isinstance(names, str) else list(names)
    known = sorted({word for r in results for arm in arms_of(r) for word in selectors(arm)})
    words = (word for item in wanted for word in item.split())
    raise_if_errors(unknown("generator or setting", w, known) for w in words if w not in known)
    chosen: list[Chosen] = [matching_arms(result, wanted) for result in results]
    raise_if_errors(
        f"'{result.manifest.name}' has none of the chosen generators and settings."
        for result, arms in zip(results, chosen, strict=True)
        if not arms
    )
    raise_if_errors(
        f"No generator matches every part of '{item}'."
        for item in wanted
        if not any(matching_arms(result, [item]) for result in results)
    )
    return chosen
