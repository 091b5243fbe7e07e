"""`ledgerwatch precheck`"""

import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ledgerwatch.cli.file_flags import reads_files
from ledgerwatch.wording import printable
from ledgerwatch_models.errors import InputError, ServiceError

if TYPE_CHECKING:
    from ledgerwatch.settings import Settings

HELD, FAILED = 1, 2


@reads_files
def precheck(
    settings: "Settings",
    file: Annotated[Path, typer.Argument(help="Proposed payments: a counterparty and an amount at least.")],
    json: Annotated[bool, typer.Option("--json", help="One object on a line for each row held.")] = False,
    invoices: Annotated[
        bool, typer.Option("--invoices", help="The rows are invoices to book, so unpaid ones are twins too.")
    ] = False,
) -> None:
    """Check a payment run against the books and itself. Exits 0 if clear, 1 if any is held, 2 on an error."""
    import msgspec

    from ledgerwatch.database import open_database
    from ledgerwatch.ingest.files.payment_run import read_run
    from ledgerwatch.report.precheck import check_run, sentence

    # A script takes 1 for "hold these", so no failure may end with it.
    try:
        run = read_run(file, settings.files)
        with open_database(settings, create=False) as database, database.reading() as connection:
            checked = check_run(connection, run, invoices)
    except ServiceError as error:
        raise InputError(str(error)) from None
    except InputError:
        raise
    except Exception:
        traceback.print_exc()
        raise typer.Exit(FAILED) from None
    for hold in checked.held:
        print(msgspec.json.encode(hold).decode() if json else printable(sentence(hold)))
    typer.echo(checked.summary, err=json)
    if checked.held:
        raise typer.Exit(HELD)
