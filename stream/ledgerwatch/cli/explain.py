"""`ledgerwatch explain`."""

from datetime import datetime
from typing import Annotated

import typer

from ledgerwatch.cli.options import Config


def explain(
    account: Annotated[str, typer.Argument(help="As alerts name it, without a currency.")],
    date: Annotated[datetime, typer.Argument(formats=["%Y-%m-%d"], help="A day that has closed.")],
    entity: Annotated[str | None, typer.Option(help="Only this company's.")] = None,
    config: Config = None,
) -> None:
    """Say why an account's day was or was not flagged, revision by revision."""
    from ledgerwatch.database import open_database
    from ledgerwatch.engine.days import to_day
    from ledgerwatch.report.explanation import explanation
    from ledgerwatch.settings import load_settings

    # Bytes that are not UTF-8 reach Python as surrogates, which no database takes.
    account = account.encode(errors="replace").decode()
    with open_database(load_settings(config), create=False) as database, database.reading() as connection:
        print(explanation(connection, account, to_day(date.date()), entity))
