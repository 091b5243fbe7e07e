"""A forecast that takes microseconds, for tests of everything but the model.

As a program, it is the real forecaster service with these forecasts: CONFIG [HISTORY].
"""

import sys
from pathlib import Path

import numpy as np

from ledgerwatch.engine.days import month_end, to_date, to_day
from ledgerwatch_models.forecasting.forecast import WARM_UP_DAYS, Forecast

SPREAD = np.array([-0.2, -0.15, -0.1, 0, 0.1, 0.15, 0.2])


class PlainForecasts:
    """Each weekday's median over eight weeks of unflagged days, within 20%. Events double it."""

    warm_up = WARM_UP_DAYS

    def forecast(self, history, rows, live_from, plan):
        chosen, origin = history.select(rows), to_day(history.end) + 1
        recent = chosen.between(to_date(origin - 56), history.end)
        weeks = np.ma.masked_invalid(np.where(recent.flagged, np.nan, recent.amounts)).reshape(
            len(rows), 8, 7
        )
        days = np.arange(month_end(origin) - origin + 1)
        eventless = np.ma.median(weeks, axis=1).filled(0)[:, days % 7]
        median = eventless.copy()
        for row, series in enumerate(chosen.series):
            for event in plan.events.for_account(series.account).events:
                during = (to_day(event.start) <= origin + days) & (origin + days <= to_day(event.end))
                median[row, during] = 2 * eventless[row, during]
        quantiles = median[..., None] + np.abs(median)[..., None] * SPREAD
        return Forecast(chosen.series, to_date(origin), quantiles, np.abs(eventless).max(axis=1), eventless)


def main(config, history=None):
    from ledgerwatch.offline.ledger import read_seed
    from ledgerwatch.report.narrator import Narrator
    from ledgerwatch.runtime.forecaster import ForecasterService
    from ledgerwatch.runtime.plan_files import PlanFiles
    from ledgerwatch.runtime.service import serve
    from ledgerwatch.settings import load_settings

    settings = load_settings(config)
    seed = history and read_seed(history, settings, Narrator(quiet=True))
    serve(ForecasterService(settings, PlanFiles(settings, config), seed, PlainForecasts()).run())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
