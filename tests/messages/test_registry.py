import base64
import io
import json
import logging
import random
import time
import traceback
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal as D

import fastavro
import pytest
from pydantic import ValidationError

from ledgerwatch.engine.days import Days
from ledgerwatch.ingest.decoder import Decoder
from ledgerwatch.ingest.messages.registry import ASK_AGAIN_SECONDS
from ledgerwatch.ingest.messages.registry_client import RegistryUnavailable
from ledgerwatch.ingest.source import Source
from tests.messages.feed import (
    NOW,
    Counting,
    decode,
    encode,
    lines,
    only_line,
    only_rejection,
    payment,
    records,
    totals,
)
from tests.messages.registry import self_signed, serve

SECRET = "hunter2-swordfish"


def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in fields.items()]}


MONEY = {"type": "bytes", "logicalType": "decimal", "precision": 20, "scale": 2}
INSTANT = {"type": "long", "logicalType": "timestamp-micros"}
DATE = {"type": "int", "logicalType": "date"}
PAYMENT = record("Payment", id=["null", "long"], account="string", timestamp=[INSTANT, DATE], amount=MONEY)
KEY = record("Key", id="long")
ORIGIN = record("Origin", lsn="long")
CHANGE = record("Change", op="string", before=["null", PAYMENT], after=["null", "Payment"], source=ORIGIN)
AVRO = {
    1: PAYMENT,
    4: KEY,
    5: CHANGE,
    7: record("Chain", next=["null", "Chain"]),
    8: record("Void", items={"type": "array", "items": "null"}),
    9: {"type": "nonsense"},
}
ANSWERS = {f"/schemas/ids/{number}": {"schema": json.dumps(schema)} for number, schema in AVRO.items()} | {
    "/schemas/ids/2": {"schemaType": "JSON", "schema": "{}"},
    "/schemas/ids/3": {"schemaType": "THRIFT", "schema": "struct Payment {}"},
    "/schemas/ids/6": {
        "schema": json.dumps(record("Outer", inner="Payment")),
        "references": [{"name": "Payment", "subject": "bank/payment", "version": 1}],
    },
    "/subjects/bank%2Fpayment/versions/1": {"schema": json.dumps(PAYMENT)},
}
ROW = payment(id=1, timestamp=datetime(2025, 11, 28, 14, tzinfo=UTC), amount=D("90071992547409.93"))


def framed(number, body):
    return b"\0" + number.to_bytes(4) + body


def avro(number, value, schema=None):
    stream = io.BytesIO()
    fastavro.schemaless_writer(stream, schema or AVRO[number], value)
    return framed(number, stream.getvalue())


@pytest.fixture
def server():
    with serve(ANSWERS) as server:
        yield server


def test_avro_and_json_are_decoded_and_each_schema_is_fetched_once(server):
    messages = avro(1, ROW), avro(1, ROW | {"timestamp": date(2025, 3, 9)}), framed(2, encode(payment()))
    assert [(line.day, line.amount) for line in lines(decode(*messages, registry={"url": server.url}))] == [
        ("2025-11-28", D("90071992547409.93")),
        ("2025-03-09", D("90071992547409.93")),
        ("2025-11-28", D("129.9")),
    ]
    assert server.asked == [f"/schemas/ids/{number}?subject=transactions-value" for number in (1, 2)]


def test_framed_json_needs_no_registry():
    assert only_line(decode(framed(2, encode(payment())))).amount == D("129.9")


def test_a_schema_may_refer_to_another(server):
    message = avro(6, {"inner": ROW}, record("Outer", inner=PAYMENT))
    paths = {name: f"inner.{name}" for name in ("account", "amount", "timestamp")}
    assert only_line(decode(message, registry={"url": server.url}, **paths)).amount == ROW["amount"]


