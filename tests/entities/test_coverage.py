from datetime import date

from ledgerwatch.database import coverage
from ledgerwatch.database.store import open_url
from ledgerwatch.engine.alerts.entity import EntityStage
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.lines import series_name
from ledgerwatch.engine.state import State
from ledgerwatch.engine.stored import CheckRun, Coverage
from ledgerwatch.pipeline.storing import Storing
from ledgerwatch.pipeline.tasks import AlertTask
from ledgerwatch.pipeline.topics import Topic
from ledgerwatch.runtime import metrics
from ledgerwatch.runtime.task_gauges import showing
from tests.engine.service import Service, line, steady


def test_each_entitys_last_coverage_is_stored_and_is_a_metric_after_a_restart(monkeypatch, tmp_path):
    close = EntityStage.close

    def closing(stage, day, *counts):
        run = CheckRun("duplicate", stage.own.name == "UK")
        return [*close(stage, day, *counts), Coverage(stage.own.name, day, [run])]

    monkeypatch.setattr(EntityStage, "close", closing)
    service = Service(steady([series_name("cash", "", one) for one in ("UK", "US")]), partitions=1)
    service.live("2025-03-01", "2025-03-02", lambda day: [line("cash", day, 100, entity="UK")])

    with open_url(tmp_path / "db.sqlite") as database:
        Storing(database, "test").write(service.log[Topic.DATABASE, 0].take(), 1)
        with database.reading() as connection:
            stored = coverage.read(connection)
    assert [(one.entity, one.checks[0].ran) for one in stored] == [("UK", True), ("US", False)]
    assert {one.day for one in stored} == {to_day(date(2025, 3, 2))}

    def shown(entity):
        return metrics.WORKER.get_sample_value(
            "ledgerwatch_check_ran", {"entity": entity, "check": "duplicate"}
        )

    with showing(AlertTask(service.rules, 0, State(service.alert_stages[0].saved)), 0):
        assert (shown("UK"), shown("US")) == (1, 0)
    assert shown("UK") is None
