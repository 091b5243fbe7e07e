"""An error that was put into a ledger on purpose, with what a detector should say of it."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, timedelta

LONGEST_OVERHANG = 45
"""Days by which an alert may outlast an error and still point at it: a month so far, and its close."""
BROAD_OVERHANG, BROAD_ACCOUNTS = 14, 10
"""An alert on more accounts than this points at nothing once it outlasts the error by this many days."""


@dataclass(frozen=True)
class Planted:
    kind: str
    accounts: tuple[str, ...]
    """Every account whose lines it changed, with the most at stake first."""
    start: date
    end: date
    """The days on which its lines are dated, or should have been."""
    amount: float
    counterparty: str = ""
    department: str = ""
    slack: int = 0
    """Days by which an alert may miss them: nobody can know just when a missing payment was due."""
    entity: str = ""

    def is_named_by(self, accounts: Collection[str], start: date, end: date) -> bool:
        """Whether an alert on these accounts and days would lead somebody to it."""
        slack = timedelta(self.slack)
        if start > self.end + slack or end < self.start - slack or set(self.accounts).isdisjoint(accounts):
            return False
        overhang = (end - start).days - (self.end - self.start).days
        return overhang <= (BROAD_OVERHANG if len(accounts) > BROAD_ACCOUNTS else LONGEST_OVERHANG)
