"""What warnings add to the stream's CPU time."""

import time
from contextlib import ExitStack
from unittest.mock import patch

import pandas as pd

from benchmarks.stream.workload import Day
from benchmarks.warnings.replays import lines_of
from ledgerwatch.engine.days import Days
from ledgerwatch.engine.intraday.monitor import Monitor
from ledgerwatch.engine.intraday.quarters import Timer, first_quarter
from ledgerwatch.engine.messages import Tick
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.state import State
from tests.engine.service import Service

_FETCHED = 10_000


def share_of_the_stream(accounts=10_000, lines_per_account=20, days=2):
    """The stream benchmark's messages through the stages in memory, with no Kafka or database."""
    spent = [0.0]

    def timed(method):
        def run(*arguments):
            began = time.process_time()
            result = method(*arguments)
            spent[0] += time.process_time() - began
            return result

        return run

    service, whole = Service(now="2025-02-01", sources=1), 0.0
    with ExitStack() as stack:
        for kind, names in (Monitor, ("add", "tick", "feed_stop", "settle", "save")), (Timer, ("ticks",)):
            for name in names:
                stack.enter_context(patch.object(kind, name, timed(getattr(kind, name))))
        for index in range(days):
            messages = list(Day(index, accounts, lines_per_account, repeats=False).messages())
            for at in range(0, len(messages), _FETCHED):
                service.send(messages[at : at + _FETCHED])
                began = time.process_time()
                service.settle()
                whole += time.process_time() - began
    return {"share": spent[0] / whole, "microseconds a line": spent[0] / (days * len(messages)) * 1e6}


def seconds_of_judging(accounts=100):
    """With as many busy accounts as are followed: learning a week's habits, and judging one quarter-hour."""
    times = pd.DataFrame(
        {"timestamp": pd.date_range("2025-01-06", "2025-03-03 12:00", freq="15min", tz="UTC")}
    )
    table = pd.DataFrame({"account": list(map(str, range(accounts))), "amount": 100}).merge(
        times, how="cross"
    )
    monitor, lines, plan = Monitor(Rules(), State()), lines_of(table, Days()), Plan()
    monitor.add(lines)
    morning, clock = first_quarter(Days(), int(lines.rows["day"].max())) + 40, []
    for quarter in range(morning, morning + 3):
        monitor.tick(Tick(0, quarter, 0), plan)
        clock.append(time.process_time())
    judging = clock[2] - clock[1]
    return {
        "each week": clock[1] - clock[0] - judging,
        "each quarter": judging,
    }
