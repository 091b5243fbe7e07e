"""Topics that were made beforehand, and what the manual says of them."""

import asyncio
import re

import pytest
from kafka.admin import ConfigResource

from ledgerwatch.runtime import topic_admin, topics
from ledgerwatch.runtime import topic_kinds as kinds
from ledgerwatch.runtime.checks import run_checks
from ledgerwatch.settings import KafkaSettings, load_settings
from ledgerwatch_models.errors import ServiceError
from tests.feeds import manual

DEFAULTS = {"cleanup.policy": "delete", "retention.ms": "604800000", "retention.bytes": "-1"}


def test_the_manual_lists_every_topic_as_the_service_makes_it():
    made = topics.wanted(KafkaSettings(prefix="lw", partitions=7))
    assert manual.topics("lw", 7) == {
        name: {"num_partitions": partitions, "configs": kind.settings}
        for name, (partitions, kind) in made.items()
    }


@pytest.mark.parametrize(
    ("kind", "changes", "needed"),
    [
        (kinds.STATE, {}, {"cleanup.policy": "compact"}),
        (kinds.STATE, {"cleanup.policy": "compact,delete"}, {"cleanup.policy": "compact"}),
        (kinds.STATE, {"cleanup.policy": "compact"}, {}),
        (kinds.STATE, {"retention.ms": "-1"}, {}),
        (kinds.LOG, {"retention.ms": "-1", "retention.bytes": "268435456000"}, {"retention.bytes": "-1"}),
        (kinds.LOG, {"cleanup.policy": "compact"}, {"cleanup.policy": "delete", "retention.ms": "-1"}),
        (kinds.QUEUE, {"cleanup.policy": "compact"}, {"cleanup.policy": "delete"}),
        (kinds.QUEUE, {"max.message.bytes": "65536"}, {"max.message.bytes": "1000000"}),
        (kinds.TOTALS, {}, {}),
    ],
)
def test_only_settings_that_would_lose_data_are_faults(kind, changes, needed):
    assert kind.faults(DEFAULTS | changes) == needed


@pytest.mark.parametrize(
    ("kind", "reported", "doubtful"),
    [
        (kinds.LOG, {"cleanup.policy": "delete"}, True),
        (kinds.LOG, {"retention.ms": "-1"}, False),
        (kinds.STATE, {"max.message.bytes": "1048576"}, True),
        (kinds.STATE, {"cleanup.policy": "compact"}, False),
        (kinds.QUEUE, {}, False),
    ],
)
def test_a_retention_that_is_not_reported_is_not_taken_for_endless(kind, reported, doubtful):
    assert kind.may_be_expiring(reported) == doubtful


@pytest.mark.kafka
def test_check_and_the_worker_say_when_the_broker_reports_no_retention(deployment, monkeypatch, caplog):
    def only_the_policy(admin, names):
        return {name: {"cleanup.policy": one["cleanup.policy"]} for name, one in whole(admin, names).items()}

    whole, settings = topic_admin._configs, load_settings(deployment.config)
    monkeypatch.setattr(topic_admin, "_configs", only_the_policy)
    asyncio.run(topics.prepare(settings))
    found = next(found for subject, found in run_checks(settings, show=0) if subject == "topics")
    assert found.level == "note"
    assert sorted(re.findall(rf"{deployment.prefix}\.([\w-]+)", found.text)) == ["history", "layout"]
    assert found.text in caplog.text


@pytest.mark.kafka
def test_topics_with_the_brokers_defaults_are_refused_until_they_are_mended(deployment):
    state, layout = f"{deployment.prefix}.route-state", f"{deployment.prefix}.layout"
    with deployment.admin() as admin:
        admin.create_topics(
            {state: {"num_partitions": 3}, layout: {"num_partitions": 1}}, wait_for_metadata=True
        )
        with pytest.raises(ServiceError) as refusal:
            asyncio.run(topics.prepare(load_settings(deployment.config)))
        assert f"{state} would lose data. Set cleanup.policy=compact on it" in str(refusal.value)
        assert f"{layout} would lose data. Set retention.ms=-1 on it" in str(refusal.value)
        assert f"{state} has 3 partitions, not 2" in str(refusal.value)

        mended = {state: {"cleanup.policy": "compact"}, layout: {"retention.ms": "-1"}}
        admin.alter_configs([ConfigResource("TOPIC", name, configs) for name, configs in mended.items()])
        deployment.wait(
            lambda: all(admin.describe_configs([ConfigResource("TOPIC", layout)])["topic"].values())
        )
    deployment.configure({"kafka": {"partitions": 3}})
    asyncio.run(topics.prepare(load_settings(deployment.config)))
