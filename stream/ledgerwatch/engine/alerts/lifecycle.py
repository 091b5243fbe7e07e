"""Keeps the signals, gathers them into alerts, and says what has changed in each."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

import msgspec
import numpy as np

from ledgerwatch.engine.alerts.merging import merged, ranked, related
from ledgerwatch.engine.alerts.signals import Signal
from ledgerwatch.engine.books.keys import Ints, Keys
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.life import News, Told
from ledgerwatch.engine.published import Alert
from ledgerwatch.engine.state import State


class ToldAlert(Told):
    since: int = 0
    """The day on which it first opened."""


class Alerts:
    def __init__(self, state: State) -> None:
        self._signals, self._told = state.table("signal", Signal), state.table("told", ToldAlert)
        self._holding: defaultdict[str | int, set[int]] = defaultdict(set)
        """The signals with each series or link."""
        self._remedies: defaultdict[int, set[int]] = defaultdict(set)
        self._members: defaultdict[str, set[int]] = defaultdict(set)
        self._keys: set[int] = set()
        self._open: set[int] = set()
        self._changed: set[int] = set()
        self._bereft: set[str] = set()
        """Alerts that have lost a signal."""
        for (key,) in self._signals:
            self._index(key, self._signals[key,])

    def __contains__(self, key: int) -> bool:
        return key in self._keys

    def signal(self, key: int) -> Signal | None:
        return self._signals[key,] if key in self else None

    def open_signals(self) -> list[Signal]:
        return [self._signals[key,] for key in sorted(self._open)]

    def remedied(self, offered: Callable[[], tuple[Keys, Ints]]) -> dict[int, Ints]:
        """For each signal that some of the `offered` keys would put right, their rows."""
        if not self._remedies:
            return {}
        (keys, rows), found = offered(), defaultdict(list)
        wanted = np.isin(keys, np.array(list(self._remedies), np.uint64))
        for key, row in zip(keys[wanted].tolist(), rows[wanted].tolist(), strict=True):
            for signal in self._remedies[key]:
                found[signal].append(row)
        return {signal: np.unique(found[signal]) for signal in sorted(found)}

    def in_series(self, name: str) -> list[Signal]:
        return [self._signals[key,] for key in sorted(self._holding.get(name, ()))]

    def signals_of(self, alert: str) -> list[Signal]:
        return [self._signals[key,] for key in sorted(self._members.get(alert, ()))]

    def put(self, signal: Signal) -> None:
        key = number(signal.alert.alert)
        signal.within = old.within if (old := self.signal(key)) else ""
        self._store(key, signal)
        self._changed.add(key)

    def remove(self, key: int) -> None:
        if (old := self.signal(key)) and old.within:
            self._bereft.add(old.within)
        self._store(key, None)
        self._changed.discard(key)

    def inherit(self, alert: Alert, *, is_open: bool, updated: bool) -> None:
        """Of an alert that an earlier release raised, given its next revision."""
        if (number(alert.alert),) not in self._told:
            last = msgspec.structs.replace(alert, revision=alert.revision - 1)
            if updated:  # What readers were last told is not known, but it was not this.
                last = msgspec.structs.replace(last, summary="")
            self._told[number(alert.alert),] = ToldAlert(last, "open" if is_open else "closed")
            self._bereft.add(alert.alert)

    def reconcile(self, day: int) -> Iterator[News]:
        """What has changed since the last call."""
        groups, concerned = self._regroup()
        self._changed, self._bereft = set(), set()
        for group in groups:
            name = self._name(group, concerned)
            concerned.discard(name)
            for signal in group:
                signal.within = name
                self._store(number(signal.alert.alert), signal)
            yield from self._update(name, group, day)
        for name in sorted(concerned):
            told = self._told[number(name),]
            yield from told.withdraw()
            self._told[number(name),] = told

    def forget_before(self, day: int) -> None:
        """An alert goes as a whole, once it has ended."""
        for (key,) in self._told:
            told = self._told[key,]
            if told.state != "open" and max(to_day(told.alert.end), told.since) < day:
                self._told.delete((key,))
                for member in list(self._members.get(told.alert.alert, ())):
                    self._store(member, None)
        for key in list(self._members.get("", ())):
            signal = self._signals[key,]
            if (
                not signal.open
                and max(to_day(signal.alert.end), signal.finding.day if signal.finding else 0) < day
            ):
                self._store(key, None)

    def _regroup(self) -> tuple[list[list[Signal]], set[str]]:
        """The groups that a change may have reached, and the alerts that their signals were in."""
        concerned, seen, groups = set(self._bereft), set(), []
        pending = [*self._changed, *(key for name in concerned for key in self._members.get(name, ()))]
        while pending:
            if (key := pending.pop()) in seen:
                continue
            seen.add(key)
            group = [self._signals[key,]]
            for signal in group:
                if signal.within and signal.within not in concerned:
                    concerned.add(signal.within)
                    pending += self._members[signal.within]
                for other in self._near(signal) - seen if signal.heeded else ():
                    if (neighbour := self._signals[other,]).heeded and related(signal, neighbour):
                        seen.add(other)
                        group.append(neighbour)
            if kept := _worth_telling(ranked(group)) if group[0].heeded else []:
                groups.append(kept)
            told = {signal.alert.alert for signal in kept}
            for signal in group:
                if signal.alert.alert not in told:
                    self._store(number(signal.alert.alert), msgspec.structs.replace(signal, within=""))
        return sorted(groups, key=lambda group: group[0].alert.alert), concerned

    def _near(self, signal: Signal) -> set[int]:
        return set().union(*(self._holding.get(handle, ()) for handle in _handles(signal)))

    def _name(self, group: list[Signal], unclaimed: set[str]) -> str:
        """The oldest alert that any of them was in goes on. A new one is named after its first signal."""
        if held := {signal.within or signal.alert.alert for signal in group} & unclaimed:
            return min(held, key=lambda name: (self._told[number(name),].since, name))
        name = group[0].alert.alert
        while (number(name),) in self._told and self._told[number(name),].state != "withdrawn":
            name = hashlib.sha256(name.encode()).hexdigest()[:16]
        return name

    def _update(self, name: str, group: list[Signal], day: int) -> Iterator[News]:
        alert, goes_on = msgspec.structs.replace(merged(group), alert=name), any(each.open for each in group)
        told = self._told.get(
            (number(name),), lambda: ToldAlert(msgspec.structs.replace(alert, revision=0), "withdrawn", day)
        )
        yield from told.follow(alert, goes_on=goes_on)
        self._told[number(name),] = told

    def _store(self, key: int, signal: Signal | None) -> None:
        if old := self.signal(key):
            _discard(self._holding, _handles(old), key)
            _discard(self._remedies, old.remedies, key)
            _discard(self._members, [old.within], key)
            self._open.discard(key)
            self._keys.discard(key)
        if signal:
            self._signals[key,] = signal
            self._index(key, signal)
        else:
            self._signals.delete((key,))

    def _index(self, key: int, signal: Signal) -> None:
        self._keys.add(key)
        self._members[signal.within].add(key)
        if signal.open:
            self._open.add(key)
        for handle in _handles(signal):
            self._holding[handle].add(key)
        for remedy in signal.remedies:
            self._remedies[remedy].add(key)


def number(alert: str) -> int:
    return int(alert, 16)


def _worth_telling(group: list[Signal]) -> list[Signal]:
    """The least amount goes by the money of the whole alert. Short of it, a signal must meet its own."""
    if not group[0].least:
        return group
    whole = merged(group)
    if abs(float(whole.actual) - float(whole.expected)) >= group[0].least:
        return group
    return [signal for signal in group if signal.stake >= signal.least]


def _handles(signal: Signal) -> set[str | int]:
    return {*signal.series, *signal.links}


def _discard(index: dict, handles: Iterable[str | int], key: int) -> None:  # type: ignore[type-arg]
    for handle in handles:
        index[handle].discard(key)
        if not index[handle]:
            del index[handle]
