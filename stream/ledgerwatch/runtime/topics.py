"""The topics that Ledgerwatch writes, and the layout that is fixed once they exist."""

import logging

import msgspec
from aiokafka import TopicPartition

from ledgerwatch.engine.packing import FORMAT
from ledgerwatch.pipeline.topics import Topic
from ledgerwatch.runtime import connection
from ledgerwatch.runtime import topic_kinds as kinds
from ledgerwatch.runtime.reading import read_all
from ledgerwatch.runtime.topic_admin import Described as Described
from ledgerwatch.runtime.topic_admin import Wanted, create, grow, require_settings
from ledgerwatch.runtime.topic_admin import describe as describe
from ledgerwatch.settings import KafkaSettings, Settings
from ledgerwatch_models.errors import InputError

log = logging.getLogger(__name__)


_KINDS = {
    Topic.ALERTS: kinds.PUBLIC,
    Topic.WARNINGS: kinds.PUBLIC,
    Topic.TOTALS: kinds.TOTALS,
    Topic.REJECTED: kinds.REJECTED,
    Topic.NOTIFICATIONS: kinds.QUEUE,
    Topic.INBOX: kinds.QUEUE,
    Topic.HISTORY: kinds.LOG,
    Topic.SUMMARIES: kinds.QUEUE,
    Topic.FINDINGS: kinds.QUEUE,
    Topic.DATABASE: kinds.QUEUE,
    Topic.ROUTE_STATE: kinds.STATE,
    Topic.JUDGE_STATE: kinds.STATE,
    Topic.GROUP_STATE: kinds.STATE,
    Topic.SLOTS: kinds.ANY,
    Topic.LAYOUT: kinds.LOG,
}
_SINGLE = {Topic.WARNINGS, Topic.NOTIFICATIONS, Topic.LAYOUT}
_GROWN = (Topic.SUMMARIES, Topic.FINDINGS, Topic.DATABASE, Topic.GROUP_STATE)
"""They had one partition before format 3. What it holds stays where it is: see `entities.home_of`."""


def wanted(kafka: KafkaSettings) -> Wanted:
    return {
        topic.named(kafka): (1 if topic in _SINGLE else kafka.partitions, _KINDS[topic]) for topic in Topic
    }


def too_small(kafka: KafkaSettings) -> dict[str, int]:
    """The topics to which an upgrade has yet to add partitions, and how many they are to have."""
    present = describe(kafka, [topic.named(kafka) for topic in _GROWN])
    return {name: kafka.partitions for name, one in present.items() if one.partitions == 1 < kafka.partitions}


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


async def origin(kafka: KafkaSettings) -> tuple[int, int]:
    """The format in which the service began, and the instant at which it did."""
    first, *_ = [message async for message in read_all(kafka, Topic.LAYOUT.named(kafka))]
    return int(msgspec.json.decode(first.value)["format"]), first.timestamp


async def require_layout(settings: Settings) -> None:
    """Refuses settings that would misread what is stored."""
    layout, stored = _layout_of(settings), await _stored_layout(settings.kafka) or {}
    if int(stored.pop("format", FORMAT)) > FORMAT:
        raise InputError(
            f"The topics {settings.kafka.prefix}.* were written by a later release: upgrade this one."
        )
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
    kafka, name = settings.kafka, Topic.LAYOUT.named(settings.kafka)
    if describe(kafka, [name]):
        await require_layout(settings)
    grow(kafka, too_small(kafka))
    require_settings(kafka, wanted(kafka))
    if left_out := create(kafka, wanted(kafka)):
        log.info("The topics were created without %s, which the broker refuses", ", ".join(left_out))
    if doubt := require_settings(kafka, wanted(kafka)):  # some brokers accept a setting and ignore it
        log.warning("%s", doubt)
    if await _stored_layout(kafka) is None:
        async with connection.producer(kafka) as producer:
            await producer.send_and_wait(name, msgspec.json.encode(_layout_of(settings)), partition=0)
        await require_layout(settings)


def partition(kafka: KafkaSettings, topic: Topic, number: int) -> TopicPartition:
    return TopicPartition(topic.named(kafka), number)
