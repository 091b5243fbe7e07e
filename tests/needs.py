"""Finds out whether what a test needs really works. Being on PATH is not enough: much is half installed."""

import os
import re
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from ledgerwatch_models.errors import InputError
from ledgerwatch_models.forecasting.chronos import Chronos
from ledgerwatch_models.forecasting.timesfm import TimesFM
from ops.kafka.broker import unusable
from ops.postgres.server import programs

DATA_SETS = (
    *("devon", "hack-club", "hurricanes", "online-retail", "treasury", "trust-fund"),
    *("south-dakota", "corporate-payments", "leeds", "troy"),
)
_QUIET_CHROMIUM = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *(
        "--disable-background-networking",
        "--disable-component-update",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ),
)


class Lacking(Exception):
    """Its text completes "needs ..."."""


def _output(program, *arguments):
    if not shutil.which(program):
        raise Lacking(f"{program} on PATH")
    try:
        done = subprocess.run([program, *arguments], capture_output=True, text=True, timeout=120, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Lacking(f"a {program} that runs: {error}") from None
    if done.returncode:
        said = done.stderr.strip().splitlines() or [f"exit status {done.returncode}"]
        raise Lacking(f"a {program} that runs: {said[0]}")
    return done.stdout


def compose():
    """The command of Compose 2 or later. Docker is often installed without it."""
    for command in ["docker", "compose"], ["docker-compose"]:
        try:
            # conda-forge's build gives its version as "dev".
            if re.match(r"v?([2-9]|\d\d)\.|dev", _output(*command, "version", "--short")):
                return command
        except Lacking:
            continue
    raise Lacking("Docker Compose 2 or later, as `docker compose` or `docker-compose`")


def _broker():
    if cause := unusable():
        raise Lacking(cause)


def _chromium():
    as_root = ["--no-sandbox"] * (os.geteuid() == 0)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        flags = [*_QUIET_CHROMIUM, *as_root, f"--user-data-dir={profile}"]
        if "<html" not in _output("chromium", *flags, "--dump-dom", "about:blank"):
            raise Lacking("a chromium that shows a page")


def _postgres_by_pg_config():
    """The client's headers bring a pg_config too."""
    _output(f"{_output('pg_config', '--bindir').strip()}/initdb", "--version")


def _postgres():
    if (folder := programs()) is None:
        raise Lacking("PostgreSQL's server")
    _output(str(folder / "initdb"), "--version")


def _weights(backbone):
    try:
        return backbone.name
    except InputError as error:
        raise Lacking(f"the model's weights. {str(error).partition('. ')[0]}") from None


_PROBES = {
    "broker": _broker,
    "chromium": _chromium,
    "chronos": lambda: _weights(Chronos()),
    "compose": compose,
    "nginx": lambda: _output("nginx", "-v"),
    "openssl": lambda: _output("openssl", "version"),
    "pdftotext": lambda: _output("pdftotext", "-v"),
    "pg_config": _postgres_by_pg_config,
    "postgres": _postgres,
    "timesfm": lambda: _weights(TimesFM()),
}


@cache
def lacking(need):
    """What is wrong, if anything. A need that has no probe is a program that must answer `--version`."""
    try:
        _PROBES.get(need, lambda: _output(need, "--version"))()
    except Lacking as error:
        return str(error)
    return None


def lacking_data(names):
    folder = Path(os.environ.get("LEDGERWATCH_DATA", "-"))
    absent = [name for name in names if not any((folder / name).glob("*"))]
    return f"the public data in LEDGERWATCH_DATA: {', '.join(absent)}" if absent else None


def faults(item):
    """Of each need that a test's marks state, lazily, so that nothing is downloaded for a test that skips."""
    for mark in item.iter_markers("data"):
        yield lacking_data(mark.args or DATA_SETS)
    for mark in item.iter_markers("needs"):
        yield from map(lacking, mark.args)
        if "mvn" in mark.args:  # only a download shows that Maven reaches its repository
            yield lacking("broker")
    if item.get_closest_marker("kafka") and "LEDGERWATCH_TEST_KAFKA" not in os.environ:
        yield lacking("broker")
    for mark in item.iter_markers("model"):
        yield from map(lacking, mark.args or ["chronos"])
