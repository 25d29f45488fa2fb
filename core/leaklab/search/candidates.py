"""What a search works on: its split of the people, and the candidate tables that it tries."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from leaklab.data.cautions import repeated_identifiers
from leaklab.data.classes import Classes, default_label_kind
from leaklab.data.coding import CodedTable, code_dataset, code_rows
from leaklab.data.dataset import Dataset, as_categories
from leaklab.data.features import MIN_PEOPLE, people_by_code
from leaklab.data.folds import Fold
from leaklab.data.reading.files import Upload
from leaklab.data.schema import WITHHELD, Table
from leaklab.data.source_format import SourceFormat
from leaklab.data.sources import read_dataset
from leaklab.data.spec import NO_PERSON_COLUMN, NONE, DataSpec
from leaklab.execution.tasks import Task, in_order
from leaklab.generators import GENERATORS
from leaklab.generators.base import Generator
from leaklab.search.settings import Search
from leaklab.study.arms import Arm, as_word, expand
from leaklab.study.checks import memory_problems, worker_bytes
from leaklab.study.planner import Synthesis
from leaklab.study.settings import Study
from leaklab.utils.arrays import Array, Output
from leaklab.utils.csv_files import is_formula, to_csv
from leaklab.utils.messages import InputError, listed, raise_if_errors
from leaklab.utils.seeds import derive_seed

PARTS = {"member": "members", "search": "search holdout", "confirm": "confirming holdout"}
"""Each part's name in `split.csv`, and its name in a sentence."""
HOLDOUT_SHARE = 0.25
MAX_HOLDOUT = 5_000
"""The most people in each holdout. That is enough for a precise audit, so the rest are members."""
_COPIES_CAUGHT = 40
"""About how many planted copies an audit needs before it catches them nine times in ten."""
RELEASE_FILE = "synthetic.csv"
EPSILONS = (1.0, 3.0, 10.0, 30.0)
ROWS_TRAINED_ON = (100_000, 400_000, 1_600_000)
"""The training lengths to try for a network, in total rows seen. Epochs are derived from these."""
MAX_EPOCHS = 300
_DATE_ORDERS: dict[str, Any] = {"d": "day-first", "m": "month-first"}
_FORMULAS = "In {}, an apostrophe was put before text that a spreadsheet would run as a formula."
_RARE_VALUES = (
    f"Rare categories and far outliers, which fewer than {MIN_PEOPLE} real people have, were "
    "replaced by commoner ones in {}."
)


@dataclass(frozen=True, eq=False)
class Split:
    """The real table, divided into the members and two holdouts (see `PARTS`).

    `parts` names the part of each row of `source`, and `people` counts the people in each part.
    """

    source: Dataset
    parts: Array
    people: dict[str, int]

    def table(self, part: str) -> Dataset:
        """The rows of one part, as if they were a file of their own."""
        rows, title = self.source.only(self.parts == part), f"{PARTS[part]} of {self.source.title}"
        return replace(rows, file={"name": title, "sha256": rows.checksum()})


def split_people(source: Dataset, search: Search) -> Split:
    """Divide the people at random. Raises an `InputError` if no audit of so few could pass."""
    no_roles = {"label": NONE, "sensitive": NONE, "positive": (), "protected": ()}
    table = code_dataset(source, search.replace(**no_roles, label_kind=None)).table
    if table.headcount < (needed := min_people(search)):
        raise InputError(
            f"This table has {table.headcount:,} people, which is too few to show that a release "
            f"is safe: with these tolerances it takes about {needed:,}. Bring more people, or "
            "accept a weaker check with --max-auc and --max-detection-limit."
        )
    # No audit passes where an id repeats across the parts. Equal rows are left to the audit, since
    # different people often have them.
    raise_if_errors(repeated_identifiers(source) if table.critical_warnings else ())
    held = min(int(table.headcount * HOLDOUT_SHARE), MAX_HOLDOUT)
    people = dict(zip(PARTS, (table.headcount - 2 * held, held, held), strict=True))
    rng = np.random.default_rng(derive_seed(search.seed, "search split"))
    parts = rng.permutation(np.repeat(list(people), list(people.values())))
    return Split(source, parts[table.person_of_row], people)


def min_people(search: Search) -> int:
    """The fewest people with whom a table that leaks nothing can be expected to pass.

    The upper bound of the AUC must fit within its tolerance. With nothing to find, the AUC's
    variance is (1 / members + 1 / non-members) / 12, and half of a holdout is scored.
    """
    members, room = 1 - 2 * HOLDOUT_SHARE, search.audit("", with_room=True).max_auc - 0.5
    for_auc = (1 / members + 2 / HOLDOUT_SHARE) / 12 * (1.645 / max(room, 1e-4)) ** 2
    for_copies = _COPIES_CAUGHT / search.max_detection_limit / members
    return 100 * math.ceil(round(max(for_auc, for_copies)) / 100)


