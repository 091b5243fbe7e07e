"""A scenario's report: what to expect with the event and without it, and the past event that it goes by."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import numpy as np

from ledgerwatch.report import phrases
from ledgerwatch.report.day_chart import ChartDay, day_chart
from ledgerwatch.report.standalone import write_page
from ledgerwatch_models.calendar.events import Event
from ledgerwatch_models.history import Floats, History
from ledgerwatch_models.scenarios.by_hand import Scenario, Window
from ledgerwatch_models.scenarios.record import digest

DAYS_BEFORE = 21


@dataclass(frozen=True)
class _Day:
    date: date
    actual: str | None
    without: float
    low: float
    expected: float
    high: float


def headline(scenario: Scenario) -> str:
    target, source = scenario.recipe.target, scenario.recipe.source
    native, steered = (
        _median(scenario, band).sum() for band in (scenario.native.quantiles, scenario.steered)
    )
    change = f" ({steered / native - 1:+.0%})" if native else ""
    return (
        f"{target.series.account}, {target.first} to {target.last}: daily medians add up to {steered:z,.2f}"
        f"{change} with an event like {source}, against {native:z,.2f} without."
    )


def write_scenario_report(path: Path, scenario: Scenario, history: History) -> None:
    """Where `history` has reached the scenario's days, the report shows what happened too."""
    target, levels = scenario.recipe.target, scenario.native.levels
    first, row = target.first - timedelta(DAYS_BEFORE), history.series.index(target.series)
    actual = history.select([row]).between(first, target.last).amounts[0]
    posted = list(_posted(first, actual))
    without, expected = _median(scenario, scenario.native.quantiles), _median(scenario, scenario.steered)
    figures = np.column_stack([without, scenario.steered[:, 0], expected, scenario.steered[:, -1]]).tolist()
    days = [_Day(*day, *own) for day, own in zip(posted[DAYS_BEFORE:], figures, strict=True)]
    charted = [ChartDay(*day) for day in posted[:DAYS_BEFORE] if day[1]]
    charted += [
        ChartDay(day.date, day.actual, (day.low, day.expected, day.high), day.without) for day in days
    ]
    write_page(
        path,
        "scenario.html",
        scenario=scenario,
        recipe=scenario.recipe,
        coverage=round(100 * (levels[-1] - levels[0])),
        days=days,
        actual=_amount(actual[DAYS_BEFORE:].sum()),
        forecast_chart=_chart(target, "The event", first, charted),
        source_chart=_source_chart(scenario),
        digest=digest(scenario.evidence),
    )


def _median(scenario: Scenario, quantiles: Floats) -> Floats:
    return np.array([np.interp(0.5, scenario.native.levels, day) for day in quantiles])


def _amount(value: float) -> str | None:
    return None if math.isnan(value) else str(round(float(value), 6))


def _posted(first: date, amounts: Floats) -> Iterator[tuple[date, str | None]]:
    return ((first + timedelta(at), _amount(amount)) for at, amount in enumerate(amounts))


def _source_chart(scenario: Scenario) -> dict[str, Any]:
    source, before = scenario.recipe.source, scenario.evidence.before_source
    first = source.first - timedelta(len(before))
    posted = _posted(first, np.r_[before, scenario.evidence.source])
    background = scenario.source_link.inverse(scenario.signature.background).tolist()
    days = [ChartDay(*day, eventless=usual) for day, usual in zip(posted, background, strict=True)]
    return _chart(source, "The past event", max(first, source.first - timedelta(DAYS_BEFORE)), days)


def _chart(window: Window, name: str, first: date, days: list[ChartDay]) -> dict[str, Any]:
    label = f"{window.series.account}: {name.lower()}, {phrases.period(window.first, window.last)}"
    event, focus = Event(name, window.first, window.last), (window.first, window.last)
    return day_chart(label, (first, window.last), days, [event], focus)
