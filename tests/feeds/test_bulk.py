"""The bulk consumer reads what aiokafka's own does, wherever it starts and however much it takes."""

import asyncio
import random
import tracemalloc

import pytest
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError

from ledgerwatch.runtime.bulk import MAX_BYTES, BulkConsumer, RecordConsumer
from ledgerwatch.runtime.reading import read_all
from ledgerwatch.settings import load_settings
from tests.kafka.deployment import Deployment

pytestmark = pytest.mark.kafka


@pytest.fixture(scope="module")
def log(broker, tmp_path_factory):
    """A partition on which three producers' work interleaves, and the values that count."""
    with Deployment(broker, tmp_path_factory.mktemp("bulk")) as made:
        made.create_source(1)
        plain = made.producer(linger_ms=1000, compression_type="gzip")
        open_values = {made.producer(linger_ms=1000, transactional_id=f"{made.prefix}-{n}"): [] for n in "ab"}
        for producer in open_values:
            producer.init_transactions()
            producer.begin_transaction()
        chance, sent, aborted = random.Random(1), [], set()

        def end(producer, commit):
            (producer.commit_transaction if commit else producer.abort_transaction)()
            aborted.update(() if commit else open_values[producer])
            open_values[producer].clear()
            producer.begin_transaction()

        for _ in range(60):
            producer = chance.choice([plain, *open_values])
            for _ in range(chance.randint(1, 6)):
                sent.append(value := str(len(sent)).encode())
                producer.send(made.source, value, key=chance.choice([None, b"k"]), headers=[("h", value)])
                open_values.get(producer, []).append(value)
            producer.flush()
            if producer is not plain and chance.random() < 0.5:
                end(producer, commit=chance.random() < 0.5)
        for producer in open_values:
            end(producer, commit=False)
        last = plain.send(made.source, b"last")
        for producer in plain, *open_values:
            producer.close()
        assert 30 < len(aborted) < len(sent) - 30
        counted = [value for value in sent if value not in aborted]
        yield broker, TopicPartition(made.source, 0), last.get().offset + 1, [*counted, b"last"]


async def read(kind, log, starts, limit, fetch_bytes):
    """From each start: every message, and the position after each call that gave some."""
    broker, partition, end, _ = log
    options = {"isolation_level": "read_committed", "max_partition_fetch_bytes": fetch_bytes}
    messages, positions = {start: [] for start in starts}, {start: [] for start in starts}
    async with asyncio.timeout(120), kind(bootstrap_servers=broker, fetch_max_wait_ms=5, **options) as reader:
        reader.assign([partition])
        for start in starts:
            reader.seek(partition, start)
            while await reader.position(partition) < end:
                if batch := (await reader.getmany(timeout_ms=50, max_records=limit)).get(partition):
                    messages[start] += [(m.offset, m.key, m.value, m.timestamp, *m.headers) for m in batch]
                    positions[start].append(await reader.position(partition))
    return messages, positions


@pytest.mark.parametrize(("limit", "fetch_bytes"), [(None, 2**20), (1, 2**20), (7, 2**20), (4, 600)])
def test_it_gives_the_committed_messages_and_the_stock_consumers_positions(log, limit, fetch_bytes):
    starts = range(0, log[2], 11)
    messages, positions = asyncio.run(read(BulkConsumer, log, starts, limit, fetch_bytes))
    assert [value for _, _, value, *_ in messages[0]] == log[3]
    for other in AIOKafkaConsumer, RecordConsumer:
        assert (messages, positions) == asyncio.run(read(other, log, starts, limit, fetch_bytes))


def test_large_gzipped_messages_are_inflated_a_few_at_a_time(deployment):
    deployment.create_source(1)
    producer = deployment.producer(compression_type="gzip", max_request_size=2**24)
    for number in range(30):
        producer.send(deployment.source, bytes([number]) * 2**23)
    producer.close()

    async def lasts():
        kafka = load_settings(deployment.config).kafka
        return [message.value[-1] async for message in read_all(kafka, deployment.source)]

    tracemalloc.start()
    try:
        assert asyncio.run(lasts()) == list(range(30))
        assert tracemalloc.get_traced_memory()[1] < 5 * MAX_BYTES  # of the 240 MiB that one fetch holds
    finally:
        tracemalloc.stop()


def test_a_marker_that_the_log_cleaner_has_emptied_is_skipped(deployment):
    topic, kafka = deployment.source, load_settings(deployment.config).kafka
    eager = {"segment.ms": "100", "delete.retention.ms": "1", "min.cleanable.dirty.ratio": "0"}
    with deployment.admin() as admin:
        configs = eager | {"cleanup.policy": "compact"}
        admin.create_topics({topic: {"num_partitions": 1, "configs": configs}}, wait_for_metadata=True)
    # As when a worker dies in a step: its successor's start leaves an abort marker that no data follows.
    dead, successor = (deployment.producer(transactional_id=topic) for _ in range(2))
    dead.init_transactions()
    dead.begin_transaction()
    dead.send(topic, b"aborted", key=b"k").get()
    successor.init_transactions()
    for producer in dead, successor:
        producer.close()

    def aiokafka_fails():
        deployment.send([("k", b"kept")])
        try:
            asyncio.run(
                read(
                    AIOKafkaConsumer,
                    (kafka.bootstrap_servers, TopicPartition(topic, 0), 3, []),
                    [0],
                    None,
                    2**20,
                )
            )
        except KafkaError as error:
            return "did not contain any records" in str(error)

    async def values():
        return {message.value async for message in read_all(kafka, topic)}

    deployment.wait(aiokafka_fails, 40)
    assert asyncio.run(values()) == {b"kept"}
