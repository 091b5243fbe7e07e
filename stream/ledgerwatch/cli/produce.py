"""`ledgerwatch produce`."""

from typing import TYPE_CHECKING, Annotated

import typer

from ledgerwatch.cli.file_flags import reads_files
from ledgerwatch.cli.ledger_options import HistoryPath
from ledgerwatch_models.errors import InputError

if TYPE_CHECKING:
    from ledgerwatch.settings import Settings


@reads_files
def produce(
    history: HistoryPath,
    settings: "Settings",
    close: Annotated[bool, typer.Option("--close", help="End a replay by closing its last day.")] = False,
) -> None:
    """Send files of transactions to the source topic, in time order."""
    from ledgerwatch.engine.days import to_day
    from ledgerwatch.ingest.files.transactions import read_transactions
    from ledgerwatch.ingest.source import Source
    from ledgerwatch.report.narrator import Narrator
    from ledgerwatch.runtime import connection
    from ledgerwatch.runtime import produce as producing
    from ledgerwatch.wording import counted

    shapeless = {"topic", "dimensions", "repeated_ids"}
    plain = [
        source.topic
        for source in settings.sources.values()
        if source.model_dump(exclude=shapeless) == Source().model_dump(exclude=shapeless)
    ]
    if not plain:
        raise InputError("`produce` writes the default message shape, but every source maps another one")
    narrator, transactions = Narrator(), read_transactions(history, settings.files, settings.days)
    narrator.say(transactions.file.summary)
    last = to_day(transactions.file.last) if close else None
    with narrator.task("Sending", len(transactions)) as advance:
        connection.run(producing.produce(settings.kafka, plain[0], transactions, last, advance))
    print(f"Sent {counted(len(transactions), 'transaction')} to {plain[0]}.")
