"""The topics that Ledgerwatch writes, and the layout that is fixed once they exist."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

import msgspec
from aiokafka import TopicPartition
from kafka.errors import TopicAlreadyExistsError, for_code

from ledgerwatch.engine.days import DAY_MS
from ledgerwatch.engine.packing import FORMAT
from ledgerwatch.runtime import connection
from ledgerwatch.runtime.reading import read_all
from ledgerwatch.settings import KafkaSettings, Settings
from ledgerwatch_models.errors import InputError, ServiceError


class Topic(StrEnum):
    ALERTS = "alerts"
    TOTALS = "totals"
    REJECTED = "rejected"
    NOTIFICATIONS = "notifications"
    INBOX = "inbox"
    HISTORY = "history"
    SUMMARIES = "summaries"
    ROUTE_STATE = "route-state"
    JUDGE_STATE = "judge-state"
    GROUP_STATE = "group-state"
    SLOTS = "slots"
    LAYOUT = "layout"

    def named(self, kafka: KafkaSettings) -> str:
        return f"{kafka.prefix}.{self}"


_KEPT = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
_PASSING = _KEPT | {"retention.ms": str(30 * DAY_MS)}
# Small segments let the cleaner keep a changelog near the size of the state, and so recovery short.
_STATE = {
    "cleanup.policy": "compact",
    "segment.ms": "600000",
    "segment.bytes": str(64 * 2**20),
    "min.cleanable.dirty.ratio": "0.3",
}
_CONFIGS = {
    Topic.TOTALS: _KEPT | {"compression.type": "gzip"},  # the one codec that every client can read
    Topic.REJECTED: _KEPT | {"retention.ms": str(400 * DAY_MS)},
    Topic.NOTIFICATIONS: _PASSING,
    **dict.fromkeys((Topic.INBOX, Topic.SUMMARIES), _PASSING),
    **dict.fromkeys((Topic.ROUTE_STATE, Topic.JUDGE_STATE, Topic.GROUP_STATE), _STATE),
}
_SINGLE = {Topic.NOTIFICATIONS, Topic.SUMMARIES, Topic.GROUP_STATE, Topic.LAYOUT}


@dataclass(frozen=True)
class Described:
    id: str
    """Differs once a topic has been deleted and created again."""
    partitions: int


def describe(kafka: KafkaSettings, names: Iterable[str]) -> dict[str, Described]:
    """Those of the topics that exist."""
    with connection.admin(kafka) as admin:
        topics = admin.describe_topics(list(names))
    return {
        topic["name"]: Described(str(topic.get("topic_id")), len(topic["partitions"]))
        for topic in topics
        if topic["partitions"]
    }


def create(kafka: KafkaSettings, topics: dict[str, tuple[int, dict[str, str]]]) -> None:
    """Creates those that are missing, each from its partition count and configuration."""
    replicas, present = kafka.replication_factor or -1, describe(kafka, topics)
    missing = {
        name: {"num_partitions": partitions, "replication_factor": replicas, "configs": configs}
        for name, (partitions, configs) in topics.items()
        if name not in present
    }
    if not missing:
        return
    with connection.admin(kafka) as admin:
        for topic in admin.create_topics(missing, raise_errors=False)["topics"]:
            if topic["error_code"] not in (0, TopicAlreadyExistsError.errno):
                cause = topic.get("error_message") or for_code(topic["error_code"]).__name__
                raise ServiceError(f"Cannot create the topic {topic['name']}: {cause}")
        admin.wait_for_topics(list(missing), timeout_ms=60_000)


def _layout_of(settings: Settings) -> dict[str, str | int]:
    return {
        "format": FORMAT,
        "kafka.partitions": settings.kafka.partitions,
        "ledger.zone": settings.ledger.zone,
        "ledger.cutoff": settings.ledger.cutoff.isoformat(),
    }


async def _stored_layout(kafka: KafkaSettings) -> dict[str, str | int] | None:
    """The first one written stands, so services that start together agree."""
    messages = [message async for message in read_all(kafka, Topic.LAYOUT.named(kafka))]
    return msgspec.json.decode(messages[0].value, type=dict[str, str | int]) if messages else None


async def require_layout(settings: Settings) -> None:
    """Refuses settings that would misread what is stored."""
    layout, stored = _layout_of(settings), await _stored_layout(settings.kafka) or {}
    changed = [
        f"{name} = {value}, not {layout.get(name)}"
        for name, value in stored.items()
        if layout.get(name) != value
    ]
    if changed:
        raise InputError(
            f"The topics {settings.kafka.prefix}.* were written with {'; '.join(changed)}. "
            "Set it back, or start afresh under another kafka.prefix."
        )


async def prepare(settings: Settings) -> None:
    """Creates what is missing, and refuses settings that would misread what is stored."""
    kafka, layout = settings.kafka, _layout_of(settings)
    create(kafka, {Topic.LAYOUT.named(kafka): (1, _KEPT)})
    if await _stored_layout(kafka) is None:
        async with connection.producer(kafka) as producer:
            await producer.send_and_wait(Topic.LAYOUT.named(kafka), msgspec.json.encode(layout), partition=0)
    await require_layout(settings)
    wanted = {
        topic.named(kafka): (1 if topic in _SINGLE else kafka.partitions, _CONFIGS.get(topic, _KEPT))
        for topic in Topic
    }
    create(kafka, wanted)
    for name, described in describe(kafka, wanted).items():
        if described.partitions != wanted[name][0]:
            raise ServiceError(
                f"The topic {name} has {described.partitions} partitions, not {wanted[name][0]}."
            )


def partition(kafka: KafkaSettings, topic: Topic, number: int) -> TopicPartition:
    return TopicPartition(topic.named(kafka), number)
