from datetime import date

import pandas as pd
import polars as pl
import pytest

from ledgerwatch.engine.alerts.across import purchases
from ledgerwatch.engine.alerts.group import Group
from ledgerwatch.engine.books import frame
from ledgerwatch.engine.books.keys import text_key
from ledgerwatch.engine.books.size import Size
from ledgerwatch.engine.messages import Purchases
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.published import Corrected
from ledgerwatch.engine.state import State
from tests.checks.ledgers import (
    Watching,
    as_counted,
    books,
    dates,
    day_of,
    double_entry,
    entry,
    postings,
    trading,
)

ORMOND, AMOUNT, DAY = "Ormond Paper Ltd", 11_873.41, "2025-10-08"


def bill(day, journal, reference="INV-00123", party=ORMOND, account="6500", amount=AMOUNT):
    return entry(day, account, "2000", amount, party, journal, reference)


def watched(*entries, plan=None):
    """Up to the morning of DAY."""
    lines = double_entry().query("'2025-04-01' <= date < @DAY")
    return Watching(books(lines, *entries), "2025-10-07", plan).through("2025-10-07")


def at_the_close(*entries, plan=None):
    return watched(*entries, plan=plan).through(DAY).alerts


@pytest.mark.parametrize(
    ("first", "changes"),
    [
        ("2025-10-02", {"reference": "123"}),
        ("2025-10-02", {"party": "ORMOND PAPER LIMITED"}),
        ("2025-10-02", {"party": "Ormand Paper"}),
        ("2025-10-02", {"account": "6000"}),
        ("2025-05-02", {}),
        (DAY, {}),
    ],
)
def test_an_invoice_booked_twice_is_one_alert_under_any_disguise(first, changes):
    (alert,) = at_the_close(bill(first, "J9"), bill(DAY, "J10", **changes))
    assert (alert.check, alert.actual, alert.journals) == ("duplicate", "11873.41", ["J9", "J10"])
    assert alert.probability > 0.5 and "invoice number" in alert.why[0].words


def test_a_journal_loaded_twice_is_valued_once():
    (alert,) = at_the_close(bill(DAY, "J9"), bill(DAY, "J9"))
    assert (alert.check, alert.actual) == ("duplicate", "11873.41")


def test_instalments_and_a_second_unit_raise_nothing():
    parts = [
        bill(day, f"P{at}", f"OP-7731/{at}") for at, day in enumerate(dates("14D", "2025-09-10", DAY), 1)
    ]
    rents = [
        entry(day, "6600", "1000", 7500, "Hollin", f"R{day}", f"UNIT4-{day:%y%m}")
        for day in dates("MS", "2025-04-01", DAY) + pd.Timedelta(days=7)
    ]
    assert at_the_close(*parts, *rents, entry(DAY, "6600", "1000", 7500, "Hollin", "R", "UNIT5-2510")) == []


def test_to_pay_both_invoices_is_no_second_alert():
    paid = [entry(day, "2000", "1000", AMOUNT, ORMOND, f"P{day}", "123") for day in ("2025-10-01", DAY)]
    alerts = at_the_close(bill("2025-09-01", "J9"), bill("2025-09-08", "J10"), *paid)
    assert "duplicate" not in {alert.check for alert in alerts}


def test_an_invoice_that_is_entered_again_for_another_party_went_to_the_wrong_payee():
    twice = bill("2025-10-02", "J9", "88123"), bill(DAY, "J10", "88123", "Calder Steel")
    (alert,) = at_the_close(*twice)
    assert (alert.check, alert.counterparty, alert.start) == ("wrong-payee", ORMOND, date(2025, 10, 2))
    (alert,) = at_the_close(*twice, plan=Plan(parties={"Calder Steel": ORMOND}))
    assert alert.check == "duplicate"


