"""Amounts as bookkeepers write them, read exactly."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ledgerwatch.engine import money
from ledgerwatch.ingest.files.cells import TYPED, Mask, Texts, keyword, matching
from ledgerwatch.ingest.files.options import DecimalMark, setting
from ledgerwatch.ingest.files.refusals import Ambiguous
from ledgerwatch.ingest.files.table import NUMBER_FIELDS, Batch, Table
from ledgerwatch.wording import counted
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.history import Floats

_MARKS: dict[DecimalMark, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}  # decimal, thousands
_EITHER_WAY = r"(^|[^\d.,])[1-9]\d{0,2}[.,]\d{3}($|[^\d.,eE])"
_UNIT = r"[A-Z]{0,3}[$¢-¥₠-₿฿]|[A-Z]{3}|kr\.?|zł|Kč|Ft|Fr\.|Rs\.?|R|円|元"
_DIGITS = r"(?P<digits>\d[\d.,' ]*?|[.,]\d+|-)(?P<exponent>[eE][-+]?\d{1,3})?"
_WRITTEN = re.compile(rf"([-+( ]*)({_UNIT})?([-+( ]*){_DIGITS}([-) ]*)({_UNIT})?([-) ]*)((?i:cr|dr))?\.?")
_NEGATIVE = "-", "()", "cr"
_DEBITS = "debit|débit|dr|d|dbit|soll|s|+|+1|in|deposit|sale|invoice|charge"
_CREDITS = "credit|crédit|cr|c|crdt|haben|h|-|-1|out|withdrawal|refund|credit note"
SIGNS = dict.fromkeys(_DEBITS.split("|"), 1) | dict.fromkeys(_CREDITS.split("|"), -1)
_SIDES = "debit", "credit"
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u2014\u2019", "---'")

Signs = Literal["reversals", "carried", "ignored"]
"""What a minus means beside a side: it undoes that side, it alone gives the side, or it says nothing new."""


class Amounts:
    """Reads a table's numbers. One decimal mark holds for the whole file."""

    def __init__(self, table: Table) -> None:
        self._table, self._units = table, set[str]()

    def exact(self, batch: Batch, field: str, optional: bool = False) -> money.Limbs:
        texts = self._plain(batch, field, optional)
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

    def floats(self, batch: Batch, field: str, optional: bool = False) -> Floats:
        values = np.array(self._plain(batch, field, optional).cast(pa.float64()))
        batch.refuse(np.abs(values) >= 1e30, field, "is too large")
        return np.where(batch.blank(field), np.nan, values)

    def figures(self, batch: Batch, field: str, blank: float = np.nan) -> Floats:
        """For weighing a reading, and so NaN where there is no number."""

        def figure(text: str) -> float:
            try:
                return float(self._read(text)) if text else blank
            except ValueError:
                return np.nan

        if field not in batch.cells or not len(batch):
            return np.full(len(batch), blank, float)
        try:
            values = np.where(batch.blank(field), blank, self._plain(batch, field, True).cast(pa.float64()))
        except Ambiguous:
            values = np.full(len(batch), np.nan)
        except InputError:
            values = np.array(batch.each(field, figure), float)
        return np.where(np.abs(values) < money.LIMIT, values, np.nan)

    def _plain(self, batch: Batch, field: str, optional: bool) -> Texts:
        """Each value with a decimal point and nothing else. An optional blank is zero."""
        texts = pc.if_else(batch.blank(field), "0", batch[field]) if optional else batch[field]
        done = matching(texts, rf"^-?\d{{1,40}}$|^-?\d{{1,40}}(\.\d{{1,40}})?{TYPED}$")
        plain = pc.replace_substring(texts, TYPED, "")
        if done.all():
            return plain
        mark, group = _MARKS[self._mark]
        whole = rf"\d{{1,40}}|[1-9]\d{{0,2}}(\{group}\d{{3}}){{1,6}}"
        usual = matching(texts, rf"^-?({whole})(\{mark}\d{{1,40}})?$")
        ungrouped = pc.replace_substring(texts, group, "")
        plain = pc.if_else(usual, pc.replace_substring(ungrouped, mark, "."), plain)
        if (rest := ~(done | usual)).any():
            read = pa.array(batch.where(rest).each(field, self._read))
            plain = pc.replace_with_mask(plain, pa.array(rest), read)
        return plain

    def _read(self, text: str) -> str:
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
        if not (found := len(text) < 100 and _WRITTEN.fullmatch(text)):
            raise ValueError("is not a number")
        before, prefix, between, digits, exponent, inside, suffix, after, side = found.groups("")
        signs = (before + between + inside + after).replace(" ", "") + side.lower()
        if signs not in ("", "+", "dr", *_NEGATIVE):
            raise ValueError("has a sign that can be read in two ways")
        self._units |= {prefix, suffix} - {""}
        if len(self._units) > 1 and self._table.binding and "currency" not in self._table:
            raise ValueError(f"mixes {' and '.join(sorted(self._units))} in one file. Add a currency column")
        if digits == "-":  # how the accounting format shows zero
            return "0"
        mark, group = _MARKS["point" if exponent and "." in digits else self._mark]
        whole, _, fraction = digits.strip().partition(mark)
        grouped = rf"\d*|[1-9]\d{{0,2}}([{group}' ]\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}}"
        if not re.fullmatch(grouped, whole, re.ASCII) or not re.fullmatch(r"[0-9]*", fraction):
            raise ValueError(f"is not a number in a file with a decimal {self._mark}")
        return f"{'-' * (signs in _NEGATIVE)}{re.sub(r'[^0-9]', '', whole) or 0}.{fraction or 0}{exponent}"

    @cached_property
    def _mark(self) -> DecimalMark:
        table = self._table
        if table.options.decimal and table.binding:
            return table.options.decimal
        doubt = None
        for batch in table.blocks():
            for field in filter(NUMBER_FIELDS.fullmatch, table.positions):
                texts = batch[field]
                written = ~matching(texts, rf"\.\d+[eE]|{TYPED}$")
                votes = {name: (written & matching(texts, _proof(*_MARKS[name]))).sum() for name in _MARKS}
                if any(votes.values()):
                    return max(votes, key=votes.__getitem__)
                if doubt is None and (unclear := matching(texts, _EITHER_WAY)).any():
                    cause = f"can be read with either decimal mark. Pass {setting('decimal', *_MARKS)}"
                    doubt = batch.error(int(unclear.argmax()), field, cause, Ambiguous)
        # Where the comma is the decimal mark, programs do not separate cells with it.
        evident = table.grid.delimiter == "," and not table.export.get("either_mark")
        if doubt and not table.options.decimal and not evident:
            raise doubt
        return table.options.decimal or "point"


