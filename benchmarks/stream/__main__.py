"""Runs the real job and the plain one. The last line is JSON: the plain job's transactions per CPU-second."""

import argparse
import asyncio
import json
import logging
import os
import statistics
import sys
import tempfile
from collections import defaultdict
from contextlib import AsyncExitStack
from pathlib import Path

from benchmarks.stream.contenders import Faust, Job, KafkaStreams, Ledgerwatch, Quix
from benchmarks.stream.journals import WARM_UP_DAYS, Group
from benchmarks.stream.state import unit_sizes
from benchmarks.stream.trial import Trial, trial
from benchmarks.stream.workload import Ledger
from ops.kafka.broker import Broker

CONTENDERS = {"ledgerwatch": Ledgerwatch(), "quix": Quix(), "faust": Faust(), "kafka-streams": KafkaStreams()}
TARGETS = {"quix": 6, "faust": 50, "kafka-streams": 2.5}
REAL_TARGET, FALL_TARGET = 2, 0.25
GROUP, WIDE_GROUP = Group(accounts=250, entities=4), Group(accounts=25, entities=16)
LINES_PER_ACCOUNT, ROUNDS, DELAYS = 10, 3, 3
SCALE_LINES_PER_DAY, SCALE_PARTITIONS = 1_000_000, 4
SCALE_DAYS = {10_000: 3, 100_000: 10}
"""By the number of accounts."""


async def race(jobs: list[Job]) -> dict[str, int]:
    async with AsyncExitStack() as stack:
        trials = []
        for job in jobs:
            trials.append(running := await stack.enter_async_context(trial(CONTENDERS[job.name], job)))
            await running.burst(1, 1)
            if running.contender.warm_up_days:
                await running.burst(running.contender.warm_up_days, LINES_PER_ACCOUNT)
        rates = await take_turns(trials)
        for running in trials:
            delay = statistics.median([await running.delay() for _ in range(DELAYS)])
            print(f"{running.job.name}: {delay:.1f} s from a day's close to its last alert")
        return rates


async def take_turns(trials: list[Trial]) -> dict[str, int]:
    """Transactions per CPU-second. Contenders take turns, since a machine's speed drifts by the minute."""
    rates = defaultdict(list)
    for running in trials * ROUNDS:
        rates[running.job.name].append(await running.burst(running.contender.days_a_round, LINES_PER_ACCOUNT))
    overall = {name: round(statistics.harmonic_mean(each)) for name, each in rates.items()}
    _row("contender", "transactions/CPU-s", "its rounds", "peak MiB")
    for running in trials:
        name = running.job.name
        spread = f"{min(rates[name]):,.0f} to {max(rates[name]):,.0f}"
        _row(name, f"{overall[name]:,}", spread, f"{running.process.peak_mib():,}")
    print(f"load average: {os.getloadavg()[1]:.1f} on {os.cpu_count()} cores", flush=True)
    return overall


async def race_on_entries(broker: str, folder: Path) -> None:
    async with AsyncExitStack() as stack:
        trials = []
        for name in "ledgerwatch", "kafka-streams":
            job = Job(f"real-{name}", broker, folder / f"real-{name}", GROUP)
            trials.append(running := await stack.enter_async_context(trial(CONTENDERS[name], job)))
            await running.burst(WARM_UP_DAYS, LINES_PER_ACCOUNT)
        ours, theirs = (await take_turns(trials)).values()
        for running in trials:
            planted = sum(len(day.planted) for day in running.days)
            others = sum(map(running.results.other_alerts, running.days))
            print(f"{running.job.name}: all {planted} duplicates, and {others} other alerts")
        for check, reason in Ledgerwatch().idle_checks(trials[0].job).items():
            print(f"{check} did not run: {reason}")
    met = _verdict(ours / theirs >= REAL_TARGET)
    print(f"real job, ledgerwatch / kafka-streams: {ours / theirs:.1f} (target {REAL_TARGET}: {met})\n")


async def share(broker: str, folder: Path) -> None:
    """The real job in two workers."""
    job = Job("sharing", broker, folder / "sharing", WIDE_GROUP, SCALE_PARTITIONS, processes=2)
    async with trial(Ledgerwatch(), job) as running:
        await running.burst(WARM_UP_DAYS, LINES_PER_ACCOUNT)
        before = running.cpu_seconds()
        rate = await running.burst(running.contender.days_a_round, LINES_PER_ACCOUNT)
        spent = [end - start for start, end in zip(before, running.cpu_seconds(), strict=True)]
    shares = " and ".join(f"{each / sum(spent):.0%}" for each in spent)
    print(
        f"two workers on {WIDE_GROUP.entities} entities: {shares} of the CPU time, {rate:,.0f}/CPU-s\n",
        flush=True,
    )


