"""What shares a training run, what renews it, and where it is computed."""

import os
import subprocess
import sys

import pytest

from leaklab import InputError, Study
from leaklab.execution.tasks import in_order
from leaklab.generators import GENERATORS
from leaklab.generators.base import chosen_device
from leaklab.storage.kinds import plan_work
from leaklab.study.steps import training_data
from tests.generators.making import fold_of
from tests.tables import ROLES, compute, people, quiet

RESUMABLE = [name for name, generator in GENERATORS.items() if generator.train]
IN_TORCH = [name for name, generator in GENERATORS.items() if generator.device]


def tasks(paths, step, **settings):
    plan = plan_work(Study(**{"n": 100, "m": 1000, "attacks": ()} | settings), paths)
    name = f"{settings['generators']},"
    found = in_order(plan.goals)
    return [t for t in found if t.function.endswith(f":{step}") and t.stage.startswith(name)]


def keys(paths, step, **settings):
    return {task.key for task in tasks(paths, step, **settings)}


@pytest.mark.parametrize("name", RESUMABLE)
def test_one_training_run_serves_a_list_of_epochs(name, paths):
    chunks = tasks(paths, "train", generators=name, epochs=(2, 5))
    stretches = [
        (task.resumes.arguments["epochs"] if task.resumes else 0, task.arguments["epochs"])
        for task in chunks
    ]
    assert sorted(stretches) == [(0, 2)] * 5 + [(2, 5)] * 5


@pytest.mark.parametrize(
    "name, of_sampling, of_training",
    [
        ("ctgan-fast", {"average_weights": True, "real_frequencies": True}, {"pac": 5}),
        ("diffusion", {"steps": 50}, {"layers": [64]}),
    ],
)
def test_only_a_setting_of_training_retrains(name, of_sampling, of_training, paths):
    def made(step, options):
        return keys(paths, step, generators=name, options={name: options})

    assert made("train", of_sampling) == made("train", {})
    assert made("generate", of_sampling).isdisjoint(made("generate", {}))
    assert made("train", of_training).isdisjoint(made("train", {}))


def test_a_result_has_the_losses_of_members_and_non_members(paths):
    small = {"data": people(200), **ROLES, "m": 160, "attacks": (), "targets": "logistic"}
    result = compute(Study(**small, generators="autoregressive", epochs=(1, 3)), paths)
    losses = result.frames["training"]
    assert losses.groupby("arm")["epoch"].count().tolist() == [5, 15]
    assert (losses[["members_loss", "non_members_loss"]] > 0).all(axis=None)


@pytest.mark.parametrize("name", IN_TORCH)
def test_the_device_is_in_the_key_and_the_notes(name, paths, monkeypatch):
    found = []
    for device, words in (("cpu", "on the CPU"), ("cuda", "not certain to be deterministic")):
        monkeypatch.setenv("LEAKLAB_DEVICE", device)
        found.append(keys(paths, "generate", generators=name))
        assert words in " ".join(plan_work(Study(generators=name, n=100), paths).notes)
    assert len(found[0] | found[1]) == 10


@pytest.mark.parametrize("offered, expected", [(True, "cpu-bfloat16"), (False, "cpu")])
def test_bfloat16_is_used_where_it_is_offered_and_a_gpu_never_unasked(
    offered, expected, monkeypatch
):
    monkeypatch.delenv("LEAKLAB_DEVICE", raising=False)
    monkeypatch.setattr("llvmlite.binding.get_host_cpu_features", lambda: {"avx512bf16": offered})
    assert (chosen_device(bfloat16=True), chosen_device()) == (expected, "cpu")
    monkeypatch.setenv("LEAKLAB_DEVICE", "gpu")
    with pytest.raises(InputError, match="LEAKLAB_DEVICE: Unknown device 'gpu'"):
        chosen_device()


def test_a_device_that_is_absent_is_named():
    import torch

    generator = GENERATORS["diffusion"]
    absent = "cuda" if torch.backends.mps.is_available() else "mps"
    given = training_data(fold_of(people(50), 20), 1), generator.settings(), 0, quiet
    with pytest.raises(ValueError, match=f"LEAKLAB_DEVICE is {absent}, but torch finds no such"):
        generator.train(*given, epochs=1, device=absent)


def test_a_report_that_raises_stops_sdvs_training():
    """That is how a cancelled task ends on a cluster."""

    def cancel(done, text):
        if text.startswith("epoch"):
            raise InterruptedError(text)

    generator, fold = GENERATORS["tvae"], fold_of(people(50)[["group", "town", "hired"]], 20)
    with pytest.raises(InterruptedError, match="epoch 20"):
        generator.generate(training_data(fold, 1), generator.settings(), 0, cancel, epochs=10_000)


def test_sdv_writes_nothing_in_the_home_or_working_folder(tmp_path):
    script = (
        "from tests.generators.making import fold_of, make; from tests.tables import people;"
        "make('copula', fold_of(people(50), 20))"
    )
    kept = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    own = {"HOME": str(tmp_path), "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=kept | own, check=True)
    assert list(tmp_path.iterdir()) == []
