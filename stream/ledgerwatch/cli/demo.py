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
    """Watch a simulated retailer's last quarter, with no broker."""
    from ledgerwatch.offline import api
    from ledgerwatch.offline.demo import FIRST, LAST, demo_ledger, verdicts
    from ledgerwatch.report.csv_text import write_csv
    from ledgerwatch.report.terminal import print_findings
    from ledgerwatch.settings import ForecastSettings, Settings, load_settings
    from ledgerwatch_models.simulator.tables import tables

    # The rest of the settings describe the user's ledger, not this one.
    model = load_settings(config).forecast.model_dump(include={"model", "cache"})
    settings = Settings.model_construct(forecast=ForecastSettings(**model))
    make_folder(folder := out / "simulated")
    paths = {}
    for name, table in tables(demo_ledger()).items():
        paths[name] = folder / f"{name}.csv"
        write_csv(table, paths[name])
    history, events, accounts, labels = (paths[name] for name in ("daily", "events", "accounts", "labels"))
    result = api.backtest(
        history, FIRST, LAST, events=events, accounts=accounts, labels=labels, settings=settings
    )
    report = result.save(out, "A simulated retailer")
    print_findings(result.days, result.events, scores=None)
    print("", *verdicts(result), sep="\n")
    print(f"\nReport: {report.resolve().as_uri()}")
    print(f"Next, try `ledgerwatch backtest` on your own export. The files in {folder} show the shape.")
