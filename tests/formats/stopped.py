"""A service stopped in mid-flight, as a file: every topic, and each stage's state and offset.

As a program, it writes the file of the present format. Never write that of a released one again.
"""

from pathlib import Path

import msgspec
from aiokafka import TopicPartition

from ledgerwatch.engine.packing import FORMAT
from tests.engine.service import Message, Service, line, steady, usual

ACCOUNTS = ["cash", "fees", "rent", "sales"]


def path(number):
    return Path(__file__).with_name(f"service-{number}.msgpack")


def stages(service):
    return [*service.routes, *service.judges, service.group]


def load(number):
    service = Service(steady(ACCOUNTS))
    service.now, logs, states = msgspec.msgpack.decode(path(number).read_bytes())
    for topic, partition, messages in logs:
        service.logs[TopicPartition(topic, partition)] = [Message(*message) for message in messages]
    for stage, (saved, offset) in zip(stages(service), states, strict=True):
        stage.saved, stage.offset = saved, offset
    return service


def main():
    service = Service(steady(ACCOUNTS))
    service.live("2025-03-01", "2025-03-04", usual(ACCOUNTS, fees={"03-04": 900}, rent={"03-02": 0}))
    service.send([line("cash", "2025-03-03", "0.000001", id="late")])
    service.live("2025-03-05", "2025-03-05", lambda day: [])
    service.wait("2025-03-06T12:00")
    service.send([line("cash", "2025-03-06", 60, id="queued"), line("euro", "2025-03-06", 5, currency="EUR")])
    service.settle()
    service.send([line("cash", "2025-03-06", 30)])
    for route in service.routes:
        route.step(service)
    logs = [(*partition, messages) for partition, messages in service.logs.items()]
    states = [(stage.saved, stage.offset) for stage in stages(service)]
    path(FORMAT).write_bytes(msgspec.msgpack.encode((service.now, logs, states)))


if __name__ == "__main__":
    main()
