"""Analogues on small noiseless ledgers, where the right multiple of the native forecast is known."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest

from ledgerwatch_models.calendar.events import Calendar, Event
from ledgerwatch_models.forecasting.forecast import LOWER, MEDIAN, UPPER, Forecast
from ledgerwatch_models.history import History, Series
from ledgerwatch_models.scenarios import library
from ledgerwatch_models.scenarios.analogues import Analogues

START, ORIGIN = date(2025, 1, 1), date(2025, 7, 1)
DATES = [START + timedelta(day) for day in range(240)]
BAND = np.array([0.96, 0.97, 0.98, 1, 1.02, 1.03, 1.04])


def event(name, start, days=2, kind="promotion", **fields):
    first = date.fromisoformat(f"2025-{start}")
    return Event(name, first, first + timedelta(days - 1), kind, **fields)


def account(size=100.0, weekend=1.0, **multiples):
    """`m0311=3` triples 11 March."""
    return [size * (weekend if day.weekday() > 4 else 1) * multiples.get(f"m{day:%m%d}", 1) for day in DATES]


def ledger(**accounts):
    return History(tuple(map(Series, accounts)), START, np.array(list(accounts.values())))


def steer(
    history, *events, usual=None, origin=ORIGIN, profiles=None, learned=(), eventless=None, warned=None
):
    """The first account's 31 days, from a native forecast whose median is `usual`."""
    median = np.array(usual or account())[history.column(origin) :][:31]
    quantiles = np.sort(median[:, None] * BAND)[None]
    eventless = median if eventless is None else np.full(31, eventless)
    native = Forecast(history.series[:1], origin, quantiles, np.ones(1), eventless[None])
    return Analogues(history, Calendar(events), origin, 31, profiles or {}, learned).steer(
        native, [0], warned
    )


def moved(forecast, usual=None):
    """The days of the month on which the median is not the usual one."""
    usual = np.array(usual or account())[(forecast.start - START).days :][:31]
    medians = forecast.quantiles[0, :, MEDIAN]
    return {day + 1: round(medians[day]) for day in np.flatnonzero(np.abs(medians - usual) > 0.5).tolist()}


SPRING, FLASH = event("Spring Sale", "03-11"), event("Flash Sale", "07-15")
SHOP = ledger(shop=account(m0311=3, m0312=2, m0314=1.5))


def test_a_first_promotion_takes_the_response_and_settlement_of_its_kind():
    forecast = steer(SHOP, SPRING, FLASH)
    assert moved(forecast) == {15: 300, 16: 200, 18: 150}
    assert forecast.analogues[Series("shop"), date(2025, 7, 15)] == ("Spring Sale 2025",)
    assert (Series("shop"), date(2025, 7, 7)) not in forecast.analogues
    assert forecast.quantiles[0, :14].tobytes() == np.tile(100 * BAND, 14).tobytes()


def test_no_response_is_outside_the_band_where_the_account_is_known_to_respond():
    forecast = steer(SHOP, SPRING, FLASH)
    assert forecast.quantiles[0, 14, LOWER] > 200
    assert not forecast.unsure[0, 14]


def test_a_lead_up_is_allowed_but_not_required_and_is_no_part_of_the_background():
    waiting = {f"m03{day:02}": 0.92 for day in range(4, 11)}
    forecast = steer(ledger(shop=account(m0311=3, m0312=2, **waiting)), SPRING, FLASH)
    assert moved(forecast) == dict.fromkeys(range(8, 15), 96) | {15: 300, 16: 200}
    assert forecast.quantiles[0, 13, LOWER] < 92 < 100 < forecast.quantiles[0, 13, UPPER]


def test_a_storm_seen_only_elsewhere_may_hit_or_miss():
    grids = ledger(north=account(), south=account(5000, m0311=0.25, m0312=0.25))
    storms = event("Ana", "03-11", kind="storm", accounts=("south",)), event("Bo", "07-15", kind="storm")
    forecast = steer(grids, *storms)
    assert forecast.quantiles[0, 14, [LOWER, MEDIAN, UPPER]] == pytest.approx([25, 50, 100], rel=0.04)
    assert np.flatnonzero(forecast.unsure[0]).tolist() == [14, 15]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"strength": 2}, {15: 900, 16: 400, 18: 225}),
        ({"strength": 0}, {}),
        ({"delay": 3}, {18: 300, 19: 200, 21: 150}),
        ({"duration": 4}, {15: 300, 16: 300, 17: 200, 18: 200, 20: 150}),
    ],
)
def test_the_rows_controls_are_honoured(fields, expected):
    assert moved(steer(SHOP, SPRING, event("Flash Sale", "07-15", **fields))) == expected


