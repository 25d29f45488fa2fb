"""The tasks of a release or a wiretap code: one for each point on a curve.

Nothing here imports torch.
"""

from functools import partial
from pathlib import Path
from typing import Any

from leaklab.adversarial.assemble import Point, assemble_release, assemble_wiretap
from leaklab.adversarial.settings import VERSIONS, Release, Sees, Training, Wiretap, Wiring
from leaklab.data.digits import OPENML_ID, openml_address, read_idx_folder, shipped_digits
from leaklab.execution.tasks import Plan, Task, digest
from leaklab.utils.errors import InputError
from leaklab.utils.paths import StoragePaths
from leaklab.utils.seeds import derive_seed

_COPY_SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)
_CODEBOOK_SHARES = (0.0, 0.12, 0.22, 0.35, 0.55, 0.8)
_STEP_SECONDS = {"bottleneck": (0.06, 0.005), "free": (0.06, 0.035), "discrete": (0.012, 0.004)}
"""For each wiring, the estimated seconds of one mechanism step and of one adversary step."""
_NOISE_DEVIATIONS = (0.3, 0.7, 1.5)
_OTHER_CHANNELS_DB = (-10, -5, 5, 15)
_TORCH = ("torch",)


def plan_release(settings: Release, paths: StoragePaths) -> Plan:
    if settings.source == "digits":
        digits, data = _digits(settings, paths)
        needs, rivals = {"digits": digits}, _rivals(settings, digits)
    else:
        data, needs, rivals = _formula(settings), {}, []
    points = [
        _learned(settings, wiring, sees, weight, budget, needs)
        for wiring in dict.fromkeys(settings.wiring)
        for sees in settings.views
        for weight, budget in settings.goals(sees)
    ]
    # Run one baseline first, so that the first learned point has something to be compared with.
    order = [point.task for point in (*rivals[:1], *points, *rivals)]
    assemble = partial(assemble_release, settings, data, [*points, *rivals])
    return Plan(
        list(dict.fromkeys(order)),
        assemble,
        data["fingerprint"],
        _notes(settings),
        versions=VERSIONS,
    )


def plan_wiretap(settings: Wiretap, paths: StoragePaths) -> Plan:
    digits, data = _digits(settings, paths)
    others = [settings.eve_snr_db + change for change in _OTHER_CHANNELS_DB]
    shared = _some(settings, "uses bob_snr_db eve_snr_db steps adversary_steps fresh_steps")
    size = 1 + settings.uses / 400
    step = 0.0075 + 0.0027 * settings.adversary_steps
    seconds = size * (settings.steps * step + 0.024 * settings.fresh_steps)

    def task(loss: str, weight: float) -> Task:
        return Task(
            "leaklab.adversarial.wiretap:learn_code",
            shared
            | {"weight": weight, "loss": loss if weight else "cross-entropy"}
            | {"other_snrs_db": others, "seed": derive_seed(settings.seed, "wiretap")},
            stage=f"Training the code at weight {weight:g}" + f", {loss}" * bool(weight),
            cost=("wiretap", seconds),
            needs={"digits": digits},
            version=digest(VERSIONS),
            libraries=_TORCH,
        )

    points = [
        Point(task(loss, weight), {"loss": loss, "weight": weight})
        for loss in dict.fromkeys(settings.losses)
        for weight in sorted({float(weight) for weight in settings.weights})
    ]
    goals = list({point.task.key: point.task for point in points}.values())
    assemble = partial(assemble_wiretap, settings, data, points)
    return Plan(goals, assemble, data["fingerprint"], _notes(settings), versions=VERSIONS)


def _learned(
    settings: Release,
    wiring: Wiring,
    sees: Sees,
    weight: float | None,
    budget: float | None,
    needs: dict[str, Task],
) -> Point:
    steps, turns, libraries = settings.training_steps, settings.adversary_steps, [*_TORCH]
    facts: dict[str, Any] = {"sees": sees, "weight": weight, "budget": budget}
    arguments = facts | {"steps": steps, "adversary_steps": turns}
    seed = {"seed": derive_seed(settings.seed, "release")}
    if settings.source == "digits":
        function = "codebook:learn_discrete" if wiring == "discrete" else "digits:learn_digits"
        arguments |= _some(settings, "loss fresh_steps") | seed
        arguments |= {} if wiring == "discrete" else {"wiring": wiring}
        facts["wiring"] = wiring
        step, turn = _STEP_SECONDS[wiring]
        seconds = steps * (step + turn * turns) + 8 + 0.035 * settings.fresh_steps
    elif settings.source == "gaussian":
        function = "gaussian:learn_gaussian"
        arguments |= _some(settings, "correlation fresh_steps") | seed
        seconds = steps * 0.0008 * (1 + turns) + 0.7 + 0.001 * settings.fresh_steps
        libraries.append("scikit-learn")
    else:
        function = "discrete:learn_pair"
        arguments |= _some(settings, "symbols mismatch")
        seconds = steps * 0.0005 * (1 + turns) * (1 + (settings.symbols / 35) ** 3)
    goal = f"weight {weight:g}" if budget is None else f"budget {budget:g}"
    goal += f", {wiring} wiring" if settings.wiring[1:] else ""
    task = Task(
        f"leaklab.adversarial.{function}",
        arguments,
        stage=f"Training PPAN at {goal}{', seeing the secret' if sees == 'both' else ''}",
        cost=(f"release {settings.source}", seconds),
        needs=needs,
        version=digest(VERSIONS),
        libraries=tuple(libraries),
    )
    return Point(task, {"mechanism": "ppan", **facts})


def _rivals(settings: Release, digits: Task) -> list[Point]:
    """Plan the baselines, which need no adversary: mean image, added noise and codebook."""
    shared = {"fresh_steps": settings.fresh_steps, "seed": derive_seed(settings.seed, "rival")}

    def task(function: str, stage: str, arguments: dict[str, Any], **needs: Task) -> Task:
        return Task(
            f"leaklab.adversarial.{function}",
            arguments,
            stage=stage,
            cost=("release rival", 5 + 0.03 * settings.fresh_steps),
            needs={"digits": digits, **needs},
            version=digest(VERSIONS),
            libraries=(*_TORCH, "scikit-learn"),
        )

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


def _digits(settings: Training, paths: StoragePaths) -> tuple[Task, dict[str, Any]]:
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


def _formula(settings: Release) -> dict[str, Any]:
    title = (
        f"unit Gaussians with correlation {settings.correlation:g}"
        if settings.source == "gaussian"
        else f"a symmetric pair on {settings.symbols} symbols with mismatch {settings.mismatch:g}"
    )
    return {"name": settings.source, "title": title, "fingerprint": digest(title)}


def _notes(settings: Training) -> list[str]:
    download = "MNIST is downloaded from OpenML (about 130 MB) unless it is in the cache."
    return [download] if settings.digits == "openml" else []


def _some(settings: Training, names: str) -> dict[str, Any]:
    return settings.model_dump(mode="json", include=set(names.split()))
