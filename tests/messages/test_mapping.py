from decimal import Decimal as D

import pytest
from pydantic import ValidationError

from ledgerwatch.ingest.names import account_name
from ledgerwatch.ingest.source import Source
from tests.messages.feed import decode, lines, ms, only_line, only_rejection, payment, totals

ENTRY = {"account": "lines[].account", "amount": "lines[].amount"}


def entry(*legs, **header):
    return payment(account=..., amount=..., lines=list(legs), **header)


def with_number(literal):
    return b'{"account": "cash", "timestamp": "2025-11-28", "amount": %s}' % literal.encode()


def test_the_default_shape_needs_no_settings():
    line = only_line(decode(payment(memo={"any": ["thing"]})))
    assert line[:4] == ("cash", "", "2025-11-28", D("129.90"))
    assert line[5:] == (ms("2025-11-28T14:03:11Z"), 0, 1, b"t-1")


def test_a_tenth_and_two_tenths_are_three_tenths():
    assert totals(decode(with_number("0.1"), with_number("0.2"))) == {"cash": D("0.3")}


@pytest.mark.parametrize(
    ("literal", "amount"),
    [
        ("90071992547409.93", "90071992547409.93"),
        ("-999999999999999999.999999", "-999999999999999999.999999"),
        ("999999999999.999999", "999999999999.999999"),
        ("12", "12"),
        ("1.5E3", "1500"),
        ("0.30000000000000004", "0.3"),
        ('" +7.50 "', "7.5"),
        ('"-0.000001"', "-0.000001"),
    ],
)
def test_no_digit_of_an_amount_is_lost(literal, amount):
    assert only_line(decode(with_number(literal))).amount == D(amount)


def test_paths_reach_into_objects_arrays_and_dotted_names():
    message = {
        "data": {"ref": 7, "legs": [{"gl": "x"}, {"gl": 4000}], "net.amount": "5", "value date": 20420}
    }
    paths = {"id": "data.ref", "account": "data.legs[1].gl", "amount": r"data.net\.amount"}
    line = only_line(decode(message, timestamp="data.value date", **paths))
    assert (line.account, line.day, line.amount, line.id) == ("4000", "2025-11-28", 5, b"7")


def test_an_account_joins_fields_and_only_a_marked_one_may_be_empty():
    decoded = decode(
        payment(entity="us", gl="0010", centre="web"),
        payment(entity="us", gl=10),
        payment(entity="us", centre="web"),
        account=["entity", "gl", "centre?"],
    )
    assert [line.account for line in lines(decoded)] == ["us:0010:web", "us:10:"]
    assert [rejected.reason for rejected in decoded.rejected] == ["gl is missing"]


def test_one_account_in_two_currencies_is_two_series():
    messages = (
        payment(currency="USD"),
        payment(currency="eur"),
        payment(id=2, account="cash ", currency="EUR"),
    )
    assert totals(decode(*messages)) == {"cash USD": D("129.9"), "cash EUR": D("259.8")}


@pytest.mark.parametrize("account", [" petty  cash", "petty\u00a0cash\t", "cafe\u0301", "0010"])
def test_an_account_is_spelled_as_a_file_would_spell_it(account):
    assert only_line(decode(payment(account=account))).account == account_name(account)


def test_minor_units_follow_the_currency():
    messages = [payment(amount=1999, currency=code) for code in ("usd", "JPY", "KWD", "BTC")]
    assert totals(decode(*messages, minor_units=True, decimals={"btc": 8})) == {
        "cash USD": D("19.99"),
        "cash JPY": 1999,
        "cash KWD": D("1.999"),
        "cash BTC": D("0.00002"),
    }


def test_minor_units_are_never_guessed():
    assert '"BTC"' in only_rejection(decode(payment(amount=1, currency="BTC"), minor_units=True)).reason
    assert "no currency" in only_rejection(decode(payment(amount=1), minor_units=True)).reason
    assert "whole" in only_rejection(decode(payment(currency="USD"), minor_units=True)).reason
    assert only_line(decode(payment(amount=-5), minor_units=True, decimals={"*": 2})).amount == D("-0.05")


