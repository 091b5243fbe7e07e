"""The events that a ledger lives through."""

import re
from dataclasses import dataclass, field
from datetime import date
from fnmatch import fnmatchcase
from functools import cached_property

HOLIDAY = "holiday"
PERIOD_END = "period-end"
WORKDAY = "workday"
"""A weekend day that is worked, as China does to bridge its holidays."""


def event_key(name: str) -> str:
    """What occurrences of one event share: its name, without case or a trailing year."""
    return re.sub(r"(?<=\S)[\s,_-]+\(?(19|20)\d\d\)?$", "", " ".join(name.split())).casefold()


@dataclass(frozen=True)
class Event:
    """One occurrence of an event. Dates are inclusive."""

    name: str
    start: date
    end: date
    kind: str = ""
    """Lower case. `holiday` closes the banks; `period-end` replaces calendar month-ends."""
    accounts: tuple[str, ...] = ()
    """Globs. None means every account."""
    like: str = ""
    strength: float | None = None
    delay: int = 0
    duration: int | None = None
    entity: str = field(default="", repr=False)  # Cached forecasts are known by the repr.
    """The only company that it bears on. A forecast is given the events of its own."""

    @property
    def key(self) -> str:
        return event_key(self.name)

    def touches(self, account: str, entity: str = "") -> bool:
        if entity and self.entity and entity.casefold() != self.entity.casefold():
            return False
        return not self.accounts or any(fnmatchcase(account, glob) for glob in self.accounts)


@dataclass(frozen=True)
class Calendar:
    """Occurrences in date order. Hashable, so work done for one account's calendar can be shared."""

    events: tuple[Event, ...] = ()

    def __post_init__(self) -> None:
        ordered = sorted(set(self.events), key=lambda event: (event.start, event.end, repr(event)))
        object.__setattr__(self, "events", tuple(ordered))

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash(tuple((event.start.toordinal(), event.end.toordinal()) for event in self.events))

    def for_account(self, account: str) -> "Calendar":
        if not any(event.accounts for event in self.events):
            return self
        return Calendar(tuple(event for event in self.events if event.touches(account)))
