"""Whatever a team's habit of exporting, each morning ends with the ledger's own totals, or says why not."""

import re
from pathlib import Path

import pandas as pd
import pytest

from ledgerwatch.watch.checkpoint import Checkpoint
from tests.files.reading import totals


def rows(*listed, columns=("account", "date", "amount")):
    return pd.DataFrame(listed, columns=columns)


@pytest.fixture
def short(books):
    """Six weeks, to 10 June."""
    return books[books["date"].between("2025-05-01", "2025-06-10")].reset_index(drop=True)


def morning(desk, day, *more):
    return desk.watch(f"2025-06-{day:02}", "--from", "2025-06-08", *more).err


def test_a_nightly_file_of_late_accruals_adds_to_their_day(desk, short):
    usual = rows(*((f"cost-{number}", "2025-06-09", 10 + number) for number in range(20)))
    accruals = rows(*((f"cost-{number}", "2025-06-09", 500 + number) for number in range(12)))
    desk.export("history", short, last="2025-06-08")
    desk.export("nightly", usual)
    morning(desk, 10)
    desk.export("nightly", accruals)
    assert "Added 12 rows, changed 0 and removed 0." in morning(desk, 11)
    desk.holds(pd.concat([short[short["date"] <= "2025-06-08"], usual, accruals]))


def test_a_month_to_date_export_outranks_the_last_with_its_edit_and_its_deletion(desk, short):
    first = pd.concat([short, rows(("travel", "2025-06-03", 450), ("repairs", "2025-06-05", 300))])
    second = pd.concat([short, rows(("travel", "2025-06-03", 540))])
    desk.export("may", short, last="2025-05-31")
    desk.export("gl-2025-06-09", first, "2025-06-01", "2025-06-09")
    morning(desk, 10)
    desk.export("gl-2025-06-10", second, "2025-06-01")
    said = morning(desk, 11)
    assert (
        "Added 3 rows, changed 1 and removed 1. Those changed or removed were dated 2025-06-03, 2025-06-05."
        in said
    )
    desk.holds(second)
    desk.command("backtest exports --from 2025-06-01")
    days = pd.read_csv("backtest/days.csv").groupby("account")["amount"].sum()
    assert (days["travel"], "repairs" in days) == (540, False)


def test_with_ids_a_deleted_and_a_recoded_row_leave_their_journals_in_balance(desk, short):
    debits = short.assign(journal=[f"J{number}" for number in range(len(short))])
    first = pd.concat([debits, debits.assign(account="bank", amount=-debits["amount"])], ignore_index=True)
    first["id"] = first.index
    second = first[first["journal"] != "J100"].copy()
    second.loc[105, "account"] = "repairs"
    desk.export("gl-2025-06-09", first, last="2025-06-09")
    morning(desk, 10, "--repeated-ids", "replace")
    desk.export("gl-2025-06-10", second, "2025-06-01")
    assert "Added 6 rows, changed 1 and removed 2." in morning(desk, 11, "--repeated-ids", "replace")
    desk.holds(second)
    assert "unbalanced-journal" not in {event["data"].get("check") for event in desk.events()}


def test_two_branches_each_pay_the_same_rent(desk, short):
    rent = rows(("premises", "2025-06-10", 1200))
    north, south = (
        pd.concat([short, rent]),
        pd.concat([short.assign(amount=short["amount"].add(7).round(2)), rent]),
    )
    desk.export("north", north)
    desk.export("south", south)
    morning(desk, 11)
    desk.holds(pd.concat([north, south]))
    assert totals(Path("exports"))["premises", "2025-06-10"] == 2400


def test_an_audit_adjustment_counts_once_however_far_back_and_is_alerted(desk, books):
    desk.export("books", books, last="2025-06-29")
    options = "--from", "2025-01-20"
    desk.watch("2025-06-30", *options)
    # The first is past `restatement_days`. The others lie about the last day that the stages hold.
    late = rows(("fees", "2025-03-17", 50_000), *(("rent", f"2025-01-{day}", -0.25) for day in range(19, 27)))
    ledger = pd.concat([books, late])
    desk.export("nightly", pd.concat([books[books["date"] == "2025-06-30"], late]))
    assert "Added 12 rows" in desk.watch("2025-07-01").err
    assert "Added 0 rows" in desk.watch("2025-07-01").err
    desk.holds(ledger)
    assert ("back-dated", "fees") in {
        (e["data"].get("check"), e["data"].get("account")) for e in desk.events()
    }


def test_a_backtest_counts_rows_that_were_booked_long_after_their_day(desk, books, monkeypatch):
    monkeypatch.setenv("LEDGERWATCH_LEDGER__RESTATEMENT_DAYS", "10")
    late = rows(("audit", "2025-03-17", 50_000), ("audit", "2025-06-01", 70)).assign(posted_at="2025-06-29")
    desk.export("books", pd.concat([books, late]))
    desk.command("backtest exports --from 2025-03-15")
    days = pd.read_csv("backtest/days.csv").query("account == 'audit' and amount != 0")
    assert dict(zip(days["date"], days["amount"], strict=True)) == {"2025-03-17": 50_000, "2025-06-01": 70}


def test_a_file_that_is_cut_inside_its_last_amount_is_waited_for(desk, short):
    debits = short.assign(journal=short.index)[["journal", "account", "date", "amount"]]
    ledger = pd.concat([debits, debits.assign(account="bank", amount=-debits["amount"])]).sort_values(
        "journal"
    )
    desk.export("history", ledger, last="2025-06-09")
    desk.export("nightly", ledger, "2025-06-10")
    whole = Path("exports/nightly.csv").read_text()
    Path("exports/nightly.csv").write_text(whole[:-6])
    assert "Left out exports/nightly.csv" in morning(desk, 11)
    Path("exports/nightly.csv").write_text(whole)
    morning(desk, 11)
    desk.holds(ledger)
    assert desk.story() == []


