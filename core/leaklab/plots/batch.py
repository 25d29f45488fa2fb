"""Rendering many charts to files in parallel. The calling process need not import Matplotlib."""

from collections.abc import Iterator, Sequence
from contextlib import closing

from leaklab.execution.executors import LocalExecutor
from leaklab.execution.processes import worker_count
from leaklab.execution.tasks import Task
from leaklab.plots.chart import Chart
from leaklab.plots.presets import preset_named

_WORKER_BYTES, _MIN_CHARTS_PER_WORKER = 400 * 1024**2, 4


def render_many(
    charts: Sequence[Chart], forms: Sequence[str], preset: str
) -> Iterator[tuple[Chart, dict[str, bytes]]]:
    """Render the charts, in parallel if there are many, and yield (chart, {format: bytes})."""
    preset_named(preset)
    workers = min(worker_count(None, _WORKER_BYTES), len(charts) // _MIN_CHARTS_PER_WORKER)
    if workers < 2:
        from leaklab.plots.paper import render_all

        yield from ((chart, render_all(chart, forms, preset)) for chart in charts)
        return
    waiting = sorted(charts, key=lambda chart: len(chart.panels))
    running: dict[str, Chart] = {}
    with closing(LocalExecutor(workers)) as executor:
        while waiting or running:
            while waiting and len(running) < workers:
                task = Task(
                    "leaklab.plots.paper:render_task", {"left": len(waiting)}, "", ("drawing", 0)
                )
                running[task.key] = chart = waiting.pop()
                executor.start(task, {"chart": chart, "forms": forms, "preset": preset})
            for key, outcome in executor.finished(timeout=1).items():
                chart = running.pop(key)
                if outcome.output is None:
                    raise RuntimeError(f"Drawing '{chart.name}' failed. {outcome.failure}")
                yield chart, {form: file.tobytes() for form, file in outcome.output.items()}
