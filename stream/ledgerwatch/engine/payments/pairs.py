"""Finds, generously, the earlier entries that an entry might repeat."""

import numpy as np
import polars as pl

from ledgerwatch.engine.books.documents import document_number
from ledgerwatch.engine.books.keys import Ints, Mask
from ledgerwatch.engine.books.reversals import with_reversals
from ledgerwatch.engine.payments.groups import NONE, Groups

_PARTY, _DEBIT, _CREDIT = pl.col("party"), pl.col("debit"), pl.col("credit")
PAYEE = pl.when(_PARTY != "").then(_PARTY).otherwise(_DEBIT + "\n" + _CREDIT).alias("payee")
"""Where nobody is named, the accounts stand in."""
OWN = ("entity", "currency", PAYEE)
SIDES = ("debit", "credit")
"""Twins share the account on one side at least. A payment shares neither with its invoice."""
TAX_RATES = (0.04, 0.27)
"""The least and the most that VAT adds."""


def with_repeats(new: pl.DataFrame, earlier: pl.DataFrame | None = None) -> pl.DataFrame:
    """Adds `repeats`, how often each amount was entered for its party before, and `gap`, the days since.

    Entries are remembered with these. `earlier` must hold all that have one of the new entries' sizes.
    """
    needed = ["entity", "currency", "party", "size", "day", *SIDES]
    both = new[needed] if earlier is None else pl.concat([earlier[needed], new[needed]])
    equal = [Groups(both, *OWN, "size", side) for side in SIDES]
    previous, days = np.maximum(*(groups.previous for groups in equal)), both["day"].to_numpy()
    history = {
        "repeats": np.maximum(*(groups.before for groups in equal)),
        "gap": np.where(previous == NONE, NONE, np.abs(days - days[previous])),
    }
    return new.with_columns(pl.DataFrame(history).cast(pl.Int32).slice(len(both) - len(new)))


def pairs(entries: pl.DataFrame, first: int) -> tuple[Ints, Ints]:
    """The rows of entries from `first` on, and of their possible twins. An entry may have several."""
    searches = [(*OWN, "size"), ("currency", "size")]
    if (entries["document"] != "").any():
        searches += [("currency", "size", document_number(pl.col("document"))), (*OWN, "document")]
    if entries["dated"].count():
        searches.append((*OWN, "size", "dated"))
    if entries["entity"].n_unique() > 1:
        searches += [("entity", "currency", "size"), ("currency", PAYEE, "size")]
    found = []
    for columns in searches:
        for side in SIDES:
            twins = Groups(entries, *columns, side).previous
            rows = first + np.flatnonzero(twins[first:] != NONE)
            rows = rows[_agree(entries["size"], rows, twins[rows])]
            found.append(rows * len(entries) + twins[rows])
    return np.divmod(np.unique(np.concatenate(found)), len(entries))


def _agree(sizes: pl.Series, rows: Ints, twins: Ints) -> Mask:
    """Equal, or one is the other with tax at some half per cent, to the penny."""
    these, those = sizes.to_numpy()[rows], sizes.to_numpy()[twins]
    net, gross = np.minimum(these, those), np.maximum(these, those)
    rate = np.round((gross / net - 1) * 200) / 200
    taxed = (rate >= TAX_RATES[0]) & (rate <= TAX_RATES[1]) & (np.abs(net * (1 + rate) - gross) < 0.0101)
    return np.asarray((net == gross) | taxed)


def reversals(entries: pl.DataFrame) -> tuple[Mask, Ints]:
    """Whether each entry undoes another, and the row of the one that undoes it, or NONE."""
    forwards = _DEBIT > _CREDIT
    as_lines = entries.select(
        *("entity", "currency", "party", "day", "known"),
        account=pl.max_horizontal(SIDES) + "\n" + pl.min_horizontal(SIDES),
        amount=pl.when(forwards).then("size").otherwise(-pl.col("size")),
        journal=pl.lit(""),
        time=pl.int_range(pl.len()),
    )
    paired = with_reversals(as_lines, "party")
    undone_by = paired["undone_by"].cast(pl.Int64).fill_null(NONE)
    return paired["undoes"].is_not_null().to_numpy(), undone_by.to_numpy()
