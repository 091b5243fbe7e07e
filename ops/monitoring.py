"""Real Prometheus and Alertmanager on loopback, with the configurations and flags that Compose gives them."""

import json
import shutil
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import yaml

OPS = Path(__file__).resolve().parent
ALERTMANAGER = "alertmanager" if shutil.which("alertmanager") else "prometheus-alertmanager"  # as in Debian


@contextmanager
def running(command: Sequence[object], log: Path, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """In its own session, so that Ctrl-C leaves the order of stopping to the caller."""
    with log.open("a") as output:
        arguments = list(map(str, command))
        process = subprocess.Popen(arguments, stdout=output, stderr=output, start_new_session=True, **options)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(30)
        except subprocess.TimeoutExpired:
            process.kill()


@contextmanager
def webhook(hear: Callable[[dict[str, Any]], object]) -> Iterator[str]:
    """Gives a URL, and passes on each alert of the notifications that Alertmanager sends to it."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            for alert in json.loads(self.rfile.read(int(self.headers["Content-Length"])))["alerts"]:
                hear(alert)
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def alertmanager(folder: Path, port: int, hook: str, pace: str | None = None) -> list[str]:
    """Its command line. Finance and the engineers both hear at `hook`. `pace` replaces the waits."""
    config = yaml.safe_load((OPS / "alertmanager/alertmanager.yml").read_text())
    config["templates"] = [str(OPS / "alertmanager" / name) for name in config["templates"]]
    for receiver in config["receivers"]:
        if receiver["name"] != "heartbeat":
            receiver["webhook_configs"] = [{"url": hook}]
    for route in config["route"]["routes"] if pace else ():
        route["group_wait"] = route["group_interval"] = pace
    return [ALERTMANAGER, *_flags("alertmanager", config, folder, port, "--storage.path")]


def prometheus(
    folder: Path, port: int, alerts_port: int, jobs: Mapping[str, Sequence[int]], pace: str | None = None
) -> list[str]:
    """Its command line. `jobs` gives the metrics ports of the workers and of the forecasters."""

    def on_loopback(ports: Sequence[int]) -> dict[str, Any]:
        return {"static_configs": [{"targets": [f"127.0.0.1:{one}" for one in ports]}]}

    config = yaml.safe_load((OPS / "prometheus/prometheus.yml").read_text())
    config["rule_files"] = [str(OPS / "prometheus" / name) for name in config["rule_files"]]
    config["alerting"]["alertmanagers"] = [on_loopback([alerts_port])]
    for job in config["scrape_configs"]:
        job |= on_loopback(jobs[job.pop("dns_sd_configs")[0]["names"][0]])
    if pace:
        config["global"] = dict.fromkeys(config["global"], pace)
    return ["prometheus", *_flags("prometheus", config, folder, port, "--storage.tsdb.path")]


def _flags(name: str, config: object, folder: Path, port: int, storage: str) -> list[str]:
    path = folder / f"{name}.yml"
    path.write_text(yaml.safe_dump(config))
    command = yaml.safe_load((OPS.parent / "docker-compose.yml").read_text())["services"][name]["command"]
    flags = dict(flag.split("=", 1) for flag in command) | {
        "--config.file": path,
        storage: folder / f"{name}-data",
        "--web.listen-address": f"127.0.0.1:{port}",
        "--web.external-url": f"http://127.0.0.1:{port}",
    }
    return [f"{flag}={value}" for flag, value in flags.items()]
