"""Seeded histories of a plain table, sent as Debezium may send them. The lines must equal the table."""

import random
from collections import defaultdict

import pytest

from ledgerwatch.engine.days import to_date
from tests.messages.feed import Counting

ORIGINS = {
    "postgresql": lambda at, server: {"lsn": 10 * at},
    "gtid": lambda at, server: {"gtid": f"u:{at // 3}", "file": f"bin.{9 - server:06}", "pos": at + server},
    "binlog": lambda at, server: {"file": f"bin.{at // 8:06}", "pos": at % 8 // 2, "row": at % 2},
    "sql server": lambda at, server: {"change_lsn": f"0000002a:{at // 4:08x}:{at % 4:04x}"},
    "oracle": lambda at, server: {"scn": str(at // 4)},
    "time": lambda at, server: {"ts_ms": 400 * at},
    "unknown": lambda at, server: {},
}
KEYS = {
    "id": lambda row: {"id": row["id"]},
    "another column": lambda row: {"pk": -row["id"]},
    "account": lambda row: {"account": row["account"]},
    "none": lambda row: None,
}


def random_row(rng, number):
    return {
        "id": number,
        "account": rng.choice("aab"),
        "timestamp": 20400 + rng.randrange(2),
        "amount": rng.choice([1, 1, 2, 30, -30, "NaN"]),
        "status": rng.choice(["posted"] * 5 + ["void"]),
        "memo": rng.choice(["", "", "x"]),
    }


def history(rng, key, length=40):
    """The table after each step, and each step's changes."""
    table, tables, log = {}, [], []
    for _ in range(length):
        number = rng.randrange(1, 5)
        before = table.pop(number, None)
        after = None if before and rng.random() < 0.2 else random_row(rng, number)
        if before and after:
            after = before | {name: value for name, value in after.items() if rng.random() < 0.4}
        if after:
            table[number] = after
        if before and after and key(before) == key(after):
            log.append([("u", before, after)])
        else:
            log.append([change for change in (("d", before, None), ("c", None, after)) if any(change[1:])])
        tables.append(dict(table))
    return tables, log


def sent(rng, tables, log, origin, key):
    """A connector that starts late, crashes, fails over and takes snapshots, before or behind its log."""
    at, server, messages = rng.randrange(4), 0, []

    def emit(op, before, after, step):
        value = {"op": op, "before": before, "after": after, "source": origin(step + 1, server)}
        messages.append((key(after or before), value))
        if op == "d" and key(before):
            messages.append((key(before), None))

    def snapshot(step):
        for row in tables[step].values():
            emit("r", None, row, step)

    reached = at + rng.randrange(3)
    snapshot(reached)
    while at < len(log):
        for change in log[at]:
            emit(*change, at)
        reached, at = max(reached, at), at + 1
        if rng.random() < 0.08:
            at, server = max(at - rng.randrange(6), 0), rng.randrange(2)
        if rng.random() < 0.08:
            reached = min(reached + rng.randrange(3), len(log) - 1)
            snapshot(reached)
    return messages


def compacted(rng, messages):
    last = {str(key): at for at, (key, _) in enumerate(messages)}
    return [one for at, one in enumerate(messages) if at == last[str(one[0])] or rng.random() < 0.5]


def counted(rng, messages):
    feed = Counting(debezium=True, keep={"status": "posted"})
    while messages:
        size = rng.randrange(1, 30)
        batch, messages = messages[:size], messages[size:]
        by_partition = defaultdict(list)
        for key, value in batch:
            by_partition[sum(str(key).encode()) % 2].append((key, value))
        for partition, part in by_partition.items():
            feed.send(*part, partition=partition)
        if rng.random() < 0.3:
            feed.restart()
    return feed.standing


def lines_of(table):
    good = [row for row in table.values() if row["status"] == "posted" and row["amount"] != "NaN"]
    return sorted((row["account"], str(to_date(row["timestamp"])), row["amount"]) for row in good)


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("origin", ORIGINS)
def test_snapshots_changes_and_replays_give_the_table(origin, key):
    for seed in range(4):
        rng = random.Random(f"{origin} {key} {seed}")
        tables, log = history(rng, KEYS[key])
        messages = sent(rng, tables, log, ORIGINS[origin], KEYS[key])
        assert counted(rng, messages) == lines_of(tables[-1]), seed


@pytest.mark.parametrize("origin", [name for name in ORIGINS if name != "unknown"])
def test_a_compacted_topic_gives_the_table(origin):
    for seed in range(8):
        rng = random.Random(f"{origin} {seed}")
        tables, log = history(rng, KEYS["id"])
        messages = compacted(rng, sent(rng, tables, log, ORIGINS[origin], KEYS["id"]))
        assert counted(rng, messages) == lines_of(tables[-1]), seed


@pytest.mark.parametrize("origin", ["postgresql", "binlog", "sql server"])
def test_unkeyed_changes_give_the_table_in_any_order(origin):
    for seed in range(8):
        rng = random.Random(f"{origin} {seed}")
        tables, log = history(rng, KEYS["none"])
        messages = [
            (None, {"op": op, "before": before, "after": after, "source": ORIGINS[origin](at + 1, 0)})
            for at, ((op, before, after),) in enumerate(log)
        ]
        messages += rng.sample(messages, 10)
        rng.shuffle(messages)
        assert counted(rng, messages) == lines_of(tables[-1]), seed
