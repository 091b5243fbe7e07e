"""The forecaster's upkeep, and the commands that read the live service."""

import json
import signal

import pytest

from ledgerwatch.database import open_database
from ledgerwatch.engine.stored import Adjusted
from ledgerwatch.settings import load_settings
from ledgerwatch.web import previews
from ledgerwatch.web.visit import Site
from tests.engine.service import days, usual

pytestmark = pytest.mark.kafka
ACCOUNTS = ["cash", "fees", "sales", "wages"]


def test_edits_apply_with_no_restart_and_the_results_can_be_reviewed(deployment):
    history, events = deployment.folder / "history.csv", deployment.folder / "events.csv"
    rows = (f"{account},{day},100\n" for account in ACCOUNTS for day in days("2025-01-01", "2025-02-28"))
    history.write_text("account,date,amount\n" + "".join(rows))
    events.write_text("name,start,accounts\nOld sale,2024-03-06,sales\n")
    deployment.configure({"forecast": {"events": events}})
    deployment.create_source(1)
    worker = deployment.start("worker")
    copies = [deployment.start_plain_forecaster(history) for _ in range(2)]
    feed = usual(ACCOUNTS, sales={"03-06": 200}, fees={"03-06": 900}, cash={"03-06": 900})

    def send(first, last):
        deployment.send(message for day in days(first, last) for message in feed(day))

    def forecasts():
        return [copy.metric("ledgerwatch_forecasts_total") for copy in copies]

    deployment.wait(
        lambda: all(
            copy.ready() and "[0, 1]" not in copy.log.read_text().rpartition("Holds")[2] for copy in copies
        )
    )
    send("2025-03-01", "2025-03-04")
    deployment.wait(lambda: deployment.scored("2025-03-03") == 4)
    assert sum(forecasts()) == 4
    assert all(forecasts())

    events.write_text("name,start,accounts\nOld sale,2024-03-06,sales\nSale,2025-03-06,sales\n")
    deployment.wait(lambda: sum(forecasts()) == 5)
    deployment.configure({'thresholds_for."fe*"': {"min_amount": 5000}})
    deployment.wait(lambda: sum(forecasts()) == 6)
    events.write_text("name,start\nSale,the sixth\n")
    deployment.wait(lambda: not any(copy.metric("ledgerwatch_plan_valid") for copy in copies))
    assert "events.csv, row 2" in copies[0].log.read_text()

    # A forecaster that hangs holds up neither counting nor closing, and the other takes its accounts.
    copies[0].send_signal(signal.SIGSTOP)
    send("2025-03-05", "2025-04-03")
    deployment.wait(lambda: deployment.scored("2025-04-02") == 4)
    assert worker.log.read_text().count("Holds partitions") == 1

    printed = deployment.run("alerts", "--json").stdout.splitlines()
    assert [(event["type"], event["subject"]) for event in map(json.loads, printed)] == [
        ("ledgerwatch.alert.opened", "cash"),
        ("ledgerwatch.alert.closed", "cash"),
    ]
    why = deployment.run("explain", "fees", "2025-03-06").stdout
    assert "fees on 2025-03-06: not flagged" in why
    assert all(
        fact in why for fact in ("900.00", "80.00 to 120.00", "min_amount = 5000", "too small an amount")
    )
    assert "has no total" in deployment.run("explain", "fees", "2025-05-01", status=2).stderr

    # A preview's own run of the engine raises what the service raised, under the same id.
    settings = load_settings(deployment.config)
    with open_database(settings) as database:
        site, stricter = (
            Site(database, settings),
            Adjusted(0, accounts="cash", thresholds={"min_amount": 1000}),
        )
        going, coming = (
            previews.preview(site, change)
            for change in (stricter, Adjusted(0, accounts="fees", thresholds={"min_amount": 0}))
        )
    assert [one.alert.alert for one in going.going] == [json.loads(printed[0])["data"]["alert"]]
    assert (going.staying, going.coming, coming.staying) == (0, [], 1)
    assert [(one.alert.account, one.alert.actual) for one in coming.coming] == [("fees", "900.00")]

    events.write_text("name,start\nSale,2025-03-06\n")
    deployment.run("report", "--since", "2025-03-05", "--out", deployment.folder / "review")
    assert "cash had net debits of 900.00" in (deployment.folder / "review/report.html").read_text()
