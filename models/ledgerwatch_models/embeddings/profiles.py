"""What kind of account this is, judged by its own behaviour."""

from datetime import date

import numpy as np

from ledgerwatch_models.history import Floats

RECENT_DAYS = 730
CLOSE_WINDOW = 5


def typical_day(amounts: Floats) -> float:
    """The signed size of a day on which the account does its real work; 0 if it has none.

    Neither the small change between month-end closes nor one mistyped amount moves it.
    """
    active = amounts[np.abs(amounts) > 0]
    if not len(active):
        return 0.0
    sizes = np.sort(np.abs(active))
    least = 0.1 * sizes[int(0.9 * (len(sizes) - 1))]
    real = active[np.abs(active) >= least]
    median = (sizes[-(len(real) // 2) - 1] + sizes[-((len(real) + 1) // 2)]) / 2
    # The first day breaks a tie, so that negating an account always negates the result.
    return float(median * np.sign(np.sign(real).sum() or real[0]))


def infer_profile(amounts: Floats, start: date) -> str:
    """`accrual`, `sparse`, `cash`, `receivable` or `revenue`, from one account's daily totals."""
    days = (np.datetime64(start) + np.arange(len(amounts)))[-RECENT_DAYS:]
    amounts = amounts[-RECENT_DAYS:]
    days, amounts = days[np.isfinite(amounts)], amounts[np.isfinite(amounts)]
    scale = abs(typical_day(amounts))
    if not scale:
        return "sparse"
    sizes = np.minimum(np.abs(amounts) / scale, 5)
    closing = (days + CLOSE_WINDOW).astype("datetime64[M]") != days.astype("datetime64[M]")
    if sizes[closing].sum() > 0.6 * sizes.sum() and closing.mean() < 0.4:
        return "accrual"
    if (sizes > 0.05).mean() < 0.3:
        return "sparse"
    weekday = np.is_busday(days)
    if weekday.all() or not weekday.any():
        return "cash"
    weekend, week = np.median(sizes[~weekday]), np.median(sizes[weekday])
    return "cash" if weekend <= 0.15 * week else "receivable" if weekend < 0.83 * week else "revenue"
