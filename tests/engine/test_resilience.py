"""Forecasts that fail or do not come, strays, dead accounts and nightly feeds."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest

from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.detect.totals.detector import DetectorState
from ledgerwatch.engine.forecast import history
from ledgerwatch.engine.forecast.delays import usual_delays
from ledgerwatch.engine.forecast.schedule import Schedule, ToForecaster
from ledgerwatch.engine.packing import unpack
from ledgerwatch.engine.plan import Account, Plan
from ledgerwatch.pipeline import tasks
from ledgerwatch.pipeline.topics import Topic, read_message
from ledgerwatch_models.errors import InputError
from tests.engine.service import LIVE, Service, days, line, steady, usual
from tests.plain_forecasts import PlainForecasts

FEW = ["cash", "fees", "sales"]


def test_with_the_forecaster_down_a_huge_posting_is_notified_on_time_by_a_fallback():
    service = Service(steady(FEW))
    service.live(LIVE, "2025-03-07", usual(FEW))
    service.forecasting = False
    service.live("2025-03-08", "2025-03-17", usual(FEW, cash={"03-17": 90_000}))
    (notified,) = service.read("notifications")
    assert (notified["time"], notified["data"]["fallback"]) == ("2025-03-18T00:00:00Z", True)

    service.forecasting = True
    service.live("2025-03-18", "2025-03-18", usual(FEW))
    totals = service.totals()
    assert [totals["fees", f"2025-03-{day}"].get("fallback") for day in (17, 18)] == [None, None]
    assert [news[0] for news in service.story("notifications")].count("alert.opened") == 1


def test_what_a_fallback_missed_is_found_when_forecasts_return_as_if_they_had_never_gone():
    def lived(away):
        service = Service(steady(FEW, lambda day: 300 if day == date(2025, 2, 3) else 100))
        feed = usual(FEW, cash={"03-11": 320}, fees={"03-23": 310})
        service.live(LIVE, "2025-03-05", feed)
        service.forecasting = not away
        service.live("2025-03-06", "2025-03-24", feed)
        assert bool(service.alerts()) != away
        service.forecasting = True
        service.restart_forecaster()
        service.live("2025-03-25", "2025-03-26", feed)
        return service

    def judged(service):
        return {key: total | {"revision": 0} for key, total in service.totals().items()}

    service = lived(away=True)
    assert judged(service) == judged(lived(away=False))
    assert sorted(news[1:3] for news in service.story("notifications") if news[0] == "alert.opened") == [
        ("cash", "03-11"),
        ("fees", "03-23"),
    ]
    made = []
    service.assignment = replace(service.assignment, on_forecasts=made.append)
    service.restart_forecaster()
    service.settle()
    assert made == []


def test_a_series_that_the_model_fails_on_falls_back_alone():
    class Failing(PlainForecasts):
        def forecast(self, history, rows, live_from, plan):
            if "fees" in {history.series[row].account for row in rows}:
                raise FloatingPointError
            return super().forecast(history, rows, live_from, plan)

    service, failed = Service(steady(FEW), partitions=1), []
    service.assignment = replace(
        service.assignment, source=Failing(), on_failure=lambda _, names: failed.extend(names)
    )
    service.restart_forecaster()
    service.live(LIVE, "2025-03-02", usual(FEW, fees={"03-02": 5000}, cash={"03-02": 5000}))
    assert {alert["account"]: alert.get("fallback") for alert in service.alerts()} == {
        "cash": None,
        "fees": True,
    }
    assert (failed, len(service.read("notifications"))) == (["fees"], 2)


def test_a_row_dated_1980_in_the_first_backlog_is_totalled_and_closes_no_other_day():
    service = Service(now="2025-03-04T12:00")
    service.send(
        [line("cash", "1980-01-02", 7), *(one for day in days(LIVE, "2025-03-04") for one in usual(FEW)(day))]
    )
    service.wait(minutes=2)
    assert {day for _, day in service.totals()} == {"1980-01-02", "2025-03-01", "2025-03-02", "2025-03-03"}
    assert service.amounts()["cash", "1980-01-02"] == 7


@pytest.mark.parametrize(
    ("amount", "refused"), [(lambda day: 101, True), (lambda day: 100 + (day.day == 9), False)]
)
def test_a_restart_with_another_company_s_history_is_refused_but_not_a_corrected_one(amount, refused):
    service = Service(steady(FEW))
    service.live(LIVE, LIVE, usual(FEW))
    service.assignment = replace(service.assignment, seed=steady(FEW, amount))
    service.restart_forecaster()
    if refused:
        with pytest.raises(InputError, match="is not the ledger that this service was started with"):
            service.settle()
    else:
        service.live("2025-03-02", "2025-03-02", usual(FEW))
        assert service.totals()["cash", "2025-03-02"]["status"] == "scored"


def test_a_mistyped_account_retires_and_is_revived_by_its_next_line():
    service = Service(steady(["cash"]), sources=1, partitions=1)
    service.send([line("csah", LIVE, 5)])
    for first, last in (LIVE, "2025-06-20"), ("2025-06-21", "2025-06-24"):
        service.now = max(service.now, (to_day(date.fromisoformat(last)) + 1) * 86_400_000)
        service.send(line("cash", day, 100) for day in days(first, last))
        service.settle()
        service.send([line("csah", "2025-06-22", 5)] * (first == LIVE))
    totals = service.totals()
    assert {day for account, day in totals if account == "csah"} == {
        *map(str, days(LIVE, LIVE + timedelta(100))),
        "2025-06-22",
        "2025-06-23",
    }
    assert (totals["csah", "2025-06-22"]["amount"], totals["csah", "2025-06-22"]["status"]) == (
        "5.00",
        "scored",
    )


@pytest.mark.parametrize("stamped", [True, False], ids=["with posted_at", "without"])
def test_a_nightly_batch_is_waited_for_from_the_first_night_and_one_long_overdue_is_one_notice(stamped):
    service = Service(steady(FEW))
    for day in days(LIVE, "2025-03-05"):
        sent = f"{day + timedelta(1)}T{'06' if day.day == 4 else '03'}:00"
        service.wait(f"{day + timedelta(1)}T02:00")
        service.wait(sent)
        for account in FEW:
            service.send(
                [line(account, day, 100, at="23:00", **{"posted_at": f"{sent}Z"} if stamped else {})]
            )
            service.wait(seconds=5)
        service.wait(minutes=2)
        service.wait(hours=3)
        assert (service.totals()["cash", str(day)]["status"], service.story()) == ("scored", [])
    service.wait("2025-03-07T12:00")
    assert service.story() == []
    service.wait("2025-03-07T23:00")
    assert service.story("notifications") == [("incident.opened", None, "03-06", "03-06")]


def test_one_outage_over_a_month_s_end_is_not_learned_as_a_habit():
    period, back = days("2025-01-01", "2025-04-30"), date(2025, 4, 2)
    late = np.array([(back - day).days * (date(2025, 3, 28) <= day < back) for day in period], np.uint8)
    assert usual_delays(np.full(len(period), 100.0), late, to_day(date(2025, 5, 1))) == (0, 0)


def test_a_forecaster_keeps_only_its_share_and_the_sample_yet_sees_what_any_other_would(monkeypatch):
    monkeypatch.setattr(history, "SAMPLE_SIZE", 3)
    accounts = [f"account-{number}" for number in range(200)]
    service = Service(partitions=4, now="2025-03-04T12:00")
    service.send(one for day in days(LIVE, "2025-03-04") for one in usual(accounts)(day))
    service.wait(minutes=2)
    one_share = Schedule(service.rules, frozenset({1}), service.assignment)
    for number in range(4):
        for message in service.log[Topic.HISTORY, number].messages:
            one_share.hear(number, read_message(message.value, ToForecaster))
    own = [service.log[Topic.TOTALS, 1].messages[0].key.decode()]
    alone, among_all = (
        one.histories.of("").before(to_day(LIVE) + 3, own, 0).history for one in (one_share, service.schedule)
    )
    assert alone.series == among_all.series
    np.testing.assert_array_equal(alone.amounts, np.full((len(alone.series), 3), 100))
    assert (
        sum(one_share.histories.of("").first(account) == to_day(LIVE) for account in accounts)
        < len(accounts) / 2
    )


def test_two_ledgers_events_of_one_day_differ_in_their_source():
    sources = set()
    for prefix in "ledgerwatch", "payroll":
        service = Service(steady(FEW), prefix=prefix)
        service.live(LIVE, "2025-03-02", lambda day: usual(FEW)(day) * (day == LIVE))
        sources |= {event["source"] for event in service.read("alerts")}
    assert sources == {"ledgerwatch", "ledgerwatch/payroll"}


def test_a_large_band_is_right_to_the_cent():
    class Large(PlainForecasts):
        def forecast(self, *arguments):
            made = super().forecast(*arguments)
            return replace(made, quantiles=np.full(made.quantiles.shape, 123_456_789.12))

    service = Service(steady(["cash"]))
    service.assignment = replace(service.assignment, source=Large())
    service.restart_forecaster()
    service.live(LIVE, LIVE, usual(["cash"]))
    assert service.totals()["cash", str(LIVE)]["upper"] == service.alerts()[0]["upper"] == "123456789.12"


def far_behind():
    """Its days have closed for months, while its forecasts stopped in the middle of a run."""
    service = Service(steady(["cash"]), sources=1, partitions=1, restatement_days=5, now="2025-08-01")
    feed = usual(["cash"], cash={f"03-0{day}": 900 for day in range(5, 9)})
    for first, last in (LIVE, "2025-03-04"), ("2025-03-05", "2025-05-25"):
        service.send(message for day in days(first, last) for message in feed(day))
        service.settle()
        service.forecasting = False
    return service


def test_a_run_keeps_its_alert_while_closing_runs_months_ahead_of_scoring():
    service = far_behind()
    service.forecasting = True
    service.settle()
    assert len({event["data"]["alert"] for event in service.read("alerts")}) == 1
    assert service.story()[-1] == ("alert.closed", "cash", "03-05", "03-08")


def test_a_restart_in_the_middle_of_a_close_repeats_no_revision(monkeypatch):
    service = far_behind()
    service.send([line("cash", "2025-05-26", 100)])
    service.routes[0].step(service.now)
    monkeypatch.setattr(tasks, "_STEP_SECONDS", -1)
    runner = service.partitions[0]
    runner.step(service.now, crash=lambda: unpack(runner.saved["detector"], DetectorState).next_block == 1)
    monkeypatch.undo()
    service.forecasting = True
    service.settle()
    revisions = [(total["date"], total["revision"]) for total in service.read("totals")]
    assert len(set(revisions)) == len(revisions)


def test_an_edit_reaches_the_unscored_days_of_an_account_that_posts_late():
    service, feed = Service(steady(["cash"], late=lambda day: 5)), usual(["cash"], cash={"03-07": 900})
    service.live(LIVE, "2025-03-09", feed)
    service.plan = Plan(accounts={"cash": Account(min_amount=1e6)})
    service.live("2025-03-10", "2025-03-13", feed)
    assert service.totals()["cash", "2025-03-07"]["thresholds"]["min_amount"] == 1e6


def test_a_spike_on_the_first_day_with_known_lines_is_no_opening_balance():
    service = Service(replace(steady(FEW), lines=lambda: []))
    service.live(LIVE, LIVE, usual(FEW, cash={"03-01": 9000}))
    assert service.story() == [("alert.opened", "cash", "03-01", "03-01")]
