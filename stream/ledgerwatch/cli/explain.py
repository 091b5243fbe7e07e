"""`ledgerwatch explain`."""

from datetime import datetime
from typing import Annotated

import typer

from ledgerwatch.cli.options import Config
from ledgerwatch_models.errors import InputError


def explain(
    account: Annotated[str, typer.Argument(help="As alerts name it, without a currency.")],
    date: Annotated[datetime, typer.Argument(formats=["%Y-%m-%d"], help="A closed day of the live feed.")],
    config: Config = None,
) -> None:
    """Say why an account's day was or was not flagged, revision by revision."""
    from ledgerwatch.engine.published import AlertEvent, Total
    from ledgerwatch.report.explanation import explanation
    from ledgerwatch.runtime import connection, queries
    from ledgerwatch.settings import load_settings

    kafka, day = load_settings(config).kafka, date.date()

    async def read() -> list[Total]:
        return [total async for total in queries.totals(kafka, day, account) if total.date == day]

    revisions = connection.run(read())
    if not revisions:
        raise InputError(
            f"{account} has no total for {day}. Check the account's spelling: "
            "it has totals from its first live day to the last closed one"
        )
    events = [event for event in queries.events(kafka) if isinstance(event, AlertEvent)]
    currencies = dict.fromkeys(total.currency for total in revisions)
    texts = (
        explanation([total for total in revisions if total.currency == one], events) for one in currencies
    )
    print("\n\n".join("\n".join(lines) for lines in texts))
