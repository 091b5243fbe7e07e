"""`make chaos`: injects faults into a loaded service on its own broker, then checks every total and alert.

Totals are compared with a plain sum, and alerts with one undisturbed run in memory.
"""

import argparse
import json
import logging
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from datetime import date, timedelta
from decimal import Decimal
from itertools import count, cycle, islice
from pathlib import Path

from kafka.errors import KafkaError

from ops.kafka.broker import Broker
from tests.engine.service import Service, line, steady
from tests.kafka.deployment import Deployment
from tests.kafka.ledgers import by_id

ACCOUNTS = [f"account-{number:02}" for number in range(24)]
LIVE = date(2000, 1, 1)
"""Long ago, since the clock stops at today however many days a run sends."""
HOURS = range(2, 22)
SESSION_SECONDS = 4
MIX = {
    "kill": 7,
    "freeze": 4,
    "leave": 2,
    "join": 3,
    "kill_forecaster": 2,
    "stop_broker": 1,
    "kill_broker": 1,
}
"""In every 20 faults."""


class Feed(threading.Thread):
    """An hour of lines at a time, a tenth of them twice, with anomalies and now and then an incident."""

    def __init__(self, deployment, seed):
        super().__init__(daemon=True)
        self._deployment, self._rng, self._producer = deployment, random.Random(seed), None
        self.sent, self.stopping, self.last_day = [], False, None

    def run(self):
        for day in (LIVE + timedelta(number) for number in count()):
            broken = self._rng.random() < 0.05
            factors = {
                name: 5 if broken else self._rng.choices([1, 0, 4], [40, 1, 1])[0] for name in ACCOUNTS
            }
            for hour in HOURS:
                lines = [
                    line(name, day, Decimal(self._rng.randrange(450, 550) * factor) / 100, at=f"{hour:02}:00")
                    for name, factor in factors.items()
                ]
                self.sent += lines
                self._send(lines + self._rng.sample(self.sent[-2000:], len(lines) // 10))
                time.sleep(0.1)
            if self.stopping:
                self._send([line(ACCOUNTS[0], day + timedelta(1), 0, id="end")] * 3)
                self.last_day = day
                break
        self._producer.close()

    def _send(self, lines):
        while True:
            try:
                self._producer = self._producer or self._deployment.producer()
                sends = [
                    self._producer.send(
                        self._deployment.source, json.dumps(one).encode(), partition=number % 3
                    )
                    for number, one in enumerate(lines)
                ]
                return [send.get(60) for send in sends]
            except KafkaError:
                self._producer = None


class Faults:
    def __init__(self, deployment, broker, history, rng):
        self._deployment, self._broker, self._history, self._rng = deployment, broker, history, rng
        self.workers = [deployment.start("worker") for _ in range(2)]
        self._forecaster = deployment.start_plain_forecaster(history)

    def busy_worker(self):
        """One that has just committed lines, so that a fault hits work in hand."""
        counted = {worker: _counted(worker) for worker in self.workers}
        busy = self._deployment.wait(
            lambda: [one for one in self.workers if _counted(one) > counted[one]], 300
        )
        time.sleep(self._rng.uniform(0, 0.3))
        return self._rng.choice(busy)

    def kill(self, worker):
        worker.kill()
        self._replace(worker)

    def leave(self, worker):
        worker.terminate()
        assert worker.wait(120) == 0, worker.log.read_text()
        self._replace(worker)

    def join(self, _):
        if len(self.workers) == 3:
            self.kill(self.workers[0])
        self.workers.append(self._deployment.start("worker"))

    def freeze(self, worker):
        """Until another worker has taken over everything and counted more."""
        others = [one for one in self.workers if one is not worker]
        worker.send_signal(signal.SIGSTOP)
        self._deployment.wait(lambda: sum(one.slots() for one in others if one.ready()) == 3, 300)
        time.sleep(self._rng.uniform(0, 2))
        worker.send_signal(signal.SIGCONT)

    def kill_forecaster(self, _):
        self._forecaster.kill()
        self._forecaster = self._deployment.start_plain_forecaster(self._history)

    def stop_broker(self, _):
        self._restart_broker(self._broker.stop)

    def kill_broker(self, _):
        self._restart_broker(self._broker.kill)

    def _restart_broker(self, end):
        # A service that finds no broker at its start exits, for its supervisor to try again.
        running = [*self.workers, self._forecaster]
        self._deployment.wait(lambda: all("Holds" in one.log.read_text() for one in running), 300)
        end()
        self._broker.start()

    def _replace(self, worker):
        self.workers.remove(worker)
        if len(self.workers) < 2:
            self.workers.append(self._deployment.start("worker"))


def _counted(worker):
    return worker.metric("ledgerwatch_lines_total", outcome="counted")


def run(folder, names, seed=0):
    """Raises AssertionError at any difference. Returns what was compared."""
    past, history, rng = steady(ACCOUNTS, live=LIVE), folder / "history.csv", random.Random(seed)
    dates = [past.history.start + timedelta(day) for day in range(past.history.days)]
    history.write_text("account,date,amount\n" + "".join(f"{a},{d},100\n" for a in ACCOUNTS for d in dates))
    with Broker(folder / "kafka") as broker, Deployment(broker.address, folder) as deployment:
        deployment.configure({"kafka": {"partitions": 3, "session_timeout_seconds": SESSION_SECONDS}})
        deployment.create_source(3)
        feed, faults = Feed(deployment, seed), Faults(deployment, broker, history, rng)
        feed.start()
        for number, name in enumerate(names, 1):
            worker = faults.busy_worker()
            print(f"fault {number} of {len(names)}: {name}", file=sys.stderr)
            getattr(faults, name)(worker)
        faults.busy_worker()
        feed.stopping = True
        feed.join()

        single = Service(past, now="2030-01-01", sources=1, partitions=1)
        single.send([*feed.sent, line(ACCOUNTS[0], feed.last_day + timedelta(1), 0)])
        single.settle()
        deployment.wait(lambda: deployment.scored(str(feed.last_day)) == len(ACCOUNTS), 300)
        deployment.wait(
            lambda: len(deployment.read("notifications")) >= len(single.read("notifications")), 300
        )
        _compare(deployment, single, feed.sent)
        counts = {topic: len(deployment.read(topic)) for topic in ("alerts", "notifications")}
        return {
            "faults": dict(Counter(names)),
            "lines": len(feed.sent),
            "totals": len(deployment.totals()),
            **counts,
        }


def _compare(deployment, single, lines):
    sums = Counter()
    for one in lines:
        sums[one["account"], one["timestamp"][:10]] += Decimal(one["amount"])
    assert deployment.amounts() == {key: amount for key, amount in sums.items() if amount}, "a total is wrong"
    revisions = Counter(
        (total["account"], total["date"], total["revision"]) for total in deployment.read("totals")
    )
    assert max(revisions.values()) == 1, "a total was repeated"
    assert deployment.read("rejected") == [], "a line was rejected"
    assert single.read("alerts"), "the feed raised no alert"
    for topic in "alerts", "notifications":
        assert by_id(deployment.read(topic)) == by_id(single.read(topic)), f"the {topic} differ"


def main():
    logging.disable()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    names = list(islice(cycle(Counter(MIX).elements()), arguments.faults))
    random.Random(arguments.seed).shuffle(names)
    folder = Path(tempfile.mkdtemp(prefix="ledgerwatch-chaos-"))
    print(f"Logs are in {folder}", file=sys.stderr)
    print(json.dumps(run(folder, names, arguments.seed)))


if __name__ == "__main__":
    main()
