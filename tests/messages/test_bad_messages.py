import pytest

from ledgerwatch.ingest.messages.documents import MAX_DEPTH, MAX_MESSAGE_BYTES
from ledgerwatch.ingest.messages.shape import MAX_LINES
from tests.messages.feed import decode, encode, lines, only_line, only_rejection, payment


def nested(depth):
    return encode(payment(memo="@")).replace(b'"@"', b"[" * (depth - 1) + b"]" * (depth - 1))


BAD = {
    "bad JSON": (b'{"account": ', "malformed", "not JSON"),
    "empty": (b"", "malformed", "not JSON"),
    "two documents": (encode(payment()) + b"\n" + encode(payment()), "malformed", "not JSON"),
    "an array": ([payment()], "malformed", "got `array`"),
    "Latin-1": (encode(payment()).replace(b"cash", b"caf\xe9"), "malformed", "UTF-8"),
    "half a surrogate": (payment(account="\ud800"), "malformed", "not JSON"),
    "bare NaN": (payment(amount=float("nan")), "malformed", "not JSON"),
    "5,000 digits": (encode(payment(amount="@")).replace(b'"@"', b"9" * 5000), "malformed", "out of range"),
    "NaN": (payment(amount="NaN"), "amount", "amount: 'NaN' is not a number"),
    "true": (payment(amount=True), "amount", "amount: true is not a number"),
    "a comma": (payment(amount="1,50"), "amount", "is not a number"),
    "no amount": (payment(amount=None), "amount", "amount is missing"),
    "too much": (payment(amount=10**18), "amount", "past the limit"),
    "a wild exponent": (payment(amount="1e999"), "amount", "past the limit"),
    "base64": (payment(amount="z8c="), "amount", "set decimal_scale"),
    "no account": (payment(account=...), "account", "account is missing"),
    "an object": (payment(account={"a": 1}), "account", "neither text nor a number"),
    "an escape": (payment(account="a\x1bb"), "account", "control character"),
    "a long name": (payment(account="é" * 121), "limit", "over 240 bytes"),
    "a list as id": (payment(id=[1]), "id", "neither text nor a number"),
    "no time": (payment(timestamp=...), "date", "timestamp is missing"),
    "30 February": (payment(timestamp="2025-02-30T00:00:00Z"), "date", "ISO 8601"),
    "a local date": (payment(timestamp="11/28/2025"), "date", "ISO 8601"),
    "time zero": (payment(timestamp=0), "date", "before 1980"),
    "2099": (payment(timestamp="2099-01-01T00:00:00Z"), "date", "over 400 days after"),
    "bad posted_at": (payment(posted_at="soon"), "date", "posted_at: 'soon'"),
    "too deep": (nested(MAX_DEPTH + 1), "limit", "deeper than 200"),
    "far too deep": (b"[" * 1_000_000, "limit", "deeper than 200"),
    "too long": (payment(memo="x" * MAX_MESSAGE_BYTES), "limit", "the limit is 8,388,608"),
    "Avro": (b"\0\0\0\0\1\x08cash", "schema", "registry.url"),
}


@pytest.mark.parametrize("case", BAD)
def test_only_the_bad_message_is_rejected_with_its_place_and_cause(case):
    value, code, cause = BAD[case]
    decoded = decode(payment(id=1), value, payment(id=2), topic="bank")
    (rejected,) = decoded.rejected
    assert (rejected.code, rejected.topic, rejected.partition, rejected.offset) == (code, "bank", 3, 1)
    assert cause in rejected.reason
    assert len(rejected.reason) < 200 and len(rejected.content) <= 1003
    assert [(line.place, line.day) for line in lines(decoded)] == [(0, "2025-11-28"), (2, "2025-11-28")]
    assert (decoded.lines.names, decoded.ignored) == (["cash"], 0)


def test_null_values_are_ignored():
    decoded = decode(None, payment(), b"null")
    assert (only_line(decoded).place, decoded.ignored) == (1, 2)


def test_halves_of_a_message_do_not_join_up():
    whole = encode(payment())
    assert len(decode(whole[:13], whole[13:]).rejected) == 2


@pytest.mark.parametrize(
    "value",
    [
        nested(MAX_DEPTH),
        payment(memo='\\"' + "[{" * 500),
        payment(memo=[{}] * 500),
        payment(account="é" * 120),
        b"\xef\xbb\xbf" + encode(payment()),
    ],
    ids=["deepest", "brackets in text", "wide", "longest name", "byte-order mark"],
)
def test_a_message_within_the_limits_counts(value):
    assert only_line(decode(value)).id == b"t-1"


def test_entries_have_limits():
    def entry(count, **header):
        return decode(payment(lines=[1] * count, **header), amount="lines[]")

    assert len(entry(MAX_LINES).lines) == MAX_LINES
    assert "the limit is 20,000" in only_rejection(entry(MAX_LINES + 1)).reason
    assert "id is longer than 1,000" in only_rejection(entry(MAX_LINES, id="x" * 10**6)).reason
    assert only_rejection(entry(0)).reason == "lines[0] is missing"
