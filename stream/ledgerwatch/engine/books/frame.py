"""Lines as a Polars frame, which is how everything that looks at single lines reads them."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import ArrayLike

from ledgerwatch.engine import money
from ledgerwatch.engine.lines import REVERSE, SEPARATOR, Lines, series_columns
from ledgerwatch.engine.packing import with_constants

SERIES = ("entity", "account", "currency")
_JOINED = pl.concat_str("account", "currency", "entity", separator=SEPARATOR)
SERIES_NAME = _JOINED.str.strip_chars_end(SEPARATOR)
"""As `series_name` gives it."""
TEXTS = ("journal", "counterparty", "reference", "memo", "document_date")
"""The details that every frame has, blank where the ledger lacks them."""
SCHEMA = pl.Schema(
    {
        **dict.fromkeys(SERIES, pl.String),
        "day": pl.Int32,
        "known": pl.Int32,  # the day at whose close it was first known
        "time": pl.Int64,  # when it was booked, or NO_TIME
        "amount": pl.Float64,  # debits are positive. To compare and weigh: totals add up `exact`
        "exact": pl.Int128,  # in millionths
        "id": pl.String,
        "withdrawn": pl.Boolean,  # it takes back a line of the same amount that its source has deleted
        **dict.fromkeys(TEXTS, pl.String),
    }
)
_NONE = SCHEMA.to_frame()
_DIMENSION = "dimension:"
"""Starts the name of a dimension's column, since a user's dimension may have any name."""


def to_frame(lines: Lines, late: ArrayLike = 0) -> pl.DataFrame:
    """`late` is as in `Counted`."""
    rows, (accounts, currencies, entities) = lines.rows, series_columns(lines.names)
    columns = {
        "day": rows["day"],
        "known": rows["day"] + np.asarray(late, np.int32),
        "time": rows["time"],
        "amount": money.to_floats(rows["amount"]),
        "exact": _exact(rows["amount"]),
        "id": _ids(rows["id"]),
        "withdrawn": rows["action"] == REVERSE,
    }
    columns |= {column_of(name): pl.Series(lines.details[name]) for name in sorted(lines.details)}
    constants = {name: "" for name in TEXTS if name not in lines.details}
    for field, values in zip(SERIES, (entities, accounts, currencies), strict=True):
        if values and values.count(values[0]) == len(values):
            constants[field] = values[0]
        else:
            columns[field] = pl.Series(values, dtype=pl.String)[np.ascontiguousarray(rows["series"])]
    names = [*SCHEMA, *(name for name in columns if name not in SCHEMA)]
    return with_constants(pl.DataFrame(columns), constants)[names]


def column_of(detail: str) -> str:
    """Where a frame has this detail. A dimension's column is there only if the ledger has it."""
    return detail if detail in TEXTS else _DIMENSION + detail


def dimensions(lines: pl.DataFrame) -> list[str]:
    return [name.removeprefix(_DIMENSION) for name in lines.columns if name.startswith(_DIMENSION)]


def details_given(lines: pl.DataFrame) -> set[str]:
    return {name for name in (*TEXTS, *dimensions(lines)) if (lines[column_of(name)] != "").any()}


def concatenate(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """A dimension that only some have is blank in the others."""
    if not frames:
        return _NONE.clone()
    if len(frames) == 1:
        return frames[0]
    if all(frame.columns == frames[0].columns for frame in frames):
        return pl.concat(frames)
    return pl.concat(frames, how="diagonal").with_columns(pl.col(f"^{_DIMENSION}.*$").fill_null(""))


def standing(lines: pl.DataFrame) -> pl.DataFrame:
    """Without withdrawals, and the lines that they take back."""
    withdrawals = lines["withdrawn"]
    if not withdrawals.any():
        return lines
    added = lines.filter(~withdrawals)
    return added.filter(~taken_back(added, lines.filter(withdrawals)))


def after_their_lines(lines: pl.DataFrame, waiting: pl.DataFrame) -> pl.DataFrame:
    """A withdrawal does not say when it was booked, and must not be known before the line that it takes."""
    named, sizes = [*SERIES, "day", "exact", "id"], lines.filter("withdrawn")["amount"].implode()
    columns = [*named, "known", "withdrawn"]
    both = pl.concat([waiting.filter(pl.col("amount").is_in(sizes))[columns], lines[columns]])
    known = pl.when("withdrawn").then(pl.col("known").cum_max().over(named)).otherwise("known")
    return lines.with_columns(both.select(known=known).to_series().tail(len(lines)))


def taken_back(lines: pl.DataFrame, withdrawals: pl.DataFrame) -> pl.Series:
    """A withdrawal takes the earliest line with its own details, or else with its day, amount and id."""
    named = [*SERIES, "day", "exact", "id"]
    details = [name for name in lines.columns if name in TEXTS or name.startswith(_DIMENSION)]
    described = [*named, *(name for name in details if name in withdrawals.columns)]
    left, pending = lines.with_row_index("row"), withdrawals
    left = left.join(pending, on=named, how="semi", maintain_order="left")
    suspects = left["row"]
    for keys in described, named:
        turn = pl.int_range(pl.len()).over(keys).alias("turn")
        left, pending = left.with_columns(turn), pending.with_columns(turn)
        left, pending = (
            one.join(other, on=[*keys, "turn"], how="anti", maintain_order="left")
            for one, other in ((left, pending), (pending, left))
        )
    taken = np.zeros(len(lines), bool)
    taken[np.setdiff1d(suspects, left["row"])] = True
    return pl.Series(taken)


def _exact(limbs: money.Limbs) -> pl.Series:
    high, low = limbs.T
    if (np.abs(high) < 2**62 // money.BASE).all():  # Nearly always, and it saves a query.
        return pl.Series(high * money.BASE + low).cast(pl.Int128)
    return pl.select(pl.lit(pl.Series(high)).cast(pl.Int128) * money.BASE + pl.Series(low)).to_series()


def _ids(ids: np.ndarray) -> pl.Series:
    """A long id was cut short, perhaps inside a character."""
    ids = np.ascontiguousarray(ids)
    encoded = pa.array(ids, pa.binary())  # Each ends at its first NUL.
    if encoded.total_values_length == np.count_nonzero(ids.view(np.uint8)):
        with suppress(pa.ArrowInvalid):
            return pl.Series(encoded.cast(pa.string()))
    return pl.Series([one.decode(errors="ignore") for one in ids.tolist()], dtype=pl.String)
