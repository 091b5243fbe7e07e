"""One worker on real Kafka reads many sources at once, each in its own shape."""

import io
from decimal import Decimal

import fastavro
import pytest

from tests.feeds.closing import close_day
from tests.kafka.deployment import Deployment
from tests.messages import registry
from tests.messages.feed import encode, payment
from tests.messages.test_debezium import change, row, wrapped

pytestmark = pytest.mark.kafka

DAY = "2025-11-28"
CODECS = ("gzip", "snappy", "lz4", "zstd")
BAD = {
    1: (b'{"id": "t-1", "account": ', "malformed"),
    3: (payment(amount="NaN"), "amount"),
    4: (payment(amount=True), "amount"),
    6: (payment(account=...), "account"),
    7: (b"[" * 100_000, "limit"),
    8: (payment(timestamp="2099-01-01"), "date"),
}
CENTS = {"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": 2}
FIELDS = {"id": "string", "account": "string", "timestamp": "string", "amount": CENTS}
AVRO = {"type": "record", "name": "Payment", "fields": [{"name": n, "type": t} for n, t in FIELDS.items()]}


def in_avro(value):
    body = io.BytesIO()
    fastavro.schemaless_writer(body, AVRO, value)
    return b"\0\0\0\0\x07" + body.getvalue()


def changes():
    log = [
        change("u", row(10, "old"), row(20, "old"), 2),
        change("u", row(20, "old"), row("z8c=", "old"), 3),
        change("u", row("z8c=", "old"), row("z8c=", "moved"), 4),
        change("c", None, row(5, "deleted", id=2), 5),
        change("d", row(5, "deleted", id=2), None, 6),
        change("u", row(70, "unseen", id=3), row(75, "unseen", id=3), 7),
    ]
    first = change("r", None, row(10, "old"), snapshot="last")
    again = change("r", None, row("z8c=", "moved"), 9, snapshot="last")
    without_before = change("u", None, row(1, "partial", id=4), 10)
    return [*map(wrapped, [first, *log, *log, again, without_before]), ({"id": 2}, None)]


def feeds():
    """By source: keys and values."""
    # More than one block of snappy or lz4 to a batch.
    compressed = {
        codec: [(None, payment(id=number, account=codec, amount="0.10")) for number in range(2000)]
        for codec in CODECS
    }
    mixed = [BAD[at][0] if at in BAD else payment(id=at, account="mixed", amount=at) for at in range(10)]
    return compressed | {
        "mixed": [(b"key", value) for value in (*mixed, None)],
        "avro": [(None, in_avro(payment(account="avro", amount=Decimal("-19.99"))))],
        "changes": changes(),
    }


@pytest.fixture(scope="module")
def read(broker, tmp_path_factory):
    """The deployment, once its worker has closed the day."""
    answers = {"/schemas/ids/7": {"schema": encode(AVRO).decode()}}
    with Deployment(broker, tmp_path_factory.mktemp("sources")) as made, registry.serve(answers) as server:
        topics = {name: f"{made.source}-{name}" for name in feeds()}
        del made.sections["sources.main"]
        made.configure({f"sources.{name}": {"topic": topic} for name, topic in topics.items()})
        made.configure({"sources.changes": {"debezium": True}, "sources.avro.registry": {"url": server.url}})
        with made.admin() as admin:
            # The broker compresses, so the batches are as Java's clients write them.
            configs = {name: {"compression.type": name if name in CODECS else "producer"} for name in topics}
            one = {"num_partitions": 1, "replication_factor": 1}
            admin.create_topics({topics[name]: one | {"configs": configs[name]} for name in topics})
            admin.wait_for_topics(list(topics.values()), timeout_ms=60_000)
        made.start("worker")
        producer = made.producer(linger_ms=200, batch_size=200_000)
        for name, messages in feeds().items():
            for key, value in messages:
                producer.send(topics[name], encode(value), encode(key))
        producer.close()
        for topic in topics.values():
            close_day(made, topic, DAY)
        made.wait(lambda: len(made.totals()) == len(CODECS) + 6)
        yield made


def rejections(deployment, source):
    return [each for each in deployment.read("rejected") if each["topic"] == f"{deployment.source}-{source}"]


@pytest.mark.parametrize("codec", CODECS)
def test_compressed_batches_are_read(read, codec):
    assert read.amounts()[codec, DAY] == 200


def test_only_the_bad_messages_are_rejected_each_with_its_place(read):
    assert read.amounts()["mixed", DAY] == 0 + 2 + 5 + 9
    assert [(each["partition"], each["offset"], each["code"]) for each in rejections(read, "mixed")] == [
        (0, offset, code) for offset, (_, code) in BAD.items()
    ]


def test_avro_is_read_with_its_schema_from_the_registry(read):
    assert read.amounts()["avro", DAY] == Decimal("-19.99")


def test_totals_of_change_events_equal_the_table(read):
    totals = read.totals()
    expected = {"old": ("0.00", 0), "moved": ("-123.45", 1), "deleted": ("0.00", 0), "unseen": ("75.00", 1)}
    assert {name: (totals[name, DAY]["amount"], totals[name, DAY]["count"]) for name in expected} == expected
    (rejected,) = rejections(read, "changes")
    assert "REPLICA IDENTITY FULL" in rejected["reason"]
