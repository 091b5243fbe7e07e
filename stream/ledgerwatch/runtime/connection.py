"""Kafka clients, connected as the settings say. Everything is read with read_committed."""

import asyncio
import gc
import logging
import ssl
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from aiokafka.errors import KafkaError as AsyncKafkaError
from kafka import KafkaAdminClient
from kafka.errors import KafkaError

from ledgerwatch.runtime.bulk import BulkConsumer, RecordConsumer
from ledgerwatch.runtime.sending import Producer
from ledgerwatch.runtime.tokens import AsyncTokens, NoToken, tokens_for
from ledgerwatch.settings import KafkaSettings
from ledgerwatch_models.errors import InputError, ServiceError

T = TypeVar("T")
_BATCH_BYTES = 256 * 1024
_FETCH_BYTES = 12 * 1024 * 1024
_LINGER_MS = 200
"""A quiet partition's messages gather for this long, since a step costs much the same for one as for many."""

# At that level aiokafka logs every request, and so a login's password.
logging.getLogger("aiokafka.conn").addFilter(lambda record: record.levelno > logging.DEBUG)
logging.getLogger("botocore.auth").addFilter(lambda record: record.levelno > logging.DEBUG)


def tls_context(kafka: KafkaSettings) -> ssl.SSLContext | None:
    if not kafka.security_protocol.endswith("SSL"):
        return None
    try:
        context = ssl.create_default_context(cafile=kafka.ca_file)
        if kafka.cert_file:
            password = kafka.key_password.get_secret_value() if kafka.key_password else ""
            context.load_cert_chain(kafka.cert_file, kafka.key_file, password)
    except OSError as error:
        raise InputError(f"kafka: `ca_file`, `cert_file` or `key_file` cannot be loaded: {error}") from None
    return context


def options(kafka: KafkaSettings) -> dict[str, Any]:
    """For aiokafka. kafka-python takes the same, but for the kind of token provider."""
    tokens = tokens_for(kafka)
    return {
        "bootstrap_servers": [server.strip() for server in kafka.bootstrap_servers.split(",")],
        "client_id": kafka.prefix,
        "security_protocol": kafka.security_protocol,
        "ssl_context": tls_context(kafka),
        "sasl_mechanism": kafka.sasl_mechanism,
        "sasl_plain_username": kafka.username,
        "sasl_plain_password": kafka.password.get_secret_value() if kafka.password else None,
        "sasl_oauth_token_provider": tokens and AsyncTokens(tokens),
    }


def consumer(kafka: KafkaSettings, kind: type[BulkConsumer] = RecordConsumer) -> BulkConsumer:
    """In no group, and it never skips: reading a deleted offset raises."""
    return kind(
        **options(kafka),
        isolation_level="read_committed",
        enable_auto_commit=False,
        auto_offset_reset="none",
        fetch_min_bytes=_BATCH_BYTES,
        fetch_max_wait_ms=_LINGER_MS,
        max_partition_fetch_bytes=_FETCH_BYTES,
    )


def producer(kafka: KafkaSettings, transactional_id: str | None = None) -> Producer:
    return Producer(
        **options(kafka),
        transactional_id=transactional_id,
        enable_idempotence=True,
        max_batch_size=_BATCH_BYTES,
        retry_backoff_ms=20,
    )


@contextmanager
def admin(kafka: KafkaSettings) -> Iterator[KafkaAdminClient]:
    if tokens := tokens_for(kafka):
        try:
            tokens.token()  # the client would hide why there is none
        except NoToken as error:
            raise ServiceError(str(error)) from None
    given = options(kafka) | {"sasl_oauth_token_provider": tokens}
    client = KafkaAdminClient.__new__(KafkaAdminClient)
    try:
        KafkaAdminClient.__init__(client, **given, bootstrap_timeout_ms=10_000)
    except KafkaError as error:
        client._closed = False  # or `close` does nothing, and each failed try leaks a thread and its sockets
        client.close()
        gc.collect()  # frees the sockets of earlier tries, and a worker seldom collects
        raise ServiceError(
            f"Cannot reach Kafka at {kafka.bootstrap_servers} ({type(error).__name__}). "
            "`ledgerwatch check` says why."
        ) from None
    try:
        yield client
    finally:
        client.close()


def run(job: Coroutine[Any, Any, T]) -> T:
    """A command's whole exchange with Kafka. A refusal or an outage becomes one message."""
    # Their faults reach us as exceptions. Left on, each retry would log a line, many times a second.
    for library in "aiokafka", "faust", "kafka", "mode", "httpx", "asyncio":
        logging.getLogger(library).setLevel(logging.CRITICAL)
    try:
        return asyncio.run(job)
    except (KafkaError, AsyncKafkaError) as error:
        raise ServiceError(f"Kafka failed with {error!r}. `ledgerwatch check` may say why.") from None
