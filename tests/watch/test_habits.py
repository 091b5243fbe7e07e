"""A random ledger with edits, exported by random habits, gives its own totals or a clear stop."""

import os
import random
import re
from collections import Counter
from datetime import date, timedelta

import pytest

from ledgerwatch.engine import money
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.lines import Lines
from ledgerwatch.engine.state import State
from ledgerwatch.ingest.files.history import read_history
from ledgerwatch.ingest.files.overlap import history_paths
from ledgerwatch.ingest.overlap.blocks import Blocks
from ledgerwatch.settings import Settings
from ledgerwatch.watch.exports import Exports
from ledgerwatch.watch.ledger import Ledger

SEEDS = int(os.environ.get("LEDGERWATCH_TEST_SEEDS", "12"))
FIRST, MORNINGS, WINDOW = date(2025, 5, 27), 9, 4


class Branch:
    """It changes only what its next export can show, since no reader could know of the rest."""

    def __init__(self, name, rng, columns):
        self.name, self.rng, self.columns = name, rng, columns
        self.habit = rng.choice(["nightly", "window", "month", "whole"])
        self.dated, self.busy = rng.random() < 0.5, rng.choice([1, 3, 10])
        self.rows, self.count = [], 0

    def enter(self, day, today, account=None, amount=None):
        self.count += 1
        self.rows.append(
            {
                "id": f"{self.name}-{self.count}",
                "journal": f"J{self.count}",
                "account": account or self.rng.choice("abcde"),
                "date": day,
                "amount": amount or self.rng.randrange(1, 10**6),
                "entered": today,
            }
        )

    def start(self, today):
        starts = {"nightly": today, "window": today - timedelta(WINDOW - 1), "month": today.replace(day=1)}
        return max(FIRST, starts.get(self.habit, FIRST))

    def live(self, today):
        rng, start = self.rng, self.start(today)
        shown = [row for row in self.rows if row["date"] >= start]
        for row in rng.sample(shown, min(len(shown), rng.randrange(3))):
            change = rng.choice(["amount", "account", "deleted", "date"])
            if change in ("deleted", "date") and self.habit == "window" and row["date"] == start:
                continue  # A window's first day that is emptied looks just like one that it has moved past.
            if change == "deleted":
                self.rows.remove(row)
            else:
                row[change] = {"amount": rng.randrange(1, 10**6), "account": "f", "date": today}[change]
        for _ in range(rng.randrange(self.busy, 2 * self.busy)):
            self.enter(today, today)
        if today.day % 3 == 0:
            self.enter(today, today, "rent", 1200)
        for _ in range(rng.randrange(3)):
            earliest = FIRST - timedelta(200) if self.habit == "nightly" else start
            self.enter(max(earliest, today - timedelta(rng.choice([1, 2, 5, 150]))), today)

    def export(self, folder, today):
        rows = [row for row in self.rows if row["date"] >= self.start(today) or row["entered"] == today]
        self.rng.shuffle(rows)
        path = folder / (f"{self.name}-{today}.csv" if self.dated else f"{self.name}.csv")
        text = [self.columns, *([str(row[column]) for column in self.columns] for row in rows)]
        path.write_text("".join(",".join(cells) + "\n" for cells in text))


def counted(chunks):
    lines = Lines.concatenate(chunks)
    places = lines.rows[["series", "day"]].tolist()
    amounts = money.to_ints(lines.rows["amount"])
    return Counter(
        (lines.names[series], to_date(day), amount // money.MILLION)
        for (series, day), amount in zip(places, amounts, strict=True)
    )


@pytest.mark.parametrize("seed", range(SEEDS))
def test_its_own_totals_or_a_clear_stop_and_a_stop_only_where_a_day_has_a_row_or_two(seed, tmp_path):
    rng = random.Random(seed)
    columns = ["account", "date", "amount", *rng.choice([[], ["journal"], ["id"], ["id", "journal"]])]
    settings = Settings(files={"repeated_ids": rng.choice([None, "replace"])})
    branches = [Branch(name, rng, columns) for name in ["north", "south"][: rng.choice([1, 2])]]
    state, blocks, given = State(), Blocks(), Counter()
    for number in range(MORNINGS):
        for branch in branches:
            branch.live(FIRST + timedelta(number))
            branch.export(tmp_path, FIRST + timedelta(number))
        exports = Exports(state, blocks, settings)
        exports.read(history_paths([tmp_path]), say=lambda text: None)
        exports.settle()
        exports.save()
        assert exports.faults == {}
        if held := exports.succession.held:
            assert re.search("Pass --(overlap|repeated-ids)", held[0].question)
            assert min(branch.busy for branch in branches) == 1, held[0].question
            return
        difference = Ledger(state, blocks).count(exports.succession.standing, settings.rules, 0)
        given += counted(difference.new)
        given.subtract(counted(difference.gone))
        own = Counter((row["account"], row["date"], row["amount"]) for one in branches for row in one.rows)
        assert given == own, (seed, number)
    if all(branch.dated for branch in branches):
        assert counted(read_history(tmp_path, settings.files, settings.days).chunks) == own, seed
