"""A broker like a managed one: tokens, only the documented permissions, and no tuning of topics."""

import asyncio
import os
import re
import time
from decimal import Decimal

import pytest
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ResourcePattern,
    ResourceType,
)

from ledgerwatch.runtime import tokens, topics
from ledgerwatch.runtime.checks import run_checks
from ledgerwatch.settings import load_settings
from ledgerwatch_models.errors import ServiceError
from tests.feeds import manual
from tests.feeds.closing import close_day
from tests.feeds.issuer import AWS
from tests.messages.feed import payment

pytestmark = pytest.mark.needs("broker", "javac", "openssl")


@pytest.fixture
def deployment(secured_deployment, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name in "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CREDENTIAL_FILE", "BOTO_CONFIG":
        monkeypatch.setenv(name, os.devnull)
    for name, value in (AWS | {"AWS_EC2_METADATA_DISABLED": "true"}).items():
        monkeypatch.setenv(name, value)
    tokens._shared.cache_clear()
    secured_deployment.configure({"kafka": {"partitions": 1}})
    return secured_deployment


def log_in(deployment, secure, user, **changes):
    kafka = dict(secure.ways["oauth"])
    client = kafka.pop("oauth") | {"client_id": user} | changes
    extensions = client.pop("extensions")
    deployment.configure({"kafka": kafka, "kafka.oauth": client, "kafka.oauth.extensions": extensions})


def _constant(name):
    return re.sub("(?<=[a-z])(?=[A-Z])", "_", name).upper()


def allow(deployment, user, but=()):
    """What the manual lists, but for some pairs of a resource's type and an operation."""
    acls = []
    for kind, name, prefixed, operation in manual.permissions(deployment.prefix, deployment.source):
        pattern = ACLResourcePatternType["PREFIXED" if prefixed else "LITERAL"]
        resource = ResourcePattern(ResourceType[_constant(kind)], name, pattern)
        if (kind, operation) not in but:
            granted = ACLOperation[_constant(operation)]
            acls.append(ACL(f"User:{user}", "*", granted, ACLPermissionType.ALLOW, resource))
    with deployment.admin() as admin:
        assert not admin.create_acls(acls)["failed"]
    time.sleep(0.3)  # the broker hears of them from its controller


def findings(deployment):
    return dict(run_checks(load_settings(deployment.config), show=0))


def failures(deployment):
    failed = [found for found in findings(deployment).values() if found.level == "FAIL"]
    return " ".join(text for found in failed for text in (found.text, *found.details))


def test_with_the_documented_permissions_the_service_outlives_its_tokens(deployment, secure):
    log_in(deployment, secure, user := f"brief-{deployment.prefix}")
    allow(deployment, user)
    assert failures(deployment) == ""
    assert "segment.bytes, segment.ms, which the broker refuses" in findings(deployment)["topics"].text
    with deployment.admin() as admin:
        assert [name for name in admin.list_topics() if name.startswith(f"{deployment.prefix}.")] == []

    worker, forecaster = deployment.start("worker"), deployment.start_plain_forecaster()
    deployment.wait(lambda: worker.ready() and "Holds" in forecaster.log.read_text())
    time.sleep(7)
    deployment.send([payment(id="later", amount="0.10")])
    close_day(deployment, deployment.source, "2025-11-28")
    assert deployment.wait(deployment.amounts) == {("cash", "2025-11-28"): Decimal("130.00")}
    logged = worker.log.read_text() + forecaster.log.read_text()
    assert not re.search("horse|eyJ|Authorization", logged), logged


def test_a_worker_signs_in_with_aws_credentials(deployment, secure):
    deployment.configure({"kafka": secure.ways["aws"]})
    deployment.start("worker")
    close_day(deployment, deployment.source, "2025-11-28")
    assert deployment.wait(deployment.amounts) == {("cash", "2025-11-28"): Decimal("129.90")}


@pytest.mark.parametrize(
    ("kind", "operation", "named"),
    [
        ("Topic", "Read", "Read on the topics {0}.*, {0}-transactions"),
        ("Topic", "Write", "Write on the topics {0}.*"),
        ("Topic", "Write", "IdempotentWrite on the cluster"),
        ("Topic", "DescribeConfigs", "DescribeConfigs on the topics {0}.*"),
        ("Topic", "Create", "lacks the permission Create. To make it by hand: partitions=1, cleanup.policy"),
        ("Group", "Read", "Read on the group {0}.worker"),
        ("TransactionalId", "Write", "Write on the transactional ids {0}.*"),
    ],
)
def test_check_names_each_missing_permission(deployment, secure, kind, operation, named):
    log_in(deployment, secure, deployment.prefix)
    allow(deployment, deployment.prefix, but=[(kind, operation)])
    assert named.format(deployment.prefix) in failures(deployment)


def test_topics_made_by_hand_need_no_permission_to_create_but_must_show_their_settings(deployment, secure):
    with deployment.admin() as admin:
        admin.create_topics(manual.topics(deployment.prefix, 1), wait_for_metadata=True)
    log_in(deployment, secure, deployment.prefix)
    allow(deployment, deployment.prefix, but=[("Topic", "Create"), ("Topic", "DescribeConfigs")])
    with pytest.raises(ServiceError, match="this user needs DescribeConfigs"):
        asyncio.run(topics.prepare(load_settings(deployment.config)))
    allow(deployment, deployment.prefix, but=[("Topic", "Create")])
    asyncio.run(topics.prepare(load_settings(deployment.config)))
    assert failures(deployment) == ""


def test_an_upgrade_adds_partitions_and_says_what_to_do_without_the_permission(deployment, secure):
    earlier, grown = manual.topics(deployment.prefix, 2), f"{deployment.prefix}.summaries"
    del earlier[f"{deployment.prefix}.findings"]
    for name in grown, f"{deployment.prefix}.group-state", f"{deployment.prefix}.database":
        earlier[name]["num_partitions"] = 1
    with deployment.admin() as admin:
        admin.create_topics(earlier, wait_for_metadata=True)
    log_in(deployment, secure, deployment.prefix)
    deployment.configure({"kafka": {"partitions": 2}})
    allow(deployment, deployment.prefix, but=[("Topic", "Alter")])
    assert "lacks the permission Alter. To do it by hand" in failures(deployment)
    allow(deployment, deployment.prefix)
    assert "The first worker will add partitions" in findings(deployment)["topics"].text
    asyncio.run(topics.prepare(load_settings(deployment.config)))
    assert "exist, and suit these settings" in findings(deployment)["topics"].text


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"client_secret": "wrong-horse"}, "it said 'invalid_client'"),
        ({"audience": "another"}, "refused the login. Check `scope`, `audience`"),
    ],
)
def test_check_tells_the_issuers_refusal_from_the_brokers(deployment, secure, caplog, changes, cause):
    caplog.set_level("DEBUG")
    log_in(deployment, secure, "ann", **changes)
    assert cause in (said := failures(deployment))
    assert not re.search("horse|eyJ", said + caplog.text)


def test_check_tells_absent_aws_credentials_from_wrong_ones(deployment, secure, monkeypatch):
    deployment.configure({"kafka": secure.ways["aws"]})
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "another")
    assert "refused the login. Check `aws_region`" in failures(deployment)
    tokens._shared.cache_clear()
    for name in AWS:
        monkeypatch.delenv(name)
    assert "AWS credentials: none were found" in failures(deployment)
