"""The tasks that an audit runs on the release, beyond those of a study."""

from typing import Any

from leaklab.attacks import ATTACKS
from leaklab.attacks.base import Attack
from leaklab.audit.risks import HISTORIES, LINKING
from leaklab.execution.tasks import Task
from leaklab.metrics.statistics import ALPHA
from leaklab.study.fold_tasks import FoldTaskBuilder
from leaklab.study.scores import LINKING_SHARE
from leaklab.study.versions import AUDIT_STEPS

_SKLEARN = ("scikit-learn",)


def attack_for(risk: str) -> Attack:
    """The attack that measures a risk. An audit always runs it, where the tables allow."""
    return next(attack for attack in ATTACKS.values() if attack.risk == risk)


def audit_goals(builder: FoldTaskBuilder, keys: list[int], attacks: list[str]) -> dict[str, Task]:
    """`keys` are the positions of the key columns that the user named, if any."""
    fold, candidates, columns = builder.fold, builder.scored.everyone, builder.scored.columns
    people, rows, width = len(candidates.rows), builder.rows[0], len(columns)
    synthetic = {"synthetic": builder.synthetic}

    def step(name: str, function: str, doing: str, seconds: float, **task: Any) -> Task:
        version = AUDIT_STEPS[name]
        return builder.step(f"audit.{function}", doing, (function, seconds), version, **task)

    def linked(risk: str) -> dict[str, Task]:
        return synthetic | {"linked": builder.attack(attack_for(risk))}

    copies = step(
        "audit copies",
        "copies:count",
        "counting copies",
        0.05 + 3e-7 * (rows + len(fold.table.values)) * width,
        arguments={"fold": fold, "columns": columns},
        needs=synthetic,
    )
    searches = [ATTACKS[name] for name in attacks if ATTACKS[name].names_columns]
    search = {"search": builder.attack(searches[0])} if searches else {}
    goals = {
        "copies": copies,
        "singling out": step(
            "risks",
            "risks:single_out",
            "singling out",
            0.02 + 3e-6 * (rows + people),
            arguments={"fold": fold, "keys": keys or columns},
            needs=synthetic | ({} if keys else {"copies": copies, **search}),
        ),
        "near copies": step(
            "near copies",
            "copies:count_near",
            "looking for near copies",
            0.3 + 2e-5 * people,
            arguments={"fold": fold, "columns": columns, "seed": builder.seed},
            needs=synthetic,
        ),
    }
    if not len(fold.test):
        return goals
    histories = builder.scored.histories
    scored = {"candidates": candidates, "columns": columns}
    level = ALPHA * LINKING_SHARE / len(builder.settings.targets)
    return goals | {
        "inference": step(
            "risks",
            "risks:infer_columns",
            "inferring each column from the rest",
            0.3 + 1e-5 * rows * width,
            arguments=scored,
            needs=synthetic | search,
            libraries=_SKLEARN,
        ),
        "blind": step(
            "blind control",
            "blind_control:control",
            "checking that the holdout is like the training table",
            0.3 + 5e-6 * people * width,
            arguments={"candidates": candidates},
            libraries=_SKLEARN,
        ),
        "holdout": step(
            "blind control",
            "blind_control:holdout_quality",
            "measuring the quality of the holdout",
            0.03 + 1e-6 * people * width,
            arguments={"fold": fold, "columns": columns},
            needs=synthetic,
        ),
        "detection": step(
            "detection",
            "detection_limit:measure",
            "planting leaks, to find the detection limit",
            1 + 3e-4 * people,
            arguments=scored | {"level": level, "histories": histories},
            needs=linked(HISTORIES if histories else LINKING),
        ),
        "carriers": step(
            "carriers",
            "leak_attribution:trace",
            "tracing the leak to its columns",
            0.2 + 2e-5 * people,
            arguments=scored,
            needs=linked(LINKING),
        ),
    }
