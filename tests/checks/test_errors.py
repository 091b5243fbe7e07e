"""Each kind of error is one alert, which says what probably happened."""

import numpy as np
import pandas as pd
import pytest

from ledgerwatch.engine.plan import Plan
from tests.checks.ledgers import Watching, books, dates, on, postings, raised, told, trading


def with_care_home():
    monthly = dates("MS") + pd.Timedelta(days=14)
    return books(trading(), postings("care", monthly, 2_700_000, 0.02, department="care", counterparty="Elm"))


def closed_revenue():
    return books(postings("revenue", dates("ME"), -200_000), postings("revenue", dates("YE"), 2_400_000))


def test_a_flipped_month_of_revenue_is_not_hidden_by_closing_entries():
    lines = closed_revenue()
    lines.loc[on(lines, "revenue", "2025-10-31"), "amount"] *= -1
    (alert,) = raised(lines, "2025-10-25", "2025-12-31")
    assert told([alert]) == [("flipped-sign", "revenue", "10-31", "10-31")]
    assert (alert.actual, alert.expected, alert.severity) == ("200000.00", "-200000.00", "major")


@pytest.mark.parametrize("invoices", [1, 40])
def test_a_payment_run_posted_twice_is_found_inside_its_usual_range(invoices):
    lines = postings("payables", dates("W-THU"), 700_000 / invoices, 0.3, each=invoices)
    run = lines[on(lines, "payables", "2025-10-09")]
    (alert,) = raised(books(lines, run), "2025-10-06", "2025-10-12")
    assert told([alert]) == [
        ("duplicate" if invoices == 1 else "repeated-batch", "payables", "10-09", "10-09")
    ]
    assert float(alert.actual) == pytest.approx(run["amount"].sum())


def test_a_posting_after_an_opening_balance_and_33_idle_months_is_named():
    deposits = books(postings("deposits", "2023-01-01", 250_000), postings("deposits", "2025-10-07", 47_500))
    alerts = raised(books(trading(), deposits), "2025-10-06", "2025-10-08")
    assert told(alerts) == [("dormant-account", "deposits", "10-07", "10-07")]


def test_a_new_account_s_huge_first_posting_is_major():
    (alert,) = raised(books(trading(), postings("loans", "2025-10-07", 5e6)), "2025-10-06", "2025-10-08")
    assert (alert.check, alert.account, alert.severity) == ("dormant-account", "loans", "major")


def test_a_line_entered_six_weeks_late_is_back_dated_but_the_usual_close_is_not():
    ends = dates("ME")
    accruals = postings("accruals", ends, 170_000, 0.1, posted_at=ends + pd.Timedelta(days=5))
    late = postings("accruals", "2025-09-29", 185_000, posted_at=pd.Timestamp("2025-11-12"))
    (alert,) = raised(books(trading(), accruals, late), "2025-11-01", "2025-11-13")
    assert told([alert]) == [("back-dated", "accruals", "09-29", "09-29")]
    assert alert.summary.endswith("is dated 29 September, but was entered on 12 November")


def test_a_clearing_account_s_doubled_flow_is_found_though_its_net_is_zero():
    debits = postings("clearing", dates("B"), 50_000, 0.08)
    debits.loc[debits["date"] == "2025-10-07", "amount"] *= 2
    alerts = raised(books(debits, debits.assign(amount=-debits["amount"])), "2025-10-01", "2025-10-10")
    assert told(alerts) == [("turnover", "clearing", "10-07", "10-07")]


def test_a_month_end_charge_omitted_on_a_sunday_is_missed_that_day():
    lines = postings("royalty", dates("ME").drop("2025-11-30"), 30_000)
    alerts = raised(lines, "2025-11-25", "2025-11-30", Plan(calendars=("US",)))
    assert told(alerts) == [("missing-entry", "royalty", "11-30", "11-30")]


def test_a_leak_stays_open_while_it_goes_on():
    sales = postings("sales", dates("D"), -100_000, 0.2)
    fees = postings("fees", dates("D"), 100, 0.03)
    fees["amount"] = (
        fees["amount"] * sales["amount"] * np.where(fees["date"] >= "2025-10-01", -1.25, -1) / 3000
    ).round(2)
    watching = Watching(books(sales, fees), "2025-10-01").through("2025-12-10")
    (alert,) = watching.alerts
    assert told([alert]) == [("drift", "fees", "09-29", "12-07")]
    assert "above its usual proportion to sales" in alert.summary
    assert "closed" not in {change for change, _ in watching.news}


