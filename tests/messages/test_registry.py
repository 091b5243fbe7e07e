import base64
import io
import json
import logging
import random
import traceback
from datetime import UTC, date, datetime
from decimal import Decimal as D

import fastavro
import pytest
from pydantic import ValidationError

from ledgerwatch.ingest.messages.registry import RegistryUnavailable
from ledgerwatch.ingest.source import Source
from tests.messages.feed import decode, encode, lines, only_line, only_rejection, payment, totals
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
    "/schemas/ids/3": {"schemaType": "PROTOBUF", "schema": "message Payment {}"},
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
    assert server.asked == ["/schemas/ids/1", "/schemas/ids/2"]


def test_framed_json_needs_no_registry():
    assert only_line(decode(framed(2, encode(payment())))).amount == D("129.9")


def test_a_schema_may_refer_to_another(server):
    message = avro(6, {"inner": ROW}, record("Outer", inner=PAYMENT))
    paths = {name: f"inner.{name}" for name in ("account", "amount", "timestamp")}
    assert only_line(decode(message, registry={"url": server.url}, **paths)).amount == ROW["amount"]


def test_debezium_in_avro_has_the_same_keys_as_in_json(server):
    created = {"op": "c", "before": None, "after": ROW | {"amount": D(5)}, "source": {"lsn": 1}}
    snapshot = {"op": "r", "after": payment(amount=5)}
    messages = (avro(4, {"id": 1}), avro(5, created)), ({"id": 1}, snapshot)
    decoded = decode(*messages, debezium=True, registry={"url": server.url})
    assert (totals(decoded), len(decoded.lines)) == ({"cash": 5}, 3)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (framed(3, b""), "only JSON and Avro"),
        (framed(99, b""), "no schema 99"),
        (framed(7, b"\2" * 500_000), "contains itself"),
        (framed(8, b"\xfe" * 8 + b"\1"), "empty items"),
        (framed(9, b""), "cannot be used"),
        (avro(1, ROW)[:-2], "not Avro of schema 1"),
        (avro(1, ROW) + b"x", "left over"),
        (b"\0\0", "header"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_message_that_its_schema_cannot_read_is_rejected(server, message, cause):
    assert cause in only_rejection(decode(message, registry={"url": server.url})).reason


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
