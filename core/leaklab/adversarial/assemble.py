"""Build a result from a trade-off curve's finished points. docs/release.md describes its tables."""

from collections.abc import Iterator, Mapping, Sequence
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


@dataclass(frozen=True)
class Point:
    """One point of a trade-off curve.

    facts: its columns in the `tradeoff` frame.
    index: its position in the output of a task that makes several points.
    """

    task: Task
    facts: Row
    index: int | None = None


def assemble_release(
    settings: Release,
    data: Row,
    points: Sequence[Point],
    outputs: Mapping[str, Output],
    failures: Mapping[str, str],
) -> Result | None:
    done = _finished(points, outputs)
    if not done:
        return None
    rows = [
        {"point": number, **points[number].facts, **_best(output, "leakage")}
        | {name: float(output[name]) for name in _NUMBERS if name in output}
        for number, output in done.items()
    ]
    columns = ["mechanism", "sees", "weight", "distortion", "leakage", "adversary", "co_trained"]
    tradeoff = pd.DataFrame(rows, columns=[*columns, "budget", "setting", "point", "wiring"])
    tradeoff = tradeoff.astype(dict.fromkeys(_NUMBERS, float))
    frames = {"tradeoff": tradeoff, "adversaries": _adversaries(done)}
    if settings.source == "digits":
        frames |= _digit_frames(done)
    else:
        tradeoff["optimum"] = [
            _optimum(settings, row.distortion, row.sees) for row in tradeoff.itertuples()
        ]
        frames["optimum"] = pd.DataFrame(_optimal_curves(settings))
    warnings = [
        f"The budget of {row.budget:g} was not met: the distortion is {row.distortion:.3f}. It may "
        "be out of the mechanism's reach, or need more steps."
        for row in tradeoff.itertuples()
        if row.distortion > 1.05 * row.budget + 0.002
    ]
    manifest = _manifest("release", settings, data, points, failures, warnings)
    return Result(manifest, frames)


def assemble_wiretap(
    settings: Wiretap,
    data: Row,
    points: Sequence[Point],
    outputs: Mapping[str, Output],
    failures: Mapping[str, str],
) -> Result | None:
    done = _finished(points, outputs)
    if not done:
        return None
    rows, channels = [], []
    for number, output in done.items():
        best = _best(output, "eve_accuracy")
        rows.append(
            points[number].facts
            | {"bob_snr_db": float(settings.bob_snr_db), "eve_snr_db": float(settings.eve_snr_db)}
            | {"bob_psnr_db": float(output["psnr_db"]), **best}
            | {"co_trained": float(output["co_trained"]), "point": number}
            | {name: float(output[name]) for name in ("image_right", "label_right")}
        )
        snrs = [settings.eve_snr_db, *points[number].task.arguments["other_snrs_db"]]
        accuracies = [best["eve_accuracy"], *output["other_leakages"]]
        channels += [(number, *pair) for pair in sorted(zip(snrs, accuracies, strict=True))]
    frames = _digit_frames(done) | {
        "tradeoff": pd.DataFrame(rows),
        "adversaries": _adversaries(done),
        "channels": pd.DataFrame(channels, columns=["point", "eve_snr_db", "eve_accuracy"]),
    }
    any_point = next(iter(done.values()))  # The mean image scores the same for all of them.
    data = data | {"mean_image_psnr_db": float(any_point["mean_image_psnr_db"])}
    return Result(_manifest("wiretap", settings, data, points, failures, []), frames)


def _finished(points: Sequence[Point], outputs: Mapping[str, Output]) -> dict[int, Output]:
    return {
        number: {
            name: values if point.index is None else values[point.index]
            for name, values in outputs[point.task.key].items()
        }
        for number, point in enumerate(points)
        if point.task.key in outputs
    }


def _best(output: Output, column: str) -> Row:
    best = output["leakages"].argmax()
    return {column: float(output["leakages"][best]), "adversary": str(output["adversaries"][best])}


def _adversaries(done: Mapping[int, Output]) -> pd.DataFrame:
    rows = [
        (number, str(name), float(leakage))
        for number, output in done.items()
        for name, leakage in zip(output["adversaries"], output["leakages"], strict=True)
    ]
    return pd.DataFrame(rows, columns=["point", "adversary", "leakage"])


def _digit_frames(done: Mapping[int, Output]) -> dict[str, pd.DataFrame]:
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


def _optimum(settings: Release, distortion: float, sees: str) -> float:
    if settings.source == "gaussian":
        return gaussian_optimum(distortion, settings.correlation, sees)
    return pair_optimum(distortion, settings.symbols, settings.mismatch, sees)


def _optimal_curves(settings: Release) -> Iterator[Row]:
    # The grid is squared to put more points near zero distortion, where the curves are steepest.
    for sees in settings.views:
        for distortion in np.linspace(0, 1, 61) ** 2 * settings.private_distortion("useful"):
            leakage = _optimum(settings, distortion, sees)
            yield {"sees": sees, "distortion": distortion, "leakage": leakage}


def _manifest(
    kind: str,
    settings: Training,
    data: Row,
    points: Sequence[Point],
    failures: Mapping[str, str],
    warnings: list[str],
) -> Manifest:
    tasks = [point.task for point in points]
    if settings.fresh_steps < Training.model_fields["fresh_steps"].default:
        warnings = [*warnings, "The fresh adversaries trained briefly, and may understate leakage."]
    return Manifest(
        kind=kind,
        name=settings.name or f"{kind.capitalize()}: {data['title']}",
        settings=settings.model_dump(mode="json"),
        data=data,
        libraries=library_versions(["leaklab", "numpy", *(n for t in tasks for n in t.libraries)]),
        warnings=warnings,
        failures={task.stage: failures[task.key] for task in tasks if task.key in failures},
    )
