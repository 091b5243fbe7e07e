"""The lines that the checks kept in format 2, as a history for today's checks to learn from.

Each close had a block. One of over 3,000 lines was cut: it held the largest, and sums of the rest.
"""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl
import pyarrow as pa

from ledgerwatch.engine import money
from ledgerwatch.engine.books import frame
from ledgerwatch.engine.books.arrivals import Arrivals
from ledgerwatch.engine.books.bookkeeper import YOUNG_DAYS, Progress
from ledgerwatch.engine.lines import ADD, LINE, NO_TIME, REVERSE, Lines, Rows, series_of
from ledgerwatch.engine.packing import unpack
from ledgerwatch.engine.state import Changes, State
from ledgerwatch.upgrade.records import in_parts, packed_as, restamped


class _Block(msgspec.Struct):
    rows: Rows
    text: dict[str, pa.StringArray]
    cut: float = 0.0


class _Held(NamedTuple):
    """What a block tells of the ledger."""

    is_cut: bool
    columns: set[str]
    currencies: set[str]


def begin(closed: int, saved: Mapping[str, bytes]) -> Changes:
    """Drops the blocks that would mislead, and says what the others have. It comes before `arrived`."""
    days = sorted(int(key.split("/")[1]) for key in saved if key.startswith("kept/") and key.endswith("/0"))
    held = {day: _summary(_block(day, saved)) for day in days}
    recent = [held[day].is_cut for day in days if day <= closed][-YOUNG_DAYS:]
    # A ledger that was usually cut would seem to have grown overnight, so its habits are learned afresh.
    usually_cut = 2 * sum(recent) > len(recent)
    # What is left of a day that has yet to be examined would seem not to balance.
    dropped = {day for day in days if (usually_cut if day <= closed else held[day].is_cut)}
    changes: Changes = {key: None for day in dropped for key in _parts(day, saved)}
    columns = {name for one in held.values() for name in one.columns}
    currencies = {code for day in held.keys() - dropped for code in held[day].currencies}
    return changes | {"books": packed_as(3, Progress(columns=columns, currencies=currencies))}


def arrived(day: int, saved: Mapping[str, bytes]) -> Changes:
    """The records that take the place of one block's."""
    state, lines = State(), _frame(_block(day, saved))
    if len(lines):
        Arrivals(state).put(day, lines)
    return dict.fromkeys(_parts(day, saved)) | state.take_changes()


def _parts(day: int, saved: Mapping[str, bytes]) -> list[str]:
    return in_parts(f"kept/{day}", saved)[1]


def _block(day: int, saved: Mapping[str, bytes]) -> _Block:
    return unpack(restamped(in_parts(f"kept/{day}", saved)[0]), _Block)


def _summary(block: _Block) -> _Held:
    came_late = (block.rows["known"] - block.rows["day"] > 1).any()
    names = block.text["series"].unique().to_pylist() if "series" in block.text else []
    columns = block.text.keys() - {"series"} | ({"posted_at"} if came_late else set())
    return _Held(block.cut > 0, columns, {series_of(name).currency for name in names})


def _frame(block: _Block) -> pl.DataFrame:
    single = np.flatnonzero(~block.rows["summed"])
    if not len(single):
        return frame.concatenate([])
    old, text = block.rows[single], {name: column.take(single) for name, column in block.text.items()}
    rows, series, withdrawn = (
        np.zeros(len(old), LINE),
        text.pop("series").dictionary_encode(),
        old["count"] < 0,
    )
    rows["series"], rows["time"] = series.indices.to_numpy(), NO_TIME
    rows["day"], rows["id"], rows["action"] = old["day"], old["id"], np.where(withdrawn, REVERSE, ADD)
    rows["amount"] = money.carry(np.where(withdrawn[:, None], -old["amount"], old["amount"]))
    return frame.to_frame(Lines(series.dictionary.to_pylist(), rows, text), old["known"] - old["day"])
