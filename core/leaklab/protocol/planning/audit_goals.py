"""The tasks that only an audit has: the risks, the blind control and the detection limit."""

from leaklab.attacks import ATTACKS
from leaklab.attacks.base import Attack
from leaklab.protocol.assembly.leaks import AUDIT_SHARES
from leaklab.protocol.assembly.risks import LINKING
from leaklab.protocol.planning.stages import Stages
from leaklab.protocol.versions import AUDIT_STEPS
from leaklab.runs.tasks import Task
from leaklab.scoring.statistics import ALPHA


def linking_attack() -> Attack:
    """An audit always runs it: it measures one of the risks, and sets the detection limit."""
    return next(attack for attack in ATTACKS.values() if attack.risk == LINKING)


def audit_goals(stages: Stages, keys: list[int]) -> dict[str, Task]:
    """`keys` are the positions of the columns by which people are singled out."""
    candidates, columns, rows = stages.scored.everyone, stages.scored.columns, stages.rows[0]
    scored, synthetic = len(candidates.rows), {"synthetic": stages.synthetic}
    goals = {
        "singling out": stages.step(
            "risks:single_out",
            "singling out",
            ("singling out", 0.02 + 3e-6 * (rows + scored)),
            AUDIT_STEPS["risks"],
            arguments={"fold": stages.fold, "keys": keys},
            needs=synthetic,
        ),
        "near copies": stages.step(
            "near_copies:count",
            "looking for near copies",
            ("near copies", 0.3 + 2e-5 * scored),
            AUDIT_STEPS["near copies"],
            arguments={"fold": stages.fold, "columns": columns, "seed": stages.seed},
            needs=synthetic,
        ),
    }
    if not len(stages.fold.test):
        return goals
    linking = linking_attack()
    linked = synthetic | {"linked": stages.attack(linking)}
    people = {"candidates": stages.candidates(linking), "columns": columns}
    level = ALPHA * AUDIT_SHARES["linking"] / len(stages.settings.targets)
    return goals | {
        "inference": stages.step(
            "risks:infer_columns",
            "inferring each column from the rest",
            ("inference", 0.3 + 1e-5 * rows * len(columns)),
            AUDIT_STEPS["risks"],
            arguments={"candidates": candidates, "columns": columns},
            needs=synthetic,
            libraries=("scikit-learn",),
        ),
        "blind": stages.step(
            "blind:control",
            "checking that the holdout is like the training table",
            ("blind control", 0.3 + 5e-6 * scored * len(columns)),
            AUDIT_STEPS["blind control"],
            arguments={"candidates": candidates},
            libraries=("scikit-learn",),
        ),
        "detection": stages.step(
            "detection:measure",
            "planting leaks, to find the detection limit",
            ("detection", 1 + 3e-4 * scored),
            AUDIT_STEPS["detection"],
            arguments=people | {"level": level},
            needs=linked,
        ),
        "carriers": stages.step(
            "carriers:trace",
            "tracing the leak to its columns",
            ("carriers", 0.2 + 2e-5 * scored),
            AUDIT_STEPS["carriers"],
            arguments=people,
            needs=linked,
        ),
    }
