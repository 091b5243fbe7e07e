"""`ledgerwatch worker`."""

import os
from typing import Annotated

import typer
from threadpoolctl import threadpool_limits

from ledgerwatch.cli.options import Config


def worker(
    config: Config = None,
    accept_gaps: Annotated[
        bool,
        typer.Option("--accept-gaps", help="Go on past messages that were deleted before they were read."),
    ] = False,
) -> None:
    """Run the streaming service. Start as many as there are partitions, or fewer."""
    # A worker is one core's worth. Its arrays are small, and threads that wait for them spin.
    os.environ.setdefault("POLARS_MAX_THREADS", "1")
    threadpool_limits(1, "blas")
    from ledgerwatch.runtime.service import serve
    from ledgerwatch.runtime.worker import Worker
    from ledgerwatch.settings import load_settings

    serve(Worker(load_settings(config), accept_gaps=accept_gaps).run())
