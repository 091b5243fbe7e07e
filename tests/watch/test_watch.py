"""`watch` gives a team with nightly exports the whole service."""

import json
import os
from datetime import date, timedelta
from pathlib import Path

import pandas as pd
import pytest

from ledgerwatch import forecasters
from ledgerwatch.database import local_log, write
from ledgerwatch.runtime.delivery.client import Alertmanagers
from ledgerwatch.watch import following, run
from ledgerwatch_models.errors import ServiceError
from tests.engine.service import ms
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


def test_an_export_with_only_its_header_is_a_quiet_day_and_takes_no_rows_away(desk, books):
    desk.export("all", books)
    desk.watch("2025-07-01")
    for name in "all", "quiet":
        desk.export(name, books[:0])
    said = desk.watch("2025-07-02").err
    assert "Judged 1 day, 2025-07-01" in said
    assert "Left out" not in said
    desk.holds(books)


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
    assert "changed 3 and removed 0" in desk.watch("2025-07-01", "--repeated-ids", "replace").err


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

    monkeypatch.setattr(forecasters, "modelled", lambda settings: PlainForecasts())
    desk.watch("2025-07-01")
    assert not desk.events()[-1]["data"].get("fallback")


def test_an_alert_is_notified_with_its_link_until_it_is_reviewed(desk, books, monkeypatch):
    rounds = []

    async def post(self, alerts, deadline):
        rounds.append(alerts)
        return [True]

    monkeypatch.setattr(Alertmanagers, "post", post)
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


def test_a_window_that_is_saved_again_or_holds_a_back_dated_row_loses_no_earlier_day(desk, books):
    back_dated = pd.DataFrame({"account": ["rent"], "date": ["2025-06-03"], "amount": [0.5]})
    desk.export("old", books, last="2025-05-31")
    for first, last in ("06-01", "06-04"), ("06-03", "06-06"), ("06-03", "06-06"), ("06-07", "06-07"):
        window = books[books["date"].between(f"2025-{first}", f"2025-{last}")]
        desk.export("latest", pd.concat([window, back_dated]) if last == "06-07" else window)
        desk.watch(date.fromisoformat(f"2025-{last}") + timedelta(1), "--from", "2025-06-01")
    desk.holds(pd.concat([books[books["date"] <= "2025-06-07"], back_dated]))


def test_a_growing_file_from_which_a_whole_day_was_deleted_is_a_correction(desk, books):
    desk.export("all", books, last="2025-06-05")
    desk.watch("2025-06-06", "--from", "2025-06-01")
    corrected = books[(books["date"] <= "2025-06-06") & (books["date"] != "2025-01-03")]
    desk.export("all", corrected)
    desk.watch("2025-06-07")
    desk.holds(corrected)


@pytest.mark.parametrize(
    ("as_of", "message"), [("2025-06-03", "is too early"), ("2205-06-07", "in the future")]
)
def test_a_morning_out_of_order_is_refused(desk, books, as_of, message):
    desk.export("all", books)
    desk.watch("2025-06-06", "--from", "2025-06-01")
    assert message in desk.watch(as_of, status=2).err
    desk.holds(books[books["date"] <= "2025-06-05"])


def test_following_waits_for_the_morning_s_export_but_not_for_ever(desk, books, monkeypatch):
    monkeypatch.setattr(following, "changes", lambda job, database: [None])

    def run_at(moment):
        monkeypatch.setattr(run, "now_ms", lambda: ms(moment))
        return desk.command("watch exports --follow --from 2025-06-01").err

    desk.export("a", books, last="2025-06-03")
    os.utime("exports/a.csv", (ms("2025-06-04T06:00") / 1000,) * 2)
    assert "to 2025-06-03" in run_at("2025-06-04T06:01")
    assert "Judged" not in run_at("2025-06-05T00:05")
    assert "to 2025-06-04" in run_at("2025-06-05T13:05")
    assert ("incident.opened", None, "2025-06-04") in desk.story()


def test_an_old_unreadable_file_does_not_hide_a_dead_feed(desk, books):
    desk.export("a", books, last="2025-06-03")
    Path("exports/sunday.csv").write_text("account,date,amount\n")
    os.utime("exports/sunday.csv", (0, 0))
    assert "The feed was silent" in desk.watch("2025-06-06", "--from", "2025-06-01").out