async def scale(job: Job, days: int, *, crash: bool) -> float:
    """Transactions per CPU-second. Every size of ledger gets the same number of lines a day."""
    async with trial(Ledgerwatch(), job) as running:
        await running.burst(1, 1)
        lines = SCALE_LINES_PER_DAY // job.ledger.accounts
        rate = statistics.harmonic_mean([await running.burst(1, lines) for _ in range(days)])
        peak = running.process.peak_mib()
        _row(f"{job.ledger.accounts:,}", f"{rate:,.0f}", f"{peak:,}", f"{days * SCALE_LINES_PER_DAY:,}")
        if crash:
            sizes = await unit_sizes(job, running.days)
            print("bytes of state:", ", ".join(f"{size:.1f} per {unit}" for unit, size in sizes.items()))
            seconds, cpu_seconds = await running.recovery(), running.process.cpu_seconds()
            peak = max(peak, running.process.peak_mib())
            print(
                f"recovery: {seconds:.0f} s, {cpu_seconds:.0f} CPU-s (target 60 s: {_verdict(seconds < 60)})"
            )
            print(f"peak, recovery included: {peak:,} MiB (target 2,048: {_verdict(peak < 2048)})")
        return rate


def compare(names: list[str], broker: str, folder: Path, deduplicate: bool) -> dict[str, int]:
    jobs = [
        Job(name, broker, folder / name, Ledger(CONTENDERS[name].accounts), deduplicate=deduplicate)
        for name in names
    ]
    rates = asyncio.run(race(jobs))
    for name in rates if "ledgerwatch" in rates else ():
        if name != "ledgerwatch":
            ratio = rates["ledgerwatch"] / rates[name]
            target = (
                f" (target {TARGETS[name]}: {_verdict(ratio >= TARGETS[name])})" if name in TARGETS else ""
            )
            print(f"ledgerwatch / {name}: {ratio:.1f}{target}")
    return rates


def compare_scales(broker: str, folder: Path, most_days: int) -> None:
    rates = []
    _row("accounts", "transactions/CPU-s", "peak MiB", "remembered ids")
    for accounts, days in SCALE_DAYS.items():
        job = Job(
            f"scale-{accounts}", broker, folder / f"scale-{accounts}", Ledger(accounts), SCALE_PARTITIONS
        )
        rates.append(asyncio.run(scale(job, min(days, most_days), crash=accounts == max(SCALE_DAYS))))
    fall = 1 - rates[-1] / rates[0]
    print(
        f"throughput falls by {fall:.0%} (target {FALL_TARGET:.0%}: {_verdict(fall < FALL_TARGET)})\n",
        flush=True,
    )


def _row(name: str, *cells: str) -> None:
    print(f"{name:<20}" + "".join(f"{cell:>20}" for cell in cells), flush=True)


def _verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def main() -> None:
    parts = ["scale", "sharing", "real", *CONTENDERS]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.stream", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument(
        "--no-repeats", action="store_true", help="send no message twice; the peers keep no ids"
    )
    parser.add_argument(
        "--days", type=int, default=KafkaStreams.days_a_round, help="in a round, and at most in the scale run"
    )
    arguments = parser.parse_args()
    for name in "ledgerwatch", "kafka-streams":
        CONTENDERS[name].days_a_round = arguments.days
    if sys.platform != "linux":
        sys.exit("The benchmark reads CPU time and memory from Linux's /proc.")
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)  # It logs each retry on a new topic.
    for name in [name for name in os.environ if name.startswith("LEDGERWATCH_")]:
        del os.environ[name]  # It would point the worker at another broker, or change its defaults.
    with (
        tempfile.TemporaryDirectory(prefix="ledgerwatch-bench-") as scratch,
        # The peers stamp their records with event time, which is long past.
        Broker(Path(scratch, "broker"), extra={"log.retention.ms": -1}) as broker,
    ):
        if "scale" in arguments.only:
            compare_scales(broker.address, Path(scratch), arguments.days)
        if "sharing" in arguments.only:
            asyncio.run(share(broker.address, Path(scratch)))
        if "real" in arguments.only:
            asyncio.run(race_on_entries(broker.address, Path(scratch)))
        names = [name for name in CONTENDERS if name in arguments.only]
        rates = compare(names, broker.address, Path(scratch), not arguments.no_repeats) if names else {}
    print(json.dumps(rates))


if __name__ == "__main__":
    main()
