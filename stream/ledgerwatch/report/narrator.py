"""Tells the user, on stderr, what a long job is doing."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from ledgerwatch.wording import duration

_LOG_EVERY_SECONDS = 20


class Narrator:
    def __init__(self, quiet: bool = False) -> None:
        self._console = Console(
            stderr=True, quiet=quiet, markup=False, emoji=False, highlight=False, soft_wrap=True
        )

    def say(self, text: str) -> None:
        self._console.print(text)

    @contextmanager
    def task(self, name: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        """Gives a function that counts work done. A terminal gets a bar, and a log an occasional line."""
        columns = (name, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
        live = self._console.is_terminal
        with Progress(
            *columns, console=self._console, transient=True, disable=not live, speed_estimate_period=300
        ) as bar:
            task, logged = bar.add_task(name, total=total), time.monotonic()

            def advance(count: int) -> None:
                nonlocal logged
                bar.advance(task, count)
                if not live and time.monotonic() - logged > _LOG_EVERY_SECONDS:
                    state, logged = bar.tasks[0], time.monotonic()
                    left = f", about {duration(state.time_remaining)} left" if state.time_remaining else ""
                    self.say(f"{name}: {state.completed:,.0f}{f' of {total:,}' if total else ''}{left}")

            yield advance
