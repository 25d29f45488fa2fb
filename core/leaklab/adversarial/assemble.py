"""Build a result from a trade-off curve's finished points. docs/release.md describes its tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from leaklab.adversarial.optima import gaussian_optimum, pair_optimum
from leaklab.adversarial.settings import Release, Training, Wiretap
from leaklab.execution.results import Manifest, Result
from leaklab.execution.tasks import Task, library_versions
from leaklab.utils.arrays import Output

ORIGINALS = -1
"""The value of `point` that marks the original images in the `pictures` frame."""

_NUMBERS = ["weight", "budget", "setting", "distortion", "leakage", "co_trained"]
Row = dict[str, Any]
Frames = dict[str, pd.DataFrame]
Done = Mapping[int, Output]
"""The output of each finished point, by the point's number."""


@dataclass(frozen=True)
class Point:
    """One point of a trade-off curve.

    facts: its columns in the `tradeoff` frame.
    index: its position in the output of a task that makes several points.
    """

    task: Task
    facts: Row
    index: int | None = None

    def output_in(self, output: Output) -> Output:
        """This point's part of its task's output."""
        return output if self.index is None else {k: v[self.index] for k, v in output.items()}


def assemble(
    settings: Release | Wiretap,
    data: Row,
    points: Sequence[Point],
    outputs: Mapping[str, Output],
    failures: Mapping[str, str],
) -> Result | None:
    """The result of the points that have finished. `data` describes the source in the manifest."""
    done = {
        number: point.output_in(outputs[point.task.key])
        for number, point in enumerate(points)
        if point.task.key in outputs
    }
    if not done:
        return None
    if isinstance(settings, Release):
        kind, frames = "release", _release_frames(settings, points, done)
        warnings = _missed_budgets(frames["tradeoff"])
    else:
        kind, frames, warnings = "wiretap", _wiretap_frames(settings, points, done), []
        any_point = next(iter(done.values()))  # The mean image scores the same for all of them.
        data = data | {"mean_image_psnr_db": float(any_point["mean_image_psnr_db"])}
    if settings.fresh_steps < Training.model_fields["fresh_steps"].default:
        warnings.append("The fresh adversaries trained briefly, and may understate leakage.")
    tasks = [point.task for point in points]
    manifest = Manifest(
        kind=kind,
        name=settings.name or f"{kind.capitalize()}: {data['title']}",
        settings=settings.model_dump(mode="json"),
        data=data,
        libraries=library_versions(["leaklab", "numpy", *(n for t in tasks for n in t.libraries)]),
        warnings=warnings,
        failures={task.stage: failures[task.key] for task in tasks if task.key in failures},
    )
    return Result(manifest, frames)


def _release_frames(settings: Release, points: Sequence[Point], done: Done) -> Frames:
    rows = [
        {"point": number, **points[number].facts, **_best_adversary(output, "leakage")}
        | {name: float(output[name]) for name in _NUMBERS if name in output}
        for number, output in done.items()
    ]
    columns = ["mechanism", "sees", "weight", "distortion", "leakage", "adversary", "co_trained"]
    tradeoff = pd.DataFrame(rows, columns=[*columns, "budget", "setting", "point", "wiring"])
    tradeoff = tradeoff.astype(dict.fromkeys(_NUMBERS, float))
    frames = {"tradeoff": tradeoff, "adversaries": _adversaries(done)}
    if settings.source == "digits":
        return frames | _digit_frames(done)

    def optimum(distortion: float, sees: str) -> float:
        if settings.source == "gaussian":
            return gaussian_optimum(distortion, settings.correlation, sees)
        return pair_optimum(distortion, settings.symbols, settings.mismatch, sees)

    tradeoff["optimum"] = [optimum(row.distortion, row.sees) for row in tradeoff.itertuples()]
    # The grid is squared to put more points near zero distortion, where the curves are steepest.
    grid = np.linspace(0, 1, 61) ** 2 * settings.private_distortion("useful")
    curves = [(sees, at, optimum(at, sees)) for sees in settings.views for at in grid]
    return frames | {"optimum": pd.DataFrame(curves, columns=["sees", "distortion", "leakage"])}


def _missed_budgets(tradeoff: pd.DataFrame) -> list[str]:
    return [
        f"The budget of {row.budget:g} was not met: the distortion is {row.distortion:.3f}. It may "
        "be out of the mechanism's reach, or need more steps."
        for row in tradeoff.itertuples()
        if row.distortion > 1.05 * row.budget + 0.002
    ]


def _wiretap_frames(settings: Wiretap, points: Sequence[Point], done: Done) -> Frames:
    rows = [
        points[number].facts
        | {"bob_snr_db": float(settings.bob_snr_db), "eve_snr_db": float(settings.eve_snr_db)}
        | {"bob_psnr_db": float(output["psnr_db"]), **_best_adversary(output, "eve_accuracy")}
        | {"co_trained": float(output["co_trained"]), "point": number}
        | {name: float(output[name]) for name in ("image_right", "label_right")}
        for number, output in done.items()
    ]
    channels = [
        (number, *channel)
        for number, output in done.items()
        for channel in sorted(zip(output["snrs_db"], output["leakage_by_snr"], strict=True))
    ]
    return _digit_frames(done) | {
        "tradeoff": pd.DataFrame(rows),
        "adversaries": _adversaries(done),
        "channels": pd.DataFrame(channels, columns=["point", "eve_snr_db", "eve_accuracy"]),
    }


def _best_adversary(output: Output, column: str) -> Row:
    """The best fresh adversary's name, and its leakage under the name `column`."""
    best = output["leakages"].argmax()
    return {column: float(output["leakages"][best]), "adversary": str(output["adversaries"][best])}


def _adversaries(done: Done) -> pd.DataFrame:
    rows = [
        (number, str(name), float(leakage))
        for number, output in done.items()
        for name, leakage in zip(output["adversaries"], output["leakages"], strict=True)
    ]
    return pd.DataFrame(rows, columns=["point", "adversary", "leakage"])


def _digit_frames(done: Done) -> Frames:
    originals = next(iter(done.values()))["originals"]
    pictures = [(ORIGINALS, 0, digit, digit, row.tobytes()) for digit, row in enumerate(originals)]
    confusion = []
    for number, output in done.items():
        for (draw, digit), guess in np.ndenumerate(output["guesses"]):
            pictures.append((number, draw, digit, guess, output["pictures"][draw, digit].tobytes()))
        shares = output["confusion"] / output["confusion"].sum(axis=1, keepdims=True)
        confusion += [(number, *cell, share) for cell, share in np.ndenumerate(shares)]
    return {
        "pictures": pd.DataFrame(pictures, columns=["point", "draw", "digit", "guess", "pixels"]),
        "confusion": pd.DataFrame(confusion, columns=["point", "digit", "guess", "share"]),
    }
