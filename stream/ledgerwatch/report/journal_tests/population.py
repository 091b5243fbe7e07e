"""Runs the tests over a period's journals, ties the population out, and draws the sample."""

from dataclasses import dataclass
from datetime import datetime
from itertools import groupby, zip_longest
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from sqlalchemy import Connection

from ledgerwatch.database import (
    account_tree,
    balances,
    chart,
    entries,
    line_store,
    marks,
    series,
    totals,
)
from ledgerwatch.database.chart import Charts
from ledgerwatch.engine.books.balances import TieOut
from ledgerwatch.engine.books.frame import SERIES, concatenate
from ledgerwatch.engine.books.keys import mix
from ledgerwatch.engine.days import Days, month_end, month_start, to_date, to_day
from ledgerwatch.engine.lines import is_about
from ledgerwatch.report.journal_tests.journals import keyed, summarise
from ledgerwatch.report.journal_tests.rules import GROUPS, NEEDS, TESTS, Test
from ledgerwatch_models.calendar.events import HOLIDAY, WORKDAY, Calendar
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.history import Series

MAX_SAMPLE = 1000
AT_RANDOM = "At random"
_YEAR = 365
_CUSTOMERS_ROLES = ("bank", "receivable", "clearing", "intercompany")
_FRIDAY = 5


@dataclass(frozen=True)
class Request:
    first: int
    last: int
    sample: int = 25
    seed: int = 0
    entity: str = ""
    """All, if blank."""

    @property
    def usual_from(self) -> int:
        """What is rare or routine is judged over a year at least."""
        return min(self.first, self.last - _YEAR + 1)


@dataclass(frozen=True)
class Outcome:
    test: Test
    count: int | None
    """None if it could not run."""
    lacks: str = ""


@dataclass(frozen=True)
class Tested:
    request: Request
    accounts: pl.DataFrame
    """Each series' `lines`, `debits` and `credits`, its `name`, and what its day totals have as `stored`."""
    journals: pl.DataFrame
    """How many each entity and currency has."""
    tie_outs: list[TieOut]
    """Of the trial balances that are dated in the period."""
    remarks: list[str]
    outcomes: list[Outcome]
    flagged: pl.DataFrame
    """Journals, with a column for each test that ran, by its title."""
    sample: pl.DataFrame
    """Journals, with what each was `drawn_for`."""
    sampled_lines: pl.DataFrame
    """With the `place` of their journal in `sample`."""

    def foremost(self, count: int, title: str = "") -> pl.DataFrame:
        """Of one test or of all: those that most tests picked come first, and then the largest."""
        order = [pl.sum_horizontal(self.titles), pl.col("size"), pl.col("key")]
        own = self.flagged.lazy().filter(pl.col(title) if title else pl.lit(True))
        return own.top_k(count, by=order).sort(order, descending=True).collect()

    def tests_of(self, journal: dict[str, Any]) -> str:
        return "; ".join(title for title in self.titles if journal[title])

    @property
    def titles(self) -> list[str]:
        return [one.test.title for one in self.outcomes if not one.lacks]

    @property
    def apart(self) -> pl.DataFrame:
        """The accounts whose lines do not add up to their day totals."""
        return self.accounts.filter(pl.col("debits") - pl.col("credits") != pl.col("stored"))


