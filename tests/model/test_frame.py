"""Lines as frames: withdrawals, reversals, and reading them back from the store."""

import pandas as pd
import pytest

from ledgerwatch.database import line_store
from ledgerwatch.engine.books import frame
from ledgerwatch.engine.books.reversals import with_reversals
from ledgerwatch.engine.lines import REVERSE
from tests.checks.ledgers import as_counted


def table(*rows):
    lines = pd.DataFrame(rows, columns=["date", "journal", "account", "amount"])
    return lines.assign(date=pd.to_datetime(lines["date"]), counterparty="Ormond")


def entry(day, journal, debit, credit, amount=100.0):
    return [(f"2025-02-{day:02}", journal, debit, amount), (f"2025-02-{day:02}", journal, credit, -amount)]


def undone(*entries):
    lines = frame.to_frame(as_counted(table(*(row for one in entries for row in one))).lines)
    return with_reversals(lines)["undoes"].to_list()


def test_a_payment_does_not_undo_its_invoice_but_a_mirrored_entry_does():
    invoice, payment = entry(1, "A", "paper", "payables"), entry(2, "B", "payables", "bank")
    assert undone(invoice, payment, entry(3, "C", "payables", "paper")) == [None] * 4 + [1, 0]


def test_a_reversal_takes_the_latest_of_two_equal_entries():
    twice = entry(1, "A", "paper", "bank"), entry(2, "B", "paper", "bank")
    assert undone(*twice, entry(3, "C", "bank", "paper")) == [None] * 4 + [3, 2]


def test_a_journal_may_hold_an_entry_and_its_cancellation():
    pairs = undone(entry(1, "A", "paper", "bank"), entry(1, "A", "bank", "paper"))
    assert {frozenset(pair) for pair in enumerate(pairs) if pair[1] is not None} == {
        frozenset({0, 3}),
        frozenset({1, 2}),
    }


@pytest.mark.parametrize(("named", "left"), [("B", ["A", "C"]), ("", ["B", "C"])])
def test_a_withdrawal_takes_the_line_with_its_details_or_else_the_earliest(database, named, left):
    lines = table(*(("2025-02-01", journal, "paper", 12.34) for journal in "ABC"))
    database.write([as_counted(lines), as_counted(lines[:1].assign(journal=named), REVERSE)])
    with database.reading() as connection:
        stored = line_store.read(connection)
    assert stored["journal"].to_list() == left
    assert stored.select("account", "exact", "amount", "id").row(0) == ("paper", 12_340_000, 12.34, "")