@pytest.mark.parametrize("like", ["outage", "Outage 2025", "Nothing; Outage"])
def test_like_wins_over_kind(like):
    history = ledger(shop=account(m0311=3, m0513=0.5, m0514=0.5))
    forecast = steer(history, SPRING, event("Outage", "05-13", kind=""), event("New", "07-15", like=like))
    assert moved(forecast) == {15: 50, 16: 50}


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"kind": "strike"}, "no completed event of the kind 'strike'"),
        ({"kind": ""}, "neither `like` nor `kind`"),
        ({"like": "Spring Sale 2024"}, "no completed event named 'Spring Sale 2024'"),
        ({"like": "Opening"}, "too little is known of the weeks before"),
    ],
)
def test_with_no_analogue_it_abstains_and_says_why(fields, reason, caplog):
    forecast = steer(SHOP, SPRING, event("Opening", "01-10", kind=""), event("Walkout", "07-15", **fields))
    assert moved(forecast) == {}
    assert forecast.analogues == {(Series("shop"), date(2025, 7, day)): () for day in (15, 16)}
    assert "ignores Walkout" in caplog.text
    assert reason in caplog.text


def test_batches_of_one_forecast_warn_once(caplog):
    warned = set()
    for _ in range(3):
        steer(SHOP, event("Walkout", "07-15", kind="strike"), warned=warned)
    assert caplog.text.count("ignores Walkout") == 1


def test_an_event_over_the_months_edge_goes_on_in_the_next_forecast():
    late = event("Flash Sale", "06-30")
    assert moved(steer(SHOP, SPRING, late, origin=date(2025, 6, 1))) == {30: 300, 31: 200}
    assert moved(steer(SHOP, SPRING, late)) == {1: 200, 3: 150}
    assert moved(steer(SHOP, SPRING, event("Flash Sale", "06-29"))) == {2: 150}


def test_the_lead_up_to_next_months_event_is_in_this_months_forecast():
    history = ledger(shop=account(m0309=4, m0311=3))
    assert moved(steer(history, SPRING, event("Flash Sale", "08-01"))) == {30: 200}


def test_a_credit_account_that_rests_at_weekends_gets_the_response_on_its_open_days():
    usual = account(-100, weekend=0)
    history = ledger(cash=account(-100, weekend=0, m0311=3, m0312=2))
    forecast = steer(history, SPRING, event("Flash Sale", "07-18", days=4), usual=usual)
    assert moved(forecast, usual) == {18: -300, 21: -200}
    assert (np.diff(forecast.quantiles) >= 0).all()


def test_a_dormant_account_gets_its_own_past_amounts():
    claims = [7000.0 * (day == date(2025, 3, 12)) for day in DATES]
    assert moved(steer(ledger(claims=claims), SPRING, FLASH, usual=account(0)), account(0)) == {16: 7000}


def test_a_month_end_close_during_the_analogue_is_not_transferred():
    closes = {f"m{day:%m%d}": 20 for day in DATES if (day + timedelta(1)).day == 1}
    assert moved(steer(ledger(accrual=account(**closes)), event("Spring Sale", "04-25"), FLASH)) == {}


def test_one_mistyped_amount_before_the_analogue_does_not_tilt_it():
    history = ledger(shop=account(m0311=3, m0312=2, m0219=1e9))
    assert moved(steer(history, SPRING, FLASH)) == {15: 300, 16: 200}


def test_a_young_account_borrows_from_its_profile():
    young = [np.nan] * 150 + account()[150:]
    history = ledger(new=young, shop=account(9000, m0311=3, m0312=3), rent=account(m0311=0.5, m0312=0.5))
    profiles = {"new": "revenue", "shop": "revenue", "rent": "cost"}
    forecast = steer(history, SPRING, event("Flash Sale", "07-15", like="Spring Sale"), profiles=profiles)
    assert moved(forecast) == {15: 300, 16: 300}


def test_without_profiles_it_borrows_from_accounts_that_behave_like_it():
    young = [np.nan] * 120 + account(weekend=0)[120:]
    history = ledger(new=young, bank=account(weekend=0, m0311=3, m0312=3), shop=account(m0311=0.5, m0312=0.5))
    usual = account(weekend=0)
    forecast = steer(history, SPRING, event("Flash Sale", "07-15", like="Spring Sale"), usual=usual)
    assert moved(forecast, usual) == {15: 300, 16: 300}


def test_flags_on_a_lender_change_nothing():
    noisy = np.array(account(m0311=3)) * np.random.default_rng(0).uniform(0.9, 1.1, len(DATES))
    history = ledger(new=[np.nan] * 150 + account()[150:], shop=noisy)
    flagged = replace(history, flagged=history.amounts > 105)
    np.testing.assert_array_equal(*(steer(one, SPRING, FLASH).quantiles for one in (history, flagged)))


def test_nothing_from_the_origin_on_is_read():
    recent = event("Spring Sale", "06-18", days=10)
    before, after = (steer(ledger(shop=account(m0618=3, m0702=late)), recent, FLASH) for late in (1, 50))
    assert moved(before)
    np.testing.assert_array_equal(before.quantiles, after.quantiles)


