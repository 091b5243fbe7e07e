from decimal import Decimal as D

import pytest

from ledgerwatch.engine.lines import ADD, NO_TIME, REVERSE
from tests.messages import feed
from tests.messages.feed import Counting, encode, lines, ms, only_rejection, payment, totals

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
        (ADD, 10, time),
        (REVERSE, 10, NO_TIME),
        (ADD, 25, time),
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


@pytest.mark.parametrize(
    ("events", "total"),
    [
        ([("r", None, 100, 5), ("c", None, 100, 4)], 100),
        ([("r", None, 150, 5), ("u", 100, 150, 4)], 150),
        ([("r", None, 100, 5), ("u", 100, 150, 4)], 150),  # Its transaction committed after the snapshot.
        ([("u", 100, 150, 2), ("c", None, 100, 1)], 150),
        ([("u", 100, 150, None), ("c", None, 100, None)], 150),
        ([("d", 100, None, 2), ("c", None, 100, 1)], 0),
        ([("c", None, 100, 1), ("u", 150, 200, 3)], 200),
        ([("c", None, 100, 1), ("d", 150, None, 3)], 0),
        ([("c", None, 100, 1), ("u", 150, 150, 3)], 150),
        ([("u", 90, 100, 1), ("c", None, 200, 3)], 200),
        ([("c", None, 100, 1), ("r", None, 200, 3)], 200),
    ],
)
@pytest.mark.parametrize("partitions", [1, 2])
def test_a_change_counts_as_its_difference_from_what_was_last_counted(events, total, partitions):
    counting = Counting(debezium=True)
    for at, (op, before, after, lsn) in enumerate(events):
        counting.send(
            change(op, before and row(before), after and row(after), lsn), partition=at % partitions
        )
    assert (sum(counting.totals.values()), counting.rejected) == (total, [])


def test_rows_that_share_a_key_are_told_apart_by_their_ids():
    key = {"account": "cash"}
    rows = [(key, change("r", None, row(100 * number, id=number))[1]) for number in (1, 2, 3)]
    assert totals(decode(*rows, *rows)) == {"cash": 600}
    assert totals(decode(*rows, (key, change("d", row(100), None)[1]), (key, None))) == {"cash": 500}
    assert "map `id`" in only_rejection(decode(rows[0], id=[])).reason


def test_a_tombstone_takes_off_a_row_whose_delete_was_compacted_away():
    assert totals(decode(change("c", None, row(5)), ({"id": 1}, None))) == {}


def test_a_change_replayed_by_another_mysql_server_counts_once():
    def at(message, number, file):
        return message[0], message[1] | {"source": {"gtid": f"3e11fa47:{number}", "file": file, "pos": 4}}

    created, updated = change("c", None, row(100)), change("u", row(100), row(150))
    counting = Counting(debezium=True).send(at(created, 9, "a.000007"), at(created, 9, "b.000001"))
    assert (counting.totals, counting.outcomes) == ({"cash": 100}, {"counted": 1, "duplicate": 1})
    counting.send(at(updated, 10, "a.000007"), at(created, 9, "b.000009"))
    assert counting.totals == {"cash": 150}


def test_changes_count_after_a_restored_database_starts_its_log_again():
    def at(message, lsn, time):
        return message[0], message[1] | {"source": {"lsn": lsn, "ts_ms": ms(time)}}

    created = at(change("c", None, row(100)), 900, "2025-11-28T10:00:00Z")
    assert totals(decode(created, at(change("u", row(100), row(150)), 7, "2025-11-29T10:00:00Z"))) == {
        "cash": 150
    }


def test_a_replayed_update_changes_nothing_and_is_a_duplicate():
    update = change("u", row(100), row(150), 2)
    counting = Counting(debezium=True).send(change("c", None, row(100)), update).send(update)
    assert (lines(counting.admitted), counting.outcomes) == ([], {"counted": 3, "duplicate": 2})


def test_a_corrected_counterparty_is_a_reversal_and_an_addition():
    old, new = row(5, counterparty="Acme"), row(5, counterparty="Apex")
    admitted = Counting(debezium=True).send(change("c", None, old)).send(change("u", old, new, 2)).admitted
    assert [line.action for line in lines(admitted)] == [REVERSE, ADD]
    assert admitted.lines.details["counterparty"].to_pylist() == ["Acme", "Apex"]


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
    update = change("u", row(5, note="a"), row(5, note="b"), 2)
    counting = Counting(debezium=True).send(change("c", None, row(5))).send(update)
    assert (lines(counting.admitted), counting.outcomes.total(), decode(update).ignored) == ([], 1, 1)


def test_encoded_decimals_take_their_scale_from_the_schema_the_value_or_the_settings():
    created = change("c", None, row("z8c="))
    numeric = encode(wrapped(change("c", None, row(1.5)))[1]).replace(b"1.5", b"1E-2")
    assert totals(decode(numeric)) == {"cash": D("0.01")}
    assert totals(decode(wrapped(created))) == {"cash": D("-123.45")}
    assert totals(decode(created, decimal_scale=2)) == {"cash": D("-123.45")}
    assert totals(decode(change("c", None, row({"scale": 3, "value": "z8c="})))) == {"cash": D("-12.345")}
    assert "decimal_scale" in only_rejection(decode(created)).reason


def test_digits_are_base64_only_where_the_schema_or_a_setting_says_so():
    created = change("c", None, row("1234"))
    expected = {"cash": D(0xD76DF8 - 2**24) / 100}
    assert (
        totals(decode(wrapped(created)))
        == totals(decode(created, decimal_scale=2, base64_digits=True))
        == expected
    )
    for amount in "1200", "12.00", "-5":
        refused = only_rejection(decode(change("c", None, row(amount)), decimal_scale=2))
        assert "spells a number, but decimal_scale" in refused.reason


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
