"""`ledgerwatch alerts`."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from ledgerwatch.cli.options import Config
from ledgerwatch.wording import printable

if TYPE_CHECKING:
    from ledgerwatch.database.alerts import Event
    from ledgerwatch.settings import Settings

POLL_SECONDS = 0.5


def alerts(
    follow: Annotated[bool, typer.Option("--follow", help="Keep printing as more come.")] = False,
    json: Annotated[bool, typer.Option("--json", help="One CloudEvent on each line.")] = False,
    config: Config = None,
) -> None:
    """Print the alert and incident events of `watch` or the live service."""
    import msgspec

    from ledgerwatch.database.alerts import subject_of
    from ledgerwatch.report.alert_words import words
    from ledgerwatch.settings import load_settings

    settings, event = load_settings(config), None
    for event in _as_they_come(settings) if follow else _so_far(settings):
        data = event.data
        said = ", in ".join(filter(None, [words(data, {}).headline, data.entity]))
        line = f"{data.start}  {event.change:<9}  {data.severity:<8}  {said}  [{subject_of(event)}]"
        print(msgspec.json.encode(event).decode() if json else printable(line), flush=follow)
    if event is None:
        typer.echo("No alerts yet.", err=True)


def _so_far(settings: "Settings") -> Iterator["Event"]:
    from ledgerwatch.database import open_database
    from ledgerwatch.database.alerts import every_event

    with open_database(settings, create=False) as database, database.reading() as connection:
        yield from every_event(connection)


def _as_they_come(settings: "Settings") -> Iterator["Event"]:
    """Waits for a database that is away, or that the service has not made yet."""
    from ledgerwatch.database import DatabaseUnavailable, NoDatabase, open_database
    from ledgerwatch.database.alerts import events_after

    printed, complaint = 0, ""
    while True:
        try:
            with open_database(settings, create=False) as database:
                while True:
                    with database.reading() as connection:
                        news, complaint = events_after(connection, printed), ""
                    yield from (event for _, event in news)
                    if news:
                        printed = news[-1][0]
                    else:
                        time.sleep(POLL_SECONDS)
        except (DatabaseUnavailable, NoDatabase) as error:
            if str(error) != complaint:
                typer.echo(f"Waiting: {(complaint := str(error))}", err=True)
            time.sleep(POLL_SECONDS)
