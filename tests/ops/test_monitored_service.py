"""The real worker and forecaster service, with real Kafka, Prometheus and Alertmanager."""

import json
import math
import subprocess
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from ops import monitoring
from ops.grafana.generate import FOLDER
from ops.kafka.broker import free_port
from tests.ops.inboxes import MailServer

pytestmark = [pytest.mark.kafka, pytest.mark.needs("prometheus", "promtool", monitoring.ALERTMANAGER)]
TODAY = datetime.now(UTC).date()
USUAL = {"cash": 1000, "sales": 500}
PLANTED = {("sales", 20): 9000, ("cash", 3): 12}
"""By account and days ago. The first is too old to notify."""


def days(first, last):
    """A day's two lines, at noon, also close the day before."""
    return [
        {
            "id": f"{account}-{ago}",
            "account": account,
            "timestamp": f"{TODAY - timedelta(ago)}T12:00:00Z",
            "amount": PLANTED.get((account, ago), usual),
        }
        for ago in range(first, last - 1, -1)
        for account, usual in USUAL.items()
    ]


def get(port, path, **parameters):
    try:
        url = f"http://127.0.0.1:{port}{path}"
        return httpx.get(url, params=parameters, trust_env=False, verify=False).json()  # loading CAs is slow
    except (httpx.TransportError, ValueError):  # still starting
        return None


def values(port, query):
    answer = get(port, "/api/v1/query", query=query.replace("$__rate_interval", "5m")) or {}
    found = [float(series["value"][1]) for series in answer.get("data", {}).get("result", [])]
    return [value for value in found if not math.isnan(value)]


@pytest.fixture
def post():
    with MailServer().running() as server:
        yield server


def test_an_anomaly_notifies_once_and_resolves_and_every_dashboard_query_has_data(deployment, tmp_path, post):
    history, accounts = tmp_path / "history.csv", tmp_path / "accounts.csv"
    past = [f"{line['account']},{line['timestamp']},{line['amount']}\n" for line in days(150, 26)]
    history.write_text("account,timestamp,amount\n" + "".join(past))
    accounts.write_text("account,owner\ncash,treasury\n")
    port, alerts_port, heard = free_port(), free_port(), []
    alertmanager = {"urls": [f"http://127.0.0.1:{alerts_port}"]}
    deployment.configure({"alertmanager": alertmanager, "forecast": {"accounts": accounts}})
    deployment.configure({"notify": {"urls": [post.url("ann")], "digest_at": "00:00"}})
    deployment.create_source(1)
    deployment.send(days(25, 2))
    worker, forecaster = deployment.start("worker"), deployment.start_plain_forecaster(history)

    def told():
        return [(one["labels"]["account"], one["status"]) for one in heard if "account" in one["labels"]]

    with ExitStack() as stops:
        hook = stops.enter_context(monitoring.webhook(heard.append))
        jobs = {"worker": [worker.port], "forecaster": [forecaster.port]}
        for command in (
            monitoring.alertmanager(tmp_path, alerts_port, hook, pace="500ms"),
            monitoring.prometheus(tmp_path, port, alerts_port, jobs, pace="1s"),
        ):
            stops.enter_context(monitoring.running(command, tmp_path / f"{command[0]}.log"))

        deployment.wait(told)
        (firing,) = [one for one in heard if "account" in one["labels"]]
        assert (
            firing["labels"].items()
            >= {"account": "cash", "owner": "treasury", "severity": "moderate"}.items()
        )
        assert (firing["annotations"]["actual"], firing["annotations"]["expected"]) == ("12.00", "1000.00")

        boards = [json.loads(path.read_text()) for path in FOLDER.glob("*.json")]
        targets = [one for board in boards for panel in board["panels"] for one in panel["targets"]]
        queries = [one["expr"] for one in targets if "rawSql" not in one]
        assert len(boards) == 2
        deployment.wait(lambda: values(port, "ledgerwatch_top_alert_actual") == [12])
        deployment.send(days(2, 2))  # repeats, so that something is committed after the first scrape
        with suppress(AssertionError):  # a rate needs two scrapes; the next line names what is still empty
            deployment.wait(lambda: all(values(port, query) for query in queries), seconds=30)
        assert [query for query in queries if not values(port, query)] == []
        assert values(port, 'ledgerwatch_top_alert_expected{account="cash"}') == [1000]
        for process in worker, forecaster:
            subprocess.run(
                ["promtool", "check", "metrics"], input=process.get("/metrics").content, check=True
            )
        deployment.wait(lambda: "LedgerwatchHeartbeat" in str(get(alerts_port, "/api/v2/alerts")))

        worker.kill()
        heir = deployment.start("worker")
        deployment.wait(lambda: heir.metric("ledgerwatch_alertmanager_up") == 1)
        assert heir.metric("ledgerwatch_top_alert_actual", account="cash") == 12
        deployment.send(days(1, 1))
        deployment.wait(lambda: heir.metric("ledgerwatch_top_alert_actual") == 0)
        assert told() == [("cash", "firing")], "a run that has ended is not resolved"
        deployment.run("review", firing["labels"]["id"], "--verdict", "error")
        deployment.wait(lambda: ("cash", "resolved") in told())

    assert told() == [("cash", "firing"), ("cash", "resolved")]
    assert post.subjects("ann") == [f"{deployment.prefix}: 1 new item, 988 at stake"]
    assert len(heard) == 2, "a service alert fired"
    assert heir.metric("ledgerwatch_top_alert_actual") == 0
    opened = [event["subject"] for event in deployment.read("alerts") if event["type"].endswith("opened")]
    assert sorted(opened) == ["cash", "sales"]
