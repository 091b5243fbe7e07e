"""Arguments of the commands that work on a history file."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, get_args

import typer

from ledgerwatch.cli.options import day_option
from ledgerwatch_models.forecasting.forecast import Mode

HistoryPath = Annotated[
    list[Path],
    typer.Argument(help="Files or folders with account, date and amount: CSV, Parquet, JSON Lines or xlsx."),
]
AsOf = Annotated[datetime | None, day_option(help="Know only what was known on this morning.")]
Events = Annotated[Path | None, typer.Option(help="Holidays, promotions and closes: name, start, end.")]
Calendars = Annotated[
    list[str] | None,
    typer.Option(help="Ready-made events, like US, DE-BY, NYSE or retail. Repeatable.", metavar="NAME"),
]
Accounts = Annotated[Path | None, typer.Option(help="Each account's name, parent, min_amount and so on.")]
TrialBalance = Annotated[
    list[Path] | None,
    typer.Option(help="Opening balances, and balances to tie out: account, date, balance. Repeatable."),
]
Budget = Annotated[Path | None, typer.Option(help="For month-end: account, month, amount.")]
Rates = Annotated[Path | None, typer.Option(help="Into the group's currency: date, currency, rate.")]
Forecasts = Annotated[Path | None, typer.Option(help="Your own forecasts, in place of the model's.")]
Only = Annotated[list[str] | None, typer.Option(help="Only accounts that match. Repeatable.", metavar="GLOB")]
ModeOption = Annotated[
    Mode | None,
    typer.Option(
        help=f"How events reach the model: {', '.join(get_args(Mode))}.",
        metavar="NAME",
        show_default="impact",
    ),
]
EmbeddingsPath = Annotated[
    Path | None, typer.Option(help="A folder from `fit`. Otherwise they are learned now.")
]
