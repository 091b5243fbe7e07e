"""`ledgerwatch forecaster`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ledgerwatch.cli.file_flags import reads_files
from ledgerwatch.cli.ledger_options import (
    Accounts,
    Budget,
    EmbeddingsPath,
    Events,
    ModeOption,
    Rates,
    TrialBalance,
)

if TYPE_CHECKING:
    from ledgerwatch.settings import Settings


@reads_files
def forecaster(
    context: typer.Context,
    settings: "Settings",
    history: Annotated[
        list[Path] | None,
        typer.Option(help="The days before the live feed began: a file or folder. Repeatable."),
    ] = None,
    events: Events = None,
    accounts: Accounts = None,
    trial_balance: TrialBalance = None,
    budget: Budget = None,
    rates: Rates = None,
    embeddings: EmbeddingsPath = None,
    mode: ModeOption = None,
) -> None:
    """Keep the workers supplied with forecasts. Several copies share the accounts."""
    from ledgerwatch.forecasters import modelled
    from ledgerwatch.offline.ledger import read_seed
    from ledgerwatch.report.narrator import Narrator
    from ledgerwatch.runtime.forecaster import ForecasterService
    from ledgerwatch.runtime.plan_files import PlanFiles
    from ledgerwatch.runtime.service import serve

    settings = settings.with_forecast(events=events, accounts=accounts, embeddings=embeddings, mode=mode)
    settings = settings.with_forecast(trial_balance=trial_balance, budget=budget, rates=rates)
    forecast = settings.forecast
    config = context.params["config"]
    files, source = PlanFiles(settings, Path(config) if config else None), modelled(forecast)
    narrator = Narrator()
    narrator.say(f"Forecasting in mode {forecast.mode} with {source.forecaster.backbone.name}.")
    seed = read_seed(history, settings, narrator) if history else None
    serve(ForecasterService(settings, files, seed, source).run())
