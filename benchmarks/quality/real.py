"""Errors on real busy series, against the first release."""

import os
import subprocess
import sys
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.quality.walk import Stretch, Walk, walk
from ledgerwatch.forecasters import modelled
from ledgerwatch.offline.ledger import open_ledger
from ledgerwatch.report.narrator import Narrator
from ledgerwatch_models.forecasting.forecast import LEVELS

SOURCES = {
    "Treasury": ("treasury/daily.csv", "treasury/events.csv", ()),
    "Devon": ("devon/payments.parquet", None, ("GB-ENG",)),
    "Grids": ("hurricanes/daily.csv", None, ("US",)),
    "Trust fund": ("trust-fund/transactions.csv", None, ("US",)),
    "Retail": ("online-retail/invoices.parquet", None, ("GB-ENG",)),
}


@dataclass(frozen=True)
class Sample:
    """Some of the series that posted on half of the 120 days before `first`."""

    source: str
    first: date
    last: date
    skip: int = 0
    every: int = 1


TUNING = (
    Sample("Treasury", date(2010, 2, 1), date(2010, 9, 30), 0, 2),
    Sample("Devon", date(2017, 9, 1), date(2018, 4, 30), 0, 2),
    Sample("Grids", date(2019, 3, 1), date(2019, 10, 31), 0, 2),
    Sample("Trust fund", date(2006, 1, 1), date(2006, 6, 30), 0, 3),
    Sample("Retail", date(2011, 5, 1), date(2011, 8, 31)),
)
SCORED = (
    Sample("Treasury", date(2012, 1, 1), date(2012, 12, 31), 1, 2),
    Sample("Devon", date(2019, 1, 1), date(2019, 11, 30), 1, 2),
    Sample("Grids", date(2023, 1, 1), date(2023, 12, 31), 1, 2),
    Sample("Trust fund", date(2007, 1, 1), date(2007, 6, 30), 1, 3),
    Sample("Retail", date(2011, 9, 1), date(2011, 11, 30)),
)
RELEASED = """
import sys, ledgerwatch
out, cache, file, events, calendars, first, last, *only = sys.argv[1:]
settings = ledgerwatch.Settings(forecast={"cache": cache})
options = dict(events=events or None, calendars=calendars.split(), settings=settings)
ledgerwatch.backtest(file, first, last, only=only, quiet=True, **options).days.to_parquet(out)
"""


@cache
def opened(data, sample):
    file, events, calendars = SOURCES[sample.source]
    ledger = open_ledger(data / file, events and data / events, None, None, Narrator(True), calendars)
    history = ledger.before(sample.last + timedelta(1))
    recent = history.between(sample.first - timedelta(120), sample.first - timedelta(1)).amounts
    busy = np.flatnonzero((np.abs(recent) > 0).mean(axis=1) >= 0.5)
    return Stretch(history, ledger.plan, busy[sample.skip :: sample.every], sample.first)


def released(given, sample):
    """The same days by `ledgerwatch.backtest` of another checkout."""
    stretch = opened(given.data, sample)
    names = [stretch.history.series[row].account for row in stretch.rows]
    out = given.cache.resolve() / f"released-{sample.source}-{sample.first}.parquet"
    if not out.exists():
        file, events, calendars = SOURCES[sample.source]
        inputs = given.data / file, given.data / events if events else "", " ".join(calendars)
        arguments = out, out.parent / "released", *inputs, sample.first, sample.last, *names
        path = os.pathsep.join(str(Path(given.released, part).resolve()) for part in ("stream", "models"))
        out.parent.mkdir(parents=True, exist_ok=True)
        command = [sys.executable, "-c", RELEASED, *map(str, arguments)]
        subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, check=True)
    days = pd.read_parquet(out).set_index("account").loc[names]
    columns = "amount", [f"q{level}" for level in LEVELS], "flagged"
    actual, quantiles, flagged = (days[name].to_numpy() for name in columns)
    shape = len(names), -1
    return Walk(actual.reshape(shape), quantiles.reshape(*shape, len(LEVELS)), flagged.reshape(shape) > 0)


def real(given):
    if not (given.data and given.released):
        yield [("not run",), ("it needs --data, and a checkout to compare with in --released",)]
        return
    table = [
        (
            "data",
            "series",
            "pinball",
            "absolute",
            "pinball, pooled",
            "absolute, pooled",
            "coverage",
            "flagged",
        )
    ]
    ratios = []
    for sample in SCORED:
        new = walk(opened(given.data, sample), modelled(given.settings.forecast))
        old = released(given, sample)
        ratios.append(np.log(new.losses / old.losses))
        figures = *np.exp(ratios[-1].mean(axis=1)), *new.losses.sum(axis=1) / old.losses.sum(axis=1)
        coverage = f"{new.coverage:.1%} ({old.coverage:.1%})"
        flagged = f"{new.flagged.mean():.2%} ({old.flagged.mean():.2%})"
        table.append((sample.source, len(new.actual), *(f"{one:.3f}" for one in figures), coverage, flagged))
    every = np.hstack(ratios)
    yield [*table, ("All", every.shape[1], *(f"{one:.3f}" for one in np.exp(every.mean(axis=1))), *[""] * 4)]
