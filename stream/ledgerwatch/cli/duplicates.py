"""`ledgerwatch duplicates`"""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ledgerwatch.cli.file_flags import reads_files
from ledgerwatch.cli.options import day_option
from ledgerwatch.cli.outputs import keep_inputs, make_folder, writing_to

if TYPE_CHECKING:
    from ledgerwatch.settings import Settings


@reads_files
def duplicates(
    settings: "Settings",
    out: Annotated[Path, typer.Option(help="The CSV file to write.", dir_okay=False)],
    history: Annotated[
        list[Path] | None, typer.Argument(help="Exports, or folders of them.", show_default="the database")
    ] = None,
    start: Annotated[
        datetime | None,
        day_option("--from", help="List from this day. Earlier lines are still twins."),
    ] = None,
) -> None:
    """List likely duplicate and misdirected payments of any size, the likeliest first."""
    from ledgerwatch.offline.duplicates import find_duplicates

    keep_inputs(out, *history or ())
    make_folder(out.parent)
    found = find_duplicates(
        history or (), start and start.date(), settings, say=lambda text: typer.echo(text, err=True)
    )
    with writing_to(out):
        found.save(out)
    print(f"{found.summary}\nList: {out}")
