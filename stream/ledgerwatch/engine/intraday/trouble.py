"""Decides which flows are warned of in a quarter, so that one fault is one warning."""

from collections.abc import Iterator, Mapping

import msgspec
import numpy as np

from ledgerwatch.engine.intraday.flows import FEED, Flows
from ledgerwatch.engine.intraday.habit import LINES
from ledgerwatch.engine.intraday.quarters import HOUR, QUARTER_MS
from ledgerwatch.engine.intraday.reading import ABOVE, Reading
from ledgerwatch.engine.published import WarningKind

_NEARLY_STOPPED = 0.6
"""When an account stops and the feed or a source is this far towards a stop, it is that which has stopped."""
_EXPLAINS = 1 / 3
"""Trouble in flows with this share of a wider one's lines explains the wider one's."""
_TOGETHER_MS = HOUR * QUARTER_MS


class Trouble(msgspec.Struct, frozen=True):
    flow: int
    kind: WarningKind
    since: int
    measure: int = LINES
    window: int = 0

    @property
    def side(self) -> int:
        return int(self.kind == "surged")


class Quarter:
    """One quarter of the day's readings."""

    def __init__(self, flows: Flows, readings: Mapping[int, Reading], number: int, at: int) -> None:
        """`at` is its place in the day."""
        self._flows, self.readings, self.number, self._at = flows, readings, number, at

    def is_over(self, trouble: Trouble, named: int | None) -> bool:
        reading = self.readings[trouble.flow]
        if trouble.kind == "stopped":
            awaited = self.readings.get(named or trouble.flow, reading)
            return bool(awaited.last_line[self._at] > trouble.since)
        return bool(reading.recovered[trouble.side, trouble.measure, self._at])

    def new_troubles(
        self, suspects: list[int], known: list[Trouble], calm_from: Mapping[int, int]
    ) -> list[Trouble]:
        """`calm_from` is the quarter from which a flow's windows are clear of its last trouble."""
        found = [one for flow in suspects for one in self._trouble(flow, calm_from.get(flow, 0))]
        if any(one.kind == "stopped" and not self._is_covered(one, known) for one in found):
            found += [
                Trouble(flow, "stopped", int(reading.last_line[self._at]))
                for flow, reading in self.readings.items()
                if self._flows[flow].scope != "account" and reading.silence[self._at] >= _NEARLY_STOPPED
            ]
        shifted_accounts = sum(one.kind != "stopped" and self._width(one) == 0 for one in found)

        def order(trouble: Trouble) -> tuple[bool, int]:
            narrowest_first = trouble.kind != "stopped" and shifted_accounts == 1
            return trouble.kind != "stopped", self._width(trouble) * (1 if narrowest_first else -1)

        standing = list(known)
        for trouble in sorted(found, key=order):
            if not self._is_covered(trouble, standing) and not self._is_explained(trouble, standing):
                standing.append(trouble)
        return standing[len(known) :]

    def accounts(self, trouble: Trouble) -> list[int]:
        """The busy accounts that share a wider flow's trouble."""

        def shares(reading: Reading) -> bool:
            if trouble.kind == "stopped":
                return trouble.flow == FEED or bool(reading.silence[self._at] >= _NEARLY_STOPPED)
            return bool(reading.shifted[trouble.side, :, :, self._at].any())

        accounts = (flow for flow in self.readings if self._flows[flow].scope == "account")
        return [flow for flow in accounts if shares(self.readings[flow])]

    def touched(self, flow: int) -> list[int]:
        """The flows in whose windows this one's trouble shows. Two accounts share no line."""
        if self._flows[flow].scope != "account":
            return list(self.readings)
        return [one for one in self.readings if one == flow or self._flows[one].scope != "account"]

    def _trouble(self, flow: int, calm_from: int) -> Iterator[Trouble]:
        reading = self.readings[flow]
        if reading.stopped[self._at]:
            yield Trouble(flow, "stopped", int(reading.last_line[self._at]))
            return
        for side, measure, window in np.argwhere(reading.shifted[..., self._at]).tolist():
            start = reading.window_start(window, self.number)
            if start >= calm_from:
                kind: WarningKind = "surged" if side == ABOVE else "slumped"
                yield Trouble(flow, kind, start * QUARTER_MS, measure, window)
                return

    def _is_covered(self, trouble: Trouble, standing: list[Trouble]) -> bool:
        for other in standing:
            wider = self._width(other) > self._width(trouble) and other.side == trouble.side
            together = other.flow == FEED or abs(other.since - trouble.since) <= _TOGETHER_MS
            as_grave = other.kind == "stopped" or trouble.kind != "stopped"
            if other.flow == trouble.flow or (wider and together and as_grave):
                return True
        return False

    def _is_explained(self, trouble: Trouble, standing: list[Trouble]) -> bool:
        narrower = [
            one for one in standing if self._width(one) < self._width(trouble) and one.side == trouble.side
        ]
        if trouble.kind == "stopped":
            narrower = [one for one in narrower if one.kind == "stopped"]
        return bool(narrower) and sum(map(self._lines, narrower)) >= _EXPLAINS * self._lines(trouble)

    def _lines(self, trouble: Trouble) -> float:
        reading = self.readings.get(trouble.flow)
        return float(reading.expected[LINES, -1, -1]) if reading else 0

    def _width(self, trouble: Trouble) -> int:
        return ("account", "source", "feed").index(self._flows[trouble.flow].scope)
