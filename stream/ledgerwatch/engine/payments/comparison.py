"""How each entry differs from its possible twin: in name, number, date and place."""

from functools import cached_property

import numpy as np
import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import OSA

from ledgerwatch.engine.books.documents import document_number
from ledgerwatch.engine.books.keys import Ints, Mask
from ledgerwatch.engine.books.parties import RESPELT, likeness
from ledgerwatch_models.history import Floats

TELLING = 5
"""A number with fewer characters is one slip away from many others."""
NEAR = 20
"""Invoice numbers no further apart were issued one after the other."""
_COUNTER = r"(?i)[-/._ #]+(part|pt|no)?[ .]*\d{1,2}( ?(of|/) ?\d{1,2})?$"
"""As in `7731/2`, and `7731 part 2 of 3`."""


class Comparison:
    """Of the entries in `rows` with those in `twins`, pair by pair."""

    def __init__(self, entries: pl.DataFrame, rows: Ints, twins: Ints) -> None:
        self.entries, self.rows, self.twins = entries, rows, twins
        self._columns: dict[str, tuple[pl.Series, pl.Series]] = {}

    def only(self, chosen: Mask) -> "Comparison":
        return Comparison(self.entries, self.rows[chosen], self.twins[chosen])

    def both(self, column: str) -> tuple[pl.Series, pl.Series]:
        if column not in self._columns:
            values = self.entries[column][np.concatenate([self.rows, self.twins])]
            self._columns[column] = values.head(len(self.rows)), values.tail(len(self.rows))
        return self._columns[column]

    def same(self, column: str) -> Mask:
        return _equal(*self.both(column))

    def stated(self, column: str) -> Mask:
        """By both."""
        these, those = self.both(column)
        return ((these != "") & (those != "")).to_numpy()

    def apart(self, column: str) -> Floats:
        """NaN where either lacks it."""
        these, those = (one.to_numpy().astype(float) for one in self.both(column))
        return np.asarray(np.abs(these - those))

    @cached_property
    def one_party(self) -> Mask:
        """The same, respelt, or a sister record with the same invoice. The unnamed go by their accounts."""
        named = self.stated("party")
        one = self.same("party") & (named | (self.same("debit") & self.same("credit")))
        if (others := self.only(~one)).rows.size:
            respelt = likeness(*others.both("party")).to_numpy() > RESPELT
            one[~one] = respelt | (others.same_document & (others.sisters | ~named[~one]))
        return one

    @cached_property
    def sisters(self) -> Mask:
        """The names begin with the same word, as the records of one group's companies do."""
        these, those = (
            name.str.to_lowercase().str.extract(r"^\W*(?:the )?(\pL{3,})\b")
            for name in self.both("counterparty")
        )
        return _equal(these, those)

    @cached_property
    def digits(self) -> Floats:
        """The logarithm of the amount without its trailing zeros: 1,200.00 is as likely as 12."""
        cents = (self.both("size")[0] * 100).round().cast(pl.Int128).cast(pl.String)
        return np.asarray(
            np.log10(cents.str.strip_chars_end("0").str.zfill(1).cast(pl.Float64).to_numpy() + 1)
        )

    @cached_property
    def same_document(self) -> Mask:
        """Or one only has letters around the other's number, as `2946441X` has."""
        if not (stated := self.stated("document")).any():
            return stated
        these, those = self.both("document")
        number, other = self._numbers
        one, other_way = (
            pl.lit(a).str.contains(pl.lit(b), literal=True) for a, b in ((these, those), (those, these))
        )
        within = pl.select(one | other_way).to_series()
        lettered = (number == other) & (number.str.len_chars() >= 3) & within
        return np.asarray(((these == those) | lettered).to_numpy() & stated)

    @cached_property
    def next_document(self) -> Mask:
        """A neighbouring number, or another part of the same one."""
        if not (stated := self.stated("document")).any():
            return stated
        stems = [reference.str.replace(_COUNTER, "") for reference in self.both("reference")]
        parts = ((stems[0] == stems[1]) & (stems[0] != "")).to_numpy()
        return np.asarray((parts | (self._distance <= NEAR)) & ~self.same_document)

    @cached_property
    def mistyped_document(self) -> Mask:
        """One character is added, dropped, changed or swapped, and not just among the last two."""
        if not (stated := self.stated("document")).any():
            return stated
        these, those = self.both("document")
        slip = process.cpdist(these.to_list(), those.to_list(), scorer=OSA.distance, score_cutoff=1) == 1
        telling = np.maximum(*(key.str.len_chars().to_numpy() for key in (these, those))) >= TELLING
        return np.asarray(
            slip & telling & ~(self._distance < 100) & ~self.same_document & ~self.next_document
        )

    @cached_property
    def _numbers(self) -> list[pl.Series]:
        return [pl.select(document_number(pl.lit(key))).to_series() for key in self.both("document")]

    @cached_property
    def _distance(self) -> Floats:
        these, those = (number.cast(pl.Int128, strict=False) for number in self._numbers)
        return (these - those).abs().cast(pl.Float64).to_numpy()


def _equal(these: pl.Series, those: pl.Series) -> Mask:
    """A null equals nothing."""
    equal = these == those
    return (equal.fill_null(False) if equal.has_nulls() else equal).to_numpy()
