"""Stores totals, keeps their earlier revisions, and keeps the months in step with them."""

import secrets

import msgspec
import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, bindparam, delete, func, select
from xxhash import xxh3_64_intdigest

from ledgerwatch.database import bulk, marks, schema
from ledgerwatch.database.schema import ESTIMATES, HISTORY, SUMS
from ledgerwatch.database.share import Share
from ledgerwatch.database.totals import SCORED, Context
from ledgerwatch.engine import money
from ledgerwatch.engine.days import month_start, to_date
from ledgerwatch.engine.lines import Rows
from ledgerwatch.engine.stored import HINTS, STATUSES, DayTotals

_FORGOTTEN_AT_ONCE = 100_000
_KINDS = dict.fromkeys(ESTIMATES, "f8") | {"hints": f"S{HINTS.itemsize}"}
ROW = np.dtype([(column.name, _KINDS.get(column.name, "i8")) for column in schema.totals.c], align=True)


def to_rows(record: DayTotals, ids: NDArray[np.int32], contexts: dict[int, str]) -> Rows:
    """Of dtype ROW. Adds the contexts that they refer to."""
    given, rows = record.rows, np.zeros(len(ids), ROW)
    rows["day"], rows["series"] = record.day, ids
    for name in "revision", "count", "status":
        rows[name] = given[name]
    _set_money(rows, given["debits"], -given["credits"])
    scored = given["status"] == SCORED
    for name in ESTIMATES:
        rows[name] = np.where(scored & np.isfinite(given[name]), given[name], np.nan)
    for name in "rule", "flagged", "fallback", "version":
        rows[name] = given[name].astype(np.int64) * scored
    rows["hints"][scored] = given["hints"][scored].view(ROW["hints"])
    rows["context"][scored] = _contexts(record, scored, contexts)
    return rows


def _set_money(rows: Rows, debits: money.Limbs, credits: money.Limbs) -> None:
    rows["debits_high"], rows["debits_low"] = money.carry(debits).T
    rows["credits_high"], rows["credits_low"] = money.carry(credits).T


def _contexts(record: DayTotals, scored: Rows, contexts: dict[int, str]) -> list[int]:
    pairs = np.empty(scored.sum(), [("thresholds", record.rows.dtype["thresholds"]), ("note", "u2")])
    pairs["thresholds"], pairs["note"] = record.rows["thresholds"][scored], record.rows["note"][scored]
    keys, ids = pairs.view(f"V{pairs.itemsize}").tolist(), {}
    for key in set(keys):
        ((thresholds, at),) = np.frombuffer(key, pairs.dtype)
        # As the user typed them, without the noise of their 32 bits.
        typed = {name: float(str(thresholds[name])) for name in thresholds.dtype.names}
        note = record.notes[at]
        document = msgspec.json.encode(Context(typed, note.events, note.when, note.analogues))
        ids[key] = xxh3_64_intdigest(document) >> 1
        contexts[ids[key]] = document.decode()
    return list(map(ids.__getitem__, keys))


def revise(connection: Connection, given: Rows, contexts: dict[int, str]) -> None:
    """The highest revision stands, in whatever order they come. One that is stored changes nothing."""
    documents: bulk.Columns = {"id": list(contexts), "document": list(contexts.values())}
    bulk.insert(connection, schema.contexts, documents, bulk.KEEP)
    stored = _stored(connection, given)
    rows = joined([stored, given])
    keys, ranks = _keys(rows), np.where(rows["status"] == HISTORY, -1, rows["revision"])
    # Among equal revisions, the one that came first is sorted last.
    order = np.lexsort((-np.arange(len(rows)), ranks, keys))
    keys, ranks, was_stored = keys[order], ranks[order], order < len(stored)
    latest = np.append(keys[1:] != keys[:-1], True)
    earlier = ~latest & np.append(ranks[1:] != ranks[:-1], True) & (ranks >= 0)
    bulk.insert(connection, schema.earlier_totals, bulk.columns_of(rows.take(order[earlier])), bulk.KEEP)
    _replace(connection, rows.take(order[was_stored & ~latest]), rows.take(order[latest & ~was_stored]))


def add(connection: Connection, added: Rows) -> None:
    """Makes new revisions of the stored totals, with these sums added. What was judged of them stands."""
    rows = added.take(np.argsort(_keys(added)))
    sums = np.column_stack([rows[name] for name in SUMS])
    stored = _stored(connection, rows)
    at = np.searchsorted(_keys(rows), _keys(stored))
    sums[at] += np.column_stack([stored[name] for name in SUMS])
    rows["status"] = STATUSES.index("warming-up")
    rows[at] = stored
    _set_money(rows, sums[:, 0:2], sums[:, 2:4])
    rows["count"], rows["revision"] = sums[:, 4], rows["revision"] + 1
    revise(connection, rows, {})


