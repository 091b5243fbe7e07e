"""A Faust app that shares the partitions among the copies of a service.

Faust forms the group, notices the dead and assigns slots: the partitions of an empty topic. The ledger
itself never passes through it, since its tables and commits can count a message twice or lose it.
"""

import asyncio
import logging
import tempfile
from collections.abc import AsyncIterable
from typing import Any

import faust
from faust.auth import OAuthCredentials
from faust.types import TP
from faust.types.auth import CredentialsT

from ledgerwatch.pipeline.topics import Topic
from ledgerwatch.runtime.connection import options
from ledgerwatch.runtime.sending import quietly
from ledgerwatch.settings import KafkaSettings

log = logging.getLogger(__name__)


class Membership:
    def __init__(self, kafka: KafkaSettings, service: str) -> None:
        self._kafka, self._group = kafka, f"{kafka.prefix}.{service}"
        self.slots: frozenset[int] | None = None
        """None outside the group. They stay as they were during a rebalance: fencing makes that safe."""

    async def run(self) -> None:
        """Until cancelled. Joins again if Faust gives up, as it may while the broker is away."""
        with tempfile.TemporaryDirectory(prefix="ledgerwatch-") as folder:
            while True:
                app = self._app(folder)
                try:
                    await app.start()
                    while not (app.crashed or app.should_stop):
                        await asyncio.sleep(0.5)
                    log.warning("Left the group %s after %r", self._group, app.crash_reason)
                except Exception as error:
                    log.warning("Cannot join the group %s: %r", self._group, error)
                finally:
                    self.slots = None
                    await quietly(app.stop(), 10)
                await asyncio.sleep(2)

    def _app(self, folder: str) -> faust.App:
        session = self._kafka.session_timeout_seconds
        app = faust.App(
            self._group,
            loop=asyncio.get_running_loop(),
            broker=[f"kafka://{server}" for server in options(self._kafka)["bootstrap_servers"]],
            broker_client_id=self._kafka.prefix,
            broker_credentials=_credentials(self._kafka),
            broker_session_timeout=session,
            broker_rebalance_timeout=session,
            broker_heartbeat_interval=min(1.0, session / 4),
            datadir=folder,
            topic_allow_declare=False,
            topic_disable_leader=True,
            stream_recovery_delay=0,
            web_enabled=False,
        )

        async def hold(slots: AsyncIterable[Any]) -> None:
            async for _ in slots:
                pass

        async def assigned(_: faust.App, partitions: set[TP], **__: Any) -> None:
            self.slots = frozenset(partition.partition for partition in partitions)
            log.info("Holds partitions %s of %d", sorted(self.slots), self._kafka.partitions)

        app.agent(app.topic(Topic.SLOTS.named(self._kafka), value_serializer="raw"), name="slots")(hold)
        app.on_partitions_assigned.connect(assigned)  # type: ignore[arg-type]
        return app


def _credentials(kafka: KafkaSettings) -> CredentialsT | None:
    given = options(kafka)
    if tokens := given["sasl_oauth_token_provider"]:
        return OAuthCredentials(oauth_cb=tokens, ssl_context=given["ssl_context"])
    if kafka.username:
        return faust.SASLCredentials(
            username=kafka.username,
            password=given["sasl_plain_password"],
            ssl_context=given["ssl_context"],
            mechanism=kafka.sasl_mechanism,
        )
    return faust.SSLCredentials(given["ssl_context"]) if given["ssl_context"] else None
