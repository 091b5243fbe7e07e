"""The benchmark plants what it says, and gives no credit that was not earned."""

from datetime import date, timedelta
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from benchmarks.books import scoring
from benchmarks.books.mistakes import KINDS
from benchmarks.books.peers import Departures
from benchmarks.books.planting import plant
from ledgerwatch.engine.published import Cause
from ledgerwatch_models.simulator.planted import Planted
from tests.report.samples import DAY, alert, incident

ERROR = Planted("paid twice", ("rent",), DAY, DAY, 100.0, "acme", "north")


@pytest.fixture(scope="module")
def ledger():
    random, count = np.random.default_rng(0), 12_000
    ordinary = {
        "account": random.choice([f"a{number}" for number in range(12)], count),
        "date": random.choice(pd.bdate_range("2023-01-02", "2024-12-31"), count),
        "amount": random.lognormal(7, 1, count).round(2),
        "department": random.choice(["north", "south"], count),
        "counterparty": random.integers(300, size=count).astype(str),
    }
    rent = {"account": "rent", "date": pd.date_range("2023", periods=24, freq="BMS"), "amount": 1e4}
    once = {"account": "old", "date": pd.to_datetime(["2023-01-02"]), "amount": 1.0}
    parts = enumerate([rent] * 8 + [once])
    others = [pd.DataFrame(part).assign(department="north", counterparty=f"v{at}") for at, part in parts]
    return pd.concat([pd.DataFrame(ordinary), *others], ignore_index=True)


def test_planted_errors_are_material_of_every_kind_and_just_where_they_say(ledger):
    spoiled = plant(ledger, date(2024, 1, 1), date(2024, 12, 31), seed=1, each_year=1)
    assert sorted(error.kind for error in spoiled.errors) == sorted(KINDS)
    before, after = (lines.groupby(["account", "date"])["amount"].sum() for lines in (ledger, spoiled.lines))
    change = after.sub(before, fill_value=0).round(2).reset_index().query("amount != 0")
    for error in spoiled.errors:
        own = change["date"].dt.date.between(error.start, error.end)
        assert set(change.loc[own, "account"]) == set(error.accounts)
        sides = 2 if error.kind == "wrong account" else 1
        assert change.loc[own, "amount"].abs().sum() / sides == pytest.approx(error.amount)
        assert error.amount >= ledger["amount"].quantile(0.97)
        change = change[~own]
    assert change.empty


def outcome(spoiled, unspoiled=()):
    found = (scoring.raised(scoring.standing(events)) for events in (spoiled, unspoiled))
    return scoring.outcomes([ERROR], *found)[0]


@pytest.mark.parametrize(
    ("events", "caught"),
    [
        ([alert("rent", 200)], True),
        ([alert("bank", 200, accounts=["bank", "rent"])], True),
        ([alert("bank", 200)], False),
        ([alert("rent", 200, start=DAY + timedelta(1), end=DAY + timedelta(1))], False),
        ([alert("rent", 200), alert("rent", 200, "withdrawn", 2)], False),
        ([alert("rent", 200, start=DAY - timedelta(20))], True),
        ([alert("rent", 200, start=DAY - timedelta(60))], False),
        ([alert("rent", 200, start=DAY - timedelta(20), accounts=list("abcdefghijk"))], False),
    ],
)
def test_an_error_is_caught_by_a_standing_alert_that_points_at_it(events, caught):
    assert outcome(events).caught == caught


def test_what_the_unspoiled_books_raise_too_is_no_catch():
    assert not outcome([alert("rent", 200)], [alert("rent", 150)]).caught


def test_only_the_first_three_causes_explain_an_error():
    wrong, right = (
        Cause("counterparty", "north", "1.00", "0.00"),
        Cause("department", "north", "1.00", "0.00"),
    )
    assert outcome([alert("rent", 200, causes=[wrong, wrong, right])]).explained
    assert not outcome([alert("rent", 200, causes=[wrong, wrong, wrong, right])]).explained


def test_an_incident_is_one_item_and_an_account_is_active_for_the_year_of_a_line():
    events = [alert("a", 200), alert("b", 200), alert("c", 200), incident(["a", "b"])]
    lines = pd.DataFrame({"account": list("abcde"), "date": pd.to_datetime(["2025"] * 4 + ["2024"])})
    found = scoring.raised(scoring.standing(events))
    year = date(2025, 1, 1), date(2025, 12, 31)
    assert scoring.count_items(found, *year) == 2
    assert scoring.account_years(lines, *year) == pytest.approx(4)
    assert scoring.raised([SimpleNamespace(account="a", start=DAY, end=DAY)])[0].accounts == {"a"}


def test_a_peers_run_of_days_is_one_alert_and_a_small_gap_is_none():
    gaps = pd.DataFrame({"a": [0, 50, 60, -70, 9]}, pd.date_range("2025-01-01", periods=5))
    found = Departures(gaps, gaps * 0 + 1).raised(threshold=1, least_gap=10)
    assert [(each.start.day, each.end.day, each.direction) for each in found] == [
        (2, 3, "above"),
        (4, 4, "below"),
    ]
