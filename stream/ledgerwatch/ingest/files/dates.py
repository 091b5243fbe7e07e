"""Dates and times as people and programs write them."""

import re
from calendar import month_name
from datetime import datetime, time, timedelta
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ledgerwatch.engine.days import DAY_MS, Days
from ledgerwatch.ingest.files.cells import Texts, keyword, matching
from ledgerwatch.ingest.files.options import DateOrder, setting
from ledgerwatch.ingest.files.refusals import Ambiguous
from ledgerwatch.ingest.files.table import DATE_FIELDS, Batch, Table
from ledgerwatch_models.errors import InputError

_ISO = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[-+]\d\d(:?\d\d)?)?)?$"
_MIDNIGHT = r"^(.{10})([T ]00:00(:00(\.0+)?)?(Z|[-+][\d:]+)?)?$"
_ZONED = r":\d\d(\.\d+)?(Z|[-+][\d:]+)$"
_YEAR_LAST = r"^(?:\pL+,? )?(?P<a>\d\d?)[-/. ]+(?P<b>\d\d?)[-/. ]+(?P<year>\d{4}|\d\d)"
_ORDERS = {"day-first": "%d %m %y", "month-first": "%m %d %y", "year-first": "%y %m %d"}
_FORMATS = {"8": "%Y%m%d", "4nn": "%Y %m %d", "4wn": "%Y %b %d", "nw4": "%d %b %Y", "nwn": "%d %b %y"}
_FORMATS |= {"wn4": "%b %d %Y", "wnn": "%b %d %y"}
"""By the shape of a date's parts: a word, a short number, or so many digits."""
_WRITTEN = re.compile(r"(?:(?:mon|tue|wed|thu|fri|sat|sun)\w*)?(.*?)(?:(?:t|,? )(\d\d?:\d\d.*))?")
_TIME = re.compile(r"(\d\d?)(:[\d:.,]+) ?([ap]m)? ?(z|utc|gmt)? ?([-+][\d:]+)?")
_MONTHS = {name: name[:3] for name in ("sept", *map(str.lower, month_name))}
_NO_DATE = "is not a date. Dates like 2025-11-28 always work"
_SERIALS = range(29_221, 73_051)  # 1980 to 2099, as a spreadsheet counts days
_SPANNED_MS = (-2 * 10**12, 9 * 10**12)  # 1906 to 2255, which zone arithmetic can take


