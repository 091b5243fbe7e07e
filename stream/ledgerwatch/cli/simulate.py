"""`ledgerwatch simulate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ledgerwatch.cli.options import Config
from ledgerwatch.cli.outputs import writing_to
from ledgerwatch_models.errors import InputError

if TYPE_CHECKING:
    from ledgerwatch.engine.days import Days
    from ledgerwatch_models.simulator.ledger import Ledger

ACCOUNTS_AT_ONCE = 50
FirstYear = Annotated[int, typer.Option(min=1900, max=2200, help="The first year.")]
Years = Annotated[int, typer.Option(min=1, max=50, help="How many years.")]


def simulate(
    out: Annotated[Path, typer.Option(help="The folder to write.", file_okay=False)],
    company: Annotated[
        bool,
        typer.Option("--company", help="Write a double-entry company's journal.csv and errors.csv instead."),
    ] = False,
    accounts: Annotated[
        int | None,
        typer.Option(min=1, max=100_000, help="The four families take turns.", show_default="1000"),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same ledger.")] = 0,
    transactions: Annotated[
        bool, typer.Option("--transactions", help="Also write transactions.csv: about 1 MB an account-year.")
    ] = False,
    first_year: FirstYear = 2023,
    years: Years = 3,
    anomalies: Annotated[bool, typer.Option(help="Inject labelled anomalies.")] = True,
    event_set: Annotated[
        Path | None, typer.Option(help="Events and their impacts, as generate-events writes them.")
    ] = None,
    config: Config = None,
) -> None:
    """Write a labelled ledger: daily.csv, events.csv, accounts.csv and labels.csv."""
    from rich.console import Console

    from ledgerwatch.report.csv_text import write_csv
    from ledgerwatch.settings import load_settings
    from ledgerwatch_models.simulator import ledger as simulator
    from ledgerwatch_models.simulator.event_set import load_event_set
    from ledgerwatch_models.simulator.tables import side_tables

    span = range(first_year, first_year + years)
    if company:
        if accounts or transactions or event_set:
            raise InputError(
                "--company has its own accounts and events: drop --accounts, --transactions and --event-set"
            )
        _write_company(out, seed, span, anomalies)
        return
    accounts, days = accounts or 1000, load_settings(config).days
    events = load_event_set(event_set) if event_set else None
    console = Console(stderr=True)
    with writing_to(out):
        out.mkdir(parents=True, exist_ok=True)
        with console.status(f"Simulating {accounts:,} accounts"):
            ledger = simulator.simulate(accounts, seed, years=span, anomalies=anomalies, event_set=events)
            _write_daily(ledger, out / "daily.csv")
            for name, table in side_tables(ledger).items():
                write_csv(table, out / f"{name}.csv")
        if transactions:
            _write_transactions(ledger, days, out / "transactions.csv")
    print(
        f"{out}: {accounts:,} accounts from {ledger.history.start} to {ledger.history.end}, "
        f"{len(ledger.calendar.events):,} events, and {len(ledger.labels):,} anomalies "
        f"over {sum(len(label.days) for label in ledger.labels):,} account-days"
    )


def _write_company(out: Path, seed: int, years: range, spoiled: bool) -> None:
    from ledgerwatch.report.csv_text import write_csv
    from ledgerwatch_models.simulator.company.books import simulate_company
    from ledgerwatch_models.simulator.company.errors import KINDS

    company = simulate_company(seed, years=years, errors=list(KINDS) if spoiled else [])
    with writing_to(out):
        out.mkdir(parents=True, exist_ok=True)
        for name, table in company.tables().items():
            write_csv(table, out / f"{name}.csv")
    lines = company.lines
    print(
        f"{out}: {len(lines):,} lines in {lines['account'].nunique()} accounts "
        f"from {years[0]} to {years[-1]}, with {len(company.errors)} errors from {company.first} on"
    )


def _write_daily(ledger: "Ledger", path: Path) -> None:
    """A few accounts at a time: as text, a large ledger takes many times the memory."""
    from ledgerwatch_models.simulator.tables import daily_table

    rows = range(len(ledger.profiles))
    with path.open("w", encoding="utf-8", newline="") as file:
        for first in rows[::ACCOUNTS_AT_ONCE]:
            table = daily_table(ledger.history.select(rows[first : first + ACCOUNTS_AT_ONCE]))
            table.to_csv(file, header=not first, index=False, lineterminator="\n")


def _write_transactions(ledger: "Ledger", days: "Days", path: Path) -> None:
    """Times are fitted into the configured days, so that they add up to daily.csv in any zone."""
    import numpy as np
    from rich.console import Console
    from rich.progress import track

    from ledgerwatch.engine.days import DAY_MS, to_day

    first = to_day(ledger.history.start)
    edges = np.arange(first, first + ledger.history.days + 1, dtype=np.int32)
    starts = days.starts(edges)
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write("id,account,timestamp,amount\n")
        console = Console(stderr=True)
        for rows in track(ledger.transactions(), "Transactions", len(ledger.profiles), console=console):
            utc = rows["timestamp"].to_numpy("datetime64[ms]").astype(np.int64)
            instants = np.interp(utc, edges.astype(np.int64) * DAY_MS, starts).astype(np.int64)
            times = np.datetime_as_string((instants // 1000).astype("datetime64[s]"))
            columns = rows["id"].tolist(), rows["account"].tolist(), times.tolist(), rows["cents"].tolist()
            file.writelines(
                f"{i},{a},{t}Z,{cents / 100:.2f}\n" for i, a, t, cents in zip(*columns, strict=True)
            )
