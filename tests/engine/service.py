"""The whole service in memory: the local service behind real routers, with a wall clock that tests move."""

import json
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import partial
from itertools import count

import numpy as np

from ledgerwatch.engine import money
from ledgerwatch.engine.aggregate.past import total
from ledgerwatch.engine.days import DAY_MS, to_day
from ledgerwatch.engine.forecast.initial import Seed
from ledgerwatch.engine.forecast.schedule import Assignment
from ledgerwatch.engine.lines import ADD, LINE, Lines
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.rules import Rules
from ledgerwatch.pipeline.local import LocalRunner, LocalService
from ledgerwatch.pipeline.routing import RouteTask
from ledgerwatch.pipeline.topics import Topic
from ledgerwatch.settings import Settings
from tests.plain_forecasts import PlainForecasts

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
    """Ten weeks of history before `live`, with one line a day in each account, booked at noon."""
    period = days(live - timedelta(70), live - timedelta(1))
    rows = np.zeros((len(accounts), len(period)), LINE)
    rows["series"], rows["day"] = np.arange(len(accounts))[:, None], list(map(to_day, period))
    rows["amount"] = money.from_int64(np.array([amount(day) * money.MILLION for day in period]))
    rows["time"], rows["action"] = [(to_day(day) + late(day) + 0.5) * DAY_MS for day in period], ADD
    chunks = [Lines(list(accounts), rows.reshape(-1))]
    return Seed(total(chunks, Rules()), lambda: chunks)


class Service(LocalService):
    def __init__(
        self,
        seed=None,
        now=LIVE,
        sources=2,
        plan=None,
        source=None,
        partitions=2,
        earliest=0,
        prefix="lw",
        deadline_minutes=120,
        **ledger,
    ):
        self.settings = Settings(
            kafka={"prefix": prefix, "partitions": partitions},
            ledger=ledger,
            forecast={"deadline_minutes": deadline_minutes},
            sources={"main": source or {}},
        )
        assignment = Assignment(PlainForecasts(), seed, earliest)
        super().__init__(self.settings.rules, plan or Plan(), assignment, totals_topic=True)
        self.now, self.sources, self.forecasting, self._sent = ms(now), sources, True, count()
        self.routes = [
            LocalRunner(
                "route",
                self.log,
                ("transactions", number),
                partial(RouteTask, self.settings, "main", number, lambda: {"transactions": sources}),
            )
            for number in range(sources)
        ]

    @property
    def runners(self):
        return [*self.routes, *super().runners]

    def send(self, messages, partition=None):
        for message in messages:
            number = next(self._sent) % self.sources if partition is None else partition
            key, value = message if isinstance(message, tuple) else (None, message)
            value = json.dumps(value).encode() if isinstance(value, dict) else value
            self.log["transactions", number].append(key, value, self.now)

    def forecast(self):
        return self.forecasting and super().forecast()

    def settle(self, routes=None):
        """With `routes`, the other source partitions are left unread."""
        every, self.routes = self.routes, self.routes if routes is None else routes
        super().settle()
        self.routes = every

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
        partitions = [self.log[Topic(topic), number] for number in range(self.rules.partitions)]
        return [json.loads(message.value) for partition in partitions for message in partition.messages]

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
