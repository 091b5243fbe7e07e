"""What a file says of a reading of it: journals balance, and running balances follow the rows."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from ledgerwatch.engine import money
from ledgerwatch.engine.lines import Lines, series_of
from ledgerwatch_models.history import Floats

HALF_A_CENT = 0.005


def frame_of(lines: Lines, *details: str) -> pd.DataFrame:
    """`book` numbers each pair of currency and entity, within which a journal balances."""
    books = pd.factorize(pd.Series([series_of(name)[1:] for name in lines.names]))[0]
    columns = {name: lines.rows[name] for name in ("series", "day", "place")}
    columns |= {name: np.asarray(lines.detail(name).dictionary_encode().indices) for name in details}
    amounts = money.to_floats(lines.rows["amount"])
    return pd.DataFrame({**columns, "book": books[lines.rows["series"]], "amount": amounts})


class Proof:
    def __init__(self, chunks: Sequence[Lines], balances: Sequence[Floats] = ()) -> None:
        """`balances` are the running balances beside each chunk's rows, if the file has them."""
        self._chunks, self._balances = chunks, balances

    @cached_property
    def _rows(self) -> pd.DataFrame:
        return frame_of(Lines.concatenate(self._chunks), "journal")

    @cached_property
    def _entries(self) -> pd.DataFrame:
        """Journals, or days where those balance better, in order of their last rows."""
        readings = []
        for keys in ["book", "day", "journal"], ["book", "day"]:
            groups = self._rows[self._rows["amount"] != 0].groupby(keys)
            entries = groups.agg(gap=("amount", "sum"), last=("place", "max"))
            readings.append(entries.assign(balanced=entries["gap"].abs() < HALF_A_CENT).sort_values("last"))
        return max(readings, key=lambda entries: entries["balanced"].mean())

    @property
    def balanced(self) -> float:
        """The share of its entries."""
        return float(self._entries["balanced"].mean()) if self._chunks and len(self._entries) else 0.0

    def last_gap(self) -> float:
        """By how much its last entry is out, if the others show that entries balance. Otherwise nil."""
        if not self._chunks or not len(self._entries):
            return 0.0
        last, others = self._entries.iloc[-1], self._entries["balanced"].iloc[:-1]
        two_sided = self._rows["amount"].min() < 0 < self._rows["amount"].max()
        numbered = "journal" in self._chunks[0].details
        usual = others.mean() > 0.5 if len(others) else two_sided and numbered
        return float(last["gap"]) if usual and not last["balanced"] else 0.0

    @cached_property
    def _steps(self) -> pd.DataFrame:
        """`follows` where the balance before a row stands anywhere in the file, in whatever order."""
        rows = self._rows.assign(balance=np.concatenate(self._balances))
        rows = rows[~rows["series"].isin(rows["series"][rows["balance"].isna()])]
        known = (rows["balance"] * 100).round()
        # An account's balance may be shown with its debits positive, or its credits.
        before = {side: ((rows["balance"] - side * rows["amount"]) * 100).round() for side in (1, -1)}
        found = {side: cents.isin(known) for side, cents in before.items()}
        counts = {side: own.groupby(rows["series"]).transform("sum") for side, own in found.items()}
        in_debit = counts[1] >= counts[-1]
        earlier = before[1].where(in_debit, before[-1])
        # Some reports show a balance without its sign, and some start again from nil each year.
        excused = (earlier == 0) | before[1].abs().isin(known.abs()) | before[-1].abs().isin(known.abs())
        return rows.assign(follows=found[1].where(in_debit, found[-1]) & (known != 0), excused=excused)

    @property
    def followed(self) -> float:
        """The share of the rows that the running balance bears out, but for each account's first."""
        if not self._balances:
            return 0.0
        steps = len(self._steps) - self._steps["series"].nunique()
        return min(int(self._steps["follows"].sum()) / steps, 1.0) if steps else 0.0

    def first_jump(self) -> int | None:
        """A row at which a running balance that mostly follows the rows does not."""
        if self.followed <= 0.5:
            return None
        steps = self._steps
        newest_first = steps["day"].diff().lt(0).sum() > steps["day"].diff().gt(0).sum()
        first_day = steps.groupby("series")["day"].transform("min")
        loose = steps[~steps["excused"]].iloc[:: -1 if newest_first else 1]
        # One row of an account's first day follows from its opening balance, which is no line.
        opening = ~loose["series"].duplicated() & (loose["day"] == first_day[loose.index])
        return int(loose["place"][~opening].min()) if not opening.all() else None
