"""A real Dask cluster on loopback."""

import json
import subprocess
import sys

import pandas as pd
import psutil
import pytest
from distributed import Client
from sklearn.tree import DecisionTreeClassifier

from leaklab import Study, register_attack, register_target
from leaklab.attacks import ATTACKS
from leaklab.models.targets import TARGETS
from leaklab.storage.store import Unfinished
from tests.tables import ROLES, compute, people, wait_for

STUDY = Study(data=people(300), **ROLES, n=100, m=1000, attacks="mia", generators=())


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The scheduler's address, a worker's process, a function that adds one, and the scheduler."""
    folder, processes = tmp_path_factory.mktemp("dask"), []

    def dask(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host=127.0.0.1", "--no-dashboard"]
        command.append("--dashboard-address=127.0.0.1:0")
        processes.append(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
        return processes[-1]

    about = folder / "scheduler.json"
    try:
        dask("scheduler", "--port=0", f"--scheduler-file={about}")
        address = json.loads(wait_for(lambda: about.exists() and about.read_text()))["address"]

        def add_worker():
            return dask("worker", address, "--nthreads=1", "--no-nanny")

        yield address, add_worker(), add_worker, processes[0]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_cancelling_stops_sdvs_training_and_leaves_the_worker(store, cluster):
    address, worker, *_ = cluster
    training = []

    def cancel_in_training(status):
        if "epoch" in " ".join(status.activities) and not training:
            training.extend(psutil.Process(worker.pid).children())
            store.cancel(status.id)

    endless = STUDY.replace(generators="ctgan", epochs=10_000)
    with pytest.raises(Unfinished, match="cancelled"):
        store.run(endless, scheduler=address, watch=cancel_in_training)
    wait_for(lambda: not any(process.is_running() for process in training), 30)
    assert training and worker.poll() is None


def test_a_cluster_gives_the_local_scores_even_when_a_worker_is_killed(store, cluster):
    address, survivor, add_worker, _ = cluster
    victim = add_worker()
    with Client(address) as client:
        client.wait_for_workers(2, timeout=120)

    def kill_once_busy(status):
        if victim.poll() is None and psutil.Process(victim.pid).children():
            victim.kill()
            victim.wait()

    result = store.run(STUDY, scheduler=address, watch=kill_once_busy)
    assert victim.poll() is not None and survivor.poll() is None
    pd.testing.assert_frame_equal(result.scores, compute(STUDY, store.paths).scores)


def test_plug_in_targets_and_attacks_travel_to_the_workers(store, cluster, request):
    register_target("stump", DecisionTreeClassifier(max_depth=1))
    register_attack("low_loss", lambda losses: -losses)
    request.addfinalizer(lambda: (TARGETS.pop("stump"), ATTACKS.pop("low_loss")))
    study = STUDY.replace(targets="stump", attacks="low_loss")
    scores = store.run(study, scheduler=cluster[0]).scores
    pd.testing.assert_frame_equal(scores, compute(study, store.paths).scores)


def test_a_lost_scheduler_gives_one_message_and_no_traceback(cluster, tmp_path):
    """It ends the cluster, so it comes last."""
    address, *_, scheduler = cluster
    flags = f"--n=1000 --seed=1,2,3 --scheduler={address}"
    command = [sys.executable, "-m", "leaklab", "run", *flags.split(), f"--cache={tmp_path}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as running:
        wait_for(lambda: running.poll() is not None or list(tmp_path.glob("stages/*/*.npz")))
        scheduler.kill()
        said = [line for line in running.stderr if "%" not in line[:5]]
    assert running.returncode == 1
    assert said == [
        "The work did not finish: interrupted. The connection to the Dask scheduler was lost.\n"
    ]
