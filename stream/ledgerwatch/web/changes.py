"""Reads the forms of Tuning. A mistake is named in the words of the form."""

import math
import re
from collections.abc import Collection, Mapping
from datetime import date
from difflib import get_close_matches
from fnmatch import fnmatchcase

from ledgerwatch.database.reviews import MAX_NAME
from ledgerwatch.engine.stored import Adjusted
from ledgerwatch.ingest.files.side_files import MAX_EVENT_DAYS
from ledgerwatch.web.deeds import THRESHOLDS
from ledgerwatch_models.calendar.events import Event, event_key

KINDS = {"": "Other", "promotion": "Promotion", "holiday": "Holiday: banks are shut"}
_YEARS = range(1970, 2200)
Fields = Mapping[str, str]


class Mistake(Exception):
    def __init__(self, field: str, words: str) -> None:
        self.field, self.words = field, words


def threshold_change(fields: Fields, accounts: Collection[str]) -> Adjusted:
    if (name := fields.get("threshold", "")) not in THRESHOLDS:
        raise Mistake("threshold", "Choose one of the thresholds.")
    try:
        value = float(fields.get("value", ""))
    except ValueError:
        value = math.nan
    if not 0 <= value <= 1e18:
        raise Mistake("value", "The new value must be a number, 0 or more, such as 5000 or 2.5.")
    return Adjusted(
        0, accounts=_glob(fields, accounts), thresholds={name: value}, entity=fields.get("entity", "")
    )


def event_change(fields: Fields, accounts: Collection[str], events: Collection[str]) -> Adjusted:
    name, kind = fields.get("name", "").strip(), fields.get("kind", "")
    if not 0 < len(name) <= MAX_NAME or not name.isprintable():
        raise Mistake("name", f"Give the event a name, of at most {MAX_NAME} characters.")
    if kind not in KINDS:
        raise Mistake("kind", "Choose one of the kinds.")
    start = _day(fields, "start", "first")
    end = _day(fields, "end", "last") if fields.get("end") else start
    if end < start:
        raise Mistake("end", "The last day is before the first.")
    if (end - start).days > MAX_EVENT_DAYS:
        raise Mistake("end", f"An event can last {MAX_EVENT_DAYS:,} days at most.")
    glob = _glob(fields, accounts)
    globs, entity = () if glob == "*" else (glob,), fields.get("entity", "")
    return Adjusted(0, Event(name, start, end, kind, globs, _like(fields, events), entity=entity))


def _glob(fields: Fields, accounts: Collection[str]) -> str:
    glob = fields.get("accounts", "").strip() or "*"
    if glob != "*" and not any(fnmatchcase(code, glob) for code in accounts):
        raise Mistake("accounts", f"No account matches “{glob}”. Give a whole code, or a pattern such as 6*.")
    return glob


def _day(fields: Fields, field: str, which: str) -> date:
    try:
        day = date.fromisoformat(fields.get(field, ""))
    except ValueError:
        day = date.min
    if day.year not in _YEARS:
        raise Mistake(field, f"The {which} day must be a date from {_YEARS[0]} to {_YEARS[-1]}.")
    return day


def _like(fields: Fields, events: Collection[str]) -> str:
    like, known = fields.get("like", "").strip(), {event_key(name): name for name in events}
    names = [like] if event_key(like) in known else [name.strip() for name in re.split("[;,|]", like)]
    for name in filter(None, names):
        if event_key(name) not in known:
            hints = [f" Did you mean {known[key]}?" for key in get_close_matches(event_key(name), known, 1)]
            raise Mistake("like", f"No event is called “{name}”.{''.join(hints)}")
    return like
