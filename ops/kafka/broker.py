"""A real single-node Apache Kafka on loopback, for tests and trials. Needs Java 17 and Maven."""

import argparse
import base64
import contextlib
import hashlib
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections import deque
from collections.abc import Mapping
from pathlib import Path
from typing import Self

POM = Path(__file__).resolve().with_name("pom.xml")
CACHE = POM.parents[2] / ".cache"
START_SECONDS = 180
DOWNLOAD_SECONDS = 600
_handed_out: deque[int] = deque(maxlen=2000)


def free_port() -> int:
    """Never one that was handed out lately, since its taker may not have bound it yet."""
    while True:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = int(probe.getsockname()[1])
        if port not in _handed_out:
            _handed_out.append(port)
            return port


def jars() -> Path:
    folder = CACHE / f"kafka-jars-{hashlib.sha256(POM.read_bytes()).hexdigest()[:8]}"
    if not folder.is_dir():
        print("Downloading Apache Kafka with Maven", file=sys.stderr)
        CACHE.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as partial:
            goal = ["dependency:copy-dependencies", f"-DoutputDirectory={partial}/jars"]
            command = ["mvn", "-q", "-B", "-f", str(POM), *goal]
            subprocess.run(command, check=True, capture_output=True, text=True, timeout=DOWNLOAD_SECONDS)
            if not folder.is_dir():  # Another test process may have been quicker.
                Path(partial, "jars").rename(folder)
    return folder


def unusable() -> str | None:
    """What a broker needs and this machine lacks. Downloads Kafka, to see that it can."""
    if not shutil.which("java"):
        return "java on PATH"
    said = subprocess.run(["java", "-version"], capture_output=True, text=True, check=False).stderr
    if not (version := re.search(r'version "(\d+)', said)) or int(version[1]) < 17:
        return f"Java 17 or later, and `java -version` says: {said.strip()[:100]}"
    try:
        jars()
    except FileNotFoundError:
        return "mvn on PATH"
    except (OSError, subprocess.SubprocessError) as error:
        said = str(getattr(error, "stdout", None) or getattr(error, "stderr", None) or error)
        return f"Kafka's jars, which Maven could not download: {said.strip().partition(chr(10))[0][:300]}"
    return None


class Broker:
    """Keeps its data in `folder`, so it can be stopped and started again."""

    def __init__(self, folder: Path, port: int | None = None, extra: Mapping[str, object] | None = None):
        self.java_options: list[str] = []
        self.plugins: list[Path] = []
        self.cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        self.folder, self.port, self.controller_port = folder, port or free_port(), free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@127.0.0.1:{self.controller_port}",
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://127.0.0.1:{self.controller_port}",
            "controller.listener.names": "CONTROLLER",
            "log.dirs": (folder / "data").as_posix(),
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 2,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 2,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "broker.session.timeout.ms": 4000,
            "broker.heartbeat.interval.ms": 500,
            "log.cleaner.backoff.ms": 500,
            "log.cleaner.dedupe.buffer.size": 2**24,
            **(extra or {}),
        }

    def start(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        config, log = self.folder / "server.properties", self.folder / "broker.log"
        config.write_text("".join(f"{key}={value}\n" for key, value in self.properties.items()))
        java = ["java", "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dlog4j2.level=WARN"]
        java += [*self.java_options, "-cp", os.pathsep.join(map(str, [jars() / "*", *self.plugins]))]
        with log.open("a") as output:
            if not (self.folder / "data" / "meta.properties").exists():
                tool = [
                    "kafka.tools.StorageTool",
                    "format",
                    f"--cluster-id={self.cluster_id}",
                    "-c",
                    str(config),
                ]
                subprocess.run([*java, *tool], check=True, stdout=output, stderr=output)
            self.process = subprocess.Popen([*java, "kafka.Kafka", str(config)], stdout=output, stderr=output)
        deadline = time.monotonic() + START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 1):
                return
            time.sleep(0.2)
        self.kill()
        raise RuntimeError(f"Kafka did not start:\n{log.read_text()[-3000:]}")

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=9092)
    parser.add_argument("--dir", type=Path, default=CACHE / "kafka-data", help="where its data is kept")
    arguments = parser.parse_args()
    if cause := unusable():
        sys.exit(f"A broker needs {cause}. On Debian: apt-get install default-jre-headless maven")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), Broker(arguments.dir, arguments.port) as broker:
        print(f"Kafka is listening on {broker.address}. Ctrl-C stops it.", flush=True)
        sys.exit(broker.process.wait())


if __name__ == "__main__":
    main()
