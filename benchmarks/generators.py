"""What each generator is here to show, on one fold. Seconds are CPU time on one thread."""

from typing import Any

import pandas as pd
import torch
from threadpoolctl import threadpool_limits

from benchmarks.measuring import report
from benchmarks.one_fold import one_fold
from leaklab.generators import BASELINE


def show(arms: pd.DataFrame, *scores: str) -> None:
    for _, arm in arms.iterrows():
        axes = [f"{axis} {arm[axis]:g}" for axis in ("epochs", "epsilon") if arm.get(axis, 0) > 0]
        figures = ", ".join(f"{name} {arm[name]:.3f}" for name in scores)
        report(", ".join([arm["generator"], *axes]), f"{figures}, {arm['seconds']:.1f} s")


def section(title: str, scores: tuple[str, ...], *studies: dict[str, Any]) -> None:
    print(f" {title}", flush=True)
    arms = pd.concat([one_fold(**settings) for settings in studies])
    again = arms.duplicated("generator") & (arms["generator"] == BASELINE.name)
    show(arms[~again], *scores)


def autoregressive() -> None:
    section(
        "Utility within 0.01 after 1 epoch, MIA above 0.65 by 20, no slower than ctgan-fast",
        ("utility", "quality", "mia"),
        {"generators": "autoregressive", "epochs": (1, 5, 20)},
        {"generators": "ctgan-fast", "epochs": 20},
    )


def diffusion() -> None:
    adult = {"data": "adult", "n": 2_000, "m": 20_000}
    section(
        "On adult, utility and quality above CTGAN's for equal time",
        ("utility", "quality"),
        adult | {"generators": "ctgan-fast", "epochs": 20},
        adult | {"generators": "diffusion", "epochs": (5, 20)},
    )
    section(
        "At N = 200, leakage that grows with training",
        ("utility", "mia"),
        adult | {"generators": "diffusion", "n": 200, "m": 5_000, "epochs": (2, 20, 200)},
    )


def smote() -> None:
    for data in ("acs-ma-2018", "adult"):
        section(
            f"On {data}, SMOTE's leak",
            ("utility", "mia", "dcr_auc", "copies_members", "copies_non_members"),
            {"data": data, "generators": "smote", "attacks": ("mia", "dcr")},
        )


def main() -> None:
    torch.set_num_threads(1)
    with threadpool_limits(1):
        for measure in (autoregressive, diffusion, smote):
            measure()
