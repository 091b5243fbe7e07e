from datetime import time

import pytest

from ledgerwatch.engine.days import Days
from ledgerwatch.engine.lines import NO_TIME
from tests.messages.feed import NOW, decode, ms, only_line, only_rejection, payment

NEW_YORK = Days("America/New_York")


def dated(timestamp, posted_at=..., **settings):
    line = only_line(decode(payment(timestamp=timestamp, posted_at=posted_at), **settings))
    return line.day, line.time


@pytest.mark.parametrize(
    "timestamp",
    [
        "2025-11-28T14:03:11Z",
        "2025-11-28t14:03:11z",
        "2025-11-28T14:03:11.000999999Z",
        "2025-11-28 09:03:11-05",
        "2025-11-29T03:03:11+13:00",
        "2025-11-28T19:33:11.000+0530",
        "2025-11-28 14:03:11 UTC",
        "2025-11-28T15:03:11+01:00[Europe/Paris]",
        "20251128T140311Z",
        "2025-11-28T09:03:11",
        1764338591,
        1764338591.0004,
        "1764338591000",
        1764338591000,
        1764338591000999,
        1764338591000999999,
    ],
)
def test_every_spelling_of_an_instant_agrees(timestamp):
    assert dated(timestamp, days=NEW_YORK) == ("2025-11-28", 1764338591000)


@pytest.mark.parametrize(
    ("timestamp", "day"),
    [("2025-03-10T03:30:00Z", "2025-03-09"), ("2025-11-03T04:30:00Z", "2025-11-02")],
)
def test_days_follow_the_zone_through_a_change_of_clocks(timestamp, day):
    assert dated(timestamp, days=NEW_YORK)[0] == day


@pytest.mark.parametrize(("clock", "day"), [("16:59:59", "2025-11-27"), ("17:01:00", "2025-11-28")])
def test_after_the_cut_off_it_is_the_next_day(clock, day):
    days = Days("America/New_York", time(17))
    assert dated(f"2025-11-27T{clock}-05:00", days=days)[0] == day
    assert dated(f"2025-11-27T{clock}", days=days)[0] == day


@pytest.mark.parametrize("zone", ["UTC", "Pacific/Kiritimati", "Pacific/Pago_Pago", "America/New_York"])
@pytest.mark.parametrize("cutoff", [time(0), time(17)])
@pytest.mark.parametrize("date", ["2025-03-09", "2025-03-09Z", "2025-03-09+09:00", 20156, 20250309])
def test_a_bare_date_is_that_day_in_every_zone(zone, cutoff, date):
    assert dated(date, days=Days(zone, cutoff))[0] == "2025-03-09"


@pytest.mark.parametrize(
    ("local", "instant"),
    [
        ("2025-03-09T01:59:00", "2025-03-09T06:59:00Z"),
        ("2025-03-09T02:30:00", "2025-03-09T07:30:00Z"),
        ("2025-03-09T03:00:00", "2025-03-09T07:00:00Z"),
        ("2025-11-02T01:30:00", "2025-11-02T05:30:00Z"),
        ("2025-11-02T23:30:00", "2025-11-03T04:30:00Z"),
    ],
)
def test_a_time_without_a_zone_is_in_the_sources(local, instant):
    assert dated(local, zone="America/New_York")[1] == ms(instant)
    assert dated(ms(local + "Z"), zone="America/New_York", local_epochs=True)[1] == ms(instant)


@pytest.mark.parametrize("timestamp", ["2025-11-28T02:00:00Z", "2025-11-28T02:00:00.000000001Z"])
def test_local_times_may_be_written_with_a_z(timestamp):
    assert dated(timestamp, days=NEW_YORK, local_epochs=True) == ("2025-11-28", ms("2025-11-28T07:00:00Z"))
    assert dated(timestamp, days=NEW_YORK)[0] == "2025-11-27"


def test_a_z_beside_a_numeric_local_time_is_a_true_instant():
    booked = "2025-11-28T14:00:00Z"
    assert dated(ms("2025-11-28T02:00:00Z"), booked, days=NEW_YORK, local_epochs=True)[1] == ms(booked)


def test_a_bare_date_moves_the_clock_to_when_it_was_written_or_to_its_start():
    assert dated("2025-12-01")[1] == NOW
    assert dated("2025-11-28", days=NEW_YORK)[1] == ms("2025-11-28T05:00:00Z")


def test_a_little_skew_is_clamped_and_a_future_date_moves_no_clock():
    assert dated("2025-12-01T12:05:00Z") == ("2025-12-01", NOW)
    assert dated("2025-12-01T12:05:01Z") == ("2025-12-01", NO_TIME)
    assert dated("2026-01-01") == ("2026-01-01", NO_TIME)


def test_the_future_is_measured_from_the_record_but_never_from_past_now():
    assert dated("2025-11-28T00:00:00Z", written=ms("2025-11-01T00:00:00Z"))[1] == NO_TIME
    assert dated("2025-12-05T00:00:00Z", written=ms("2026-01-01T00:00:00Z"))[1] == NO_TIME
    assert dated("2025-11-28T00:00:00Z", written=-1)[1] == ms("2025-11-28T00:00:00Z")


def test_the_range_of_days_has_exact_ends():
    assert dated("1980-01-01")[0] == "1980-01-01"
    assert dated("2027-01-05")[0] == "2027-01-05"
    for date in "1979-12-31", "2027-01-06", "0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59":
        assert only_rejection(decode(payment(timestamp=date))).code == "date"


def test_the_clock_follows_posted_at_where_it_is_set():
    assert dated("2025-10-31", "2025-11-05T10:00:00Z") == ("2025-10-31", ms("2025-11-05T10:00:00Z"))
    assert dated("2026-01-01", "2025-11-05T10:00:00Z") == ("2026-01-01", ms("2025-11-05T10:00:00Z"))
    assert dated("2025-10-31", "2099-01-01")[1] == NO_TIME
    for unset in None, "", "0001-01-01T00:00:00Z":
        assert dated("2025-10-31", unset)[1] == ms("2025-10-31T00:00:00Z")
