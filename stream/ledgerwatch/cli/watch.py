"""`ledgerwatch watch`"""

from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ledgerwatch.cli.file_flags import reads_files
from ledgerwatch.cli.ledger_options import (
    Accounts,
    Budget,
    Calendars,
    EmbeddingsPath,
    Events,
    Forecasts,
    ModeOption,
    Rates,
    TrialBalance,
)
from ledgerwatch.cli.options import day_option
from ledgerwatch_models.errors import InputError

if TYPE_CHECKING:
    from ledgerwatch.settings import Settings


@reads_files
def watch(
    settings: "Settings",
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Exports, or folders of them.", exists=True)
    ] = None,
    sql: Annotated[
        str | None,
        typer.Option(
            help="A database to read lines from, in place of exports.",
            metavar="URL",
            envvar="LEDGERWATCH_SQL",
        ),
    ] = None,
    query: Annotated[
        Path | None,
        typer.Option(help="The SELECT statement for --sql.", metavar="FILE", exists=True, dir_okay=False),
    ] = None,
    recent_days: Annotated[int, typer.Option(min=0, help="How far back the query's :since lies.")] = 45,
    as_of: Annotated[
        datetime | None, day_option(help="Judge the days before this.", show_default="today")
    ] = None,
    follow: Annotated[
        bool, typer.Option("--follow", help="Keep running, and take in files as they come.")
    ] = False,
    start: Annotated[
        datetime | None,
        day_option("--from", help="The first run's first day.", show_default="three months back"),
    ] = None,
    forget: Annotated[
        list[Path] | None,
        typer.Option(help="Take back the rows of an export that was deleted.", metavar="FILE"),
    ] = None,
    events: Events = None,
    calendar: Calendars = None,
    accounts: Accounts = None,
    trial_balance: TrialBalance = None,
    budget: Budget = None,
    rates: Rates = None,
    forecasts: Forecasts = None,
    mode: ModeOption = None,
    embeddings: EmbeddingsPath = None,
) -> None:
    """Take in new exports, and print and notify what is new. It needs no Kafka."""
    from ledgerwatch.database.ownership import WATCH, open_as_owner
    from ledgerwatch.forecasters import Given, modelled
    from ledgerwatch.ingest.files.forecasts import read_forecasts
    from ledgerwatch.plan_loading import load_plan
    from ledgerwatch.report.narrator import Narrator
    from ledgerwatch.report.terminal import print_news
    from ledgerwatch.report.tie_out import print_tie_outs
    from ledgerwatch.watch.following import keep_following
    from ledgerwatch.watch.job import Job
    from ledgerwatch.watch.run import run
    from ledgerwatch.watch.sql import Query

    if (query and not sql) or not (paths or query):
        raise InputError("give exports, or --sql URL with --query FILE")
    flags = {"events": events, "calendars": calendar, "accounts": accounts, "embeddings": embeddings}
    settings = settings.with_forecast(trial_balance=trial_balance, budget=budget, rates=rates)
    settings = settings.with_forecast(**flags, mode=mode, score_from=start and start.date())
    source = Given(read_forecasts(forecasts, settings.files)) if forecasts else modelled(settings.forecast)
    job = Job(
        paths or (),
        settings,
        load_plan(settings),
        source,
        as_of and as_of.date(),
        forget or (),
        [forecasts, query],
        follow,
        Query(sql, query, recent_days) if sql and query else None,
    )
    with open_as_owner(settings, WATCH) as database:
        if follow:
            keep_following(job, database)
        else:
            run(job, database, Narrator(), partial(print_news, plan=job.plan))
            print_tie_outs(database)
