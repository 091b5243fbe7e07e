"""`ledgerwatch check` against a real broker."""

import asyncio

import pytest
from typer.testing import CliRunner

from ledgerwatch.cli.main import app
from ledgerwatch.runtime import topics
from ledgerwatch.settings import load_settings
from ops.kafka.broker import free_port
from tests.messages.feed import payment

pytestmark = pytest.mark.kafka


def check(deployment, status):
    result = CliRunner().invoke(app, ["check", "--config", str(deployment.config)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_it_shows_how_the_newest_messages_are_read_and_writes_nothing(deployment):
    deployment.create_source(1)
    deployment.send(
        [payment(amount="NaN"), *(payment(id=number, amount=-number) for number in range(5)), b"\x1b[2J"]
    )
    output = check(deployment, 0)
    assert "5 counted, 0 ignored, 2 rejected" in output
    assert "-> 2025-11-28  cash  -4.00 (credit)" in output
    assert "-> rejected: amount: 'NaN' is not a number" in output
    assert "partition 0, offset 6: \\x1b[2J" in output
    with deployment.admin() as admin:
        assert [name for name in admin.list_topics() if name.startswith(deployment.prefix)] == [
            deployment.source
        ]


def test_a_wrong_mapping_fails_and_lists_the_fields_that_there_are(deployment):
    deployment.create_source(1)
    deployment.send([payment(amount=..., money={"value": 5})])
    assert "No message has amount. Their fields are: id, account, timestamp, money.value" in check(
        deployment, 1
    )


def test_a_mistyped_topic_gets_a_suggestion(deployment):
    deployment.create_source(1)
    deployment.configure({"sources.main": {"topic": deployment.source[:-1]}})
    assert f"Did you mean {deployment.source}" in check(deployment, 1)


def test_settings_that_would_misread_the_stored_topics_fail(deployment):
    deployment.create_source(1)
    asyncio.run(topics.prepare(load_settings(deployment.config)))
    assert "the mapping is untried" in check(deployment, 0)
    deployment.configure({"ledger": {"zone": "Asia/Tokyo"}})
    assert "ledger.zone = UTC, not Asia/Tokyo" in check(deployment, 1)


def test_each_fault_is_reported_although_the_broker_is_away(deployment, tmp_path):
    forecast = {"events": tmp_path / "absent.csv", "model": tmp_path}
    deployment.configure({"kafka": {"bootstrap_servers": f"127.0.0.1:{free_port()}"}, "forecast": forecast})
    deployment.configure({"alertmanager": {"urls": [f"http://127.0.0.1:{free_port()}"]}})
    settings, broker, alertmanager, model = check(deployment, 1).splitlines()
    assert settings.startswith("FAIL  settings") and "absent.csv" in settings
    assert broker.startswith("FAIL  broker: Cannot connect") and "`bootstrap_servers`" in broker
    assert alertmanager.startswith("FAIL  alertmanager: No alerts are taken")
    assert model.startswith("FAIL  model") and "model.safetensors" in model