def run(connection: Connection, request: Request, days: Days) -> Tested:
    if request.last < request.first:
        raise InputError(f"the period ends on {to_date(request.last)}, before it begins")
    posting, charts = series.every(connection), chart.read(connection)
    entities = sorted(
        {one.entity for one in posting if not request.entity or is_about(one.entity, request.entity)}
    )
    if request.entity and not any(entities):
        raise InputError(f"no entity is called {request.entity!r}")
    own = pl.col("entity").is_in(entities)
    parts = (part.filter(own) for part in line_store.scan(connection, request.usual_from, request.last))
    summary = summarise((part for part in parts if len(part)), request.first, days)
    if summary is None or summary.accounts.is_empty():
        period = f"{to_date(request.first)} to {to_date(request.last)}"
        raise InputError(
            " ".join([f"no lines are stored for {period}.", *_remarks(connection, request)]).rstrip(".")
        )
    journals = _with_natures(_with_calendar(summary.journals, connection, charts, days), charts)
    lacking = _lacking(journals, request.first)
    tests = [test for test in TESTS if lacking.isdisjoint(test.needs)]
    journals = journals.with_columns(**GROUPS, period_end=request.last)
    journals = journals.with_columns(**{test.title: test.selects.fill_null(False) for test in tests})
    if request.usual_from < request.first:
        journals = journals.filter(pl.col("last_day") >= request.first)
    sample = _sample(journals, tests, request)
    flagged = journals.filter(pl.any_horizontal(test.title for test in tests))
    return Tested(
        request,
        _with_totals(summary.accounts, connection, request, charts).filter(own),
        journals.group_by("entity", "currency").len("journals"),
        [one for one in _tie_outs(connection, request, charts) if one.entity in entities],
        _remarks(connection, request),
        [_outcome(test, journals, lacking) for test in TESTS],
        flagged,
        sample,
        _lines_of(connection, sample, own),
    )


def _outcome(test: Test, journals: pl.DataFrame, lacking: set[str]) -> Outcome:
    if unmet := [need for need in test.needs if need in lacking]:
        return Outcome(test, None, NEEDS[unmet[0]])
    return Outcome(test, int(journals[test.title].sum()))


def _lacking(journals: pl.DataFrame, first: int) -> set[str]:
    has = (
        journals.lazy()
        .filter(pl.col("day") >= first)
        .select(
            time=pl.col("timed").any(),
            booking=(pl.col("timed") | (pl.max_horizontal("booked_day", "known") != pl.col("day"))).any(),
            revenue=pl.col("credits_revenue").any(),
            **{name: (pl.col(name) != "").any() for name in ("user", "memo", "journal")},
        )
    )
    return {need for need, met in has.collect().row(0, named=True).items() if not met}


def _with_calendar(
    journals: pl.DataFrame, connection: Connection, charts: Charts, days: Days
) -> pl.DataFrame:
    """Adds `day_off`, `month_end`, and when that month was first `signed_off`."""
    dates = journals.select("entity", "day").unique()
    months = {month_start(day) for day in dates["day"].unique()}
    signed = {
        month: [one for one in entries.of_month(connection, month) if one.kind == "sign-off"]
        for month in months
    }

    def signed_off(entity: str, day: int) -> datetime | None:
        own = (one.at for one in signed[month_start(day)] if one.details.get("entity", "") in ("", entity))
        at = min(own, default=None)
        return datetime.fromisoformat(at).astimezone(ZoneInfo(days.zone)).replace(tzinfo=None) if at else None

    dates = dates.with_columns(
        month_end=pl.Series([month_end(day) for day in dates["day"]]),
        signed_off=pl.Series([signed_off(*row) for row in dates.rows()], dtype=pl.Datetime("ms")),
    )
    booked, off = pl.col("booked").dt.date(), pl.lit(False)
    years = to_date(min(months)).year, to_date(max(months)).year
    for entity in dates["entity"].unique():
        calendar = charts.plan.of(entity).calendar(*years)
        holiday, workday = (
            booked.cast(pl.Int32).is_in(_days_of(calendar, kind)) for kind in (HOLIDAY, WORKDAY)
        )
        off |= (pl.col("entity") == entity) & (holiday | ((booked.dt.weekday() > _FRIDAY) & ~workday))
    return _looked_up(journals, dates, "entity", "day").with_columns(day_off=off)


def _days_of(calendar: Calendar, kind: str) -> list[int]:
    """Of the events of this kind that hold for every account."""
    events = (one for one in calendar.events if one.kind == kind and not one.accounts)
    return [day for one in events for day in range(to_day(one.start), to_day(one.end) + 1)]


