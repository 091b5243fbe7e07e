"""`ledgerwatch fit`"""

from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ledgerwatch.cli.file_flags import reads_files
from ledgerwatch.cli.ledger_options import Accounts, Calendars, Events, HistoryPath, Only
from ledgerwatch.cli.options import day_option
from ledgerwatch.cli.outputs import make_folder
from ledgerwatch_models.forecasting.forecast import Mode

if TYPE_CHECKING:
    from ledgerwatch.settings import Settings


@reads_files
def fit(
    settings: "Settings",
    history: HistoryPath,
    out: Annotated[Path, typer.Option(help="The folder to write, for --embeddings.")],
    until: Annotated[datetime | None, day_option(help="The last day to learn from.")] = None,
    events: Events = None,
    calendar: Calendars = None,
    accounts: Accounts = None,
    only: Only = None,
    entity: Annotated[str | None, typer.Option(help="Learn from this company alone.")] = None,
    mode: Annotated[Mode | None, typer.Option(help="One fit serves every mode.")] = None,
) -> None:
    """Learn how accounts respond to each event."""
    from ledgerwatch.offline import api
    from ledgerwatch.wording import counted

    make_folder(out)
    learned = api.fit(
        history,
        until=until,
        events=events,
        calendars=calendar or (),
        accounts=accounts,
        only=only,
        entity=entity,
        settings=settings,
    )
    learned.save(out)
    what = f"{counted(len(learned.keys), 'event')} from {counted(len(learned.occurrences), 'occurrence')}"
    print(f"Learned {what} up to {learned.until - timedelta(1)}. Use them with --embeddings {out}")
