"""Event sets: when each event falls and what it does to each family, under one JSON Schema."""

import codecs
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import orjson
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from ledgerwatch_models.calendar.events import Event, event_key
from ledgerwatch_models.errors import InputError

Json = Mapping[str, Any]
VERSION = 1
MAX_EVENT_DAYS = 31


@dataclass(frozen=True)
class Occurrence:
    """An event in the calendar, with what the simulator alone knows of it."""

    event: Event
    tier: str
    impact: Json
    """By family: the schema's `impact`."""


def _packaged(name: str) -> Json:
    return dict(orjson.loads(files(__package__).joinpath(name).read_text("utf-8")))


@cache
def schema(part: str = "") -> Json:
    """The schema of a whole event set, or of one of its `$defs`."""
    whole = _packaged("event_set.schema.json")
    if not part:
        return whole
    definitions = whole["$defs"]
    needed = [part]
    for name in needed:  # A model reads the schema, so it gets only the definitions that it needs.
        text = orjson.dumps(definitions[name]).decode()
        needed += [other for other in definitions if f'"#/$defs/{other}"' in text and other not in needed]
    return {**definitions[part], "$defs": {name: definitions[name] for name in needed[1:]}}


@cache
def default_event_set() -> Json:
    return _packaged("us_retail.json")


def check_schema(document: object, wanted: Json | None = None) -> None:
    """Against the schema of a whole set, unless another is `wanted`."""
    validator = Draft202012Validator(wanted or schema(), format_checker=Draft202012Validator.FORMAT_CHECKER)
    if error := best_match(validator.iter_errors(document)):
        raise InputError(f"{error.json_path}: {error.message[-300:]}")


def check_dates(name: str, start: date, end: date) -> None:
    if not 0 <= (end - start).days < MAX_EVENT_DAYS:
        raise InputError(f"{name} runs from {start} to {end}; it must last 1 to {MAX_EVENT_DAYS} days")


def load_event_set(path: Path) -> Json:
    try:
        saved = path.read_bytes()
        encoding = "utf-16" if saved.startswith((codecs.BOM_LE, codecs.BOM_BE)) else "utf-8-sig"
        document = orjson.loads(saved.decode(encoding))
        version = document.get("version") if isinstance(document, dict) else None
        if isinstance(version, int) and version > VERSION:
            raise InputError(f"version {version} is newer than {VERSION}; upgrade Ledgerwatch")
        check_schema(document)
        for entry in document["events"]:
            for start, end in spans(entry, range(2023, 2024)):
                check_dates(entry["name"], start, end)
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from error
    return dict(document)


def spans(entry: Json, years: range) -> Iterator[tuple[date, date]]:
    """An event's listed dates, or those that its rule gives in these years."""
    for listed in entry.get("dates", ()):
        yield date.fromisoformat(listed["start"]), date.fromisoformat(listed["end"])
    if not (rule := entry.get("rule")):
        return
    for year in years:
        day = date(year, int(rule["month"]), 1) + timedelta(rule["day"] - 1)
        if "weekday" in rule:
            day += timedelta((rule["weekday"] - day.weekday()) % 7)
        wander = rule.get("wander", 0)
        moved = zlib.crc32(f"{year} {entry['name']}".encode()) % (2 * wander + 1) - wander
        day += timedelta(rule.get("offset", 0) + moved)
        if rule.get("observed"):
            day += timedelta({5: -1, 6: 1}.get(day.weekday(), 0))
        yield day, day + timedelta(rule.get("length", 1) - 1)


def occurrences(event_set: Json, years: range) -> list[Occurrence]:
    # A New Year's Day can be observed in the year before.
    wider = range(years.start - 1, years.stop + 1)
    return [
        Occurrence(Event(entry["name"], start, end, entry["type"]), entry["tier"], entry["impact"])
        for entry in event_set["events"]
        for start, end in spans(entry, wider)
        if start.year in years
    ]


def acting_like(name: str, event: Event) -> Occurrence:
    """An event of the caller's own, with the impact of one in the default set."""
    for entry in default_event_set()["events"]:
        if event_key(entry["name"]) == event_key(name):
            return Occurrence(event, entry["tier"], entry["impact"])
    raise InputError(f"the default event set has no event named {name!r}")
