from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from benchmarks.errors import ledgers
from benchmarks.errors.ledgers import as_lines
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.payments.entries import entries
from ledgerwatch.engine.payments.habits import OF_ACCOUNT, OF_PARTY
from ledgerwatch.engine.payments.listing import ranking
from ledgerwatch.engine.payments.pairs import with_repeats
from ledgerwatch.engine.payments.suspects import suspects
from tests.payments.books import BANK, MARCH, ORMOND, PAPER, PAYABLES, RENT, Books, before

UNLIKELY = 0.2


@pytest.mark.parametrize(
    ("gap", "changes"),
    [
        (0, {}),
        (6, {"reference": "123"}),
        (6, {"reference": "inv 00123A"}),
        (6, {"party": "ORMOND PAPER LIMITED"}),
        (6, {"party": "Ormand Paper"}),
        (6, {"party": "Ormond Packaging UK"}),
        (6, {"account": "6300"}),
        (6, {"entity": "Sister"}),
        (6, {"amount": 1000.40}),
        (45, {}),
        (300, {}),
    ],
)
def test_an_invoice_booked_twice_is_found_under_any_disguise_and_valued_whole(gap, changes):
    found = Books().bill(before(gap)).bill(MARCH, **changes).likely()
    assert found["kind", "day", "earlier_day", "earlier_size"].rows() == [
        ("duplicate", to_day(MARCH), to_day(before(gap)), 1200.48)
    ]


def test_a_mistyped_number_outranks_an_unrelated_one_and_that_the_next():
    def probability(reference):
        return (
            Books()
            .bill(before(6), reference="5493370")
            .bill(MARCH, reference=reference)
            .ranking()[0, "probability"]
        )

    assert probability("55493370") > 0.5 > probability("5493371")
    assert probability("55493370") > probability("8810042") > probability("5493371")


def test_an_invoice_and_its_payment_are_no_pair():
    assert Books().bill(before(1)).pay(MARCH).ranking().is_empty()


def test_nor_are_they_in_books_without_journal_numbers():
    table = Books().bill(before(9)).pay(before(1)).bill(MARCH).table.drop("journal")
    assert ranking(entries(as_lines(table)))["size", "credit"].rows() == [(1200.48, PAYABLES)]


def test_an_invoice_booked_and_paid_twice_is_one_item():
    found = Books().bill(before(30)).bill(before(20)).pay(before(9)).pay(MARCH).likely()
    assert found["day", "credit"].rows() == [(to_day(before(20)), PAYABLES)]


def test_a_second_payment_is_found_inside_a_payment_run():
    books = Books().bill(before(30)).pay(before(9))
    books.post(MARCH, ORMOND, "123", {PAYABLES: 1200.48}, "RUN").post(
        MARCH, "Quay", "9", {PAYABLES: 50}, "RUN"
    )
    found = books.post(MARCH, "", "", {BANK: -1250.48}, "RUN").likely()
    assert found["journal", "size", "credit"].rows() == [("RUN", 1200.48, BANK)]


def test_a_journal_that_was_loaded_twice_under_its_own_number_is_two_entries():
    assert Books().bill(MARCH, journal="X").bill(MARCH, journal="X").likely()["size"].to_list() == [1200.48]


@pytest.mark.parametrize("gap", [0, 12])
def test_an_invoice_that_was_cancelled_and_booked_again_is_no_duplicate(gap):
    assert Books().bill(before(gap)).bill(MARCH, -1200.48).bill(MARCH).ranking().is_empty()


def test_a_credit_note_marks_a_duplicate_corrected_and_is_no_item_itself():
    books = Books().bill(before(9)).bill(before(3))
    standing, corrected = books.ranking(), books.bill(MARCH, -1200.48, "CN-7", journal="C1").ranking()
    assert corrected["corrected_day", "corrected_journal"].rows() == [(to_day(MARCH), "C1")]
    assert corrected["probability"].equals(standing["probability"])


def test_rents_and_instalments_are_unlikely_but_a_rent_paid_twice_is_not():
    books = Books().rent("UNIT4").rent("UNIT5", months=[14, 15])
    for part in range(3):
        books.bill(before(14 * (2 - part)), 9333.33, f"OP-7731/{part + 1}")
    assert books.likely(UNLIKELY).is_empty()
    assert Books().rent().rent(months=[15]).likely()["debit", "day"].rows() == [
        (RENT, to_day(date(2025, 3, 1)))
    ]


def test_equal_charges_stop_being_likely_once_they_are_a_habit():
    books = Books()
    for number in range(40):
        books.post(before(160 - 4 * number), "Cloudy", "", {"6700": 49.99, BANK: -49.99})
    assert len(books.likely(UNLIKELY)) <= 1


def test_an_invoice_credited_back_and_booked_to_another_payee_was_misdirected():
    books = Books().bill(before(14), party="Jessop Print").bill(before(2), -1200.48, party="Jessop Print")
    found = books.bill(MARCH).likely()
    assert found["kind", "earlier_counterparty", "corrected_day"].rows() == [
        ("wrong-payee", "Jessop Print", to_day(before(2)))
    ]


def test_a_list_of_payments_needs_no_party_or_reference():
    days = [MARCH - timedelta(day) for day in range(60, 0, -1)]
    table = pl.DataFrame({"date": [*days, MARCH], "account": PAPER, "amount": [*np.arange(60) + 0.37, 57.37]})
    assert ranking(entries(as_lines(table)))["day", "earlier_day"].rows() == [
        (to_day(MARCH), to_day(before(3)))
    ]


@pytest.fixture(scope="module")
def dakota(data):
    return with_repeats(entries(ledgers.real(data, "south-dakota").lines.head(20_000)))


@pytest.mark.data("south-dakota")
def test_a_day_is_judged_the_same_without_later_lines_and_from_the_few_earlier_ones_that_it_needs(dakota):
    day = dakota["day"][15_000]
    new, earlier = dakota.filter(day=day), dakota.filter(pl.col("day") < day)
    alike = pl.col("size").is_in(new["size"].implode())
    alike |= pl.struct("party", "document").is_in(new["party", "document"].to_struct().implode())
    back = pl.int_range(pl.len()).reverse()
    recent = (back.over("party") < 2 * OF_PARTY) | (back.over("debit", "credit") <= OF_ACCOUNT)
    few = earlier.filter(alike | recent)
    again = with_repeats(new.drop("repeats", "gap"), few)

    judged = ["row", "earlier_row", "kind", "log_odds"]
    at_once = suspects(dakota).filter(day=day)[judged]
    assert len(at_once) > 50 and len(few) < len(earlier)
    assert suspects(again, few)[judged].equals(at_once)
