"""Reads a contender's committed totals and alerts, and checks them against the workload."""

import time
from collections import Counter, defaultdict
from decimal import Decimal
from typing import Self

import msgspec
import numpy as np
from aiokafka import AIOKafkaConsumer

from benchmarks.stream.workload import Day, account_number


class WrongResult(Exception):
    pass


class _Total(msgspec.Struct):
    account: str
    date: str
    amount: Decimal


class Results:
    def __init__(self, broker: str, totals: str, alerts: str, accounts: int) -> None:
        self._topic_of_totals = totals
        self._consumer = AIOKafkaConsumer(
            totals,
            alerts,
            bootstrap_servers=broker,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
        )
        self._cents: dict[str, np.ndarray] = defaultdict(lambda: np.full(accounts, -1))
        self._alerts: dict[str, Counter[int]] = defaultdict(Counter)
        self.alerted_at: dict[str, float] = {}
        """When each day's last alert was read."""

    async def __aenter__(self) -> Self:
        await self._consumer.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._consumer.stop()

    async def poll(self) -> None:
        batches = await self._consumer.getmany(timeout_ms=100)
        arrived = time.monotonic()
        for partition, records in batches.items():
            for record in records:
                if partition.topic == self._topic_of_totals:
                    total = msgspec.json.decode(record.value, type=_Total)
                    self._cents[total.date][account_number(total.account)] = total.amount * 100
                else:
                    self._note_alert(msgspec.json.decode(record.value), arrived)

    def _note_alert(self, alert: dict, arrived: float) -> None:
        if alert.get("type") == "ledgerwatch.alert.opened":
            alert = {"account": alert["data"]["account"], "date": alert["data"]["end"]}
        if "account" in alert:
            self._alerts[alert["date"]][account_number(alert["account"])] += 1
            self.alerted_at[alert["date"]] = arrived

    def has(self, day: Day) -> bool:
        return self._alerts[day.date].total() >= len(day.spiked) and bool((self._cents[day.date] >= 0).all())

    def check(self, day: Day) -> None:
        if wrong := np.count_nonzero(self._cents[day.date] != day.totals()):
            raise WrongResult(f"{wrong:,} of {day.accounts:,} totals of {day.date} are wrong or missing")
        if self._alerts[day.date] != Counter(day.spiked):
            raise WrongResult(
                f"{day.date} has {self._alerts[day.date].total()} alerts, not those of {day.spiked}"
            )
