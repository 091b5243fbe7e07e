"""Exact money: an integer count of millionths.

Real amounts overflow 64 bits of millionths, so arrays hold two limbs, `high * BASE + low`.
"""

from decimal import ROUND_HALF_EVEN, Context, Decimal
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

MILLION = 10**6
BASE = 10**12
LIMIT = 10**18
"""A line's amount is smaller than this, in whole units."""

Limbs = NDArray[np.int64]
"""(..., 2): high, then low."""

_EXACT = Context(prec=60, rounding=ROUND_HALF_EVEN)
_BULK = 48
"""Fewer values are quicker to spell one by one."""


def millionths(amount: Decimal) -> int:
    """Digits past the sixth decimal, such as a float's noise, are rounded half to even."""
    if not amount.is_finite():
        raise ValueError(f"{amount} is not a number")
    if amount.copy_abs() >= LIMIT:
        raise ValueError(f"{amount:.3e} is past the limit of {LIMIT:.0e}")
    return int(amount.quantize(Decimal("1e-6"), context=_EXACT).scaleb(6, _EXACT))


def from_int64(amounts: NDArray[np.int64]) -> Limbs:
    limbs = np.empty((*amounts.shape, 2), np.int64)
    np.divmod(amounts, BASE, out=(limbs[..., 0], limbs[..., 1]))
    return limbs


def to_ints(limbs: Limbs) -> list[int]:
    return [high * BASE + low for high, low in limbs.reshape(-1, 2).tolist()]


def carry(limbs: Limbs) -> Limbs:
    """The same values with `0 <= low < BASE`. Call it after adding or negating."""
    carried = from_int64(limbs[..., 1])
    carried[..., 0] += limbs[..., 0]
    return carried


def to_floats(limbs: Limbs) -> NDArray[np.float64]:
    """Whole units, for forecasts. Equal values give equal floats, and negation is exact."""
    limbs = carry(limbs)
    units, fraction = np.divmod(limbs[..., 1], MILLION)
    whole: NDArray[Any] = limbs[..., 0] * float(MILLION) + units
    return np.asarray((whole * MILLION + fraction) / MILLION, dtype=np.float64)


def text(amount: int) -> str:
    """A decimal string with two to six decimals."""
    units, fraction = divmod(abs(amount), MILLION)
    decimals = f"{fraction:06d}".rstrip("0")
    return f"{'-' if amount < 0 else ''}{units}.{decimals:0<2}"


def estimate(amount: float) -> str:
    """A forecast figure as a decimal string."""
    return f"{amount:z.2f}"


def texts(limbs: Limbs) -> list[str]:
    """`text` of each value, quickly where all are whole cents."""
    cents, rest = np.divmod(limbs[:, 1], MILLION // 100)
    if len(limbs) < _BULK or rest.any() or (np.abs(limbs[:, 0]) > BASE // 1000).any():
        return [text(amount) for amount in to_ints(limbs)]
    return _cents(limbs[:, 0] * (BASE // MILLION * 100) + cents)


def estimates(amounts: NDArray[np.float64]) -> list[str]:
    """`estimate` of each value."""
    if len(amounts) >= _BULK and (np.abs(amounts) < 1e15).all():
        return _cents(np.rint(amounts * 100).astype(np.int64))
    return [estimate(amount) for amount in amounts.tolist()]


def _cents(cents: NDArray[np.int64]) -> list[str]:
    decimals = pa.array(cents).view(pa.decimal64(18, 2)).cast(pa.string())
    return decimals.to_numpy(zero_copy_only=False).tolist()  # type: ignore[no-any-return]
