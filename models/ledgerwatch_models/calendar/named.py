"""A calendar with no typing: public holidays by country or market, and retail events by name."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from difflib import get_close_matches

import holidays
from dateutil.easter import easter

from ledgerwatch_models.calendar.events import HOLIDAY, WORKDAY, Calendar, Event, event_key
from ledgerwatch_models.errors import InputError

PROMOTION = "promotion"
MONDAY, THURSDAY, SATURDAY, SUNDAY = 0, 3, 5, 6
HALF_DAY = re.compile(r"\((from \d+ ?pm|afternoon)\)", re.IGNORECASE)
"""Some countries list these among their bank holidays, but money still moves on them."""
FINANCIAL_CENTRES = {"AU": "NSW", "CH": "ZH", "ES": "MD", "GB": "ENG", "MY": "14"}
"""Where regions set the holidays, the few that all share are not the days on which banks shut anywhere."""
BANK_CATEGORIES = {"CA": "government", "HK": "optional", "IE": "optional", "MO": "government"}
"""What the holidays package calls the days that these countries' banks keep."""
BANK_MARKETS = {"BR": "BVMF", "MX": "XMEX"}
"""Here it lists the banks' own days only for the stock exchange."""


def _first(weekday: int, since: date) -> date:
    return since + timedelta((weekday - since.weekday()) % 7)


RETAIL: dict[str, Callable[[int], date]] = {
    "Valentine's Day": lambda year: date(year, 2, 14),
    "Easter": easter,
    "Mother's Day": lambda year: _first(SUNDAY, date(year, 5, 8)),
    "Father's Day": lambda year: _first(SUNDAY, date(year, 6, 15)),
    "Halloween": lambda year: date(year, 10, 31),
    "Singles' Day": lambda year: date(year, 11, 11),
    "Black Friday": lambda year: _first(THURSDAY, date(year, 11, 22)) + timedelta(1),
    "Cyber Monday": lambda year: _first(MONDAY, date(year, 11, 26)),
    "Super Saturday": lambda year: _first(SATURDAY, date(year, 12, 17)),
}
"""On their dates in the United States. `retail` names them all."""


def named_events(names: Sequence[str], years: range) -> Calendar:
    """A name is a country (`US`), subdivision (`DE-BY`), market (`NYSE`), retail event, or `retail`."""
    events: list[Event] = []
    for name in names:
        retail = [event for event in RETAIL if _plain(name) in ("retail", _plain(event))]
        events += [Event(event, day, day, PROMOTION) for event in retail for day in map(RETAIL[event], years)]
        if not retail:
            taken = {(event.start, event.end) for event in events if event.kind == HOLIDAY}
            events += [event for event in _holidays(name, years) if (event.start, event.end) not in taken]
    return Calendar(tuple(events))


def merge(named: Calendar, own: Calendar) -> Calendar:
    """The user's calendar wins.

    A row of theirs replaces the nearest named occurrence of the same name, and a holiday of theirs replaces
    named ones on its days. A row for only some accounts replaces nothing: the others still need the event.
    """
    namesakes: dict[str, list[Event]] = {}
    for event in named.events:
        namesakes.setdefault(_plain(event.name), []).append(event)
    replaced = set()
    for row in own.events:
        if row.accounts:
            continue
        gaps = {event: abs(event.start - row.start).days for event in namesakes.get(_plain(row.name), [])}
        replaced |= {event for event, gap in gaps.items() if gap == min(gaps.values()) <= 182}
        if row.kind == HOLIDAY:
            replaced |= {
                e for e in named.events if e.kind == HOLIDAY and row.start <= e.start <= e.end <= row.end
            }
    kept = (event for event in named.events if event not in replaced)
    rows = (_as_occurrence_of(namesakes.get(_plain(row.name), [row])[0], row) for row in own.events)
    return Calendar((*kept, *rows))


def _as_occurrence_of(event: Event, row: Event) -> Event:
    """A row that moves an event keeps that event's past and kind, however it spells the name."""
    return replace(row, name=row.name if row.key == event.key else event.name, kind=row.kind or event.kind)


def _holidays(name: str, years: range) -> Iterator[Event]:
    """As observed: a holiday that a weekend moves stands once, on the day off, under its usual name."""
    table = _table(name, range(years.start - 1, years.stop + 1))
    listed = [
        (title, day) for day in sorted(table) for title in table.get_list(day) if not HALF_DAY.search(title)
    ]
    moved = [(_usual(title), day) for title, day in listed if "observed" in title]
    days = {
        (_usual(title), day)
        for title, day in listed
        if "observed" in title
        or day.weekday() not in table.weekend
        or not any(other == _usual(title) and abs(off - day).days < 7 for other, off in moved)
    }
    for title, start in days:
        if start.year in years and (title, start - timedelta(1)) not in days:
            end = start
            while (title, end + timedelta(1)) in days:
                end += timedelta(1)
            yield Event(title, start, end, HOLIDAY)
    for day in table.weekend_workdays:
        if day.year in years:
            yield Event("Working weekend day", day, day, WORKDAY)


def _table(name: str, years: range) -> holidays.HolidayBase:
    code, _, subdivision = name.strip().partition("-")
    code = code.upper()
    markets, countries = holidays.list_supported_financial(), holidays.list_supported_countries()
    if code in markets and not subdivision:
        return holidays.financial_holidays(code, years=years, language="en_US")
    if code not in countries:
        close = get_close_matches(name, [*RETAIL, "retail"], 1) or get_close_matches(
            code, [*markets, *countries], 1
        )
        hint = f" (is it {close[0]}?)" if close else ""
        raise InputError(
            f"no calendar is named {name!r}{hint}: use a country code (US), "
            f"a subdivision (DE-BY), a market (NYSE), retail, or one of {', '.join(RETAIL)}"
        )
    parts = {part.upper(): part for part in countries[code]}
    if subdivision and subdivision.upper() not in parts:
        raise InputError(f"{code} has no subdivision {subdivision!r}; it has {', '.join(parts) or 'none'}")
    national = holidays.country_holidays(code)
    country = national.country or code  # UK and GBR are GB
    wanted = ("public", BANK_CATEGORIES.get(country, "bank"))
    table = holidays.country_holidays(
        code,
        subdiv=parts.get(subdivision.upper(), FINANCIAL_CENTRES.get(country)),
        years=years,
        language="en_US",  # or names, and so embeddings, would follow the machine's locale
        categories=tuple(category for category in wanted if category in national.supported_categories)
        or None,
    )
    if (market := BANK_MARKETS.get(country)) in markets:
        table.update({day: title for day, title in _table(market, years).items() if day not in table})
    return table


def _usual(title: str) -> str:
    return re.sub(r"\s*\((observed|estimated|substituted from)[^)]*\)", "", title, flags=re.IGNORECASE)


def _plain(name: str) -> str:
    """Without case, year or punctuation, so that `black-friday` and `Mothers Day 2025` are found."""
    return re.sub(r"[\W_]+", "", event_key(_usual(name)))