def test_hledger_s_exports_overlap_although_their_entries_are_numbered_anew(desk, short):
    def printed(name, frame, first):
        entries = frame.assign(txnidx=range(first, first + len(frame)), commodity="", description="x")
        entries.assign(
            **dict.fromkeys(["date2", "status", "code", "comment", "posting-status", "posting-comment"], "")
        ).to_csv(f"exports/{name}.csv", index=False)

    printed("a", short[short["date"] <= "2025-06-09"], 1)
    morning(desk, 10)
    printed("b", short[short["date"] >= "2025-06-05"], 1)
    assert "Added 3 rows, changed 0 and removed 0." in morning(desk, 11)
    desk.holds(short)


@pytest.mark.parametrize("answer", ["replace", "add", "merge"])
def test_a_file_that_shares_half_is_held_until_its_advice_is_taken_and_is_not_lost(desk, short, answer):
    earlier = rows(*(("cost", "2025-06-09", amount) for amount in (1, 2, 3, 4)))
    unclear = rows(("cost", "2025-06-09", 1), ("cost", "2025-06-09", 2), ("other", "2025-06-09", 30))
    following = rows(("cost", "2025-06-10", 5))
    history = short[short["date"] <= "2025-06-08"]
    desk.export("history", history)
    for frame in earlier, unclear, following:
        desk.export("nightly", frame)
        said = morning(desk, 11)
    assert "it repeats 2 of the 4 rows of 2025-06-09" in said
    desk.holds(pd.concat([history, earlier, following]))
    advised = re.search(r"--overlap '(.*)'=replace", said)[1]
    assert "Held" not in morning(desk, 11, "--overlap", f"{advised}={answer}")
    counting = {"replace": [unclear], "add": [earlier, unclear], "merge": [earlier, unclear[2:]]}[answer]
    assert "Added 0 rows, changed 0 and removed 0." in morning(desk, 11)
    desk.holds(pd.concat([history, *counting, following]))


def test_an_older_export_that_comes_afterwards_undoes_no_edit(desk, short):
    edited = short.copy()
    edited.loc[100, "amount"] = 1.5
    desk.export("gl-2025-06-10", edited)
    morning(desk, 11)
    desk.export("gl-2025-06-09", short, last="2025-06-09")
    assert "Added 0 rows, changed 0 and removed 0." in morning(desk, 11)
    desk.holds(edited)
    Path("exports/archive").mkdir()
    desk.export("archive/gl-2025-06-09", short, last="2025-06-09")
    assert "Added 0 rows, changed 0 and removed 0." in morning(desk, 11)


def test_forgetting_an_export_brings_back_what_it_replaced(desk, short):
    desk.export("gl", short)
    morning(desk, 11)
    desk.export("gl-corrected", short.drop(100))
    assert "removed 1" in morning(desk, 11)
    Path("exports/gl-corrected.csv").unlink()
    morning(desk, 11, "--forget", "exports/gl-corrected.csv")
    desk.holds(short)


@pytest.mark.parametrize(
    ("kept", "cause"),
    [("account != 'rent'", "lacks account rent"), ("date < '2025-06-01'", "ends on 2025-05-31")],
)
def test_an_export_that_was_filtered_or_stopped_short_removes_nothing(desk, short, kept, cause):
    desk.export("gl", short)
    morning(desk, 11)
    desk.export("gl", short.query(kept))
    assert cause in morning(desk, 11)
    desk.holds(short)
    desk.export("gl", short)
    assert "Held" not in morning(desk, 11)


def test_a_file_that_is_read_in_another_way_replaces_its_rows(desk, short):
    desk.export("gl", short)
    morning(desk, 11)
    morning(desk, 11, "--flip-sign")
    desk.holds(short.assign(amount=-short["amount"]))


def test_a_morning_reads_only_the_stored_days_that_it_changes(desk, short, monkeypatch):
    desk.export("history", short, last="2025-06-09")
    morning(desk, 10)
    desk.export("nightly", pd.concat([short[short["date"] == "2025-06-10"], rows(("fees", "2025-06-09", 3))]))
    fetched, fetch = [], Checkpoint.fetch
    monkeypatch.setattr(Checkpoint, "fetch", lambda self, key: fetched.append(key) or fetch(self, key))
    morning(desk, 11)
    assert len(fetched) == 1


def test_what_an_audit_file_states_of_its_accounts_outlives_the_file(desk):
    Path("exports/year.se").write_text(
        '#FLAGGA 0\n#SIETYP 4\n#RAR 0 20250101 20250630\n#KONTO 1930 "Bank"\n#KONTO 3001 "Sales"\n'
        "#UB 0 1930 400\n#UB 0 3001 -400\n"
        '#VER A 1 20250630 "Sale"\n{\n#TRANS 1930 {} 400\n#TRANS 3001 {} -400\n}\n'
    )
    desk.watch("2025-07-01")
    Path("exports/year.se").unlink()
    assert "trial balance" in desk.watch("2025-07-01").out


def test_an_earlier_period_that_is_exported_afterwards_is_history_and_not_back_dated(desk, books):
    desk.export("this", books, "2025-03-01", "2025-06-10")
    morning(desk, 9)
    desk.export("earlier", books, last="2025-02-28")
    morning(desk, 11)
    desk.holds(books[books["date"] <= "2025-06-10"])
    assert desk.story() == []
