"""What is not an error raises nothing, or one notice."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from ledgerwatch.engine.detect.budget import PAST, Budget
from ledgerwatch.engine.detect.checks.catalogue import lacking
from ledgerwatch.engine.detect.settings import Checks
from ledgerwatch.engine.plan import Account, Plan
from tests.checks.ledgers import Watching, books, dates, on, postings, raised, told, trading


def year_ends(lines, journals):
    years = lines.groupby([lines["date"].dt.year.rename("year"), "account"], as_index=False)["amount"].sum()
    kept = years.groupby("year", as_index=False)["amount"].sum().assign(account="retained")
    closes = books(years.assign(amount=-years["amount"]), kept)
    closes["date"] = pd.to_datetime(closes["year"].astype(str) + "-12-31")
    return closes.assign(journal=closes["year"].astype(str)) if journals else closes


@pytest.mark.parametrize(("first", "journals"), [("2023-01-01", True), ("2025-04-01", False)])
def test_closing_entries_raise_nothing_even_the_first_of_a_part_year(first, journals):
    lines = trading()
    closes = year_ends(lines, journals)
    lines = books(lines, closes)
    assert raised(lines[lines["date"] >= first], "2025-12-29", "2025-12-31") == []


def test_balances_brought_forward_each_year_raise_nothing():
    lines = trading().query("date >= '2024-01-01'")
    balances = lines[lines["date"] < "2025-01-01"].groupby("account", as_index=False)["amount"].sum()
    opening = balances.assign(date=pd.Timestamp("2025-01-01"))
    assert raised(books(lines, opening), "2024-12-30", "2025-01-03") == []


def test_a_season_and_a_trend_are_no_drift():
    days = dates("D")
    sales, growing = postings("sales", days, -9000, 0.05), postings("growing", days, 100, 0.02)
    sales["amount"] *= np.where(days.month >= 11, 3, 1)
    growing["amount"] = (growing["amount"] * np.linspace(20, 200, len(days))).round(2)
    assert raised(books(sales, growing), "2025-10-25", "2025-12-15") == []


def test_equal_payments_that_are_a_habit_are_no_duplicates():
    pairs = postings("grants", dates("W-MON"), 40_000, 0.3, counterparty="Trust")
    weekly = postings("rent", dates("W-FRI"), 25_000, counterparty="Estates")
    assert raised(books(trading(), pairs, pairs, weekly), "2025-10-01", "2025-10-14") == []


def renumbered():
    lines = books(trading(), postings("rent", dates("MS"), 90_000, counterparty="Estates"))
    moved = lines["date"] >= "2025-10-01"
    return lines.assign(account=lines["account"].mask(moved, "new-" + lines["account"]))


def test_a_renumbered_chart_of_accounts_is_one_minor_notice():
    (alert,) = raised(renumbered(), "2025-09-29", "2025-10-25")
    assert (alert.check, alert.severity, len(alert.accounts)) == ("renamed", "minor", 6)


def test_a_closing_entry_in_the_old_code_undoes_no_renumbering():
    lines = renumbered().query("date >= '2025-01-01'")
    lines = lines.assign(
        account=lines["account"].mask(lines["date"] < "2025-12-01", lines["account"].str.removeprefix("new-"))
    )
    (alert,) = raised(books(lines, year_ends(lines, journals=True)), "2025-11-29", "2025-12-31")
    assert alert.check == "renamed"


def test_a_declared_former_code_raises_nothing_and_hands_on_its_history():
    plan = Plan(accounts={f"new-{old}": Account(formerly=old) for old in ("rent", "supplies", "travel")})
    lines = renumbered()
    lines = lines[(lines["account"] != "new-rent") | (lines["date"] < "2025-11-01")]
    assert told(raised(lines, "2025-09-29", "2025-11-06", plan)) == [
        ("missing-entry", "new-rent", "11-01", "11-01")
    ]


def test_renamed_departments_raise_nothing():
    lines = trading()
    lines["department"] = lines["department"].mask(
        lines["date"] >= "2025-10-01", "new " + lines["department"]
    )
    assert raised(lines, "2025-09-29", "2025-10-15") == []


def refund():
    return books(
        trading(), postings("travel", "2025-10-07", -30_000, department="sales", counterparty="Rail")
    )


@pytest.mark.parametrize(
    ("plan", "alerts"),
    [
        (Plan(accounts={"travel": Account(direction="below", min_amount=50_000)}), 1),
        (Plan(accounts={"travel": Account(direction="above")}), 0),
        (Plan(accounts={"travel": Account(min_amount=70_000)}), 0),
        (Plan(checks=Checks(off=frozenset({"flipped-sign"}))), 0),
    ],
)
def test_a_direction_a_least_amount_or_a_switch_keeps_a_check_quiet(plan, alerts):
    assert len(raised(refund(), "2025-10-07", "2025-10-07", plan)) == alerts


def test_false_alerts_keep_to_the_budget():
    """One-off suppliers are paid twice by chance 60 times a year, and two accounts allow 1 or 200."""
    random = np.random.default_rng(1)
    days = pd.DatetimeIndex(random.choice(dates("B"), 180))
    twice = postings("supplies", days, 70_000, 0.3, counterparty=[f"v{n}" for n in range(180)])
    again = twice.assign(date=twice["date"] + pd.to_timedelta(random.integers(0, 12, 180), "D"))
    others = postings("supplies", dates("B"), 30_000, 0.5, each=12, seed=1, counterparty="Big")
    lines = books(trading(), others, twice, again)
    strict, loose = (
        len(
            Watching(lines, "2025-10-01", Plan(checks=Checks(false_alerts=budget)))
            .through("2025-11-30")
            .alerts
        )
        for budget in (0.5, 100)
    )
    assert strict <= 1 < 4 <= loose


def test_checks_that_use_up_the_budget_do_not_silence_one_that_has_been_quiet():
    noise = [(check, surprise / 10) for check in (b"a", b"b", b"c") for surprise in range(50)]
    found = [*noise, (b"quiet", -2), *[(b"seldom", -1 - rank / 10) for rank in range(3)]]
    rows = [(number, number, 100, surprise, check) for number, (check, surprise) in enumerate(found)]
    past = np.array(sorted(rows, key=lambda row: -row[3]), PAST)
    thresholds = Budget(past, first=1).thresholds(yearly=30, live_from=366, today=366, errors=[])
    passing = Counter(check for check, surprise in found if np.float32(surprise) > thresholds[check.decode()])
    assert passing == {b"a": 9, b"b": 9, b"c": 9, b"quiet": 1, b"seldom": 2}


def test_a_doubled_day_in_the_history_uses_one_alert_of_the_budget():
    random = np.random.default_rng(2)
    suppliers = [f"v{number}" for number in random.integers(0, 50, 12 * len(dates("B")))]
    bills = postings("supplies", dates("B"), 30_000, 0.3, each=12, counterparty=suppliers)
    doubled = bills[on(bills, "supplies", "2025-03-04")]
    twice = bills[on(bills, "supplies", "2025-10-01")].nlargest(3, "amount")[-1:]
    lines = books(trading(), bills, doubled, twice)
    alerts = raised(lines, "2025-10-01", "2025-10-01", Plan(checks=Checks(false_alerts=2)))
    assert [alert.check for alert in alerts] == ["duplicate"]


def test_an_unknown_check_is_refused_by_name():
    with pytest.raises(ValueError, match="no check named 'duplicates'"):
        Checks(off=["duplicates"])
    with pytest.raises(ValueError, match="cannot be switched off"):
        Checks(off=["uncounted"])


def test_checks_that_lack_their_columns_are_named():
    assert lacking({"journal", "counterparty", "posted_at"}) is None
    assert lacking({"counterparty", "journal"}).endswith("did not run: back-dated needs posted_at.")
