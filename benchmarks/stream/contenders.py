"""How each contender is built and started."""

import asyncio
import json
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np

from benchmarks.stream.forecasts import send_forecasts, send_initial_series
from benchmarks.stream.journals import Group
from benchmarks.stream.workload import GRACE_MS, LOWER, UPPER, Day, Ledger
from ledgerwatch.database import coverage, lines, marks, open_url
from ledgerwatch.engine.days import to_day
from ledgerwatch.settings import load_settings

PEERS = Path(__file__).resolve().with_name("peers")
CACHE = PEERS.parents[2] / ".cache" / "bench"

Command = list[str | Path]


@dataclass(frozen=True)
class Job:
    name: str
    broker: str
    folder: Path
    ledger: Ledger
    partitions: int = 1
    deduplicate: bool = True
    processes: int = 1

    @property
    def source(self) -> str:
        return f"transactions-{self.name}"

    @property
    def totals(self) -> str:
        return f"{self.name}.totals"

    @property
    def alerts(self) -> str:
        return f"{self.name}.alerts"

    def file_for_peer(self) -> Path:
        shared = "name", "broker", "source", "totals", "alerts", "deduplicate"
        bands = np.sort(np.outer(self.ledger.sizes, [LOWER, UPPER])).round().astype(int).tolist()
        settings = {name: getattr(self, name) for name in shared} | {
            "state": str(self.folder / "state"),
            "grace_ms": GRACE_MS,
            "bands": dict(zip(self.ledger.numbers, bands, strict=True)),
        }
        path = self.folder / "job.json"
        path.write_text(json.dumps(settings))
        return path


class Contender:
    needs_topics = True
    accounts = 10_000
    warm_up_days, days_a_round = 0, 1
    """Full days. A slow contender gets fewer, and is warmed up by one short day alone."""

    def command(self, job: Job) -> Command:
        raise NotImplementedError

    @asynccontextmanager
    async def supplied(self, job: Job) -> AsyncIterator[None]:
        """Whatever else it needs while it runs."""
        yield

    def has_stored(self, job: Job, day: Day) -> bool:
        """Whether it is done with a day whose totals and alerts it has published."""
        return True


class Faust(Contender):
    accounts = 1_000  # A day of the others' size takes it minutes.

    def command(self, job: Job) -> Command:
        return [sys.executable, PEERS / "faust_job.py", job.file_for_peer()]


class Quix(Contender):
    def command(self, job: Job) -> Command:
        python = CACHE / "quix" / "bin" / "python"
        if not python.exists():
            _run(sys.executable, "-m", "venv", CACHE / "quix")
        _run(python, "-m", "pip", "install", "-q", "-r", PEERS / "quix-requirements.txt")
        return [python, PEERS / "quix_job.py", job.file_for_peer()]


class KafkaStreams(Contender):
    warm_up_days, days_a_round = 15, 10

    def command(self, job: Job) -> Command:
        built, project = CACHE / "streams", PEERS / "streams"
        _run(
            "mvn",
            "-q",
            "-B",
            "-f",
            project / "pom.xml",
            "dependency:copy-dependencies",
            f"-DoutputDirectory={built}",
        )
        _run("javac", "-cp", built / "*", "-d", built, *project.glob("*.java"))
        java = ["java", "-Xmx2g", "-XX:+UseParallelGC", "-cp", f"{built}:{built / '*'}"]
        return [*java, "Entries" if isinstance(job.ledger, Group) else "Job", job.file_for_peer()]


class Ledgerwatch(Contender):
    """`ledgerwatch worker` with its default settings, so it stores every line and total in SQLite."""

    needs_topics = False
    warm_up_days, days_a_round = KafkaStreams.warm_up_days, KafkaStreams.days_a_round

    def command(self, job: Job) -> Command:
        return [Path(sys.executable).with_name("ledgerwatch"), "worker", "--config", self._config(job)]

    @asynccontextmanager
    async def supplied(self, job: Job) -> AsyncIterator[None]:
        settings = load_settings(self._config(job))
        await send_initial_series(settings, job.ledger)
        async with asyncio.TaskGroup() as group:
            answering = group.create_task(send_forecasts(settings.kafka, job.ledger))
            yield
            answering.cancel()

    def has_stored(self, job: Job, day: Day) -> bool:
        number = to_day(date.fromisoformat(day.date))
        with open_url(job.folder / "ledgerwatch.db") as database, database.reading() as connection:
            if (marks.read(connection, marks.SETTLED) or 0) < number:
                return False
            stored = lines.count(connection, number)
        assert stored >= day.count, f"the database holds {stored} of {day.count} lines"
        return True

    def idle_checks(self, job: Job) -> dict[str, str]:
        """Why each check did not run at some entity's last close."""
        with open_url(job.folder / "ledgerwatch.db") as database, database.reading() as connection:
            runs = [run for covered in coverage.read(connection) for run in covered.checks]
        return {run.check: run.reason for run in runs if not run.ran}

    def _config(self, job: Job) -> Path:
        path = job.folder / "ledgerwatch.toml"
        path.write_text(
            f'kafka = {{ bootstrap_servers = "{job.broker}", prefix = "{job.name}" }}\n'
            f'sources.transactions.topic = "{job.source}"\n'
            f'database.url = "sqlite:///{job.folder / "ledgerwatch.db"}"\n'
            "metrics.port = 0\n"
            + "".join(f'sources.transactions.{name} = "{path}"\n' for name, path in job.ledger.source.items())
        )
        return path


def _run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=sys.stderr)
