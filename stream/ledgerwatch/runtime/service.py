"""The life of a long-running process: its log, its signals and its exit."""

import asyncio
import logging
import signal
from collections.abc import Coroutine
from typing import Any

from ledgerwatch.runtime import connection

Job = Coroutine[Any, Any, object]


def serve(main: Job) -> None:
    """Runs until SIGTERM or SIGINT, or until `main` raises."""
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s", force=True)
    logging.getLogger("ledgerwatch").setLevel(logging.INFO)

    async def until_signalled() -> None:
        signalled = asyncio.Event()
        for number in signal.SIGTERM, signal.SIGINT:
            asyncio.get_running_loop().add_signal_handler(number, signalled.set)
        await together(main, signalled.wait())

    connection.run(until_signalled())


async def together(*jobs: Job) -> None:
    """Runs jobs until one ends or fails, and then stops the rest, in order."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
            await asyncio.wait([task])
