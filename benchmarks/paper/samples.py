"""Which account-months are forecast, and what each of their days stands for.

A larger sample extends a smaller one, so forecasts are never wasted, and the whole ledger has weights of 1.
"""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd


class Case(NamedTuple):
    """One account's month."""

    row: int
    origin: date

    @property
    def days(self):
        return pd.Timestamp(self.origin).days_in_month

    def columns(self, history):
        return slice(history.column(self.origin), history.column(self.origin) + self.days)


@dataclass(frozen=True)
class Sample:
    cases: list[Case]
    weights: list[np.ndarray]
    """For each case and day, how many of the year's account-days it stands for."""


def by_labels(history, anomalous, families, year, size):
    """Takes turns through family and month. Each of those 48 cells gives its labelled accounts first.

    Anomalies are injected without regard to the noise, so the other days of a labelled month are a
    fair sample of normal days.
    """
    random = np.random.default_rng(0)
    names = list(dict.fromkeys(families))
    queues, labelled = {}, Counter()
    for family in names:
        for month in range(1, 13):
            rows = random.permutation(np.flatnonzero(families == family))
            cases = [Case(int(row), date(year, month, 1)) for row in rows]
            marked = {case for case in cases if anomalous[case.row, case.columns(history)].any()}
            queues[family, month] = iter(sorted(cases, key=lambda case: case not in marked))
            labelled[family, month] = len(marked)
    turns = range(min(size, 12 * len(families)))
    cases = [next(queues[names[(turn + turn // 12) % len(names)], 5 * turn % 12 + 1]) for turn in turns]

    cells = [(families[case.row], case.origin.month) for case in cases]
    labels = [anomalous[case.row, case.columns(history)] for case in cases]
    drawn = Counter(cell for cell, days in zip(cells, labels, strict=True) if days.any())
    weights = [
        np.where(days, labelled[cell] / max(drawn[cell], 1), 1.0)
        for cell, days in zip(cells, labels, strict=True)
    ]
    scored = anomalous[:, history.column(date(year, 1, 1)) : history.column(date(year, 12, 31)) + 1]
    for family in names:
        members = [
            (w, days) for w, days, cell in zip(weights, labels, cells, strict=True) if cell[0] == family
        ]
        for label in (False, True):
            if held := sum(weight[days == label].sum() for weight, days in members):
                factor = (scored[families == family] == label).sum() / held
                for weight, days in members:
                    weight[days == label] *= factor
    return Sample(cases, weights)


def by_size(history, year, size):
    """Priority sampling by each account's volume in the year before: a few large ones decide a real WAPE."""
    volumes = (
        np.nansum(np.abs(history.between(date(year - 1, 1, 1), date(year - 1, 12, 31)).amounts), axis=1) + 1
    )
    cases = [Case(row, date(year, month, 1)) for row in range(len(volumes)) for month in range(1, 13)]
    priorities = np.repeat(volumes, 12) / (1 - np.random.default_rng(0).random(len(cases)))
    order = np.argsort(-priorities)
    threshold = priorities[order[size]] if size < len(cases) else 0
    chosen = [cases[index] for index in order[:size]]
    return Sample(chosen, [np.full(case.days, max(1.0, threshold / volumes[case.row])) for case in chosen])
