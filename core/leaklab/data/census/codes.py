"""Turning the survey's codes into their meanings, and its tasks into datasets."""

import csv
import tomllib
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from leaklab.data.dataset import WHOLE, Dataset, ReadKind
from leaklab.data.spec import CensusTask

AREA_VINTAGE = 100_000
"""Where one file mixes two maps of areas, the map's year is kept in the digits above this."""
_HERE = Path(__file__).parent
_LISTED_OCCUPATIONS = 2018


@dataclass(frozen=True)
class Definition:
    """A census task. `problem` is folktables' name for it.

    `outcomes` are the label's false and true. Without them the label is the survey's own number.
    """

    title: str
    problem: str
    label: str
    outcomes: tuple[str, ...] = ()


TASKS: dict[CensusTask, Definition] = {
    "employment": Definition(
        "Employment", "ACSEmployment", "employed", ("Not employed", "Employed")
    ),
    "income": Definition("Income", "ACSIncome", "high_income", ("Up to 50K", "Above 50K")),
    "coverage": Definition(
        "Public coverage", "ACSPublicCoverage", "public_coverage", ("Not covered", "Covered")
    ),
    "mobility": Definition("Mobility", "ACSMobility", "same_home", ("Moved", "Same home")),
    "travel": Definition(
        "Travel time", "ACSTravelTime", "long_commute", ("Up to 20 minutes", "Over 20 minutes")
    ),
    "dollars": Definition("Income in dollars", "ACSIncome", "PINCP"),
}


def task_for(task: CensusTask, label: str | None) -> CensusTask:
    """The income task with the income itself as its label is the dollars task."""
    return "dollars" if task == "income" and (label or "").upper() == "PINCP" else task


@cache
def codebook() -> dict[str, dict[str, Any]]:
    """Each column's entry in codes.toml, with `codes` complete and keyed by number."""
    book = tomllib.loads((_HERE / "codes.toml").read_text(encoding="utf-8"))
    for entry in book.values():
        entry["codes"] = {int(code): name for code, name in entry.get("codes", {}).items()}
    with (_HERE / "long_codes.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            book[row["column"]]["codes"][int(row["code"])] = row["meaning"]
    return book


def task_dataset(
    features: pd.DataFrame, outcome: pd.Series, task: CensusTask, year: int | None
) -> Dataset:
    """A task's rows with every code replaced by its meaning. The caller gives it a name."""
    about = TASKS[task]
    columns, domains, codes = {}, {}, {}
    kinds: dict[str, ReadKind] = {}
    if not about.outcomes:
        features = features.assign(**{about.label: outcome.to_numpy()})
    for name, values in features.items():
        numbers, entry = values.to_numpy(), codebook()[name]
        if bounds := entry.get("bounds"):
            columns[name], kinds[name] = numbers.astype(np.float64), "numeric"
            if bounds[0] <= numbers.min() and numbers.max() <= bounds[1]:
                domains[name] = [*map(str, bounds), WHOLE]
            continue
        positions, present = pd.factorize(numbers.astype(np.int64))
        published = entry["codes"] if name != "OCCP" or (year or 0) >= _LISTED_OCCUPATIONS else {}
        meanings = _meanings(name, published, present.tolist())
        places = pd.Index(meanings).get_indexer(present)[positions]
        columns[name] = pd.Categorical.from_codes(places, list(meanings.values()))
        kinds[name] = "categorical"
        codes[name] = {str(code): meaning for code, meaning in meanings.items()}
        if len(meanings) == len(published):
            domains[name] = list(meanings.values())
    titles = {name: codebook()[name]["title"] for name in features}
    sides = {"RAC1P": "Black", "SEX": "Female"}
    if about.outcomes:
        label = about.label
        columns[label] = pd.Categorical.from_codes(outcome.to_numpy(np.int8), about.outcomes)
        kinds[label], domains[label] = "categorical", list(about.outcomes)
        titles[label], sides[label] = label.replace("_", " ").capitalize(), about.outcomes[1]
        codes[label] = dict(zip("01", about.outcomes, strict=True))
    return Dataset(
        name="",
        title=about.title,
        origin="census",
        frame=pd.DataFrame(columns),
        kinds=kinds,
        roles={"label": about.label, "sensitive": "RAC1P"},
        domains=domains,
        titles=titles,
        codes=codes,
        sides=sides,
    )


def _meanings(column: str, published: dict[int, str], present: list[int]) -> dict[int, str]:
    """A different name for each published or present code, in the codes' order."""
    names = {
        code: published.get(code) or _unlisted(column, code)
        for code in sorted({*published, *present})
    }
    uses = Counter(names.values())
    return {code: name if uses[name] == 1 else f"{name} ({code})" for code, name in names.items()}


def _unlisted(column: str, code: int) -> str:
    if code <= 0:
        return "Not applicable"
    if groups := codebook()[column].get("groups"):
        group = list(groups.values())[bisect_right([int(start) for start in groups], code) - 1]
        return f"{group} ({code:04d})"
    if column.endswith("PUMA"):
        vintage, area = divmod(code, AREA_VINTAGE)
        return f"Area {area:05d}" + (f" ({vintage} map)" if vintage else "")
    return f"Code {code}"
