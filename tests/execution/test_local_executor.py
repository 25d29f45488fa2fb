"""Workers on this machine, and how they end."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from leaklab.execution.executors import LocalExecutor
from leaklab.execution.tasks import Task


def test_a_worker_is_ended_if_ctrl_c_comes_as_it_gets_its_task(monkeypatch):
    def interrupt(*_):
        started.extend(set(psutil.Process().children()) - before)
        raise KeyboardInterrupt

    before, started = set(psutil.Process().children()), []
    monkeypatch.setattr(ThreadPoolExecutor, "submit", interrupt)
    with pytest.raises(KeyboardInterrupt), closing(LocalExecutor(1, warm=False)) as executor:
        executor.start(Task("builtins:dict", {}, "", ("nothing", 0)), {})
    assert [worker.is_running() for worker in started] == [False]