def test_a_department_silent_for_a_week_is_one_alert_that_names_it():
    lines = with_care_home()
    (alert,) = raised(lines[~on(lines, "travel", "2025-10-06", "2025-10-12")], "2025-10-03", "2025-10-14")
    assert told([alert]) == [("missing-batch", "travel", "10-06", "10-10")]
    assert (alert.causes[0].dimension, alert.causes[0].value) in {
        ("department", "sales"),
        ("counterparty", "Rail"),
    }


def test_entries_lost_with_a_batch_neither_alert_again_nor_stretch_its_days():
    due = dates("MS") + pd.to_timedelta(np.resize([2, 12, 7, 7, 9, 4], 36), "D")
    due = due.map(pd.offsets.BDay().rollforward)
    lines = books(trading(), postings("travel", due, 400_000, department="sales", counterparty="Air"))
    lines = lines[~on(lines, "travel", "2025-10-06", "2025-10-12")]
    assert told(raised(lines, "2025-10-03", "2025-11-01")) == [("missing-batch", "travel", "10-06", "10-10")]


def test_a_department_s_day_posted_twice_is_one_alert_on_all_its_accounts():
    lines = books(trading(), postings("tools", dates("B"), 1500, 0.5, each=3, department="works"))
    day = lines[(lines["department"] == "works") & (lines["date"] == "2025-10-07")]
    (alert,) = raised(books(lines, day), "2025-10-06", "2025-10-08")
    assert (alert.check, alert.accounts) == ("repeated-batch", ["supplies", "tools"])
    assert "9 of 18 lines of department works" in alert.summary


def test_days_posted_twice_stay_apart_although_one_supplier_is_in_them_all():
    bills = postings("plant", dates("W-TUE"), 90_000, 0.3, department="works", counterparty="Hire")
    lines = books(trading(), bills, postings("tools", dates("B"), 1500, 0.5, each=3, department="works"))
    days = ["2025-09-02", "2025-09-23", "2025-10-14"]
    again = lines[(lines["department"] == "works") & lines["date"].isin(pd.to_datetime(days))]
    alerts = raised(books(lines, again), "2025-09-01", "2025-10-16")
    assert sorted((alert.check, str(alert.start), str(alert.end)) for alert in alerts) == [
        ("repeated-batch", day, day) for day in days
    ]


def test_a_monthly_payment_that_does_not_come_names_its_supplier():
    lines = with_care_home()
    (alert,) = raised(lines[~on(lines, "care", "2025-10-15")], "2025-10-13", "2025-11-05")
    assert told([alert]) == [("missing-entry", "care", "10-15", "10-15")]
    assert (alert.causes[0].value, alert.causes[0].actual, alert.direction) == ("Elm", "0.00", "below")


@pytest.mark.parametrize("again", ["2025-10-15", "2025-10-21"])
def test_a_monthly_payment_made_twice_is_a_duplicate(again):
    lines = with_care_home()
    copy = lines[on(lines, "care", "2025-10-15")].assign(date=pd.Timestamp(again))
    alerts = raised(books(lines, copy), "2025-10-14", "2025-10-22")
    assert told(alerts) == [("duplicate", "care", again[5:], again[5:])]


def test_a_slipped_decimal_says_what_was_meant():
    slip = postings("travel", "2025-10-07", 213_450, department="sales", counterparty="Rail")
    (alert,) = raised(books(trading(), slip), "2025-10-06", "2025-10-08")
    assert (alert.check, alert.actual, alert.expected) == ("slipped-decimal", "213450.00", "2134.50")


def test_a_line_in_the_wrong_account_names_the_usual_one_and_is_not_also_missing():
    lines = with_care_home()
    lines.loc[on(lines, "care", "2025-10-15"), "account"] = "travel"
    (alert,) = raised(lines, "2025-10-14", "2025-10-24")
    assert (alert.check, alert.accounts) == ("wrong-account", ["travel", "care"])


def test_a_journal_that_lacks_a_side_does_not_balance():
    debits = postings("stock", dates("B"), 9000, 0.4)
    debits["journal"] = debits.index.astype(str)
    lines = books(debits, debits.assign(account="bank", amount=-debits["amount"]))
    alerts = raised(lines[~on(lines, "bank", "2025-10-07")], "2025-10-06", "2025-10-08")
    assert told(alerts) == [("unbalanced-journal", "stock", "10-07", "10-07")]
