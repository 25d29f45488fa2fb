import json
import subprocess
import sys

import pandas as pd
from distributed import Client

from leaklab import Study
from tests.tables import ROLES, compute, people, wait_for

STUDY = Study(data=people(300), **ROLES, n=100, m=1000, attacks="mia")


def test_a_cluster_gives_the_local_scores_even_when_a_worker_is_killed(store, tmp_path):
    def dask(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host=127.0.0.1", "--no-dashboard"]
        command.append("--dashboard-address=127.0.0.1:0")
        return subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL)

    about = tmp_path / "scheduler.json"
    processes = [dask("scheduler", "--port=0", f"--scheduler-file={about}")]
    try:
        address = json.loads(wait_for(lambda: about.exists() and about.read_text()))["address"]
        processes += [dask("worker", address, "--nthreads=1", "--no-nanny") for _ in range(2)]
        with Client(address) as client:
            client.wait_for_workers(2, timeout=120)

        def kill_midway(status):
            if status.fraction > 0.2:
                processes[1].kill()

        result = store.run(STUDY, scheduler=address, watch=kill_midway)
        assert processes[1].poll() is not None and processes[2].poll() is None
    finally:
        for process in processes:
            process.kill()
            process.wait()
    pd.testing.assert_frame_equal(result.scores, compute(STUDY, store.home).scores)
