from collections import Counter
from decimal import Decimal as D

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledgerwatch.engine.lines import ADD, NO_TIME, PRESUME, REMEMBER, REVERSE
from tests.messages import feed
from tests.messages.feed import encode, lines, ms, only_rejection, payment, totals

DECIMAL = {"field": "amount", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}}
SCHEMA = {"type": "struct", "fields": [{"field": side, "fields": [DECIMAL]} for side in ("before", "after")]}


def decode(*values, **settings):
    return feed.decode(*values, debezium=True, **settings)


def row(amount, account="cash", **more):
    return payment(id=1, amount=amount, account=account) | more


def change(op, before, after, lsn=1, snapshot="false"):
    value = {"op": op, "before": before, "after": after, "source": {"lsn": lsn, "snapshot": snapshot}}
    return {"id": (after or before)["id"]}, value


def wrapped(message):
    key, value = message
    return {"schema": {}, "payload": key}, {"schema": SCHEMA, "payload": value}


@pytest.fixture(params=[wrapped, lambda message: message], ids=["wrapped", "bare"])
def wrap(request):
    return request.param


def test_changes_add_and_reverse(wrap):
    changes = change("c", None, row(10)), change("u", row(10), row(25), 2), change("d", row(25), None, 3)
    decoded = decode(*map(wrap, changes), ({"id": 1}, None), {"schema": None, "payload": None})
    time = ms("2025-11-28T14:03:11Z")
    assert [(line.action, line.amount, line.time) for line in lines(decoded)] == [
        (REMEMBER, 10, NO_TIME),
        (ADD, 10, time),
        (PRESUME, 10, NO_TIME),
        (REVERSE, 10, NO_TIME),
        (REMEMBER, 25, NO_TIME),
        (ADD, 25, time),
        (PRESUME, 25, NO_TIME),
        (REVERSE, 25, NO_TIME),
    ]
    assert (decoded.ignored, decoded.rejected) == (2, [])


def test_a_row_updated_twice_moved_repeated_and_snapshotted_again_equals_the_table(wrap):
    log = [
        change("u", row(10), row(20), 2),
        change("u", row(20), row(10), 3),
        change("u", row(10), row(20), 4),
        change("u", row(20), row(20, "bank"), 5),
    ]
    again = [change("r", None, row(20, "bank"), 9), change("r", None, row(7, id=2), 9)]
    decoded = decode(change("r", None, row(10)), *log, *map(wrap, log), *map(wrap, again))
    assert totals(decoded) == {"bank": 20, "cash": 7}


EDIT = st.tuples(st.integers(1, 3), st.sampled_from("ab-"), st.sampled_from([1, 2, "NaN"]), st.integers(1, 2))


@given(st.lists(EDIT), st.integers(0, 4))
def test_any_history_with_repeats_bad_rows_and_a_missed_start_equals_the_table(edits, missed):
    table, log, sent = {}, [], []

    def snapshot(lsn):
        return [change("r", None, image, lsn) for image in table.values()]

    for lsn, (key, account, amount, day) in enumerate(edits):
        before = table.pop(key, None)
        if account != "-":
            table[key] = row(amount, account, id=key, timestamp=20400 + day)
        if (before or key in table) and lsn >= missed:
            op = "c" if not before else "u" if key in table else "d"
            log.append(change(op, before, table.get(key), lsn))
            sent.append(log[-1])
        if lsn % 7 == 6:
            sent += log[-3:] + snapshot(lsn)
    expected = Counter()
    for image in table.values():
        expected[image["account"]] += image["amount"] if image["amount"] != "NaN" else 0
    assert totals(decode(*sent, *snapshot(len(edits)))) == +expected


def test_a_row_first_met_in_an_update_or_delete_counts_as_it_now_stands():
    decoded = decode(change("u", row(10), row(25)), change("d", row(7, id=2), None, 2))
    assert totals(decoded) == {"cash": 25}


def test_a_mistyped_year_counts_from_its_correction():
    mistyped = row(5, timestamp="2099-11-28")
    decoded = decode(change("c", None, mistyped), change("u", mistyped, row(5), 2))
    assert (totals(decoded), [each.offset for each in decoded.rejected]) == ({"cash": 5}, [0])


