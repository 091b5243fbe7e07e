"""The geometry of a still chart of days."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from ledgerwatch_models.history import Floats

WIDTH, HEIGHT = 720, 220
LEFT, RIGHT, TOP, BOTTOM = 52, 714, 8, 196


@dataclass(frozen=True)
class Chart:
    paths: dict[str, str]
    """By CSS class."""
    y_ticks: list[tuple[float, str]]
    x_ticks: list[tuple[float, str]]
    shade: tuple[float, float]
    """The left edge and width of the event."""


def draw(first: date, layers: Mapping[str, Floats], event_days: int) -> Chart:
    """A layer is a line, (days,), or a band, (2, days). The event takes the last days."""
    stacked = np.vstack(list(layers.values()))
    days, least, most = stacked.shape[1], np.nanmin(stacked), np.nanmax(stacked)
    margin = 0.06 * max(most - least, abs(most) / 100, 1e-3)
    low, high, step = least - margin, most + margin, (RIGHT - LEFT) / days

    def x(day: int) -> float:
        return round(float(LEFT + (day + 0.5) * step), 1)

    def y(value: float) -> float:
        return round(float(BOTTOM - (value - low) / (high - low) * (BOTTOM - TOP)), 1)

    def points(values: Floats) -> list[str]:
        return [f"{x(day)},{y(value)}" for day, value in enumerate(values) if not math.isnan(value)]

    def outline(values: Floats) -> str:
        route = points(values) if values.ndim == 1 else points(values[0]) + points(values[1])[::-1]
        return f"M{'L'.join(route)}h0" if route else ""

    power = 10 ** math.floor(math.log10((high - low) / 5))
    gap = next(size * power for size in (1, 2, 5, 10) if size * power * 5 >= high - low)
    values = [at * gap for at in range(math.ceil(low / gap), math.floor(high / gap) + 1)]
    every = 1 if days <= 10 else 2 if days <= 20 else 7 * math.ceil(days / 70)
    marked = [day for day in range((days - event_days) % every, days, every) if x(day) < WIDTH - 20]
    return Chart(
        {name: outline(layer) for name, layer in layers.items()},
        [(y(value), _compact(value)) for value in values],
        [(x(day), f"{first + timedelta(day):%d %b}".lstrip("0")) for day in marked],
        (round(RIGHT - event_days * step, 1), round(event_days * step, 1)),
    )


def _compact(value: float) -> str:
    unit, size = next(((u, s) for u, s in (("B", 1e9), ("M", 1e6), ("K", 1e3)) if abs(value) >= s), ("", 1))
    return f"{value / size:.5g}{unit}"