@pytest.mark.parametrize("first", ["2025-10-02", DAY])
def test_a_duplicate_is_raised_once_as_it_arrives_whatever_the_batching(first):
    earlier = [bill(first, "J9")] * (first < DAY)
    today = books(
        *[bill(first, "J9")] * (first == DAY), bill(DAY, "J10", "123"), bill(DAY, "J11", "9", amount=50)
    )
    together, apart = watched(*earlier), watched(*earlier)
    together.add(today)
    for _, line in today.sort_values("account", kind="stable").groupby(level=0, sort=False):
        apart.add(line)
        apart.restart()
    ((change, early),) = together.news
    assert apart.news == together.news and (change, early.journals) == ("opened", ["J9", "J10"])

    together.add(double_entry().query("@DAY <= date <= '2025-10-09'"))
    together.through("2025-10-09")
    told = [(change, alert.alert) for change, alert in together.news if alert.check == "duplicate"]
    assert [one for one in told if one[0] != "updated"] == [("opened", early.alert), ("closed", early.alert)]


def test_a_payment_in_a_list_is_raised_as_it_arrives_and_withdrawn_if_it_is_cancelled_that_day():
    watching = Watching(trading().query("'2025-04-01' <= date < @DAY"), "2025-10-07").through("2025-10-07")
    payment = postings("supplies", DAY, 41_200.17, department="works", counterparty="Acme")
    watching.add(books(payment, payment))
    assert [(change, alert.actual) for change, alert in watching.news] == [("opened", "41200.17")]
    watching.add(payment.assign(amount=-payment["amount"]))
    assert "duplicate" not in {alert.check for alert in watching.through(DAY).alerts}


def test_an_entry_that_is_cancelled_or_edited_and_booked_again_is_not_raised_as_it_arrives():
    cancelled, edited = watched(bill("2025-10-02", "J9")), watched(bill("2025-10-02", "J9"))
    cancelled.add(books(bill(DAY, "C1", amount=-AMOUNT), bill(DAY, "J10")))
    edited.reverse(bill("2025-10-02", "J9"))
    edited.add(bill(DAY, "J9"))
    assert cancelled.news == edited.news == []


def test_a_day_that_is_loaded_twice_is_left_to_its_close():
    watching = watched()
    day = books(*(bill(DAY, f"J{at}", f"{at}77", amount=AMOUNT + 100 * at) for at in range(12)))
    watching.add(books(day, day.assign(journal=day["journal"] + "B")))
    assert len(watching.news) <= 2


def test_one_invoice_in_two_companies_is_an_alert_of_the_later_until_it_is_reversed():
    state, size = State(), Size(material={text_key(""): 20_000}, flow={text_key(""): 10**5})

    def close(entity, lines):
        own = frame.to_frame(as_counted(lines).lines).with_columns(entity=pl.lit(entity))
        day = day_of(f"{lines['date'].iloc[0]:%F}")
        return Group(state).close(day, [Purchases(entity, day, purchases(own, Plan(), size), size)], Plan())

    assert close("UK", bill("2025-10-02", "J9")) == close("SUB", bill("2025-10-03", "J2", "555")) == []
    (_, alert), _ = close("SUB", bill(DAY, "J3", "123", "ORMOND PAPER"))
    assert (alert.check, alert.entity, alert.actual, alert.journals) == (
        "duplicate",
        "SUB",
        "11873.41",
        ["J9", "J3"],
    )
    ((change, later),) = close("SUB", bill("2025-10-20", "C1", "CN1", amount=-AMOUNT))
    assert (change, later.alert, later.corrected) == (
        "updated",
        alert.alert,
        Corrected(date(2025, 10, 20), "C1"),
    )


def test_two_rents_after_a_month_without_are_no_duplicate_even_for_a_moment():
    days = dates("MS", "2024-07-01", "2025-08-01") + pd.Timedelta(days=7)
    lines = books(
        double_entry().query("date < @DAY"), *(entry(day, "6600", "1000", 19500, "Hollin") for day in days)
    )
    watching = Watching(lines, "2025-09-05").through("2025-10-07")
    watching.add(books(*(entry(DAY, "6600", "1000", 19500, "Hollin", journal) for journal in ("R1", "R2"))))
    assert "duplicate" not in {alert.check for _, alert in watching.through(DAY).news}
