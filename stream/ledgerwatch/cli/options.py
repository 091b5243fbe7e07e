"""Arguments that several commands share."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer


def day_option(*names: str, **more: Any) -> Any:
    return typer.Option(*names, formats=["%Y-%m-%d"], **more)


Config = Annotated[
    Path | None,
    typer.Option(help="Settings in TOML.", envvar="LEDGERWATCH_CONFIG", exists=True, dir_okay=False),
]
From = Annotated[datetime, day_option("--from", help="The first day.")]
To = Annotated[datetime, day_option("--to", help="The last day.")]
Port = Annotated[
    int | None, typer.Option(min=0, max=65_535, help="Of the review app, in place of serve.port.")
]
