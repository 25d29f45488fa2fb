"""Small tables with known properties, and ways to study them quickly."""

import time
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest

from leaklab.data.coding import code_table
from leaklab.data.sources import pin, read_dataset
from leaklab.data.spec import DataSpec
from leaklab.execution.tasks import Task
from leaklab.storage.kinds import plan_work

ROLES = {"label": "hired", "positive": "yes", "sensitive": "group", "protected": "b"}
SHARED = Path(__file__).parents[2] / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the public sample files are absent")


def people(rows, seed=0):
    """A noisy label that a forest memorises, and a group that its score gives away."""
    rng = np.random.default_rng(seed)
    group = rng.random(rows) < 0.35
    skill = rng.normal(size=rows) - 1.2 * group
    return pd.DataFrame(
        {
            "age": rng.integers(18, 70, rows),
            "group": np.where(group, "b", "a"),
            "skill": skill.round(2),
            "town": rng.choice(["north", "south", "east", "west"], rows),
            "hired": np.where(skill + 0.4 + rng.normal(size=rows) > 0, "yes", "no"),
        }
    )


def messy(rows):
    """Missing values, a date, a constant, an identifier, and rare and many-valued categories."""
    rng, frame = np.random.default_rng(1), people(rows)
    return frame.assign(
        skill=frame["skill"].mask(rng.random(rows) < 0.1),
        town=frame["town"].mask(rng.random(rows) < 0.1).mask(frame.index == 3, "rare"),
        joined=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
        planet="earth",
        code=[f"id-{k:05d}" for k in range(rows)],
        job=[f"job {k}" for k in rng.integers(0, 30, rows)],
    )


def coded(frame, **roles):
    spec = DataSpec(**ROLES | roles)
    return code_table(read_dataset(frame, spec), spec)


def compute(work, paths, done=None):
    """The work's result, from its real tasks, run in this process. Calls may share `done`."""
    plan = plan_work(pin(work, paths) if isinstance(work, DataSpec) else work, paths)
    done = {} if done is None else done

    def output(task):
        if task.key not in done:
            inputs = {
                name: output(need) if isinstance(need, Task) else list(map(output, need))
                for name, need in task.inputs.items()
            }
            done[task.key] = resolve_name(task.function)(progress=quiet, **task.arguments, **inputs)
        return done[task.key]

    return plan.assemble({goal.key: output(goal) for goal in plan.goals}, {})


def any_attacks_suffice(patch):
    """Let an audit pass on the few quick attacks that a test chooses."""
    patch.setattr("leaklab.audit.settings.needed_for_a_pass", tuple)


def quiet(*_):
    pass


def mean(result, metric, **equal):
    rows = result.summary[result.summary["metric"] == metric]
    for column, value in equal.items():
        rows = rows[rows[column] == value]
    return rows["mean"].item()


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found
