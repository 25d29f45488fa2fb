"""Audits of leak-free releases: false alarms, passes, and whether the detection limit holds.

Each finished audit is noted in a file in the temporary folder, so a run that was stopped goes on
where it was. The file's name changes with the source. `python -m benchmarks.audit_alarms 0.1` runs
a tenth of the audits.
"""

import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.in_process import compute
from benchmarks.measuring import ROOT, report
from leaklab import Audit
from leaklab.data.folds import Fold
from leaklab.data.stored import shipped_table
from leaklab.generators import DEFAULT
from leaklab.study.steps import training_data
from leaklab.utils.files import checksum

AUDITS = {
    ("rows", 200): 180,
    ("rows", 500): 120,
    ("rows", 1_000): 56,
    ("rows", 2_000): 40,
    ("rows", 5_000): 4,
    ("histories", 200): 80,
    ("histories", 1_000): 20,
}
"""How many audits there are, by what a person has and by the number of members."""
TABLES = ("acs-ma-2018", "adult")
PLANT_EVERY = 5
Trial = dict[str, Any]


def main(part: float = 1.0) -> None:
    kinds = [kind for kind, count in AUDITS.items() for _ in range(count)]
    wanted = [(*kind, seed) for seed, kind in enumerate(kinds) if seed * 0.618034 % 1 < part]
    source = b"".join(map(Path.read_bytes, [Path(__file__), *sorted(ROOT.glob("core/**/*.py"))]))
    log = Path(tempfile.gettempdir(), f"leaklab-audit-alarms-{checksum(source)[:12]}.jsonl")
    with log.open("a+") as file:
        file.seek(0)
        done = {one["seed"]: one for one in map(json.loads, file)}
        left = (delayed(trial)(*one) for one in wanted if one[2] not in done)
        for one in Parallel(n_jobs=-1, return_as="generator_unordered")(left):
            done[one["seed"]] = one
            print(json.dumps(one), file=file, flush=True)
    summarise([done[seed] for *_, seed in wanted])


def summarise(trials: list[Trial]) -> None:
    def count(test: Callable[[Trial], bool], **equal: Any) -> str:
        found = [test(one) for one in trials if equal.items() <= one.items()]
        return f"{sum(found)} of {len(found)}: {sum(found) / max(1, len(found)):.1%}"

    def alarm(one: Trial) -> bool:
        return bool(one["leak_found"] or one["verdict"] == "fail")

    def passed(one: Trial) -> bool:
        return bool(one["verdict"] == "pass")

    for unit, members in AUDITS:
        if own := [one for one in trials if (one["unit"], one["members"]) == (unit, members)]:
            limit = np.median([one["detection_limit"] or 1 for one in own])
            counts = f"{sum(map(alarm, own))} alarms and {sum(map(passed, own))} passes"
            report(f"{members:,} members, {unit}", f"{counts} of {len(own)}, limit {limit:.1%}")
    report("False alarms", count(alarm, unit="rows"), "at most 2%")
    report("False alarms, several rows per person", count(alarm, unit="histories"), "at most 2%")
    report("Passes with 2,000 members", count(passed, members=2_000), "at least 90%")
    report("Holdout said to differ", count(lambda one: one["holdout_differs"]))
    caught = count(lambda one: one["caught"], planted=True)
    report("Leaks planted at the limit, and caught", caught, "at least 85%")


def trial(unit: str, members: int, seed: int) -> Trial:
    rng = np.random.default_rng(seed)
    if unit == "histories":
        real, outsiders, made = (careers(members, prefix, rng) for prefix in "ths")
        settings: dict[str, Any] = {"person": "player"}
    else:
        real, outsiders, made = strangers(members, seed, rng)
        settings = {"label": real.columns[-1]} if seed // 4 % 2 else {}

    def audited(release: pd.DataFrame) -> Trial:
        audit = Audit(data=real, holdout=outsiders, synthetic=release, seed=seed, **settings)
        return compute(audit).verdict or {}

    verdict = audited(made)
    keys = ("verdict", "reason", "leak_found", "holdout_differs", "detection_limit")
    found = {"unit": unit, "members": members, "seed": seed} | {key: verdict[key] for key in keys}
    if verdict["detection_limit"] and unit == "rows" and seed % PLANT_EVERY == 0:
        again = audited(plant(made, real, verdict["detection_limit"], rng))
        found |= {"planted": True, "caught": again["leak_found"]}
    return found


def strangers(members: int, seed: int, rng: np.random.Generator) -> Iterator[pd.DataFrame]:
    """Members, a holdout, and other people's rows or trees fitted on them, by turns."""
    table = shipped_table(TABLES[seed % 2])
    train, holdout, others = rng.permutation(len(table.values))[: 3 * members].reshape(3, -1)
    release = table.values[others]
    if seed // 2 % 2:
        training = training_data(Fold(table, others, holdout, members), 1)
        made = DEFAULT.generate(training, DEFAULT.settings(leaf=5), seed, lambda *_: None)
        release = made["rows"]
    return map(table.schema.decode, (table.values[train], table.values[holdout], release))


def careers(people: int, prefix: str, rng: np.random.Generator) -> pd.DataFrame:
    """Made-up players, with a row for each season. Most stay at their club from year to year."""
    seasons = rng.integers(1, 13, people)
    player = np.repeat(np.arange(people), seasons)
    season = np.arange(len(player)) - (np.cumsum(seasons) - seasons)[player]
    spell = np.cumsum((season == 0) | (rng.random(len(player)) < 0.25))
    games = rng.poisson(rng.uniform(8, 30, people)[player])
    return pd.DataFrame(
        {
            "player": [f"{prefix}{k:05d}" for k in player],
            "year": rng.integers(1990, 2012, people)[player] + season,
            "club": rng.choice(list("ABCDEFGHIJKLMNOP"), spell.max() + 1)[spell],
            "role": rng.choice(["goal", "back", "middle", "front"], people)[player],
            "games": games,
            "goals": rng.binomial(games, rng.beta(1, 6, people)[player]),
        }
    )


def plant(
    release: pd.DataFrame, real: pd.DataFrame, share: float, rng: np.random.Generator
) -> pd.DataFrame:
    """Replace rows by copies of members. Each cell is someone else's with a chance of a fifth."""
    copied = rng.permutation(len(real))[: round(share * len(real))]
    copies = {}
    for name, values in real.items():
        changed = rng.random(len(copied)) < 0.2
        donors = np.where(changed, rng.integers(len(real), size=len(copied)), copied)
        copies[name] = values.iloc[donors].reset_index(drop=True)
    kept = release.sample(len(release) - len(copied), random_state=rng)
    return pd.concat([kept, pd.DataFrame(copies)]).sample(frac=1, random_state=rng)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
