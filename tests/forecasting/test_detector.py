"""The detector's rules, on a band of 80 to 120 around 100. A day at 120 or 81 is about 2 deviations out."""

from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledgerwatch.engine.detect.totals.band import Rule, Thresholds, bands, judge_day
from ledgerwatch.engine.detect.totals.cusum import EVIDENCE
from ledgerwatch.engine.detect.totals.scoring import threshold_row
from ledgerwatch_models.forecasting.forecast import Forecast

SPREAD = np.array([0.8, 0.85, 0.9, 1, 1.1, 1.15, 1.2])
QUIET = [0] * 6


def judge(totals, expected=100, eventless=None, unit=1, during=True, unsure=False, tail=0.0, **thresholds):
    """The days that end up flagged, and each day's own rule. The first day is a Monday."""
    median = unit * np.broadcast_to(expected, (1, len(totals))).astype(float)
    eventless = median if eventless is None else np.full(median.shape, unit * eventless)
    marks = {"during": np.full(median.shape, during), "unsure": np.full(median.shape, unsure)}
    marks["tails"] = np.full((*median.shape, 2), tail)
    quantiles, scale = np.sort(median[..., None] * SPREAD), np.array([abs(100 * unit)])
    band = bands(Forecast((), date(2025, 3, 3), quantiles, scale, eventless, **marks))
    evidence, limits = np.zeros(1, EVIDENCE), threshold_row(Thresholds(**thresholds))[None]
    flagged, rules = set(), []
    for day, total in enumerate(totals):
        evidence, (verdict,) = judge_day(np.array([unit * total], float), band[:, day], limits, evidence)
        rules.append(Rule(verdict["rule"]))
        flagged |= set(range(day + 1 - int(verdict["reach"]), day + 1))
    return sorted(day for day in flagged if rules[day] != Rule.IDLE), rules


@pytest.mark.parametrize(
    ("total", "thresholds", "rule"),
    [
        (119, {}, Rule.INSIDE_BAND),
        (130, {}, Rule.NEAR_BAND),
        (150, {}, Rule.LONE_DAY),
        (60, {}, Rule.LONE_DAY),
        (150, {"breach": 3}, Rule.NEAR_BAND),
        (150, {"materiality": 0.6}, Rule.NEAR_BAND),
    ],
)
def test_a_lone_day_must_be_far_out_and_material(total, thresholds, rule):
    assert judge([total], **thresholds) == ([0] * (rule == Rule.LONE_DAY), [rule])


def test_days_too_mild_to_stand_alone_add_up_to_a_run_dated_from_the_first():
    flagged, rules = judge([100, 130, 130, 130, 130, 100])
    assert flagged == [1, 2, 3, 4]
    assert rules[1:5] == [Rule.NEAR_BAND] * 3 + [Rule.RUN]
    assert judge([130, 100, 100, 130, 100, 100, 130, 100, 100, 130])[0] == []


def test_a_day_is_judged_by_the_tails_of_its_own_series():
    assert [judge([138], tail=tail)[0] for tail in (0, -0.3)] == [[], []]
    assert [judge([121] * 7, tail=tail)[0] for tail in (0, -0.3)] == [[], list(range(7))]
    assert [judge([150], tail=tail)[0] for tail in (0, 1)] == [[0], []]


def test_a_drift_is_dated_from_when_it_began_to_lean_and_a_step_from_its_own_day():
    assert judge([100, 110, 112, 114, 130, 130, 130, 130])[0] == [1, 2, 3, 4, 5, 6, 7]
    assert judge([100, 110, 112, 114, 200, 200, 200, 200])[0] == [4, 5, 6, 7]
    assert judge([112] * 30)[0] == []


def test_a_long_run_survives_one_ordinary_day_and_ends_soon_after_its_cause():
    flagged, _ = judge([200] * 10 + [103] + [200] * 10 + [100] * 5)
    assert flagged == list(range(21))


def test_days_too_mild_to_start_a_run_do_not_keep_one_going():
    flagged, _ = judge([125] * 14 + [111] * 30)
    assert flagged[:14] == list(range(14))
    assert flagged[-1] < 21


def test_a_missing_lift_is_flagged_only_while_the_event_is_under_way():
    assert judge([100, 100], expected=130, eventless=100) == ([0, 1], [Rule.NEAR_BAND, Rule.MISSED_EVENT])
    assert judge([100, 100], expected=130, eventless=100, during=False)[0] == []
    assert judge([120, 120], expected=130, eventless=100)[0] == []


def test_any_total_inside_a_band_of_mixed_outcomes_is_ordinary():
    assert judge([241] * 20, expected=300)[0] != []
    assert judge([241] * 20, expected=300, unsure=True)[0] == []


def test_a_payment_that_comes_a_day_early_or_late_is_flagged_once():
    assert judge([0, 200]) == ([0], [Rule.LONE_DAY, Rule.MADE_UP])
    assert judge([100, 0], expected=[0, 100]) == ([0], [Rule.LONE_DAY, Rule.MADE_UP])


def test_a_good_day_does_not_excuse_a_drop_to_zero():
    assert judge([130, 0])[0] == [1]


def test_a_two_day_close_is_judged_as_a_whole():
    close = [0, *QUIET, 50, 100, 0]
    flagged, rules = judge([0, *QUIET, 0, 100, 50], close)
    assert (flagged, rules[-3], rules[-1]) == ([], Rule.AWAITED, Rule.MADE_UP)
    assert judge([0, *QUIET, 0, 0, 0], close)[0] == [7, 8]


@given(
    st.lists(st.sampled_from([0, 3, 72, 95, 128, 260, -100, 1e9]), max_size=25), st.sampled_from([-1, 1024])
)
def test_neither_the_sign_nor_the_unit_matters(totals, unit):
    expected = np.resize([100, 100, 130, 100, 100, 0, 0], len(totals))
    assert judge(totals, expected, 100, unit) == judge(totals, expected, 100)
