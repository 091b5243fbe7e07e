"""`watch` gives a team with nightly exports the whole service."""

import json
from pathlib import Path

import pandas as pd
import pytest

from ledgerwatch import forecasters
from ledgerwatch.database import local_log, write
from ledgerwatch.watch import notifying
from ledgerwatch_models.errors import ServiceError
from tests.plain_forecasts import PlainForecasts

SPIKE = [("alert.opened", "sales", "2025-06-11"), ("alert.closed", "sales", "2025-06-11")]


def test_the_first_run_judges_three_months_and_the_next_has_nothing_new(desk, books):
    books.loc[(books["account"] == "sales") & (books["date"] == "2025-03-12"), "amount"] = 900_000
    desk.export("all", books)
    first = desk.watch("2025-07-01")
    assert "2025-04-01 to 2025-06-30" in first.err
    assert first.out.startswith("1 new item:\n  2025-06-11")
    assert desk.watch("2025-07-01").out == "Nothing new.\n"
    assert desk.story() == SPIKE
    desk.holds(books)
    assert "sales on 2025-06-11: flagged" in desk.command("explain sales 2025-06-11").out


def test_overlapping_daily_exports_give_the_alerts_of_a_backtest(desk, books):
    books = books[~((books["account"] == "fees") & books["date"].between("2025-05-31", "2025-06-02"))]
    desk.export("history", books, last="2025-05-27")
    desk.watch("2025-05-28", "--from", "2025-05-01")
    for day in pd.date_range("2025-05-28", "2025-06-13"):
        first, last, morning = (str((day + pd.Timedelta(days=shift)).date()) for shift in (-4, 0, 1))
        desk.export(last, books, first, last)
        desk.watch(morning)
    desk.command("backtest exports --from 2025-05-01 --as-of 2025-06-14")
    replayed = [json.loads(line) for line in Path("backtest/alerts.jsonl").read_text().splitlines()]
    assert {event["subject"] for event in replayed} == {"fees", "sales"}
    assert desk.events() == replayed
    desk.holds(books[books["date"] <= "2025-06-13"])


def test_a_changed_file_replaces_its_rows_in_judged_days_and_in_the_history(desk, books):
    desk.export("all", books)
    desk.watch("2025-07-01")
    books.loc[books["amount"] > 400_000, "amount"] = 50_000
    corrected = pd.concat([books.iloc[1:], books.iloc[[9, 9]]])
    desk.export("all", corrected)
    assert "Earlier alerts: 1 withdrawn" in desk.watch("2025-07-01").out
    desk.holds(corrected)


def test_rows_outlive_a_deleted_file_and_a_window_that_moves_on(desk, books):
    desk.export("old", books, last="2025-05-31")
    desk.export("last-30-days", books, "2025-05-20", "2025-06-18")
    desk.watch("2025-06-19")
    Path("exports/old.csv").unlink()
    desk.export("last-30-days", books, "2025-06-05")
    desk.watch("2025-07-01")
    desk.holds(books)


def test_a_wrong_export_can_be_taken_back(desk, books):
    desk.export("all", books)
    desk.export("wrong", books.assign(amount=7), "2025-06-20", "2025-06-20")
    desk.watch("2025-07-01")
    Path("exports/wrong.csv").unlink()
    desk.watch("2025-07-01", "--forget", "exports/wrong.csv")
    desk.holds(books)


def test_a_bad_file_is_named_spoils_no_other_and_is_read_once_it_is_whole(desk, books):
    desk.export("to-june", books, last="2025-06-20")
    Path("exports/rest.csv").write_text("account,date,amount\nfees,2025-06-21,1000\nrent,2025-0")
    printed = desk.watch("2025-07-01")
    assert "Left out exports/rest.csv" in printed.err
    assert desk.story() == SPIKE
    desk.export("rest", books, "2025-06-21")
    assert desk.watch("2025-07-01").out == "Nothing new.\n"
    desk.holds(books)


