import random
from collections import Counter

from sqlalchemy import func, select

from ledgerwatch.database import lines, open_url, schema, write_lines
from ledgerwatch.engine.lines import ADD, REVERSE, series_name
from ledgerwatch.engine.stored import HistoryBegins, Settled
from tests.database.contents import contents
from tests.database.records import DAY, amounts, counted, line, lines_of, total


def batches(database):
    with database.reading() as connection:
        return connection.scalar(select(func.count(schema.line_blocks.c.batch.distinct())))


def test_a_line_keeps_every_detail_whatever_its_name_or_text(database):
    details = {"memo": "naïve \0 'text'", "day": "Monday", "id": "x"}
    odd = line("a\\b{c,\"'%s", "-0.000001", id="é" * 20) | {"details": details}
    database.write([counted(line(odd["name"], "1")), counted(odd)])
    found = lines_of(database, odd["name"])
    assert amounts(found) == ["1.00", "-0.000001"]
    assert found.rows["id"].tolist() == [b"", ("é" * 20).encode()]
    assert {name: column.to_pylist() for name, column in found.details.items()} == {
        name: ["", text] for name, text in details.items()
    }


def test_a_reversal_cancels_one_earlier_line_and_prefers_its_own_details(database):
    paid = [line("rent", "5", memo=memo) for memo in ("a", "b", "b", "c")]
    database.write([counted(line("rent", "5", action=REVERSE), *paid, line("fees", "5"))])
    database.write([counted(line("rent", "5", action=REVERSE, memo="b"), line("rent", "5", action=REVERSE))])
    database.write([counted(line("rent", "5", action=REVERSE, id="other"))])
    assert lines_of(database, "rent").detail("memo").to_pylist() == ["b", "c"]
    assert amounts(lines_of(database, "fees")) == ["5.00"]


def test_a_journal_is_read_with_its_other_side(database):
    euros = series_name("cash", "EUR")
    posted = [line("rent", "5", journal="J1"), line(euros, "-5", DAY + 1, journal="J1"), line("fees", "9")]
    posted += [
        line("fees", "7", journal="J1"),
        line("fees", "8", journal="J2"),
        line("tax", "1", journal="J2"),
    ]
    database.write([counted(*posted), counted(line("fees", "7", action=REVERSE))])
    with database.reading() as connection:
        found = lines.of_journals(connection, ["J1", ""], DAY, DAY + 1)
    assert [found.names[at] for at in found.rows["series"]] == ["rent", euros]
    assert amounts(found) == ["5.00", "-5.00"]


def test_a_reversal_in_another_journal_takes_nothing_from_this_one(database):
    twins = [line("rent", "5", journal="J1"), line("rent", "5", journal="J2")]
    database.write([counted(*twins, line("rent", "5", action=REVERSE, journal="J2"))])
    with database.reading() as connection:
        assert amounts(lines.of_journals(connection, ["J1"], DAY, DAY)) == ["5.00"]


def test_a_quiet_feed_leaves_few_batches_and_a_closed_day_one(database):
    for second in range(1, 41):
        database.write([counted(line("rent", str(second)))])
    assert batches(database) == 10  # twice sixteen were merged
    database.write([Settled(DAY)])
    assert batches(database) == 1
    assert amounts(lines_of(database, "rent")) == [f"{second}.00" for second in range(1, 41)]


def test_merging_a_day_of_writes_rewrites_each_line_only_a_few_times():
    sizes, stored, rewritten, most = random.Random(1), [], 0, 0
    written = [int(sizes.paretovariate(1.2)) for _ in range(20_000)]
    for number, size in enumerate(written):
        stored.append((number, size))
        if due := write_lines.due(stored):
            stored[-len(due) :] = [(due[0][0], sum(size for _, size in due))]
            rewritten += stored[-1][1]
        most = max(most, len(stored))
    assert most < 60
    assert rewritten < 8 * sum(written)


def test_what_is_stored_does_not_depend_on_how_the_writes_were_cut(database, tmp_path, monkeypatch):
    monkeypatch.setattr(write_lines, "BLOCK_LINES", 5)
    monkeypatch.setattr(write_lines, "MERGED_BATCHES", 3)
    chance, standing, records = random.Random(2), [], []
    for step in range(150):
        name, day = chance.choice("abcdef"), DAY + chance.randrange(-12, -7)
        if step == 20:
            records.append(HistoryBegins(DAY - 10))
            standing = [one for one in standing if one["day"] >= DAY - 10]
        elif chance.random() < 0.3:
            records.append(total(name, str(step), day=day, revision=step, expected=step / 7))
        elif standing and chance.random() < 0.3:
            records.append(counted(standing.pop(chance.randrange(len(standing))) | {"action": REVERSE}))
        else:
            standing += [line(name, str(chance.randrange(-3, 4)), day, ADD, memo=str(step % 2))] * 2
            records.append(counted(*standing[-2:]))
    with open_url(tmp_path / "whole.db") as whole:
        whole.write(records, "log", None, 1)
        for start in range(0, len(records), 4):
            database.write(records[start : start + 4], "log", start or None, start + 4)
        assert contents(database) == contents(whole)
    for name in "abcdef":
        found = lines_of(database, name)
        read = zip(found.rows["day"].tolist(), amounts(found), found.detail("memo").to_pylist(), strict=True)
        own = [one for one in standing if one["name"] == name]
        assert Counter(read) == Counter((o["day"], f"{o['amount']}.00", o["details"]["memo"]) for o in own)
