import json

import pandas as pd
import pytest

import ledgerwatch
from ledgerwatch.database import plan as stored_plan
from ledgerwatch.database.store import open_url
from ledgerwatch.engine.lines import series_of
from ledgerwatch.engine.plan_messages import assembled, plan_parts
from ledgerwatch.ingest.files.forecasts import QUANTILES
from ledgerwatch.ingest.files.history import read_history
from ledgerwatch.ingest.files.transactions import read_transactions
from ledgerwatch.plan_loading import load_plan
from ledgerwatch.settings import Settings, load_settings
from ledgerwatch_models.errors import InputError
from tests.engine.service import Service, line, steady
from tests.entities.group import LAST, LIVE, books


@pytest.mark.parametrize("column", ["entity", "Company", "Subsidiary", "Legal Entity"])
def test_a_company_is_part_of_a_series_and_a_branch_is_a_dimension(column):
    rows = {"date": "2025-03-01", "account": "4000", "amount": 5, column: ["UK ", "US"], "Branch": "North"}
    settings = Settings()
    (lines,) = read_history(pd.DataFrame(rows), settings.files, settings.days).chunks
    assert list(map(series_of, lines.names)) == [("4000", "", "UK"), ("4000", "", "US")]
    assert list(lines.details) == ["branch"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ({}, {("cash", "UK"): "5.00", ("cash", "US"): "7.00"}),
        ({"entity": "firm"}, {("cash", "A"): "12.00"}),
        ({"entity": ""}, {("cash", None): "12.00"}),
        ({"dimensions": {"entity": "firm"}}, {("cash", "A"): "12.00"}),
        ({"account": ["entity", "account"]}, {("UK:cash", None): "5.00", ("US:cash", None): "7.00"}),
    ],
)
def test_a_source_says_where_its_messages_name_the_entity(source, expected):
    service = Service(steady(["other"]), source=source)
    amounts = {"UK": 5, "US": 7}
    service.live(LIVE, LIVE, lambda day: [line("cash", day, amounts[e], entity=e, firm="A") for e in amounts])
    totals = [total for total in service.read("totals") if total["count"]]
    assert {(total["account"], total.get("entity")): total["amount"] for total in totals} == expected


def test_two_companies_may_use_the_same_id():
    service = Service(steady(["other"]))
    service.live(LIVE, LIVE, lambda day: [line("cash", day, 5, id="1", entity=one) for one in "ABA"])
    assert {(one["entity"], one["count"]) for one in service.read("totals") if one["count"]} == {
        ("A", 1),
        ("B", 1),
    }


@pytest.fixture
def plan(tmp_path):
    (tmp_path / "accounts.csv").write_text(
        "account,Company,name,owner,min_amount\n4000,,Sales,ann,\n4000,UK,,,50\n6000,UK,Rent,bo,\n6000,US,Rent,cy,\n"
    )
    (tmp_path / "events.csv").write_text("name,start,entity\nSale,2025-03-03,US\nAudit,2025-03-04,\n")
    (tmp_path / "settings.toml").write_text(
        f"""
        [forecast]
        accounts = "{tmp_path}/accounts.csv"
        events = "{tmp_path}/events.csv"
        calendars = ["US"]
        [thresholds_for."6*"]
        min_amount = 1000
        [entities.UK]
        calendars = ["GB"]
        thresholds = {{ min_amount = 10 }}
        thresholds_for."7*" = {{ min_amount = 20 }}
        """
    )
    return load_plan(load_settings(tmp_path / "settings.toml"))


