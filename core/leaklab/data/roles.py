"""Which column is the label, which the attribute and which the person, and which are left out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import pandas as pd

from leaklab.base.errors import InputError, refuse
from leaklab.base.phrases import listed
from leaklab.data.dataset import Dataset
from leaklab.data.division import Division, divide, obvious_side, present_values
from leaklab.data.spec import IDENTICAL_ROWS, NONE, ROLES, DataSpec, given

T = TypeVar("T")
_WORDS = {"label": ("label", "positive"), "sensitive": ("sensitive attribute", "protected")}
_FEWEST = 5
"""Each of the five folds needs someone on either side."""


@dataclass(frozen=True)
class Roles:
    """`columns` are those that a generator sees, in the table's order but with the label last."""

    label: Division | None
    sensitive: Division | None
    person: str | None
    columns: list[str]
    domains: dict[str, Sequence[str]]
    notes: list[str]


def chosen_roles(dataset: Dataset, spec: DataSpec) -> dict[str, Any]:
    """The role settings of `spec`, completed with the table's usual or remembered ones.

    Settings that name both a label and an attribute stand alone, so that they keep their meaning
    whatever a kept table remembers later.
    """
    own, usual = given(spec, ROLES), dict(dataset.roles)
    if own.keys() >= _WORDS.keys():
        return own
    for role, (_, values) in _WORDS.items():
        if role in own and role in usual and not _same_column(dataset, own[role], usual[role]):
            usual.pop(values, None)
    return usual | own


def assign_roles(dataset: Dataset, spec: DataSpec, *, needs_label: bool = True) -> Roles:
    spec = DataSpec(**chosen_roles(dataset, spec))
    problems: list[str] = []
    notes: list[str] = []

    def attempt(step: Callable[..., T], *arguments: Any) -> T | None:
        try:
            return step(*arguments)
        except InputError as error:
            problems.extend(error.problems)
            return None

    label = sensitive = None
    spec = spec.replace(**{role: None for role in _WORDS if getattr(spec, role) == NONE})
    if spec.label or needs_label:
        label = attempt(_division, dataset, "label", spec.label, spec.positive, notes)
    if spec.sensitive:
        sensitive = attempt(_division, dataset, "sensitive", spec.sensitive, spec.protected, notes)
    person = spec.person
    if person and person != IDENTICAL_ROWS:
        person = next(iter(attempt(dataset.find, [person]) or []), None)
    dropped = attempt(dataset.find, spec.drop) or []
    declared = attempt(dataset.find, spec.domains) or []
    if spec.label and spec.sensitive and _same_column(dataset, spec.label, spec.sensitive):
        raise InputError(
            f"'{spec.label}' cannot be both the label and the sensitive attribute. "
            "Choose another column for one of them."
        )
    for role, division in (("label", label), ("sensitive attribute", sensitive)):
        if division and division.column in (*dropped, person):
            other = "the person" if division.column == person else "left out"
            problems.append(f"'{division.column}' cannot be both the {role} and {other}.")
    refuse(problems)
    last, attribute = ([division.column] if division else [] for division in (label, sensitive))
    taken = {*last, *attribute, person, *dropped}
    useless, reasons = left_out(dataset, (name for name in dataset.kinds if name not in taken))
    if not (inputs := dataset.kinds.keys() - taken - useless):
        raise InputError(
            "No column is left to predict the label from, once the attribute, identifiers, "
            "constant and dropped columns are set aside."
        )
    columns = [c for c in dataset.kinds if c in inputs or c in attribute] + last
    dataset.require_settled(columns)
    domains = {**dataset.domains, **dict(zip(declared, spec.domains.values(), strict=True))}
    return Roles(label, sensitive, person, columns, domains, notes + reasons)


def left_out(dataset: Dataset, columns: Iterable[str]) -> tuple[set[str], list[str]]:
    """Those of the columns that no model should learn from, and notes that say so."""
    identifiers, constant = [], []
    for name in columns:
        if dataset.kinds[name] == "identifier":
            identifiers.append(name)
        elif dataset.frame[name].nunique(dropna=False) < 2:
            constant.append(name)
    notes = [
        f"Left out as identifiers or free text: {listed(identifiers)} "
        "(--categorical or --numeric keeps one)."
    ] * bool(identifiers)
    notes += [f"Left out as the same in every row: {listed(constant)}."] * bool(constant)
    return {*identifiers, *constant}, notes


def _same_column(dataset: Dataset, one: str, other: str) -> bool:
    try:
        return len(set(dataset.find([one, other]))) == 1
    except InputError:
        return False


def _division(
    dataset: Dataset, role: str, name: str | None, typed: Sequence[str], notes: list[str]
) -> Division:
    noun, side = _WORDS[role]
    if name is None:
        binary = [column for column, values in dataset.frame.items() if values.nunique() == 2]
        hint = f" Columns with two values: {listed(binary)}." if binary else ""
        raise InputError(f"Choose the {noun} with --{role}.{hint}")
    [column] = dataset.find([name])
    dataset.require_settled([column])
    values = dataset.frame[column]
    if not typed and column in dataset.sides:
        typed = [dataset.sides[column]]
    if values.nunique() + (values.hasnans and bool(typed)) < 2:
        only = (
            f"only one class, {listed(present_values(values))}" if values.count() else "no values"
        )
        raise InputError(f"The {noun} '{column}' has {only}. It needs two.")
    if not typed:
        if (guess := obvious_side(values, yes_first=role == "label")) is None:
            how = "" if values.dtype == "category" else ", as values or a threshold such as >=10"
            raise InputError(
                f"The {noun} '{column}' has {values.nunique():,} values "
                f"({dataset.examples(column)}). Say which are {side} with --{side}{how}."
            )
        typed = [guess]
        notes.append(f"In '{column}', '{guess}' counts as {side} (--{side} chooses otherwise).")
    division = divide(dataset, column, typed)
    _require_both_sides(division, values, noun, side)
    return division


def _require_both_sides(division: Division, values: pd.Series, noun: str, side: str) -> None:
    coded = division.code(values)
    chosen, others = int((coded == 1).sum()), int((coded == 0).sum())
    about = f"The {noun} '{division.column}'"
    if not chosen or not others:
        raise InputError(
            f"{about} has only one class: with '{division.names[1]}' as {side}, "
            f"{'every' if chosen else 'no'} row is {side}."
        )
    if min(chosen, others) < _FEWEST:
        raise InputError(
            f"{about} has {chosen:,} {side} rows and {others:,} others. Five folds need at least "
            f"{_FEWEST} of each."
        )