class SignedAmounts(Amounts):
    """A history's amounts with debits positive, from whichever columns say so."""

    def __init__(self, table: Table, signs: Signs | None = None) -> None:
        super().__init__(table)
        self._signs = signs or ("carried" if table.options.signed_columns else "reversals")
        self._counts, self._sideless = Counter[tuple[str, int]](), list[int]()  # by side and sign
        self.unsigned = "amount" in table and "direction" not in table

    @property
    def has_negatives(self) -> bool:
        return bool(self._counts["debit", -1] or self._counts["credit", -1])

    @property
    def mostly_negative(self) -> list[str]:
        """Sides with too many negative amounts for those to be reversals."""
        return [side for side in _SIDES if self._counts[side, -1] >= max(self._counts[side, 1], 1)]

    def signed(self, batch: Batch) -> money.Limbs:
        if "amount" not in self._table:
            amount = self._net(*(self.exact(batch, side, optional=True) for side in _SIDES))
            self._sideless += batch.rows[batch.blank(*_SIDES)].tolist()
        elif "direction" in self._table:
            amount, debits = self.exact(batch, "amount"), self._debits(batch)[:, None]
            amount = self._net(amount * debits, amount * ~debits)
        else:
            amount = self.exact(batch, "amount")
            self.unsigned &= bool((amount[:, 0] >= 0).all())
        negated = ~batch.blank("negated") != self._table.options.flip_sign
        return money.carry(np.where(negated[:, None], -amount, amount))

    def _debits(self, batch: Batch) -> Mask:
        own = self._table.export.get("sides", {})
        known = SIGNS | {word: SIGNS[side] for side in own for word in own[side].split()}
        words = batch.each("direction", keyword)
        # A column that marks only the credits leaves the debits blank.
        blank = 0 if own or 1 in map(known.get, set(words)) else 1
        signs = np.array([known.get(word, 0) if word else blank for word in words])
        cause = "is neither debit nor credit"
        if (signs == 0).any() and matching(batch["amount"], "[-(]").any():
            cause += ". If the amounts carry their signs, pass --column direction="
        batch.refuse(signs == 0, "direction", cause)
        return np.asarray(signs > 0)

    def _net(self, debit: money.Limbs, credit: money.Limbs) -> money.Limbs:
        for side, amounts in zip(_SIDES, (debit, credit), strict=True):
            negative = amounts[:, 0] < 0
            self._counts[side, -1] += int(negative.sum())
            self._counts[side, 1] += int((amounts.any(axis=1) & ~negative).sum())
        if self._signs == "ignored":
            debit, credit = (np.where(side[:, :1] < 0, -side, side) for side in (debit, credit))
        return debit + credit if self._signs == "carried" else debit - credit

    def remarks(self) -> Iterator[str]:
        if rows := self._sideless:
            yield f"Took {counted(len(rows), 'row')} with no amount for zero, first at row {rows[0]}."


def _proof(mark: str, group: str) -> str:
    """Matches numbers that make sense only with this decimal mark."""
    mark, group, end = re.escape(mark), re.escape(group), r"($|[^\d.,])"
    not_three_decimals = rf"\d{mark}(\d{{1,2}}|\d{{4,}}){end}"
    cannot_start_a_group = rf"(\d{{4}}|(^|[^\d.,])0|[{group}' ]\d{{3}}){mark}\d+{end}"
    two_groups = rf"\d{group}\d{{3}}{group}\d{{3}}"
    return f"{not_three_decimals}|{cannot_start_a_group}|{two_groups}"
