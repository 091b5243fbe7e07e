import json
from copy import deepcopy
from datetime import date

import holidays
import pytest

from ledgerwatch_models.errors import InputError
from ledgerwatch_models.simulator.event_set import (
    check_schema,
    default_event_set,
    load_event_set,
    occurrences,
)


def dates(years, **wanted):
    events = [occurrence.event for occurrence in occurrences(default_event_set(), years)]
    return [e.start for e in events if all(getattr(e, name) == value for name, value in wanted.items())]


def test_the_default_set_fits_its_schema_and_uses_every_mechanism():
    check_schema(default_event_set())
    used = {name for e in default_event_set()["events"] for impact in e["impact"].values() for name in impact}
    assert used == {
        *("pre_event_phases", "during_event", "settlement_waves", "return_phases", "settlement_lag"),
        *("month_end_cascade", "accrual_close_shift", "amount_adjustment"),
    }


def test_holidays_fall_on_the_federal_days_as_observed():
    years = range(2021, 2041)
    assert set(dates(years, kind="holiday")) == {day for day in holidays.US(years=years) if day.weekday() < 5}


def test_black_friday_and_cyber_monday_follow_thanksgiving():
    assert dates(range(2023, 2025), name="Black Friday") == [date(2023, 11, 24), date(2024, 11, 29)]
    assert dates(range(2023, 2025), name="Cyber Monday") == [date(2023, 11, 27), date(2024, 12, 2)]


def edited(**changes):
    entry = {**deepcopy(default_event_set()["events"][0]), **changes}
    return json.dumps({"version": 1, "written_by": "", "events": [{k: v for k, v in entry.items() if v}]})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "line 1 column 2"),
        ("[]", "is not of type 'object'"),
        ('{"version": 2}', "version 2 is newer"),
        ("[" * 100_000, "depth limit"),
        (edited(tier="huge"), r"\$.events\[0\].tier"),
        (edited().replace('"count": [', '"count": [NaN, ', 1), "expected a JSON value: line 1"),
        (edited(rule=None, dates=[{"start": "2025-02-30", "end": "2025-03-01"}]), "is not a 'date'"),
        (edited(rule=None, dates=[{"start": "2025-03-02", "end": "2025-03-01"}]), "must last 1 to 31 days"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused_with_its_place_and_cause(tmp_path, text, message):
    (tmp_path / "set.json").write_text(text)
    with pytest.raises(InputError, match=f"set.json: .*{message}"):
        load_event_set(tmp_path / "set.json")


def test_a_file_saved_with_a_byte_order_mark_opens(tmp_path):
    (tmp_path / "set.json").write_text(edited(), encoding="utf-8-sig")
    assert load_event_set(tmp_path / "set.json") == json.loads(edited())
