"""What the embeddings add, for accounts that they were not learned from."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from benchmarks.evaluation.scores import forecast_scores, resamples
from benchmarks.quality.backtests import LEDGER, simulated
from ledgerwatch.forecasters import model_forecaster
from ledgerwatch_models.embeddings.artefact import Embeddings
from ledgerwatch_models.embeddings.fit import fit_embeddings
from ledgerwatch_models.forecasting.forecast import MEDIAN

MONTHS_OF_HISTORY = (24, 13, 3)


def borrowing(given):
    ledger, forecaster = simulated(given, anomalies=False), model_forecaster(given.settings.forecast)
    # Each month has four accounts of its own for every 200 scored, one of each family.
    each = 4 * max(1, given.accounts // 200)
    teachers = ledger.history.select(range(12 * each, LEDGER)).before(date(given.year, 1, 1))
    learned = fit_embeddings(teachers, ledger.calendar, ledger.profiles)
    variants = {"no embeddings": Embeddings(), "embeddings": learned}

    def month(origin, kept, embeddings):
        """Totals and quantiles, in rows of 31 days. Those past the month's end are zero."""
        rows = range((origin.month - 1) * each, origin.month * each)
        first, days = (origin - pd.DateOffset(months=kept)).date(), origin.days_in_month
        history, at = ledger.history, ledger.history.column(origin.date())
        amounts = history.amounts.copy()
        amounts[rows, : max(0, history.column(first))] = np.nan
        known = replace(history, amounts=amounts).before(origin.date())
        made = forecaster.forecast(
            known, rows, origin.date(), days, ledger.calendar, embeddings, ledger.profiles
        )
        figures = np.dstack([history.amounts[rows, at : at + days], np.ones((each, days)), made.quantiles])
        return np.pad(figures, [(0, 0), (0, 31 - days), (0, 0)])

    rows = [("months", "variant", "WAPE", "coverage", "WAPE against none", "90% interval")]
    for kept in MONTHS_OF_HISTORY:
        errors = []
        for name, embeddings in variants.items():
            origins = pd.date_range(f"{given.year}-01-01", periods=12, freq="MS")
            figures = np.concatenate([month(origin, kept, embeddings) for origin in origins])
            actual, held, quantiles = figures[..., 0], figures[..., 1], figures[..., 2:]
            scores = forecast_scores(actual, quantiles, held)
            errors.append(np.abs(actual - quantiles[..., MEDIAN]).sum(axis=1))
            draws = [times @ errors[-1] / (times @ errors[0]) for times in resamples(np.zeros(len(actual)))]
            low, high = np.quantile(draws, (0.05, 0.95))
            ratio = f"{errors[-1].sum() / errors[0].sum():.2f}", f"{low:.2f} to {high:.2f}"
            rows.append((kept, name, f"{scores.wape:.3f}", f"{scores.coverage:.1%}", *ratio))
    yield rows
