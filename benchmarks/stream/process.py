"""A contender's process, and what it uses."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

_TICKS = os.sysconf("SC_CLK_TCK")


class Process:
    """Every contender is one process, so its own counters in /proc cover all its threads."""

    def __init__(self, command: Sequence[str | Path], log: Path) -> None:
        self._command, self._log = command, log

    def start(self) -> None:
        with self._log.open("a") as log:
            self._child = subprocess.Popen(self._command, stdout=log, stderr=log, cwd=self._log.parent)

    def kill(self) -> None:
        self._child.kill()
        self._child.wait()

    def cpu_seconds(self) -> float:
        """User and system."""
        fields = self._read("stat").rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / _TICKS

    def peak_mib(self) -> int:
        return int(self._read("status").partition("VmHWM:")[2].split()[0]) // 1024

    def log_tail(self) -> str:
        return self._log.read_text(errors="replace")[-3000:]

    def _read(self, name: str) -> str:
        if self._child.poll() is not None:
            raise RuntimeError(f"{self._command[0]} ended with {self._child.returncode}:\n{self.log_tail()}")
        return Path(f"/proc/{self._child.pid}/{name}").read_text()
