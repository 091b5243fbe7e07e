"""What one export is to another, in ledgers so small that there is little to go by."""

import pytest

from ledgerwatch_models.errors import InputError
from tests.files.reading import saved, totals

RENT = "rent,10,1200"
FORTNIGHT = " ".join(f"fees,{day},{day}" for day in range(11, 25))


def total(folder, files, **options):
    """A row is its account, its day of March and its amount."""
    for name, rows in files.items():
        cells = (row.split(",") for row in rows.split())
        text = "".join(f"{account},2025-03-{day:0>2},{amount}\n" for account, day, amount in cells)
        saved(folder, f"account,date,amount\n{text}", f"{name}.csv")
    return sum(totals(folder, **options).values())


@pytest.mark.parametrize(
    ("north", "south"),
    [
        (f"{RENT} a,11,1 a,13,2", f"{RENT} a,12,4 a,14,8"),
        (f"a,6,1 a,8,2 {RENT}", f"a,7,4 a,9,8 {RENT}"),
        (f"{RENT} a,11,1 a,12,2", f"{RENT} a,20,4 a,21,8"),
        (f"a,2,1 {RENT}", f"a,3,2 a,4,4 a,5,8 {RENT}"),
        (f"{RENT} a,10,1 b,10,2", f"{RENT} a,10,4 b,10,8"),
    ],
)
def test_a_rent_that_two_branches_share_counts_twice_on_whichever_day_it_falls(tmp_path, north, south):
    assert total(tmp_path, {"north": north, "south": south}) == 2400 + 15


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"gl-2025-03-03": "a,1,450 a,2,300 a,3,10", "gl-2025-03-04": "a,1,540 a,3,10 a,4,1"}, 551),
        ({"gl-03-03-2025": "a,1,450 a,2,300 a,3,10", "gl-04-03-2025": "a,1,540 a,3,10 a,4,1"}, 551),
        ({"mtd-2025-03-03": "a,1,300 a,2,5 a,3,10", "mtd-2025-03-04": "a,2,5 a,3,10 a,4,1"}, 16),
        ({"gl-2025-03-03": "a,1,300 a,2,5 a,3,10", "gl-2025-03-04": "a,2,5 a,3,10 a,4,1"}, 316),
        ({"march": f"{FORTNIGHT} a,15,7", "march-corrected": FORTNIGHT}, 245),
        ({"all": f"{FORTNIGHT} a,15,7 a,16,8 a,17,9", "extract": "a,15,7 a,16,8 a,17,9"}, 269),
        ({"history": f"a,2,7 {FORTNIGHT}", "week": "a,2,1 fees,22,22 fees,23,23 fees,24,24 a,25,2"}, 255),
    ],
    ids=["edits", "day first", "to date", "window", "corrected", "extract", "back-dated"],
)
def test_a_later_export_outranks_only_the_days_that_it_repeats(tmp_path, files, expected):
    assert total(tmp_path, files) == expected


@pytest.mark.parametrize(
    ("files", "answers"),
    [
        ({"north": RENT, "south": RENT}, {"add": 2400, "replace": 1200}),
        (
            {"gl-2025-03-05": "a,1,300 a,4,5 a,5,10", "gl-2025-03-06": "a,4,5 a,5,10 a,6,1"},
            {"replace": 16, "window": 316},
        ),
        (
            {
                "gl-2025-03-24": f"a,2,1 a,3,10 a,3,20 a,3,30 a,3,40 a,3,50 {FORTNIGHT}",
                "gl-2025-03-25": f"a,2,1 {FORTNIGHT} a,25,2",
            },
            {"replace": 248, "window": 398},
        ),
    ],
)
def test_where_the_files_cannot_tell_each_answer_that_is_offered_works(tmp_path, files, answers):
    with pytest.raises(InputError, match="--overlap") as question:
        total(tmp_path, files)
    for answer, expected in answers.items():
        assert f"={answer} if" in str(question.value)
        assert total(tmp_path, files, overlap={f"{max(files)}.csv": answer}) == expected
