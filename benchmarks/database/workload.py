"""Seeded records, as the engine would send them."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ledgerwatch.engine import money
from ledgerwatch.engine.days import DAY_MS, to_date
from ledgerwatch.engine.detect.totals.band import Rule, Thresholds
from ledgerwatch.engine.lines import ADD, LINE, Lines
from ledgerwatch.engine.messages import SERIES_PER_MESSAGE, Note
from ledgerwatch.engine.published import Alert, AlertEvent
from ledgerwatch.engine.stored import STATUSES, TOTAL, Announced, Counted, DayTotals

RECORD_LINES = 4000


@cache
def names(accounts: int) -> np.ndarray:
    return np.array([f"{100_000 + number}-account" for number in range(accounts)], object)


def _labels(prefix: str, numbers: np.ndarray) -> pa.StringArray:
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")


def day_of_lines(day: int, accounts: int, count: int, detailed: bool) -> Lines:
    """Journals of two lines, between accounts drawn at random."""
    random, rows = np.random.default_rng(day), np.zeros(count, LINE)
    numbers = day * 10_000_000 + np.arange(count)
    cents = np.repeat(random.lognormal(10, 1, count // 2).astype(np.int64), 2) * np.tile([1, -1], count // 2)
    rows["series"], rows["day"], rows["action"] = random.integers(accounts, size=count), day, ADD
    rows["amount"], rows["place"] = money.from_int64(cents * 10_000), numbers
    rows["time"] = day * DAY_MS + np.sort(random.integers(DAY_MS, size=count))
    rows["id"] = _labels("t-", numbers).to_numpy(zero_copy_only=False)
    details = {}
    if detailed:
        counterparties = (rows["series"] * 7 + random.integers(5, size=count)) % 20_000
        details["journal"], details["memo"] = _labels("J", numbers // 2), _labels("Invoice ", numbers // 2)
        details["counterparty"] = _labels("Supplier ", counterparties)
        details["department"] = _labels("Department ", random.integers(30, size=count))
    return Lines(names(accounts).tolist(), rows, details)


def counted(lines: Lines, size: int = RECORD_LINES) -> Iterator[Counted]:
    for start in range(0, len(lines), size):
        part = lines.take(slice(start, start + size))
        yield Counted(part, np.zeros(len(part), np.uint8))


def totals(lines: Lines, flagged_share: float = 0.0002) -> np.ndarray:
    """Of dtype TOTAL, for each of the names. The largest few are flagged."""
    rows, found = lines.rows, np.zeros(len(lines.names), TOTAL)
    is_credit = rows["amount"][:, 0] < 0
    for side, own in ("debits", ~is_credit), ("credits", is_credit):
        np.add.at(found[side], rows["series"][own], rows["amount"][own])
        found[side] = money.carry(found[side])
    found["count"] = np.bincount(rows["series"], minlength=len(found))
    found["revision"], found["status"], found["version"] = 1, STATUSES.index("scored"), 0xC0FFEE << 40
    net = money.to_floats(found["debits"] + found["credits"])
    found["expected"] = np.random.default_rng(int(rows["day"][0])).normal(0, 40, len(found))
    found["eventless"], found["scale"] = found["expected"], 363.25
    found["lower"], found["upper"] = found["expected"] - 2500, found["expected"] + 2500
    found["materiality"] = np.abs(net - found["expected"]) / found["scale"]
    found["flagged"] = net > np.quantile(net, 1 - flagged_share)
    found["rule"] = np.where(found["flagged"], Rule.LONE_DAY, Rule.INSIDE_BAND)
    for name, value in Thresholds():
        found["thresholds"][name] = value
    return found


def closed(day: int, rows: np.ndarray) -> Iterator[DayTotals]:
    for start in range(0, len(rows), SERIES_PER_MESSAGE):
        part = slice(start, start + SERIES_PER_MESSAGE)
        yield DayTotals(day, names(len(rows))[part].tolist(), rows[part], [Note()])


def alerts(day: int, rows: np.ndarray) -> Iterator[Announced]:
    """One for each flagged total, which opens and closes."""
    for at in np.flatnonzero(rows["flagged"]).tolist():
        row, account, name = rows[at], names(len(rows))[at], f"{day:08x}{at:08x}"
        debits, credits = money.to_ints(row["debits"])[0], -money.to_ints(row["credits"])[0]
        figures = {edge: money.estimate(row[edge]) for edge in ("lower", "expected", "upper")}
        figures |= {"debits": money.text(debits), "credits": money.text(credits), "count": int(row["count"])}
        figures |= {"actual": money.text(debits - credits), "materiality": float(row["materiality"])}
        about = {"alert": name, "account": account, "start": to_date(day), "end": to_date(day), "events": []}
        about |= {"direction": "above", "severity": ("minor", "moderate", "major")[at % 3], "largest": []}
        about |= {"summary": f"{account} was {figures['actual']}, where {figures['expected']} was expected."}
        for revision, change in enumerate(["opened", "closed"], 1):
            data = Alert(revision=revision, owner=f"team-{at % 12}", check="day-total", **about, **figures)
            envelope = {"id": f"{name}-{revision}", "subject": name, "type": f"ledgerwatch.alert.{change}"}
            yield Announced(AlertEvent(**envelope, time=f"{to_date(day + revision)}T00:00:00Z", data=data))