def test_an_event_is_never_counted_twice():
    once = moved(steer(SHOP, SPRING, FLASH))
    assert moved(steer(SHOP, SPRING, FLASH, event("Flash Sale", "07-15", accounts=("s*",)))) == once
    assert moved(steer(SHOP, SPRING, FLASH, event("Other Sale", "07-15"))) == once
    known = event("Club Day", "02-03", 1, "club"), event("Club Day", "07-15", 1, "club")
    assert moved(steer(SHOP, SPRING, FLASH, *known, usual=account(m0715=2), eventless=100.0)) == once


def test_the_native_forecast_sees_neither_the_event_nor_one_offs_but_all_that_recurs():
    ordinary = (
        event("Founders' Day", "02-10", 1, "holiday"),
        event("Jubilee", "07-08", 1, "holiday"),
        event("Tax day", "04-15", 1, "deadline"),
        event("Tax day", "07-15", 1, "deadline"),
        event("Club Day", "05-05", 1),
        event("Club Day", "12-05", 1),
    )
    analogues = Analogues(SHOP, Calendar((SPRING, FLASH, *ordinary)), ORIGIN, 31, {})
    assert analogues.calendar(0) == Calendar(ordinary)
    hidden = np.array(DATES)[analogues.hidden(0, DATES[0], DATES[-1])]
    assert hidden.tolist() == [date(2025, 3, day) for day in range(11, 20)]


def test_an_event_with_an_embedding_from_elsewhere_is_left_to_it():
    assert steer(SHOP, SPRING, FLASH, learned={"flash sale"}).analogues == {}


def test_a_storm_already_over_in_another_region_is_still_new_here():
    grids = ledger(north=account(), south=account(m0311=0.5, m0312=0.5, m0628=0.1))
    storms = [
        event(name, start, kind="storm", accounts=(grid,))
        for name, start, grid in [
            ("Ana", "03-11", "south"),
            ("Bo", "06-28", "south"),
            ("Bo", "07-01", "north"),
        ]
    ]
    assert steer(grids, *storms, learned={"ana", "bo"}).analogues[Series("north"), ORIGIN] == ("Ana 2025",)


def test_numbered_routine_events_are_left_to_the_native_forecast():
    runs = Calendar(
        tuple(event(f"Pay run {n}", f"{day:%m-%d}", 1, "pay") for n, day in enumerate(DATES[::7]))
    )
    analogues = Analogues(SHOP, runs, ORIGIN, 31, {})
    assert analogues.calendar(0) == runs
    assert not analogues.hidden(0, START, ORIGIN).any()


def test_a_large_ledger_lends_a_bounded_sample(monkeypatch):
    measured = []
    real = library.measure
    monkeypatch.setattr(library, "measure", lambda *arguments: measured.append(1) or real(*arguments))
    shops = dict.fromkeys((f"shop-{number}" for number in range(2000)), account(m0311=4))
    past = event("Spring Sale", "03-11", 1, accounts=("shop-*",))
    assert moved(steer(ledger(new=account(), **shops), past, event("Flash Sale", "07-15", 1))) == {15: 200}
    assert len(measured) == library.LENDERS


def shop_with_busy_weekends(**multiples):
    return account(1550, weekend=2100 / 1550, **multiples)


EVE, THURSDAY = event("Eve", "05-15", 1), {"m0515": 3775 / 1550}
CLIMB = {f"m05{day:02}": 1 + 0.05 * (day - 4) for day in range(5, 15)}


@pytest.mark.parametrize("borrowed", [False, True])
@pytest.mark.parametrize("rise", [1, 1.5], ids=["flat", "rise-in-the-forecast"])
def test_a_peak_multiplies_neither_a_busy_weekday_nor_a_rise_that_is_expected(borrowed, rise):
    lender = shop_with_busy_weekends(**THURSDAY, **CLIMB)
    history = ledger(own=[np.nan] * 140 + lender[140:] if borrowed else lender, lender=lender)
    saturday = event("Late opening", "07-19", 1, like="Eve")
    forecast = steer(history, EVE, saturday, usual=shop_with_busy_weekends(m0719=rise))
    assert forecast.quantiles[0, 18, MEDIAN] == pytest.approx(3775, rel=0.05)
    assert forecast.quantiles[0, 18, UPPER] > 2100 * rise * 3775 / 1550


def test_a_saturdays_peak_is_as_high_on_a_thursday_but_a_faint_lift_keeps_to_the_weekday():
    def thursday(multiple):
        history = ledger(shop=shop_with_busy_weekends(m0517=multiple))
        events = event("Eve", "05-17", 1), event("Late opening", "07-17", 1, like="Eve")
        return steer(history, *events, usual=shop_with_busy_weekends()).quantiles[0, 16, MEDIAN]

    assert thursday(2) == pytest.approx(4200, rel=0.05)
    assert thursday(1.1) == pytest.approx(1550 * 1.1, rel=0.05)


def test_a_fall_is_in_proportion_on_any_weekday():
    history = ledger(shop=shop_with_busy_weekends(m0515=0.5))
    usual = shop_with_busy_weekends()
    forecast = steer(history, EVE, event("Storm", "07-19", 1, like="Eve"), usual=usual)
    assert moved(forecast, usual) == {19: 1050}
