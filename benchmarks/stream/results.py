"""Reads a contender's committed totals and alerts, and checks them against the workload."""

import time
from collections import Counter, defaultdict
from decimal import Decimal
from typing import Self

import msgspec
import numpy as np
from aiokafka import AIOKafkaConsumer

from benchmarks.stream.workload import Day, Ledger, peer_key

_MISSING = np.iinfo(np.int64).min


class WrongResult(Exception):
    pass


class _Total(msgspec.Struct):
    account: str
    date: str
    amount: Decimal
    entity: str | None = None


class Results:
    def __init__(self, broker: str, totals: str, alerts: str, ledger: Ledger) -> None:
        self._topic_of_totals, self._numbers = totals, ledger.numbers
        self._consumer = AIOKafkaConsumer(
            totals,
            alerts,
            bootstrap_servers=broker,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
        )
        self._cents: dict[str, np.ndarray] = defaultdict(lambda: np.full(len(ledger.names), _MISSING))
        self._alerts: dict[str, Counter[str]] = defaultdict(Counter)
        """By date: the journal of each duplicate, and the account of any other alert."""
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
                    number = self._numbers[peer_key(total.entity, total.account)]
                    self._cents[total.date][number] = total.amount * 100
                else:
                    self._note_alert(msgspec.json.decode(record.value), arrived)

    def _note_alert(self, alert: dict, arrived: float) -> None:
        if alert.get("type") == "ledgerwatch.alert.opened":
            data = alert["data"]
            alert = {"account": data["account"], "date": data["end"]}
            alert |= {"journal": data["journals"][-1]} if data["check"] == "duplicate" else {}
        if "date" in alert:
            self._alerts[alert["date"]][alert.get("journal") or alert["account"]] += 1
            self.alerted_at[alert["date"]] = arrived

    def has(self, day: Day) -> bool:
        alerted = all(planted in self._alerts[day.date] for planted in day.planted)
        return alerted and self.has_totals(day)

    def has_totals(self, day: Day) -> bool:
        return bool((self._cents[day.date] != _MISSING).all())

    def other_alerts(self, day: Day) -> int:
        return (self._alerts[day.date] - Counter(day.planted)).total()

    def check(self, day: Day) -> None:
        if wrong := np.count_nonzero(self._cents[day.date] != day.totals()):
            raise WrongResult(f"{wrong:,} totals of {day.date} are wrong or missing")
        if missed := [planted for planted in day.planted if self._alerts[day.date][planted] != 1]:
            raise WrongResult(f"{day.date} does not have one alert on each of {missed}")
        if self.other_alerts(day) and not day.tolerates_other_alerts:
            raise WrongResult(f"{day.date} has {self.other_alerts(day)} alerts besides {day.planted}")
