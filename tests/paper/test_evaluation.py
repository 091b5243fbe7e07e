from datetime import date, timedelta

import numpy as np
import pytest
from pytest import approx

from benchmarks.evaluation.baselines import BASELINES, baseline_forecast
from benchmarks.evaluation.detectors import (
    FINAL,
    PaperThresholds,
    anomaly_scores,
    choose_thresholds,
    detect,
    recent_scale,
)
from benchmarks.evaluation.retrieval import retrieval, same_name_hits
from benchmarks.evaluation.scores import detection_scores, forecast_scores, resamples
from ledgerwatch_models.calendar.events import Calendar, Event

BAND = np.array([80.0, 85, 90, 100, 110, 115, 120])


def scores_of(actual):
    actual = np.array(actual, float)
    return anomaly_scores(actual, np.broadcast_to(BAND, (*actual.shape, 7)), np.array(100.0))


def test_forecast_scores_by_hand():
    scores = forecast_scores(np.array([110.0, 70]), np.array([BAND, BAND]))
    assert scores == approx((20, 500**0.5, 40 / 180, 0.5, 40 + 50 * 10 / 2))


def test_a_weight_counts_a_day_that_many_times():
    assert forecast_scores(np.array([110.0, 70]), np.array([BAND] * 2), np.array([2.0, 1])) == approx(
        forecast_scores(np.array([110.0, 110, 70]), np.array([BAND] * 3))
    )


def test_detection_scores_by_hand():
    flagged, labelled = np.array([[1, 1, 0, 0], [1, 0, 1, 0]], bool)
    assert detection_scores(flagged, labelled, np.array([1.0, 3, 1, 9])) == approx((1 / 4, 1 / 2, 1 / 3))
    assert np.isnan(detection_scores(flagged & False, labelled).precision)


def test_anomaly_scores_by_hand():
    assert {name: score[0] for name, score in scores_of([60]).items()} == approx(
        {"absolute_error": 40, "relative_error": 0.4, "materiality": 0.4}
        | {"breach_96": 20, "breach_90": 25, "breach_80": 30}
        | {"normalised_breach_96": 20 / 40, "normalised_breach_90": 25 / 30, "normalised_breach_80": 30 / 20}
    )


def test_the_scale_is_the_mean_size_of_the_last_90_known_days():
    assert recent_scale(np.r_[1e6, np.resize([-30.0, 10], 90), np.nan]) == 20


def test_each_of_the_five_detectors_is_stricter_in_its_own_way():
    scores = scores_of([117, 100, 122, 100, 130, 100, 130, 70, 100, 200])
    flagged = detect(scores, PaperThresholds(materiality=0.25, short_materiality=1, run_days=2))
    assert {name: np.flatnonzero(days).tolist() for name, days in flagged.items()} == {
        "Outside 90% PI": [0, 2, 4, 6, 7, 9],
        "Outside 90% PI + materiality": [4, 6, 7, 9],
        "Outside 96% PI": [2, 4, 6, 7, 9],
        "Outside 96% PI + materiality": [4, 6, 7, 9],
        "Outside 96% PI + materiality + duration": [6, 7, 9],
    }


def test_a_run_may_touch_either_end_and_never_spans_two_accounts():
    flagged = detect(scores_of([[130, 130, 100, 130], [130, 100, 130, 130]]), PaperThresholds(0.25, 1, 2))
    assert flagged[FINAL].astype(int).tolist() == [[1, 1, 0, 0], [0, 0, 1, 1]]


def test_chosen_thresholds_part_anomalies_from_noise():
    scores = scores_of([190, 100, 130, 130, 130, 100, 160, 160, 100, 220])
    labelled = np.array([0, 0, 0, 0, 0, 0, 1, 1, 0, 1], bool)
    assert choose_thresholds(scores, labelled) == PaperThresholds(0.5, 1.0, 2)


def test_retrieval_counts_namesakes_among_the_five_nearest_by_angle():
    angles = np.radians([0, 10, 20, 30, 40, 50, 120, 130])
    vectors = np.column_stack([np.cos(angles), np.sin(angles)]) * np.arange(1, 9)[:, None] ** 3
    hits = same_name_hits(vectors, list("abbbcdda"))
    assert hits.tolist() == [0, 2, 2, 2, 0, 0, 1, 0]
    assert retrieval(hits) == (7 / 8, 0.5)


def test_resamples_keep_the_size_of_each_stratum():
    draws = np.array(list(resamples(np.array(list("aabab")), 200)))
    assert set(draws[:, [2, 4]].sum(axis=1)) == {2}
    assert set(draws.sum(axis=1)) == {5}
    assert set(draws[:, 0]) == {0, 1, 2, 3}


@pytest.mark.parametrize("name", BASELINES)
def test_each_baseline_follows_the_week_and_only_one_knows_of_events(name):
    pytest.importorskip("prophet" if name.startswith("prophet") else "statsforecast")
    monday, week = date(2025, 3, 3), np.array([300.0, 200, 200, 200, 200, 100, 100])
    past = np.resize(week, 140) + np.random.default_rng(0).normal(0, 3, 140)
    past[[16, 52, 88]] += 100
    calendar = Calendar(tuple(Event("Sale", *[monday + timedelta(day)] * 2) for day in (-124, -88, -52, 2)))
    quantiles = baseline_forecast(name, np.r_[np.nan, past], monday, 7, calendar)
    week[2] += 100 * (name == "prophet-binary")
    assert quantiles[:, 3] == approx(week, rel=0.1)
    assert (np.diff(quantiles) > 0).all()
