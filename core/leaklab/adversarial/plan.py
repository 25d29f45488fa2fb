"""Settings to tasks, one for each point on a curve. Nothing here imports torch."""

from functools import partial
from pathlib import Path
from typing import Any

from leaklab.adversarial.assemble import Point, assemble_release, assemble_wiretap
from leaklab.adversarial.settings import VERSIONS, Release, Sees, Training, Wiretap
from leaklab.data.digits import OPENML_ID, openml_address, read_idx_folder, shipped_digits
from leaklab.execution.tasks import Plan, Task, digest
from leaklab.utils.errors import InputError
from leaklab.utils.paths import StoragePaths
from leaklab.utils.seeds import derive_seed

_COPY_SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)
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
        _learned(settings, sees, weight, budget, needs)
        for sees in settings.views
        for weight, budget in settings.goals(sees)
    ]
    # The strongest rival runs first, so that the first learned point has something to beat.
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
    sees: Sees,
    weight: float | None,
    budget: float | None,
    needs: dict[str, Task],
) -> Point:
    steps, turns, libraries = settings.training_steps, settings.adversary_steps, [*_TORCH]
    facts = {"sees": sees, "weight": weight, "budget": budget}
    arguments = facts | {"steps": steps, "adversary_steps": turns}
    seed = {"seed": derive_seed(settings.seed, "release")}
    if settings.source == "digits":
        function = "digits:learn_digits"
        arguments |= _some(settings, "wiring loss fresh_steps") | seed
        step = 0.06 + 0.005 * turns if settings.wiring == "bottleneck" else 0.06 + 0.035 * turns
        seconds = steps * step + 8 + 0.035 * settings.fresh_steps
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
    def task(function: str, stage: str, **arguments: Any) -> Task:
        return Task(
            f"leaklab.adversarial.digits:{function}",
            arguments
            | {"fresh_steps": settings.fresh_steps, "seed": derive_seed(settings.seed, "rival")},
            stage=f"Measuring the {stage}",
            cost=("release rival", 5 + 0.03 * settings.fresh_steps),
            needs={"digits": digits},
            version=digest(VERSIONS),
            libraries=_TORCH,
        )

    copies = task("copy_or_mean", "mean-image rival", shares=list(_COPY_SHARES))
    return [
        *(
            Point(copies, {"mechanism": "mean-image", "sees": "useful", "setting": share}, index)
            for index, share in enumerate(_COPY_SHARES)
        ),
        *(
            Point(
                task("add_noise", f"additive-noise rival at {deviation:g}", deviation=deviation),
                {"mechanism": "additive-noise", "sees": "useful", "setting": deviation},
            )
            for deviation in _NOISE_DEVIATIONS
        ),
    ]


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
