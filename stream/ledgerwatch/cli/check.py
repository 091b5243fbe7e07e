"""`ledgerwatch check`."""

from typing import Annotated

import typer

from ledgerwatch.cli.options import Config

_COLOURS = {"ok": "green", "note": "yellow", "FAIL": "red"}


def check(
    config: Config = None,
    show: Annotated[int, typer.Option(min=0, help="How many messages of each source to show.")] = 3,
) -> None:
    """Test the settings, broker, topics and model, and show how messages are read. Writes nothing."""
    import logging

    from ledgerwatch.runtime.checks import run_checks
    from ledgerwatch.settings import load_settings

    logging.disable()  # The clients would log each retry of a fault that is reported below.
    failed = False
    for subject, finding in run_checks(load_settings(config), show):
        level = typer.style(f"{finding.level:<4}", fg=_COLOURS[finding.level], bold=True)
        typer.echo(f"{level}  {_printable(subject)}: {_printable(finding.text)}")
        for detail in finding.details:
            typer.echo(f"      {_printable(detail)}")
        failed |= finding.level == "FAIL"
    raise typer.Exit(int(failed))


def _printable(text: str) -> str:
    """A message's content must not steer the terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
