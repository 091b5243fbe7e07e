"""`ledgerwatch journal-tests`"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ledgerwatch.cli.file_flags import reads_files
from ledgerwatch.cli.ledger_options import Accounts, Calendars, TrialBalance
from ledgerwatch.cli.options import From, To
from ledgerwatch.cli.outputs import keep_inputs, make_folder, writing_to

if TYPE_CHECKING:
    from ledgerwatch.database import Database
    from ledgerwatch.settings import Settings


@reads_files
def journal_tests(
    settings: "Settings",
    start: From,
    end: To,
    out: Annotated[Path, typer.Option(dir_okay=False, help="The workbook to write, such as tests.xlsx.")],
    history: Annotated[
        list[Path] | None, typer.Argument(help="Exports to test, in place of the database.")
    ] = None,
    sample: Annotated[int, typer.Option(min=0, max=1000, metavar="N", help="Whole journals to draw.")] = 25,
    seed: Annotated[int, typer.Option(min=0, max=2**62, metavar="N", help="Decides which are drawn.")] = 0,
    entity: Annotated[str, typer.Option(metavar="NAME", help="Only this company.", show_default=False)] = "",
    accounts: Accounts = None,
    calendar: Calendars = None,
    trial_balance: TrialBalance = None,
) -> None:
    """Run the auditor's journal-entry tests on a period, and draw a sample."""
    from ledgerwatch.database import open_database
    from ledgerwatch.engine.days import to_day
    from ledgerwatch.report.journal_tests.population import Request, run
    from ledgerwatch.report.journal_tests.workbook import agreement, to_workbook
    from ledgerwatch.wording import counted, printable
    from ledgerwatch_models.errors import InputError

    keep_inputs(out, *history or (), accounts, *trial_balance or ())
    make_folder(out.parent)
    if not history and (accounts or calendar or trial_balance):
        raise InputError(
            "--accounts, --calendar and --trial-balance go with exports. The database has its own"
        )
    settings = settings.with_forecast(accounts=accounts, calendars=calendar, trial_balance=trial_balance)
    request = Request(to_day(start.date()), to_day(end.date()), sample, seed, entity)
    books = _stored(history, settings) if history else open_database(settings, create=False)
    with books as database, database.reading() as connection:
        tested = run(connection, request, settings.days)
    with writing_to(out):
        out.write_bytes(to_workbook(tested))

    print(*map(printable, agreement(tested)), "", sep="\n")
    for one in tested.outcomes:
        count, lacks = ("not run", f". {one.lacks}.") if one.lacks else (f"{one.count:,}", "")
        print(f"{count:>9}  {one.test.title}{lacks}")
    journals = counted(int(tested.journals["journals"].sum()), "journal")
    print(f"\nOf {journals}, {len(tested.flagged):,} are flagged and {len(tested.sample):,} sampled: {out}")


@contextmanager
def _stored(history: list[Path], settings: "Settings") -> Iterator["Database"]:
    """In a database that lasts as long as the tests, so that exports and stored lines are tested alike."""
    import numpy as np

    from ledgerwatch.database import open_url
    from ledgerwatch.engine.days import to_day
    from ledgerwatch.engine.stored import Counted, HistoryBegins
    from ledgerwatch.offline.ledger import open_ledger
    from ledgerwatch.report.narrator import Narrator

    ledger = open_ledger(history, None, None, settings, Narrator(), needs_events=False)
    with tempfile.TemporaryDirectory() as folder, open_url(Path(folder) / "books.db") as database:
        database.write_plan(ledger.plan)
        database.write([HistoryBegins(to_day(ledger.file.last) + 1)])
        for chunk in ledger.file.chunks:
            database.write([Counted(chunk, np.zeros(len(chunk), np.uint16))])
        yield database
