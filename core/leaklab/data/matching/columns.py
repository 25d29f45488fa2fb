"""The holdout's and the synthetic table's columns, made comparable with the training table's."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from leaklab.base.errors import InputError, refuse
from leaklab.base.phrases import listed
from leaklab.data.dataset import Dataset, ReadKind, as_numbers
from leaklab.data.matching import numbers
from leaklab.data.matching.categories import match_categories, truth
from leaklab.data.matching.findings import in_table
from leaklab.data.matching.likeness import Difference
from leaklab.data.reading.kinds import retype
from leaklab.data.spec import DataSpec

_NOUNS = {"numeric": "numbers", "date": "dates"}


@dataclass
class Matched:
    """A table's columns under the training table's names, and what matching them found."""

    frame: pd.DataFrame
    differences: dict[str, Difference] = field(default_factory=dict)
    remarks: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def remark(self, name: str, remarks: list[str]) -> None:
        for remark in dict.fromkeys(remarks):
            self.remarks[remark].append(name)

    @property
    def notes(self) -> list[str]:
        return [f"{remark}: {listed(names)}." for remark, names in self.remarks.items()]


def match_columns(
    other: Dataset, names: Mapping[str, str], training: Dataset, real: pd.DataFrame, part: str
) -> Matched:
    """`other` with the columns of `real`, in their kinds and spellings. One it lacks is empty."""
    refuse(in_table(part, other.questions(names[n] for n in real if n in names).values()))
    matched, columns = Matched(pd.DataFrame()), {}
    for name, known in real.items():
        columns[name] = known[:0].reindex(range(len(other.frame)))
        if name not in names:
            matched.differences[name] = Difference("is absent", fatal=True)
            continue
        try:
            if known.dtype == "category":
                codes = training.codes.get(name, {})
                columns[name], remarks = match_categories(other.frame[names[name]], known, codes)
            else:
                columns[name], remarks = _match_numbers(other, names[name], known)
            matched.remark(name, remarks)
        except InputError:
            reason = f"holds text, where the training table has {_NOUNS[training.kinds[name]]}"
            matched.differences[name] = Difference(reason, fatal=True)
    matched.frame = pd.DataFrame(columns)
    return matched


def _match_numbers(other: Dataset, own: str, real: pd.Series) -> tuple[pd.Series, list[str]]:
    values, wanted, remarks = other.frame[own], real.dtype.kind, []
    if values.dtype == "category":
        answers = [truth(name) for name in values.cat.categories[:10]]
        if answers and None not in answers and other.kinds[own] == "categorical" and wanted == "f":
            values = values.map(truth).astype(np.float64)
            remarks.append("True and false, or yes and no, read as 1 and 0")
        elif wanted == "M" and np.isnan(as_numbers(values)).all():
            values = _retyped(other, own, "date")
        else:
            values = _retyped(other, own, "numeric")
    found, known = as_numbers(values), as_numbers(real)
    if values.dtype.kind != wanted and values.count():
        found, remark = (numbers.as_days if wanted == "M" else numbers.as_ticks)(found, known)
        remarks.append(remark)
    if wanted == "f":
        for repair in (numbers.without_sentinel, numbers.snapped):
            found, more = repair(found, known)
            remarks += more
    return numbers.like(real, found), remarks


def _retyped(other: Dataset, own: str, kind: ReadKind) -> pd.Series:
    values = retype(other, {own: kind}, DataSpec(decimal="point")).frame[own]
    if values.dtype == "category":
        raise InputError(f"'{own}' can be read two ways.")
    return values
