"""The Python API, which the commands of the same names call.

Each table is a DataFrame or a path, with the columns of the files. Dates are inclusive. `settings` is a
`Settings` or the path of a TOML file. Bad input raises InputError.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import get_args

import msgspec
import numpy as np
import pandas as pd

from ledgerwatch.engine.days import renewal_start, to_day
from ledgerwatch.engine.detect.checks.catalogue import columns_of, lacking
from ledgerwatch.engine.forecast.schedule import SERIES_PER_FORECAST
from ledgerwatch.engine.forecast.source import ForecastSource
from ledgerwatch.forecasters import Given, Modelled, model_forecaster
from ledgerwatch.ingest.files.forecasts import QUANTILES, read_forecasts
from ledgerwatch.ingest.files.history import Exports
from ledgerwatch.ingest.files.history_file import left_out
from ledgerwatch.ingest.files.side_files import read_labels
from ledgerwatch.ingest.files.table import Tabular
from ledgerwatch.offline.backtest import Backtest
from ledgerwatch.offline.ledger import Ledger, choose, open_ledger
from ledgerwatch.offline.periods import Day, as_date, backtest_period, first_day_as_of, last_full_day
from ledgerwatch.offline.replay import replay
from ledgerwatch.report.narrator import Narrator
from ledgerwatch.settings import ForecastSettings, Settings
from ledgerwatch.wording import counted, duration, listed
from ledgerwatch_models.embeddings.artefact import Embeddings
from ledgerwatch_models.errors import InputError, ServiceError
from ledgerwatch_models.forecasting.forecast import LEVELS, Forecast, Mode
from ledgerwatch_models.forecasting.forecaster import MAX_HORIZON
from ledgerwatch_models.history import History, Series

_SECONDS_EACH = {"impact": 0.05, "none": 0.2, "binary": 1.0, "same-day": 3.0, "lag": 12.0, "phase": 12.0}
"""For one account-month on two cores: only a first guess, until the progress bar has measured it."""


def fit(
    history: Exports,
    *,
    until: Day | None = None,
    events: Tabular | None = None,
    calendars: str | Sequence[str] = (),
    accounts: Tabular | None = None,
    only: str | Sequence[str] | None = None,
    entity: str | None = None,
    settings: Settings | Path | str | None = None,
    quiet: bool = False,
) -> Embeddings:
    """Learns event embeddings from the days up to `until`, of one `entity` or of them all."""
    last = None if until is None else as_date(until)
    ledger = open_ledger(history, events, accounts, settings, narrator := Narrator(quiet), calendars)
    last = min(last, ledger.file.last) if last else last_full_day(ledger)
    ledger = ledger.of(entity) if entity else ledger
    known = ledger.before(last + timedelta(1))
    return _learn(ledger, known.select(choose(known, only)), narrator)


def forecast(
    history: Exports,
    start: Day,
    end: Day,
    *,
    events: Tabular | None = None,
    calendars: str | Sequence[str] = (),
    accounts: Tabular | None = None,
    only: str | Sequence[str] | None = None,
    mode: Mode | None = None,
    embeddings: Embeddings | Path | str | None = None,
    settings: Settings | Path | str | None = None,
    quiet: bool = False,
) -> pd.DataFrame:
    """One forecast from the rows before `start`: account, date and the seven quantiles."""
    first, last = as_date(start), as_date(end)
    if not 0 < (days := (last - first).days + 1) <= MAX_HORIZON:
        raise InputError(f"{first} to {last}: a forecast runs forwards, for at most {MAX_HORIZON} days")
    ledger = open_ledger(history, events, accounts, settings, narrator := Narrator(quiet), calendars)
    if (gap := (first - ledger.file.last).days - 1) > MAX_HORIZON:
        raise InputError(f"{ledger.file.name} ends on {ledger.file.last}, too long before {first}")
    if gap > 4:
        narrator.say(
            f"The history ends on {ledger.file.last}. The {gap} days from then to {first} count as zero."
        )
    known = ledger.before(first)
    chosen = {known.series[row] for row in choose(known, only)}
    forecaster = model_forecaster(_model(ledger, mode))
    given, made = _given(ledger, embeddings, first, narrator), list[Forecast]()
    for own in map(ledger.of, sorted({series.entity for series in chosen})):
        totals = own.before(first)
        rows = [row for row, series in enumerate(totals.series) if series in chosen]
        learned = given or _learn(own, totals, narrator)
        calendar = own.plan.calendar(totals.start.year, last.year)
        with narrator.task("Forecasting accounts", len(rows)) as advance:
            for at in range(0, len(rows), SERIES_PER_FORECAST):
                part = rows[at : at + SERIES_PER_FORECAST]
                made.append(
                    forecaster.forecast(totals, part, first, days, calendar, learned, own.plan.profiles)
                )
                advance(len(part))
    named = [
        name for name in ("entity", "account", "currency") if any(getattr(one, name) for one in known.series)
    ]
    frame = pd.DataFrame([series for one in made for series in one.series])[named]
    frame = frame.merge(pd.DataFrame({"date": pd.date_range(first, last)}), "cross")
    frame[list(QUANTILES)] = np.concatenate([one.quantiles.reshape(-1, len(LEVELS)) for one in made])
    return frame


def backtest(
    history: Exports,
    start: Day | None = None,
    end: Day | None = None,
    *,
    events: Tabular | None = None,
    calendars: str | Sequence[str] = (),
    accounts: Tabular | None = None,
    trial_balance: Tabular | Sequence[Tabular] | None = None,
    budget: Tabular | None = None,
    rates: Tabular | None = None,
    as_of: Day | None = None,
    labels: Tabular | None = None,
    forecasts: Tabular | None = None,
    only: str | Sequence[str] | None = None,
    largest: int | None = None,
    mode: Mode | None = None,
    embeddings: Embeddings | Path | str | None = None,
    settings: Settings | Path | str | None = None,
    quiet: bool = False,
) -> Backtest:
    """Replays the history through the live engine. With `as_of`, only what was known that morning."""
    since, until, morning = (None if day is None else as_date(day) for day in (start, end, as_of))
    if morning:
        until = min(until or date.max, morning - timedelta(1))
    narrator = Narrator(quiet)
    ledger = open_ledger(
        history,
        events,
        accounts,
        settings,
        narrator,
        calendars,
        as_of=morning,
        trial_balance=trial_balance,
        budget=budget,
        rates=rates,
    )
    labelled = None if labels is None else read_labels(labels, ledger.settings.files)
    given = [] if forecasts is None else read_forecasts(forecasts, ledger.settings.files)
    given = _placed(given, ledger.file.series)
    if morning and until and not since and not given:
        since = min(first_day_as_of(until + timedelta(1), ledger.file.first), until)
    first, last = backtest_period(ledger, since, until, given)
    known = ledger.before(last + timedelta(1))
    watched, model = {known.series[row] for row in choose(known, only, largest)}, _model(ledger, mode)
    if given and watched.isdisjoint(series for month in given for series in month.series):
        narrator.say(
            "The forecasts are for none of these accounts. Do the names, currencies and entities agree?"
        )

    forecasts_from: ForecastSource = Given(given)
    source = "given forecasts" if given else f"{Path(model.model).name} in mode {model.mode}"
    examined = counted(len({series.account for series in watched}), "account")
    description = f"Backtest of {examined}, {first} to {last}, with {source}."
    if idle := lacking(columns_of(ledger.file.chunks)):
        description += f" {idle}"
    narrator.say(description)
    if (last - ledger.file.last).days > 4:
        narrator.say(
            f"The history ends on {ledger.file.last}. Later days count as zero, and may raise alerts."
        )
    if not given:
        work = len(watched) * len(pd.period_range(first, last, freq="M"))
        forecasts_from = Modelled(model_forecaster(model), _given(ledger, embeddings, first, narrator))
        narrator.say(_estimate(work, model.mode, len(watched)))
    renewals = len({renewal_start(day) for day in range(to_day(first), to_day(last) + 1)})
    with narrator.task("Forecasts", len(watched) * renewals) as advance:
        replayed = replay(
            ledger.file.chunks,
            ledger.past,
            (first, last),
            ledger.settings.rules,
            ledger.plan,
            forecasts_from,
            only=watched.__contains__,
            as_of=morning,
            on_forecasts=advance,
            on_failure=partial(_fall_back, narrator),
        )
    late = [msgspec.structs.replace(row, file=ledger.file.name) for row in replayed.rejected]
    for sentence in left_out(late):
        narrator.say(sentence)
    return Backtest(
        replayed.days,
        replayed.events,
        ledger.file.rejected + late,
        ledger,
        labelled,
        description,
        replayed.warnings,
        replayed.coverage,
        as_of=morning,
    )


def _placed(months: list[Forecast], ledger: list[Series]) -> list[Forecast]:
    """A forecast that names no entity is for the only one that has its account."""
    holders = Counter(one._replace(entity="") for one in ledger)
    only = {bare: one for one in ledger if holders[bare := one._replace(entity="")] == 1}
    return [replace(month, series=tuple(only.get(one, one) for one in month.series)) for month in months]


def _fall_back(narrator: Narrator, error: Exception, accounts: list[str]) -> None:
    if isinstance(error, InputError | ServiceError):
        raise error
    narrator.say(f"A fallback forecast stands in for {listed(accounts)}, after {error!r}.")


def _estimate(account_months: int, mode: Mode, accounts: int) -> str:
    seconds = account_months * _SECONDS_EACH[mode]
    text = f"Forecasting {counted(account_months, 'account-month')} takes about {duration(10 + seconds)}"
    text += " on two cores, less what is cached. An interrupted run resumes where it stopped."
    return text + (" For a first look, try --largest 20." if seconds > 300 and accounts > 20 else "")


def _model(ledger: Ledger, mode: Mode | None) -> ForecastSettings:
    if mode not in (None, *get_args(Mode)):
        raise InputError(f"no mode {mode!r}. The modes are {', '.join(get_args(Mode))}")
    return ledger.settings.with_forecast(mode=mode).forecast


def _given(
    ledger: Ledger, embeddings: Embeddings | Path | str | None, first: date, narrator: Narrator
) -> Embeddings | None:
    embeddings = embeddings or ledger.settings.forecast.embeddings
    embeddings = Embeddings.load(embeddings) if isinstance(embeddings, Path | str) else embeddings
    if embeddings and embeddings.until > first:
        narrator.say(
            f"The embeddings have seen days from {first} on, so the results may flatter the forecasts."
        )
    return embeddings


def _learn(ledger: Ledger, known: History, narrator: Narrator) -> Embeddings:
    from ledgerwatch_models.embeddings.fit import fit_embeddings

    with narrator.task("Learning the events"):
        return fit_embeddings(
            known, ledger.plan.calendar(known.start.year, known.end.year), ledger.plan.profiles
        )
