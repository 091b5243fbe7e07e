import base64
import random
from decimal import Decimal as D

import pytest
from google.protobuf import descriptor_pool, message_factory, timestamp_pb2, wrappers_pb2
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.text_format import Parse
from google.type import date_pb2, money_pb2

from tests.messages.feed import decode, lines, only_line, only_rejection, totals
from tests.messages.registry import serve
from tests.messages.test_registry import framed

SCALARS = ("string", "bytes", "int32", "int64", "uint32", "float")


def message(name, more="", /, **fields):
    def field(number, name, kind):
        label = "REPEATED" if kind.endswith("[]") else "OPTIONAL"
        kind = kind.removesuffix("[]")
        typed = f"type: TYPE_{kind.upper()}" if kind in SCALARS else f'type_name: "{kind}"'
        return f'field {{ name: "{name}" number: {number} label: LABEL_{label} {typed} }}'

    return (
        f'{{ name: "{name}" {more} {" ".join(field(n, *one) for n, one in enumerate(fields.items(), 1))} }}'
    )


def file(name, package, imports, *messages, more=""):
    types = " ".join(f"message_type {one}" for one in messages)
    text = f'name: "{name}" package: "{package}" syntax: "proto3" {types} {more}'
    return Parse(text, FileDescriptorProto(dependency=imports))


KNOWN = [
    FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)
    for module in (timestamp_pb2, wrappers_pb2, date_pb2, money_pb2)
]
KNOWN.append(
    file(
        "confluent/type/decimal.proto",
        "confluent.type",
        [],
        message("Decimal", value="bytes", precision="uint32", scale="int32"),
    )
)
KNOWN.append(file("confluent/meta.proto", "confluent", []))
SIDE = 'enum_type { name: "Side" value { name: "DEBIT" number: 0 } value { name: "CREDIT" number: 1 } }'
SIDES = file("side.proto", "erp", [], more=SIDE)
LEGS = file("leg.proto", "erp", ["side.proto"], message("Leg", gl="string", side="Side", cents="int64"))
ENTRY = message("Entry", id="string", timestamp=".google.type.Date", legs=".erp.Leg[]")
PAYMENT = message(
    "Payment",
    account="string",
    timestamp=".google.protobuf.Timestamp",
    amount=".confluent.type.Decimal",
    total=".google.type.Money",
    rough="float",
    memo=".google.protobuf.StringValue",
    expires=".google.protobuf.Timestamp",
    refund="Payment",
)
CHANGE = message("Change", f"nested_type {ENTRY}", op="string", before="Payment", after="Payment")
BANK = file("bank.proto", "bank", [*(one.name for one in KNOWN), "leg.proto"], PAYMENT, CHANGE)
POOL = descriptor_pool.DescriptorPool()
for each in (*KNOWN, SIDES, LEGS, BANK):
    POOL.Add(each)
USUAL = {
    "account": "cash",
    "timestamp": {"seconds": 1764338591, "nanos": 5_000_000},
    "amount": {"value": (-12345).to_bytes(2, signed=True), "scale": 2},
}


def written(name="Payment", indexes=b"\0", /, **values):
    kind = message_factory.GetMessageClass(POOL.FindMessageTypeByName(f"bank.{name}"))
    return framed(1, indexes + kind(**values).SerializeToString())


def answer(descriptor, *references):
    return {
        "schemaType": "PROTOBUF",
        "schema": base64.b64encode(descriptor.SerializeToString()).decode(),
        "references": [{"name": f"{name}.proto", "subject": name, "version": 1} for name in references],
    }


AS_TEXT = {"schemaType": "PROTOBUF", "schema": 'syntax = "proto3";'}
ANSWERS = {
    "/schemas/ids/1": AS_TEXT,
    "/schemas/ids/1?format=serialized": answer(BANK, "leg"),
    "/schemas/ids/2": AS_TEXT,
    "/schemas/ids/2?format=serialized": AS_TEXT,
    "/subjects/leg/versions/1?format=serialized": answer(LEGS, "side"),
    "/subjects/side/versions/1?format=serialized": answer(SIDES),
}


@pytest.fixture
def read():
    with serve(ANSWERS) as server:
        yield lambda *messages, **source: decode(*messages, registry={"url": server.url}, **source)


def test_a_message_is_read_by_its_schema(read):
    decoded = read(written(**USUAL, memo={"value": "rent"}, expires={"seconds": 2**62}, refund=USUAL))
    line = only_line(decoded)
    assert (line.account, line.amount, line.time) == ("cash", D("-123.45"), 1764338591005)
    assert decoded.lines.details["memo"].to_pylist() == ["rent"]


def test_money_and_short_floats_keep_their_digits(read):
    total = {"currency_code": "USD", "units": -90071992547409, "nanos": -930_000_000}
    payment = written(**USUAL, total=total, rough=129.9)
    assert totals(read(payment, amount="total.amount", currency="total.currency_code")) == {
        "cash USD": D("-90071992547409.93")
    }
    assert totals(read(payment, amount="rough")) == {"cash": D("129.9")}


def test_a_nested_type_with_references_gives_lines_and_an_unsent_field_has_its_default(read):
    legs = [{"gl": "a", "cents": 80}, {"gl": "b", "side": "CREDIT", "cents": 80}, {"gl": "c"}]
    entry = written("Change.Entry", b"\4\2\0", timestamp={"year": 2025, "month": 3, "day": 9}, legs=legs)
    decoded = read(entry, account="legs[].gl", amount="legs[].cents", direction="legs[].side")
    assert [(line.account, line.day, line.amount) for line in lines(decoded)] == [
        ("a", "2025-03-09", 80),
        ("b", "2025-03-09", -80),
        ("c", "2025-03-09", 0),
    ]


def test_change_events_may_be_protobuf(read):
    created = written("Change", b"\2\2", op="c", after=USUAL)
    moved = written("Change", b"\2\2", op="u", before=USUAL, after=USUAL | {"account": "bank"})
    assert totals(read((b"1", created), (b"1", moved), debezium=True)) == {"bank": D("-123.45")}


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (written(account="cash", timestamp=USUAL["timestamp"]), "amount is missing"),
        (written(**USUAL)[:-1], "not Protobuf of schema 1"),
        (written("Payment", b"\2\x10", **USUAL), "not Protobuf of schema 1"),
        (written("Payment", b"\2\1", **USUAL), "indexes of its type"),
        (framed(1, b"\4\2\0" + b"\x1a\0" * 600_000), "more than 2,000,000 values"),
        (framed(2, b"\0"), "format=serialized"),
    ],
    ids=range(6),
)
def test_a_message_that_cannot_be_read_is_rejected(read, value, cause):
    assert cause in only_rejection(read(value)).reason


def test_damaged_protobuf_never_raises(read):
    rng, whole = random.Random(0), written(**USUAL)
    cuts = [rng.randrange(5, len(whole)) for _ in range(1000)]
    decoded = read(*(whole[:at] + rng.randbytes(rng.randrange(3)) + whole[at + 1 :] for at in cuts))
    assert len(decoded.lines) + len(decoded.rejected) == 1000
    assert len(decoded.lines) > 20 < len(decoded.rejected)
