"""Describes and creates topics, on brokers that may refuse or ignore some of what is asked."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from kafka import KafkaAdminClient, errors
from kafka.admin import ConfigResource

from ledgerwatch.runtime import connection
from ledgerwatch.runtime.topic_kinds import ANY, Configs, Kind
from ledgerwatch.settings import KafkaSettings
from ledgerwatch_models.errors import ServiceError

_SETTING_REFUSED = (errors.PolicyViolationError, errors.InvalidConfigurationError, errors.InvalidRequestError)
_FORBIDDEN = (errors.TopicAuthorizationFailedError, errors.ClusterAuthorizationFailedError)

Wanted = Mapping[str, tuple[int, Kind]]
"""By name, a topic's number of partitions and its kind."""


@dataclass(frozen=True)
class Described:
    id: str
    """Differs once a topic has been deleted and created again."""
    partitions: int


def describe(kafka: KafkaSettings, names: Iterable[str]) -> dict[str, Described]:
    """Those of the topics that exist."""
    with connection.admin(kafka) as admin:
        return _describe(admin, names)


def _describe(admin: KafkaAdminClient, names: Iterable[str]) -> dict[str, Described]:
    return {
        topic["name"]: Described(str(topic.get("topic_id")), len(topic["partitions"]))
        for topic in admin.describe_topics(list(names))
        if topic["partitions"]
    }


def forbidden(
    admin: KafkaAdminClient, names: Iterable[str], operations: Iterable[str]
) -> dict[str, list[str]]:
    """By topic, whether it exists or not, those of the operations that the broker says this user lacks."""
    lacking = {}
    for topic in admin.describe_topics(list(names)):
        hidden = topic["error_code"] == errors.TopicAuthorizationFailedError.errno
        allowed = {name.replace("_", "") for name in topic.get("authorized_operations") or ()}
        if hidden or allowed:
            lacking[topic["name"]] = [one for one in operations if hidden or one.upper() not in allowed]
    return {name: some for name, some in lacking.items() if some}


def create(kafka: KafkaSettings, wanted: Wanted, *, trial: bool = False) -> list[str]:
    """Creates the missing topics, and returns the settings that were left out. A trial writes nothing."""
    left_out: set[str] = set()
    with connection.admin(kafka) as admin:
        missing = sorted(wanted.keys() - _describe(admin, wanted).keys())
        for name in missing:
            partitions, kind = wanted[name]
            shape = {"num_partitions": partitions, "replication_factor": kafka.replication_factor or -1}
            taken = _create(admin, name, shape, kind, trial)
            left_out |= kind.choices()[0].keys() - taken.keys()
        if not trial:
            admin.wait_for_topics(missing, timeout_ms=60_000)
    return sorted(left_out)


def _create(admin: KafkaAdminClient, name: str, shape: dict[str, int], kind: Kind, trial: bool) -> Configs:
    for configs in kind.choices():
        asked = {name: {**shape, "configs": configs}}
        (answer,) = admin.create_topics(asked, validate_only=trial, raise_errors=False)["topics"]
        error = errors.for_code(answer["error_code"])
        if error in (errors.NoError, errors.TopicAlreadyExistsError):
            return configs
        if error not in _SETTING_REFUSED:
            break
    cause = "this user lacks the permission Create" if error in _FORBIDDEN else answer.get("error_message")
    raise ServiceError(
        f"Cannot create the topic {name}: {(cause or error.__name__).rstrip('.')}. "
        f"To make it by hand: {_listed({'partitions': str(shape['num_partitions']), **kind.settings})}."
    )


def grow(kafka: KafkaSettings, counts: dict[str, int], *, trial: bool = False) -> None:
    """Gives these topics so many partitions. A trial changes nothing."""
    if not counts:
        return
    with connection.admin(kafka) as admin:
        for answer in admin.create_partitions(counts, validate_only=trial, raise_errors=False).results:
            error = errors.for_code(answer.error_code)
            if error not in (errors.NoError, errors.InvalidPartitionsError):  # another service was quicker
                cause = "this user lacks the permission Alter" if error in _FORBIDDEN else error.__name__
                raise ServiceError(
                    f"Cannot add partitions to {', '.join(counts)}: {cause}. To do it by hand, for each: "
                    f"kafka-topics.sh --alter --topic {answer.name} --partitions {counts[answer.name]}"
                )
        deadline = time.monotonic() + 60
        while not trial and time.monotonic() < deadline:
            if all(one.partitions >= counts[name] for name, one in _describe(admin, counts).items()):
                return
            time.sleep(0.2)


def require_settings(kafka: KafkaSettings, wanted: Wanted) -> str | None:
    """Refuses existing topics that would lose or misplace what is written. Says what it could not see."""
    with connection.admin(kafka) as admin:
        present = _describe(admin, wanted)
        checked = [name for name in present if wanted[name][1] is not ANY]
        actual = _configs(admin, checked)
        hidden = [name for name in checked if not actual.get(name) and not wanted[name][1].may_expire]
        lacking = forbidden(admin, hidden, ["Create", "DescribeConfigs"]) if hidden else {}
    faults = []
    for name, described in present.items():
        partitions, kind = wanted[name]
        if described.partitions != partitions:
            faults.append(f"The topic {name} has {described.partitions} partitions, not {partitions}.")
        if needed := kind.faults(actual.get(name, {})):
            faults.append(f"The topic {name} would lose data. Set {_listed(needed)} on it.")
    # What this user could not have created was made by hand, and perhaps with the broker's defaults.
    if by_hand := [name for name, operations in lacking.items() if len(operations) == 2]:
        faults.append(f"To see that {', '.join(by_hand)} do not expire, this user needs DescribeConfigs.")
    if faults:
        raise ServiceError(" ".join(faults))
    if unseen := [name for name in checked if wanted[name][1].may_be_expiring(actual.get(name, {}))]:
        return (
            f"The broker does not report how long it keeps {', '.join(unseen)}. They must never expire: "
            "allow this user DescribeConfigs, or make sure of it in the service's own console."
        )
    return None


def _configs(admin: KafkaAdminClient, names: list[str]) -> dict[str, Configs]:
    resources = [ConfigResource("TOPIC", name) for name in names]
    found = admin.describe_configs(resources, config_filter="all").get("topic", {}) if names else {}
    return {
        name: {key: config["value"] for key, config in configs.items() if config["value"]}
        for name, configs in found.items()
    }


def _listed(configs: Configs) -> str:
    return ", ".join(f"{name}={value}" for name, value in configs.items())
