"""Dates and times as people and programs write them."""

import calendar
import re
import unicodedata
from datetime import date, datetime, timedelta
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ledgerwatch.engine.days import DAY_MS, Days
from ledgerwatch.ingest.files.cells import Texts, matching
from ledgerwatch.ingest.files.options import DateOrder, setting
from ledgerwatch.ingest.files.table import Batch, Table

_ISO = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[-+]\d\d(:?\d\d)?)?)?$"
_DATE_LENGTH = len("2025-01-31")
_MIDNIGHT = r"^(.{10})([T ]00:00(:00(\.0+)?)?(Z|[-+][\d:]+)?)?$"
_ZONED = r":\d\d(\.\d+)?(Z|[-+][\d:]+)$"
_YEAR_LAST = r"(?P<a>\d\d?)[-/.] ?(?P<b>\d\d?)[-/.] ?(?P<year>\d{4}|\d\d)"
_ORDERS = {
    "day-first": ("a", "b", "year"),
    "month-first": ("b", "a", "year"),
    "year-first": ("year", "b", "a"),
}
"""Which of those parts are the day, the month and the year."""
_FORMS = [
    re.compile(rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{form}\.?(?:(?:t|,? )(?P<time>.+))?")
    for form in (
        r"(?P<year>\d{4})[-/.年년] ?(?P<month>\d\d?)[-/.月월] ?(?P<day>\d\d?)[日일]?",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        _YEAR_LAST,
        r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?P<month>[a-z]{3,9})[-/., ]*(?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]{3,9})[-/. ]+(?P<day>\d\d?)(?:st|nd|rd|th)?[-/, ]+(?P<year>\d{4}|\d\d)",
    )
]
_TIME = re.compile(
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)? ?(?P<half>[ap]m)?"
    r" ?(?P<utc>z|utc|gmt)? ?(?P<offset>[-+]\d\d(?::?\d\d)?)?"
)
_MONTHS = [name.lower() for name in calendar.month_name]
_SERIALS = range(29_221, 73_051)
"""1980 to 2099, as a spreadsheet counts days."""
_SPANNED_MS = (-2 * 10**12, 9 * 10**12)
"""1906 to 2255: what zone arithmetic can take. Placeholders such as 9999-12-31 are drawn in to it."""


