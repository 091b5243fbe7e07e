"""The one interface of the stages."""

from typing import Protocol, TypeVar

from ledgerwatch.engine.state import Changes

Input = TypeVar("Input", contravariant=True)
Output = TypeVar("Output")


class Stage(Protocol[Input, Output]):
    """A fold over one partition. After an exception it is spoilt: build a new one from saved state."""

    outputs: list[Output]
    """Grows until the caller clears it."""

    def apply(self, message: Input) -> None:
        """Call it only once `work` has returned False."""

    def work(self) -> bool:
        """Does one bounded piece of what the messages so far call for. False when nothing is left."""

    def save(self) -> Changes:
        """What changed since the last call. State it atomically with the outputs and the input offset."""
