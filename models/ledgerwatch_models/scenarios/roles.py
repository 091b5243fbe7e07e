"""Which of an account's events are first-time ones, and which completed events stand in for them."""

import re
from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

from ledgerwatch_models.calendar.events import HOLIDAY, PERIOD_END, WORKDAY, Calendar, Event, event_key

LEAD_UP = 7
"""Days before an event that belong to its response: stocking up, or waiting for the sale."""
AFTERMATH = 7
"""Days after an event that belong to its response: settlement, backlog, recovery."""
SETTLED = 28
"""An event that has run for longer is the account's present state, which the context already shows."""
SAME_OCCURRENCE = timedelta(14)
"""Rows of one name that start this close together are one occurrence, such as a storm crossing regions."""
ROUTINE = 18
"""More differently named events of a kind than this in a year are a routine, such as numbered pay runs."""
MAX_ANALOGUES = 20
SHAPING = (HOLIDAY, PERIOD_END, WORKDAY)


@dataclass(frozen=True)
class Roles:
    ordinary: Calendar
    """What the native forecast sees."""
    first_time: tuple[Event, ...]
    """To be steered within the horizon."""
    hidden: tuple[Event, ...]
    """Kept out of the native forecast's context."""
    under_way: tuple[tuple[date, date], ...]
    """The first and last days of the events within the horizon, but for those that shape the calendar."""


def response_days(event: Event) -> tuple[date, date]:
    """The first and last day of an event's response, without the lead-up and aftermath."""
    first = event.start + timedelta(event.delay)
    return first, first + (timedelta(event.duration - 1) if event.duration else event.end - event.start)


def assign_roles(calendar: Calendar, since: date, origin: date, last: date, learned: Container[str]) -> Roles:
    """For one account's calendar, a history that begins at `since` and a forecast from `origin` to `last`.

    `learned` holds the keys whose embedding comes from outside this history.
    """
    namesakes: dict[str, list[Event]] = defaultdict(list)
    for event in calendar.events:
        namesakes[event.key].append(event)
    one_offs = [rows[0] for rows in namesakes.values() if _is_one_off(rows)]
    ordinary, first_time, hidden = [], [], []
    for event in calendar.events:
        if event.kind in SHAPING:
            # These shape the business calendar, so they stay in it, under the name that they are like.
            ordinary.append(replace(event, name=event.like, like="") if event.like else event)
            continue
        begins, ends = response_days(event)
        rows = namesakes[event.key]
        if ends + timedelta(AFTERMATH) < origin:
            apart = _is_one_off(rows) and (ends - begins).days <= SETTLED and not _is_routine(event, one_offs)
        elif begins - timedelta(LEAD_UP) > last or (origin - begins).days > SETTLED + AFTERMATH:
            apart = False
        else:
            seen = event.key in learned or any(since <= row.end < min(origin, event.start) for row in rows)
            apart = _is_directed(event) or not (seen or _is_routine(event, one_offs))
            if apart:
                first_time.append(event)
        if not apart:
            ordinary.append(event)
        elif min(begins, event.start) < origin:
            hidden.append(event)
    coming = (event for event in calendar.events if event.end >= origin and event.start <= last)
    under_way = tuple((event.start, event.end) for event in coming if event.kind not in SHAPING)
    return Roles(Calendar(tuple(ordinary)), tuple(first_time), tuple(hidden), under_way)


def choose_analogues(event: Event, completed: Sequence[Event]) -> list[Event]:
    """The latest rows that `like` names, else earlier ones of the same name, else those of the same kind."""
    others = [row for row in completed if row.key != event.key or event.start - row.start > SAME_OCCURRENCE]
    if event.like:
        chosen = _named(event.like, others) or [
            row for name in re.split(r"[;,|]", event.like) for row in _named(name, others)
        ]
    else:
        chosen = [row for row in others if row.key == event.key] or [
            row for row in others if event.kind and row.kind == event.kind
        ]
    return list(Calendar(tuple(chosen)).events[-MAX_ANALOGUES:])


def why_none(event: Event, completed: Sequence[Event]) -> str:
    """For an event that no analogue steers."""
    if choose_analogues(event, completed):
        return "too little is known of the weeks before its analogues"
    if event.like:
        return f"the history covers no completed event named {event.like!r}"
    if event.kind:
        return f"the history covers no completed event of the kind {event.kind!r}"
    return "its row has neither `like` nor `kind`"


def label(event: Event) -> str:
    """The name with its year, as in `Irma 2017`."""
    return event.name if _year(event.name) else f"{event.name} {event.start.year}"


def _named(name: str, rows: Sequence[Event]) -> list[Event]:
    key, year = event_key(name), _year(name)
    return [row for row in rows if row.key == key and year in (None, _year(row.name) or row.start.year)]


def _year(name: str) -> int | None:
    digits = re.search(r"\d{4}", " ".join(name.split()).casefold().removeprefix(event_key(name)))
    return int(digits[0]) if digits else None


def _is_directed(event: Event) -> bool:
    return bool(event.like or event.strength is not None or event.delay or event.duration)


def _is_one_off(rows: Sequence[Event]) -> bool:
    return rows[-1].start <= rows[0].end


def _is_routine(event: Event, one_offs: Sequence[Event]) -> bool:
    if len(one_offs) <= ROUTINE:
        return False
    return (
        sum(row.kind == event.kind and abs(row.start - event.start).days <= 182 for row in one_offs) > ROUTINE
    )