class Dates:
    """Reads a table's dates. One order of day and month holds for the whole file."""

    def __init__(self, table: Table, fields: list[str], days: Days | None = None) -> None:
        """Without `days`, a date counts as it is written, whatever time and zone follow it."""
        self._table, self._fields = table, [field for field in fields if field in table]
        self._days, self._timed = days or Days(), days is not None
        self._only_midnights: bool | None = None

    def read(self, batch: Batch, field: str) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """Each row's day and instant. A time with no zone is local; a bare date is that day's start."""
        texts = batch[field]
        if (other := ~matching(texts, _ISO)).any():
            rewritten = pa.array(batch.where(other).each(field, self._iso))
            texts = pc.replace_with_mask(texts, pa.array(other), rewritten)
        if field == "date" and self._only_midnights is None:
            # Programs pad a date to midnight in some zone, which must not move it to the day before.
            self._only_midnights = bool(matching(texts, _MIDNIGHT).all())
        if not self._timed:
            texts = pc.utf8_slice_codeunits(texts, 0, _DATE_LENGTH)
        elif field == "date" and self._only_midnights:
            texts = pc.replace_substring_regex(texts, _MIDNIGHT, r"\1")
        zoned = matching(texts, _ZONED)
        try:
            instants = np.empty(len(batch), np.int64)
            instants[zoned] = _milliseconds(texts.filter(zoned), "UTC")
            instants[~zoned] = _milliseconds(texts.filter(~zoned), None)
        except pa.ArrowInvalid as error:
            batch.distinct(field, self._iso)  # finds the row
            raise batch.error(0, field, f"or a later one is not a date ({error})") from None
        instants = instants.clip(*_SPANNED_MS)
        bare = np.asarray(pc.equal(pc.binary_length(texts), _DATE_LENGTH))
        if (local := ~zoned & ~bare).any():
            naive = pd.DatetimeIndex(instants[local].astype("datetime64[ms]"))
            aware = naive.tz_localize(self._days.zone, np.ones(len(naive), bool), timedelta(hours=1))
            instants[local] = aware.tz_convert(None).to_numpy("datetime64[ms]").astype(np.int64)
        days = (instants // DAY_MS).astype(np.int32)
        days[~bare] = self._days.of(instants[~bare])
        instants[bare] = self._days.starts(days[bare])
        return days, instants

    def _iso(self, text: str) -> str:
        text = " ".join(unicodedata.normalize("NFKC", text[:100]).lower().split())
        found = next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)
        if not found:
            return _from_number(text)
        parts = found.groupdict()
        cause = "is not a date"
        if "a" in parts:
            cause += f" in a file whose dates are {self._order}"
            parts["day"], parts["month"], parts["year"] = found.group(*_ORDERS[self._order])
        year, month = int(parts["year"]), parts["month"]
        year += 0 if len(parts["year"]) == 4 else 2000 if year < 69 else 1900
        try:
            number = (
                int(month) if month.isdigit() else [name.startswith(month) for name in _MONTHS].index(True)
            )
            day = date(year, number, int(parts["day"]))
        except ValueError:
            raise ValueError(cause) from None
        return f"{day}T{_time(parts['time'])}" if parts["time"] else str(day)

    @cached_property
    def _order(self) -> DateOrder:
        table = self._table
        if table.options.date_order and table.binding:
            return table.options.date_order
        doubt = None
        for batch in table.blocks():
            for field in self._fields:
                parts = pc.extract_regex(batch[field], rf"^(?:\pL+,? )?{_YEAR_LAST}").flatten()
                a, b, last = (np.asarray(part.fill_null("0").cast(pa.int16())) for part in parts)
                if last.max() <= 31 and len(set(last)) > max(len(set(a)), len(set(b))):
                    if table.options.date_order:
                        return table.options.date_order
                    choices = setting("date_order", *_ORDERS)
                    raise batch.error(int(last.argmax()), field, f"may begin with its year. Pass {choices}")
                if (a > 12).any() or (b > 12).any():
                    return "day-first" if (a > 12).sum() > (b > 12).sum() else "month-first"
                if doubt is None and (a != b).any():
                    choices = setting("date_order", "day-first", "month-first")
                    cause = f"and every other date can be read day first or month first. Pass {choices}"
                    doubt = batch.error(int((a != b).argmax()), field, cause)
        if doubt and not table.options.date_order:
            raise doubt
        return table.options.date_order or "month-first"


def _milliseconds(texts: Texts, zone: str | None) -> NDArray[np.int64]:
    if pc.any(pc.match_substring(texts, ".")).as_py():
        texts = pc.replace_substring_regex(texts, r"(\.\d{3})\d+", r"\1")
    return np.asarray(texts.cast(pa.timestamp("ms", zone)).cast(pa.int64()))


def _time(text: str) -> str:
    found = _TIME.fullmatch(text)
    if not found:
        raise ValueError("has a time or zone that cannot be read. Write a zone as Z or like -05:00")
    hour, minute, second = (int(found[part] or 0) for part in ("hour", "minute", "second"))
    zone = found["offset"] or ("Z" if found["utc"] else "")
    if hour > (12 if found["half"] else 23) or minute > 59 or second > 59 or int(zone[1:3] or 0) > 23:
        raise ValueError("has no such time of day")
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"] == "pm")
    return f"{hour:02}:{minute:02}:{second:02}.{found['fraction'] or 0}{zone}"


def _from_number(text: str) -> str:
    """A spreadsheet's day number, or Unix time in seconds, milliseconds, microseconds or nanoseconds."""
    if re.fullmatch(r"[0-9]{1,19}([.,][0-9]+)?", text):
        number = float(text.replace(",", "."))
        if int(number) in _SERIALS:
            when = datetime(1899, 12, 30) + timedelta(seconds=round(number * 86_400))
            return when.isoformat().removesuffix("T00:00:00")
        for per_second in (1, 10**3, 10**6, 10**9):
            if number == 0 or 3e8 < number / per_second < 5e9:
                return f"{(datetime(1970, 1, 1) + timedelta(seconds=number / per_second)).isoformat()}Z"
    raise ValueError("is not a date. Dates like 2025-11-28 always work")
