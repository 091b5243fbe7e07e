"""Shows a running task's gauges, and takes them away when it stops."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from time import monotonic

from prometheus_client import Gauge

from ledgerwatch.engine.detect.totals.detector import Census
from ledgerwatch.engine.stored import Coverage
from ledgerwatch.pipeline.runner import Task
from ledgerwatch.pipeline.tasks import AlertTask, PartitionTask
from ledgerwatch.runtime import metrics
from ledgerwatch.runtime.delivery.stage import Delivering


@contextmanager
def showing(task: Task, partition: int) -> Iterator[None]:
    if isinstance(task, Delivering):
        with closing(task):
            yield
        return
    if isinstance(task, AlertTask):
        with _showing_coverage(task):
            yield
        return
    gauges = _partition_gauges(task) if isinstance(task, PartitionTask) else []
    for gauge, labels, value in gauges:
        gauge.labels(*labels, partition).set_function(value)
    try:
        yield
    finally:
        for gauge, labels, _ in gauges:
            gauge.remove(*labels, partition)


@contextmanager
def _showing_coverage(task: AlertTask) -> Iterator[None]:
    shown: set[tuple[str, str]] = set()

    def show(coverage: Coverage) -> None:
        for run in coverage.checks:
            shown.add((coverage.entity, run.check))
            metrics.CHECK_RAN.labels(coverage.entity, run.check).set(run.ran)

    task.show_coverage(show)
    try:
        yield
    finally:
        for labels in shown:
            metrics.CHECK_RAN.remove(*labels)


def _partition_gauges(task: PartitionTask) -> list[tuple[Gauge, list[str], Callable[[], float]]]:
    detector = task.stage.detector

    @lru_cache(maxsize=1)
    def census_at(moment: float) -> Census:
        return detector.census()

    def census() -> Census:
        """One serves a whole scrape."""
        return census_at(round(monotonic(), 1))

    return [
        (metrics.CLOSED, [], lambda: detector.closed_until // 1000),
        (metrics.ACCOUNTS, ["watched"], lambda: census().watched),
        (metrics.ACCOUNTS, ["warming-up"], lambda: census().warming_up),
        (metrics.ACCOUNTS, ["retired"], lambda: census().retired),
        (metrics.ON_FALLBACK, [], lambda: census().on_fallback),
        (metrics.UNSCORED, [], lambda: census().unscored_days),
        (metrics.OPEN_ALERTS, [], lambda: census().open_runs),
        (metrics.STATE, [], task.state.size),
    ]
