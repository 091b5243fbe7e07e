"""Real brokers that replicate every partition, and that are each a controller too."""

import asyncio
import shutil
import time
from contextlib import asynccontextmanager, suppress

from kafka import KafkaAdminClient
from kafka.errors import KafkaError

from ops.kafka.broker import Broker
from tests.kafka.chaos.network import PATIENCE_SECONDS

REPLICAS = "replicas"
"""The lane by which brokers reach each other."""
SESSION_SECONDS = 3


class Cluster:
    def __init__(self, folder, network):
        count = len(network.links[REPLICAS])
        self.brokers = [Broker(folder / f"broker-{number}") for number in range(count)]
        self.address = ",".join(broker.address for broker in self.brokers)
        voters = [f"{number}@127.0.0.1:{one.controller_port}" for number, one in enumerate(self.brokers)]
        for number, broker in enumerate(self.brokers):
            broker.cluster_id = self.brokers[0].cluster_id
            broker.properties |= _listeners(broker, [lane[number] for lane in network.links.values()]) | {
                "node.id": number,
                "controller.quorum.voters": ",".join(voters),
                "default.replication.factor": count,
                "offsets.topic.replication.factor": count,
                "offsets.topic.num.partitions": 3,
                "transaction.state.log.replication.factor": count,
                "transaction.state.log.num.partitions": 3,
                "min.insync.replicas": min(count, 2),
                "transaction.state.log.min.isr": min(count, 2),
                "broker.session.timeout.ms": SESSION_SECONDS * 1000,
                "replica.lag.time.max.ms": SESSION_SECONDS * 1000,
                "replica.fetch.backoff.ms": 200,
                "leader.imbalance.check.interval.seconds": 5,
                "log.cleaner.backoff.ms": 5000,
                "num.network.threads": 1,
                "num.io.threads": 2,
            }

    @asynccontextmanager
    async def running(self):
        try:
            await asyncio.gather(*(asyncio.to_thread(broker.start) for broker in self.brokers))
            await self.recovered()
            yield
        finally:
            for broker in self.brokers:
                if hasattr(broker, "process"):
                    broker.kill()

    def delete_data(self):
        for broker in self.brokers:
            shutil.rmtree(broker.folder / "data")

    async def recovered(self):
        """Waits until every replica is in sync. Returns how often leaders have changed so far."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (changes := await asyncio.to_thread(self._leader_changes)) is None:
            assert time.monotonic() < deadline, "the brokers did not recover"
            await asyncio.sleep(0.5)
        return changes

    def _leader_changes(self):
        """Each broker is asked, since one that was away may not know it yet."""
        for broker in self.brokers:
            whole = False
            with suppress(KafkaError), KafkaAdminClient(bootstrap_servers=broker.address) as admin:
                partitions = [one for topic in admin.describe_topics() for one in topic["partitions"]]
                live = [one for one in admin.describe_cluster()["brokers"] if not one.get("is_fenced")]
                sizes = {len(live), *(len(one["isr_nodes"]) for one in partitions)}
                whole = sizes == {len(self.brokers)}
            if not whole:
                return None
        return sum(one["leader_epoch"] for one in partitions)


def _listeners(broker, links):
    bound = [f"{link.lane.upper()}://127.0.0.1:{link.broker_port}" for link in links]
    advertised = [f"{link.lane.upper()}://127.0.0.1:{link.port}" for link in links]
    names = ["PLAINTEXT", "CONTROLLER", *(link.lane.upper() for link in links)]
    return {
        "listeners": ",".join([broker.properties["listeners"], *bound]),
        "advertised.listeners": ",".join([f"PLAINTEXT://{broker.address}", *advertised]),
        "listener.security.protocol.map": ",".join(f"{name}:PLAINTEXT" for name in names),
        "inter.broker.listener.name": REPLICAS.upper(),
    }
