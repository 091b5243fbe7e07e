"""A group's ledger that is sent while the faults strike."""

import json
import random
import threading
import time
from datetime import date, timedelta
from decimal import Decimal
from itertools import count

from kafka.errors import KafkaError

from tests.engine.service import line

ENTITIES = ("Atlas", "Birch", "Cedar", "Delta")
"""Every alert task has one, and so one of them has two."""
ACCOUNTS = (*(f"account-{number}" for number in range(6)), "Intercompany receivable")
"""The lines of the last are shared with the settle task."""
SERIES = [(entity, account) for entity in ENTITIES for account in ACCOUNTS]
LIVE = date(2000, 1, 1)
"""Long ago, since the clock stops at today however many days a run sends."""
HOURS = range(2, 22)
PARTITIONS = 3


def write_history(folder):
    dates = [LIVE - timedelta(days) for days in range(70, 0, -1)]
    rows = "".join(f"{entity},{account},{day},100\n" for entity, account in SERIES for day in dates)
    (path := folder / "history.csv").write_text(f"entity,account,date,amount\n{rows}")
    return path


class Feed(threading.Thread):
    """An hour of lines at a time, a tenth of them twice, with anomalies and now and then an incident."""

    def __init__(self, deployment, seed):
        super().__init__(daemon=True)
        self._deployment, self._rng, self._producer = deployment, random.Random(seed), None
        self.sent, self.stopping, self.last_day = [], threading.Event(), None

    def run(self):
        for day in (LIVE + timedelta(number) for number in count()):
            broken = {entity for entity in ENTITIES if self._rng.random() < 0.03}
            factors = {
                series: 5 if series[0] in broken else self._rng.choices([1, 0, 4], [40, 1, 1])[0]
                for series in SERIES
            }
            for hour in HOURS:
                lines = [
                    line(account, day, self._amount() * factor, at=f"{hour:02}:00", entity=entity)
                    for (entity, account), factor in factors.items()
                ]
                self.sent += lines
                self._send(lines + self._rng.sample(self.sent[-2000:], len(lines) // 10))
                time.sleep(0.1)
            if self.stopping.is_set():
                self.last_day = day
                return

    def closing_line(self):
        entity, account = SERIES[0]
        return line(account, self.last_day + timedelta(1), 0, id="end", entity=entity)

    def finish(self):
        self.stopping.set()
        self.join()
        self._send([self.closing_line()] * PARTITIONS)
        self._producer.close()

    def _amount(self):
        return Decimal(self._rng.randrange(450, 550)) / 100

    def _send(self, lines):
        while True:
            try:
                self._producer = self._producer or self._deployment.producer()
                sends = [
                    self._producer.send(
                        self._deployment.source, json.dumps(one).encode(), partition=number % PARTITIONS
                    )
                    for number, one in enumerate(lines)
                ]
                return [send.get(60) for send in sends]
            except KafkaError:
                if self._producer:
                    self._producer.close(timeout=0)
                self._producer = None
