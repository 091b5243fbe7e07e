"""The one entry point for forecasts: the command line, the backtest and the live service all come here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import lru_cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ledgerwatch_models.calendar.events import Calendar
from ledgerwatch_models.calendar.position import position
from ledgerwatch_models.embeddings.artefact import Embeddings
from ledgerwatch_models.embeddings.profiles import infer_profile
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.forecasting import impact, paper_modes
from ledgerwatch_models.forecasting.backbone import NEEDS_MODELS, Backbone, Task
from ledgerwatch_models.forecasting.borrowing import borrow
from ledgerwatch_models.forecasting.design import design
from ledgerwatch_models.forecasting.forecast import LEVELS, MEDIAN, Forecast, Mode
from ledgerwatch_models.forecasting.quantiles import regrid
from ledgerwatch_models.forecasting.scale import recent_scale
from ledgerwatch_models.forecasting.store import Store, fingerprint
from ledgerwatch_models.history import Floats, History
from ledgerwatch_models.scenarios.analogues import Analogues

METHOD = 8
"""Part of every cache key. Raise it with any change that moves a forecast."""
HISTORY_DAYS = 1096
"""No forecast reads further back than this."""
MAX_HORIZON = 731
CHUNK = 128
"""Series computed between two writes to the cache."""


@dataclass(frozen=True)
class _Job:
    """One series. Nothing costly happens until `draft` is called, which a cache hit never does."""

    key: bytes
    draft: Callable[[], impact.Draft | Task]


class Forecaster:
    """With a `cache` folder, no series is forecast twice from the same inputs."""

    def __init__(self, backbone: Backbone, mode: Mode = "impact", cache: Path | None = None) -> None:
        if mode not in get_args(Mode):
            raise InputError(f"{mode!r} is not a mode. The modes are {', '.join(get_args(Mode))}")
        self.backbone, self.mode = backbone, mode
        self._warned: set[str] = set()
        self._store = Store(Path(cache).expanduser() / "forecasts.sqlite") if cache else None
        self._takes_covariates = getattr(backbone, "takes_covariates", True)
        if mode not in ("impact", "none") and not self._takes_covariates:
            raise InputError(f"Mode {mode} needs a model that takes covariates. Use mode impact or none")

    def forecast(
        self,
        history: History,
        rows: Sequence[int],
        origin: date,
        days: int,
        calendar: Calendar,
        embeddings: Embeddings,
        profiles: Mapping[str, str],
    ) -> Forecast:
        """The series `rows` of `history` for `days` days from `origin`, from the days before it.

        A series with no known day is forecast as zero. A profile that `profiles` lacks is inferred.
        """
        if not 1 <= days <= MAX_HORIZON:
            raise InputError(f"A forecast covers 1 to {MAX_HORIZON} days, not {days}")
        analogues = Analogues(history, calendar, origin, days, profiles, learned=embeddings.keys)
        if self.mode == "impact":
            job = _impact_jobs(history, origin, days, analogues, embeddings, profiles)
        else:
            job = _paper_jobs(self.mode, history, origin, days, calendar, embeddings)
        results = np.empty((len(rows), days, len(LEVELS) + 2))
        # Series with one calendar share their design, so they are taken together.
        scopes = {event.accounts: event for event in calendar.events}.values()
        series = tuple(history.series[row] for row in rows)
        order = sorted(
            range(len(rows)), key=lambda at: [event.touches(series[at].account) for event in scopes]
        )
        for first in range(0, len(rows), CHUNK):
            chunk = order[first : first + CHUNK]
            results[chunk] = self._run([job(rows[at]) for at in chunk], days)
        forecast = Forecast(series, origin, results[..., :-2], results[:, 0, -1], results[..., -2])
        if self.mode != "impact":
            return forecast
        during = np.array([_during(calendar.for_account(one.account), origin, days) for one in series], bool)
        return analogues.steer(replace(forecast, during=during.reshape(len(rows), days)), rows, self._warned)

    def _run(self, jobs: Sequence[_Job], days: int) -> list[Floats]:
        """For each job, (days, the quantiles + the eventless median + the scale)."""
        keys = [fingerprint(METHOD, self.backbone.name, self.mode, days, job.key) for job in jobs]
        results = self._store.get(keys) if self._store else {}
        drafts = _draft({key: job for key, job in zip(keys, jobs, strict=True) if key not in results})
        tasks = {
            key: task
            for key, draft in drafts.items()
            if (task := draft if isinstance(draft, Task) else draft.task)
        }
        answers = dict(zip(tasks, self._predict(list(tasks.values()), days), strict=True))
        for key, draft in drafts.items():
            if isinstance(draft, Task):
                quantiles = answers[key]
                eventless, scale = quantiles[:, MEDIAN], recent_scale(draft.context)
            else:
                (quantiles, eventless), scale = draft.finish(answers.get(key)), draft.scale
            results[key] = np.column_stack([quantiles, eventless, np.full(days, scale)])
        if self._store and drafts:
            self._store.put({key: results[key] for key in drafts})
        return [results[key] for key in keys]

    def _predict(self, tasks: Sequence[Task], days: int) -> Floats:
        if not tasks:
            return np.empty((0, days, len(LEVELS)))
        if not self._takes_covariates:
            tasks = [Task(task.context, task.covariates[:0]) for task in tasks]
        return regrid(self.backbone.predict(tasks, days), self.backbone.levels, normal=self.mode == "impact")


def _during(calendar: Calendar, origin: date, days: int) -> NDArray[np.bool_]:
    return position(calendar, origin, origin + timedelta(days - 1)).since_event < 1


def _draft(jobs: Mapping[bytes, _Job]) -> dict[bytes, impact.Draft | Task]:
    if not jobs:
        return {}
    if not find_spec("sklearn"):
        raise InputError(NEEDS_MODELS)
    from threadpoolctl import threadpool_limits

    # On matrices this small, numpy's and scipy's thread pools spend ten times the work fighting each other.
    with threadpool_limits(1, "blas"):
        return {key: job.draft() for key, job in jobs.items()}


def _impact_jobs(
    history: History,
    origin: date,
    days: int,
    analogues: Analogues,
    embeddings: Embeddings,
    profiles: Mapping[str, str],
) -> Callable[[int], _Job]:
    first, last = origin - timedelta(HISTORY_DAYS), origin - timedelta(1)

    def job(row: int) -> _Job:
        own, calendar = history.select([row]).between(first, last), analogues.calendar(row)
        past = np.where(analogues.hidden(row, first, last), np.nan, own.amounts[0])
        flagged = np.isfinite(past) & (False if own.flagged is None else own.flagged[0])
        columns = design(calendar, origin, HISTORY_DAYS, days)
        name = profiles.get(own.series[0].account) or infer_profile(past, first)
        profile = borrow(embeddings, name, columns, origin)
        key = fingerprint(columns.digest, past, flagged, profile and profile.digest)
        return _Job(key, partial(impact.draft, columns, past, flagged, profile))

    return job


def _paper_jobs(
    mode: Mode, history: History, origin: date, days: int, calendar: Calendar, embeddings: Embeddings
) -> Callable[[int], _Job]:
    """As published: 24 months of context as they stand, and no calibration."""
    first, last = (pd.Timestamp(origin) - pd.DateOffset(months=24)).date(), origin + timedelta(days - 1)

    @lru_cache(maxsize=8)
    def covariates_of(calendar: Calendar) -> Floats:
        return paper_modes.covariates(mode, calendar, embeddings, first, origin, last)

    def job(row: int) -> _Job:
        past = history.select([row]).between(first, origin - timedelta(1)).amounts[0]
        born = int(np.isfinite(past).argmax())
        task = Task(past[born:], covariates_of(calendar.for_account(history.series[row].account))[:, born:])
        return _Job(fingerprint(task.context, task.covariates), lambda: task)

    return job
