"""The CPU time of a three-month backtest of all Devon, beside the last release's. Nothing is cached."""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.books import devon

RELEASE = "e2bacfe"
ROOT = Path(__file__).parents[2]
MONTHS = ("2018-10-01", "2018-12-31")


def cost(given):
    with tempfile.TemporaryDirectory() as name:
        released = Path(name)
        archive = subprocess.check_output(["git", "archive", RELEASE, "stream", "models"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", released], input=archive, check=True)
        now, then = (_seconds(root, given.data) for root in (ROOT, released))
    yield [
        ("version", "CPU-seconds", "ratio"),
        ("this checkout", f"{now:.0f}", f"{now / then:.2f}"),
        (RELEASE, f"{then:.0f}", "1.00"),
    ]


def _seconds(root, data):
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(str(root / part) for part in ("stream", "models")),
            "LEDGERWATCH_FORECAST__CACHE": str(Path(folder, "cache")),
        }
        command = [sys.executable, "-c", "from ledgerwatch.cli.main import main; main()", "backtest"]
        command += [data.resolve() / "devon" / "payments.parquet", "--calendar", devon.CALENDAR]
        command += ["--from", MONTHS[0], "--to", MONTHS[1]]
        before = _children()
        subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
        return _children() - before


def _children():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
