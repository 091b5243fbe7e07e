from decimal import Decimal

import pytest
from sqlalchemy import select, text

from ledgerwatch.database import PositionMoved, schema, totals
from ledgerwatch.engine.days import month_start
from ledgerwatch.engine.lines import REVERSE
from ledgerwatch.engine.stored import HistoryBegins
from tests.database.records import DAY, amounts, counted, line, lines_of, total, totals_of


def month(database, day=DAY):
    """Of the only series."""
    with database.reading() as connection:
        row = connection.execute(select(schema.months).where(schema.months.c.month == month_start(day))).one()
    debits, credits = totals.exact(row)
    return Decimal(debits - credits).scaleb(-6), row.scored_days, row.flagged_days, row.expected_cents


def test_a_write_from_the_wrong_position_changes_nothing(database):
    assert database.position("log") is None
    database.write([counted(line("rent", "5"))], "log", None, 7)
    for start in None, 3, 9:
        with pytest.raises(PositionMoved):
            database.write([counted(line("rent", "6"))], "log", start, 12)
    assert database.position("log") == 7
    assert amounts(lines_of(database, "rent")) == ["5.00"]


def test_a_write_that_fails_half_way_leaves_no_trace(database):
    broken = total("fees", "1", expected=1, note=9)
    with pytest.raises(IndexError):
        database.write([counted(line("rent", "5")), broken], "log", None, 2)
    database.write([counted(line("wages", "7"), line("rent", "6"))], "log", None, 1)
    assert amounts(lines_of(database, "rent")) == ["6.00"]
    assert amounts(lines_of(database, "wages")) == ["7.00"]


@pytest.mark.parametrize("writes", [[[1, 2, 3]], [[3], [1], [2, 2], [3, 1]], [[1], [1], [3, 2]]])
def test_the_highest_revision_stands_and_every_one_is_kept_once(database, writes):
    for revisions in writes:
        database.write([total("rent", n * 100, revision=n, expected=n, flagged=n == 2) for n in revisions])
    with database.reading() as connection:
        kept = [(one.revision, one.amount, one.flagged) for one in totals.revisions(connection, 1, DAY)]
    assert kept == [(1, "100.00", False), (2, "200.00", True), (3, "300.00", False)]
    assert month(database) == (300, 1, 0, 300)


def test_the_largest_and_smallest_amounts_stay_exact(database):
    most = "999999999999999999.999999"
    database.write([total("rent", most, "0.000001", day=DAY + n) for n in range(12)])
    database.write([counted(line("rent", most), line("rent", f"-{most}"))])
    assert {one.amount for one in totals_of(database, "rent")} == {"999999999999999999.999998"}
    assert month(database)[0] == Decimal("11999999999999999999.999976")
    assert amounts(lines_of(database, "rent")) == [most, f"-{most}"]


def test_a_total_keeps_what_it_was_judged_by(database):
    judged = total(
        "rent", "9", "2.5", expected=123_456_789.12, events=("Easter",), fallback=1, version=2**64 - 1
    )
    database.write([judged, total("rent", "1", day=DAY + 1)])
    scored, unscored = totals_of(database, "rent")
    assert (scored.amount, scored.credits, scored.expected) == ("6.50", "2.50", "123456789.12")
    assert (scored.events, scored.thresholds["breach"], scored.fallback) == (("Easter",), 1.9, True)
    assert (unscored.status, unscored.expected, unscored.rule) == ("unscored", None, None)


def test_the_totals_of_history_are_the_sums_of_its_lines(database):
    early = [
        counted(line("rent", "999")),
        total("rent", "9"),
        total("rent", "999", revision=2),
        total("rent", "0", day=DAY - 1),
    ]
    history = [counted(line("rent", "10"), line("rent", "-4"), line("rent", "3", day=DAY + 1))]
    database.write([*early, HistoryBegins(DAY + 5), *history], "log", None, 1)
    late = counted(line("rent", "0.5"), line("rent", "3", DAY + 1, REVERSE), line("rent", "8", DAY + 5))
    database.write([late, total("rent", "777", revision=5, expected=1)], "log", 1, 2)
    (only,) = totals_of(database, "rent")
    assert (only.debits, only.credits, only.count, only.history) == ("10.50", "4.00", 3, True)
    assert amounts(lines_of(database, "rent")) == ["10.00", "-4.00", "0.50", "8.00"]
    assert month(database) == (Decimal("6.5"), 0, 0, 0)
    with database.reading() as connection:
        assert totals.revisions(connection, 1, DAY) == [only]


@pytest.mark.parametrize("imported_first", [True, False])
def test_imported_days_that_were_scored_outlive_a_history(database, imported_first):
    imported = [total("rent", "100", expected=90), total("rent", "200", day=DAY + 1)]
    history = [HistoryBegins(DAY + 5), counted(line("rent", "1"), line("rent", "2", day=DAY + 1))]
    if imported_first:
        database.write(imported)
    database.write(history, "log", None, 1)
    database.write(imported)
    assert [one.amount for one in totals_of(database, "rent")] == ["100.00", "2.00"]
    assert month(database) == (102, 1, 0, 9000)


def test_plain_sql_reads_an_account_against_its_band(database):
    database.write([total("rent", "1200000.25", "0.05", expected=100, flagged=1), total("fees", "1")])
    query = text("SELECT date, amount, expected, flagged FROM account_days WHERE account = 'rent'")
    with database.reading() as connection:
        ((date, amount, *rest),) = connection.execute(query)
    assert (str(date), f"{amount:.6f}", rest) == ("2025-03-10", "1200000.200000", [100, 1])
