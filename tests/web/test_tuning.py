"""A preview is held against the engine itself, run again with the change."""

import threading
from datetime import date

import numpy as np
import pandas as pd
import pytest

from ledgerwatch.database import open_url
from ledgerwatch.engine.books.stated import StatedBalance
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.detect.totals.band import Thresholds
from ledgerwatch.engine.plan import Account, Plan
from ledgerwatch.engine.plan_messages import adjusted
from ledgerwatch.engine.stored import Adjusted
from ledgerwatch.report.narrator import Narrator
from ledgerwatch.settings import Settings
from ledgerwatch.watch.job import Job
from ledgerwatch.watch.run import run
from ledgerwatch.web import previews
from ledgerwatch_models.calendar.events import Calendar, Event
from ledgerwatch_models.errors import ServiceError
from tests.plain_forecasts import PlainForecasts
from tests.web.books import fill
from tests.web.conftest import Desk, field, press, said, words

SALE = {"name": "Sale", "start": "2025-06-11", "accounts": "sales"}


def watched(folder, database, plan):
    settings = Settings(forecast={"score_from": "2025-05-01"})
    job = Job([folder / "books.csv"], settings, plan, PlainForecasts(), date(2025, 7, 1))
    run(job, database, Narrator(quiet=True), lambda events: None)
    return database


