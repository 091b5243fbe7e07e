"""What a source's decoder makes of one fetched batch."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from ledgerwatch.engine.lines import Lines, Rejected


class Message(Protocol):
    @property
    def key(self) -> bytes | None: ...

    @property
    def value(self) -> bytes | None: ...

    @property
    def headers(self) -> Sequence[tuple[str, bytes | None]]: ...

    @property
    def offset(self) -> int: ...

    @property
    def timestamp(self) -> int:
        """When the record was written, in milliseconds."""


@dataclass(frozen=True)
class Decoded:
    lines: Lines
    rejected: list[Rejected] = field(default_factory=list)
    ignored: int = 0
    """Tombstones, and lines that a filter left out."""
    snapshot: Literal["running", "over"] | None = None
    """What the batch's last change event says of a Debezium snapshot. None if it has no such event."""
    snapshot_time: int = -1
    """The newest time among snapshot rows, which themselves move no clock."""
