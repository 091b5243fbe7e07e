"""Amounts as bookkeepers write them, read exactly."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ledgerwatch.engine import money
from ledgerwatch.ingest.files.cells import TYPED, Texts, matching
from ledgerwatch.ingest.files.options import DecimalMark, setting
from ledgerwatch.ingest.files.table import Batch, Table
from ledgerwatch_models.history import Floats

_MARKS: dict[DecimalMark, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}
"""The decimal mark, then the one between thousands."""
_EITHER_WAY = r"(^|[^\d.,])[1-9]\d{0,2}[.,]\d{3}($|[^\d.,eE])"
_UNIT = r"[A-Z]{0,3}[$¢-¥₠-₿฿]|[A-Z]{3}|kr\.?|zł|Kč|Ft|Fr\.|Rs\.?|R|円|元"
_WRITTEN = re.compile(
    rf"(?P<before>[-+( ]*)(?P<prefix>{_UNIT})?(?P<between>[-+( ]*)"
    r"(?P<digits>\d[\d.,' ]*?|[.,]\d+|-)(?P<exponent>[eE][-+]?\d{1,3})?"
    rf"(?P<inside>[-) ]*)(?P<suffix>{_UNIT})?(?P<after>[-) ]*)(?P<side>(?i:cr|dr))?\.?"
)
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u2014\u2019", "---'")


class Amounts:
    """Reads a table's numbers. One decimal mark holds for the whole file."""

    def __init__(self, table: Table, fields: Sequence[str]) -> None:
        self._table, self._fields = table, [field for field in fields if field in table]
        self._units: set[str] = set()

    def exact(self, batch: Batch, field: str, blank: str | None = None) -> money.Limbs:
        texts = self._plain(batch, field, blank)
        small = matching(texts, r"^-?\d{1,12}(\.\d{1,6})?$")
        decimals = pc.if_else(small, texts, "0").cast(pa.decimal128(18, 6))
        # Eighteen digits fit the low word of Arrow's little-endian decimals.
        limbs = money.from_int64(np.frombuffer(decimals.buffers()[1], "<i8", 2 * len(texts))[::2])
        for at, text in zip(np.flatnonzero(~small).tolist(), texts.filter(~small).to_pylist(), strict=True):
            try:
                limbs[at] = divmod(money.millionths(Decimal(text)), money.BASE)
            except ValueError:
                raise batch.error(at, field, f"is past the limit of {money.LIMIT:.0e}") from None
        return limbs

    def floats(self, batch: Batch, field: str, blank: str | None = None) -> Floats:
        values = np.array(self._plain(batch, field, blank).cast(pa.float64()))
        if (huge := np.abs(values) >= 1e30).any():
            raise batch.error(int(huge.argmax()), field, "is too large")
        return values

    def _plain(self, batch: Batch, field: str, blank: str | None) -> Texts:
        """Each value with a decimal point and nothing else. A blank one becomes `blank`, or is refused."""
        texts = batch[field]
        done = matching(texts, rf"^-?\d{{1,40}}$|^-?\d{{1,40}}(\.\d{{1,40}})?{TYPED}$")
        plain = pc.replace_substring(texts, TYPED, "")
        if blank is not None:
            plain = pc.if_else(batch.blank(field), blank, plain)
            done = done | batch.blank(field)
        if done.all():
            return plain
        mark, group = _MARKS[self._mark]
        usual = matching(
            texts, rf"^-?(\d{{1,40}}|[1-9]\d{{0,2}}(\{group}\d{{3}}){{1,6}})(\{mark}\d{{1,40}})?$"
        )
        plain = pc.if_else(
            usual, pc.replace_substring(pc.replace_substring(texts, group, ""), mark, "."), plain
        )
        if (rest := ~(done | usual)).any():
            plain = pc.replace_with_mask(
                plain, pa.array(rest), pa.array(batch.where(rest).each(field, self._read))
            )
        return plain

    def _read(self, text: str) -> str:
        found = len(text) < 100 and _WRITTEN.fullmatch(
            unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
        )
        if not found or (found["prefix"] and found["suffix"]):
            raise ValueError("is not a number")
        signs = "".join(found.group("before", "between", "inside", "after")).replace(" ", "")
        side = (found["side"] or "").lower()
        if signs not in ("", "+", "-", "()") or (signs and side):
            raise ValueError("has a sign that can be read in two ways")
        self._units.update(unit for unit in found.group("prefix", "suffix") if unit)
        if len(self._units) > 1 and self._table.layout.binding and "currency" not in self._table:
            raise ValueError(f"mixes {' and '.join(sorted(self._units))} in one file. Add a currency column")
        digits = found["digits"].strip()
        if digits == "-":  # how the accounting format shows zero
            return "0"
        mark, group = _MARKS["point" if found["exponent"] and "." in digits else self._mark]
        whole, _, fraction = digits.partition(mark)
        grouped = rf"\d*|[1-9]\d{{0,2}}([{group}' ]\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}}"
        if not re.fullmatch(grouped, whole, re.ASCII) or not re.fullmatch(r"[0-9]*", fraction):
            raise ValueError(f"is not a number in a file with a decimal {self._mark}")
        sign = "-" if signs in ("-", "()") or side == "cr" else ""
        return f"{sign}{re.sub(r'[^0-9]', '', whole) or 0}.{fraction or 0}{found['exponent'] or ''}"

    @cached_property
    def _mark(self) -> DecimalMark:
        table = self._table
        if table.options.decimal and table.layout.binding:
            return table.options.decimal
        doubt = None
        for batch in table.batches():
            for field in self._fields:
                texts = batch[field]
                written = ~matching(texts, rf"\.\d+[eE]|{TYPED}$")
                votes = {
                    name: (written & matching(texts, _proof(*marks))).sum() for name, marks in _MARKS.items()
                }
                if any(votes.values()):
                    return max(votes, key=votes.__getitem__)
                if doubt is None and (unclear := matching(texts, _EITHER_WAY)).any():
                    cause = f"can be read with either decimal mark. Pass {setting('decimal', *_MARKS)}"
                    doubt = batch.error(int(unclear.argmax()), field, cause)
        # Where the comma is the decimal mark, programs do not separate cells with it.
        if doubt and not table.options.decimal and table.grid.delimiter != ",":
            raise doubt
        return table.options.decimal or "point"


def _proof(mark: str, group: str) -> str:
    """Matches numbers that make sense only with this decimal mark."""
    mark, group, end = re.escape(mark), re.escape(group), r"($|[^\d.,])"
    not_three_decimals = rf"\d{mark}(\d{{1,2}}|\d{{4,}}){end}"
    cannot_start_a_group = rf"(\d{{4}}|(^|[^\d.,])0|[{group}' ]\d{{3}}){mark}\d+{end}"
    two_groups = rf"\d{group}\d{{3}}{group}\d{{3}}"
    return f"{not_three_decimals}|{cannot_start_a_group}|{two_groups}"