def test_an_update_that_spoils_a_row_takes_it_out_and_is_rejected():
    decoded = decode(change("c", None, row(5)), change("u", row(5), row(None), 2))
    assert (totals(decoded), [each.reason for each in decoded.rejected]) == ({}, ["amount is missing"])


@pytest.mark.parametrize(
    "before",
    [
        None,
        {"id": 1},
        {"id": 1, "account": "", "timestamp": 0, "amount": {"scale": 0, "value": "AA=="}},
        {"id": 1, "account": "", "amount": 0, "timestamp": 0, "status": "pending"},
        {"id": 1, "account": "cash", "status": "posted"},  # REPLICA IDENTITY USING INDEX
    ],
)
def test_an_update_without_the_old_row_names_the_remedy(before, wrap):
    decoded = decode(wrap(change("u", before, row(5, status="posted"))), keep={"status": "posted"})
    assert "REPLICA IDENTITY FULL" in only_rejection(decoded).reason


def test_an_old_row_of_only_its_key_is_noticed_when_the_key_holds_the_account():
    _, value = change("u", {"id": 1, "account": "cash"}, row(5))
    assert "REPLICA IDENTITY" in only_rejection(decode(({"id": 1, "account": "cash"}, value))).reason


def test_a_row_counts_from_when_a_filter_keeps_it():
    pending, posted = row(5, status="pending", timestamp=None), row(5, status="posted")
    decoded = decode(change("c", None, pending), change("u", pending, posted, 2), keep={"status": "posted"})
    assert (totals(decoded), decoded.ignored) == ({"cash": 5}, 2)


def test_an_update_of_unmapped_columns_is_ignored():
    decoded = decode(change("u", row(5, note="a"), row(5, note="b")))
    assert (lines(decoded), decoded.ignored) == ([], 1)


def test_encoded_decimals_take_their_scale_from_the_schema_the_value_or_the_settings():
    created = change("c", None, row("z8c="))
    numeric = encode(wrapped(change("c", None, row(1.5)))[1]).replace(b"1.5", b"1E-2")
    assert totals(decode(numeric)) == {"cash": D("0.01")}
    assert totals(decode(wrapped(created))) == {"cash": D("-123.45")}
    assert totals(decode(created, decimal_scale=2)) == {"cash": D("-123.45")}
    assert totals(decode(change("c", None, row({"scale": 3, "value": "z8c="})))) == {"cash": D("-12.345")}
    assert "decimal_scale" in only_rejection(decode(created)).reason


def test_base64_that_looks_like_a_number_is_still_base64():
    created = change("c", None, row("1234"))
    expected = {"cash": D(0xD76DF8 - 2**24) / 100}
    assert totals(decode(wrapped(created))) == totals(decode(created, decimal_scale=2)) == expected


@pytest.mark.parametrize("timestamp", [20420, 1764338591000, 1764338591000000])
def test_epoch_days_milliseconds_and_microseconds_give_the_day(timestamp):
    assert lines(decode(change("r", None, row(1, timestamp=timestamp))))[0].day == "2025-11-28"


def test_a_snapshot_holds_the_clock_until_it_is_over():
    first, last = (change("r", None, row(1), snapshot=phase) for phase in ("true", "last"))
    incremental = change("r", None, row(1), snapshot="incremental")
    running = decode(first)
    assert (running.snapshot, running.snapshot_time) == ("running", ms("2025-11-28T14:03:11Z"))
    assert lines(running)[0].time == NO_TIME
    assert decode(first, last).snapshot == decode(first, change("c", None, row(1))).snapshot == "over"
    assert decode(incremental).snapshot is None


def test_rows_of_one_mysql_statement_are_told_apart():
    def update(index, before, after):
        key, value = change("u", row(before), row(after))
        return key, value | {"source": {"file": "binlog.1", "pos": 4, "row": index}}

    assert totals(decode(update(0, 1, 2), update(1, 2, 1), update(2, 1, 2), update(2, 1, 2))) == {"cash": 2}


def test_a_message_without_a_key_falls_back_on_the_id():
    _, value = change("r", None, row(5))
    assert totals(decode(value, value)) == {"cash": 5}
    assert "no key" in only_rejection(decode(value, id=[])).reason


def test_truncation_and_other_messages_are_rejected():
    assert "truncated" in only_rejection(decode({"op": "t"})).reason
    assert "Debezium change event" in only_rejection(decode(payment())).reason