def raised(database):
    listed = Desk(database).program().get("/api/alerts").json()
    return {(one["account"], one["start"], one["end"]) for one in listed if one["change"] != "withdrawn"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Sales double on 11 June. Fees are 35% up on 6 May, 60% up on 14 May, and 45% down from 2 to 6 June."""
    made, dates = tmp_path_factory.mktemp("books"), pd.date_range("2025-01-01", "2025-06-30")
    noise = np.random.default_rng(0).normal(1, 0.01, (len(dates), 2))
    books = pd.DataFrame(noise * [1_000, 50_000], dates, ["fees", "sales"])
    books.loc["2025-06-11", "sales"] *= 2
    books.loc[["2025-05-06", "2025-05-14"], "fees"] *= [1.35, 1.6]
    books.loc["2025-06-02":"2025-06-06", "fees"] *= 0.55
    books.round(2).stack().rename_axis(["date", "account"]).rename("amount").to_csv(made / "books.csv")
    return made


@pytest.fixture(scope="module")
def desk(folder):
    with watched(folder, open_url(folder / "as-it-is.db"), Plan()) as database:
        made = Desk(database)
        made.site.forecaster = PlainForecasts()
        yield made


def assert_previewed(database, change, real):
    """`real` is the database of a run that had the change from the start."""
    desk = Desk(database)
    desk.site.forecaster = PlainForecasts()
    preview, before, after = previews.preview(desk.site, change), raised(database), raised(real)
    assert before != after
    assert {told(one.alert) for one in preview.going} == before - after
    assert {told(one.alert) for one in preview.coming} == after - before
    assert (preview.staying, preview.changing, preview.only) == (len(before & after), [], 0)


def told(alert):
    return alert.account, str(alert.start), str(alert.end)


@pytest.mark.parametrize(
    "change",
    [
        Adjusted(1, thresholds={"min_amount": 1000}),
        Adjusted(1, thresholds={"breach": 1.2}),
        Adjusted(1, Event("Sale", date(2025, 6, 11), date(2025, 6, 11))),
    ],
    ids=["least amount", "breach", "event"],
)
def test_a_preview_is_what_the_engine_would_have_raised(desk, folder, tmp_path, change):
    with open_url(tmp_path / "changed.db") as changed:
        assert_previewed(desk.database, change, watched(folder, changed, adjusted(Plan(), [change])))


def test_a_preview_follows_a_journal_to_its_other_account(database, tmp_path):
    """A bill is booked twice. A least amount for the expense alone need not silence the bank's side."""
    random, rows = np.random.default_rng(1), ["date,journal,account,amount,counterparty,reference"]
    bills = [
        (day, f"{random.uniform(900, 1100):.2f}") for day in pd.date_range("2025-02-15", "2025-06-30").date
    ]
    for at, (day, amount) in enumerate([*bills, *[(date(2025, 6, 11), "48213.77")] * 2]):
        details = f"Acme,{min(at, len(bills))}"
        rows += [f"{day},J{at},repairs,{amount},{details}", f"{day},J{at},bank,-{amount},{details}"]
    (tmp_path / "books.csv").write_text("\n".join(rows))
    differing = [("2025-03-31", 0), ("2025-05-31", 7)]
    plan = Plan(
        trial_balance=tuple(
            StatedBalance("bank", "", "", to_day(date.fromisoformat(day)), x) for day, x in differing
        )
    )
    desk, change = (
        Desk(watched(tmp_path, database, plan)),
        Adjusted(1, None, "repairs", {"min_amount": 1e6}),
    )
    preview = previews.preview(desk.site, change)
    with open_url(tmp_path / "changed.db") as changed:
        after = raised(watched(tmp_path, changed, adjusted(plan, [change])))
    assert {"duplicate", "trial-balance"} <= {
        one["check"] for one in desk.program().get("/api/alerts").json()
    }
    assert preview.staying + len(preview.changing) + len(preview.coming) == len(after)
    assert {told(one.alert) for one in (*preview.changing, *preview.coming)} == after - raised(database)


def test_books_past_the_limits_are_tried_in_part_and_the_page_says_so(desk, monkeypatch):
    monkeypatch.setattr(previews, "LINES", 200)
    page = words(desk.person().post("/tuning/threshold", data={"threshold": "min_amount", "value": 1001}))
    assert "tried on the 1 most flagged account" in page
    assert "would go 1 Would stay 1" in page


def test_a_slow_preview_is_asked_for_again(desk, monkeypatch):
    done, slow = threading.Event(), Desk(desk.database)
    monkeypatch.setattr(previews, "preview", lambda *given: done.wait() and previews.Preview())
    slow.site.previews.patience, ann = 0, slow.person()
    waiting = ann.post("/tuning/event", data=SALE)
    assert "being checked again" in words(waiting)
    slow.site.previews.patience = 60
    done.set()
    assert "no day that has been judged" in words(press(ann, waiting, "Look again"))


@pytest.mark.parametrize(
    ("form", "typed", "cause"),
    [
        ("threshold", {"threshold": "breach", "value": "-3"}, "must be a number, 0 or more"),
        ("threshold", {"threshold": "breach", "value": "3", "accounts": "x*"}, "No account matches “x*”"),
        ("event", SALE | {"end": "2025-06-01"}, "The last day is before the first"),
        ("event", SALE | {"like": "Wintr Sale", "save": "true"}, "“Wintr Sale”. Did you mean Winter Sale?"),
    ],
)
def test_a_mistake_brings_the_form_back_with_its_cause(empty, form, typed, cause):
    fill(empty)
    empty.write_plan(Plan(Calendar((Event("Winter Sale", date(2025, 1, 4), date(2025, 1, 5)),))))
    typed = typed | {"accounts": typed.get("accounts", "").replace("sales", "")}
    page = Desk(empty).person().post(f"/tuning/{form}", data=typed)
    assert (page.status_code, empty.decisions(0)) == (422, [])
    assert cause in said(page)
    assert all(f'value="{value}"' in page.text for name, value in typed.items() if name != "save")


def test_two_people_who_change_one_threshold_see_each_other(empty):
    desk = Desk(empty)
    ann, bob = desk.person(), desk.person("Bob")
    hers, his = (
        person.post("/tuning/threshold", data={"threshold": "min_amount", "value": value})
        for person, value in ((ann, 500), (bob, 900))
    )
    for _ in range(2):
        press(bob, his, "Apply it", comment="Too noisy")
    asked = press(ann, hers, "Apply it")
    assert "Bob applied 900 as the least amount" in said(asked)
    assert "900 as the least amount worth an alert, for every account Replaced by" in words(
        press(ann, asked, "Replace")
    )
    assert [one.thresholds for one in empty.decisions(0)] == [{"min_amount": 900}, {"min_amount": 500}]


def test_a_preview_warns_of_a_confirmed_error_that_it_would_hide(desk):
    ann = desk.person()
    (alert,) = ann.get("/api/alerts?account=sales&check=day-total").json()
    ann.post(f"/api/alerts/{alert['alert']}/verdict", json={"verdict": "error"})
    page = ann.post("/tuning/threshold", data={"threshold": "min_amount", "value": 1e5, "accounts": "s*"})
    assert "would go 1 Would stay 2 Would be new 0 It would have hidden 1 confirmed error" in words(page)


def test_an_event_is_forecast_afresh_then_applied_then_taken_back(desk):
    ann, before = desk.person(), desk.database.decisions(0)
    assert "would go 1 Would stay 2 Would be new 0" in words(ann.post("/tuning/event", data=SALE))
    assert "would go 0 Would stay 3 Would be new 1" in words(
        ann.post("/tuning/event", data=SALE | {"start": "2025-05-20"})
    )
    assert "no day that has been judged" in words(
        ann.post("/tuning/event", data=SALE | {"start": "2025-09-01"})
    )
    assert desk.database.decisions(0) == before

    saved = ann.post("/tuning/event", data=SALE | {"save": "true"})
    added = desk.database.decisions(0)[-1]
    assert (added.event.name, added.event.end, added.event.accounts) == (
        "Sale",
        date(2025, 6, 11),
        ("sales",),
    )
    ann.post("/tuning/take-back", data={"sequence": field(saved, "sequence")})
    assert desk.database.decisions(added.sequence)[0].undoes == added.sequence
    assert "took a change back" in words(ann.get("/trail"))


def test_without_the_model_an_event_can_still_be_applied(desk):
    class Missing(PlainForecasts):
        def forecast(self, *arguments):
            raise ServiceError("the model is not installed")

    bare = Desk(desk.database)
    bare.site.forecaster = Missing()
    page = words(bare.person().post("/tuning/event", data=SALE))
    assert "cannot be previewed here: the model is not installed" in page
    assert "Apply it" in page


def test_a_least_amount_from_the_app_outranks_the_accounts_file():
    plan = Plan(accounts={"rent": Account(min_amount=50), "fees": Account(min_amount=70)})
    changed = adjusted(plan, [Adjusted(1, accounts="r*", thresholds={"min_amount": 900})])
    assert [changed.thresholds_of(name).min_amount for name in ("rent", "fees")] == [900, 70]


def test_a_threshold_for_fewer_accounts_stands_whichever_came_last():
    plan = Plan(accounts={"rent": Account(min_amount=50)}, thresholds_for={"*": Thresholds(min_amount=5)})
    given = [("4010", 1), ("40*", 2), ("4*", 3), ("*", 4)]
    changes = [Adjusted(at, accounts=glob, thresholds={"min_amount": at}) for glob, at in given]
    now = adjusted(plan, changes)
    assert [now.thresholds_of(code).min_amount for code in ("4010", "4020", "4100", "5000", "rent")] == [
        1,
        2,
        3,
        4,
        50,
    ]


def test_a_threshold_for_one_entity_leaves_the_others_alone():
    plan = Plan(accounts={"rent": Account(min_amount=50)})
    given = [("rent", "UK", 1), ("*", "UK", 2), ("*", "", 3)]
    now = adjusted(
        plan, [Adjusted(at, None, glob, {"min_amount": at}, entity=own) for glob, own, at in given]
    )
    least = [now.of(own).thresholds_of(code).min_amount for own in ("UK", "DE") for code in ("rent", "fees")]
    assert least == [1, 2, 50, 3]
