"""The operator's identities, and the ten synthetic scenarios of the signature transfer paper."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import expit, logit, ndtri
from scipy.stats import norm

from ledgerwatch_models.errors import InputError
from ledgerwatch_models.scenarios.links import Link
from ledgerwatch_models.scenarios.mixture import mix
from ledgerwatch_models.scenarios.operator import Controls, displacement, extract, transfer

LOG, RELATIVE, LOGIT = Link("log"), Link("relative", scale=200), Link("logit", bounds=(0, 100))
CRASH = [(0, 0), (0.15, -0.1), (0.35, -0.65), (1, -0.65)]
RISE = [(0, 0), (1, 0.5)]
DIP = [(0, 0), (0.3, -0.6), (0.65, 0), (1, 0)]
SURGE = [(0, 0), (0.35, 0.7), (0.75, 0), (1, 0)]
DECILES = np.arange(1, 10) / 10
STEPS = np.arange(1, 33)

links = st.sampled_from([LOG, RELATIVE, LOGIT])
grids = arrays(float, st.tuples(st.integers(1, 12), st.integers(1, 21)), elements=st.integers(1, 99))
responses = arrays(float, st.integers(1, 10), elements=st.floats(-2, 2))
controls = st.builds(
    Controls, st.floats(0, 3), st.integers(0, 5), st.integers(0, 20), st.none() | st.floats(0.1, 2)
)


@pytest.mark.parametrize(
    ("knots", "source_rhythm", "target_rhythm", "source_link", "target_link", "delay", "duration"),
    [
        pytest.param(CRASH, 0, 0, LOG, LOG, 0, 32, id="lasting crash"),
        pytest.param(RISE, 0, 0, LOG, LOG, 0, 32, id="steady rise"),
        pytest.param(DIP, 0, 0, LOG, LOG, 0, 32, id="dip and recovery"),
        pytest.param(SURGE, 0, 0, LOG, LOG, 0, 32, id="surge and recovery"),
        pytest.param(CRASH, 0, 0.15, LOG, LOG, 0, 32, id="target keeps its rhythm"),
        pytest.param(SURGE, 0.2, 0, LOG, LOG, 0, 32, id="source rhythm is removed"),
        pytest.param(DIP, 0.2, 0.15, LOG, LOG, 0, 32, id="both have a rhythm"),
        pytest.param(DIP, 0.2, 0.15, RELATIVE, LOG, 0, 32, id="additive source"),
        pytest.param(SURGE, 0.2, 0.15, LOG, LOG, 8, 16, id="delayed and compressed"),
        pytest.param(RISE, 0.2, 0.15, LOG, LOGIT, 0, 32, id="bounded target"),
    ],
)
def test_synthetic_scenario(knots, source_rhythm, target_rhythm, source_link, target_link, delay, duration):
    def authored(steps):
        return np.interp(steps / 32, *zip(*knots, strict=True))

    u = np.arange(-192, 32)
    z = 0.001 * u + source_rhythm * np.sin(2 * np.pi * u / 16 + 0.8) + authored(u + 1) * (u >= 0)
    source = 200 * (1 + z) if source_link is RELATIVE else 200 * np.exp(z)
    path = 0.001 * (STEPS - 1) + target_rhythm * np.sin(2 * np.pi * (STEPS - 1) / 8 + 0.3)
    latent = path[:, None] + 0.05 * ndtri(DECILES)
    observe = (lambda x: 100 * expit(1.4 + x)) if target_link is LOGIT else (lambda x: 100 * np.exp(x))

    signature = extract(source[:192], source[192:], source_link, period=16 if source_rhythm else 0)
    steered = transfer(observe(latent), signature.response, target_link, Controls(1, delay, duration))

    np.testing.assert_allclose(signature.response, authored(STEPS), atol=1e-9)
    np.testing.assert_allclose(steered, observe(latent + authored(32 * (STEPS - delay) / duration)[:, None]))


@given(grids, responses, links, st.integers(0, 5), st.integers(0, 20))
def test_strength_zero_is_an_exact_copy(native, response, link, delay, duration):
    native = native + 0.1
    steered = transfer(native, response, link, Controls(0, delay, duration))
    assert steered.tobytes() == native.tobytes()
    assert steered is not native


@given(grids, responses, links, controls)
def test_quantile_order_is_kept_crossings_included(native, response, link, controls):
    steered = transfer(native, response, link, controls)
    np.testing.assert_array_equal(np.sign(np.diff(steered)), np.sign(np.diff(native)))


@given(grids, responses, controls)
def test_every_quantile_moves_alike_in_link_space(native, response, controls):
    moved = logit(transfer(native, response, LOGIT, controls) / 100) - logit(native / 100)
    assert np.abs(moved - displacement(response, len(native), controls)[:, None]).max() < 1e-8


@given(
    arrays(float, st.integers(1, 12), elements=st.floats(-1, 1)),
    st.floats(-0.01, 0.01),
    st.integers(0, 9),
    responses,
)
def test_a_correctly_specified_season_cancels(season, slope, extra, response):
    past = 3 * len(season) + extra
    steps = np.arange(past + len(response))
    source = np.exp(2 + slope * steps + season[steps % len(season)] + np.r_[np.zeros(past), response])
    found = extract(source[:past], source[past:], LOG, len(season)).response
    np.testing.assert_allclose(found, response, atol=1e-9)


def test_a_wrong_period_leaves_the_rhythm_in_the_signature():
    source = np.exp(0.3 * np.sin(2 * np.pi * np.arange(128) / 16))
    assert np.abs(extract(source[:112], source[112:], LOG, period=7).response).max() > 0.2


def test_a_growing_account_that_is_shut_at_weekends_has_no_weekend_response():
    growing = (200 + 2 * np.arange(35.0)) * (np.arange(35) % 7 < 5)
    response = extract(growing[:28], growing[28:] + np.eye(7)[0] * 100, RELATIVE, period=7).response
    np.testing.assert_allclose(response[:5], [0.5, 0, 0, 0, 0], atol=1e-12)
    assert not response[5:].any()


def test_without_trend_the_level_holds_from_the_last_day_before_the_event():
    source = 200.0 * np.arange(1, 9)
    np.testing.assert_allclose(extract(source[:5], source[5:], RELATIVE, trend=False).response, [1, 2, 3])
    np.testing.assert_allclose(extract(source[:5], source[5:], RELATIVE, trend=True).response, 0, atol=1e-12)


@pytest.mark.parametrize(
    ("controls", "expected"),
    [
        (Controls(duration=2), [4, -2, -2, -2]),
        (Controls(), [2, 4, 1, -2]),
        (Controls(strength=0.5, delay=1, duration=2), [0, 2, -1, -1]),
        (Controls(delay=2, duration=4), [0, 0, 2, 4]),
        (Controls(cap=1.5), [1.5, 1.5, 1, -1.5]),
    ],
)
def test_controls_set_the_size_and_the_clock(controls, expected):
    np.testing.assert_allclose(displacement(np.array([4.0, -2.0]), 4, controls), expected)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: extract(np.array([1, 0, 2.0]), np.ones(2), LOG), "history holds 0, but the log link"),
        (lambda: extract(np.ones(3), np.array([100.0]), LOGIT), "strictly between 0 and 100"),
        (lambda: extract(np.ones(20), np.ones(2), LOG, period=7), "has 20 days .* needs 21"),
        (lambda: extract(np.r_[np.full(9, np.nan), np.ones(20)], np.ones(2), LOG, 7), "has 20 days"),
        (lambda: extract(np.ones(9), np.array([np.nan]), LOG), "on each of its days"),
        (lambda: transfer(-np.ones((1, 3)), np.ones(1), LOG, Controls()), "native forecast holds -1"),
        (lambda: transfer(np.ones((1, 3)), np.ones(1), LOGIT, Controls(50)), "saturates the logit"),
        (lambda: transfer(np.ones((1, 3)), np.ones(1), LOG, Controls(1000)), "saturates the log"),
        (lambda: transfer(np.ones((1, 3)), -np.ones(1), LOG, Controls(1000)), "saturates the log"),
        (lambda: Controls(strength=float("nan")), "strength must be 0 or more"),
        (lambda: Controls(delay=-1), "delay must be 0 or more"),
        (lambda: Controls(cap=0), "cap must be above 0"),
        (lambda: Link("logit", bounds=(5, 5)), "lower first"),
    ],
)
def test_what_cannot_be_transferred_is_refused(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()


def test_a_mixture_keeps_both_modes_where_an_average_would_fall_between():
    levels = np.array([0.02, 0.1, 0.5, 0.9, 0.98])
    scenarios = np.array([[norm.ppf(levels, 0)], [norm.ppf(levels, 100)]])
    mixed = mix(scenarios, np.array([3.0, 1.0]), levels)[0]
    np.testing.assert_allclose(0.75 * norm.cdf(mixed, 0) + 0.25 * norm.cdf(mixed, 100), levels, atol=1e-3)
