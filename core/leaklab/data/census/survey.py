"""American Community Survey tasks, codes, table names (acs-al-2018-5y-income) and downloads.

folktables' own downloader is not used: it has no timeout, and saves an error page as if it were the
data.
"""

import csv
import os
import re
import tomllib
import zipfile
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np
import pandas as pd

from leaklab.data.dataset import MAX_CENSUS_BYTES, WHOLE, Dataset, ReadKind, check_bytes
from leaklab.data.reading.files import ARCHIVE_ERRORS
from leaklab.data.spec import CensusTask
from leaklab.utils.arrays import Progress
from leaklab.utils.files import atomic_file
from leaklab.utils.messages import InputError, raise_if_errors, unknown
from leaklab.utils.paths import StoragePaths

AREA_VINTAGE = 100_000
"""The multiplier that combines an area code with its map's year: year * AREA_VINTAGE + area.

It keeps areas distinct in files that mix two versions of the area boundaries.
"""
_HERE = Path(__file__).parent
_LISTED_OCCUPATIONS = 2018
FIRST_YEAR = 2014
_NAME = re.compile(r"acs-([a-z]+)-(\d+)(?:-(\d+)y)?(?:-([a-z]+))?")
DEFAULT_ADDRESS = "https://www2.census.gov/programs-surveys/acs/data/pums"
TIMEOUT = 20.0
"""Seconds of silence after which a download is given up."""


@dataclass(frozen=True)
class Definition:
    """A census task. `problem` is folktables' name for it.

    `outcomes` names the label's negative and positive class. If it is empty, the label is the
    survey's numeric column.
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
    """The census task to use: "dollars" if the income task's label is the income itself."""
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
    """Build a task's dataset, with every code replaced by its meaning. The caller sets its name."""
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
    """Map each published or observed code to a unique name, in the order of the codes."""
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


@cache
def states() -> dict[str, tuple[int, str]]:
    """Each state's number and name, by its two letters."""
    named = ((code, *name.split("/")) for code, name in codebook()["ST"]["codes"].items())
    return {letters.lower(): (code, name) for code, name, letters in named}


def last_year() -> int:
    return date.today().year - 1


def describe(task: CensusTask, state: str | None, years: tuple[int, ...]) -> str:
    """A table's title, from as much as is known about it."""
    place = states()[state][1] if state else "US census"
    return f"{TASKS[task].title}, {place} {' to '.join(map(str, sorted(set(years))))}".strip()


@dataclass(frozen=True)
class Survey:
    """One state's sample of the American Community Survey, and the task to build from it.

    `horizon` is the number of years, ending with `year`, that the sample covers.
    """

    state: str
    year: int
    horizon: int = 1
    task: CensusTask = "employment"

    def __post_init__(self) -> None:
        problems = []
        if self.state not in states():
            problems.append(unknown("state", self.state, states()))
        if not FIRST_YEAR <= self.year <= last_year():
            problems.append(f"Census years run from {FIRST_YEAR} to {last_year()}.")
        if self.horizon not in (1, 5):
            problems.append("The census horizon is one year (1y) or five (5y).")
        elif (self.year, self.horizon) == (2020, 1):
            problems.append(
                "The Census Bureau published no regular one-year sample for 2020. Use the "
                f"five-year one, acs-{self.state}-2020-5y, or another year."
            )
        if self.task not in TASKS:
            problems.append(unknown("census task", self.task, TASKS))
        raise_if_errors(problems)

    @classmethod
    def named(cls, name: str, task: CensusTask | None = None) -> "Survey | None":
        """The survey with a name such as acs-al-2018, or None if `name` has another form."""
        if not (match := _NAME.fullmatch(name.lower())):
            return None
        state, year, horizon, own = match.groups()
        if own and task and own != task:
            raise_if_errors([f"'{name}' names one census task and --task another, '{task}'."])
        return cls(state, int(year), int(horizon or 1), cast(CensusTask, own or task or cls.task))

    @property
    def name(self) -> str:
        horizon = "-5y" if self.horizon == 5 else ""
        task = "" if self.task == "employment" else f"-{self.task}"
        return f"acs-{self.state}-{self.year}{horizon}{task}"

    @property
    def years(self) -> tuple[int, int]:
        return self.year - self.horizon + 1, self.year

    @property
    def title(self) -> str:
        return describe(self.task, self.state, self.years)

    @property
    def folder(self) -> str:
        """The survey's folder, which is the same on the Bureau's site, in folktables and here."""
        return f"{self.year}/{self.horizon}-Year"

    @property
    def zip_name(self) -> str:
        return f"csv_p{self.state}.zip"

    @property
    def csv_name(self) -> str:
        if self.year >= 2017:
            return f"psam_p{states()[self.state][0]:02d}.csv"
        return f"ss{self.year % 100}p{self.state}.csv"


