"""`ledgerwatch demo`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ledgerwatch.cli.options import Config, Port
from ledgerwatch.cli.outputs import make_folder

if TYPE_CHECKING:
    from ledgerwatch.offline.demo import Demo
    from ledgerwatch.settings import Settings


def demo(
    out: Annotated[Path, typer.Option(help="The folder for the report and its data.")] = Path("demo-report"),
    serve: Annotated[
        bool, typer.Option("--serve", help="Open the review app on it, in place of a report.")
    ] = False,
    port: Port = None,
    config: Config = None,
) -> None:
    """Find the errors in a simulated group's last quarter, with no broker."""
    from ledgerwatch.offline import api
    from ledgerwatch.offline.demo import FIRST, LAST, TITLE, verdicts, write_demo
    from ledgerwatch.report.alert_words import names_in
    from ledgerwatch.report.terminal import print_findings
    from ledgerwatch.settings import ForecastSettings, Settings, load_settings

    # The rest of the settings describe the user's ledger, not this one.
    own = load_settings(config)
    model = own.forecast.model_dump(include={"model", "cache"})
    settings = Settings.model_construct(forecast=ForecastSettings(**model))
    make_folder(folder := out / "simulated")
    books = write_demo(folder)
    settings = settings.with_forecast(**books.side_files)
    if serve:
        _serve(books, out / "demo.db", settings, own, port)
        return
    result = api.backtest(books.history, FIRST, LAST, settings=settings)
    report = result.save(out, TITLE)
    print_findings(result.days, result.events, None, names_in(result.ledger.plan), result.rates)
    print("", *result.balance_notes, "", *verdicts(result, books.errors), sep="\n")
    print(f"\nReport: {report.resolve().as_uri()}")
    print(f"Next, try `ledgerwatch backtest` on your own export. The files in {folder} show the shape.")


def _serve(books: "Demo", path: Path, settings: "Settings", own: "Settings", port: int | None) -> None:
    """The demo has its database, which keeps its verdicts. The port and the tokens are the user's `own`."""
    from ledgerwatch.database import open_url
    from ledgerwatch.offline.demo import AS_OF, FIRST
    from ledgerwatch.plan_loading import load_plan
    from ledgerwatch.report.narrator import Narrator
    from ledgerwatch.watch.job import Job
    from ledgerwatch.watch.run import run
    from ledgerwatch.web import server
    from ledgerwatch.web.visit import Site

    settings = settings.with_forecast(score_from=FIRST)
    port = own.serve.port if port is None else port
    with server.listen(settings.serve, port) as listener, open_url(path) as database:
        site = Site(database, settings)
        job = Job([books.history], settings, load_plan(settings), site.forecaster, AS_OF)
        run(job, database, Narrator(), lambda events: None)
        server.run(site, listener, tokens_of=own)
