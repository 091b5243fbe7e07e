"""A contender's process, and what it uses."""

import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

_TICKS = os.sysconf("SC_CLK_TCK")


class Process:
    """Its counters in /proc cover all its threads."""

    def __init__(self, command: Sequence[str | Path], log: Path) -> None:
        self._command, self._log = command, log

    def start(self) -> None:
        with self._log.open("a") as log:
            self._child = subprocess.Popen(self._command, stdout=log, stderr=log, cwd=self._log.parent)

    def kill(self) -> None:
        self._child.kill()
        self._child.wait()

    def cpu_seconds(self) -> float:
        """User and system, with that of every process that it has started."""
        return _ticks(self._folder()) / _TICKS

    def peak_mib(self) -> int:
        return int((self._folder() / "status").read_text().partition("VmHWM:")[2].split()[0]) // 1024

    def log_tail(self) -> str:
        return self._log.read_text(errors="replace")[-3000:]

    def _folder(self) -> Path:
        if self._child.poll() is not None:
            raise RuntimeError(f"{self._command[0]} ended with {self._child.returncode}:\n{self.log_tail()}")
        return Path(f"/proc/{self._child.pid}")


def _ticks(process: Path) -> int:
    """Its own, those of its children that have ended, and those of the rest."""
    own = sum(map(int, (process / "stat").read_text().rpartition(")")[2].split()[11:15]))
    for thread in (process / "task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):  # It has just ended.
            own += sum(_ticks(Path("/proc", child)) for child in (thread / "children").read_text().split())
    return own
