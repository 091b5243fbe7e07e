"""Reasons to stop reading that a caller can do something about."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ledgerwatch_models.errors import InputError


class CutOff(InputError):
    """The file stops short, perhaps because it is still being written."""


class Ambiguous(InputError):
    """The file can be read in several ways, and the message names the option that chooses."""


class Remedy(NamedTuple):
    advice: str  # a sentence
    options: dict[str, Any]  # what following it sets


class Unsettled(InputError):
    """A problem that an option may solve. Whoever can try the remedies advises only those that work."""

    def __init__(self, problem: str, remedies: Sequence[Remedy] = (), otherwise: str = "") -> None:
        advice = [remedy.advice for remedy in remedies[:1]]
        super().__init__(". ".join(filter(None, [problem, *advice, otherwise])))
        self.problem, self.remedies, self.otherwise = problem, remedies, otherwise
