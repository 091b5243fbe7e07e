"""What each part of the default forecast and detector adds on the tuning sets, by taking it out."""

import sys
from contextlib import nullcontext
from datetime import date
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from benchmarks.quality.backtests import LEDGER
from benchmarks.quality.real import TUNING, opened
from benchmarks.quality.walk import Stretch, walk
from ledgerwatch.engine.detect.totals import band
from ledgerwatch.engine.plan import Account, Plan
from ledgerwatch.forecasters import Modelled, model_forecaster
from ledgerwatch_models.forecasting import busy, impact, learning, level
from ledgerwatch_models.forecasting.forecaster import Forecaster
from ledgerwatch_models.simulator.ledger import simulate

SEED, FIRST, ACCOUNTS = 1, date(2024, 7, 1), 32
"""The simulator's tuning set runs to the end of that year."""


def _no_size_rules(rules, residuals):
    return np.zeros((len(residuals), 0)), np.zeros(len(residuals))


def _no_averages(days, values, weight, origin):
    return np.zeros(origin), np.zeros((origin, len(level.HALF_LIVES)))


RENEWAL_PARTS = {
    "following the level": patch.object(level, "_averages", _no_averages),
    "calibrating the quantiles": patch.object(level, "_stretch", lambda gaps, reach: np.ones(reach.shape[1])),
    "rules for whether it posts": patch.object(busy, "posting_rules", lambda *_: []),
    "learning habits": patch.object(learning, "_habits", lambda flagged: []),
    "each account's own tails": patch.object(impact, "tail_weights", lambda *_, wanders: np.zeros(2)),
    "setting off early and late payments": patch.object(band, "slip", lambda *_: (0, 0)),
}
FIT_PARTS = {
    "the forest": patch.object(busy, "forest_quantiles", lambda x, y, at: np.full((len(y), len(at)), np.nan)),
    "the regression's share": patch.object(busy, "SHARES", np.zeros(1)),
    "the spread of occurrences": patch.object(busy, "OCCURRENCE_SPREAD", 0),
    "tempering the forest": patch.object(busy, "_tempered", lambda quantiles, *_: quantiles),
    "rules for sizes": patch.object(busy, "size_rules", _no_size_rules),
    "choosing the knee": patch.object(busy, "knee_of", lambda totals, lag: 0.05),
    "borrowing from the profile": patch.object(impact, "borrow", lambda *_: None),
}


def ablation(given):
    if not given.data:
        yield [("not run",), ("it needs --data",)]
        return
    simulated, labelled = _simulated()
    stretches = [*(opened(given.data, sample) for sample in TUNING), simulated]
    source = Modelled(usual := model_forecaster(given.settings.forecast))

    def walks(change=None, **options):
        with change or nullcontext():
            return [walk(stretch, source, **options) for stretch in stretches]

    def row(name, without, base):
        ratios = (f"{one.against(other):.3f}" for one, other in zip(without, base, strict=True))
        *real, flagged = (one.flagged for one in without)
        counts = sum(map(np.sum, real)), (flagged & labelled).sum(), (flagged & ~labelled).sum()
        print(*(cells := (name, *ratios, *counts)), file=sys.stderr, flush=True)
        return cells

    whole = walks()
    # The other parts are measured without the backbone, which would make up for some of them.
    with patch.object(impact, "trial_days", lambda *_: []):
        base = walks()
        table = [
            row("nothing", whole, whole),
            row("Chronos-2", base, whole),
            row("weekly renewal", walks(renews=lambda day: day.day == 1), base),
        ]
        table += [row(name, walks(change), base) for name, change in RENEWAL_PARTS.items()]
        for name, change in FIT_PARTS.items():
            with TemporaryDirectory() as cache:
                source.forecaster = Forecaster(usual.backbone, cache=cache)
                table.append(row(name, walks(change), base))
    sets = *(sample.source for sample in TUNING), "Simulator"
    yield [("without", *sets, "real days flagged", f"found, of {labelled.sum()}", "false"), *table]


def _simulated():
    """The first accounts that have an anomaly, and (accounts, days) of their labelled days."""
    ledger = simulate(LEDGER, SEED, years=range(FIRST.year - 2, FIRST.year + 1))
    labelled = ledger.anomalous[:, ledger.history.column(FIRST) :]
    rows = np.flatnonzero(labelled.any(axis=1))[:ACCOUNTS]
    plan = Plan(
        ledger.calendar, accounts={name: Account(profile=one) for name, one in ledger.profiles.items()}
    )
    return Stretch(ledger.history, plan, rows, FIRST), labelled[rows]
