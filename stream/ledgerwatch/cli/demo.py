"""`ledgerwatch demo`"""

from pathlib import Path
from typing import Annotated

import typer

from ledgerwatch.cli.ledger_options import make_folder
from ledgerwatch.cli.options import Config


def demo(
    out: Annotated[Path, typer.Option(help="The folder for the report and its data.")] = Path("demo-report"),
    config: Config = None,
) -> None:
    """Find the errors in a simulated retailer's last quarter, with no broker."""
    from ledgerwatch.offline import api
    from ledgerwatch.offline.demo import FIRST, LAST, TITLE, verdicts, write_demo
    from ledgerwatch.report.terminal import print_findings
    from ledgerwatch.settings import ForecastSettings, Settings, load_settings

    # The rest of the settings describe the user's ledger, not this one.
    model = load_settings(config).forecast.model_dump(include={"model", "cache"})
    settings = Settings.model_construct(forecast=ForecastSettings(**model))
    make_folder(folder := out / "simulated")
    books = write_demo(folder)
    result = api.backtest(
        books.history, FIRST, LAST, events=books.events, accounts=books.accounts, settings=settings
    )
    report = result.save(out, TITLE)
    print_findings(result.days, result.events, scores=None)
    print("", *verdicts(result, books.errors), sep="\n")
    print(f"\nReport: {report.resolve().as_uri()}")
    print(f"Next, try `ledgerwatch backtest` on your own export. The files in {folder} show the shape.")
