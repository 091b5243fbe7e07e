"""Reads the files that go with a history: events, accounts, labels and forecasts."""

import logging
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.lines import Rejected, series_of
from ledgerwatch.ingest.files.amounts import Amounts
from ledgerwatch.ingest.files.dates import Dates
from ledgerwatch.ingest.files.header import Layout
from ledgerwatch.ingest.files.history_rows import cell_account, series_names
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.files.table import TOTALS, Batch, Table, Tabular
from ledgerwatch.ingest.names import account_name, tidy
from ledgerwatch_models.calendar.events import HOLIDAY, PERIOD_END, Calendar, Event
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.forecasting.forecast import LEVELS, MEDIAN, Forecast
from ledgerwatch_models.history import Floats

log = logging.getLogger(__name__)

QUANTILES = tuple(f"q{level}" for level in LEVELS)
MAX_EVENT_DAYS = 3_660
_YEARS = range(1950, 2200)
_STEERING = ("strength", "delay", "duration")
EVENTS = Layout("events", (("name",), ("start",)), ("end", "kind", "accounts", "like", *_STEERING))
ACCOUNTS = Layout("accounts", (("account",),), ("profile", "min_amount", "owner"))
LABELS = Layout("labels", (("account",), ("date",)), ("type", "currency"))
FORECASTS = Layout("forecasts", (("account",), ("date",), *((name,) for name in QUANTILES)), ("currency",))
_KINDS = {
    "period end": PERIOD_END,
    "period_end": PERIOD_END,
    "bank holiday": HOLIDAY,
    "public holiday": HOLIDAY,
    "federal holiday": HOLIDAY,
}


@dataclass(frozen=True)
class Account:
    profile: str | None = None
    min_amount: float | None = None
    owner: str | None = None


def read_events(source: Tabular, options: FileOptions) -> Calendar:
    table = _open(source, EVENTS, options)
    dates, numbers = Dates(table, ["start", "end"]), Amounts(table, _STEERING)
    events = []
    for batch in _records(table, "start"):
        starts = _dates(dates, batch, "start")
        ends = dict(
            zip(
                batch.rows[~batch.blank("end")],
                _dates(dates, batch.where(~batch.blank("end")), "end"),
                strict=True,
            )
        )
        names = batch.each("name", account_name)
        kinds, globs, likes = (batch.each(field, tidy) for field in ("kind", "accounts", "like"))
        strengths, delays, durations = (_optional(numbers, batch, field) for field in _STEERING)
        for at, start in enumerate(starts):
            end, kind, duration = (
                ends.get(batch.rows[at], start),
                kinds[at].lower().rstrip("."),
                durations[at],
            )
            if end < start:
                raise batch.error(at, "end", f"is before the start, {start}")
            if (end - start).days > MAX_EVENT_DAYS:
                raise batch.error(at, "end", f"is more than {MAX_EVENT_DAYS:,} days after the start")
            for field, days in ("delay", delays[at]), ("duration", duration):
                if days and (days % 1 or days > MAX_EVENT_DAYS):
                    raise batch.error(at, field, f"is not a whole number of days up to {MAX_EVENT_DAYS:,}")
            events.append(
                Event(
                    *(names[at], start, end, _KINDS.get(kind, kind)),
                    accounts=tuple(re.findall(r"(?:\[.+?\]|[^ ,;])+", globs[at])),
                    like=likes[at],
                    strength=strengths[at],
                    delay=int(delays[at] or 0),
                    duration=None if duration is None else int(duration),
                )
            )
    return Calendar(tuple(events))


def read_accounts(source: Tabular, options: FileOptions) -> dict[str, Account]:
    table = _open(source, ACCOUNTS, options)
    numbers = Amounts(table, ["min_amount"])
    accounts: dict[str, Account] = {}
    for batch in table.batches():
        names = batch.each("account", cell_account)
        profiles, owners = (
            batch.each(field, lambda text: tidy(text) or None) for field in ("profile", "owner")
        )
        for at, account in enumerate(map(Account, profiles, _optional(numbers, batch, "min_amount"), owners)):
            if accounts.setdefault(names[at], account) != account:
                raise batch.error(at, "account", "is listed earlier with other values")
    if len(accounts) > 1 and next(reversed(accounts)).casefold() in TOTALS:
        log.warning("Left out the last row of %s: a total of other rows.", table.name)
        accounts.popitem()
    return accounts