def _with_natures(journals: pl.DataFrame, charts: Charts) -> pl.DataFrame:
    for side, name, holds in (
        ("credit", "credits_revenue", lambda nature: nature.type == "revenue"),
        ("debit", "debits_a_customer", lambda nature: nature.role in _CUSTOMERS_ROLES),
    ):
        used = journals.select("entity", side).unique()
        said = [holds(charts.of(entity).nature(code)) for entity, code in used.rows()]
        journals = _looked_up(journals, used.with_columns(pl.Series(name, said)), "entity", side)
    return journals


def _looked_up(journals: pl.DataFrame, table: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """A join that copies none of the journals' other columns."""
    return journals.hstack(journals.select(keys).join(table, on=keys, maintain_order="left").drop(keys))


def _sample(journals: pl.DataFrame, tests: list[Test], request: Request) -> pl.DataFrame:
    """One from each test in turn, and one from all journals. The seed and a journal's key alone rank it."""
    ranked = journals.with_columns(rank=mix(np.uint64(request.seed), journals["key"].to_numpy()))
    strata = {test.title: pl.col(test.title) for test in tests} | {AT_RANDOM: pl.lit(True)}
    draws = []
    for name, within in strata.items():
        first = (
            ranked.select("key", "rank", chosen=within).filter("chosen").bottom_k(request.sample, by="rank")
        )
        draws.append([(key, name) for key in first.sort("rank")["key"]])
    drawn: dict[int, str] = {}
    for key, name in filter(None, (draw for turn in zip_longest(*draws) for draw in turn)):
        if len(drawn) < request.sample:
            drawn.setdefault(key, name)
    chosen = pl.DataFrame([*drawn.items()], {"key": pl.UInt64, "drawn_for": pl.String}, orient="row")
    return journals.join(chosen, on="key").sort("day", "entity", "journal", "key").with_row_index("place", 1)


def _lines_of(connection: Connection, sample: pl.DataFrame, own: pl.Expr) -> pl.DataFrame:
    days = sorted({day for first, last in sample["day", "last_day"].rows() for day in range(first, last + 1)})
    spans, found = sample.select("place", "number", first="day", last="last_day"), []
    for _, run in groupby(enumerate(days), key=lambda one: one[1] - one[0]):
        within = [day for _, day in run]
        for part in line_store.scan(connection, within[0], within[-1]):
            lines = keyed(part.filter(own)).join(spans, on="number", maintain_order="left")
            found.append(lines.filter(pl.col("day").is_between("first", "last")))
    lines = concatenate(found)
    return lines.sort("place", maintain_order=True) if found else lines.with_columns(place=0)


def _with_totals(
    accounts: pl.DataFrame, connection: Connection, request: Request, charts: Charts
) -> pl.DataFrame:
    """The day totals were added up apart from the stored lines, so they show whether any is missing."""
    posting, nets = series.every(connection), totals.nets(connection, request.first, request.last)
    rows = [(*posting[number - 1], net) for number, net in nets.items()]
    columns = {**dict.fromkeys(Series._fields, pl.String), "stored": pl.Int128}
    stored = pl.DataFrame(rows, columns, orient="row")
    accounts = accounts.join(stored, on=SERIES, how="full", coalesce=True).fill_null(0).sort(SERIES)
    listed = (
        charts.plan.of(entity).accounts.get(code) for entity, code in accounts["entity", "account"].rows()
    )
    return accounts.with_columns(name=pl.Series([one and one.name for one in listed], dtype=pl.String))


def _tie_outs(connection: Connection, request: Request, charts: Charts) -> list[TieOut]:
    books = balances.read(connection, account_tree.read(connection), charts.of(), request.last)
    latest = {one.entity: one for one in books.tie_outs(request.last) if one.day >= request.first}
    return [latest[entity] for entity in sorted(latest)]


def _remarks(connection: Connection, request: Request) -> list[str]:
    kept_from, settled = (marks.read(connection, name) for name in (marks.LINES_FROM, marks.SETTLED))
    remarks = []
    if kept_from and kept_from > request.usual_from:
        remarks.append(
            f"Lines dated before {to_date(kept_from)} are no longer kept: see database.keep_lines_days."
        )
    if settled and settled < request.last:
        remarks.append(f"The days after {to_date(settled)} have not closed yet.")
    return remarks
