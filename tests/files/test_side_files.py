from datetime import date

import numpy as np
import pytest

from ledgerwatch.ingest.files.forecasts import read_forecasts
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.files.side_files import Account, read_accounts, read_events, read_labels
from ledgerwatch_models.calendar.events import Event
from ledgerwatch_models.errors import InputError
from tests.files.reading import saved

PLAIN = FileOptions()
FORECASTS = "account,date,q0.02,q0.05,q0.1,q0.5,q0.9,q0.95,q0.98\n"


def test_events_typed_by_hand(tmp_path):
    text = "Our calendar\nEvent;Start Date;End Date;Kind;Accounts;Strength;Delay\n"
    text += "Black Friday;28.11.2025;01.12.2025;Promotion;4*, 10*,[2,3]0;0,5;2\n"
    text += "Year end;31.12.2025;;Period End\nTotal;;;;;0,5\n"
    assert read_events(saved(tmp_path, text), PLAIN).events == (
        Event(
            "Black Friday",
            date(2025, 11, 28),
            date(2025, 12, 1),
            "promotion",
            ("4*", "10*", "[2,3]0"),
            "",
            0.5,
            2,
        ),
        Event("Year end", date(2025, 12, 31), date(2025, 12, 31), "period-end"),
    )


def test_an_event_is_on_the_date_written_in_any_zone(tmp_path):
    (event,) = read_events(saved(tmp_path, "name,start\nSale,2025-11-28T00:00:00+09:00"), PLAIN).events
    assert event.start == date(2025, 11, 28)


def test_settings_made_for_the_history_yield_to_what_another_file_shows(tmp_path):
    options = FileOptions(columns={"account": "GL", "date": "Posted"}, date_order="day-first")
    labels = read_labels(
        saved(tmp_path, "GL,date\n0010,11/28/2025\n0010,12/01/2025\n0010,12/01/2025"), options
    )
    assert labels.astype(str).to_numpy().tolist() == [["0010", "2025-11-28", ""], ["0010", "2025-12-01", ""]]


def test_accounts_keep_blanks_apart_from_zeros_and_unused_columns_are_mentioned(tmp_path, caplog):
    text = 'Account,Profile,Min Amount,Ownr\n0010,cash,"$1,500.00",x\n10,,0,\n20\nTotal,,1500,\n'
    assert read_accounts(saved(tmp_path, text), PLAIN) == {
        "0010": Account("cash", 1500),
        "10": Account(None, 0),
        "20": Account(),
    }
    assert "'Ownr'" in caplog.text


def test_forecasts_are_split_by_month_with_gaps_unknown(tmp_path):
    text = FORECASTS + "b,2025-02-02,1,2,3,4,5,6,7\na,2025-01-31,-1,0,0,1e-3,5,6,7\n"
    january, february = read_forecasts(saved(tmp_path, text), PLAIN)
    assert (january.start, january.series[0].account, february.quantiles.shape) == (
        date(2025, 1, 1),
        "a",
        (1, 28, 7),
    )
    assert january.quantiles[0, 30].tolist() == [-1, 0, 0, 0.001, 5, 6, 7]
    assert np.isnan(january.quantiles[0, :30]).all()


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        (
            read_events,
            "name,start,end\nSale,2025-02-02,2025-02-01",
            "row 2: end '2025-02-01' is before the start",
        ),
        (read_events, "name,start\nSale,", "row 2: start is empty"),
        (read_events, "name,start\nSale,9999-12-31", "row 2: start '9999-12-31' is outside"),
        (read_events, "name,start,delay\nSale,2025-02-02,1.5", "row 2: delay '1.5' is not a whole number"),
        (read_accounts, "account,owner\na,Ann\na,Bo", "row 3: account 'a' is listed earlier"),
        (read_accounts, "account,direction\na,up", "row 2: direction 'up' is neither above nor below"),
        (read_accounts, "account,parent\na,b\nb,a", "parent goes in a circle"),
        (read_accounts, "account,min_amount\na,-5", "row 2: min_amount '-5' is negative"),
        (read_forecasts, FORECASTS + "a,2025-01-02,1,2,3,9,5,6,7", r"row 2: q0\.9 '5' is below q0\.5"),
        (read_forecasts, FORECASTS + "a,2025-01-02,1,2,3,4,5,6,7\na,2025-01-02,1,2,3,4,5,6,8", "differently"),
    ],
)
def test_mistakes_are_named(tmp_path, reader, text, message):
    with pytest.raises(InputError, match=message):
        reader(saved(tmp_path, text), PLAIN)


def test_marks_for_no_value_are_blanks_and_keywords_have_one_spelling(tmp_path):
    text = "name,start,end,kind,account,like,strength\nSale,2025-02-14,NA,Holiday.,All,N/A,NaN\n"
    day = date(2025, 2, 14)
    assert read_events(saved(tmp_path, text), PLAIN).events == (Event("Sale", day, day, "holiday"),)
    text = "account,profile,min_amount,owner\na,Cash,#N/A,NA\nb,CASH.,-,\n"
    accounts = read_accounts(saved(tmp_path, text), PLAIN)
    assert accounts == {"a": Account("cash", owner="NA"), "b": Account("cash")}


def test_an_account_has_a_name_a_parent_an_earlier_code_and_a_side(tmp_path):
    text = "Account,Account Name,Parent,Formerly,Direction\n4010,Sales,4000,0410,Below\n4000,,,N/A,\n"
    assert read_accounts(saved(tmp_path, text), PLAIN) == {
        "4010": Account(name="Sales", parent="4000", formerly="0410", direction="below"),
        "4000": Account(),
    }