class _Failed(Exception):
    """A failed download. The message is a clause that completes "... was not downloaded:"."""


def address(survey: Survey) -> str:
    base = os.environ.get("LEAKLAB_CENSUS_URL") or DEFAULT_ADDRESS
    return f"{base.rstrip('/')}/{survey.folder}/{survey.zip_name}"


def local_file(survey: Survey, paths: StoragePaths) -> Path | None:
    """The path of the survey's zip or CSV, whether downloaded or added by hand. None if absent."""
    files = (paths.downloads / survey.folder / name for name in (survey.zip_name, survey.csv_name))
    return next((path for path in files if path.is_file()), None)


def by_hand(survey: Survey, paths: StoragePaths) -> str:
    return (
        f"Get {address(survey)} and save it as "
        f"{paths.downloads / survey.folder / survey.zip_name}. "
        "Or use the shipped table acs-ma-2018 (employment in Massachusetts), which needs no "
        "network."
    )


def download(
    survey: Survey,
    paths: StoragePaths,
    read: Callable[[Path], Dataset],
    progress: Progress | None = None,
) -> Dataset:
    """Fetch the survey's zip and `read` it. It is kept only if that succeeds."""
    import requests

    path = paths.downloads / survey.folder / survey.zip_name
    try:
        with atomic_file(path) as file:
            _receive(survey, file, progress or (lambda *_: None))
            file.flush()
            _check(Path(file.name))
            dataset = read(Path(file.name))
    except _Failed as failure:
        reason = str(failure)
    except requests.Timeout:
        reason = f"the server did not answer within {TIMEOUT:.0f} seconds"
    except requests.RequestException:
        reason = "the server cannot be reached"
    except OSError as error:
        reason = f"it cannot be saved ({error.strerror})"
    else:
        return dataset
    raise InputError(f"{survey.title} was not downloaded: {reason}. {by_hand(survey, paths)}")


def _receive(survey: Survey, file: BinaryIO, progress: Progress) -> None:
    import requests

    progress(0.0, f"Asking for {survey.zip_name}")
    with requests.get(address(survey), stream=True, timeout=TIMEOUT) as response:
        if response.status_code != 200:
            hint = ", so that year may not be published yet" if response.status_code == 404 else ""
            raise _Failed(f"the server answered with status {response.status_code}{hint}")
        length = response.headers.get("Content-Length", "")
        total = int(length) if length.isdecimal() else 0
        try:
            for chunk in response.iter_content(1 << 18):
                done = file.tell() + len(chunk)
                check_bytes(max(done, total), survey.zip_name, MAX_CENSUS_BYTES)
                file.write(chunk)
                size = f"{done / 1e6:.1f}" + (f" of {total / 1e6:.1f}" if total else "")
                progress(min(done / total, 1) if total else 0.0, f"Downloading: {size} MB")
        except requests.RequestException:
            raise _Failed("the connection stalled or was cut before the end") from None


def _check(path: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
            check_bytes(size, "the download", MAX_CENSUS_BYTES)
            has_table = any(name.lower().endswith(".csv") for name in archive.namelist())
            if has_table and archive.testzip() is None:
                return
    except ARCHIVE_ERRORS:
        pass
    raise _Failed("the server sent an error page or a damaged zip")