def read_labels(source: Tabular, options: FileOptions) -> pd.DataFrame:
    """Distinct days: `account`, `currency` where the file has one, `date` (datetime64) and `type`."""
    table = Table(source, LABELS, options)
    dates = Dates(table, ["date"])
    rows = []
    for batch in _records(table, "date"):
        names, series = series_names(batch)
        for at, day, kind in zip(series, _dates(dates, batch, "date"), batch.each("type", tidy), strict=True):
            rows.append((*series_of(names[at]), day, kind))
    labels = pd.DataFrame(rows, columns=["account", "currency", "date", "type"]).astype(
        {"date": "datetime64[ns]"}
    )
    labels = labels.drop_duplicates(["account", "currency", "date"], ignore_index=True)
    return labels if "currency" in table else labels.drop(columns="currency")


def read_forecasts(source: Tabular, options: FileOptions) -> list[Forecast]:
    """One for each calendar month in the file, with NaN where it has no day.

    A file has no scale, so that is NaN too, and no event-less median, so that is the median.
    """
    table = Table(source, FORECASTS, options)
    dates, numbers = Dates(table, ["date"]), Amounts(table, QUANTILES)
    names: dict[str, int] = {}
    months: dict[date, list[tuple[np.ndarray, ...]]] = {}
    for batch in _records(table, "date"):
        own, series = series_names(batch)
        series = np.array([names.setdefault(name, len(names)) for name in own])[series]
        days = dates.read(batch, "date")[0].astype("datetime64[D]")
        values = np.stack([numbers.floats(batch, name) for name in QUANTILES], axis=1)
        if len(crossed := np.argwhere(np.diff(values) < 0)):
            at, level = crossed[0].tolist()
            raise batch.error(at, QUANTILES[level + 1], f"is below {QUANTILES[level]}")
        month = days.astype("datetime64[M]")
        for first in np.unique(month):
            part = (series, (days - first).astype(int), values, batch.rows)
            months.setdefault(first.item(), []).append(tuple(column[month == first] for column in part))
    if not months:
        raise InputError(f"{table.name}: no forecasts under the header")
    return [
        _month(table, list(names), first, *map(np.concatenate, zip(*months[first], strict=True)))
        for first in sorted(months)
    ]


def _month(table: Table, names: list[str], first: date, *columns: np.ndarray) -> Forecast:
    series, day, values, rows = columns
    used, series = np.unique(series, return_inverse=True)
    quantiles: Floats = np.full((len(used), pd.Timestamp(first).days_in_month, len(LEVELS)), np.nan)
    quantiles[series, day] = values
    if (differs := (quantiles[series, day] != values).any(axis=1)).any():
        raise InputError(f"{table.name}, row {rows[differs][0]}: another row forecasts this day differently")
    kept = tuple(series_of(names[at]) for at in used)
    return Forecast(kept, first, quantiles, np.full(len(used), np.nan), quantiles[..., MEDIAN])


def _open(source: Tabular, layout: Layout, options: FileOptions) -> Table:
    table = Table(source, layout, options)
    for remark in table.remarks:  # a misspelt optional column would otherwise go unnoticed
        log.warning("%s", remark)
    return table


def _records(table: Table, dated: str) -> Iterator[Batch]:
    aside: list[Rejected] = []
    yield from table.records(dated, aside)
    for row in aside:
        log.warning("Left out %s, row %s: %s.", row.file, row.row, row.reason)


def _dates(dates: Dates, batch: Batch, field: str) -> list[date]:
    read = [to_date(day) for day in dates.read(batch, field)[0].tolist()]
    for at, day in enumerate(read):
        if day.year not in _YEARS:
            raise batch.error(at, field, f"is outside the years {_YEARS[0]} to {_YEARS[-1]}")
    return read


def _optional(numbers: Amounts, batch: Batch, field: str) -> list[float | None]:
    values = numbers.floats(batch, field, blank="nan")
    if (values < 0).any():
        raise batch.error(int((values < 0).argmax()), field, "is negative")
    return [None if math.isnan(value) else value for value in values.tolist()]
