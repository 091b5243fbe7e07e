"""`ledgerwatch report`."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated

import typer

from ledgerwatch.cli.ledger_options import make_folder
from ledgerwatch.cli.options import Config
from ledgerwatch_models.errors import InputError

_CHART_DAYS = 28


def report(
    since: Annotated[datetime, typer.Option(formats=["%Y-%m-%d"], help="The first day to review.")],
    out: Annotated[Path, typer.Option(help="A folder for report.html and alerts.jsonl.")],
    config: Config = None,
) -> None:
    """Write the morning review of the live service's alerts, closed ones too."""
    import msgspec

    from ledgerwatch.plan_loading import load_plan
    from ledgerwatch.report.findings import identity, latest
    from ledgerwatch.report.live_days import LiveDays
    from ledgerwatch.report.page import write_report
    from ledgerwatch.report.terminal import print_findings
    from ledgerwatch.runtime import connection, queries
    from ledgerwatch.settings import load_settings

    settings, first = load_settings(config), since.date()
    plan, everything = load_plan(settings), queries.events(settings.kafka)
    make_folder(out)
    # By the time of the last news too, since a late row can raise an alert for an older day.
    reviewed = {
        name
        for name, event in latest(everything).items()
        if event.data.end >= first or event.time[:10] > str(first + timedelta(1))
    }
    events = [event for event in everything if identity(event.data) in reviewed]
    first = min([first, *(event.data.start for event in events)])
    table = LiveDays()

    async def read() -> None:
        async for total in queries.totals(settings.kafka, first - timedelta(_CHART_DAYS)):
            table.add(total)

    connection.run(read())
    days, history = table.split(first)
    if days.empty:
        raise InputError(f"no day has closed since {first}")
    (out / "alerts.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(events))
    calendar = plan.calendar(history.start.year, days["date"].max().year)
    path = write_report(out, days, events, calendar, title=f"Review since {since.date()}", history=history)
    print_findings(days, events, None)
    if days.loc[days["date"] == days["date"].max(), "q0.5"].isna().all():
        print("No account has been scored for the last closed day. Is `ledgerwatch forecaster` running?")
    print(f"\nReport: {path}")