def test_debezium_in_avro_has_the_same_keys_as_in_json(server):
    created = {"op": "c", "before": None, "after": ROW | {"amount": D(5)}, "source": {"lsn": 1}}
    snapshot = {"op": "r", "after": payment(id=1, amount=5)}
    messages = (avro(4, {"id": 1}), avro(5, created)), ({"id": 1}, snapshot)
    decoded = decode(*messages, debezium=True, registry={"url": server.url})
    assert (totals(decoded), len(decoded.lines)) == ({"cash": 5}, 2)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (framed(3, b""), "THRIFT, which is not read"),
        (framed(99, b""), "no schema 99"),
        (framed(7, b"\2" * 500_000), "contains itself"),
        (framed(8, b"\xfe" * 8 + b"\1"), "empty items"),
        (framed(9, b""), "cannot be used"),
        (avro(1, ROW)[:-2], "not Avro of schema 1"),
        (avro(1, ROW) + b"x", "left over"),
        (b"\0\0", "header"),
        (b"\0\x80 is past the largest id", "header"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_message_that_its_schema_cannot_read_is_rejected(server, message, cause):
    assert cause in only_rejection(decode(message, registry={"url": server.url})).reason


def read_with(server, schema, message, **answer):
    server.answers = ANSWERS | {"/schemas/ids/20": {"schema": json.dumps(schema), **answer}}
    return decode(message, registry={"url": server.url})


def test_a_topic_of_several_types_has_a_union_of_references(server):
    message = avro(20, ROW, ["null", PAYMENT])
    references = ANSWERS["/schemas/ids/6"]["references"]
    assert only_line(read_with(server, ["null", "Payment"], message, references=references)).account == "cash"


def test_a_default_that_does_not_fit_its_field_is_no_obstacle(server):
    loose = PAYMENT | {"fields": [field | {"default": None} for field in PAYMENT["fields"]]}
    assert only_line(read_with(server, loose, avro(20, ROW, PAYMENT))).account == "cash"


@pytest.mark.parametrize(
    ("kind", "written_as", "value"),
    [
        (INSTANT, "long", 2**63 - 1),
        (DATE, "int", 2**31 - 1),
        ({"type": "int", "logicalType": "time-millis"}, "int", 86_400_000),
        ({"type": "string", "logicalType": "uuid"}, "string", ""),
        ("string", "bytes", b"caf\xe9"),
    ],
)
def test_an_odd_value_rejects_its_message_only_where_it_is_mapped(server, kind, written_as, value):
    def decoded(name):
        usual = {"account": "string", "timestamp": DATE, "amount": MONEY}
        message = avro(20, ROW | {"timestamp": 20420, name: value}, record("P", **usual | {name: written_as}))
        return read_with(server, record("P", **usual | {name: kind}), message)

    assert only_line(decoded("expires")).day == "2025-11-28"
    assert only_rejection(decoded("timestamp")).code == "date"


GUID = uuid.UUID(int=7)


@pytest.mark.parametrize("frame", [framed(1, b""), b"\1" + GUID.bytes])
def test_the_schema_may_be_named_in_a_header(server, frame):
    server.answers = ANSWERS | {f"/schemas/guids/{GUID}": ANSWERS["/schemas/ids/1"]}
    bodies = [avro(1, ROW | {"id": number})[5:] for number in (1, None)]  # The second starts with a zero.
    messages = [one._replace(headers=[("__value_schema_id", frame)]) for one in records(bodies)]
    decoded = Decoder("feed", Source(registry={"url": server.url}), Days()).decode(messages, 0, NOW)
    assert totals(decoded) == {"cash": 2 * ROW["amount"]}


@pytest.mark.parametrize(
    ("context", "subject", "told"),
    [
        ("", "transactions-value", {}),
        ("", "transactions-value", {"subject": ":.eu:x"}),
        ("eu", "%3A.eu%3A", {}),
    ],
)
def test_a_schema_and_its_references_are_found_in_a_named_context(server, context, subject, told):
    server.answers = {
        "/schemas/ids/6": ANSWERS["/schemas/ids/4"],
        f"/schemas/ids/6?subject={subject}": ANSWERS["/schemas/ids/6"] | told,
        "/schemas/ids/6/subjects": [] if told or context else [":.eu:transactions-value"],
        "/subjects/%3A.eu%3Abank%2Fpayment/versions/1": ANSWERS["/schemas/ids/1"],
    }
    message = avro(6, {"inner": ROW}, record("Outer", inner=PAYMENT))
    paths = {name: f"inner.{name}" for name in ("account", "amount", "timestamp")}
    assert (
        only_line(decode(message, registry={"url": server.url, "context": context}, **paths)).account
        == "cash"
    )


def test_a_reference_that_is_missing_rejects_the_message(server):
    references = [{"name": "Payment", "subject": "gone", "version": 3}]
    decoded = read_with(server, "Payment", framed(20, b""), references=references)
    assert "no version 3 of gone" in only_rejection(decoded).reason


def test_an_unknown_schema_is_asked_for_now_and_then_and_not_for_each_message(server, monkeypatch):
    feed, message = Counting(registry={"url": server.url}), avro(99, ROW, PAYMENT)
    assert len(feed.send(*[message] * 1000).rejected) == 1000
    assert len(server.asked) == 2
    server.answers = {"/schemas/ids/99": ANSWERS["/schemas/ids/1"]}
    monkeypatch.setattr(time, "monotonic", lambda now=time.monotonic: now() + ASK_AGAIN_SECONDS)
    assert feed.send(message).totals == {"cash": ROW["amount"]}


@pytest.mark.parametrize("with_registry", [False, True])
def test_a_key_that_is_a_binary_number_is_not_taken_for_framing(server, with_registry):
    keys = [number.to_bytes(8, signed=True) for number in (1, 2, 2**24 + 5, 99 * 2**24, -1, 1)]
    rows = [(key, {"op": "r", "after": payment(id=..., amount=1)}) for key in [*keys, (7).to_bytes(4)]]
    decoded = decode(*rows, debezium=True, registry={"url": server.url} if with_registry else None)
    assert (totals(decoded), decoded.rejected) == ({"cash": 6}, [])


def test_damaged_avro_never_raises(server):
    rng, whole = random.Random(0), avro(1, ROW)
    cuts = [rng.randrange(5, len(whole)) for _ in range(2000)]
    damaged = [whole[:at] + rng.randbytes(rng.randrange(3)) + whole[at + 1 :] for at in cuts]
    decoded = decode(*damaged, registry={"url": server.url})
    assert len(decoded.lines) + len(decoded.rejected) == 2000
    assert len(decoded.lines) > 100 < len(decoded.rejected)


@pytest.mark.parametrize("status", [404, 429, 500, 503])
def test_an_outage_rejects_nothing(server, status):
    server.outage = status
    with pytest.raises(RegistryUnavailable, match=f"HTTP {status}"):
        decode(avro(1, ROW), registry={"url": server.url})


@pytest.mark.parametrize(
    ("credentials", "header"),
    [
        (
            {"username": "me", "password": SECRET},
            "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode(),
        ),
        ({"token": SECRET}, f"Bearer {SECRET}"),
    ],
)
def test_credentials_are_sent_but_never_shown(server, caplog, credentials, header):
    caplog.set_level(logging.DEBUG)
    registry = {"url": server.url, **credentials}
    with pytest.raises(RegistryUnavailable, match="credentials") as refused:
        decode(avro(1, ROW), registry=registry)
    server.authorization = header
    assert only_line(decode(avro(1, ROW), registry=registry)).account == "cash"
    shown = "".join(
        [*traceback.format_exception(refused.value), caplog.text, repr(Source(registry=registry))]
    )
    assert SECRET not in shown and header not in shown


def test_credentials_in_the_url_are_refused_unseen():
    with pytest.raises(ValidationError, match="not in the URL") as refused:
        Source(registry={"url": f"https://me:{SECRET}@127.0.0.1"})
    assert SECRET not in str(refused.value)


@pytest.mark.needs("openssl")
def test_tls_checks_the_server_and_presents_a_certificate(tmp_path):
    certificate, key = self_signed(tmp_path)
    with serve(ANSWERS, (certificate, key)) as server:
        registry = {"url": server.url, "cert_file": certificate, "key_file": key}
        assert only_line(decode(avro(1, ROW), registry=registry | {"ca_file": certificate})).id == b"1"
        with pytest.raises(RegistryUnavailable, match="CERTIFICATE_VERIFY_FAILED"):
            decode(avro(1, ROW), registry=registry)
