"""The `scenario` command as a function: a past event's signature, laid by hand over a forecast."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from ledgerwatch.forecasters import model_forecaster
from ledgerwatch.ingest.files.forecasts import read_quantiles
from ledgerwatch.ingest.files.history import Exports
from ledgerwatch.ingest.files.table import Tabular
from ledgerwatch.offline.ledger import Ledger, as_settings, open_ledger
from ledgerwatch.offline.periods import as_date
from ledgerwatch.report.csv_text import write_csv
from ledgerwatch.report.narrator import Narrator
from ledgerwatch.report.scenario import write_scenario_report
from ledgerwatch.settings import Settings
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.forecasting.forecast import LEVELS
from ledgerwatch_models.history import Floats, History
from ledgerwatch_models.scenarios.by_hand import (
    Native,
    Recipe,
    Scenario,
    Window,
    construct,
    find_series,
    gather,
    without_event,
)
from ledgerwatch_models.scenarios.operator import Controls
from ledgerwatch_models.scenarios.record import digest, load_record, to_json

OUTPUTS = ("native.csv", "scenario.csv", "scenario.json", "report.html")


@dataclass(frozen=True)
class WhatIf:
    scenario: Scenario
    history: History

    @property
    def native(self) -> pd.DataFrame:
        """`account`, `date` and one column for each quantile, without the event."""
        return self._frame(self.scenario.native.quantiles)

    @property
    def steered(self) -> pd.DataFrame:
        """The same, with the event."""
        return self._frame(self.scenario.steered)

    def save(self, folder: Path | str) -> Path:
        """Writes OUTPUTS, and returns the report."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        native, steered, record, report = (Path(folder) / name for name in OUTPUTS)
        write_csv(self.native, native)
        write_csv(self.steered, steered)
        record.write_text(to_json(self.scenario), "utf-8")
        write_scenario_report(report, self.scenario, self.history)
        return report

    def _frame(self, quantiles: Floats) -> pd.DataFrame:
        target = self.scenario.recipe.target
        names = {field: name for field, name in target.series._asdict().items() if name}
        columns = {f"q{level}": quantiles[:, at] for at, level in enumerate(self.scenario.native.levels)}
        return pd.DataFrame(names | {"date": pd.date_range(target.first, target.last)} | columns)


def scenario(
    history: Exports,
    account: str,
    start: date | str,
    end: date | str,
    source: str,
    *,
    currency: str | None = None,
    entity: str | None = None,
    native: Tabular | None = None,
    model: str | None = None,
    events: Tabular | None = None,
    calendars: str | Sequence[str] = (),
    settings: Settings | Path | str | None = None,
    quiet: bool = False,
    **choices: Any,
) -> WhatIf:
    """Expects `account` to respond from `start` as `source`, `ACCOUNT:START..END`, did.

    `choices` are fields of `Controls` and `Recipe`, such as strength and link. `native` is another model's
    forecast, in place of the one that `model` would make.
    """
    if not (parts := re.fullmatch(r"(.+):([^:.]+)\.\.([^:.]+)", source.strip())):
        raise InputError(f"the source {source!r} is not like FPL:2017-09-10..2017-09-16")
    if native is not None and model:
        raise InputError("give either a model or a native forecast, not both")
    days = [as_date(day) for day in (start, end, parts[2], parts[3])]
    narrator = Narrator(quiet)
    ledger = open_ledger(history, events, None, settings, narrator, calendars, needs_events=False).of(entity)
    whole, currency = ledger.past.history, currency and currency.upper()
    target = Window(find_series(whole, account, currency), *days[:2])
    recipe = Recipe(target, Window(find_series(whole, parts[1], currency), *days[2:]))
    recipe = _with(recipe, choices)
    evidence = gather(whole, recipe)
    if native is None:
        with narrator.task("Forecasting"):
            forecast = _forecast(ledger, recipe, model)
    else:
        forecast = read_quantiles(native, ledger.settings.files, target)
    return WhatIf(construct(recipe, evidence, forecast), whole)


def repeat(
    history: Exports,
    saved: Path | str,
    *,
    settings: Settings | Path | str | None = None,
    quiet: bool = False,
    **choices: Any,
) -> WhatIf:
    """A saved scenario.json again, on the native forecast that it holds. `choices` override its own."""
    record = load_record(Path(saved))
    settings = as_settings(settings)
    if not (entity := record.recipe.target.series.entity):  # It was made from all companies together.
        files = settings.files.model_copy(update={"columns": {**settings.files.columns, "entity": ""}})
        settings = settings.model_copy(update={"files": files})
    ledger = open_ledger(history, None, None, settings, Narrator(quiet), needs_events=False).of(entity)
    whole, recipe = ledger.past.history, _with(record.recipe, choices)
    if digest(gather(whole, record.recipe)) != record.amounts_digest:
        raise InputError(f"{ledger.file.name} no longer holds the amounts that {saved} was made from")
    return WhatIf(construct(recipe, gather(whole, recipe), record.native_forecast()), whole)


def _with(recipe: Recipe, choices: dict[str, Any]) -> Recipe:
    given = {name: value for name, value in choices.items() if value is not None}
    controls = {name: given.pop(name) for name in Controls.__dataclass_fields__ if name in given}
    return replace(recipe, controls=replace(recipe.controls, **controls), **given)


def _forecast(ledger: Ledger, recipe: Recipe, model: str | None) -> Native:
    from ledgerwatch_models.embeddings.artefact import Embeddings
    from ledgerwatch_models.embeddings.fit import fit_embeddings

    target, profiles = recipe.target, ledger.plan.profiles
    if (gap := (target.first - ledger.file.last).days - 1) > 31:
        raise InputError(f"{ledger.file.name} ends on {ledger.file.last}, over a month before {target.first}")
    settings = ledger.settings.with_forecast(model=model).forecast
    known = ledger.before(target.first)
    if gap > 4:  # longer than a quiet weekend, so those days have not happened yet
        known.amounts[:, -gap:] = float("nan")
    known, calendar = without_event(known, ledger.plan.calendar(known.start.year, target.last.year), recipe)
    learned = Embeddings.load(settings.embeddings) if settings.embeddings else None
    forecaster, row = model_forecaster(settings), known.series.index(target.series)
    learned = learned or fit_embeddings(known, calendar, profiles)
    made = forecaster.forecast(known, [row], target.first, target.days, calendar, learned, profiles)
    return Native(f"{forecaster.backbone.name} in mode {settings.mode}", LEVELS, made.quantiles[0])
