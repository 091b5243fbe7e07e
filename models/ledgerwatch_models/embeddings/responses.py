"""Event-centred windows of a bounded sample of accounts, grouped by profile."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import xxhash

from ledgerwatch_models.calendar.events import PERIOD_END, Calendar, Event
from ledgerwatch_models.embeddings.artefact import LAGS
from ledgerwatch_models.embeddings.baseline import Panel, panel_of
from ledgerwatch_models.embeddings.profiles import infer_profile, typical_day
from ledgerwatch_models.history import Floats, History

MAX_ACCOUNTS, MAX_PER_PROFILE, MAX_PROFILES = 2000, 250, 32
MAX_OCCURRENCES, MAX_DAYS = 1000, 3653
"""Past these, the most recent are kept."""
LEAST_DAYS = 28


@dataclass(frozen=True)
class Responses:
    panel: Panel
    events: tuple[Event, ...]
    """Those that ended within the history."""
    rows: Mapping[str, list[int]]
    """Each profile's accounts in the panel."""

    def windows(self, values: Floats, number: int) -> list[Floats]:
        """For each profile, (LAGS, accounts) of one of the panel's arrays around event `number`."""
        columns = (self.events[number].start - self.panel.start).days + LAGS
        held = (columns >= 0) & (columns < values.shape[1])
        seen = held[:, None] & self.panel.touched[number]
        window = np.where(seen, values[:, np.where(held, columns, 0)].T, np.nan)
        return [window[:, rows] for rows in self.rows.values()]

    def length(self, number: int) -> int:
        return (self.events[number].end - self.events[number].start).days + 1


def _sample(history: History, profiles: Mapping[str, str]) -> dict[str, list[int]]:
    """Rows by profile, chosen by a hash of their names, so that their order never matters."""
    hashes = [xxhash.xxh3_64_intdigest("\0".join(series[:2]).encode()) for series in history.series]
    chosen: dict[str, list[int]] = defaultdict(list)
    examined = 0
    for row in sorted(range(len(hashes)), key=hashes.__getitem__):
        amounts, given = history.amounts[row], profiles.get(history.series[row].account)
        if given and len(chosen[given]) == MAX_PER_PROFILE:
            continue
        if np.isfinite(amounts).sum() < LEAST_DAYS or not typical_day(amounts):
            continue
        rows = chosen[given or infer_profile(amounts, history.start)]
        if len(rows) < MAX_PER_PROFILE:
            rows.append(row)
        if (examined := examined + 1) == MAX_ACCOUNTS:
            break
    largest = sorted(chosen, key=lambda profile: (-len(chosen[profile]), profile))[:MAX_PROFILES]
    return {profile: chosen[profile] for profile in sorted(largest) if chosen[profile]}


def by_profile(history: History, profiles: Mapping[str, str]) -> tuple[History, dict[str, list[int]]]:
    """The accounts and days to learn from, and each profile's rows among them."""
    older = max(0, history.days - MAX_DAYS)
    history = History(history.series, history.start + timedelta(older), history.amounts[:, older:])
    sample = _sample(history, profiles)
    stops = np.cumsum([len(rows) for rows in sample.values()])
    rows = {
        name: list(range(stop - len(sample[name]), stop)) for name, stop in zip(sample, stops, strict=True)
    }
    return history.select([row for rows in sample.values() for row in rows]), rows


def responses_of(history: History, calendar: Calendar, profiles: Mapping[str, str]) -> Responses | None:
    """None if no account has enough history to learn from."""
    history, rows = by_profile(history, profiles)
    if not rows:
        return None
    events = [
        event
        for event in calendar.events
        if event.kind != PERIOD_END
        and history.start <= event.start
        and event.end <= history.end
        and any(event.touches(series.account) for series in history.series)
    ][-MAX_OCCURRENCES:]
    return Responses(panel_of(history, calendar, events), tuple(events), rows)
