import json
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

import ledgerwatch

QUANTILES = ["q0.02", "q0.05", "q0.1", "q0.5", "q0.9", "q0.95", "q0.98"]
pytestmark = pytest.mark.usefixtures("backbone", "ledger")


def written(folder="backtest"):
    return pd.read_csv(f"{folder}/days.csv", dtype=str, keep_default_na=False)


def flagged(days):
    return days.loc[days["flagged"] == "1", ["account", "date", "amount"]].to_numpy().tolist()


def lines(name):
    return [json.loads(line) for line in Path("backtest", name).read_text().splitlines()]


def test_a_file_alone_is_enough(command):
    with Path("ledger.csv").open("a") as file:
        file.write("Total,,1\n")
    out, err = command("backtest", Path("ledger.csv").resolve())
    assert err.startswith("Read 543 rows of 3 accounts, 2025-01-01 to 2025-06-30")
    assert "2025-04-01 to 2025-06-30" in err
    assert "9 account-months takes about" in err
    assert "2025-06-11  major     sales had net debits of 400,000.01" in out

    days = written()
    assert list(days) == ["account", "date", "amount", *QUANTILES, "flagged", "rule"]
    assert days["account"].tolist() == [name for name in ("0010", "'=rent", "sales") for _ in range(91)]
    assert flagged(days) == [["sales", "2025-06-11", "400000.01"]]
    assert days.loc[days["flagged"] == "1", "rule"].tolist() == ["lone-day"]
    assert days["rule"].mode().tolist() == ["inside-band"]
    assert [event["type"] for event in lines("alerts.jsonl")] == [
        "ledgerwatch.alert.opened",
        "ledgerwatch.alert.closed",
    ]
    assert [(row["row"], row["code"]) for row in lines("rejected.jsonl")] == [(545, "total_row")]
    assert str(Path.cwd()) not in Path("backtest/report.html").read_text()


def test_an_export_with_other_columns_is_read_through_flags_and_settings(command, ledger):
    export = pd.DataFrame(
        {"GL": ledger["account"], "Posted": ledger["date"].dt.strftime("%d.%m.%Y"), "Ccy": "eur"}
    )
    export = export.assign(Soll=ledger["amount"].clip(lower=0), Haben=(-ledger["amount"]).clip(lower=0))
    export.to_csv("export.csv", sep=";", decimal=",", index=False)
    Path("settings.toml").write_text('[files]\ncolumns = { account = "GL", date = "Wrong" }')
    command(
        "backtest export.csv --config settings.toml "
        "--column date=Posted --column debit=Soll --column credit=Haben"
    )
    command("backtest ledger.csv --out plain")
    assert written().equals(written("plain").assign(currency="EUR")[list(written())])
    assert lines("alerts.jsonl")[0]["data"]["currency"] == "EUR"


def test_an_interrupted_run_resumes_and_a_new_threshold_recomputes_nothing(command, backbone, ledger):
    # In April, so that whether it is flagged could bear on the forecasts of May and June.
    ledger.loc[(ledger["account"] == "0010") & (ledger["date"] == "2025-04-16"), "amount"] = 3_000
    ledger.to_csv("ledger.csv", index=False)
    backbone.interrupt_after = 3
    # This mode asks the backbone about every series. The default one would find half a year too short.
    command("backtest ledger.csv --mode none", status=130)
    backbone.interrupt_after = None
    command("backtest ledger.csv --mode none")
    assert (backbone.asked, len(flagged(written()))) == (36, 2)

    Path("settings.toml").write_text("[thresholds]\nmin_amount = 1e6")
    command("backtest ledger.csv --mode none --config settings.toml")
    assert (backbone.asked, flagged(written())) == (36, [])


def test_accounts_are_chosen_by_glob_or_size(command):
    command("backtest ledger.csv --from 2025-06-01 --largest 2")
    assert set(written()["account"]) == {"0010", "sales"}
    command("backtest ledger.csv --from 2025-06-01 --only 00* --only =rent --largest 1")
    assert set(written()["account"]) == {"0010"}


