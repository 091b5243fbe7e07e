"""A service stopped in mid-flight, as a file: every topic, and each stage's state and offset.

As a program, it writes the file of the present format. Never write that of a released one again.
"""

from itertools import count
from pathlib import Path

import msgspec

from ledgerwatch.engine.packing import FORMAT, pack
from ledgerwatch.pipeline.local import LocalPartition, Message
from tests.engine import service as harness
from tests.engine.service import Service, line, steady, usual

ACCOUNTS = ["cash", "fees", "rent", "sales"]
RELEASED = (1, 2, 3)


def path(number):
    return Path(__file__).with_name(f"service-{number}.msgpack")


def load(number):
    service = Service(steady(ACCOUNTS))
    service.now, logs, states = msgspec.msgpack.decode(path(number).read_bytes())
    for topic, partition, messages in logs:
        held = LocalPartition([Message(*message) for message in messages], len(messages))
        service.log[topic.removeprefix("lw."), partition] = held
    # Tasks that have been added since come last, and start with nothing.
    for runner, (saved, offset) in zip(service.runners, states, strict=False):
        # The first file holds the offset apart from the state, where the runner keeps it on Kafka.
        runner.saved = {"position": bytes([number]) + pack(("", offset))[1:]} | saved
    return service


def main():
    harness._ids = count(10**9)  # The ids that a test makes must not repeat these.
    service = Service(steady(ACCOUNTS))
    service.live("2025-03-01", "2025-03-04", usual(ACCOUNTS, fees={"03-04": 900}, rent={"03-02": 0}))
    service.send([line("cash", "2025-03-03", "0.000001", id="late")])
    service.live("2025-03-05", "2025-03-05", lambda day: [])
    service.wait("2025-03-06T12:00")
    service.send([line("cash", "2025-03-06", 60, id="queued"), line("euro", "2025-03-06", 5, currency="EUR")])
    service.settle()
    service.send([line("cash", "2025-03-06", 30)])
    for route in service.routes:
        route.step(service.now)
    logs = [(*address, partition.messages) for address, partition in service.log.items()]
    states = [(runner.saved, 0) for runner in service.runners]
    path(FORMAT).write_bytes(msgspec.msgpack.encode((service.now, logs, states)))


if __name__ == "__main__":
    main()
