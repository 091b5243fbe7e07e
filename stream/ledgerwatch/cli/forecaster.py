"""`ledgerwatch forecaster`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ledgerwatch.cli.file_flags import reads_files
from ledgerwatch.cli.ledger_options import Accounts, EmbeddingsPath, Events, ModeOption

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
    embeddings: EmbeddingsPath = None,
    mode: ModeOption = None,
) -> None:
    """Keep the workers supplied with forecasts. Several copies share the accounts."""
    from ledgerwatch.engine.aggregate.totalling import total
    from ledgerwatch.forecasters import modelled
    from ledgerwatch.ingest.files.history import read_history
    from ledgerwatch.report.narrator import Narrator
    from ledgerwatch.runtime.forecaster import ForecasterService
    from ledgerwatch.runtime.plan_files import PlanFiles
    from ledgerwatch.runtime.service import serve

    flags = {"events": events, "accounts": accounts, "embeddings": embeddings, "mode": mode}
    forecast = settings.forecast.model_copy(update={name: value for name, value in flags.items() if value})
    settings = settings.model_copy(update={"forecast": forecast})
    config = context.params["config"]
    files, outlook = PlanFiles(settings, Path(config) if config else None), modelled(forecast)
    narrator, past = Narrator(), None
    narrator.say(f"Forecasting in mode {forecast.mode} with {outlook.forecaster.backbone.name}.")
    if history:
        file = read_history(history, settings.files, settings.days)
        narrator.say(file.summary)
        past = total(file.chunks, settings.rules)
        del file
    serve(ForecasterService(settings, files, past, outlook).run())
