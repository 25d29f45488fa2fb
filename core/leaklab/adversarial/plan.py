"""The tasks of a release or a wiretap code, and the result that is built from them.

docs/release.md describes the result's tables. Nothing here imports torch.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from leaklab.adversarial.optima import gaussian_optimum, pair_optimum
from leaklab.adversarial.settings import VERSIONS, Goal, Release, TrainingSettings, Wiretap
from leaklab.data.digits import OPENML_ID, openml_address, read_idx_folder, shipped_digits
from leaklab.execution.results import Manifest, Result
from leaklab.execution.tasks import Plan, Task, digest, library_versions
from leaklab.utils.arrays import Output
from leaklab.utils.messages import InputError
from leaklab.utils.paths import StoragePaths
from leaklab.utils.seeds import derive_seed

ORIGINALS = -1
"""The value of `point` that marks the original images in the `pictures` frame."""

_NUMBERS = ["weight", "budget", "setting", "distortion", "leakage", "co_trained"]
Row = dict[str, Any]
Frames = dict[str, pd.DataFrame]
Done = Mapping[int, Output]
"""The output of each finished point, by the point's number."""
_COPY_SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)
_CODEBOOK_SHARES = (0.0, 0.12, 0.22, 0.35, 0.55, 0.8)
"""The shares of true images that the mean-image and the codebook mechanisms release."""
_NOISE_DEVIATIONS = (0.3, 0.7, 1.5)
_OTHER_CHANNELS_DB = (-10, -5, 5, 15)
"""Fresh Eves are also trained on channels that differ from Eve's own by this much."""
_STEP_SECONDS = {"bottleneck": (0.06, 0.005), "free": (0.06, 0.035), "discrete": (0.012, 0.004)}
"""For each wiring, the estimated seconds of one mechanism step and of one adversary step."""
_NOT_FOR_TASKS = {"name", "digits", "wiring", "sees", "weights", "budgets", "losses"}
"""The settings that are kept out of the cache keys, so that a new point retrains no other."""
_WITH_SKLEARN = ("torch", "scikit-learn")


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
    if settings.fresh_steps < TrainingSettings.model_fields["fresh_steps"].default:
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


def plan_release(settings: Release, paths: StoragePaths) -> Plan:
    if settings.source == "digits":
        digits, data = _digits(settings, paths)
        needs, baselines = {"digits": digits}, _baselines(settings, digits)
    else:
        data, needs, baselines = _distribution(settings), {}, []
    learned = [
        _ppan(settings, goal, needs)
        for wiring in dict.fromkeys(settings.wiring)
        for sees in settings.views
        for goal in settings.goals(wiring, sees)
    ]
    # Run one baseline first, so that the first learned point has something to be compared with.
    return _plan(settings, data, learned + baselines, first=baselines[:1])


def plan_wiretap(settings: Wiretap, paths: StoragePaths) -> Plan:
    digits, data = _digits(settings, paths)
    snrs_db = [settings.eve_snr_db + change for change in (0, *_OTHER_CHANNELS_DB)]
    shared = {"settings": _for_tasks(settings, "wiretap"), "snrs_db": snrs_db}
    step = 0.0075 + 0.0027 * settings.adversary_steps
    seconds = (1 + settings.uses / 400) * (settings.steps * step + 0.024 * settings.fresh_steps)

    def point(loss: str, weight: float) -> Point:
        # At weight 0 the loss makes no difference, so all the curves share one task.
        arguments = shared | {"weight": weight, "loss": loss if weight else "cross-entropy"}
        stage = f"Training the code at weight {weight:g}" + (f", {loss}" if weight else "")
        cost, needs = ("wiretap", seconds), {"digits": digits}
        task = _task("wiretap:learn_code", arguments, stage, cost, needs)
        return Point(task, {"loss": loss, "weight": weight})

    weights = sorted({float(weight) for weight in settings.weights})
    points = [point(loss, weight) for loss in dict.fromkeys(settings.losses) for weight in weights]
    return _plan(settings, data, points, first=[])


def _plan(
    settings: Release | Wiretap, data: dict[str, Any], points: list[Point], first: list[Point]
) -> Plan:
    tasks = {point.task.key: point.task for point in first + points}
    download = "MNIST is downloaded from OpenML (about 130 MB) unless it is in the cache."
    notes = [download] if settings.digits == "openml" else []
    build = partial(assemble, settings, data, points)
    return Plan(list(tasks.values()), build, data["fingerprint"], notes, versions=VERSIONS)


def _task(
    function: str,
    arguments: dict[str, Any],
    stage: str,
    cost: tuple[str, float],
    needs: dict[str, Task],
    libraries: tuple[str, ...] = ("torch",),
) -> Task:
    """A task that calls `function`, given as "module:name" within this package."""
    path = f"leaklab.adversarial.{function}"
    return Task(path, arguments, stage, cost, needs, version=digest(VERSIONS), libraries=libraries)


