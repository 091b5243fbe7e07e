"""How flagged days become alerts, incidents and notifications. The forecast here is a plain median."""

from dataclasses import replace
from datetime import date, timedelta

import pytest

from ledgerwatch.engine.detect.settings import Checks
from ledgerwatch.engine.detect.totals.band import Thresholds
from ledgerwatch.engine.plan import Plan
from ledgerwatch.ingest.files.side_files import Account
from ledgerwatch_models.calendar.events import Calendar, Event
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.forecasting.forecast import WARM_UP_DAYS
from tests.engine.service import LIVE, Service, days, line, steady, usual

FEW = ["cash", "fees", "sales"]
MANY = [f"account-{number:02}" for number in range(20)]


def sale(day):
    return Calendar((Event("Spring sale", date(2025, 3, day), date(2025, 3, day), accounts=("sales",)),))


def test_a_run_opens_grows_and_closes_under_one_id():
    service = Service(steady(FEW))
    service.live(LIVE, "2025-03-07", usual(FEW, cash={"03-03": 400, "03-04": 500}))
    assert service.story() == [
        ("alert.opened", "cash", "03-03", "03-03"),
        ("alert.updated", "cash", "03-03", "03-04"),
        ("alert.closed", "cash", "03-03", "03-04"),
    ]
    events = service.read("alerts")
    assert [event["id"] for event in events] == [f"{events[0]['data']['alert']}-{n}" for n in (1, 2, 3)]
    assert [event["time"] for event in events] == [f"2025-03-0{day}T00:00:00Z" for day in (4, 5, 6)]


def test_an_alert_gives_a_controller_the_figures_events_and_largest_lines():
    plan = Plan(sale(2), accounts={"sales": Account(owner="ana")})
    service = Service(steady(FEW), plan=plan)
    service.live(LIVE, "2025-03-05", usual(FEW, sales={"03-02": 200}))
    amounts = {"big": "700.50", "refund": "-520", "small": "1", "middle": "99"}
    odd = [line("sales", "2025-03-06", amount, id=id_) for id_, amount in amounts.items()]
    service.live("2025-03-06", "2025-03-06", lambda day: usual(FEW[:2])(day) + odd)
    (alert,) = service.alerts()
    assert alert == alert | {
        "direction": "above",
        "actual": "280.50",
        "expected": "100.00",
        "lower": "80.00",
        "upper": "120.00",
        "count": 4,
        "debits": "800.50",
        "credits": "520.00",
        "events": ["Spring sale"],
        "owner": "ana",
    }
    assert [tuple(one.values()) for one in alert["largest"]] == [
        ("big", "700.50"),
        ("refund", "-520.00"),
        ("middle", "99.00"),
    ]
    assert alert["summary"].split(". ")[0] in {
        "sales had net debits of 280.50 on 6 March, four days after Spring sale, "
        f"{share}% more than the 100.00 expected"
        for share in (180, 181)
    }


def test_a_promotion_with_no_response_alerts_and_is_named():
    service = Service(steady(FEW), plan=Plan(sale(4)))
    service.live(LIVE, "2025-03-05", usual(FEW))
    (alert,) = service.alerts()
    assert alert["summary"] == (
        "sales had net debits of 100.00 on 4 March, during Spring sale, 50% less than the 200.00 expected"
    )


def test_friday_and_monday_of_a_weekday_account_are_one_run():
    service = Service(steady(FEW, lambda day: 100 * (day.weekday() < 5)), now="2025-03-03")
    feed = usual(FEW, cash={"03-07": 500, "03-10": 500})
    service.live("2025-03-03", "2025-03-12", lambda day: feed(day) if day.weekday() < 5 else [])
    assert [(alert["start"], alert["end"], alert["actual"]) for alert in service.alerts()] == [
        ("2025-03-07", "2025-03-10", "1000.00")
    ]
    assert [news[0] for news in service.story()] == ["alert.opened", "alert.updated", "alert.closed"]


def test_a_restatement_that_joins_two_runs_withdraws_the_later_alert():
    service = Service(steady(FEW))
    service.live(LIVE, "2025-03-08", usual(FEW, cash={"03-03": 500, "03-05": 500}))
    earlier, later = (alert["alert"] for alert in service.alerts())
    service.send([line("cash", "2025-03-04", 400)])
    service.settle()
    assert [(alert["alert"], alert["end"]) for alert in service.alerts()] == [(earlier, "2025-03-05")]
    assert [e["data"]["alert"] for e in service.read("alerts") if "withdrawn" in e["type"]] == [later]


