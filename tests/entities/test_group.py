import json
import random
from datetime import timedelta

import msgspec
import pandas as pd
import polars as pl
import pytest

from ledgerwatch.database import marks, open_url
from ledgerwatch.database.share import Share
from ledgerwatch.engine.aggregate.past import total
from ledgerwatch.engine.alerts import settling
from ledgerwatch.engine.alerts.group import Group
from ledgerwatch.engine.alerts.settling import SettleStage, ToSettle
from ledgerwatch.engine.alerts.stage import ToAlerts
from ledgerwatch.engine.books.size import Size
from ledgerwatch.engine.days import DAY_MS, to_date, to_day
from ledgerwatch.engine.entities import home_of
from ledgerwatch.engine.forecast.initial import Seed
from ledgerwatch.engine.lines import entity_of, series_name
from ledgerwatch.engine.messages import PlanPart, Purchases, Reported, Shared
from ledgerwatch.engine.packing import pack
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.published import Alert, Incident
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.state import State
from ledgerwatch.engine.stored import Counted, HistoryBegins, Settled, ToDatabase
from ledgerwatch.forecasters import Modelled
from ledgerwatch.ingest.files.history import read_history
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.offline.replay import replay
from ledgerwatch.pipeline.runner import apply_changes
from ledgerwatch.pipeline.storing import Storing
from ledgerwatch.pipeline.topics import Topic, read_message
from ledgerwatch.runtime.storing import stored_by
from ledgerwatch.settings import Settings
from ledgerwatch_models.forecasting.forecaster import Forecaster
from tests.database.contents import contents
from tests.database.records import DAY
from tests.database.records import total as day_total
from tests.engine.service import Service, days, line
from tests.entities.group import LAST, LIVE, SIZES, books, group
from tests.forecasting.test_forecaster import Echo
from tests.plain_forecasts import PlainForecasts


def chunks_of(table):
    return read_history(table, FileOptions(), Rules().days).chunks


def backtest(table, source=None, last=LAST):
    chunks = chunks_of(table)
    return replay(chunks, total(chunks, Rules()), (LIVE, last), Rules(), Plan(), source or PlainForecasts())


def own(events, entity):
    return [event for event in events if event.data.entity == entity]


@pytest.fixture(scope="module")
def together():
    return backtest(group())


@pytest.mark.parametrize("entity", SIZES)
def test_a_company_has_the_same_results_in_a_group_as_alone(together, entity):
    alone = backtest(books(entity))
    assert alone.events
    assert own(together.events, entity) == alone.events
    assert own(together.notifications, entity) == alone.notifications
    days_together = together.days[together.days["entity"] == entity].reset_index(drop=True)
    pd.testing.assert_frame_equal(days_together, alone.days)


def test_the_same_error_in_two_companies_is_two_alerts_however_small_one_is(together):
    alerts = {event.data.alert: event.data for event in together.events if isinstance(event.data, Alert)}
    fees = [alert for alert in alerts.values() if "fees" in (alert.account, *alert.accounts)]
    on_the_day = [alert.entity for alert in fees if str(alert.start) == "2025-03-05"]
    assert sorted(on_the_day) == ["Atlas Ltd", "Birch GmbH"]


def test_a_silent_day_is_the_incident_of_the_company_that_was_silent(together):
    incidents = [event.data for event in together.events if isinstance(event.data, Incident)]
    assert {(one.entity, str(one.start), one.silent) for one in incidents} == {
        ("Cedar Inc", "2025-03-10", True)
    }


def test_companies_with_the_very_same_books_share_no_id():
    errors = pd.concat([books("Cedar Inc"), books("Cedar Inc").query("journal == '250304-rent'")])
    errors.loc[(errors["journal"] == "250306-sales") & (errors["account"] == "bank"), "amount"] *= 2
    events = backtest(pd.concat([errors, errors.assign(entity="Twin")])).events
    ids = [{event.id for event in own(events, entity)} for entity in ("Cedar Inc", "Twin")]
    assert len(ids[0]) == len(ids[1]) > 3
    assert ids[0].isdisjoint(ids[1])


def test_the_forecasting_model_learns_nothing_from_another_company():
    def forecasts(table):
        days = backtest(table, Modelled(Forecaster(Echo())), LIVE + timedelta(2)).days
        return days[days["entity"] == "Birch GmbH"].reset_index(drop=True)

    younger = books("Birch GmbH", first="2024-11-20")
    alone = forecasts(younger)
    assert alone["q0.5"].notna().all()
    pd.testing.assert_frame_equal(
        forecasts(pd.concat([books("Atlas Ltd"), younger])), alone, check_exact=True
    )


def live(between=lambda service: None, partitions=3):
    chunks = chunks_of(group(last=LIVE - timedelta(1)))
    service = Service(Seed(total(chunks, Rules()), lambda: chunks), partitions=partitions)
    table = group(first=LIVE).rename(columns={"date": "timestamp"}).astype({"amount": str})
    for day in days(LIVE, LAST):
        service.wait(f"{day}T12:00")
        service.send(table[table["timestamp"] == str(day)].to_dict("records"))
        between(service)
    service.wait(f"{LAST + timedelta(1)}T01:05")
    return service


def by_id(events):
    return sorted((event["id"], event["type"], event["time"], event["data"]) for event in events)


def test_the_live_service_equals_the_backtest_and_each_task_reads_only_its_own_entities(together):
    rng = random.Random(1)

    def stumble(service):
        for _ in range(12):
            runner = rng.choice(service.runners)
            runner.step(service.now, rng.randint(1, 4), crash=lambda: rng.random() < 0.15)

    service = live(stumble)
    assert by_id(service.read("alerts")) == by_id(json.loads(msgspec.json.encode(together.events)))
    for topic, kinds in (Topic.SUMMARIES, ToAlerts), (Topic.DATABASE, ToDatabase | PlanPart):
        read = [entities_in(service.log[topic, number], kinds) for number in range(3)]
        assert sorted(entity for entities in read for entity in entities) == sorted(SIZES)
        assert max(map(len, read)) < len(SIZES)


