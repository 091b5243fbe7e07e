"""An earlier release's own code runs on a real broker, is stopped, and is replaced by today's."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

import pytest
from sqlalchemy import select

from ledgerwatch.database import open_database, reviews, schema
from ledgerwatch.settings import load_settings
from tests.engine.service import days, line, usual
from tests.kafka.deployment import ROOT

pytestmark = [pytest.mark.kafka, pytest.mark.slow, pytest.mark.needs("git", "tar")]
ACCOUNTS = ["cash", "fees", "sales", "wages"]


def source_of(release, tmp_path):
    """From this repository's history."""
    folder = tmp_path / "released"
    folder.mkdir()
    archive = subprocess.run(["git", "archive", release], cwd=ROOT, capture_output=True, check=False)
    if archive.returncode:
        pytest.skip(f"needs a clone that holds commit {release}")
    subprocess.run(["tar", "x"], input=archive.stdout, cwd=folder, check=True)
    return folder


@contextmanager
def running(released, config, *forecaster):
    path = os.pathsep.join(str(released / part) for part in ("stream", "models", "."))
    environment = os.environ | {"PYTHONPATH": path, "LEDGERWATCH_METRICS__PORT": "0"}
    commands = (
        ["-c", "from ledgerwatch.cli.main import main; main()", "worker", "--config", config],
        ["-m", *forecaster],
    )
    old = [
        subprocess.Popen([sys.executable, *command], cwd=released, env=environment) for command in commands
    ]
    try:
        yield
    finally:
        for process in old:
            process.terminate()
            process.wait()


def test_a_stopped_service_resumes_with_its_open_alerts_and_fills_the_database(deployment, tmp_path):
    history = deployment.folder / "history.csv"
    rows = (f"{account},{day},100\n" for account in ACCOUNTS for day in days("2025-01-01", "2025-02-28"))
    history.write_text("account,date,amount\n" + "".join(rows))
    deployment.create_source(1)
    feed = usual(ACCOUNTS, cash={"03-09": 900, "03-10": 900, "03-11": 900})
    before = [message for day in days("2025-03-01", "2025-03-11") for message in feed(day)]
    deployment.send(before)

    config = deployment.folder / "released.toml"
    config.write_text(deployment.config.read_text().partition("[database]")[0])
    with running(source_of("e0fe0e9", tmp_path), config, "tests.plain_outlook", config, history):
        deployment.wait(lambda: deployment.scored("2025-03-10") == 4)
    opened, _ = deployment.read("alerts")

    deployment.start("worker")
    deployment.start_plain_forecaster(history)
    after = [message for day in days("2025-03-12", "2025-04-03") for message in feed(day)]
    deployment.send([*before[-8:], line("fees", "2025-03-02", "0.01"), *after])
    deployment.wait(lambda: deployment.scored("2025-04-02") == 4 and len(deployment.read("alerts")) == 4)

    events = deployment.read("alerts")
    assert [event["id"] for event in events] == [f"{opened['data']['alert']}-{n}" for n in (1, 2, 3, 4)]
    assert (events[-1]["type"], events[-1]["data"]["actual"]) == ("ledgerwatch.alert.closed", "2700.00")
    assert not any(total.get("fallback") for total in deployment.read("totals"))
    deployment.wait(
        lambda: list(map(json.loads, deployment.run("alerts", "--json").stdout.splitlines())) == events
    )
    why = deployment.run("explain", "fees", "2025-03-02").stdout
    assert all(fact in why for fact in ("Revision 1", "100.00 in 1 line", "100.01 in 2 lines"))


def test_a_service_whose_lines_had_entity_as_a_dimension_goes_on_and_counts_nothing_twice(
    deployment, tmp_path
):
    history, config = deployment.folder / "history.csv", deployment.config
    rows = (
        f"{company},{account},{day},100\n"
        for company in ("UK", "US")
        for account in ACCOUNTS
        for day in days("2025-01-01", "2025-02-28")
    )
    history.write_text("Company,account,date,amount\n" + "".join(rows))
    deployment.configure({"sources.main": {"dimensions": ["entity"]}})
    deployment.create_source(1)
    feeds = {"UK": usual(ACCOUNTS, cash={"03-09": 900, "03-10": 900, "03-11": 900}), "US": usual(ACCOUNTS)}

    def lines(first, last):
        return [
            one | {"entity": name} for day in days(first, last) for name in feeds for one in feeds[name](day)
        ]

    deployment.send(before := lines("2025-03-01", "2025-03-11"))
    with running(source_of("e2bacfe", tmp_path), config, "tests.plain_forecasts", config, history):
        deployment.wait(lambda: len(deployment.read("alerts")) == 2)
    opened = deployment.read("alerts")[0]["data"]["alert"]

    worker = deployment.start("worker")
    deployment.start_plain_forecaster(history)
    deployment.send([*before, *lines("2025-03-12", "2025-04-03")])
    deployment.wait(lambda: deployment.scored("2025-04-02") == 4 and len(deployment.read("alerts")) >= 4)

    assert [event["id"] for event in deployment.read("alerts")] == [f"{opened}-{n}" for n in (1, 2, 3, 4)]
    assert set(deployment.amounts().values()) == {200, 1000}
    assert "[sources.main] reads no entity" in worker.log.read_text()
    with open_database(load_settings(config)) as database:

        def stored():
            with database.reading() as connection:
                return connection.execute(select(schema.alerts.c.alert, schema.alerts.c.change)).all()

        deployment.wait(lambda: stored() == [(opened, "closed")])
        with database.writing() as connection:
            reviews.decide(connection, "ann", [opened], "error")
    deployment.wait(lambda: deployment.read("notifications")[-1]["type"] == "ledgerwatch.alert.reviewed")
