"""What the runner does about faults that a restart does not cure."""

import asyncio

import pytest
from aiokafka import TopicPartition

from ledgerwatch.engine.packing import pack
from ledgerwatch.pipeline.runner import Runner
from ledgerwatch.runtime.runner import KafkaRunner
from ledgerwatch.settings import KafkaSettings
from ledgerwatch_models.errors import ServiceError


def runner(topic_id=""):
    return KafkaRunner(
        KafkaSettings(), "route", TopicPartition("in", 0), TopicPartition("state", 0), None, topic_id
    )


def test_a_record_that_fails_every_time_is_backed_off_from_and_named(monkeypatch):
    failing, pauses = runner(), []

    async def own(stack):
        failing.ready, failing._offset = True, 41
        raise ZeroDivisionError

    async def sleep(seconds):
        pauses.append(seconds)
        failing.stopping = len(pauses) == 10

    monkeypatch.setattr(failing, "_own", own)
    monkeypatch.setattr(asyncio, "sleep", sleep)
    asyncio.run(failing.run())
    assert pauses == [1, 2, 4, 8, 16, 32, 64, 128, 256, 300]
    assert failing.stuck == "route of in.0 keeps failing at offset 41"


def test_a_broker_that_begins_to_give_topic_ids_has_not_recreated_the_topic():
    assert runner("a-new-id")._resume(Runner("route", {"position": pack(("None", 7))})).offset == 7
    with pytest.raises(ServiceError, match="deleted and created again"):
        runner("a-new-id")._resume(Runner("route", {"position": pack(("an-old-id", 7))}))
