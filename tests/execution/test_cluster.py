"""A real Dask cluster on loopback."""

import json
import subprocess
import sys

import pandas as pd
import psutil
import pytest
from distributed import Client

from leaklab import Study
from leaklab.storage.store import Unfinished
from tests.tables import ROLES, compute, people, wait_for

STUDY = Study(data=people(300), **ROLES, n=100, m=1000, attacks="mia", generators=())


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The scheduler's address, a worker's process, and a function that adds another."""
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

        yield address, add_worker(), add_worker
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_cancelling_stops_sdvs_training_and_leaves_the_worker(store, cluster):
    address, worker, _ = cluster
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
    address, survivor, add_worker = cluster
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
