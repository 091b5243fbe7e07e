"""What a forecast may and may not depend on."""

from dataclasses import replace
from datetime import date
from unittest.mock import Mock

import numpy as np
import pytest

from ledgerwatch_models.embeddings.artefact import Embeddings
from ledgerwatch_models.embeddings.fit import fit_embeddings, fit_paths
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.forecasting import impact
from ledgerwatch_models.forecasting.chronos import Chronos
from ledgerwatch_models.forecasting.forecast import LEVELS, MEDIAN
from ledgerwatch_models.forecasting.forecaster import Forecaster
from ledgerwatch_models.simulator.ledger import simulate

ORIGIN = date(2024, 11, 1)


class Echo:
    """Answers with the last total, and counts what it is asked."""

    name, levels, asked = "echo", LEVELS, 0

    def predict(self, tasks, horizon):
        self.asked += len(tasks)
        lasts = [task.context[np.isfinite(task.context)][-1] for task in tasks]
        return np.multiply.outer(lasts, np.tile(np.linspace(0.9, 1.1, 7), (horizon, 1)))


@pytest.fixture(scope="module")
def ledger():
    return simulate(40, seed=3, years=range(2022, 2025), anomalies=False)


@pytest.fixture(scope="module")
def forecast(ledger):
    learned = fit_embeddings(ledger.history.before(ORIGIN), ledger.calendar, ledger.profiles)

    def make(rows, forecaster=None, history=ledger.history, days=30, embeddings=learned):
        forecaster = forecaster or Forecaster(Echo())
        return forecaster.forecast(history, rows, ORIGIN, days, ledger.calendar, embeddings, ledger.profiles)

    return make


@pytest.mark.model
def test_an_account_gets_the_same_forecast_alone_or_among_others(ledger, forecast):
    forecaster = Forecaster(Chronos())
    alone, among = forecast([0], forecaster, ledger.history.select([3])), forecast(range(6), forecaster)
    assert alone.quantiles[0] == pytest.approx(among.quantiles[3], abs=1e-5 * alone.scale[0])


def test_days_from_the_origin_on_leave_no_trace(ledger, forecast):
    amounts = ledger.history.amounts.copy()
    amounts[:, ledger.history.column(ORIGIN) :] *= 7
    changed = forecast([0, 2], history=replace(ledger.history, amounts=amounts))
    assert (changed.quantiles == forecast([0, 2]).quantiles).all()


@pytest.mark.parametrize(
    "past",
    [[0.0] * 400, [5.0] * 400, [np.nan], [7.0], [0.0] * 99 + [1e12], [3.0, -3.0] * 50, [1e-6] * 30],
    ids=["zero", "constant", "unknown", "one-day", "one-line", "alternating", "tiny"],
)
def test_any_history_gives_finite_ordered_quantiles_for_a_single_day(ledger, forecast, past):
    history = ledger.history.before(ORIGIN).select([0])
    history.amounts[0] = np.pad(past, (history.days - len(past), 0), constant_values=np.nan)
    quantiles = forecast([0], history=history, days=1).quantiles
    assert quantiles.shape == (1, 1, len(LEVELS))
    assert np.isfinite(quantiles).all()
    assert (np.diff(quantiles) >= 0).all()


def test_a_young_account_borrows_a_promotion_that_it_has_never_seen(ledger, forecast):
    rows, at = [1, 3, 5, 7], ledger.history.column(ORIGIN)
    amounts = ledger.history.amounts.copy()
    amounts[rows, : at - 60] = np.nan
    young, truth = replace(ledger.history, amounts=amounts), ledger.expected.amounts[rows, at + 28 : at + 30]

    def black_friday_error(**options):
        medians = forecast(rows, history=young, **options).quantiles[:, 28:, MEDIAN]
        return np.abs(medians / truth - 1).mean()

    assert black_friday_error() < 0.5 * black_friday_error(embeddings=Embeddings())


def test_the_default_mode_needs_only_the_profiles_paths(ledger, forecast):
    paths = fit_paths(ledger.history.before(ORIGIN), ledger.profiles)
    assert (forecast([0, 1], embeddings=paths).quantiles == forecast([0, 1]).quantiles).all()


def test_the_cache_answers_until_the_history_changes(ledger, forecast, tmp_path, monkeypatch):
    fits = Mock(wraps=impact.fit_pattern)
    monkeypatch.setattr(impact, "fit_pattern", fits)
    first, again = (forecast([0, 1], Forecaster(Echo(), cache=tmp_path)) for _ in range(2))
    assert fits.call_count == 2
    assert (first.quantiles == again.quantiles).all()
    amounts = ledger.history.amounts.copy()
    amounts[1, 900] += 1
    forecast([0, 1], Forecaster(Echo(), cache=tmp_path), replace(ledger.history, amounts=amounts))
    assert fits.call_count == 3


def test_a_damaged_cache_is_named(forecast, tmp_path):
    (tmp_path / "forecasts.sqlite").write_text("not a database, though long enough to be read as one" * 9)
    with pytest.raises(InputError, match=r"forecasts\.sqlite cannot be used.*safe to delete"):
        forecast([0], Forecaster(Echo(), cache=tmp_path))


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_odd_histories_with_gaps_and_flags_give_finite_ordered_quantiles(ledger, forecast):
    random, history = np.random.default_rng(1), ledger.history.before(ORIGIN).select(range(40))
    shape, day = history.amounts.shape, np.arange(history.days)

    def each(*choices):
        return random.choice(choices, (40, 1))

    amounts = (each(0, 1, 5) + each(0, 1) * random.standard_cauchy(shape)) * (day % each(1, 1, 7, 30) == 0)
    amounts *= random.random(shape) < each(0.01, 0.4, 1)
    amounts = np.where(day < history.days - each(12, 25, 60, 200, 2000), each(0, np.nan), amounts)
    flagged = (day >= history.days - each(0, 0, 10, 80)) | (random.random(shape) < each(0, 0.2))
    odd = replace(history, amounts=amounts, flagged=flagged)
    made = forecast(range(40), history=odd, embeddings=Embeddings())
    assert all(
        np.isfinite(each).all() for each in (made.quantiles, made.eventless, made.plausible, made.scale)
    )
    assert (np.diff(made.quantiles) >= 0).all()
