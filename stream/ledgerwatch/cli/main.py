"""The `ledgerwatch` command."""

import importlib
import sys

import typer

from ledgerwatch_models.errors import InputError, ServiceError

COMMANDS = (
    *("demo", "backtest", "watch", "forecast", "fit", "scenario", "simulate", "generate_events"),
    *("check", "worker", "forecaster", "produce", "alerts", "report", "explain", "journal_tests"),
    *("duplicates", "precheck"),
    *("serve", "review", "token"),
)
"""Each is a function in the module of the same name."""

app = typer.Typer(
    help="Few, right alerts on ledger accounts.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.callback()(lambda: None)
for name in COMMANDS:
    app.command()(getattr(importlib.import_module(f"ledgerwatch.cli.{name}"), name))


def main() -> None:
    try:
        app()
    except (InputError, ServiceError) as error:
        print(f"ledgerwatch: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
