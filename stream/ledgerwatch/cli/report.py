"""`ledgerwatch report`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from ledgerwatch.cli.options import Config, day_option
from ledgerwatch.cli.outputs import make_folder


def report(
    since: Annotated[datetime, day_option(help="The first day to review.")],
    out: Annotated[Path, typer.Option(help="A folder for report.html and alerts.jsonl.")],
    config: Config = None,
) -> None:
    """Write the morning review of the alerts of `watch` or the live service, closed ones too."""
    import msgspec

    from ledgerwatch.database import open_database
    from ledgerwatch.report.morning import read_morning
    from ledgerwatch.report.page import write_report
    from ledgerwatch.report.terminal import print_findings
    from ledgerwatch.settings import load_settings

    with open_database(load_settings(config), create=False) as database, database.reading() as connection:
        morning = read_morning(connection, since.date())
    days, events, title = morning.days, morning.events, f"Review since {since.date()}"
    make_folder(out)
    (out / "alerts.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(events))
    path = write_report(
        out,
        days,
        events,
        morning.calendar,
        title=title,
        notes=morning.notes,
        history=morning.history,
        names=morning.account_names,
        rates=morning.rates,
        coverage=morning.coverage,
        closing=morning.closing,
    )
    print_findings(days, events, None, morning.account_names, morning.rates)
    if days.loc[days["date"] == days["date"].max(), "q0.5"].isna().all():
        print("No account has been scored for the last closed day. `ledgerwatch explain` says why.")
    print(f"\nReport: {path}")
