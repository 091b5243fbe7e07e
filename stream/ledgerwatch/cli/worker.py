"""`ledgerwatch worker`."""

from typing import Annotated

import typer

from ledgerwatch.cli.options import Config


def worker(
    config: Config = None,
    accept_gaps: Annotated[
        bool,
        typer.Option("--accept-gaps", help="Go on past messages that were deleted before they were read."),
    ] = False,
) -> None:
    """Run the streaming service. Start as many as there are partitions, or fewer."""
    from ledgerwatch.runtime.service import serve
    from ledgerwatch.runtime.worker import Worker
    from ledgerwatch.settings import load_settings

    serve(Worker(load_settings(config), accept_gaps=accept_gaps).run())
