"""Drives one task over one input partition, exactly once.

The runner does no I/O. It turns what a log hands it into steps, and the log commits each step whole: its
outputs, its changed state and its input offset. After any fault, a new runner starts from what was committed.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from ledgerwatch import upgrade
from ledgerwatch.engine.packing import pack, unpack
from ledgerwatch.engine.state import Changes, State
from ledgerwatch.pipeline.topics import Topic

_POSITION = "position"

Address = tuple[Topic, int]
"""A topic and one of its partitions."""


@dataclass(frozen=True)
class Fetched:
    messages: Sequence[Any]
    """Each has a key, value, offset, timestamp and headers."""
    position: int
    """The offset after them, which is past any aborted messages and commit markers."""
    end: int
    now: int
    """Wall time in milliseconds. With no messages, `end` was read after it."""


@dataclass
class Step:
    offset: int = 0
    outbox: defaultdict[Address, list[tuple[bytes | None, bytes | None]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    """Keys and values, in order."""
    changes: Changes = field(default_factory=dict)
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By metric and label. They are added once the step is committed."""


class Task(Protocol):
    def steps(self, fetched: Fetched) -> Iterator[Step]:
        """Each is committed before the next is asked for. The last has the fetched position."""


class Runner:
    def __init__(self, stage: str, saved: dict[str, bytes]) -> None:
        """`saved` is the committed state, which it takes over."""
        self._stage, self._saved = stage, saved
        position = saved.pop(_POSITION, None)
        self.topic_id, self.offset = (
            unpack(upgrade.restamped(position), tuple[str, int]) if position else ("", -1)
        )
        """Of the input. -1 stands for the oldest message that there is."""

    def upgrade(self) -> Iterator[Step]:
        """The steps that bring state of an earlier release up to date. Commit them before `start`."""
        for changes in upgrade.state(self._stage, self._saved):
            apply_changes(self._saved, changes)
            yield self._positioned(Step(self.offset, changes=changes))

    def start(self, build: Callable[[State], Task]) -> Task:
        self._task, self._saved = build(State(self._saved)), {}
        return self._task

    def steps(self, fetched: Fetched) -> Iterator[Step]:
        """Those that are worth a commit."""
        for step in self._task.steps(fetched):
            if step.offset != self.offset or step.outbox or step.changes:
                yield self._positioned(step)
                self.offset = step.offset

    def _positioned(self, step: Step) -> Step:
        step.changes = step.changes | {_POSITION: pack((self.topic_id, step.offset))}
        return step


def apply_changes(saved: dict[str, bytes], changes: Changes) -> None:
    for key, value in changes.items():
        if value is None:
            saved.pop(key, None)
        else:
            saved[key] = value
