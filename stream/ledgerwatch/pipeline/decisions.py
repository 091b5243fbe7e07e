"""Where what people decide has to go."""

from collections.abc import Iterable, Iterator

from ledgerwatch.engine.entities import home_of
from ledgerwatch.engine.packing import pack
from ledgerwatch.engine.stored import Decision, Reviewed
from ledgerwatch.pipeline.runner import Address
from ledgerwatch.pipeline.topics import Topic

DECISIONS = "decisions"
"""The name under which the database notes how far its trail has been passed on."""


def addressed(decisions: Iterable[Decision], partitions: int = 1) -> Iterator[tuple[Address, bytes]]:
    """Sending some again, in order, changes nothing."""
    for decision in decisions:
        yield (Topic.HISTORY, 0), pack(decision)
        if isinstance(decision, Reviewed):
            yield (Topic.SUMMARIES, home_of(decision.alert.entity, partitions)), pack(decision)
