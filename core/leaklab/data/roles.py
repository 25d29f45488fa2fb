"""Assigning columns their roles: label, sensitive attribute, person id, input or left out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from leaklab.data.classes import Classes, Grouper, Grouping
from leaklab.data.dataset import Dataset
from leaklab.data.domains import declare, published
from leaklab.data.reading.kinds import retype
from leaklab.data.schema import MISSING
from leaklab.data.spec import NO_PERSON_COLUMN, NONE, ROLES, DataSpec, given
from leaklab.utils.errors import InputError, collecting, raise_if_errors
from leaklab.utils.phrases import listed

T = TypeVar("T")
_DETAILS = {"label": ("positive", "label_kind"), "sensitive": ("protected",)}


@dataclass(frozen=True, eq=False)
class Roles:
    """The columns' roles. `columns` are those that a generator sees, with the label last.

    `groupings` turn the attribute, and a label that is not a number, into classes.
    `constants` are the columns left out because they have the same value in every row.
    `public` is true if all categories and bounds were published or declared, not taken from rows.
    """

    label: str | None
    sensitive: str | None
    groupings: dict[str, Grouping]
    person: str | None
    columns: list[str]
    constants: list[str]
    public: bool
    notes: list[str]


def chosen_roles(dataset: Dataset, spec: DataSpec) -> dict[str, Any]:
    """The role settings of `spec`, completed with the table's default or remembered ones.

    If `spec` sets both the label and the attribute, even to "none", no default is added. Such
    settings therefore keep their meaning if a kept table's remembered roles change later.
    """
    own, default = given(spec, ROLES), dict(dataset.roles)
    for role in _DETAILS.keys() & own.keys():
        if own[role].casefold() == "none" and not _same_column(dataset, own[role], own[role]):
            own[role] = NONE
    if own.keys() >= _DETAILS.keys():
        return own
    for (role, details), other in zip(_DETAILS.items(), reversed(_DETAILS), strict=True):
        replaced = role in own and not _same_column(dataset, own[role], default.get(role, ""))
        taken = other in own and _same_column(dataset, own[other], default.get(role, ""))
        if replaced or taken or own.keys() & details:
            default = {key: value for key, value in default.items() if key not in details}
        if taken:
            del default[role]
    return default | own


def assign_roles(
    dataset: Dataset, spec: DataSpec, *, needs_label: bool = True
) -> tuple[Dataset, Roles]:
    """Decide each column's role, and return the dataset and the roles.

    The dataset's columns are converted to the kinds that the roles and declared domains require.
    """
    spec = _by_column_names(dataset, DataSpec(**chosen_roles(dataset, spec)), needs_label)
    dataset = declare(replace(dataset, domains=published(dataset)), spec)
    if spec.label and spec.label_kind == "number" and dataset.kinds[spec.label] != "date":
        dataset = retype(dataset, {spec.label: "numeric"}, spec)
    taken = {spec.label, spec.sensitive, spec.person, *spec.drop}
    free = [name for name in dataset.kinds if name not in taken]
    useless, reasons = left_out(dataset, (name for name in free if name not in spec.domains))
    inputs = [name for name in free if name not in useless]
    declared = all(name in dataset.domains for name in inputs)
    grouper = Grouper(dataset, spec, list(spec.domains), private=declared and bool(spec.domains))
    problems: list[str] = []
    made = [
        _attempt(problems, make, column)
        for make, column in ((grouper.label, spec.label), (grouper.attribute, spec.sensitive))
        if column
    ]
    raise_if_errors(problems)
    if not inputs:
        aim = "predict the label from" if spec.label else "compare"
        raise InputError(
            f"No column is left to {aim}, once the attribute, identifiers, constant and dropped "
            "columns are set aside."
        )
    columns = [name for name in dataset.kinds if name in inputs or name == spec.sensitive]
    columns += [spec.label] if spec.label else []
    dataset.require_settled(columns)
    groupings = {grouping.column: grouping for grouping in made if grouping}
    typed = {spec.label: spec.positive, spec.sensitive: spec.protected}
    public = declared and all(
        _is_public(groupings.get(name), dataset, name, typed[name]) for name in typed if name
    )
    constants = [name for name in free if name in useless and dataset.kinds[name] != "identifier"]
    chosen = spec.label, spec.sensitive, groupings, spec.person
    return dataset, Roles(*chosen, columns, constants, public, grouper.notes + reasons)


def left_out(dataset: Dataset, columns: Iterable[str]) -> tuple[set[str], list[str]]:
    """Find the identifier, index and constant columns to leave out. Returns them and notes."""
    reasons: dict[str, list[str]] = {}
    for name in columns:
        if name in dataset.indexes:
            reason = "Left out as the index that numbers the rows: {} (--numeric keeps it)."
        elif dataset.kinds[name] == "identifier":
            reason = (
                "Left out as identifiers or free text: {} (--categorical or --numeric keeps one)."
            )
        elif dataset.frame[name].nunique(dropna=False) < 2:
            reason = "Left out as the same in every row: {}."
        else:
            continue
        reasons.setdefault(reason, []).append(name)
    notes = [reason.format(listed(names)) for reason, names in reasons.items()]
    return {name for names in reasons.values() for name in names}, notes


def _by_column_names(dataset: Dataset, spec: DataSpec, needs_label: bool) -> DataSpec:
    """Check the roles, and return `spec` with exact column names and with "(none)" as None."""
    problems: list[str] = []

    def column(name: str | None) -> str | None:
        if name is None or name == NONE:
            return None
        return next(iter(_attempt(problems, dataset.find, [name]) or []), name)

    label, sensitive = column(spec.label), column(spec.sensitive)
    person = spec.person if spec.person in NO_PERSON_COLUMN else column(spec.person)
    dropped = _attempt(problems, dataset.find, spec.drop) or []
    domains = {column(name): domain for name, domain in spec.domains.items()}
    if label is None and (needs_label or spec.positive or spec.label_kind):
        useful = dataset.kinds.keys() - left_out(dataset, dataset.kinds)[0]
        choices = listed([name for name in dataset.kinds if name in useful], 12)
        problems.append(f"Choose the label with --label. It can be one of {choices}.")
    if sensitive is None and spec.protected:
        problems.append("Choose the sensitive attribute with --sensitive, or omit --protected.")
    if label and label == sensitive:
        problems.append(
            f"'{label}' cannot be both the label and the sensitive attribute. "
            "Choose another column for one of them."
        )
    for role, name in (("label", label), ("sensitive attribute", sensitive)):
        if name and name in (*dropped, person):
            other = "the person" if name == person else "left out"
            problems.append(f"'{name}' cannot be both the {role} and {other}.")
    raise_if_errors(problems)
    domains = {name: domain for name, domain in domains.items() if name not in (*dropped, person)}
    return spec.replace(
        label=label, sensitive=sensitive, person=person, drop=dropped, domains=domains
    )


def _is_public(
    grouping: Grouping | None, dataset: Dataset, name: str, typed: Sequence[str]
) -> bool:
    """Whether a label's or an attribute's classes are known without looking at the rows."""
    if isinstance(grouping, Classes):
        possible = [value for value in dataset.domains.get(name, ()) if value != MISSING]
        return dataset.kinds[name] == "categorical" and list(grouping.names) == possible
    return name in dataset.domains or bool(typed) or name in dataset.sides


def _attempt(problems: list[str], step: Callable[[Any], T], argument: Any) -> T | None:
    with collecting(problems):
        return step(argument)
    return None


def _same_column(dataset: Dataset, one: str, other: str) -> bool:
    try:
        return len(set(dataset.find([one, other]))) == 1
    except InputError:
        return False
