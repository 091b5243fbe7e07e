"""The weeks that a fallback has judged, for which the model's forecasts are still owed."""

from collections import defaultdict
from collections.abc import Iterable

from ledgerwatch.engine.days import renewal_end


class Arrears:
    def __init__(self) -> None:
        self._weeks: defaultdict[int, dict[str, int]] = defaultdict(dict)
        """By a week's last day, each series' first day on the fallback."""
        self._failing: set[str] = set()

    def add(self, names: Iterable[str], day: int) -> None:
        week = self._weeks[renewal_end(day)]
        for name in names:
            week.setdefault(name, day)

    def clear(self, names: Iterable[str], day: int) -> None:
        """The model has forecast the week of that day."""
        week = self._weeks.get(renewal_end(day), {})
        for name in names:
            week.pop(name, None)
            self._failing.discard(name)

    def postpone(self, names: Iterable[str]) -> None:
        """The model fails on these. They wait until it has forecast them again, or for the next start."""
        self._failing.update(names)

    def oldest(self, earliest: int) -> dict[str, int]:
        """One week's at a time, since a forecast leaves out the days that were flagged before it."""
        for last in sorted(self._weeks):
            if last < earliest or not self._weeks[last]:
                del self._weeks[last]
            elif due := {name: day for name, day in self._weeks[last].items() if name not in self._failing}:
                return due
        return {}
