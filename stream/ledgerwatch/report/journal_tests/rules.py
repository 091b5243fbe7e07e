"""The tests. Each picks out journals with one of the marks that ISA 240 lists for inappropriate entries."""

from dataclasses import dataclass

import polars as pl

from ledgerwatch.report.journal_tests.journals import SELDOM

OFFICE_HOURS = 7, 20
CLOSE_DAYS = 10
RARE_USER, RARE_PAIR, ROUTINE = 5, 2, 12
"""So many journals in a year."""
TIMES_USUAL = 10
LEAST_LETTERS = 3
_HABIT = 0.2

NEEDS = {
    "time": "No line has a time of booking. Export `posted_at`, with its time of day",
    "booking": "No line has a date of booking apart from its own. Export `posted_at`",
    "user": "No line has a `user`",
    "memo": "No line has a `memo`",
    "journal": "No line has a `journal`",
    "revenue": "No account is known to be revenue. Give the accounts file a `type`",
}
"""What a test may need, and what to say if the lines lack it."""
GROUPS = {
    "pair": pl.struct("entity", "debit", "credit").hash(),
    "poster": pl.struct("entity", "user", "source").hash(),
}
"""Columns that several tests group by."""


@dataclass(frozen=True, eq=False)
class Test:
    title: str
    rule: str
    needs: tuple[str, ...]
    selects: pl.Expr
    """Over the columns of `Summary.journals`, and those that `population.py` adds."""


def _unless_habitual(odd: pl.Expr) -> pl.Expr:
    """A till that posts every night says nothing by doing so."""
    return odd & ~((odd.mean().over("poster") >= _HABIT) & (odd.sum().over("poster") > 2 * ROUTINE))


_HABITUAL = (
    f"unless its user and source did so more than {2 * ROUTINE} times, and for a fifth of their journals"
)
_hour, _size, _pairs = pl.col("booked").dt.hour(), pl.col("size"), pl.len().over("pair")
_two_sided = (pl.col("debit") != "") & (pl.col("credit") != "")
_booked = pl.max_horizontal("booked_day", "known")

TESTS = (
    Test(
        "Out of hours",
        f"Booked before {OFFICE_HOURS[0]:02}:00 or from {OFFICE_HOURS[1]}:00 on, {_HABITUAL}.",
        ("time",),
        _unless_habitual(pl.col("timed") & ~_hour.is_between(*OFFICE_HOURS, closed="left")),
    ),
    Test(
        "Weekend or holiday",
        f"Booked on a Saturday, a Sunday or a holiday of the calendar, {_HABITUAL}.",
        ("booking",),
        _unless_habitual(pl.col("day_off")),
    ),
    Test(
        "Rare user",
        f"By a user with no more than {RARE_USER} journals, or by no user.",
        ("user",),
        (pl.len().over("entity", "user") <= RARE_USER) | _unless_habitual(pl.col("user") == ""),
    ),
    Test(
        "Round amount",
        f"A whole number of thousands, or ending in 999 or 999.99, unless its two accounts had that amount "
        f"{ROUTINE // 2} times or more.",
        (),
        (_size >= 999)
        & (_size % 1000).round(2).is_in([0.0, 999.0, 999.99])
        & (pl.len().over("pair", "size") < ROUTINE // 2),
    ),
    Test(
        "Unusually large",
        f"Among the largest 1% in its currency, and {TIMES_USUAL} times the median of its two accounts.",
        (),
        (_size >= _size.quantile(0.99).over("entity", "currency"))
        & (_size >= TIMES_USUAL * _size.median().over("pair", "currency")),
    ),
    Test(
        "Seldom-used account",
        f"Touches an account that has no more than {SELDOM} journals.",
        (),
        pl.col("seldom"),
    ),
    Test(
        "Unusual pair of accounts",
        f"Its largest debit and largest credit are in two accounts that meet no more than {RARE_PAIR} times.",
        ("journal",),
        _two_sided & (_pairs <= RARE_PAIR),
    ),
    Test(
        "Revenue without a customer",
        "Credits revenue, and debits no bank, receivable, clearing or intercompany account, "
        f"unless the two accounts meet {ROUTINE} times or more.",
        ("journal", "revenue"),
        _two_sided & pl.col("credits_revenue") & ~pl.col("debits_a_customer") & (_pairs < ROUTINE),
    ),
    Test(
        "After the close",
        f"Booked more than {CLOSE_DAYS} days after the end of its month, or after that month was signed off.",
        ("booking",),
        (_booked > pl.col("month_end") + CLOSE_DAYS) | (pl.col("booked") > pl.col("signed_off")),
    ),
    Test(
        "After the period",
        "Dated in the period, and booked after its last day.",
        ("booking",),
        _booked > pl.col("period_end"),
    ),
    Test(
        "No description",
        f"No line has a description of {LEAST_LETTERS} characters or more.",
        ("memo",),
        pl.col("memo").str.len_chars() < LEAST_LETTERS,
    ),
    Test(
        "Telling words",
        "A description has words such as “plug”, “override”, “per CFO” or “to meet budget”, in English.",
        ("memo",),
        pl.col("suspicious"),
    ),
    Test(
        "Does not balance",
        "Its debits and credits differ.",
        ("journal",),
        (pl.col("journal") != "") & (pl.col("out").abs() > 0.005),
    ),
)
