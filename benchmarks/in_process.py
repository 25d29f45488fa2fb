"""A plan's tasks, run one after another in this process, with no cache and no workers."""

import tempfile
import time
from pkgutil import resolve_name

from leaklab.data.sources import pin
from leaklab.execution.results import Result
from leaklab.execution.tasks import Task
from leaklab.storage.kinds import plan_work
from leaklab.study.settings import EvaluationConfig
from leaklab.utils.arrays import Output
from leaklab.utils.paths import StoragePaths


class Outputs:
    """Call it with a task. `seconds` has each one's CPU time, with that of all that it needed."""

    def __init__(self) -> None:
        self._done: dict[str, Output] = {}
        self.seconds: dict[str, float] = {}

    def __call__(self, task: Task) -> Output:
        if task.key not in self._done:
            inputs = {
                name: self(need) if isinstance(need, Task) else list(map(self, need))
                for name, need in task.inputs.items()
            }
            start, function = time.process_time(), resolve_name(task.function)
            self._done[task.key] = function(progress=lambda *_: None, **task.arguments, **inputs)
            earlier = sum(self.seconds[parent.key] for parent in task.parents)
            self.seconds[task.key] = earlier + time.process_time() - start
        return self._done[task.key]


def compute(work: EvaluationConfig, shared: Outputs | None = None) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        paths, output = StoragePaths.locate(folder), shared or Outputs()
        plan = plan_work(pin(work, paths), paths)
        result = plan.assemble({goal.key: output(goal) for goal in plan.goals}, {})
    assert result
    return result