@dataclass(eq=False)
class Candidate:
    """One generator at one setting, and what the search has learnt of it.

    state: "waiting", "made", "screened" by the quick attacks, or one of the ends: "passes" with
        room to spare, "leaks", "not cleared" by its audit, "learnt nothing", "failed" or
        "out of time".
    score: its utility, or its quality where there is no label.
    noise: the standard error of `score`.
    auc: the AUC of the best attack on it so far.
    file, table: its release, as CSV and as a data frame.
    """

    arm: Arm
    task: Task
    state: str = "waiting"
    reason: str = ""
    advice: str = ""
    score: float = math.nan
    noise: float = math.nan
    auc: float = math.nan
    file: bytes = b""
    table: pd.DataFrame | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def generator(self) -> Generator:
        return self.arm.generator

    @property
    def epsilon(self) -> float:
        """The differential privacy budget, or infinity for a generator with no formal guarantee."""
        return self.arm["epsilon"] if self.generator.private else math.inf

    @property
    def setting(self) -> str:
        """A short label for the generator's settings, such as "ε 3" or "leaf 100"."""
        own = [key for key in self.arm if key in self.generator.axes or "." in key]
        words = (f"{key.rpartition('.')[2]} {as_word(self.arm[key])}" for key in own)
        return ", ".join(words).replace("epsilon", "ε")

    @cached_property
    def seconds(self) -> float:
        """The estimated time to generate this candidate, on the reference machine."""
        return sum(task.cost[1] for task in in_order([self.task]))


