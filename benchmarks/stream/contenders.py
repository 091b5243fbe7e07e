"""How each contender is built and started."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.stream.workload import GRACE_MS, LOWER, UPPER, account_name

PEERS = Path(__file__).resolve().with_name("peers")
CACHE = PEERS.parents[2] / ".cache" / "bench"

Command = list[str | Path]


@dataclass(frozen=True)
class Job:
    name: str
    broker: str
    folder: Path
    accounts: int
    partitions: int = 1
    deduplicate: bool = True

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
        settings = {name: getattr(self, name) for name in shared} | {
            "state": str(self.folder / "state"),
            "grace_ms": GRACE_MS,
            "bands": {account_name(number): (LOWER, UPPER) for number in range(self.accounts)},
        }
        path = self.folder / "job.json"
        path.write_text(json.dumps(settings))
        return path


class Contender:
    needs_topics = True
    warm_up_days, measured_days = 0, 1
    """Full days. A slow contender gets fewer, and is warmed up by one short day alone."""

    def command(self, job: Job) -> Command:
        raise NotImplementedError

    async def prepare(self, job: Job) -> None:
        """Runs once the process has started."""


class Faust(Contender):
    def command(self, job: Job) -> Command:
        return [sys.executable, PEERS / "faust_job.py", job.file_for_peer()]


class Quix(Contender):
    measured_days = 3

    def command(self, job: Job) -> Command:
        python = CACHE / "quix" / "bin" / "python"
        if not python.exists():
            _run(sys.executable, "-m", "venv", CACHE / "quix")
        _run(python, "-m", "pip", "install", "-q", "-r", PEERS / "quix-requirements.txt")
        return [python, PEERS / "quix_job.py", job.file_for_peer()]


class KafkaStreams(Contender):
    warm_up_days, measured_days = 15, 20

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
        _run("javac", "-cp", built / "*", "-d", built, project / "Job.java")
        java = ["java", "-Xmx2g", "-XX:+UseParallelGC", "-cp", f"{built}:{built / '*'}"]
        return [*java, "Job", job.file_for_peer()]


def _run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=sys.stderr)
