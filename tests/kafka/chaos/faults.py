"""The faults. Each waits for a request of a transaction in hand, so none strikes an idle service."""

import asyncio
import signal
from contextlib import AsyncExitStack
from itertools import count

from tests.kafka.chaos.cluster import REPLICAS, SESSION_SECONDS
from tests.kafka.chaos.network import END_TRANSACTION, HEARTBEAT, IN_A_TRANSACTION, PRODUCE
from tests.kafka.chaos.processes import FORECASTER, WORKERS

TRACKS = [
    {"kill": 8, "kill_while_passing_on_a_verdict": 2, "freeze": 4, "isolate": 4, "leave": 3, "join": 3},
    {"lose_answer": 21, "deliver_commit_late": 12},
    {"cut": 14, "stall": 12},
    {"kill_forecaster": 2, "cut_forecaster": 3},
    {"stop_database": 2, "kill_database": 2},
    {
        "kill_leader": 1,
        "kill_transaction_coordinator": 1,
        "kill_group_coordinator": 1,
        "stop_broker": 1,
        "freeze_broker": 2,
        "cut_replicas": 2,
    },
]
"""In every 100 faults. The tracks overlap, and those of one track take turns."""
MIX = {name: share for track in TRACKS for name, share in track.items()}


class Faults:
    def __init__(self, network, cluster, postgres, processes, rng):
        self._postgres = postgres
        self._network, self._cluster, self._processes, self._rng = network, cluster, processes, rng

    def _during(self, *kinds):
        kind = self._rng.choice(kinds or IN_A_TRANSACTION)
        return self._network.holding(
            lambda one: one.kind == kind and one.transactional_id and self._is_worker(one)
        )

    def _is_worker(self, request):
        return request.link.lane in WORKERS and self._processes.has_joined(request.link.lane)

    async def _taken_over(self, request):
        """Until another worker commits under the same id."""

        def by_another(one):
            same = (one.kind, one.transactional_id) == (END_TRANSACTION, request.transactional_id)
            return same and one.link.lane != request.link.lane

        async with self._network.holding(by_another):
            pass

    async def _a_moment(self):
        await asyncio.sleep(self._rng.uniform(0.2, 1.5))

    # Workers

    async def kill(self):
        async with self._during() as request:
            self._processes.kill(request.link.lane)
        self._processes.replenish()

    async def kill_while_passing_on_a_verdict(self):
        """It reaches Kafka, and the database never hears that it did."""

        def is_verdict(one):
            return one.kind == PRODUCE and not one.transactional_id and self._is_worker(one)

        async with self._network.holding(is_verdict) as request:
            self._processes.kill(request.link.lane)
        self._processes.replenish()

    async def leave(self):
        async with self._during() as request:
            pass
        await self._processes.stop(request.link.lane)
        self._processes.replenish()

    async def join(self):
        if len(self._processes.workers()) == len(WORKERS):
            await self.leave()
        async with self._during():
            self._processes.start(next(lane for lane in WORKERS if lane not in self._processes.by_lane))

    async def freeze(self):
        async with self._during() as request:
            worker = self._processes.by_lane[request.link.lane]
            worker.send_signal(signal.SIGSTOP)
        await self._taken_over(request)
        worker.send_signal(signal.SIGCONT)

    async def isolate(self):
        """From every broker. What it sent meanwhile arrives once it has been replaced."""
        async with AsyncExitStack() as stack:
            async with self._during() as request:
                for link in self._network.links[request.link.lane]:
                    await stack.enter_async_context(link.stalled())
            await self._taken_over(request)

    # The network

    async def lose_answer(self):
        async with self._during(PRODUCE, END_TRANSACTION) as request:
            request.hang_up()

    async def deliver_commit_late(self):
        """The worker sees a reset, and the commit arrives between two writes of a later transaction."""
        writes = count(1)

        def second_write(one):
            same = (one.kind, one.transactional_id) == (PRODUCE, commit.transactional_id)
            return same and next(writes) == 2

        async with AsyncExitStack() as later:
            async with self._during(END_TRANSACTION) as commit:
                commit.hang_up()
                await later.enter_async_context(self._network.holding(second_write))
                await asyncio.sleep(0.1)
            await asyncio.sleep(0.2)

    async def cut(self):
        """One worker from one broker."""
        async with self._during() as request, request.link.cut():
            await self._a_moment()

    async def stall(self):
        async with self._during() as request, request.link.stalled():
            await self._a_moment()

    # The forecaster

    def _while_forecasting(self):
        return self._network.holding(lambda one: one.kind == PRODUCE and one.link.lane == FORECASTER)

    async def kill_forecaster(self):
        async with self._while_forecasting():
            self._processes.kill(FORECASTER)
        self._processes.replenish()

    async def cut_forecaster(self):
        async with self._while_forecasting() as request, request.link.cut():
            await self._a_moment()

    # The database

    async def stop_database(self):
        await self._database_outage(self._postgres.stop)

    async def kill_database(self):
        await self._database_outage(self._postgres.kill)

    async def _database_outage(self, end):
        """It lasts until a worker has committed again, which shows that counting goes on without it."""
        for action in end, self._postgres.start:
            async with self._during(END_TRANSACTION):
                pass
            await asyncio.to_thread(action)
            await self._a_moment()

    # Brokers. Each recovers before the next fails, since the promise ends where Kafka loses a write.

    async def kill_leader(self):
        await self._kill_broker(self._during(PRODUCE))

    async def kill_transaction_coordinator(self):
        await self._kill_broker(self._during(END_TRANSACTION))

    async def kill_group_coordinator(self):
        await self._kill_broker(
            self._network.holding(lambda one: one.kind == HEARTBEAT and one.link.lane in WORKERS)
        )

    async def _kill_broker(self, moment):
        broker = await self._broker_at(moment)
        broker.kill()
        await self._restart(broker)

    async def stop_broker(self):
        broker = await self._broker_at(self._during())
        await asyncio.to_thread(broker.stop)
        await self._restart(broker)

    async def freeze_broker(self):
        """Past its session, so that it wakes as the leader and coordinator of what others now hold."""
        broker = await self._broker_at(self._during())
        broker.process.send_signal(signal.SIGSTOP)
        await asyncio.sleep(2 * SESSION_SECONDS)
        broker.process.send_signal(signal.SIGCONT)
        await self._cluster.recovered()

    async def cut_replicas(self):
        """The other brokers cannot reach a leader, while its clients can."""
        async with AsyncExitStack() as stack:
            async with self._during(PRODUCE) as request:
                await stack.enter_async_context(self._network.links[REPLICAS][request.link.broker].cut())
            await asyncio.sleep(2 * SESSION_SECONDS)
        await self._cluster.recovered()

    async def _broker_at(self, moment):
        async with moment as request:
            pass
        await asyncio.sleep(self._rng.uniform(0, 0.01))  # it may or may not have acted on the request
        return self._cluster.brokers[request.link.broker]

    async def _restart(self, broker):
        await asyncio.to_thread(broker.start)
        await self._cluster.recovered()
