"""Ends a day on a real source topic."""

from datetime import date

from ledgerwatch.engine.days import to_day
from ledgerwatch.pipeline.routing import CLOSE_HEADER


def close_day(deployment, topic, day):
    """As `produce --close` does."""
    producer, mark = deployment.producer(), str(to_day(date.fromisoformat(day))).encode()
    for partition in producer.partitions_for(topic):
        producer.send(topic, key=b"", partition=partition, headers=[(CLOSE_HEADER, mark)])
    producer.close()