def test_each_line_of_an_entry_is_signed_by_its_direction():
    message = entry(
        {"account": "cash", "amount": "100", "side": "DEBIT"},
        {"account": "sales", "amount": "80", "side": "Cr"},
        {"account": "tax", "amount": 20, "side": "credit"},
    )
    decoded = decode(message, direction="lines[].side", **ENTRY)
    assert totals(decoded) == {"cash": 100, "sales": -80, "tax": -20}


def test_directions_can_be_any_values():
    settings = {"direction": "out", "debit_values": False, "credit_values": [True, 50]}
    decoded = decode(*(payment(amount=1, out=out) for out in (False, True, 50, "debit")), **settings)
    assert [line.amount for line in lines(decoded)] == [1, -1, -1]
    assert "neither debit_values nor credit_values" in decoded.rejected[0].reason


def test_debit_and_credit_fields_give_one_signed_line():
    sides = [("10.5", None), ("", 3), (7, "2"), (None, " ")]
    decoded = decode(*(payment(dr=dr, cr=cr) for dr, cr in sides), debit="dr", credit="cr")
    assert [line.amount for line in lines(decoded)] == [D("10.5"), -3, 5]
    assert [rejected.offset for rejected in decoded.rejected] == [3]


def test_a_setting_flips_the_sign():
    assert only_line(decode(payment(), flip_sign=True)).amount == D("-129.9")


def test_filters_ignore_lines_however_unreadable():
    decoded = decode(
        payment(status="POSTED"),
        payment(status="pending", amount=None),
        payment(status="posted", test=True),
        {"heartbeat": 1},
        keep={"status": ["posted", "settled"]},
        ignore={"test": True},
    )
    assert (only_line(decoded).place, decoded.ignored) == (0, 3)


def test_an_entry_with_one_bad_line_is_rejected_whole():
    legs = {"account": "a", "amount": 1}, {"account": "skip"}, {"account": "b", "amount": "x"}
    decoded = decode(entry(*legs), ignore={"lines[].account": "skip"}, **ENTRY)
    assert only_rejection(decoded).reason == "lines[2].amount: 'x' is not a number"
    assert decoded.ignored == 0


def test_the_same_transaction_twice_counts_once():
    assert totals(decode(payment(), payment(amount=129.9))) == {"cash": D("129.9")}


def test_equal_payments_without_ids_all_count_as_may_lines_that_share_an_id():
    assert totals(decode(payment(id=...), payment(id=...), payment(id=""))) == {"cash": D("389.7")}
    assert totals(decode(payment(), payment(amount=1), payment(account="b"), repeated_ids="add")) == {
        "cash": D("130.9"),
        "b": D("129.9"),
    }
    twins = entry({"account": "a", "amount": 1}, {"account": "a", "amount": 1})
    assert totals(decode(twins, twins, **ENTRY)) == {"a": 2}


def test_ids_are_told_apart_by_source_by_part_and_past_what_is_shown():
    long = "x" * 50
    parts = [("a/b", "c"), ("a", "b/c"), (long, "1"), (long, "2")]
    messages = [payment(batch=batch, row=row) for batch, row in parts]
    found = [lines(decode(*messages, id=["batch", "row"], name=name)) for name in ("bank", "erp")]
    assert len({line.fingerprint for each in found for line in each}) == 8


def test_fingerprints_never_change_because_workers_store_them():
    assert only_line(decode(payment())).fingerprint == 15592259780002357738


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"debit": "dr"}, "go together"),
        ({"debit": "dr", "credit": "cr", "amount": "net"}, "take the place"),
        ({"amount": "a..b"}, "not a field path"),
        ({"amount": ""}, "not a field path"),
        ({"amount": "a[].x", "account": "b[].x"}, "the same array"),
        ({"amount": "a[].x", "account": "a[0].y"}, "as an array"),
        ({"account": "lines[].account"}, "amount must come from the array"),
        ({"currency": "amount.currency"}, "another path goes through it"),
        ({"zone": "EST-ish"}, "not a time zone"),
        ({"decimals": {"BTC": 8}}, "needs `minor_units"),
        ({"acount": "a"}, "Extra inputs"),
    ],
)
def test_a_mapping_that_cannot_work_is_refused(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        Source(**settings)
