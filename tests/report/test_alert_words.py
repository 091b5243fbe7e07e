from datetime import date

import pytest

from ledgerwatch.engine.detect.totals.describe import FlaggedDay, describe
from ledgerwatch.engine.messages import Note
from ledgerwatch.engine.published import Cause, Corrected, Reason
from ledgerwatch.report.alert_words import headline, words
from tests.database import records
from tests.database.records import DAY

NAMES = {"1000": "Operating account", "4010": "Web shop", "10": "Petty cash"}


def alert(account, summary, **more):
    return records.alert("a", account, summary=summary, **more).alert.data


def run(*days):
    """Each day has its actual, its expected amount, and where it stands to an event."""
    flagged = []
    for at, (actual, expected, when) in enumerate(days):
        sides = str(max(actual, 0) * 10**6), str(min(actual, 0) * 10**6)
        band = expected - 1, expected, expected + 1
        flagged.append(FlaggedDay(DAY + at, 1, *sides, int(actual != 0), [], *band, 1.0, Note(when=when)))
    return headline(describe("a", "4010", flagged), NAMES).removeprefix("Web shop ")


@pytest.mark.parametrize(
    ("days", "said"),
    [
        ([(-150, -100, "")], "had net credits of 150.00 on 10 March, 50% more than the 100.00 expected"),
        ([(9000, 100, "")], "had net debits of 9,000.00 on 10 March, against the 100.00 expected"),
        ([(70, -100, "")], "had net debits of 70.00 on 10 March, against credits of 100.00 expected"),
        ([(70, 0, "")], "had net debits of 70.00 on 10 March, where nothing was expected"),
        (
            [(0, -210_300, "during Columbus Day"), (0, -209_600, "the day after"), (-200, -200, "")],
            "posted nothing from 10 to 11 March. About 420,000 of credits is missing",
        ),
        (
            [(-50, -100, "during Sale")] * 2,
            "had net credits of 100.00 from 10 to 11 March, during Sale, 50% less than the 200.00 expected",
        ),
    ],
)
def test_an_unusual_day_is_told_with_its_side_and_only_an_event_that_bears_on_it(days, said):
    assert run(*days) == said


def test_alerts_of_earlier_releases_are_put_in_names_and_sides():
    total = alert(
        "4010",
        "4010 (USD) was -54.94 against the -474.95 expected over 8 days, during Sale. A batch may be missing",
        currency="USD",
        actual="-54.94",
        expected="-474.95",
        end=date(2025, 3, 17),
    )
    assert headline(total, NAMES) == (
        "Web shop had net credits of USD 54.94 from 10 to 17 March, during Sale, "
        "88% less than the 474.95 expected. A batch may be missing"
    )
    twice = "Possibly entered twice: -1,000.00 for Landmark in {} repeats a line of 10 March"
    for code in "1000", "10":
        said = headline(alert(code, twice.format(code), check="duplicate", currency="GBP"), NAMES)
        assert said == twice.format(NAMES[code]).replace("-1,000.00", "GBP 1,000.00 credit")


def test_a_duplicate_has_its_journals_and_reasons_but_no_band_and_no_cause_that_repeats_it():
    found = alert(
        "1000",
        "Rent paid twice? GBP 800.00 to Landmark",
        check="duplicate",
        currency="GBP",
        entity="UK Ltd",
        lower="0.00",
        upper="0.00",
        journals=["5448", "5512"],
        causes=[Cause("counterparty", "Landmark", "800.00", "0.00")],
        why=[Reason("the same invoice number", 3.0), Reason("a round amount", -1.0)],
        corrected=Corrected(date(2025, 3, 21), "C1"),
    )
    assert words(found, NAMES).details == [
        "Operating account (1000), UK Ltd. Mon 10 Mar 2025. GBP 800.00 at stake. Journals 5448 and 5512.",
        "Corrected on Fri 21 Mar 2025, in journal C1.",
        "Why: the same invoice number.",
    ]


def test_a_day_s_details_give_its_band_its_causes_and_what_to_do():
    causes = [Cause("counterparty", "Acme", "-900.00", "-100.00"), Cause("user", "jo", "40.00", "-5.00")]
    told = words(alert("4010", "High", lower="-110.00", upper="-90.00", causes=causes), NAMES)
    assert told.details[1:3] == [
        "A credit of 90.00 to 110 would be normal.",
        "Likely: Acme: a credit of 900, where 100 is usual; "
        "User jo: a debit of 40.00, where a credit of 5.00 is usual.",
    ]
    assert told.details[3].startswith("Next: ")
