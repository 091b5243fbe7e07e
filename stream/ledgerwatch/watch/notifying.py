"""Tells Alertmanager of a run's news. What it does not take is sent again by the next run."""

import asyncio
import time

from ledgerwatch.runtime.delivery.client import PATIENCE_SECONDS, Alertmanagers
from ledgerwatch.runtime.delivery.notices import Notices, Round
from ledgerwatch.settings import AlertmanagerSettings


def now_ms() -> int:
    return time.time_ns() // 10**6


def deliver(notices: Notices, round_: Round, settings: AlertmanagerSettings) -> None:
    async def post() -> list[bool]:
        deadline = asyncio.get_running_loop().time() + PATIENCE_SECONDS
        return await Alertmanagers(settings).post(round_.alerts, deadline)

    if settings.urls and round_.alerts:
        notices.record(round_, asyncio.run(post()), now_ms())
