"""A preview is held against the engine itself, run again with the change."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from ledgerwatch.database import open_url
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.detect.totals.band import Thresholds
from ledgerwatch.engine.plan import Account, Plan
from ledgerwatch.engine.plan_messages import adjusted
from ledgerwatch.engine.stored import Adjusted
from ledgerwatch.report.narrator import Narrator
from ledgerwatch.settings import Settings
from ledgerwatch.watch.run import Job, run
from ledgerwatch.web import previews
from ledgerwatch_models.errors import ServiceError
from tests.plain_forecasts import PlainForecasts
from tests.web.conftest import Desk, field, words

SALE = {"name": "Sale", "start": "2025-06-11", "accounts": "sales"}


def watched(folder, name, plan):
    settings = Settings(forecast={"score_from": "2025-05-01"})
    database = open_url(folder / f"{name}.db")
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
    with watched(folder, "as-it-is", Plan()) as database:
        made = Desk(database)
        made.site.forecaster = PlainForecasts()
        yield made


@pytest.mark.parametrize("thresholds", [{"min_amount": 500}, {"breach": 1.2}], ids=str)
def test_a_thresholds_preview_is_what_the_engine_would_have_raised(desk, folder, thresholds):
    change = Adjusted(1, thresholds=thresholds)
    with desk.database.reading() as connection:
        preview = previews.of_thresholds(connection, [1, 2], change)
    with watched(folder, next(iter(thresholds)), adjusted(Plan(), [change])) as changed:
        before, after = raised(desk.database), raised(changed)

    going = {(one.alert.account, str(one.alert.start), str(one.alert.end)) for one in preview.going}
    coming = {(one.series.account, str(to_date(one.first)), str(to_date(one.last))) for one in preview.coming}
    assert before != after
    assert (going, coming) == (before - after, after - before)
    assert preview.staying == len(before & after)


def test_a_preview_warns_of_a_confirmed_error_that_it_would_hide(desk):
    ann = desk.person()
    (alert,) = ann.get("/api/alerts?account=sales&check=day-total").json()
    ann.post(f"/api/alerts/{alert['alert']}/verdict", json={"verdict": "error"})
    page = ann.post("/tuning/threshold", data={"threshold": "min_amount", "value": 1e5, "accounts": "s*"})
    assert "would go 1 Would stay 0 Newly flagged 0 It would have hidden 1 confirmed error" in words(page)
    assert (
        ann.post("/tuning/threshold", data={"threshold": "breach", "value": 3, "accounts": "x*"}).status_code
        == 400
    )


def test_an_event_is_forecast_afresh_then_applied_then_taken_back(desk):
    ann, before = desk.person(), desk.database.decisions(0)
    assert "would go 1 Would stay 0 Newly flagged 0" in words(ann.post("/tuning/event", data=SALE))
    assert "would go 0 Would stay 0 Newly flagged 1" in words(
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