def test_a_file_that_contradicts_an_earlier_one_is_left_out_alone(desk, books):
    books["id"] = range(len(books))
    desk.export("a", books, last="2025-06-20")
    desk.export("b", books.assign(amount=1), "2025-06-20", "2025-06-20")
    desk.export("c", books, "2025-06-21")
    assert "--repeated-ids" in desk.watch("2025-07-01").err
    desk.holds(books)


def test_an_export_that_does_not_come_is_one_incident_and_is_withdrawn_when_it_does(desk, books):
    desk.export("a", books, last="2025-05-31")
    desk.watch("2025-06-01")
    assert desk.watch("2025-06-03").out.startswith("1 new item:\n  2025-06-01  major     The feed was silent")
    desk.export("b", books, "2025-06-01", "2025-06-03")
    desk.watch("2025-06-04")
    assert ("incident.withdrawn", None, "2025-06-01") in desk.story()


@pytest.mark.parametrize(("module", "name"), [(local_log, "commit"), (write, "apply"), (local_log, "forget")])
def test_a_killed_run_loses_and_doubles_nothing(desk, books, monkeypatch, module, name):
    desk.export("a", books, last="2025-06-05")
    desk.watch("2025-06-06")
    desk.export("b", books, "2025-06-01")
    real = getattr(module, name)

    def killed(*arguments, **options):
        real(*arguments, **options)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(module, name, killed)
        desk.watch("2025-07-01", status=130)
    assert desk.watch("2025-07-01").out.startswith("1 new item:")
    assert desk.story() == SPIKE
    desk.holds(books)


def test_a_model_that_cannot_be_loaded_leaves_a_fallback_that_says_so(desk, books, monkeypatch):
    class Missing(PlainForecasts):
        def forecast(self, *arguments):
            raise ServiceError("the model cannot be downloaded")

    monkeypatch.setattr(forecasters, "modelled", lambda settings: Missing())
    desk.export("all", books)
    assert "A fallback forecast stands in" in desk.watch("2025-07-01").err
    assert desk.story() == SPIKE
    assert "fallback" in desk.command("explain sales 2025-06-11").out


def test_an_alert_is_notified_with_its_link_until_it_is_reviewed(desk, books, monkeypatch):
    rounds = []

    async def post(self, alerts, deadline):
        rounds.append(alerts)
        return [True]

    monkeypatch.setattr(notifying.Alertmanagers, "post", post)
    monkeypatch.setenv("LEDGERWATCH_ALERTMANAGER__URLS", '["http://127.0.0.1:9093"]')
    desk.export("all", books)
    desk.watch("2025-06-12")
    alert = desk.events()[0]["data"]["alert"]
    desk.command(f"review {alert} --verdict error")
    desk.watch("2025-06-12")
    desk.watch("2025-06-14")
    assert [[one.annotations["state"] for one in posted] for posted in rounds] == [["open"], ["reviewed"]]
    assert rounds[0][0].generator_url == f"http://127.0.0.1:8400/alerts/{alert}"


def test_old_books_are_judged_to_their_end_and_not_taken_for_a_dead_feed(desk, books):
    desk.export("all", books)
    assert "The exports end on 2025-06-30" in desk.command("watch exports").err
    assert desk.story() == SPIKE


def test_a_close_that_is_booked_late_is_awaited_in_an_export_made_before_it(desk, books):
    ends = pd.date_range("2025-01-31", "2025-06-30", freq="ME")
    close = pd.DataFrame({"account": "fees", "date": ends.strftime("%Y-%m-%d"), "amount": 300})
    close["posted_at"] = (ends + pd.Timedelta(days=5, hours=12)).strftime("%Y-%m-%dT%H:%M")
    books = books[~((books["account"] == "fees") & books["date"].isin(close["date"]))]
    ledger = pd.concat([books.assign(posted_at=books["date"] + "T12:00"), close.assign(amount=1000)])
    desk.export("all", ledger[ledger["posted_at"] < "2025-06-04"])
    desk.command("backtest exports --from 2025-05-01")
    assert Path("backtest/alerts.jsonl").read_text() == ""
    assert desk.watch("2025-06-04", "--from", "2025-05-01").out == "Nothing new.\n"