class Dates:
    """Reads a table's dates. One order of day and month holds for the whole file."""

    def __init__(self, table: Table, days: Days | None = None) -> None:
        """Without `days`, a date counts as it is written, whatever time and zone follow it."""
        self._table, self._days, self._timed = table, days or Days(), days is not None
        self._only_midnights: bool | None = None
        self.unread: tuple[str, ValueError] | None = None  # the first document date that was no date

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
            texts = pc.utf8_slice_codeunits(texts, 0, len("2025-01-31"))
        elif field == "date" and self._only_midnights:
            texts = pc.replace_substring_regex(texts, _MIDNIGHT, r"\1")
        zoned = matching(texts, _ZONED)
        instants = np.empty(len(batch), np.int64)
        try:
            for chosen, zone in (zoned, "UTC"), (~zoned, None):
                fine = pc.replace_substring_regex(texts.filter(chosen), r"(\.\d{3})\d+", r"\1")
                instants[chosen] = fine.cast(pa.timestamp("ms", zone)).cast(pa.int64())
        except pa.ArrowInvalid as error:
            batch.distinct(field, self._iso)  # finds the row
            raise batch.error(0, field, f"or a later one is not a date ({error})") from None
        instants = instants.clip(*_SPANNED_MS)
        bare = np.asarray(pc.equal(pc.binary_length(texts), len("2025-01-31")))
        if (local := ~zoned & ~bare).any():
            naive = pd.DatetimeIndex(instants[local].astype("datetime64[ms]"))
            aware = naive.tz_localize(self._days.zone, np.ones(len(naive), bool), timedelta(hours=1))
            instants[local] = aware.tz_convert(None).to_numpy("datetime64[ms]").astype(np.int64)
        days = (instants // DAY_MS).astype(np.int32)
        days[~bare] = self._days.of(instants[~bare])
        instants[bare] = self._days.starts(days[bare])
        return days, instants

    def documents(self, batch: Batch) -> Texts:
        """The suppliers' own dates as ISO text. They change no total, so one that is no date is blank."""

        def day(text: str) -> str:
            try:
                written = self._iso(text[:10] if re.match(_ISO, text) else text)[:10] if text else ""
            except ValueError as error:
                self.unread = self.unread or (text, error)
                return ""
            return written if "1950" < written < "2200" else ""  # the others are placeholders

        days, index = batch.distinct("document_date", day)
        return pa.array(days, pa.string()).take(index)

    def _iso(self, text: str) -> str:
        text = keyword(re.sub(r"^(\d{8})\.0$", r"\1", text[:100]))
        if re.fullmatch(r"(?!\d{8}$)[0-9]{1,19}([.,][0-9]+)?", text):
            return _from_number(float(text.replace(",", ".")))
        day, clock = _WRITTEN.fullmatch(text).groups()  # type: ignore[union-attr]
        parts = [_MONTHS.get(part, part) for part in re.findall(r"\d+|[a-z]{3,}", day)]
        shape = "".join("w" if part.isalpha() else "n" if len(part) < 3 else str(len(part)) for part in parts)
        form, cause = _FORMATS.get(shape, "none"), _NO_DATE
        if shape in ("nnn", "nn4"):
            if isinstance(self._order, InputError):
                raise self._order
            form = _ORDERS[self._order].replace("y", "Y" if shape == "nn4" else "y")
            cause = f"is not a date in a file whose dates are {self._order}"
        try:
            day = str(datetime.strptime(" ".join(parts), form).date())
        except ValueError:
            raise ValueError(cause) from None
        return f"{day}T{_time(clock)}" if clock else day

    @cached_property
    def _order(self) -> DateOrder | InputError:
        """A doubt is kept like an answer, so that the file is searched only once."""
        table = self._table
        if table.options.date_order and table.binding:
            return table.options.date_order
        doubt, chosen = None, table.options.date_order
        for batch in table.blocks():
            for field in filter(DATE_FIELDS.fullmatch, table.positions):
                parts = pc.extract_regex(batch[field], _YEAR_LAST).flatten()
                a, b, last = (np.asarray(part.fill_null("0").cast(pa.int16())) for part in parts)
                if last.max() <= 31 and len(set(last)) > max(len(set(a)), len(set(b))):
                    cause = f"may begin with its year. Pass {setting('date_order', *_ORDERS)}"
                    return chosen or batch.error(int(last.argmax()), field, cause, Ambiguous)
                if (a > 12).any() or (b > 12).any():
                    return "day-first" if (a > 12).sum() > (b > 12).sum() else "month-first"
                if doubt is None and (a != b).any():
                    choices = setting("date_order", "day-first", "month-first")
                    cause = f"and every other date can be read day first or month first. Pass {choices}"
                    doubt = batch.error(int((a != b).argmax()), field, cause, Ambiguous)
        return chosen or doubt or "month-first"


def _time(text: str) -> str:
    if not (found := _TIME.fullmatch(text)) or int(found[1]) > (12 if found[3] else 23):
        raise ValueError("has a time or zone that cannot be read. Write a zone as Z or like -05:00")
    hour, rest, half, utc, offset = found.groups("")
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    return time.fromisoformat(f"{hours:02}{rest}{offset or (utc and 'Z')}").isoformat()


def _from_number(number: float) -> str:
    """A spreadsheet's day number, or Unix time in seconds, milliseconds, microseconds or nanoseconds."""
    if int(number) in _SERIALS:
        when = datetime(1899, 12, 30) + timedelta(seconds=round(number * 86_400))
        return when.isoformat().removesuffix("T00:00:00")
    for per_second in (1, 10**3, 10**6, 10**9):
        if number == 0 or 3e8 < number / per_second < 5e9:
            return f"{(datetime(1970, 1, 1) + timedelta(seconds=number / per_second)).isoformat()}Z"
    raise ValueError(_NO_DATE)