def _for_tasks(settings: TrainingSettings, stage: str) -> TrainingSettings:
    """The settings that a curve's tasks share, with the seed of this `stage`."""
    shared = settings.model_dump(exclude=_NOT_FOR_TASKS)
    return type(settings)(**shared | {"seed": derive_seed(settings.seed, stage)})


def _ppan(settings: Release, goal: Goal, needs: dict[str, Task]) -> Point:
    steps, adversary_steps = settings.training_steps, settings.adversary_steps
    facts = {"mechanism": "ppan", "sees": goal.sees, "budget": goal.budget}
    libraries: tuple[str, ...] = ("torch",)
    if settings.source == "digits":
        function = "codebook:learn_discrete" if goal.wiring == "discrete" else "digits:learn_digits"
        facts["wiring"] = goal.wiring
        step, adversary_step = _STEP_SECONDS[goal.wiring]
        seconds = steps * (step + adversary_step * adversary_steps) + 8
        seconds += 0.035 * settings.fresh_steps
    elif settings.source == "gaussian":
        function, libraries = "gaussian:learn_gaussian", _WITH_SKLEARN
        seconds = steps * 0.0008 * (1 + adversary_steps) + 0.7 + 0.001 * settings.fresh_steps
    else:
        function = "discrete:learn_pair"
        seconds = steps * 0.0005 * (1 + adversary_steps) * (1 + (settings.symbols / 35) ** 3)
    stage = "Training PPAN at "
    stage += f"weight {goal.weight:g}" if goal.budget is None else f"budget {goal.budget:g}"
    stage += f", {goal.wiring} wiring" if len(settings.wiring) > 1 else ""
    stage += ", seeing the secret" if goal.sees == "both" else ""
    arguments = {"settings": _for_tasks(settings, "release"), "goal": goal}
    cost = f"release {settings.source}", seconds
    return Point(_task(function, arguments, stage, cost, needs, libraries), facts)


def _baselines(settings: Release, digits: Task) -> list[Point]:
    """Plan the mechanisms that need no adversary: mean image, added noise and codebook."""
    shared = {"fresh_steps": settings.fresh_steps, "seed": derive_seed(settings.seed, "rival")}
    cost = "release rival", 5 + 0.03 * settings.fresh_steps

    def task(function: str, stage: str, arguments: dict[str, Any], **needs: Task) -> Task:
        return _task(function, arguments, stage, cost, {"digits": digits, **needs}, _WITH_SKLEARN)

    def point(mechanism: str, setting: float, made: Task, index: int | None = None) -> Point:
        return Point(made, {"mechanism": mechanism, "sees": "useful", "setting": setting}, index)

    stage, shares = "Measuring the mean-image rival", {"shares": list(_COPY_SHARES)}
    copies = task("digits:copy_or_mean", stage, shared | shares)
    points = [point("mean-image", share, copies, k) for k, share in enumerate(_COPY_SHARES)]
    for deviation in _NOISE_DEVIATIONS:
        stage = f"Measuring the additive-noise rival at {deviation:g}"
        noisy = task("digits:add_noise", stage, shared | {"deviation": deviation})
        points.append(point("additive-noise", deviation, noisy))
    guesses = task("codebook:guess_digits", "Training the codebook's classifier", {})
    for share in _CODEBOOK_SHARES:
        stage = f"Fitting the codebook with {share:.0%} true images"
        book = task("codebook:fit_codebook", stage, shared | {"share": share}, classifier=guesses)
        points.append(point("codebook", share, book))
    return points


def _digits(settings: TrainingSettings, paths: StoragePaths) -> tuple[Task, dict[str, Any]]:
    """The task that provides the digits, and the facts about them for the manifest."""
    if paths.classroom and settings.digits != "shipped":
        raise InputError("A classroom offers only the shipped digits.")
    if settings.digits == "openml":
        address = {"address": openml_address()}
        task = Task(
            "leaklab.data.digits:fetch_openml", address, "Downloading MNIST", ("openml", 40)
        )
        fingerprint = digest([OPENML_ID, address])
        return task, {"name": "openml", "title": "MNIST from OpenML", "fingerprint": fingerprint}
    shipped = settings.digits == "shipped"
    digits = shipped_digits() if shipped else read_idx_folder(Path(settings.digits).expanduser())
    task = Task(
        "leaklab.data.digits:as_arrays", {"digits": digits}, "Reading the digits", ("digits", 0.1)
    )
    return task, {
        "name": "digits" if shipped else "idx",
        "title": f"{len(digits.labels):,} {'MNIST digits' if shipped else 'digits from IDX files'}",
        "fingerprint": digits.fingerprint,
    }


def _distribution(settings: Release) -> dict[str, Any]:
    """The facts about the "gaussian" or the "pair" source, for the manifest."""
    title = (
        f"unit Gaussians with correlation {settings.correlation:g}"
        if settings.source == "gaussian"
        else f"a symmetric pair on {settings.symbols} symbols with mismatch {settings.mismatch:g}"
    )
    return {"name": settings.source, "title": title, "fingerprint": digest(title)}
