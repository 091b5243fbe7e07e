"""Findings that span two entities, from the lines that each has shared."""

from collections.abc import Sequence

from ledgerwatch.engine.alerts.lifecycle import News
from ledgerwatch.engine.messages import Shared
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.state import State
from ledgerwatch.engine.stored import Reviewed


class Group:
    def __init__(self, rules: Rules, state: State) -> None:
        self._rules, self._state = rules, state

    def close(self, day: int, shared: Sequence[Shared], plan: Plan) -> list[News]:
        """Every entity has closed `day`. Those that shared any lines are here once each, in order of name."""
        return []

    def review(self, reviewed: Reviewed, plan: Plan) -> None:
        """Hears each verdict once, whichever stage raised its alert."""

    def save(self) -> None:
        """Puts into the state what is not there yet."""
