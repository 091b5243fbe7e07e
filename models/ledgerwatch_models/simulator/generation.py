"""Has a language model write an event set: each year's calendar, then each event's impact."""

import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from datetime import date
from functools import partial
from typing import Any

import orjson

from ledgerwatch_models.calendar.events import event_key
from ledgerwatch_models.simulator.event_set import (
    VERSION,
    Json,
    check_dates,
    default_event_set,
    schema,
    spans,
)
from ledgerwatch_models.simulator.language_model import LanguageModel, NoValidAnswer

CALENDAR_PROMPT = """You plan calendars for a simulator of accounting transactions.
List a year's bank holidays (type "holiday"), its flagship retail events and a few smaller sales spread
through the year (type "promotion"). An event lasts at most 31 days, and keeps its name from year to year."""
IMPACT_PROMPT = """You describe how one event changes four families of ledger accounts, for a simulator.
Multipliers are ranges [low, high], and 1 means no change. The number of transactions (count) and their size
(amount) move separately, so never give both the same range. Cash nearly stops on a bank holiday, and receives
a promotion's money some days after it. Receivables and revenue rise with a promotion and are partly refunded
later. Accruals move only at month-end. A major event builds up in several phases."""
ALIASES = {
    "new year": "new years",
    "mlk": "martin luther king jr",
    "martin luther king": "martin luther king jr",
    "washingtons birthday": "presidents",
    "fourth of july": "independence",
    "july 4th": "independence",
    "indigenous peoples": "columbus",
}


def _plain(name: str) -> str:
    words = re.sub(r"[^\w ]", "", event_key(name)).removesuffix(" day")
    return ALIASES.get(words, words)


def anchors() -> dict[str, Json]:
    """The events of the United States whose dates follow from a rule, by plain name."""
    return {
        _plain(entry["name"]): entry
        for entry in default_event_set()["events"]
        if entry["type"] == "holiday" or entry["name"] in ("Black Friday", "Cyber Monday")
    }


def _check_calendar(year: int, known: dict[str, Json], answer: Json) -> None:
    taken: set[tuple[str, int]] = set()
    for event in answer["events"]:
        if not event["name"].isprintable() or not _plain(event["name"]).strip():
            raise ValueError(f"{event['name']!r} is not a name")
        if _plain(event["name"]) not in known:
            start, end = date.fromisoformat(event["start"]), date.fromisoformat(event["end"])
            check_dates(event["name"], start, end)
            if start.year != year:
                raise ValueError(f"{event['name']} starts on {start}, which is not in {year}")
            days = {(_plain(event["name"]), day) for day in range(start.toordinal(), end.toordinal() + 1)}
            if days & taken:
                raise ValueError(f"{event['name']} is listed twice for the same days")
            taken |= days


def _effects(node: Any) -> Iterator[Json]:
    if isinstance(node, dict) and "count" in node:
        yield node
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _effects(child)


def _check_impact(answer: Json) -> None:
    if all(effect["count"] == effect["amount"] for effect in _effects(answer)):
        raise ValueError("count and amount are the same everywhere, and they must be chosen separately")


def generate_event_set(
    model: LanguageModel,
    years: range,
    setting: str,
    anchor: bool = True,
    most_events: int = 40,
    report: Callable[[str], None] = lambda message: None,
) -> Json:
    """With `anchor`, a known event takes its dates from its rule, whatever the model said."""
    known = anchors() if anchor else {}
    calendar = deepcopy(schema("calendar"))
    calendar["properties"]["events"]["maxItems"] = most_events
    entries: dict[str, dict[str, Any]] = {}
    for year in years:
        report(f"Asking for the calendar of {year}")
        question = f"Write the calendar of {year} for {setting}."
        if entries:
            question += f" Earlier years had: {', '.join(entry['name'] for entry in entries.values())}."
        check = partial(_check_calendar, year, known)
        for event in model.ask(CALENDAR_PROMPT, question, "calendar", calendar, check)["events"]:
            plain, dates = _plain(event["name"]), {side: event.pop(side) for side in ("start", "end")}
            entry = entries.setdefault(plain, event)
            if plain in known:
                entry |= {name: known[plain][name] for name in ("type", "rule")}
                start, _ = next(spans(entry, range(year, year + 1)))
                if start.isoformat() != dates["start"]:
                    report(f"{event['name']} moved from {dates['start']} to {start}")
            elif dates not in entry.setdefault("dates", []):
                entry["dates"].append(dates)
    if len(entries) > (most := schema()["properties"]["events"]["maxItems"]):
        raise NoValidAnswer(f"{model.model} named {len(entries)} events, and a set holds at most {most}")
    for number, entry in enumerate(entries.values(), 1):
        report(f"Asking for the impact of {entry['name']} ({number} of {len(entries)})")
        about = {name: entry[name] for name in ("name", "type", "tier", "description")}
        question = f"Describe the impact on {setting} of this event: {orjson.dumps(about).decode()}"
        entry["impact"] = model.ask(IMPACT_PROMPT, question, "impact", schema("impact"), _check_impact)
    return {"version": VERSION, "written_by": model.model, "events": list(entries.values())}