def add_history(connection: Connection, lines: Rows) -> None:
    """Adds lines to the totals of days that are history. A day that was once scored stays as it is.

    In books that were parted, such a day keeps only its verdict: its sums are those of its lines.
    """
    amounts, sign = lines["amount"], lines["action"].astype(np.int64)
    is_credit = amounts[:, :1] < 0
    signed = np.hstack([amounts * ~is_credit, -amounts * is_credit, np.ones_like(is_credit)]) * sign[:, None]
    keys, sums = _sum_by(_keys(lines), signed)
    rows = np.zeros(len(keys), ROW)
    rows["day"], rows["series"], rows["status"] = keys >> 32, keys & 0xFFFFFFFF, HISTORY
    for name in ESTIMATES:
        rows[name] = np.nan
    stored = _stored(connection, rows)
    at, judged = np.searchsorted(keys, _keys(stored)), stored["status"] != HISTORY
    sums[at] += np.column_stack([stored[name] for name in SUMS])
    _set_money(rows, sums[:, 0:2], sums[:, 2:4])
    rows["count"] = sums[:, 4]
    if marks.read(connection, marks.PARTED):
        verdicts = [name for name in ROW.names or () if name not in SUMS]
        rows[verdicts][at], judged = stored[verdicts], np.zeros(len(stored), bool)
    rows = np.delete(rows, at[judged])
    _replace(connection, stored[~judged], rows)
    empty = ~np.any([rows[name] for name in SUMS], axis=0) & (rows["status"] == HISTORY)
    if emptied := rows[["day", "series"]][empty].tolist():
        table = schema.totals
        one = delete(table).where(table.c.day == bindparam("d"), table.c.series == bindparam("s"))
        connection.execute(one, [{"d": day, "s": series} for day, series in emptied])


def forget_history(connection: Connection, share: Share, until: int) -> None:
    """Removes the totals before `until`, but for those that were scored."""
    totals, earlier = schema.totals, schema.earlier_totals
    unscored = (totals.c.day < until) & (totals.c.status != SCORED)
    unscored &= share.has_series(connection, totals.c.series)
    own = select(totals).where(unscored, totals.c.day == earlier.c.day, totals.c.series == earlier.c.series)
    connection.execute(delete(earlier).where(earlier.c.day < until, own.exists()))
    days = connection.scalars(select(schema.days.c.day).where(schema.days.c.day < until)).all()
    step = 1 + _FORGOTTEN_AT_ONCE // (connection.scalar(select(func.max(schema.series.c.id))) or 1)
    for at in range(0, len(days), step):
        some = bulk.among(connection, totals.c.day, days[at : at + step])
        removed = connection.execute(delete(totals).where(some, unscored).returning(totals))
        _roll_up(connection, np.array(list(map(tuple, removed)), ROW), np.zeros(0, ROW))


def await_history(connection: Connection, shared: list[int]) -> None:
    """Takes the sums out of every total. Scored ones of `shared` series stay only as earlier revisions."""
    totals = schema.totals
    for day in connection.scalars(select(schema.days.c.day)).all():
        removed = connection.execute(delete(totals).where(totals.c.day == day).returning(totals))
        old = np.array(list(map(tuple, removed)), ROW)
        scored, is_shared = old["status"] == SCORED, np.isin(old["series"], shared)
        bulk.insert(connection, schema.earlier_totals, bulk.columns_of(old[scored & is_shared]), bulk.KEEP)
        kept = old[scored & ~is_shared]
        for name in SUMS:
            kept[name] = 0
        _replace(connection, old, kept)


def joined(parts: list[Rows]) -> Rows:
    """Several times quicker than concatenating structured rows as they are."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)


def _keys(rows: Rows) -> NDArray[np.int64]:
    return np.asarray(rows["day"].astype(np.int64) << 32 | rows["series"])


def _stored(connection: Connection, rows: Rows) -> Rows:
    keys = np.sort(_keys(rows))
    return np.array(bulk.matching(connection, schema.totals, keys[np.diff(keys, prepend=-1) > 0]), ROW)


def _replace(connection: Connection, old: Rows, new: Rows) -> None:
    days = np.unique(new["day"]).tolist()
    dates = [to_date(day).isoformat() for day in days]
    bulk.insert(connection, schema.days, {"day": days, "date": dates}, bulk.KEEP)
    bulk.insert(connection, schema.totals, bulk.columns_of(new), bulk.replacing(schema.totals))
    _roll_up(connection, old, new)


def _roll_up(connection: Connection, old: Rows, new: Rows) -> None:
    rows = joined([old, new])
    if not len(rows):
        return
    sign = np.repeat([-1, 1], [len(old), len(new)])[:, None]
    days, day_of = np.unique(rows["day"], return_inverse=True)
    keys = np.array([month_start(day) for day in days.tolist()])[day_of] << 32 | rows["series"]
    counts = [*(rows[name] for name in SUMS), rows["status"] == SCORED, rows["flagged"] != 0]
    net = np.column_stack([rows[f"debits_{limb}"] - rows[f"credits_{limb}"] for limb in ("high", "low")])
    estimates = np.column_stack([rows["expected"], money.to_floats(net) - rows["expected"]])
    _, cents = _sum_by(keys, np.nan_to_num(np.rint(estimates * 100)) * sign)
    keys, sums = _sum_by(keys, np.column_stack(counts) * sign)
    changed = sums.any(axis=1) | cents.any(axis=1)
    values = [keys >> 32, keys & 0xFFFFFFFF, *sums.T, *cents.T]
    columns = {name: value[changed] for name, value in zip(schema.months.c.keys(), values, strict=True)}
    bulk.insert(connection, schema.months, columns, bulk.adding(schema.months))
    for month in np.unique(columns["month"]).tolist():
        marks.write(connection, marks.stamp_of(month), secrets.randbits(63))


def _sum_by(keys: NDArray[np.int64], values: Rows) -> tuple[NDArray[np.int64], Rows]:
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    return keys[order[starts]], np.add.reduceat(values[order], starts)
