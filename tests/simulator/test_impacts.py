"""Each mechanism of an impact profile, on a plain account: 100 transactions a day, fully sensitive."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from pytest import approx

from ledgerwatch_models.calendar.events import Event
from ledgerwatch_models.simulator.accounts import FAMILIES, draw_account
from ledgerwatch_models.simulator.days import days_of
from ledgerwatch_models.simulator.event_set import Occurrence
from ledgerwatch_models.simulator.impacts import activity, family_impact
from ledgerwatch_models.simulator.postings import draw_postings

WEDNESDAY = date(2025, 3, 12)
AT = 70
"""The column of that day."""
PLAIN = replace(
    draw_account(3, np.random.default_rng(0)),
    week=np.ones(7), count=100.0, month_end=1.0, season=0.0, trend=0.0, settlement_delay=0,
    sensitivities=np.array([1, 1, 0.5]), off_day_probability=0.0, business_close=False,
)  # fmt: skip
OFFICE = np.array([1.0, 1, 1, 1, 1, 0, 0])


def times(count, amount=1, **more):
    return {"count": [count, count], "amount": [amount, amount], **more}


def event(during=None, kind="promotion", start=WEDNESDAY, end=None, accounts=(), **impact):
    impacts = {name: {"during_event": during or times(1), **impact} for name in FAMILIES}
    return Occurrence(Event("Sale", start, end or start, kind, accounts), "major", impacts)


def lived(*events, **changes):
    account, days = replace(PLAIN, **changes), days_of(range(2025, 2026), [each.event for each in events])
    return activity(account, family_impact(account.family, events, days, seed=0), days)


def test_count_and_amount_move_apart_and_only_during_the_event():
    result = lived(event(times(3, 0.8)))
    assert result.count[AT - 1 : AT + 2] == approx([100, 300, 100])
    assert result.size[AT - 1 : AT + 2] == approx([1, 0.8, 1])


def test_an_amount_adjustment_scales_the_size_of_transactions():
    assert lived(event(times(3, 2), amount_adjustment=[0.75, 0.75])).size[AT] == approx(1.5)


@pytest.mark.parametrize(
    ("ramp", "farther"), [("step", 400), ("linear", 100 * 4**0.65), ("exponential", 100 * 4**0.2865)]
)
def test_a_build_up_is_strongest_next_to_the_event(ramp, farther):
    result = lived(event(pre_event_phases=[times(4, days=[1, 2], ramp=ramp)]))
    assert result.count[AT - 3 : AT + 1] == approx([100, farther, 400, 100], rel=1e-4)


@pytest.mark.parametrize(("delay", "counts"), [(0, [100, 200, 200, 100]), (1, [100, 100, 200, 200])])
def test_a_settlement_wave_counts_from_the_end_and_reaches_slow_banks_a_day_later(delay, counts):
    sale = event(end=date(2025, 3, 13), settlement_waves=[times(2, days=[2, 3])])
    assert lived(sale, family="cash", settlement_delay=delay).count[AT + 2 : AT + 6] == approx(counts)


def test_a_settlement_lag_moves_extra_volume_and_makes_none():
    result = lived(event(times(3), settlement_lag={"days": [1, 2], "fraction": [0.5, 0.5]}))
    assert result.count[AT : AT + 4] == approx([200, 150, 150, 100])


def test_a_friday_holidays_backlog_waits_for_monday():
    backlog = {"days": [1, 1], "fraction": [1, 1]}
    holiday = event(times(0.1), "holiday", date(2025, 3, 14), settlement_lag=backlog)
    result = lived(holiday, week=OFFICE)
    assert (result.gate * result.count)[AT + 2 : AT + 7] == approx([10, 0, 0, 190, 100])


def test_returns_refund_a_share_of_the_extra_sales_as_negative_transactions():
    result = lived(event(times(5), return_phases=[{"days": [5, 6], "fraction": [0.25, 0.25]}]))
    assert result.refunds[AT + 4 : AT + 8] == approx([0, 50, 50, 0])
    postings = draw_postings(PLAIN, result, np.random.default_rng(0))
    assert set(postings.day[postings.cents < 0]) == {AT + 5, AT + 6}


def test_the_dominant_event_wins_an_overlap_even_when_it_suppresses():
    assert lived(event(times(2)), event(times(3))).count[AT] == approx(300)
    assert lived(event(times(3)), event(times(0.1), "holiday")).count[AT] == approx(10)


def test_multipliers_are_capped():
    result = lived(event(times(8, 3)), sensitivities=np.ones(3))
    assert (result.count[AT], result.size[AT]) == approx((800, 3))


@pytest.mark.parametrize(
    ("sensitivities", "kind", "count"),
    [
        ((0.5, 0, 0.5), "holiday", 200),
        ((0.5, 0, 0.5), "promotion", 100),
        ((0, 0.5, 0.5), "promotion", 200),
        ((0, 1, 0), "promotion", 100 * 4**0.7),
    ],
)
def test_each_sensitivity_scales_its_own_axis(sensitivities, kind, count):
    assert lived(event(times(4), kind), sensitivities=np.array(sensitivities)).count[AT] == approx(count)


def test_an_event_leaves_other_accounts_alone():
    assert lived(event(times(3), accounts=("1*",))).count[AT] == approx(100)


def test_a_cascade_lifts_the_next_close_of_an_accrual():
    plain, lifted = (lived(e, family="accrual") for e in (event(), event(month_end_cascade=times(2))))
    march_30 = AT + 18
    assert list(np.flatnonzero(lifted.count != plain.count)) == [march_30, march_30 + 1]
    assert lifted.count[march_30 + 1] == approx(2 * 1.35 * 100)


def test_a_holiday_moves_only_the_close_next_to_it():
    holiday = event(kind="holiday", start=date(2025, 3, 28), accrual_close_shift=-1)
    busy = np.flatnonzero(lived(holiday, family="accrual").gate > 0.5)
    assert list(busy[2:8] - AT) == [-13, -12, 17, 18, 48, 49]
