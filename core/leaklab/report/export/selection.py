"""Which results and arms to show, against which baseline, and under which names."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from leaklab.execution.results import Result
from leaklab.report.arms import NEW_TITLES, Chosen, arms_of
from leaklab.report.captions import plain_labels, table_title
from leaklab.report.headline import own_module
from leaklab.report.measures import scored_attacks
from leaklab.study.comparisons import with_baseline
from leaklab.utils.errors import InputError, raise_if_errors, unknown

_KINDS = ("study", "audit", "release", "wiretap")


@dataclass(frozen=True, eq=False)
class Selection:
    """`arms` holds a choice for each of the `results`, whose tables and generators are renamed.

    originals: the same results under their own names, to be saved.
    attack: the one to draw where a figure has room for one membership attack.
    labels: new texts, by those that figures and tables show.
    """

    results: Sequence[Result]
    originals: Sequence[Result]
    arms: Sequence[Chosen]
    attack: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)


def select(
    results: Result | Sequence[Result],
    *,
    arms: str | Iterable[str] | None = None,
    attack: str | None = None,
    baseline: str | None = None,
    labels: Mapping[str, str] | None = None,
) -> Selection:
    """In `arms`, `baseline` and `labels`, a generator's name stands for its arms."""
    several = [results] if isinstance(results, Result) else list(results)
    raise_if_errors(problem for result in several for problem in _problems(result, len(several)))
    if own_module(several[0]):
        if arms or attack or baseline:
            raise InputError("Only a study or an audit has arms, attacks and a baseline to choose.")
        return Selection(several, several, [None], labels=labels or {})
    if baseline:
        several = [with_baseline(result, baseline) for result in several]
    ran = dict.fromkeys(name for result in several for name in scored_attacks(result))
    if attack and attack not in ran:
        raise InputError(unknown("membership attack that ran", attack, ran))
    new, titles = plain_labels(several, labels or {}), {table_title(one) for one in several}
    titles |= {arm.entry.title for result in several for arm in arms_of(result)}
    retitled = [_retitled(result, new) for result in several]
    rest = {old: text for old, text in new.items() if old not in titles}
    return Selection(retitled, several, _chosen(several, arms), attack, rest)


def _problems(result: Result, among: int) -> Iterable[str]:
    kind, name = result.manifest.kind, result.manifest.name
    if kind not in _KINDS:
        yield unknown("kind of result", kind, _KINDS)
    elif own_module(result):
        if among > 1:
            yield f"'{name}' is a {kind} result. Only studies and audits can be combined."
    elif not arms_of(result):
        yield f"'{name}' has no finished fold to show."


def _retitled(result: Result, labels: Mapping[str, str]) -> Result:
    if not labels:
        return result
    title = labels.get(table_title(result), table_title(result))
    return result.amend(data=result.manifest.data | {"title": title, NEW_TITLES: dict(labels)})


def _chosen(results: Sequence[Result], names: str | Iterable[str] | None) -> list[Chosen]:
    if names is None:
        return [None] * len(results)
    wanted, every = [names] if isinstance(names, str) else list(names), list(map(arms_of, results))
    known = dict.fromkeys(name for arms in every for a in arms for name in (a.generator, a.name))
    raise_if_errors(unknown("arm", name, known) for name in wanted if name not in known)
    chosen: list[Chosen] = [
        [arm.name for name in wanted for arm in arms if name in (arm.name, arm.generator)]
        for arms in every
    ]
    raise_if_errors(
        f"'{result.manifest.name}' has none of the chosen arms."
        for result, arms in zip(results, chosen, strict=True)
        if not arms
    )
    return chosen
