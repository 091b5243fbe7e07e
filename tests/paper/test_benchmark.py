"""The benchmark's sample must stand for the whole ledger, or its tables mean nothing."""

from datetime import date

import numpy as np
import pytest

import ledgerwatch
from benchmarks.paper.experiments import Experiment
from benchmarks.paper.forecasts import DEFAULT, Forecasts
from benchmarks.paper.results import Results
from benchmarks.paper.samples import Case, Sample, by_labels, by_size
from ledgerwatch_models.embeddings.fit import fit_embeddings
from ledgerwatch_models.simulator.anomalies import Plant
from ledgerwatch_models.simulator.ledger import simulate
from ledgerwatch_models.simulator.tables import tables


@pytest.fixture(scope="module")
def ledger():
    return simulate(120, seed=4, years=range(2024, 2026))


def sample_of(ledger, size):
    return by_labels(ledger.history, ledger.anomalous, np.array(list(ledger.profiles.values())), 2025, size)


def total(sample, values, history):
    pairs = zip(sample.cases, sample.weights, strict=True)
    return sum(weights @ values[case.row, case.columns(history)] for case, weights in pairs)


def test_48_cases_hold_each_family_in_each_month_and_a_larger_sample_extends_them(ledger):
    cases = sample_of(ledger, 48).cases
    assert len({(case.row % 4, case.origin.month) for case in cases}) == 48
    assert sample_of(ledger, 100).cases[:48] == cases


def test_weights_give_back_the_years_days_and_labels(ledger):
    sample, year = sample_of(ledger, 48), ledger.history.column(date(2025, 1, 1))
    assert total(sample, np.ones(ledger.anomalous.shape), ledger.history) == pytest.approx(120 * 365)
    assert total(sample, ledger.anomalous, ledger.history) == pytest.approx(ledger.anomalous[:, year:].sum())


def test_at_full_size_every_day_counts_once(ledger):
    for sample in sample_of(ledger, 1440), by_size(ledger.history, 2025, 1440):
        assert len(set(sample.cases)) == 1440
        assert np.concatenate(sample.weights) == pytest.approx(1)


def test_a_sample_by_size_gives_back_the_years_volume(ledger):
    sizes = np.abs(ledger.history.amounts)
    estimate = total(by_size(ledger.history, 2025, 300), sizes, ledger.history)
    assert estimate == pytest.approx(sizes[:, -365:].sum(), rel=0.1)


@pytest.mark.model
def test_the_default_is_scored_on_the_days_that_a_backtest_flags(tmp_path):
    first, last = date(2025, 9, 1), date(2025, 9, 30)
    drift = Plant("1000-cash", "gradual_drift", date(2025, 9, 8), date(2025, 9, 24), size=2.2)
    ledger = simulate(1, seed=4, anomalies=False, plants=[drift])
    learned = fit_embeddings(ledger.history.before(first), ledger.calendar, ledger.profiles)
    case, types = Case(0, first), np.where(ledger.anomalous, drift.type, "")
    known = ledger.history, ledger.calendar, ledger.profiles, learned
    experiment = Experiment("drift", *known, Sample([case], [np.ones(30)]), types)
    forecasts = Forecasts(tmp_path, threads=None)
    forecasts.make(experiment, DEFAULT, case)
    flagged = Results(experiment, forecasts, [DEFAULT]).flagged(DEFAULT, None)[0]

    files, settings = tables(ledger), ledgerwatch.Settings(forecast={"cache": tmp_path})
    sides = {name: files[name] for name in ("events", "accounts")}
    days = ledgerwatch.backtest(
        files["daily"], first, last, embeddings=learned, settings=settings, **sides
    ).days
    assert flagged.sum() >= 5
    assert flagged.tolist() == [*(days["flagged"] > 0), False]
