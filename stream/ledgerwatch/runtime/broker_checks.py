"""Whether the brokers can be reached, have transactions, and allow this user what the service does."""

import ssl
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress

import kafka.errors
from aiokafka import errors
from aiokafka.conn import AIOKafkaConnection, collect_hosts, create_conn
from aiokafka.protocol import transaction
from aiokafka.protocol.group import HeartbeatRequest
from aiokafka.protocol.metadata import MetadataRequest
from kafka.admin import ConfigResource

from ledgerwatch.pipeline.topics import Topic
from ledgerwatch.runtime import connection, topic_admin
from ledgerwatch.runtime.tokens import NoToken
from ledgerwatch.settings import KafkaSettings, Settings
from ledgerwatch_models.errors import ServiceError

_REPLICATION = ("transaction.state.log.replication.factor", "offsets.topic.replication.factor")
_TRANSACTION_REQUESTS = (
    transaction.InitProducerIdRequest,
    transaction.AddPartitionsToTxnRequest,
    transaction.AddOffsetsToTxnRequest,
    transaction.TxnOffsetCommitRequest,
    transaction.EndTxnRequest,
)
_NO_TRANSACTIONS = (
    "{} has no transactions, and counting exactly once needs them. Turn them on, or use another."
)


@asynccontextmanager
async def _connected(settings: KafkaSettings, server: str, origin: str) -> AsyncIterator[AIOKafkaConnection]:
    """One bare connection, since clients hide why theirs fail."""
    options, opened = connection.options(settings), None
    del options["bootstrap_servers"]
    try:
        ((host, port, _),) = collect_hosts(server)
        with closing(await create_conn(host, port, request_timeout_ms=10_000, **options)) as opened:
            yield opened
        return
    except NoToken as error:
        cause = str(error)
    except errors.SaslAuthenticationFailed:
        cause = _refused_login(settings, server)
    except (errors.UnsupportedSaslMechanismError, errors.IllegalSaslStateError):
        cause = f"{server} does not take {settings.sasl_mechanism}. Check `sasl_mechanism`."
    except ssl.SSLError as error:
        cause = f"TLS with {server} failed: {error}. Check `ca_file` and `security_protocol`."
    except (errors.KafkaError, ConnectionResetError):
        cause = f"{server} hung up. Check `security_protocol`, and `cert_file` if it wants a certificate."
    except (OSError, ValueError) as error:
        cause = f"Cannot connect to {server}: {str(error) or 'no answer'}. Check {origin}."
    # aiokafka takes the refusal of a token for consent, so it is the next request that fails.
    refused = opened is not None and settings.sasl_mechanism == "OAUTHBEARER"
    raise ServiceError(_refused_login(settings, server) if refused else cause)


def _refused_login(settings: KafkaSettings, server: str) -> str:
    advice = "`username`, `password` and `sasl_mechanism`"
    if settings.oauth:
        advice = "`scope`, `audience` and `extensions` under [kafka.oauth], and that it trusts the issuer"
    if settings.aws_region:
        advice = "`aws_region`, and that the AWS credentials allow kafka-cluster:Connect"
    return f"{server} refused the login. Check {advice}."


async def greet(settings: KafkaSettings, server: str, origin: str) -> list[str]:
    """The brokers that a server knows of. `origin` says where its address came from."""
    async with _connected(settings, server, origin) as opened:
        offered = all(request.API_KEY in opened._versions for request in _TRANSACTION_REQUESTS)
        brokers = (await opened.send(MetadataRequest([]))).brokers if offered else []
    if not offered:
        raise ServiceError(_NO_TRANSACTIONS.format(server))
    if not brokers:  # a broker's other way to answer a request that follows a refused token
        raise ServiceError(_refused_login(settings, server))
    return [f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for _, host, port, *_ in brokers]


def replication(settings: KafkaSettings) -> dict[str, int]:
    """Of the broker's own topics. With too few brokers for them, a transaction waits for ever."""
    with connection.admin(settings) as admin, suppress(kafka.errors.BrokerResponseError):
        first = str(admin.describe_cluster()["brokers"][0]["broker_id"])
        wanted = [ConfigResource("BROKER", first, list(_REPLICATION))]
        configs = admin.describe_configs(wanted, config_filter="all").get("broker", {}).get(first, {})
        return {name: int(config["value"]) for name, config in configs.items() if config["value"]}
    return {}


async def missing_permissions(settings: Settings, server: str) -> list[str]:
    """Each as an operation and what it is on."""
    kafka, prefix = settings.kafka, settings.kafka.prefix
    own, sources = [topic.named(kafka) for topic in Topic], [one.topic for one in settings.sources.values()]
    with connection.admin(kafka) as admin:
        lacking = topic_admin.forbidden(admin, own, ["Read", "Write", "DescribeConfigs"])
        lacking |= topic_admin.forbidden(admin, sources, ["Read"])
    topics = defaultdict(list)
    for name, operations in lacking.items():
        for operation in operations:
            topics[operation].append(name)
    missing = []
    for operation, names in topics.items():
        if set(own) <= set(names):
            names = [f"{prefix}.*", *(name for name in names if name not in own)]
        missing.append(f"{operation} on the topics {', '.join(names)}")

    # A broker authorises a request before it looks for the member or producer, and these have neither.
    async with _connected(kafka, server, "the broker") as opened:
        for group in f"{prefix}.worker", f"{prefix}.forecaster":
            answer = await opened.send(HeartbeatRequest(group, -1, "check"))
            if answer.error_code == errors.GroupAuthorizationFailedError.errno:
                missing.append(f"Read on the group {group}")
        # The forecaster and the database writer are idempotent without being transactional.
        answer = await opened.send(transaction.InitProducerIdRequest(None, 0))
        if answer.error_code == errors.ClusterAuthorizationFailedError.errno:
            action = "kafka-cluster:WriteDataIdempotently" if kafka.aws_region else "IdempotentWrite"
            missing.append(f"{action} on the cluster")
        answer = await opened.send(transaction.EndTxnRequest(f"{prefix}.check", -1, -1, False))
    if answer.error_code == errors.TransactionalIdAuthorizationFailed.errno:
        missing.append(f"Write on the transactional ids {prefix}.*")
    if answer.error_code == errors.UnsupportedVersionError.errno:
        raise ServiceError(_NO_TRANSACTIONS.format(server))
    return missing