def entities_in(partition, kinds):
    records = [read_message(message.value, kinds) for message in partition.messages]
    named = [one.lines if isinstance(one, Counted) else one for one in records]
    return {entity_of(name) for one in named for name in getattr(one, "names", ())}


def test_writers_that_take_their_turns_in_any_order_store_what_one_would(tmp_path):
    service = live()
    queued = [service.log[Topic.DATABASE, number].take() for number in range(3)]
    with open_url(tmp_path / "one.db") as alone, open_url(tmp_path / "three.db") as shared:
        Storing(alone, "log").write(live(partitions=1).log[Topic.DATABASE, 0].take(), 1)
        for number in 2, 0, 1:
            with shared.reading() as connection:
                assert marks.read(connection, marks.SETTLED) is None
            writer = Storing(shared, "log", Share(number, 3))
            for at in range(0, len(queued[number]), 25):
                writer.write(queued[number][at : at + 25], at + 1)
        with shared.reading() as connection:
            assert marks.read(connection, marks.SETTLED) == to_day(LAST)
        stored, expected = contents(shared), contents(alone)
    assert {entity_of(name) for name, *_ in stored["lines"]} == set(SIZES)
    for table in "lines", "months", "events", "alerts", "incidents":
        assert stored[table] == expected[table], table


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_history_that_another_writer_has_begun_takes_no_scored_total_from_this_one(order, tmp_path):
    entity = next(name for name in SIZES if home_of(name, 2) == 1)
    scored = day_total(series_name("rent", "", entity), "5", expected=5)
    queued = [[HistoryBegins(DAY + 5)], [scored, HistoryBegins(DAY + 5)]]
    with open_url(tmp_path / "books.db") as database:
        for number in order:
            Storing(database, "log", Share(number, 2)).write(map(pack, queued[number]), 1)
        assert [row["day"] for row in contents(database)["totals"]] == [DAY]


@pytest.mark.parametrize(
    ("url", "first", "other"), [(None, [0, 1, 2, 3], []), ("postgresql://localhost/books", [0, 2], [1, 3])]
)
def test_workers_share_the_storing_unless_the_database_is_one_machines_file(url, first, other):
    settings = Settings(database={"url": url} if url else {})
    assert (stored_by({0, 2}, settings), stored_by({1, 3}, settings)) == (first, other)


def test_invoices_that_two_companies_booked_are_found_whichever_settle_task_has_their_supplier():
    suppliers = ["Ormond Paper", "Hollin", "Anvil Textiles", "Pier Freight", "Quarry Stone", "Larch Timber"]

    def book(service):
        entity = {"03-03": "Birch GmbH", "03-06": "Cedar Inc"}.get(str(to_date(service.now // DAY_MS))[5:])
        for number, supplier in enumerate(suppliers if entity else ()):
            invoice = {"entity": entity, "currency": "GBP", "counterparty": supplier, "journal": f"P{number}"}
            day, amount = to_date(service.now // DAY_MS), 41_873.41 + 1111 * number
            invoice |= {"id": f"{day}-{number}", "reference": f"INV-77{number}31"}
            service.send([line("stock", day, round(amount, 2), **invoice)])

    service = live(book)
    found = [alert for alert in service.alerts() if "was booked in Birch GmbH" in alert["summary"]]
    assert sorted(alert["counterparty"] for alert in found) == sorted(suppliers)
    assert by_id(service.read("alerts")) == by_id(live(book, partitions=1).read("alerts"))
    heard = [
        {party for one in records if isinstance(one, Purchases) for party in one.lines["counterparty"]}
        for number in range(3)
        for records in [[read_message(one, ToSettle) for one in service.log[Topic.FINDINGS, number].take()]]
    ]
    assert sorted(party for parties in heard for party in parties) == sorted(suppliers)
    assert max(map(len, heard)) < len(suppliers)


@pytest.mark.parametrize("pattern", ["Company {}", "{:04d}", "E{}"])
def test_entities_spread_about_evenly_over_the_alert_tasks(pattern):
    homes = [home_of(pattern.format(number), 4) for number in range(40)]
    assert all(7 <= homes.count(home) <= 13 for home in range(4))


def test_shared_lines_reach_the_group_once_every_alert_task_has_closed_the_day(monkeypatch):
    heard, saved, day = [], {}, to_day(LIVE)

    class Listening(Group):
        def close(self, day, shared, plan):
            heard.append([(one.entity, one.lines["amount"].to_list()) for one in shared])
            return []

    def tell(*messages):
        stage = SettleStage(Rules(partitions=2), State(saved))
        for message in messages:
            stage.apply(message)
            while stage.work():
                pass
        apply_changes(saved, stage.save())
        return stage.outputs

    def shared(entity, on, amount):
        return Shared(entity, on, pl.DataFrame({"amount": [amount]}), Size())

    monkeypatch.setattr(settling, "Group", Listening)
    ahead = shared("UK", day, 1), shared("UK", day, 2), Reported(1, day), shared("UK", day + 1, 3)
    assert tell(*ahead, Reported(1, day + 1)) == []
    assert tell(shared("DE", day, 4), Reported(0, day)) == [Settled(day)]
    assert tell(Reported(0, day + 1)) == [Settled(day + 1)]
    assert heard == [[("DE", [4]), ("UK", [1, 2])], [("UK", [3])]]
