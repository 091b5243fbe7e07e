"""Runs what docker-compose.yml does, but for Grafana, as local processes, and prints each notification."""

import argparse
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from ops import monitoring
from ops.kafka.broker import free_port
from ops.postgres.server import Postgres, programs

LEDGERWATCH = Path(sys.executable).with_name("ledgerwatch")
DEMO = monitoring.OPS / "demo"
WORKERS = 2


def usual_or_free(port: int) -> int:
    """A server that is already on the usual port is someone else's, and is left alone."""
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return free_port()
    return port


def show(alert: dict[str, Any]) -> None:
    labels, notes = alert["labels"], alert["annotations"]
    owner = f", for {labels['owner']}" if "owner" in labels else ""
    print(f"\n{alert['status'].upper()} ({labels['severity']}{owner}) {notes['summary']}", flush=True)
    if alert["status"] == "firing" and "description" in notes:
        print(textwrap.indent(notes["description"], "    "), flush=True)


class Stack:
    def __init__(self, folder: Path, stops: ExitStack) -> None:
        self._folder, self._stops = folder, stops
        self._processes: dict[Path, subprocess.Popen[bytes]] = {}

    def run(self) -> None:
        folder = self._folder
        prometheus_port, alerts_port, review_port = map(usual_or_free, (9090, 9093, 8400))
        print("Starting Kafka, which Maven downloads the first time", flush=True)
        # Not on the usual port: a command with default settings must not reach a broker that will be deleted.
        kafka_port = free_port()
        broker = [sys.executable, monitoring.OPS / "kafka/broker.py", "--port", kafka_port, "--dir", "kafka"]
        self._start("kafka", broker)
        while "listening" not in (folder / "kafka.log").read_text():
            self._pause()
        database = self._stops.enter_context(Postgres()).create("ledgerwatch")
        config = folder / "ledgerwatch.toml"
        settings = (DEMO / "ledgerwatch.toml").read_text().replace('"ledger/', f'"{folder}/ledger/')
        config.write_text(
            f'{settings}\n[kafka]\nbootstrap_servers = "127.0.0.1:{kafka_port}"\n'
            f'\n[database]\nurl = "{database}"\n'
            f"\n[serve]\nport = {review_port}\n"
            f"\n[alertmanager]\nurls = {json.dumps([f'http://127.0.0.1:{alerts_port}'])}\n"
        )
        hook = self._stops.enter_context(monitoring.webhook(show))
        self._start("alertmanager", monitoring.alertmanager(folder, alerts_port, hook))

        print("Simulating a retailer", flush=True)
        self._start("demo-feed", [sys.executable, DEMO / "feed.py", "ledger", "--config", config])
        while not (folder / "ledger/progress.json").exists():
            self._pause()
        jobs = {
            "worker": [self._serve(f"worker-{one}", ["worker"]) for one in range(WORKERS)],
            "forecaster": [self._serve("forecaster", ["forecaster", "--history=ledger/daily.csv"])],
        }
        self._start("prometheus", monitoring.prometheus(folder, prometheus_port, alerts_port, jobs))
        self._start("review", [LEDGERWATCH, "serve", "--config", config])
        while not (link := re.search(r"http\S+key=\S+", (folder / "review.log").read_text())):
            self._pause()
        print(
            f"\nReview app    {link[0]}\n"
            f"Kafka         127.0.0.1:{kafka_port}\n"
            f"Prometheus    http://127.0.0.1:{prometheus_port}\n"
            f"Alertmanager  http://127.0.0.1:{alerts_port}\n"
            f"Logs          {folder}\n"
            f"Try           {LEDGERWATCH} alerts --config {config}\n\n"
            "Notifications appear here once the first forecasts are made. Ctrl-C stops and deletes it all.",
            flush=True,
        )
        self._stops.callback(print, "\nStopping", flush=True)
        while True:
            self._pause()

    def _serve(self, name: str, arguments: Sequence[object]) -> int:
        port = free_port()
        self._start(
            name, [LEDGERWATCH, *arguments, "--config=ledgerwatch.toml"], LEDGERWATCH_METRICS__PORT=str(port)
        )
        return port

    def _start(self, name: str, command: Sequence[object], **variables: str) -> None:
        # Variables outrank the settings file, and may name a real broker or Alertmanager.
        inherited = {
            key: value
            for key, value in os.environ.items()
            if not key.upper().startswith("LEDGERWATCH_") or key == "LEDGERWATCH_FORECAST__MODEL"
        }
        log = self._folder / f"{name}.log"
        process = monitoring.running(command, log, cwd=self._folder, env=inherited | variables)
        self._processes[log] = self._stops.enter_context(process)

    def _pause(self) -> None:
        time.sleep(0.5)
        for log, process in self._processes.items():
            if process.poll() is not None:
                sys.exit(f"{log.stem} has stopped:\n{log.read_text()[-3000:]}")


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    found = {name: shutil.which(name) for name in ("java", "mvn", "prometheus", monitoring.ALERTMANAGER)}
    for program, place in (found | {"postgres": programs()}).items():
        if not place:
            sys.exit(
                f"{program} is not on PATH. On Debian: "
                "apt-get install default-jre-headless maven postgresql prometheus prometheus-alertmanager"
            )
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stops:
        Stack(Path(stops.enter_context(tempfile.TemporaryDirectory(prefix="ledgerwatch-"))), stops).run()


if __name__ == "__main__":
    main()
