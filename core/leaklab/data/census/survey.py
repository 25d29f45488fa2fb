"""Which state, year, horizon and task a name such as acs-al-2018-5y-income stands for."""

import re
from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import cast

from leaklab.base.errors import refuse, unknown
from leaklab.data.census.codes import TASKS, codebook
from leaklab.data.spec import CensusTask

FIRST_YEAR = 2014
_NAME = re.compile(r"acs-([a-z]+)-(\d+)(?:-(\d+)y)?(?:-([a-z]+))?")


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
    """`horizon` is the number of years, ending with `year`, that the sample covers."""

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
        refuse(problems)

    @classmethod
    def named(cls, name: str, task: CensusTask | None = None) -> "Survey | None":
        """None unless `name` has the form of a census name."""
        if not (match := _NAME.fullmatch(name.lower())):
            return None
        state, year, horizon, own = match.groups()
        if own and task and own != task:
            refuse([f"'{name}' names one census task and --task another, '{task}'."])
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
        """The same on the Bureau's site, in folktables' data folder and in LeakLab's."""
        return f"{self.year}/{self.horizon}-Year"

    @property
    def zip_name(self) -> str:
        return f"csv_p{self.state}.zip"

    @property
    def csv_name(self) -> str:
        if self.year >= 2017:
            return f"psam_p{states()[self.state][0]:02d}.csv"
        return f"ss{self.year % 100}p{self.state}.csv"
