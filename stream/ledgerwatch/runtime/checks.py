"""What `ledgerwatch check` looks at. Nothing here writes: no topic, offset, group or file."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, ParamSpec

import aiokafka.errors
import kafka.errors
from aiokafka import ConsumerRecord, TopicPartition

from ledgerwatch.ingest.messages.preview import preview
from ledgerwatch.pipeline.topics import Topic
from ledgerwatch.plan_loading import load_plan
from ledgerwatch.runtime import bulk, connection, topic_admin, topics
from ledgerwatch.runtime.broker_checks import greet, missing_permissions, replication
from ledgerwatch.runtime.delivery import receivers
from ledgerwatch.runtime.delivery.client import Alertmanagers
from ledgerwatch.settings import (
    AlertmanagerSettings,
    ForecastSettings,
    KafkaSettings,
    NotifySettings,
    Settings,
)
from ledgerwatch_models.embeddings.artefact import Embeddings
from ledgerwatch_models.errors import InputError, ServiceError
from ledgerwatch_models.forecasting import chronos, timesfm

SAMPLE = 200
"""About this many of a source's newest messages are read."""
_PATIENCE_SECONDS = 20
_FAULTS = (InputError, ServiceError, OSError, kafka.errors.KafkaError, aiokafka.errors.KafkaError)

P = ParamSpec("P")
Level = Literal["ok", "note", "FAIL"]


@dataclass(frozen=True)
class Finding:
    level: Level
    text: str
    details: Sequence[str] = ()


def run_checks(settings: Settings, show: int) -> Iterator[tuple[str, Finding]]:
    """Each subject with what was found. A fault stops only the checks that depend on it."""
    yield "settings", _guarded(_plan, settings)
    yield "broker", (broker := _guarded(_broker, settings.kafka))
    if broker.level != "FAIL":
        yield "permissions", _guarded(_permissions, settings)
        yield "topics", _guarded(_own_topics, settings)
        for name in settings.sources:
            yield f"source {name}", _guarded(_source, settings, name, show)
    if settings.notify.urls or not settings.alertmanager.urls:
        yield "notify", _guarded(_receivers, settings.notify)
    if settings.alertmanager.urls:
        yield "alertmanager", _guarded(_alertmanager, settings.alertmanager)
    yield "model", _guarded(_model, settings.forecast)


def _guarded(check: Callable[P, Finding], *args: P.args, **kwargs: P.kwargs) -> Finding:
    try:
        return check(*args, **kwargs)
    except _FAULTS as error:
        return Finding("FAIL", str(error) or f"Kafka did not answer ({type(error).__name__}).")


def _plan(settings: Settings) -> Finding:
    plan, ledger = load_plan(settings), settings.ledger
    known = f"{len(plan.events.events):,} events and {len(plan.accounts):,} accounts are described"
    if plan.calendars:
        known += f", beside the calendars {', '.join(plan.calendars)}"
    return Finding("ok", f"Days end at {ledger.cutoff:%H:%M} in {ledger.zone}; {known}.")


def _broker(settings: KafkaSettings) -> Finding:
    brokers, causes = [], []
    for server in settings.bootstrap_servers.split(","):
        try:
            brokers = asyncio.run(greet(settings, server.strip(), "`bootstrap_servers` under [kafka]"))
        except ServiceError as error:
            causes.append(str(error))
    if not brokers:
        absent = all(cause.startswith("Cannot connect") for cause in causes)
        advice = ["In a clone, `make kafka` starts a local broker."] * absent
        return Finding("FAIL", " ".join([*dict.fromkeys(causes), *advice]))
    for broker in brokers:
        asyncio.run(greet(settings, broker, "the broker's advertised.listeners, which gives that address"))
    replicas = replication(settings) | {"kafka.replication_factor": settings.replication_factor or 1}
    if short := [f"{name} is {count}" for name, count in replicas.items() if count > len(brokers)]:
        return Finding(
            "FAIL", f"Brokers running: {len(brokers)}, but {' and '.join(short)}. Lower it, or add brokers."
        )
    text = f"{settings.bootstrap_servers} answers over {settings.security_protocol}; brokers: {len(brokers)}."
    return Finding("note" if causes else "ok", text, causes)


def _permissions(settings: Settings) -> Finding:
    with connection.admin(settings.kafka) as admin:
        broker = admin.describe_cluster()["brokers"][0]
    host = f"[{broker['host']}]" if ":" in broker["host"] else broker["host"]
    if missing := asyncio.run(missing_permissions(settings, f"{host}:{broker['port']}")):
        return Finding("FAIL", "This user needs:", missing)
    return Finding("ok", "This user may use the topics, groups and transactional ids.")