@dataclass(frozen=True, eq=False)
class Members:
    """The training rows of a search. It lists the candidates, and writes and reads their files."""

    source: Dataset
    search: Search

    @cached_property
    def coded(self) -> CodedTable:
        """The members, coded so that the release can have every value of the label.

        A label that is scored with several values in one class is coded like an ordinary column,
        and stays the generators' label unless it is a number that may be missing.
        """
        coded = code_dataset(self.source, self.search.replace(sensitive=NONE, protected=()))
        source, label = coded.source, coded.roles.label or ""
        if not (grouping := coded.roles.groupings.get(label)):
            return coded
        values = source.frame[label]
        if len(grouping.names) >= values.nunique(dropna=False):
            return coded
        if source.kinds[label] == "identifier":  # Its values must never be released.
            return coded
        classes = isinstance(grouping, Classes) or default_label_kind(values) == "classes"
        if classes and label not in source.domains:
            source = replace(source, frame=source.frame.copy(deep=False))
            source.frame[label] = as_categories(values).array
        roles = replace(coded.roles, groupings={}, public=False)
        table = code_rows(source, replace(roles, label=None))
        schema = replace(table.schema, labelled=not np.isnan(table.values[:, -1]).any())
        table = replace(coded.table, schema=schema, values=table.values)
        return replace(coded, table=table, roles=roles)

    def _learnt_rows(self, generator: Generator) -> int:
        """The number of rows that the generator learns from.

        A private generator reads one row for each person, and may not reveal the table's length.
        """
        table = self.coded.table
        return table.headcount if generator.private else len(table.values)

    def _released_rows(self, generator: Generator) -> int:
        return self.search.rows or self._learnt_rows(generator)

    def candidates(self) -> Iterator[Candidate]:
        """Yield each generator's candidates, from its safest setting to its most faithful."""
        table, search = self.coded.table, self.search
        people = np.argsort(table.person_of_row, kind="stable")
        # Networks record a loss on the test rows, so one member stands in for the holdouts.
        fold = Fold(table, people, people[:1], table.headcount)
        limit = search.epsilon or EPSILONS[-1]
        for entry in self._generators():
            repeats = math.ceil(self._released_rows(entry) / self._learnt_rows(entry))
            epochs = [math.ceil(rows / repeats / len(people)) for rows in ROWS_TRAINED_ON]
            searched = entry.searched(repeats) | search.options.get(entry.name, {})
            study = Study(
                generators=entry.name,
                epochs=[min(count, MAX_EPOCHS) for count in epochs],
                epsilon=[min(epsilon, limit) for epsilon in (*EPSILONS, limit)],
                options={entry.name: searched},
            )
            arms = expand(study, [(fold.n, fold.n * repeats)])
            for arm in reversed(arms) if entry.larger_is_safer else arms:
                fits = not any(memory_problems(worker_bytes(table, [arm], [])))
                if arm.generator is entry and fits:
                    seed = derive_seed(search.seed, "search", entry.name)
                    own = arm.settings_of(entry, study)
                    yield Candidate(arm, Synthesis(arm, fold, own, seed, entry.name).task())

    def _generators(self) -> list[Generator]:
        entries = [GENERATORS[name] for name in self.search.generators or GENERATORS]
        return [
            entry
            for entry in entries
            if entry.role == "generator"
            and (entry.private or not self.search.epsilon)
            and (self.coded.table.schema.labelled or not entry.needs_label)
        ]

    def write(self, candidate: Candidate, made: Output) -> None:
        """Set the candidate's `file`, `table` and `notes`. Values keep the source's format."""
        generator, rng = candidate.generator, np.random.default_rng(self.search.seed)
        form, size = SourceFormat(self.coded, generator.private), self._released_rows(generator)
        rows = rng.permutation(np.repeat(made["rows"], made["counts"], axis=0))[:size]
        if len(rows) < size:
            raise InputError(f"It made {len(rows):,} rows, and {size:,} are needed.")
        person, notes = self.coded.roles.person, list(form.remarks)
        # Looking at the members again would void a private generator's guarantee.
        if self.source.origin == "own" and not generator.private:
            rows, changed = _without_rare_values(rows, self.coded.table, rng)
            notes += [_RARE_VALUES.format(listed(changed, 30))] if changed else []
        text, table = form.text(rows), form.typed(rows)
        if blank := [name for name in text if (text[name] == "").all()]:
            notes.append(f"Columns left empty to protect rare values: {', '.join(blank)}.")
        if risky := [name for name in text if any(map(is_formula, (name, *text[name].unique())))]:
            notes.append(_FORMULAS.format(listed(risky)))
        if person and person not in NO_PERSON_COLUMN:
            place = [name for name in self.source.kinds if name in (person, *text)].index(person)
            for frame in (text, table):
                frame.insert(place, person, np.arange(1, len(text) + 1))
            notes.append(f"'{person}' only numbers the rows: each row is a made-up person.")
        settings = candidate.task.arguments["settings"]
        use = candidate.arm.generator_use(self.coded.table.schema, settings)
        candidate.file, candidate.table = to_csv(text, form.delimiter), table
        candidate.notes = [*generator.notes([use]), *notes]

    def read(self, candidate: Candidate) -> Dataset:
        """Parse the candidate's CSV file as a recipient would. The audit runs on the result."""
        forms = self.source.forms.values()
        # If the columns disagree on which of day and month comes first, each shows its own order.
        firsts = {one[1] for form in forms if (one := re.match("{([dm]).*{[dm]", form.template))}
        spec = DataSpec(
            delimiter=self.source.delimiter,
            header=True,
            decimal="comma" if any(form.mark == "," for form in forms) else "point",
            date_order=_DATE_ORDERS.get("".join(firsts)),
            label=self.coded.roles.label or NONE,
        )
        return read_dataset(Upload(RELEASE_FILE, candidate.file), spec)


def _without_rare_values(
    rows: Array, members: Table, rng: np.random.Generator
) -> tuple[Array, list[str]]:
    """Remove values that under ten members have. Return the rows and the changed columns' names.

    An audit measures shares of people, so it can pass a table that gives away a handful. A rare
    category is replaced by another row's, and numbers far beyond the ten highest or lowest people's
    are top-coded or bottom-coded.
    """
    safe, people = rows.astype(float), members.person_of_row
    for column, real, made in zip(members.schema.columns, members.values.T, safe.T, strict=True):
        if column.categorical:
            common = np.isin(made, np.flatnonzero(people_by_code(real, people) >= MIN_PEOPLE))
            made[~common] = rng.choice(made[common], (~common).sum()) if common.any() else WITHHELD
            continue
        by_person = pd.Series(real).groupby(people).agg(["min", "max"]).dropna()
        if len(by_person) < 2 * MIN_PEOPLE:
            made[:] = np.nan
            continue
        low = by_person["min"].nsmallest(MIN_PEOPLE).max()
        high = by_person["max"].nlargest(MIN_PEOPLE).min()
        reach = np.floor((high - low) / 2) if column.integer else (high - low) / 2
        made.clip(low - reach, high + reach, out=made)
    differs = ((safe != rows) & ~np.isnan(rows)).any(axis=0)
    return safe, [name for name, own in zip(members.schema.names, differs, strict=True) if own]
