"""A commit that the network delays until the next transaction is half written."""

import asyncio

import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.conn import AIOKafkaConnection
from aiokafka.errors import KafkaConnectionError
from aiokafka.protocol.transaction import EndTxnRequest

from ledgerwatch.runtime.sending import Producer, UnansweredCommit, quietly

pytestmark = pytest.mark.kafka


@pytest.mark.parametrize(("kind", "half_is_committed"), [(AIOKafkaProducer, True), (Producer, False)])
def test_it_commits_nothing_of_the_next_transaction(deployment, monkeypatch, kind, half_is_committed):
    deployment.source, delayed, send = f"{deployment.prefix}.steps", [], AIOKafkaConnection.send
    deployment.create_source(1)

    def delaying(connection, request, **options):
        if isinstance(request, EndTxnRequest) and not delayed:
            delayed.append(request)
            raise KafkaConnectionError("reset")
        return send(connection, request, **options)

    async def started():
        await (
            producer := kind(bootstrap_servers=deployment.broker, transactional_id=deployment.prefix)
        ).start()
        return producer

    async def write(producer, value):
        await producer.begin_transaction()
        await producer.send_and_wait(deployment.source, value)

    async def two_steps_and_a_crash():
        producers = [await started()]
        await write(producers[-1], b'"whole"')
        try:
            await producers[-1].commit_transaction()
        except UnansweredCommit:
            producers.append(await started())  # as a runner does
        await write(producers[-1], b'"half"')
        client = producers[-1].client
        for broker in client.cluster.brokers():
            await client.send(broker.nodeId, delayed[0])
        producers.append(await started())
        await write(producers[-1], b'"last"')
        await producers[-1].commit_transaction()
        for producer in producers:
            await quietly(producer.stop(), 5)

    monkeypatch.setattr(AIOKafkaConnection, "send", delaying)
    asyncio.run(two_steps_and_a_crash())
    deployment.wait(lambda: "last" in deployment.read("steps"))
    assert ("half" in deployment.read("steps")) == half_is_committed
