"""`ledgerwatch scenario` on a ledger in which `shop` halved on 10 and 11 March."""

import json
import shlex
from datetime import date

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from ledgerwatch.cli.main import app
from ledgerwatch.offline.what_if import scenario
from ledgerwatch_models.calendar.events import Calendar, Event
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.history import History, Series
from ledgerwatch_models.scenarios.by_hand import Recipe, Window, without_event

DAYS = pd.date_range("2025-01-01", "2025-06-30")
STORM = "--from 2025-07-01 --to 2025-07-03 --source shop:2025-03-10..2025-03-12"
FROM_FILE = f"--account cafe {STORM} --native other.csv --out out"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    shop = np.where(DAYS.day_of_week > 4, 2000, 1000) * np.where(
        DAYS.strftime("%m%d").isin(["0310", "0311"]), 0.5, 1
    )
    amounts = {"shop": shop, "cafe": 80 + DAYS.day % 3, "=<b>sales": -40.0}
    rows = [pd.DataFrame({"account": name, "date": DAYS, "amount": days}) for name, days in amounts.items()]
    pd.concat(rows).to_csv("daily.csv", index=False)
    (tmp_path / "other.csv").write_text(
        "date,q0.75,q0.25,q0.5\n" + "".join(f"2025-07-0{day},90,70,80\n" for day in (1, 2, 3, 4))
    )


def run(arguments):
    result = CliRunner().invoke(
        app, ["scenario", "daily.csv", *shlex.split(arguments)], catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    assert "may raise alerts" not in result.stderr
    return result.stdout


def test_a_forecast_from_a_file_is_steered_on_its_own_grid(tmp_path):
    assert "160.00 (-33%)" in run(FROM_FILE)
    steered = pd.read_csv("out/scenario.csv")
    assert list(steered) == ["account", "date", "q0.25", "q0.5", "q0.75"]
    np.testing.assert_allclose(steered.iloc[:, 2:], [[35, 40, 45], [35, 40, 45], [70, 80, 90]])
    assert (tmp_path / "out/report.html").read_text().count('<day-chart data-chart="{') == 2


def test_a_saved_scenario_repeats_byte_for_byte_and_can_be_adjusted(tmp_path):
    run(f"{FROM_FILE} --strength 0.5 --delay 1 --duration 3 --cap 0.3 --trend 0 --link relative")
    (tmp_path / "other.csv").unlink()
    run("--replay out/scenario.json --out again")
    for saved in (tmp_path / "out").iterdir():
        assert saved.read_bytes() == (tmp_path / "again" / saved.name).read_bytes()
    run("--replay out/scenario.json --strength 0 --out off")
    assert (tmp_path / "off/scenario.csv").read_bytes() == (tmp_path / "out/native.csv").read_bytes()
    assert (tmp_path / "out/scenario.csv").read_bytes() != (tmp_path / "out/native.csv").read_bytes()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda record: record | {"version": 2}, "version 2 is newer"),
        (lambda record: record | {"amounts_digest": "0"}, "no longer holds the amounts"),
        (lambda record: record | {"native": [[1]]}, "one row for each day"),
        (lambda record: record | {"levels": "all"}, "levels: "),
        (lambda record: [], "not a saved scenario"),
    ],
)
def test_a_record_that_cannot_be_repeated_is_refused(tmp_path, change, message):
    run(FROM_FILE)
    (tmp_path / "changed.json").write_text(
        json.dumps(change(json.loads((tmp_path / "out/scenario.json").read_text())))
    )
    with pytest.raises(InputError, match=message):
        run("--replay changed.json --out again")


def test_a_credit_account_shrinks_towards_zero_and_its_name_stays_text(tmp_path):
    native = pd.DataFrame({"date": pd.date_range("2025-07-01", periods=3), "q0.5": -40.0})
    arguments = "=<b>sales", "2025-07-01", "2025-07-03", "shop:2025-03-10..2025-03-12"
    result = scenario("daily.csv", *arguments, native=native, quiet=True)
    lost = 40 * 500 / (9000 / 7)  # 500 of the shop's mean day, in days of 40
    np.testing.assert_allclose(result.steered["q0.5"], [lost - 40, lost - 40, -40])
    assert "<b>" not in result.save("out").read_text()
    assert "\n'=<b>sales," in (tmp_path / "out/scenario.csv").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--account cafes", "no account 'cafes'; is it 'cafe'"),
        ("--source shop", "is not like FPL"),
        ("--source shop:2025-02-30..2025-03-02", "'2025-02-30' is not a date"),
        ("--source shop:2025-03-12..2025-03-10", "must run forwards"),
        ("--source shop:2025-06-30..2025-07-01", "must be over before 2025-07-01"),
        ("--source shop:2024-03-10..2024-03-12", "outside the history"),
        ("--source shop:2025-01-10..2025-01-12", "has 9 days before the event"),
        ("--source '=<b>sales:2025-03-10..2025-03-12' --link log", "holds -40, but the log link"),
        ("--link logit", "--bounds 0 100"),
        ("--link logit --bounds 0 2500 --strength 5000", "saturates"),
        ("--to 2025-07-09", "other.csv: no forecast for cafe on 2025-07-05"),
        ("--native daily.csv", "one column for each quantile"),
        ("--native out/native.csv", "would overwrite"),
        ("--model timesfm", "either a model or a native forecast"),
        ("--replay out/scenario.json", "only controls can change"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        run(f"{FROM_FILE} {arguments}")


def test_the_native_forecast_loses_the_source_and_the_coming_event_but_no_other():
    def event(name, month, kind):
        return Event(name, date(2025, month, 10), date(2025, month, 10), kind)

    kept = (
        *(event("Tax day", 3, "deadline"), event("Founders' Day", 7, "holiday")),
        *(event("Club Day", 4, "promotion"), event("Club Day", 7, "promotion")),
    )
    calendar = Calendar((*kept, event("Tax day", 7, "deadline"), event("Audit", 7, "")))
    shop = Series("shop")
    recipe = Recipe(*(Window(shop, date(2025, month, 9), date(2025, month, 11)) for month in (7, 3)))
    history, left = without_event(History((shop,), date(2025, 1, 1), np.ones((1, 189))), calendar, recipe)
    assert left == Calendar(kept)
    assert np.flatnonzero(np.isnan(history.amounts[0])).tolist() == [67, 68, 69]


@pytest.mark.model
def test_chronos_gives_the_native_forecast():
    run(f"--account shop {STORM} --out out")
    native, steered = (pd.read_csv(f"out/{name}.csv")["q0.5"] for name in ("native", "scenario"))
    np.testing.assert_allclose(native, 1000, rtol=0.05)
    np.testing.assert_allclose(steered / native, [0.5, 0.5, 1])
