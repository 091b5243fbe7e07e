from datetime import date

import pytest

from ledgerwatch_models.calendar.events import Calendar, Event
from ledgerwatch_models.calendar.named import merge, named_events
from ledgerwatch_models.errors import InputError


def starts(calendar, name):
    return [event.start.isoformat() for event in calendar.events if event.name == name]


def one_day(name, day, **fields):
    return Calendar((Event(name, date.fromisoformat(day), date.fromisoformat(day), **fields),))


def test_a_saturday_holiday_stands_once_on_the_friday_under_its_own_name():
    calendar = named_events(["US"], range(2021, 2023))
    assert starts(calendar, "Christmas Day") == ["2021-12-24", "2022-12-26"]
    assert starts(calendar, "New Year's Day") == ["2021-01-01", "2021-12-31"]
    assert {event.kind for event in calendar.events} == {"holiday"}


def test_markets_and_subdivisions_have_their_own_days():
    year = range(2025, 2026)
    assert starts(named_events(["nyse"], year), "Good Friday") == ["2025-04-18"]
    assert starts(named_events(["US"], year), "Good Friday") == []
    assert starts(named_events(["de-by"], year), "Epiphany") == ["2025-01-06"]
    assert starts(named_events(["DE"], year), "Epiphany") == []
    assert starts(named_events(["US", "NYSE"], year), "Labor Day") == ["2025-09-01"]


@pytest.mark.parametrize(
    ("name", "shut", "open_"),
    [
        ("CA", ["05-19", "10-13", "11-11", "12-26"], ["04-21"]),
        ("HK", ["04-18", "04-21"], []),
        ("GB", ["04-21", "08-25"], ["01-02"]),
        ("uk", ["04-21", "08-25"], []),
        ("GB-SCT", ["01-02", "08-04"], ["08-25"]),
        ("AU", ["01-27", "06-09"], []),
        ("CH", ["04-18", "04-21", "12-26"], []),
        ("IE", ["04-18"], []),
        ("BR", ["03-03", "03-04", "06-19"], ["03-05", "10-28"]),
        ("MX", ["04-17", "04-18", "12-12"], []),
    ],
)
def test_a_country_has_the_days_on_which_its_banks_shut(name, shut, open_):
    events = named_events([name], range(2025, 2026)).events
    days = {f"{day:%m-%d}" for event in events for day in (event.start, event.end)}
    assert days & {*shut, *open_} == set(shut)


def test_a_half_day_is_a_working_day():
    days = {event.start.isoformat() for event in named_events(["SE"], range(2025, 2026)).events}
    assert days & {"2025-04-17", "2025-04-18"} == {"2025-04-18"}


def test_bridge_days_share_one_name_and_so_one_past():
    assert starts(named_events(["HU"], range(2025, 2026)), "Day off") == [
        "2025-05-02",
        "2025-10-24",
        "2025-12-24",
    ]


def test_names_do_not_follow_the_locale(monkeypatch):
    monkeypatch.setenv("LANGUAGE", "de")
    assert starts(named_events(["DE"], range(2025, 2026)), "Christmas Day") == ["2025-12-25"]


@pytest.mark.parametrize(
    ("name", "days"),
    [
        ("Black Friday", ["2023-11-24", "2024-11-29", "2025-11-28"]),
        ("Cyber Monday", ["2023-11-27", "2024-12-02", "2025-12-01"]),
        ("Mother's Day", ["2023-05-14", "2024-05-12", "2025-05-11"]),
        ("Father's Day", ["2023-06-18", "2024-06-16", "2025-06-15"]),
        ("Super Saturday", ["2023-12-23", "2024-12-21", "2025-12-20"]),
        ("Easter", ["2023-04-09", "2024-03-31", "2025-04-20"]),
    ],
)
def test_retail_events_fall_on_their_days(name, days):
    alone = named_events([name.lower().replace("'", "").replace(" ", "-")], range(2023, 2026))
    assert [event.start.isoformat() for event in alone.events] == days
    assert starts(named_events(["retail"], range(2023, 2026)), name) == days


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Blak Friday", "is it Black Friday"),
        ("Atlantis", "use a country code"),
        ("US-ZZ", "no subdivision 'ZZ'"),
    ],
)
def test_an_unknown_name_is_refused_with_a_hint(name, message):
    with pytest.raises(InputError, match=message):
        named_events([name], range(2025, 2026))


def test_the_users_date_replaces_that_year_only_and_stays_a_holiday():
    merged = merge(named_events(["US"], range(2020, 2023)), one_day("Christmas Day", "2021-12-27"))
    assert starts(merged, "Christmas Day") == ["2020-12-25", "2021-12-27", "2022-12-26"]
    assert {event.kind for event in merged.events} == {"holiday"}


def test_a_row_spelt_another_way_is_still_the_same_event():
    merged = merge(named_events(["Mother's Day"], range(2024, 2026)), one_day("Mothers day", "2025-03-30"))
    assert starts(merged, "Mother's Day") == ["2024-05-12", "2025-03-30"]


def test_a_holiday_under_the_users_own_name_is_not_listed_twice():
    merged = merge(named_events(["US"], range(2025, 2026)), one_day("July 4th", "2025-07-04", kind="holiday"))
    assert [event.name for event in merged.events if event.start == date(2025, 7, 4)] == ["July 4th"]


def test_another_kind_makes_a_holiday_a_working_day():
    merged = merge(
        named_events(["US"], range(2025, 2026)), one_day("Columbus Day", "2025-10-13", kind="open")
    )
    assert [event.kind for event in merged.events if event.start == date(2025, 10, 13)] == ["open"]


def test_a_row_for_some_accounts_leaves_the_holiday_to_the_others():
    merged = merge(
        named_events(["US"], range(2025, 2026)), one_day("Labor Day", "2025-05-01", accounts=("de-*",))
    )
    assert starts(merged.for_account("us-cash"), "Labor Day") == ["2025-09-01"]


@pytest.mark.data("treasury")
def test_the_federal_reserves_holidays_are_the_treasurys(data):
    rows = [line.split(",") for line in (data / "treasury/events.csv").read_text().splitlines()]
    listed = {start for _, start, _, kind in rows if kind == "holiday" and "2006" < start < "2013"}
    named = [event.start for event in named_events(["FED"], range(2006, 2013)).events]
    assert {day.isoformat() for day in named if day.weekday() < 5} == listed


def test_a_day_that_two_calendars_name_differently_stands_once():
    both = named_events(["US", "FED"], range(2025, 2026)).events
    assert [event.name for event in both if event.start == date(2025, 1, 20)] == [
        "Martin Luther King Jr. Day"
    ]
