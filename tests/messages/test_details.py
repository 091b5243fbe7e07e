import pytest

from ledgerwatch.ingest.source import Source
from tests.messages.feed import decode, encode, lines, payment
from tests.messages.test_debezium import change, row


def details(decoded):
    assert decoded.rejected == []
    return {name: column.to_pylist() for name, column in decoded.lines.details.items()}


def test_details_are_read_under_their_own_names_and_only_where_the_batch_has_them():
    decoded = decode(payment(counterparty="Acme", user=17, memo=None, source=" "), payment(journal="j-1"))
    assert details(decoded) == {"journal": ["", "j-1"], "counterparty": ["Acme", ""], "user": ["17", ""]}
    assert details(decode(payment())) == {}


def test_details_and_further_dimensions_can_be_mapped_or_turned_off():
    message = payment(vendor={"name": "Acme", "tags": ["uk", "b2b"]}, site={"region": "north"}, memo="x")
    mapping = {"counterparty": "vendor.name", "memo": ""}
    assert details(decode(message, dimensions=["site.region"], **mapping)) == {
        "counterparty": ["Acme"],
        "region": ["north"],
    }
    assert details(decode(message, dimensions={"market": "vendor.tags[1]"}, **mapping))["market"] == ["b2b"]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (b'{"a": 1}', ""),
        (b"[1]", ""),
        (b"true", "true"),
        (b"1.10", "1.10"),
        (b"9" * 5000, ""),
        (b'"caf\xe9"', "caf\ufffd"),
        (b'" a\\u0000\\n b "', "a b"),
        (b'"%b"' % (b"x" * 5000), "x" * 500),
    ],
    ids=range(8),
)
def test_an_odd_detail_rejects_nothing(written, read):
    odd = encode(payment(memo="?")).replace(b'"?"', written)
    assert details(decode(odd, payment(memo="rent"))) == {"memo": [read, "rent"]}


def test_a_detail_whose_path_does_not_fit_is_blank():
    assert details(decode(payment(vendor="Acme"), counterparty="vendor.name")) == {}
    decoded = decode(payment(source={"gl": "bank"}, user="ann"), account=["source.gl", "user"])
    assert (details(decoded), lines(decoded)[0].account) == ({"user": ["ann"]}, "bank:ann")


def test_a_line_has_its_own_detail_or_else_that_of_its_entry():
    legs = [{"gl": "a", "amount": 1, "memo": "own"}, {"gl": "x", "amount": 0}, {"gl": "b", "amount": -1}]
    mapping = {"account": "lines[].gl", "amount": "lines[].amount", "ignore": {"lines[].gl": "x"}}
    decoded = decode(payment(lines=legs, memo="shared " * 400), **mapping)
    assert [memo[:6] for memo in details(decoded)["memo"]] == ["own", "shared"]
    assert details(decoded)["journal"] == ["t-1", "t-1"]


def test_a_changed_row_has_the_details_of_its_image():
    decoded = decode(change("r", None, row(5) | {"counterparty": "Acme"}), debezium=True)
    assert details(decoded) == {"counterparty": ["Acme"]}


@pytest.mark.parametrize(
    "settings",
    [{"memo": "lines[].memo"}, {"dimensions": ["a.x", "b.x"]}, {"dimensions": list("abcdefghijklmnopq")}],
)
def test_details_that_cannot_be_read_as_mapped_are_refused_at_the_start(settings):
    with pytest.raises(ValueError, match=r"array of lines|end alike|20 dimensions"):
        Source(**settings)
