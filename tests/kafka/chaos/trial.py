"""One run: brokers, the service and a feed, then the faults, then the comparison."""

import asyncio
import random
import sys
import time
from collections import Counter
from contextlib import AsyncExitStack

from ledgerwatch.runtime.service import together
from ops.postgres.server import Postgres
from tests.kafka.chaos.cluster import REPLICAS, Cluster
from tests.kafka.chaos.comparison import compare
from tests.kafka.chaos.faults import TRACKS, Faults
from tests.kafka.chaos.feed import PARTITIONS, Feed, write_history
from tests.kafka.chaos.network import Network
from tests.kafka.chaos.processes import FORECASTER, WORKERS, Processes
from tests.kafka.chaos.reviewer import Reviewer
from tests.kafka.deployment import Deployment

SESSION_SECONDS = 4


def run(folder, names, seed=0, brokers=3, model=False):
    """Raises AssertionError at any difference. Returns what was compared."""
    return asyncio.run(_run(folder, names, seed, brokers, model))


async def _run(folder, names, seed, brokers, model):
    network = Network([*WORKERS, FORECASTER, REPLICAS], brokers)
    cluster, found = Cluster(folder, network), {"faults": dict(Counter(names))}
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(network.running())
        await stack.enter_async_context(cluster.running())
        deployment = stack.enter_context(Deployment(cluster.address, folder))
        deployment.configure(
            {"kafka": {"partitions": PARTITIONS, "session_timeout_seconds": SESSION_SECONDS}}
        )
        postgres = stack.enter_context(Postgres())
        deployment.configure({"database": {"url": (url := postgres.create())}})
        await asyncio.to_thread(deployment.create_source, PARTITIONS)
        processes = Processes(deployment, network, history := write_history(folder), model)
        processes.replenish()
        feed, reviewer = Feed(deployment, seed), Reviewer(url, seed)
        for thread in feed, reviewer:
            thread.start()
            stack.callback(thread.stopping.set)

        async def disturb_and_compare():
            began = time.monotonic()
            await _inject(Faults(network, cluster, postgres, processes, random.Random(seed)), names)
            found["seconds_of_faults"] = round(time.monotonic() - began)
            await asyncio.to_thread(feed.finish)
            found["leader_changes"] = await cluster.recovered()
            for lane in processes.by_lane:
                while not processes.has_joined(lane):
                    await asyncio.sleep(0.2)
            spare = postgres.create()
            found.update(await asyncio.to_thread(compare, deployment, feed, reviewer, history, spare, model))

        await together(disturb_and_compare(), processes.supervise())
    cluster.delete_data()
    return found | {"failed_starts": processes.failed_starts}


async def _inject(faults, names):
    """No track runs ahead of its share, so that the cheap faults go on overlapping the slow ones."""
    tracks = [[name for name in names if name in track] for track in TRACKS]
    done, progressed = [0] * len(tracks), asyncio.Condition()

    def is_due(number):
        slowest = min((count + 1) / len(track) for count, track in zip(done, tracks, strict=True) if track)
        return done[number] / len(tracks[number]) <= slowest + 20 / len(names)

    async def follow(number):
        for name in tracks[number]:
            async with progressed:
                await progressed.wait_for(lambda: is_due(number))
            await getattr(faults, name)()
            async with progressed:
                done[number] += 1
                progressed.notify_all()
            print(f"{time.strftime('%X')} fault {sum(done)} of {len(names)}: {name}", file=sys.stderr)

    async with asyncio.TaskGroup() as group:
        for number in range(len(tracks)):
            group.create_task(follow(number))
