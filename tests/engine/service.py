"""The whole service in memory: the real stages and schedule over lists, with a wall clock that tests move."""

import json
from collections import defaultdict, namedtuple
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import partial
from itertools import count

import numpy as np
from aiokafka import TopicPartition

from ledgerwatch.engine.aggregate.totalling import Past
from ledgerwatch.engine.forecast.history import Chronicle
from ledgerwatch.engine.forecast.schedule import Schedule
from ledgerwatch.engine.messages import ToForecaster
from ledgerwatch.engine.packing import pack, unpack
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.state import State
from ledgerwatch.runtime.judging import Grouping, Judging
from ledgerwatch.runtime.routing import Routing
from ledgerwatch.runtime.runner import Fetched
from ledgerwatch.settings import Settings
from ledgerwatch_models.history import History, Series
from tests.plain_outlook import PlainOutlook

Message = namedtuple("Message", "key value offset timestamp headers")
LIVE = date(2025, 3, 1)
"""A Saturday: the first day after `steady`."""
_ids = count()


def ms(when):
    moment = datetime.fromisoformat(str(when))
    return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)


def days(first, last):
    first, last = date.fromisoformat(str(first)), date.fromisoformat(str(last))
    return [first + timedelta(day) for day in range((last - first).days + 1)]


def line(account, day, amount, at="12:00", **fields):
    usual = {"id": f"t-{next(_ids)}", "account": account, "timestamp": f"{day}T{at}:00Z"}
    return usual | {"amount": str(amount)} | fields


def steady(accounts, amount=lambda day: 100, late=lambda day: 0, live=LIVE):
    """Ten weeks of history before `live`."""
    period = days(live - timedelta(70), live - timedelta(1))
    amounts, lates = (np.tile([of(day) for day in period], (len(accounts), 1)) for of in (amount, late))
    history = History(tuple(Series(name) for name in sorted(accounts)), period[0], amounts.astype(float))
    return Past(history, lates.astype(np.uint8))


class Stage:
    """Keeps only what a runner commits, so that it can lose everything else."""

    def __init__(self, source, build):
        self.source, self.build = source, build
        self.saved, self.offset, self.handler = {}, 0, None

    def step(self, service, limit=None, crash=lambda: False):
        """True if there was anything to do."""
        log, began = service.logs[self.source], self.offset
        messages, busy = log[began : limit and began + limit], False
        self.handler = self.handler or self.build(State(self.saved))
        for step in self.handler.steps(Fetched(messages, began + len(messages), len(log), service.now)):
            if crash():
                self.handler = None
                return True
            for partition, records in step.outbox.items():
                for key, value in records:
                    service.append(partition, key, value)
                    busy = True
            for key, value in step.changes.items():
                self.saved.pop(key, None) if value is None else self.saved.update({key: value})
            self.offset = step.offset
        return busy or self.offset > began


class Service:
    def __init__(self, past=None, now=LIVE, sources=2, plan=None, source=None, partitions=2, **ledger):
        self.settings = Settings(
            kafka={"prefix": "lw", "partitions": partitions}, ledger=ledger, sources={"main": source or {}}
        )
        self.past, self.plan, self.now, self.sources = past, plan or Plan(), ms(now), sources
        self.logs, self.forecasting, self._sent = defaultdict(list), True, count()
        self.earliest = 0
        self.routes = [
            Stage(
                TopicPartition("transactions", number),
                partial(Routing, self.settings, "main", number, lambda: {"transactions": sources}),
            )
            for number in range(sources)
        ]
        self.judges = [
            Stage(TopicPartition("lw.inbox", number), partial(Judging, self.settings, number))
            for number in range(partitions)
        ]
        self.group = Stage(TopicPartition("lw.summaries", 0), partial(Grouping, self.settings))
        self.restart_forecaster()

    def restart_forecaster(self):
        chronicle = Chronicle(len(self.judges), self.past, lambda series: True)
        self._schedule, self._heard = Schedule(chronicle, PlainOutlook()), [0] * len(self.judges)

    def append(self, partition, key, value):
        log = self.logs[partition]
        assert len(value or b"") < 900_000
        log.append(Message(key, value, len(log), self.now, ()))

    def send(self, messages, partition=None):
        for message in messages:
            number = next(self._sent) % self.sources if partition is None else partition
            key, value = message if isinstance(message, tuple) else (None, message)
            value = json.dumps(value).encode() if isinstance(value, dict) else value
            self.append(TopicPartition("transactions", number), key, value)

    def forecast(self):
        chronicle, owned = self._schedule.chronicle, frozenset(range(len(self.judges)))
        for number in owned:
            log = self.logs[TopicPartition("lw.history", number)]
            for message in log[self._heard[number] :]:
                chronicle.apply(number, unpack(message.value, ToForecaster))
            self._heard[number] = len(log)
        self.mismatch, live_from = chronicle.mismatch(), chronicle.start(self.earliest)
        if not self.forecasting or self.mismatch or live_from is None:
            return False
        records = list(self._schedule.rosters(live_from, owned))
        records += self._schedule.forecasts(self._schedule.due(self.plan, owned), self.plan)
        for number, record in records:
            self.append(TopicPartition("lw.inbox", number), None, pack(record))
        return bool(records)

    def settle(self, routes=None):
        stages = [*(self.routes if routes is None else routes), *self.judges, self.group]
        while any([*(stage.step(self) for stage in stages), self.forecast()]):
            pass

    def wait(self, until=None, **span):
        """Lets wall time pass in silence. A partition needs a minute of it to count as idle."""
        self.settle()
        self.now = (
            max(self.now, ms(until)) if until else self.now + round(timedelta(**span).total_seconds() * 1000)
        )
        self.settle()

    def live(self, first, last, lines):
        """Sends `lines(day)` on each day, and waits until the last day has closed."""
        for day in days(first, last):
            self.wait(f"{day}T12:00")
            self.send(lines(day))
        self.wait(f"{day + timedelta(1)}T01:05")

    def read(self, topic):
        logs = (log for partition, log in sorted(self.logs.items()) if partition.topic == f"lw.{topic}")
        return [json.loads(message.value) for log in logs for message in log]

    def totals(self):
        return {(total["account"], total["date"]): total for total in self.read("totals")}

    def amounts(self):
        return {key: amount for key, total in self.totals().items() if (amount := Decimal(total["amount"]))}

    def closed(self):
        return max((day for _, day in self.totals()), default=None)

    def story(self, topic="alerts"):
        """Each event as (what happened, account, first day, last day), in time order."""
        return [
            (
                event["type"].removeprefix("ledgerwatch."),
                data.get("account"),
                data["start"][5:],
                data["end"][5:],
            )
            for event in sorted(self.read(topic), key=lambda event: event["time"])
            for data in [event["data"]]
        ]

    def alerts(self):
        """The last word on each alert that stands."""
        last = {event["data"].get("alert"): event for event in self.read("alerts")}
        standing = [event["data"] for id_, event in last.items() if id_ and "withdrawn" not in event["type"]]
        return sorted(standing, key=lambda alert: (alert["start"], alert["account"]))


def usual(accounts, **changed):
    """100 a day in each account, but as `changed` says by account and `MM-DD`."""

    def lines(day):
        amounts = {account: changed.get(account, {}).get(str(day)[5:], 100) for account in accounts}
        return [line(account, day, amount) for account, amount in amounts.items() if amount]

    return lines
