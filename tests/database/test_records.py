"""Alerts, the plan, the trail, forecasts, and how long they are kept."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import numpy as np
import pytest
from sqlalchemy import event, exc, select, text

from ledgerwatch.database import alerts, forecasts, open_url, plan, queue, reviews, schema, trail
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.detect.totals.band import Thresholds
from ledgerwatch.engine.plan import Account, Plan
from ledgerwatch.engine.stored import Adjusted, Settled
from ledgerwatch.settings import DatabaseSettings
from ledgerwatch_models.calendar.events import Calendar, Event
from tests.database.contents import contents
from tests.database.records import DAY, alert, counted, forecast, incident, line, lines_of, total, totals_of

SALE = Event("Sale", date(2025, 3, 8), date(2025, 3, 9), accounts=("4*",), strength=1.5)


def test_an_alert_stands_at_its_highest_revision_and_no_event_is_stored_twice(database):
    first = alert("a", accounts=["rent", "cash"])
    last = alert("a", revision=2, change="closed", accounts=["rent", "bank"], actual="-0.25", within="i")
    database.write([last, incident("i", ["a"], ["rent"])])
    database.write([first, last, first])
    with database.reading() as connection:
        row = connection.execute(select(schema.alerts)).one()
        assert (row.revision, row.change, row.stake, row.incident) == (2, "closed", 100.25, "i")
        assert (row.opened_at, row.changed_at) == (first.alert.time, last.alert.time)
        assert alerts.events_of(connection, ["a"]) == [first.alert, last.alert]
        (covering,) = queue.of_ids(connection, alerts.covering(connection, "bank", DAY))
        assert (covering.alert, covering.change) == (last.alert.data, last.alert.change)
        assert alerts.covering(connection, "cash", DAY) == []


def test_an_alert_that_joins_an_incident_stays_in_it(database):
    database.write([alert("a"), alert("a", within="i")])
    database.write([alert("a", revision=2, change="closed")])
    found = contents(database)
    assert ([row["incident"] for row in found["alerts"]], len(found["events"])) == (["i"], 2)


def test_the_plan_is_read_back_whole_and_written_only_when_it_changes(database):
    chart = {"rent": Account(name="Rent", parent="Costs", min_amount=2.5, direction="above"), "x": Account()}
    given = Plan(Calendar((SALE,)), ("US",), chart, Thresholds(breach=3), {"r*": Thresholds(materiality=1)})
    database.write_plan(Plan(accounts={"gone": Account()}))
    database.write_plan(given)
    with database.reading() as connection:
        stored = plan.read(connection)
    assert stored == given
    assert stored.thresholds_of("rent") == Thresholds(breach=3, materiality=1, min_amount=2.5)
    commits = []
    event.listen(database.engine, "commit", commits.append)
    database.write_plan(given)
    assert commits == []


def test_each_day_goes_by_its_latest_forecast(database):
    database.write([forecast("rent", DAY + 1, [7, 8]), forecast("rent", DAY, [1, 2, 3])])
    database.write([forecast("rent", DAY + 1, [20, 30])])
    with database.reading() as connection:
        expected = forecasts.of_series(connection, 1, DAY - 1, DAY + 3)[:, 1]
    np.testing.assert_array_equal(expected, [np.nan, 1, 20, 30, np.nan])


def test_decisions_come_back_in_order_with_the_alert_as_it_stood(database):
    database.write([alert("a", within="i")])
    with database.writing() as connection:
        reviews.decide(connection, "controller", ["a"], "normal")
        reviews.comment(connection, "controller", ["a"], "not a decision")
        trail.adjust(connection, "controller", Adjusted(0, SALE))
    database.write([alert("a", revision=2, change="updated")])
    verdict, adjustment = database.decisions(0)
    assert (verdict.verdict, verdict.alert.revision, verdict.within) == ("normal", 1, "i")
    assert adjustment.event == SALE
    assert database.decisions(verdict.sequence) == [adjustment]


def test_a_reader_that_goes_by_the_last_number_misses_no_decision_of_concurrent_writers(database):
    def decide(writer):
        for step in range(10):
            with database.writing() as connection:
                trail.adjust(connection, "controller", Adjusted(0, accounts=f"{writer}-{step}"))
                threading.Event().wait(0.002 * writer)

    seen = []
    with ThreadPoolExecutor(4) as pool:
        writers, done = [pool.submit(decide, writer) for writer in range(4)], False
        while not done:
            done = all(writer.done() for writer in writers)
            seen += database.decisions(seen[-1].sequence if seen else 0)
    assert len({decision.accounts for decision in seen}) == len(seen) == 40


def test_the_trail_cannot_be_changed_or_added_to_in_its_past(database):
    with database.writing() as connection:
        sequence = trail.append(connection, "sign-off", "controller")
    forged = "INTO trail (sequence, kind, who, at) VALUES ({}, 'comment', 'x', 'x')"
    own = {"sqlite": "REPLACE " + forged.format(sequence), "postgresql": "TRUNCATE trail"}[
        database.engine.name
    ]
    for change in "UPDATE trail SET who = 'x'", "DELETE FROM trail", "INSERT " + forged.format(1), own:
        with pytest.raises(exc.IntegrityError, match="only ever added to"), database.writing() as connection:
            connection.execute(text(change))


def test_pruning_removes_old_lines_and_totals_and_keeps_months_and_alerts(database_url):
    ages = (2000, 901, 900, 31, 30, 0)
    with open_url(
        database_url, settings=DatabaseSettings(keep_lines_days=30, keep_totals_days=900)
    ) as database:
        for day in (DAY - age for age in ages):
            revisions = [total("rent", "5", day=day, revision=revision) for revision in (1, 2)]
            database.write(
                [counted(line("rent", "5", day)), *revisions, alert(str(day), day=day), Settled(day)]
            )
        before = contents(database)
        database.prune(to_date(DAY + 5000))  # books that have stopped are not worn away
        assert (DAY - lines_of(database, "rent").rows["day"]).tolist() == [30, 0]
        assert [one.date for one in totals_of(database, "rent")] == [to_date(DAY - age) for age in ages[2:]]
        after = contents(database)
    assert len(after["earlier_totals"]) == 4
    assert [after[name] for name in ("months", "events")] == [before[name] for name in ("months", "events")]
