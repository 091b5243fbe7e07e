"""Exact signed amounts. Plain ones are cast as a column; `read_amount` reads or refuses the rest."""

import base64
import re
from contextlib import suppress
from decimal import Context, Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from ledgerwatch.engine import money
from ledgerwatch.ingest.messages.currencies import DECIMALS
from ledgerwatch.ingest.messages.faults import Ints
from ledgerwatch.ingest.messages.table import Table, Texts, among, empty, matching, some
from ledgerwatch.ingest.source import Source

MAX_DIGITS = 100
_PLAIN = r"^-?[0-9]{1,12}(\.[0-9]{1,6})?$"
_PLAIN_WHOLE = r"^-?[0-9]{1,12}$"
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")
_BASE64 = re.compile(r"([A-Za-z0-9+/]{4})*[A-Za-z0-9+/]{2}[A-Za-z0-9+/=]{2}")
_EXACT = Context(prec=2 * MAX_DIGITS)


def signed_amounts(table: Table, source: Source, currency: Texts | None) -> money.Limbs:
    decimals = _decimals(table, source, currency) if source.minor_units else None
    if source.debit:
        neither = empty(table.words(source.debit)) & empty(table.words(source.credit))
        table.reject(neither, "amount", source.debit, "is blank")
        debits, credits = (_column(table, source, path, decimals) for path in source.amount_paths)
        amounts = debits - credits
    else:
        amounts = _column(table, source, source.amount, decimals)
    if source.direction:
        words = table.words(source.direction)
        credit = among(words, source.credit_values)
        unknown = ~(credit | among(words, source.debit_values))
        table.reject(unknown, "amount", source.direction, "is in neither debit_values nor credit_values")
        amounts[credit] *= -1
    return money.carry(-amounts if source.flip_sign else amounts)


def read_amount(
    value: Any, decimals: int | None = None, scale: int | None = None, digits: bool = False
) -> int:
    """In millionths. `decimals` is that of minor units; with a `scale`, text is an encoded decimal.

    Text that spells a number is refused then, unless `digits` says that it is encoded too.
    """
    if isinstance(value, dict) and value.keys() == {"scale", "value"}:
        amount = _encoded(value["value"], value["scale"])
    elif isinstance(value, str) and scale is not None:
        if _NUMBER.fullmatch(value.strip()) and not (digits and _BASE64.fullmatch(value)):
            raise ValueError(
                "spells a number, but decimal_scale says that amounts are base64; remove decimal_scale, or "
                "set base64_digits = true if this is base64 too"
            )
        amount = _encoded(value, scale)
    else:
        amount = _spelled(str(value).strip() if type(value) in (str, int) else "")
    if decimals is not None:
        if amount != amount.to_integral_value():
            raise ValueError("is not a whole number of minor units")
        amount = amount.scaleb(-decimals, _EXACT)
    if amount.copy_abs() >= money.LIMIT:
        raise ValueError(f"is past the limit of {money.LIMIT:.0e}")
    return money.millionths(amount)


def _column(table: Table, source: Source, path: str, decimals: Ints | None) -> money.Limbs:
    texts = table.texts(path)
    plain = matching(texts, _PLAIN) if decimals is None else matching(texts, _PLAIN_WHOLE) & (decimals <= 6)
    if source.decimal_scale is not None:
        plain[:] = False
    millionths = np.zeros(len(table), np.int64)
    if plain.any():
        # A decimal128 is two little-endian words, and 18 digits fit in the first.
        cast = some(texts, plain).cast(pa.decimal128(18, 6))
        millionths[plain] = np.frombuffer(cast.buffers()[1], "<i8", 2 * len(cast))[::2]
    if decimals is not None:
        millionths //= 10 ** np.clip(decimals, 0, 6)
    amounts = money.from_int64(millionths)
    settled = plain | empty(table.words(path)) if source.debit else plain
    for row in np.flatnonzero(~settled).tolist():
        try:
            minor = None if decimals is None else int(decimals[row])
            amounts[row] = divmod(
                read_amount(table.columns[path][row], minor, source.decimal_scale, source.base64_digits),
                money.BASE,
            )
        except ValueError as error:
            table.reject_row(row, "amount", path, str(error))
    return amounts


def _decimals(table: Table, source: Source, currency: Texts | None) -> Ints:
    known, other = DECIMALS | source.decimals, source.decimals.get("*", -1)
    encoded = (pa.repeat("", len(table)) if currency is None else currency).dictionary_encode()
    by_code = np.array([known.get(code, other) for code in encoded.dictionary.to_pylist()], np.int64)
    decimals: Ints = by_code[encoded.indices.to_numpy()]
    for row in np.flatnonzero(decimals < 0).tolist():
        code = encoded[row].as_py()[:20]
        reason = f"the minor unit of {repr(code) if code else 'a line with no currency'} is unknown"
        advice = f'set decimals = {{ "{code or "*"}" = ... }}'
        table.faults.setdefault(int(table.message[row]), ("amount", f"{reason}; {advice}"))
    return decimals


def _spelled(text: str) -> Decimal:
    if len(text) > MAX_DIGITS:
        raise ValueError(f"is longer than {MAX_DIGITS} characters")
    if _NUMBER.fullmatch(text):
        return Decimal(text)
    raise ValueError(
        "is not a number" + ("; if it is base64, set decimal_scale" if _BASE64.fullmatch(text) else "")
    )


def _encoded(text: Any, scale: Any) -> Decimal:
    """Kafka Connect's decimal: the unscaled value in big-endian two's complement, in base64."""
    if (
        isinstance(text, str)
        and 0 < len(text) <= MAX_DIGITS
        and type(scale) is int
        and abs(scale) <= MAX_DIGITS
    ):
        with suppress(ValueError):
            if unscaled := base64.b64decode(text, validate=True):
                return Decimal(int.from_bytes(unscaled, signed=True)).scaleb(-scale, _EXACT)
    raise ValueError("is not a decimal in base64")