def test_a_day_with_no_forecast_is_unscored_until_one_comes():
    service = Service(steady(FEW))
    service.forecasting = False
    service.live(LIVE, "2025-03-04", usual(FEW, cash={"03-03": 500}))
    assert {total["status"] for total in service.read("totals")} == {"unscored"}
    service.forecasting = True
    service.settle()
    assert {total["status"] for total in service.totals().values()} == {"scored"}
    assert [news[:3] for news in service.story()] == [
        (f"alert.{c}", "cash", "03-03") for c in ("opened", "closed")
    ]


def test_a_new_account_warms_up_and_is_then_watched():
    service, born = Service(steady(FEW)), date(2025, 3, 5)
    watched = born + timedelta(WARM_UP_DAYS)
    feed = usual([*FEW, "new"], new={"03-01": 0, "03-02": 0, "03-03": 0, "03-04": 0, str(watched)[5:]: 900})
    service.live(LIVE, watched, feed)
    statuses = [total["status"] for (account, _), total in service.totals().items() if account == "new"]
    assert statuses == ["warming-up"] * WARM_UP_DAYS + ["scored"]
    assert [(alert["account"], alert["start"]) for alert in service.alerts()] == [("new", str(watched))]


def test_a_habitually_late_account_is_waited_for_and_a_posting_that_never_comes_alerts():
    service = Service(steady(["nightly"], late=lambda day: 2))

    def feed(day):
        dated = day - timedelta(2)
        return [line("nightly", dated, 100, posted_at=f"{day}T12:00:00Z")] * (
            LIVE <= dated != date(2025, 3, 6)
        )

    service.live(LIVE, "2025-03-07", feed)
    assert service.story() == []
    assert [service.totals()["nightly", f"2025-03-0{day}"]["status"] for day in (5, 6)] == [
        "scored",
        "unscored",
    ]
    service.live("2025-03-08", "2025-03-08", feed)
    assert service.story() == [("alert.opened", "nightly", "03-06", "03-06")]


def test_journals_booked_on_the_fifth_delay_only_the_end_of_the_month():
    def last(day):
        return (day + timedelta(1)).day == 1

    service = Service(steady(["payroll"], lambda day: 100 + 150 * last(day), late=lambda day: 5 * last(day)))
    service.live(LIVE, "2025-04-04", usual(["payroll"], payroll={"03-12": 900, "03-31": 0}))
    assert service.read("alerts")[0]["time"] == "2025-03-13T00:00:00Z"
    assert [alert["start"] for alert in service.alerts()] == ["2025-03-12"]
    service.live("2025-04-05", "2025-04-05", usual(["payroll"]))
    assert [alert["start"] for alert in service.alerts()] == ["2025-03-12", "2025-03-31"]


def test_a_posting_delay_is_learned_from_the_live_feed():
    service = Service(steady(["nightly", "cash"], amount=lambda day: 100 * (day >= date(2025, 2, 8))))

    def feed(day):
        dated = [day - timedelta(1)] * (day > LIVE)
        return [
            line("cash", day, 100),
            *(line("nightly", one, 100, posted_at=f"{day}T12:00:00Z") for one in dated),
        ]

    service.live(LIVE, "2025-04-10", feed)
    assert [news for news in service.story() if news[2] >= "04"] == []
    assert service.totals()["nightly", "2025-04-09"]["status"] == "scored"


def test_an_edit_applies_to_unscored_days_only():
    service = Service(steady(FEW))
    feed = usual(FEW, sales={"03-02": 200, "03-06": 200}, fees={"03-06": 500}, cash={"03-06": 500})
    service.live(LIVE, "2025-03-04", feed)
    events = Calendar(sale(2).events + sale(6).events)
    service.plan = Plan(events, thresholds_for={"f*": Thresholds(min_amount=1000)})
    service.live("2025-03-05", "2025-03-07", feed)
    service.send([line("sales", "2025-03-02", 1)])
    service.settle()
    assert [(alert["account"], alert["start"]) for alert in service.alerts()] == [
        ("sales", "2025-03-02"),
        ("cash", "2025-03-06"),
    ]
    assert service.totals()["fees", "2025-03-06"]["thresholds"]["min_amount"] == 1000


