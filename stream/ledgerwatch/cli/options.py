"""Arguments that several commands share."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

Config = Annotated[
    Path | None,
    typer.Option(help="Settings in TOML.", envvar="LEDGERWATCH_CONFIG", exists=True, dir_okay=False),
]
From = Annotated[datetime, typer.Option("--from", formats=["%Y-%m-%d"], help="The first day.")]
To = Annotated[datetime, typer.Option("--to", formats=["%Y-%m-%d"], help="The last day.")]
Port = Annotated[
    int | None, typer.Option(min=0, max=65_535, help="Of the review app, in place of serve.port.")
]
