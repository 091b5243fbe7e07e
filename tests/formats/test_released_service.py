"""The first release's own code runs on a real broker, is stopped, and is replaced by today's."""

import json
import os
import subprocess
import sys

import pytest

from tests.engine.service import days, line, usual
from tests.kafka.deployment import ROOT

RELEASE = "e0fe0e9"
ACCOUNTS = ["cash", "fees", "sales", "wages"]


@pytest.fixture
def released(tmp_path):
    """The source of the release, from this repository's history."""
    folder = tmp_path / "released"
    folder.mkdir()
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=False)
    if archive.returncode:
        pytest.skip(f"needs a clone that holds commit {RELEASE}")
    subprocess.run(["tar", "x"], input=archive.stdout, cwd=folder, check=True)
    return folder


@pytest.mark.kafka
@pytest.mark.slow
@pytest.mark.needs("git", "tar")
def test_a_stopped_service_resumes_with_its_open_alerts_and_fills_the_database(deployment, released):
    history = deployment.folder / "history.csv"
    rows = (f"{account},{day},100\n" for account in ACCOUNTS for day in days("2025-01-01", "2025-02-28"))
    history.write_text("account,date,amount\n" + "".join(rows))
    deployment.create_source(1)
    feed = usual(ACCOUNTS, cash={"03-09": 900, "03-10": 900, "03-11": 900})
    before = [message for day in days("2025-03-01", "2025-03-11") for message in feed(day)]
    deployment.send(before)

    path = os.pathsep.join(str(released / part) for part in ("stream", "models", "."))
    environment = os.environ | {"PYTHONPATH": path, "LEDGERWATCH_METRICS__PORT": "0"}
    config = deployment.folder / "released.toml"
    config.write_text(deployment.config.read_text().partition("[database]")[0])
    commands = (
        ["-c", "from ledgerwatch.cli.main import main; main()", "worker", "--config", config],
        ["-m", "tests.plain_outlook", config, history],
    )
    old = [
        subprocess.Popen([sys.executable, *command], cwd=released, env=environment) for command in commands
    ]
    try:
        deployment.wait(lambda: deployment.scored("2025-03-10") == 4)
    finally:
        for process in old:
            process.terminate()
            process.wait()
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
