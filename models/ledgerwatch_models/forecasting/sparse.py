"""An account that is idle on most days: postings that follow a timetable, and postings that follow none."""

import numpy as np
from scipy.special import ndtri

from ledgerwatch_models.calendar.position import Ints, Position
from ledgerwatch_models.forecasting.chance import NEAR_HOLIDAY, chances
from ledgerwatch_models.forecasting.design import Design, Group
from ledgerwatch_models.forecasting.forecast import MEDIAN
from ledgerwatch_models.forecasting.learning import SMALL_CHANGE, Past
from ledgerwatch_models.forecasting.loglinear import from_scale, knee_of, priors, shift_columns, to_scale
from ledgerwatch_models.forecasting.outlook import FAR, Outlook, with_empty_days
from ledgerwatch_models.forecasting.ridge import fit_ridge, robust_spread
from ledgerwatch_models.forecasting.timetable import posting_rules, rules_of
from ledgerwatch_models.history import Floats

RECENT_POSTINGS = 100
LEAST_SPREAD = 0.4
"""Of the logarithms of unscheduled postings. A few equal bills do not show that the next will be equal."""
STEP = 91
"""Days between the steps that the size of a scheduled posting may take."""


def sparse_outlook(design: Design, past: Past, origin: int) -> Outlook:
    at, known, sizes = design.position, np.isfinite(past.totals), np.abs(past.totals)
    posted = sizes > 0
    rules = posting_rules(rules_of(design), sizes > SMALL_CHANGE, known, at.business > 0)
    rules = [days for days in rules if 2 * posted[days].sum() > known[days].sum()]
    rule = np.zeros(len(known), np.int64)
    for number, days in enumerate(rules):
        rule[days] = number + 1
    chance = chances(at, rules, posted, known, origin)
    coming = chance[origin:]

    others = np.sort(past.totals[(rule == 0) & posted][-RECENT_POSTINGS:])
    ranks = (np.arange(len(others)) + 0.5) / max(len(others), 1)
    quantiles = with_empty_days(coming, lambda at: np.interp(at, ranks, others) if len(others) else 0 * at)
    # Flagged postings count here, or what was flagged once would be flagged every time.
    unscheduled = past.posted[(chance < 1) & (np.abs(past.posted) > SMALL_CHANGE)][-RECENT_POSTINGS:]
    reach = [-_largest_plausible(-unscheduled), _largest_plausible(unscheduled)]
    plausible = np.outer((coming < 1) & ((at.business[origin:] > 0) | (coming > 0.002)), reach)

    if (scheduled := rule[origin:] > 0).any():
        knee = knee_of(past.totals[posted & (rule > 0)], 1)
        mean, spread = _scheduled_sizes(design, past, rule, knee, origin)
        quantiles[scheduled] = with_empty_days(
            coming[scheduled],
            lambda levels: from_scale(mean[:, None] + spread[:, None] * ndtri(levels), knee),
        )
        early = _early_postings(at, quantiles * scheduled[:, None], origin)
        plausible = np.column_stack([np.minimum(plausible, early)[:, 0], np.maximum(plausible, early)[:, 1]])
    return Outlook(coming, quantiles, plausible, quantiles[:, MEDIAN])


def _early_postings(at: Position, scheduled: Floats, origin: int) -> Floats:
    """(days, 2). Near a holiday, a scheduled posting may come a day early."""
    day = np.arange(len(scheduled))
    following = np.minimum([day + 1, day + 1 + at.closed_after[origin:]], day[-1])
    bands = np.column_stack([scheduled[following, 0].min(axis=0), scheduled[following, -1].max(axis=0)])
    near = np.minimum(at.since_holiday, at.until_holiday)[origin:] <= NEAR_HOLIDAY
    return np.asarray(2 * bands * near[:, None])


def _largest_plausible(amounts: Floats) -> float:
    logs = np.log(amounts[amounts > 0])
    if len(logs) < 2:
        return 0.0
    return float(np.exp(logs.mean() + FAR * max(logs.std(), LEAST_SPREAD) * (1 + 1 / len(logs))))


def _scheduled_sizes(
    design: Design, past: Past, rule: Ints, knee: float, origin: int
) -> tuple[Floats, Floats]:
    """The mean and the spread of each coming day that a rule names, on the scale of `knee`."""
    days, at = np.flatnonzero(rule), design.position
    age = (origin - days)[:, None]
    sizes = to_scale(np.where(past.totals[days] == 0, np.nan, past.totals[days]), knee)
    blocks = [
        (Group.LEVEL, np.ones(age.shape)),
        (Group.TREND, np.maximum(age, -90) / 365),
        (Group.WALK, np.sqrt(STEP / 28) * (age > np.arange(STEP // 2, origin, STEP))),
        (Group.TIMETABLE, rule[days, None] == np.arange(2, rule.max() + 1)),
        (Group.PERIOD, np.column_stack([at.month_of_quarter[days] == 3, at.month[days] == 12])),
        (Group.MONTH, at.month[days, None] == np.arange(1, 13)),
        (Group.SHIFT, shift_columns(days, sizes, past.shifts)),
    ]
    groups = np.concatenate([np.full(block.shape[1], group) for group, block in blocks])
    fit = fit_ridge(np.hstack([block for _, block in blocks]), sizes, groups, priors(groups))
    spread, errors = np.sqrt(fit.noise**2 + fit.variance), sizes - fit.mean
    # A quarterly bill may vary far more than the monthly entries beside it.
    for number in range(1, rule.max() + 1) if rule.max() > 1 else ():
        own = rule[days] == number
        if len(seen := errors[own & np.isfinite(errors)]) > 2:
            spread[own] = np.maximum(spread[own], robust_spread(seen))
    return fit.mean[days >= origin], spread[days >= origin]
