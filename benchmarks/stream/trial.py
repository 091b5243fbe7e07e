"""One contender at work on its own copy of the topic."""

import random
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import chain

from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from benchmarks.stream.contenders import Contender, Job
from benchmarks.stream.feed import Feed
from benchmarks.stream.process import Process
from benchmarks.stream.results import Results
from benchmarks.stream.workload import Day

PATIENCE_SECONDS, ALERT_PATIENCE_SECONDS = 900, 60
QUIET_SECONDS = 2
LONGEST_COMMIT_INTERVAL = 5


@dataclass
class Trial:
    contender: Contender
    job: Job
    processes: list[Process]
    feed: Feed
    results: Results
    days: list[Day] = field(default_factory=list)

    @property
    def process(self) -> Process:
        return self.processes[0]

    def cpu_seconds(self) -> list[float]:
        """Of each process. Raises if one has died."""
        return [process.cpu_seconds() for process in self.processes]

    async def burst(self, days: int, lines_per_account: int) -> float:
        """Transactions per CPU-second, from their release until the last day's results are out and stored."""
        burst = [self._next_day(lines_per_account) for _ in range(days)]
        messages = chain.from_iterable(day.messages() for day in burst)
        await self.feed.write(messages, burst[-1].closers(self.feed.partitions))
        before = sum(self.cpu_seconds())
        await self.feed.release()
        await self._until(lambda: all(map(self.results.has_totals, reversed(burst))))
        await self._until(lambda: self.contender.has_stored(self.job, burst[-1]))
        await self._until(lambda: all(map(self.results.has, burst)), ALERT_PATIENCE_SECONDS)
        return sum(day.count for day in burst) / (sum(self.cpu_seconds()) - before)

    async def delay(self) -> float:
        """Seconds from the release of the message that closes a day to the day's last alert."""
        day = await self._open_day()
        await self.feed.write((), day.closers(self.feed.partitions))
        released = time.monotonic()
        await self.feed.release()
        await self._until(lambda: self.results.has(day))
        return self.results.alerted_at[day.date] - released

    async def recovery(self) -> float:
        """Seconds from kill -9 to the totals and alerts of the day that was open, sent again in full."""
        day = await self._open_day()
        await self.feed.write(day.messages(), day.closers(self.feed.partitions))
        self.process.kill()
        killed = time.monotonic()
        self.process.start()
        await self.feed.release()
        await self._until(lambda: self.results.has(day))
        return time.monotonic() - killed

    def _next_day(self, lines_per_account: int) -> Day:
        self.days.append(self.job.ledger.day(len(self.days), lines_per_account, self.job.deduplicate))
        return self.days[-1]

    async def _open_day(self) -> Day:
        day = self._next_day(1)
        await self.feed.write(day.messages())
        await self.feed.release()
        busy = True
        while busy:
            before = self.process.cpu_seconds()
            await self._wait(QUIET_SECONDS)
            busy = self.process.cpu_seconds() - before > QUIET_SECONDS / 10
        # What comes next must not always fall at one point of a commit interval.
        await self._wait(random.Random(day.index).uniform(0, LONGEST_COMMIT_INTERVAL))
        return day

    async def _wait(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        await self._until(lambda: time.monotonic() > end)

    async def _until(self, done: Callable[[], bool], patience: float = PATIENCE_SECONDS) -> None:
        deadline = time.monotonic() + patience
        while not done():
            self.cpu_seconds()
            if time.monotonic() > deadline:
                raise TimeoutError(
                    f"{self.job.name} did not give every total and planted alert:\n{self.process.log_tail()}"
                )
            await self.results.poll()


@asynccontextmanager
async def trial(contender: Contender, job: Job) -> AsyncIterator[Trial]:
    """On leaving, every total and alert of every day is checked."""
    job.folder.mkdir(parents=True)
    admin = AIOKafkaAdminClient(bootstrap_servers=job.broker)
    await admin.start()
    try:
        own = [NewTopic(name, 1, 1) for name in (job.totals, job.alerts) if contender.needs_topics]
        await admin.create_topics([NewTopic(job.source, job.partitions, 1), *own])
    finally:
        await admin.close()
    processes = [Process(contender.command(job), job.folder / f"log-{at}") for at in range(job.processes)]
    for process in processes:
        process.start()
    try:
        async with (
            contender.supplied(job),
            Feed(job.broker, job.source, job.partitions) as feed,
            Results(job.broker, job.totals, job.alerts, job.ledger) as results,
        ):
            running = Trial(contender, job, processes, feed, results)
            yield running
            for day in running.days:
                results.check(day)
    finally:
        for process in processes:
            process.kill()