def test_an_account_s_least_amount_goes_before_a_pattern_s():
    plan = Plan(accounts={"cash": Account(min_amount=10)}, thresholds_for={"*": Thresholds(min_amount=500)})
    assert [plan.thresholds_of(account).min_amount for account in ("cash", "fees")] == [10, 500]
    assert replace(plan, thresholds=Thresholds(breach=3)).thresholds_of("fees").breach == 3


def test_accounts_that_break_together_notify_once_and_an_unrelated_major_alert_too():
    changed = {account: {"03-04": 10, "03-05": 10} for account in MANY[:12]} | {MANY[-1]: {"03-04": 5000}}
    service = Service(steady(MANY))
    service.live(LIVE, "2025-03-07", usual(MANY, **changed))
    assert len(service.alerts()) == 13
    assert sorted(service.story("notifications"), key=str) == [
        ("alert.closed", MANY[-1], "03-04", "03-04"),
        ("alert.opened", MANY[-1], "03-04", "03-04"),
        ("incident.closed", None, "03-04", "03-05"),
        ("incident.opened", None, "03-04", "03-04"),
    ]
    incident = service.read("notifications")[-1]["data"]
    assert (incident["silent"], sorted(incident["accounts"])) == (False, MANY[:12])


def test_an_incident_is_withdrawn_when_the_missing_rows_come():
    service = Service(steady(MANY))
    service.live(LIVE, "2025-03-04", lambda day: usual(MANY)(day) * (day.day != 4))
    service.send(usual(MANY)(date(2025, 3, 4)))
    service.settle()
    assert service.alerts() == []
    assert [news[0] for news in service.story("notifications")] == ["incident.opened", "incident.withdrawn"]


def test_a_late_batch_that_breaks_many_old_days_is_one_incident():
    service = Service(steady(MANY))
    service.live(LIVE, "2025-03-08", usual(MANY))
    service.send(line(account, day, 900) for account in MANY for day in days("2025-03-03", "2025-03-04"))
    service.live("2025-03-09", "2025-03-09", usual(MANY))
    assert [news[0] for news in service.story("notifications")] == ["incident.opened", "incident.closed"]


def test_a_forecaster_that_has_lost_its_history_file_refuses_to_go_on():
    service = Service(steady(["cash"]))
    service.live("2025-03-01", "2025-03-02", usual(["cash"]))
    service.assignment = replace(service.assignment, seed=None)
    service.restart_forecaster()
    with pytest.raises(InputError, match="started with --history"):
        service.settle()


def test_the_least_amount_goes_by_the_money_of_the_whole_alert():
    service = Service(steady(FEW), plan=Plan(thresholds=Thresholds(min_amount=500)))
    high = dict.fromkeys(["03-03", "03-04", "03-05"], 300)
    service.live(LIVE, "2025-03-07", usual(FEW, cash=high, fees={"03-03": 400}))
    assert service.story() == [
        ("alert.opened", "cash", "03-03", "03-05"),
        ("alert.closed", "cash", "03-03", "03-05"),
    ]
    first = {account: service.totals()[account, "2025-03-03"] for account in ("cash", "fees")}
    assert [(one["flagged"], one["rule"]) for one in first.values()] == [
        (True, "lone-day"),
        (False, "immaterial"),
    ]


@pytest.mark.parametrize(
    ("amount", "length", "off", "check"),
    [
        (0, 7, [], "missing-batch"),
        (0, 7, ["missing-batch"], "day-total"),
        (0, 1, [], "day-total"),
        (60, 7, [], "day-total"),
    ],
)
def test_days_without_an_account_s_daily_line_are_a_missing_batch(amount, length, off, check):
    service = Service(steady(FEW), plan=Plan(checks=Checks(off=off)))
    sales = {f"03-{day:02}": amount for day in range(3, 3 + length)}
    service.live(LIVE, "2025-03-11", usual(FEW, sales=sales))
    (alert,) = service.alerts()
    assert (alert["check"], alert["start"], alert["end"]) == (check, "2025-03-03", f"2025-{max(sales)}")