@pytest.mark.parametrize("way", ["files", "topic", "database"])
def test_each_entity_has_its_own_accounts_events_calendars_and_thresholds(plan, way, tmp_path):
    if way == "topic":
        plan = assembled(list(plan_parts(plan)))
    elif way == "database":
        with open_url(tmp_path / "db.sqlite") as database:
            database.write_plan(plan)
            with database.reading() as connection:
                plan = stored_plan.read(connection)
    uk, us = plan.of("uk"), plan.of("US")
    assert [uk.thresholds_of(code).min_amount for code in ("4000", "6000", "7000", "8000")] == [
        50,
        1000,
        20,
        10,
    ]
    assert [us.thresholds_of(code).min_amount for code in ("4000", "6000", "7000")] == [0, 1000, 0]
    assert [one.owner(code) for one in (uk, us) for code in ("4000", "6000")] == ["ann", "bo", "ann", "cy"]
    assert plan.accounts["6000"].name == "Rent"
    assert [[event.name for event in one.events.events] for one in (uk, us)] == [["Audit"], ["Sale", "Audit"]]
    assert [event.touches("4000", "UK") for event in plan.events.events] == [False, True]
    assert (uk.calendars, us.calendars) == (("GB",), ("US",))


def test_a_ledger_without_entities_takes_rows_that_name_one(plan):
    assert plan.of("").thresholds_of("4000").min_amount == 50
    assert len(plan.of("").events.events) == 2


def given(entities):
    days = pd.DataFrame({"date": pd.date_range(LIVE, LAST), "account": "fees", "currency": "GBP"})
    spread = dict(zip(QUANTILES, (0.9, 0.93, 0.97, 1, 1.03, 1.07, 1.1), strict=True))
    return pd.concat(
        days.assign(entity=entity, **{name: usual * share for name, share in spread.items()})
        for entity, usual in entities.items()
    )


def test_forecasts_labels_and_the_written_files_go_by_entity(tmp_path):
    history = pd.concat([books("Atlas Ltd"), books("Birch GmbH")])
    labels = pd.DataFrame({"account": ["fees"], "date": "2025-03-05", "entity": "Birch GmbH"})
    forecasts = given({"Atlas Ltd": 20_000, "Birch GmbH": 50})
    result = ledgerwatch.backtest(history, LIVE, LAST, forecasts=forecasts, labels=labels, quiet=True)
    assert (result.scores.flagged, result.scores.labelled, result.scores.caught) == (2, 1, 1)
    result.save(tmp_path)
    days = pd.read_csv(tmp_path / "days.csv").query("flagged == 1")
    assert days[["entity", "account", "q0.5"]].to_numpy().tolist() == [
        ["Atlas Ltd", "fees", 20_000],
        ["Birch GmbH", "fees", 50],
    ]
    assert set(result.alerts["entity"]) == {"Atlas Ltd", "Birch GmbH"}


def test_a_forecast_that_names_no_entity_is_for_the_only_one():
    forecasts = given({"": 50}).drop(columns="entity")
    result = ledgerwatch.backtest(books("Birch GmbH"), LIVE, LAST, forecasts=forecasts, quiet=True)
    assert result.days["flagged"].sum() == 1


def test_a_scenario_in_a_group_needs_its_entity_named():
    history, native = pd.concat([books("Atlas Ltd"), books("Birch GmbH")]), given({"Birch GmbH": 50})
    asked = history, "fees", "2025-03-12", "2025-03-13", "fees:2025-03-05..2025-03-06"
    with pytest.raises(InputError, match=r"'Atlas Ltd'.*'Birch GmbH'. Name one with --entity"):
        ledgerwatch.scenario(*asked, native=native, quiet=True)
    steered = ledgerwatch.scenario(*asked, native=native, entity="Birch GmbH", quiet=True).steered
    assert set(steered["entity"]) == {"Birch GmbH"}


@pytest.mark.parametrize(
    ("columns", "marks"),
    [
        ({"Company": ["UK", "US"], "Branch": ["N", "S"]}, ["af35a3680f0c43c5", "7e1d0ca470867b94"]),
        ({"Branch": ["N", "S"]}, ["ae84710e9311929e", "f2f684f93b6c5338"]),
    ],
)
def test_produce_makes_the_ids_that_the_last_release_made_so_a_file_sent_again_counts_once(columns, marks):
    rows, settings = (
        pd.DataFrame({"date": "2025-03-01", "account": "4000", "amount": 5, **columns}),
        Settings(),
    )
    sent = read_transactions(rows, settings.files, settings.days)
    assert [json.loads(value)["id"] for _, value in sent] == [f"unnamed:#{mark}" for mark in marks]
