"""`ledgerwatch backtest`"""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ledgerwatch.cli.file_flags import reads_files
from ledgerwatch.cli.ledger_options import (
    Accounts,
    AsOf,
    Budget,
    Calendars,
    EmbeddingsPath,
    Events,
    Forecasts,
    HistoryPath,
    ModeOption,
    Only,
    Rates,
    TrialBalance,
)
from ledgerwatch.cli.options import day_option
from ledgerwatch.cli.outputs import keep_inputs, make_folder

if TYPE_CHECKING:
    from ledgerwatch.settings import Settings


@reads_files
def backtest(
    settings: "Settings",
    history: HistoryPath,
    start: Annotated[
        datetime | None,
        day_option("--from", help="The first day.", show_default="three months back"),
    ] = None,
    end: Annotated[
        datetime | None,
        day_option("--to", help="The last day.", show_default="the last full day"),
    ] = None,
    as_of: AsOf = None,
    out: Annotated[Path, typer.Option(help="The folder for the report and its data.")] = Path("backtest"),
    events: Events = None,
    calendar: Calendars = None,
    accounts: Accounts = None,
    trial_balance: TrialBalance = None,
    budget: Budget = None,
    rates: Rates = None,
    labels: Annotated[
        Path | None, typer.Option(help="Known anomalies to score against: account, date.")
    ] = None,
    forecasts: Forecasts = None,
    only: Only = None,
    largest: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Only the N largest accounts.")
    ] = None,
    mode: ModeOption = None,
    embeddings: EmbeddingsPath = None,
) -> None:
    """See what the live service would have said of your own history."""
    from ledgerwatch.offline import api
    from ledgerwatch.report.alert_words import names_in
    from ledgerwatch.report.terminal import print_findings
    from ledgerwatch.wording import printable

    keep_inputs(
        out / "days.csv", *history, events, accounts, labels, forecasts, *trial_balance or (), budget, rates
    )
    make_folder(out)
    result = api.backtest(
        history,
        start,
        end,
        as_of=as_of,
        events=events,
        calendars=calendar or (),
        accounts=accounts,
        trial_balance=trial_balance or None,
        budget=budget,
        rates=rates,
        labels=labels,
        forecasts=forecasts,
        only=only,
        largest=largest,
        mode=mode,
        embeddings=embeddings,
        settings=settings,
    )
    report = result.save(out)
    print_findings(result.days, result.events, result.scores, names_in(result.ledger.plan), result.rates)
    if result.balance_notes:
        print("", *map(printable, result.balance_notes), sep="\n")
    print(f"\nReport: {report}")