def _own_topics(settings: Settings) -> Finding:
    kafka, wanted = settings.kafka, topics.wanted(settings.kafka)
    present = topic_admin.describe(kafka, wanted)
    if Topic.LAYOUT.named(kafka) in present:
        asyncio.run(topics.require_layout(settings))
    topic_admin.grow(kafka, small := topics.too_small(kafka), trial=True)
    as_they_are = {name: (1 if name in small else count, kind) for name, (count, kind) in wanted.items()}
    if doubt := topic_admin.require_settings(kafka, as_they_are):
        return Finding("note", doubt)
    if small:
        topic_admin.create(kafka, wanted, trial=True)
        return Finding("ok", f"The first worker will add partitions to {' and '.join(small)}.")
    if len(present) == len(wanted):
        return Finding("ok", f"{len(present)} topics {kafka.prefix}.* exist, and suit these settings.")
    left_out = topic_admin.create(kafka, wanted, trial=True)
    without = f", without {', '.join(left_out)}, which the broker refuses" if left_out else ""
    return Finding("ok", f"The first worker will create {kafka.prefix}.*{without}.")


def _source(settings: Settings, name: str, show: int) -> Finding:
    source = settings.sources[name]
    described = topic_admin.describe(settings.kafka, [source.topic]).get(source.topic)
    if described is None:
        with connection.admin(settings.kafka) as admin:
            near = get_close_matches(source.topic, [one for one in admin.list_topics() if one[:2] != "__"])
        advice = f"Did you mean {' or '.join(near)}?" if near else f"Set `topic` under [sources.{name}]."
        return Finding("FAIL", f"There is no topic {source.topic}, or this user may not read it. {advice}")
    partitions = [TopicPartition(source.topic, number) for number in range(described.partitions)]
    messages = [(message.partition, message) for message in asyncio.run(_newest(settings.kafka, partitions))]
    if not messages:
        return Finding("note", f"{source.topic} has no recent committed messages, so the mapping is untried.")
    seen = preview(name, source, settings.days, messages, time.time_ns() // 10**6, show)
    outcomes = f"{seen.counted:,} counted, {seen.ignored:,} ignored, {seen.rejected:,} rejected"
    level: Level = (
        "FAIL" if seen.rejected > seen.counted else "note" if seen.rejected or seen.advice else "ok"
    )
    return Finding(level, f"The newest messages of {source.topic}: {outcomes}.", seen.examples + seen.advice)


async def _newest(settings: KafkaSettings, partitions: list[TopicPartition]) -> list[ConsumerRecord]:
    messages: deque[ConsumerRecord] = deque()
    held = 0
    async with asyncio.timeout(_PATIENCE_SECONDS), connection.consumer(settings) as consumer:
        consumer.assign(partitions)
        firsts, ends = await consumer.beginning_offsets(partitions), await consumer.end_offsets(partitions)
        for partition in partitions:
            consumer.seek(
                partition, max(firsts[partition], ends[partition] - max(SAMPLE // len(partitions), 10))
            )
        while unread := [one for one in partitions if await consumer.position(one) < ends[one]]:
            for partition, batch in (await consumer.getmany(*unread, timeout_ms=100)).items():
                earlier = [message for message in batch if message.offset < ends[partition]]
                messages += earlier
                held += sum(map(bulk.size, earlier))
            while held > bulk.MAX_BYTES and len(messages) > 1:
                held -= bulk.size(messages.popleft())
    return sorted(messages, key=lambda message: (message.timestamp or 0, message.offset), reverse=True)


def _receivers(settings: NotifySettings) -> Finding:
    if not (names := [receiver.name for receiver in receivers.load(settings)]):
        return Finding("note", "Nobody is notified until `urls` is set under [notify].")
    return Finding("ok", "These URLs are well formed. Nothing was sent to them.", names)


def _alertmanager(settings: AlertmanagerSettings) -> Finding:
    async def probe() -> list[bool]:
        return await Alertmanagers(settings).post([], asyncio.get_running_loop().time() + _PATIENCE_SECONDS)

    if down := [url for url, up in zip(settings.urls, asyncio.run(probe()), strict=True) if not up]:
        return Finding("FAIL", f"No alerts are taken at {', '.join(down)}. Check [alertmanager].")
    return Finding("ok", f"Alerts are taken at {', '.join(settings.urls)}.")


def _model(settings: ForecastSettings) -> Finding:
    if settings.embeddings:
        Embeddings.load(settings.embeddings)
    files: Sequence[str] = chronos.FILES
    model, extra, package = settings.model, "models", "chronos"
    if timesfm.is_timesfm(model):
        model = timesfm.DEFAULT_MODEL if model == "timesfm" else model
        extra, package, files = "timesfm", "timesfm", (timesfm.WEIGHTS,)
    if not all(map(find_spec, (package, "torch", "huggingface_hub"))):
        return Finding(
            "note", f"A worker can run here. A forecaster needs: pip install 'ledgerwatch[{extra}]'"
        )
    if (folder := Path(model).expanduser()).is_dir():
        if missing := [file for file in files if not (folder / file).is_file()]:
            return Finding("FAIL", f"The model folder {folder} has no {' or '.join(missing)}.")
        return Finding("ok", f"The weights are in {folder}.")
    from huggingface_hub import try_to_load_from_cache

    revision = chronos.REVISIONS.get(model)
    try:
        held = all(isinstance(try_to_load_from_cache(model, file, revision=revision), str) for file in files)
    except ValueError:
        return Finding("FAIL", f"forecast.model: {model} is neither a folder nor a Hugging Face name.")
    if held:
        return Finding("ok", f"{model} has been downloaded.")
    return Finding(
        "note", f"{model} is not on this machine yet. The forecaster will download it from Hugging Face."
    )
