"""The life of a long-running process: its log, its signals and its exit."""

import asyncio
import logging
import signal
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from ledgerwatch.runtime import connection

Job = Coroutine[Any, Any, None]
_LIBRARIES = ("aiokafka", "faust", "kafka", "mode", "httpx", "asyncio")


def serve(main: Job) -> None:
    """Runs until SIGTERM or SIGINT, or until `main` raises."""
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s", force=True)
    logging.getLogger("ledgerwatch").setLevel(logging.INFO)
    # Their faults reach us as exceptions. Left on, each retry would log a line, many times a second.
    for name in _LIBRARIES:
        logging.getLogger(name).setLevel(logging.CRITICAL)

    async def until_signalled() -> None:
        task = asyncio.create_task(main)
        for number in signal.SIGTERM, signal.SIGINT:
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        with suppress(asyncio.CancelledError):
            await task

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
