"""`ledgerwatch forecast`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ledgerwatch.cli.file_flags import reads_files
from ledgerwatch.cli.ledger_options import (
    Accounts,
    Calendars,
    EmbeddingsPath,
    Events,
    HistoryPath,
    ModeOption,
    Only,
)
from ledgerwatch.cli.options import From, To
from ledgerwatch.cli.outputs import keep_inputs, make_folder
from ledgerwatch_models.errors import InputError

if TYPE_CHECKING:
    from ledgerwatch.settings import Settings


@reads_files
def forecast(
    settings: "Settings",
    history: HistoryPath,
    start: From,
    end: To,
    out: Annotated[Path, typer.Option(help="A .csv, .parquet or .jsonl file.", dir_okay=False)],
    events: Events = None,
    calendar: Calendars = None,
    accounts: Accounts = None,
    only: Only = None,
    mode: ModeOption = None,
    embeddings: EmbeddingsPath = None,
) -> None:
    """Forecast each account's days from the rows before --from."""
    from ledgerwatch.ingest.files.forecasts import QUANTILES
    from ledgerwatch.ingest.files.grids import WORKBOOKS
    from ledgerwatch.offline import api
    from ledgerwatch.report.csv_text import write_csv

    if (suffix := out.suffix.lower()) in WORKBOOKS:
        raise InputError(f"{out}: forecasts are written as .csv, .parquet or .jsonl")
    keep_inputs(out, *history, events, accounts)
    if not out.exists():
        make_folder(out.parent)
    frame = api.forecast(
        history,
        start,
        end,
        events=events,
        calendars=calendar or (),
        accounts=accounts,
        only=only,
        mode=mode,
        embeddings=embeddings,
        settings=settings,
    )
    if suffix in (".parquet", ".pq"):
        frame.assign(date=frame["date"].dt.date).to_parquet(out, index=False)
    elif suffix in (".jsonl", ".ndjson", ".json"):
        frame.astype({"date": str}).to_json(out, orient="records", lines=True, double_precision=6)
    else:
        write_csv(frame.round(dict.fromkeys(QUANTILES, 6)), out)
    typer.echo(f"Wrote {len(frame):,} account-days to {out}", err=True)
