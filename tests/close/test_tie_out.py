from collections import Counter

import pandas as pd
import pytest

from ledgerwatch import forecasters
from ledgerwatch.engine.books.balances import Balances
from ledgerwatch.engine.books.stated import StatedBalance
from ledgerwatch.offline import api
from ledgerwatch.report import tie_out
from ledgerwatch_models.history import Series
from tests.close.books import MILLION, day
from tests.plain_forecasts import PlainForecasts

TYPES = {
    "bank": "asset",
    "debtors": "asset",
    "loan": "liability",
    "reserves": "equity",
    "sales": "revenue",
    "rent": "expense",
}
LINES = [
    (f"{year}-{month:02}-10", account, amount)
    for year in (2024, 2025)
    for month in range(1, 13)
    for account, amount in (("sales", -100), ("rent", 30), ("bank", 60), ("debtors", 10))
]
OPENING = {"2023-12-31": {"bank": 500, "loan": -200, "reserves": -300}}
JUNE = {"bank": 1580, "debtors": 180, "loan": -200, "reserves": -300, "sales": -1800, "rent": 540}
"""At 30 June 2025, with no year ever closed."""


def balances(stated, lines=LINES, **more):
    def posted(until):
        sums = Counter()
        for when, account, amount in lines:
            sums[Series(account)] += amount * MILLION * (day(when) <= until)
        return sums

    rows = [
        StatedBalance(name, "", "", day(when), x * MILLION)
        for when, own in stated.items()
        for name, x in own.items()
    ]
    began = {"": min(day(when) for when, _, _ in lines)}
    return Balances(rows, posted, began, TYPES.get, {Series(account) for _, account, _ in lines}, **more)


def gaps(found):
    return {one.series.account: one.amount / MILLION for one in found.tie_outs(10**5)[-1].differences}


@pytest.mark.parametrize(
    "june",
    [
        JUNE,
        {name: abs(amount) for name, amount in JUNE.items()},  # in a statement's signs
        JUNE | {"sales": -600, "rent": 180, "reserves": -1140},  # closed in December, with no entry
        JUNE | {"sales": -300, "rent": 90, "reserves": -1350},  # closed in March
        {name: JUNE[name] for name in ("bank", "debtors", "loan")} | {"reserves": -1560},  # closed today
    ],
)
def test_a_trial_balance_agrees_however_its_system_closes_the_year_and_a_lost_journal_shows(june):
    assert gaps(balances(OPENING | {"2025-06-30": june})) == {}
    lost = [*LINES, ("2025-06-20", "bank", -25), ("2025-06-20", "debtors", 25)]
    assert gaps(balances(OPENING | {"2025-06-30": june}, lost)) == {"bank": 25, "debtors": -25}


def test_a_lost_cost_is_named_in_a_year_that_was_closed_with_no_entry():
    june = JUNE | {"sales": -600, "rent": 187, "bank": 1573, "reserves": -1140}
    assert gaps(balances(OPENING | {"2025-06-30": june})) == {"rent": 7, "bank": -7}


def test_one_that_was_printed_before_the_closing_entry_agrees():
    closing = [("2024-12-31", "sales", 1200), ("2024-12-31", "rent", -360), ("2024-12-31", "reserves", -840)]
    december = {"bank": 1220, "debtors": 120, "loan": -200, "reserves": -300, "sales": -1200, "rent": 360}
    assert gaps(balances(OPENING | {"2024-12-31": december}, LINES + closing)) == {}


def test_opening_balances_that_the_lines_also_bring_forward_count_once():
    brought = [("2024-01-01", name, amount) for name, amount in OPENING["2023-12-31"].items()]
    for stated in OPENING, {}:
        found = balances(stated | {"2025-06-30": JUNE}, brought + LINES)
        assert (gaps(found), found.sources[""]) == ({}, "lines")


def test_where_the_opening_balance_is_unknown_it_says_so_and_ties_out_the_movement_since():
    assert not balances({}).is_known(Series("bank"))
    july = JUNE | {"bank": 1645, "debtors": 190, "sales": -1905, "rent": 570}
    assert list(tie_out.sentences(balances({"2025-06-30": JUNE}), {})) == [
        "The opening balances are unknown, so they are worked back from the trial balance of 30 June 2025.",
        "The trial balance at 30 June 2025 matches in 3 of 6 accounts. "
        "The opening balance is unknown for 3 accounts.",
    ]
    assert gaps(balances({"2025-06-30": JUNE, "2025-07-31": july})) == {"bank": 5, "sales": -5}


def test_a_whole_trial_balance_has_nil_for_what_it_leaves_out_and_a_part_says_nothing_of_it():
    whole = {name: amount for name, amount in JUNE.items() if name != "debtors"} | {"bank": 1760}
    assert gaps(balances(OPENING | {"2025-06-30": whole})) == {"bank": 180, "debtors": -180}
    (part,) = balances(OPENING | {"2025-06-30": {"bank": 1580}}).tie_outs(10**5)
    assert tie_out.verdict(part) == "agrees (1 account). It leaves out 5 accounts with a balance."


def test_a_renumbered_account_is_tied_out_under_its_present_code():
    lines = [(when, "cash" if name == "bank" and when < "2025" else name, x) for when, name, x in LINES]
    assert gaps(balances(OPENING | {"2025-06-30": JUNE}, lines, formerly={"bank": "cash"})) == {}


@pytest.fixture
def files(monkeypatch, command):
    monkeypatch.setattr(forecasters, "modelled", lambda settings: PlainForecasts())
    monkeypatch.setattr(api, "Modelled", lambda *arguments: PlainForecasts())
    monkeypatch.setattr(api, "model_forecaster", lambda settings: None)
    pd.DataFrame(LINES, columns=["date", "account", "amount"]).to_csv("lines.csv", index=False)
    stated = {
        "opening": OPENING,
        "right": {"2025-06-30": JUNE},
        "wrong": {"2025-06-30": JUNE | {"rent": 552.5}},
    }
    for name, days in stated.items():
        rows = [(account, when, amount) for when, own in days.items() for account, amount in own.items()]
        pd.DataFrame(rows, columns=["account", "date", "balance"]).to_csv(f"{name}.csv", index=False)


@pytest.mark.parametrize(
    "run",
    [
        "backtest lines.csv --from 2025-06-25 --to 2025-06-30",
        "watch lines.csv --from 2025-06-25 --as-of 2025-07-01",
    ],
)
def test_the_commands_say_agrees_or_which_accounts_differ_and_by_how_much(files, command, run):
    run += " --trial-balance opening.csv --trial-balance"
    assert "The trial balance at 30 June 2025 agrees (6 accounts)." in command(f"{run} right.csv").out
    assert (
        "differs in 1 of 6 accounts.\n"
        "  rent differs by 12.50 debit: 552.50 debit in the trial balance, 540.00 debit in the ledger."
    ) in command(f"{run} wrong.csv").out


def test_the_python_api_takes_frames_and_gives_the_differences(files):
    frames = [pd.read_csv(name) for name in ("opening.csv", "wrong.csv")]
    result = api.backtest("lines.csv", "2025-06-29", "2025-06-30", trial_balance=frames, quiet=True)
    assert result.tie_out[["account", "difference"]].to_numpy().tolist() == [["rent", 12.5]]
