"""`ledgerwatch alerts`."""

from typing import Annotated

import typer

from ledgerwatch.cli.options import Config


def alerts(
    follow: Annotated[bool, typer.Option("--follow", help="Keep printing as more come.")] = False,
    json: Annotated[bool, typer.Option("--json", help="One CloudEvent on each line.")] = False,
    config: Config = None,
) -> None:
    """Print the live service's alert and incident events."""
    import msgspec

    from ledgerwatch.engine.published import AlertEvent, IncidentEvent
    from ledgerwatch.runtime import connection, queries
    from ledgerwatch.settings import load_settings

    kafka = load_settings(config).kafka

    def show(event: AlertEvent | IncidentEvent) -> None:
        data = event.data
        line = f"{data.start}  {event.change:<9}  {data.severity:<8}  {data.summary}"
        print(msgspec.json.encode(event).decode() if json else line, flush=True)

    async def show_as_they_come() -> None:
        async for event in queries.follow_events(kafka):
            show(event)

    if follow:
        connection.run(show_as_they_come())
    elif events := queries.events(kafka):
        for event in events:
            show(event)
    else:
        typer.echo("No alerts yet.", err=True)
