"""Forecasts the week from an event's start as `ledgerwatch forecast` does, and scores it."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd

from benchmarks.scenarios.comparators import LAYERS, days, raw_replay, time2time, wql
from ledgerwatch.offline.ledger import open_ledger
from ledgerwatch.report.narrator import Narrator
from ledgerwatch_models.calendar.events import HOLIDAY, Calendar
from ledgerwatch_models.embeddings.fit import fit_embeddings
from ledgerwatch_models.forecasting.forecast import LEVELS, LOWER, UPPER
from ledgerwatch_models.history import Series
from ledgerwatch_models.scenarios.library import covered
from ledgerwatch_models.scenarios.mixture import mix
from ledgerwatch_models.scenarios.steering import MAY_MISS

HORIZON = 7
TAX_LINES = {
    "tax.corporation_income_taxes": "corporate",
    "tax.individual_income_taxes": "individual",
    "deposit.individual_income_and_employment_taxes_not_withheld": "not withheld",
}
TAX_YEAR = 2012


def hurricanes(folder, forecasters):
    ledger = _open(folder / "hurricanes")
    storms, learned = ledger.plan.events.events, {}
    for storm in storms:
        known = ledger.before(storm.start)
        earlier = [other for other in storms if other.end < storm.start]
        if storm.start not in learned:
            learned[storm.start] = fit_embeddings(known, Calendar(tuple(earlier)), {})
        actual = days(ledger.past.history, storm.accounts[0], storm.start, HORIZON)
        about = {
            "event": f"{storm.name} {storm.start.year}",
            "account": storm.accounts[0],
            "sources": len(earlier),
        }
        yield about | _score(forecasters, known, earlier, earlier, storm, learned[storm.start], actual)


def deadlines(folder, forecasters):
    """Each tax line meets each deadline as if for the first time, with another line's past to go by."""
    ledger = _open(folder / "treasury")
    events, whole = ledger.plan.events.events, ledger.past.history
    whole = whole.select([whole.series.index(Series(line)) for line in TAX_LINES])
    holidays = [event for event in events if event.kind == HOLIDAY]
    due = [event for event in events if event.kind != HOLIDAY]
    spans = [(event.start - timedelta(3), event.end + timedelta(14)) for event in due]
    first = min(event.start for event in due if event.start.year == TAX_YEAR)
    learned = fit_embeddings(whole.before(first), Calendar(tuple(holidays)), {})
    for deadline in (event for event in due if event.start.year == TAX_YEAR):
        for row, target in enumerate(TAX_LINES):
            known = whole.before(deadline.start).select(range(len(TAX_LINES)))
            past = [span for span in spans if span[1] < deadline.start]
            known.amounts[row, covered(past, known.start, known.end)] = np.nan
            coming, actual = (
                replace(deadline, accounts=(target,)),
                days(whole, target, deadline.start, HORIZON),
            )
            for source in (line for line in TAX_LINES if line != target):
                earlier = [replace(event, accounts=(source,)) for event in due if event.end < deadline.start]
                namesakes = [
                    event for event in earlier if event.key == deadline.key and event.start > known.start
                ]
                about = {"event": deadline.name, "account": TAX_LINES[target], "sources": TAX_LINES[source]}
                yield about | _score(
                    forecasters, known, holidays + earlier, namesakes, coming, learned, actual
                )


def summary(episodes: pd.DataFrame) -> pd.DataFrame:
    """Over the episodes that have a source."""
    scored = episodes.dropna(subset="replay")
    skills = scored.loc[:, "Ledgerwatch":].filter(regex="^(?!.*covered)")
    table = pd.DataFrame(
        {"median skill": skills.median(), "better": (skills > 0).sum(), "worst": skills.min()}
    )
    table["band covers"] = (
        scored.filter(like="covered").mean().rename(lambda name: name.removesuffix(" covered"))
    )
    return table


def _score(forecasters, known, calendar, sources, event, learned, actual):
    """`known` ends the day before the event, so nothing here can see `actual`."""
    row = known.series.index(Series(event.accounts[0]))
    scores, natives = {}, {}
    for name, forecaster in forecasters.items():
        native, steered = (
            forecaster.forecast(known, [row], event.start, HORIZON, Calendar(events), learned, {}).quantiles[
                0
            ]
            for events in (tuple(calendar), (*calendar, event))
        )
        natives[name] = native
        scores.setdefault("native WQL", wql(native, actual))
        scores.setdefault("steered WQL", wql(steered, actual))
        scores.setdefault("native covered", _covered(native, actual))
        scores |= {name: _skill(steered, native, actual), f"{name} covered": _covered(steered, actual)}
    if not sources:
        return scores
    native = natives["Ledgerwatch"]
    replays = [
        raw_replay(known, native, event, source, strength) for source in sources for strength in MAY_MISS
    ]
    rivals = {"replay": replays[-1], "replay, mixed": mix(np.array(replays), np.ones(len(replays)), LEVELS)}
    rivals |= {f"time2time {layer}": time2time(known, HORIZON, event, sources[-1], layer) for layer in LAYERS}
    for name, quantiles in rivals.items():
        scores |= {name: _skill(quantiles, native, actual), f"{name} covered": _covered(quantiles, actual)}
    return scores


def _skill(quantiles, native, actual):
    return 1 - wql(quantiles, actual) / wql(native, actual)


def _covered(quantiles, actual):
    return np.mean((quantiles[:, LOWER] <= actual) & (actual <= quantiles[:, UPPER]))


def _open(folder):
    return open_ledger(folder / "daily.csv", folder / "events.csv", None, None, Narrator(True))