def test_a_named_calendar_needs_no_file(command, ledger):
    ledger.loc[(ledger["account"] == "sales") & (ledger["date"] == "2025-06-19"), "amount"] = 900_000
    ledger.to_csv("ledger.csv", index=False)
    assert "during Juneteenth" in command("backtest ledger.csv --from 2025-06-01 --calendar US").out


def test_given_forecasts_and_labels_need_no_model(command, backbone):
    dates = pd.date_range("2025-06-09", "2025-06-13")
    levels = dict(zip(QUANTILES, range(47_000, 54_000, 1_000), strict=True))
    pd.DataFrame({"account": "sales", "date": dates, **levels}).to_csv("own.csv", index=False)
    Path("labels.csv").write_text("account,date\nsales,2025-06-11\nsales,2025-06-12\n")
    out, _ = command("backtest ledger.csv --forecasts own.csv --labels labels.csv")
    assert "precision 1.00, recall 0.50" in out
    assert "10 account-days had no forecast" in out
    assert (backbone.asked, flagged(written())) == (0, [["sales", "2025-06-11", "400000.01"]])


def test_the_default_end_passes_over_post_dated_rows_and_a_day_cut_short(ledger):
    reversals = ledger[ledger["date"] == "2025-06-30"].assign(date=pd.Timestamp("2025-07-31"))
    cut_short = ledger.assign(date=ledger["date"] + pd.Timedelta(hours=11))
    for history, last in (pd.concat([ledger, reversals]), "2025-06-30"), (cut_short, "2025-06-29"):
        result = ledgerwatch.backtest(history, "2025-06-01", mode="none")
        assert result.days["date"].max() == pd.Timestamp(last)


def test_frames_go_in_and_come_out(ledger, capsys):
    owners = pd.DataFrame({"account": ["sales"], "owner": ["Ann"], "min_amount": [None]})
    result = ledgerwatch.backtest(
        ledger, date(2025, 6, 1), pd.Timestamp("2025-06-30"), accounts=owners, quiet=True
    )
    (alert,) = result.alerts.itertuples()
    assert (alert.account, alert.start, alert.actual, alert.owner) == (
        "sales",
        pd.Timestamp("2025-06-11"),
        400_000.01,
        "Ann",
    )
    assert alert.stake == pytest.approx(350_000, rel=0.01)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("missing.csv", "missing.csv: no such file"),
        ("ledger.csv --events ledger.csv", "no column called 'name'"),
        ("ledger.csv --only sale", "no account matches 'sale'. The history has, for example, sales"),
        ("ledger.csv --from 2025-06-02 --to 2025-06-01", "after its end"),
        ("ledger.csv --from 2030-01-01", "the last full day of ledger.csv"),
        ("ledger.csv --from 2030-01-01 --to 2030-01-31", "lies outside ledger.csv"),
        ("ledger.csv --to 2025-01-10", "needs over 21 days"),
        ("ledger.csv --column acount=GL", "--column acount: no such field"),
        ("ledger.csv --calendar Narnia", "Narnia"),
        ("ledger.csv --encoding klingon", "unknown encoding"),
        ("ledger.csv --out ledger.csv", "cannot write in the folder"),
        ("days.csv --out .", "would overwrite"),
    ],
)
def test_mistakes_exit_with_one_message(command, backbone, line, message):
    assert message in command(f"backtest {line}", status=2).err.splitlines()[-1]
    assert backbone.asked == 0


def test_the_days_of_a_retired_account_are_not_counted_as_unchecked(command):
    with Path("ledger.csv").open("a") as file:
        file.write("typo,2025-01-02,5\n")
    out, _ = command("backtest ledger.csv --from 2025-06-01")
    assert set(written().query("account == 'typo'")["rule"]) == {"inactive"}
    assert "unchecked" not in out
