"""Keeps the signals, gathers them into alerts, and says what has changed in each."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Set
from functools import cache
from typing import Generic, TypeVar

import numpy as np
from msgspec.structs import replace

from ledgerwatch.engine.alerts.merging import merged, ranked, related
from ledgerwatch.engine.alerts.signals import Signal, number
from ledgerwatch.engine.books.keys import Ints, Keys
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.life import News, Told
from ledgerwatch.engine.published import Alert
from ledgerwatch.engine.state import State

Handle = TypeVar("Handle", bound=Hashable)


class ToldAlert(Told):
    since: int = 0
    """The day on which it first opened."""


class Alerts:
    """Signals stay packed, since a large ledger has many. One that is read is a copy, until it is `put`."""

    def __init__(self, state: State) -> None:
        self._signals, self._told = state.table("signal", Signal), state.table("told", ToldAlert)
        self._by_place = _Index(_places)
        self._by_habit = _Index(_habits)
        self._by_remedy = _Index(lambda signal: signal.remedies)
        self._by_alert = _Index(lambda signal: [signal.within])
        self._open = _Index(lambda signal: [True] if signal.open else [])
        self._indexes = self._by_place, self._by_habit, self._by_remedy, self._by_alert, self._open
        self._changed: set[int] = set()
        self._bereft: set[str] = set()
        """Alerts that have lost a signal."""
        for key in self._signals:
            self._index(self._signals[key])

    def __contains__(self, key: int) -> bool:
        return (key,) in self._signals

    def signal(self, key: int) -> Signal | None:
        return self._signals[key,] if key in self else None

    def open_signals(self) -> list[Signal]:
        return self._read(self._open[True])

    def in_series(self, name: str) -> list[Signal]:
        return self._read(self._by_place[name])

    def signals_of(self, alert: str) -> list[Signal]:
        return self._read(self._by_alert[alert])

    def alike(self, signal: Signal) -> list[Signal]:
        """The others in its account that have its check, its party and its direction."""
        keys = {key for habit in _habits(signal) for key in self._by_habit[habit]}
        return self._read((keys & self._by_place[signal.series[0]]) - {signal.key})

    def remedied(self, offered: Callable[[], tuple[Keys, Ints]]) -> dict[int, Ints]:
        """For each signal that some of the `offered` keys would put right, their rows."""
        if not (awaited := list(self._by_remedy)):
            return {}
        keys, rows = offered()
        wanted, found = np.isin(keys, np.array(awaited, np.uint64)), defaultdict(list)
        for remedy, row in zip(keys[wanted].tolist(), rows[wanted].tolist(), strict=True):
            for key in self._by_remedy[remedy]:
                found[key].append(row)
        return {key: np.unique(found[key]) for key in sorted(found)}

    def put(self, signal: Signal) -> None:
        old = self._unindex(signal.key)
        signal.within = old.within if old else ""
        self._signals[signal.key,] = signal
        self._index(signal)
        self._changed.add(signal.key)

    def remove(self, key: int) -> None:
        if (old := self._drop(key)) and old.within:
            self._bereft.add(old.within)
        self._changed.discard(key)

    def inherit(self, alert: Alert, *, is_open: bool, updated: bool) -> None:
        """Of an alert that an earlier release raised, given its next revision."""
        if (number(alert.alert),) not in self._told:
            last = replace(alert, revision=alert.revision - 1)
            if updated:  # What readers were last told is not known, but it was not this.
                last = replace(last, summary="")
            self._told[number(alert.alert),] = ToldAlert(last, "open" if is_open else "closed")
            self._bereft.add(alert.alert)

    def reconcile(self, day: int) -> Iterator[News]:
        """What has changed since the last call."""
        groups, unclaimed = self._regroup()
        self._changed, self._bereft = set(), set()
        for group in groups:
            name = self._name(group, unclaimed)
            unclaimed.discard(name)
            for signal in group:
                self._assign(signal, name)
            yield from self._update(name, group, day)
        for name in sorted(unclaimed):
            told = self._told[number(name),]
            yield from told.withdraw()
            self._told[number(name),] = told

    def forget_before(self, day: int) -> None:
        """An alert goes as a whole, once it has ended."""
        for (key,) in self._told:
            told = self._told[key,]
            if told.state != "open" and max(to_day(told.alert.end), told.since) < day:
                self._told.delete((key,))
                for member in list(self._by_alert[told.alert.alert]):
                    self._drop(member)
        for key in list(self._by_alert[""]):
            signal = self._signals[key,]
            found_on = signal.finding.day if signal.finding else 0
            if not signal.open and max(to_day(signal.alert.end), found_on) < day:
                self._drop(key)

    def _regroup(self) -> tuple[list[list[Signal]], set[str]]:
        """The groups that a change may have reached, and the alerts that their signals were in."""
        concerned, groups = set(self._bereft), []
        pending = [*self._changed, *(key for name in concerned for key in self._by_alert[name])]
        search = _Search(lambda key: self._signals[key,], self._by_place)
        while pending:
            group = search.take(pending.pop())
            for name in {signal.within for signal in group if signal.within} - concerned:
                concerned.add(name)
                pending += self._by_alert[name]
            if told := _worth_telling(group):
                groups.append(told)
            kept = {signal.key for signal in told}
            for signal in group:
                if signal.key not in kept:
                    self._assign(signal, "")
        return sorted(groups, key=lambda group: group[0].alert.alert), concerned

    def _name(self, group: list[Signal], unclaimed: set[str]) -> str:
        """The oldest alert that any of them was in goes on. A new one is named after its first signal."""
        if held := {signal.within or signal.alert.alert for signal in group} & unclaimed:
            return min(held, key=lambda name: (self._told[number(name),].since, name))
        name = group[0].alert.alert
        while (number(name),) in self._told and self._told[number(name),].state != "withdrawn":
            name = hashlib.sha256(name.encode()).hexdigest()[:16]
        return name

    def _update(self, name: str, group: list[Signal], day: int) -> Iterator[News]:
        alert = replace(merged(group), alert=name, revision=0)
        told = self._told.get((number(name),), lambda: ToldAlert(alert, "withdrawn", day))
        yield from told.follow(alert, goes_on=any(signal.open for signal in group))
        self._told[number(name),] = told

    def _assign(self, signal: Signal, alert: str) -> None:
        if signal.within != alert:
            self._by_alert.discard(signal)
            signal.within = alert
            self._by_alert.add(signal)
            self._signals[signal.key,] = signal

    def _read(self, keys: Iterable[int]) -> list[Signal]:
        return [self._signals[key,] for key in sorted(keys)]

    def _index(self, signal: Signal) -> None:
        for index in self._indexes:
            index.add(signal)

    def _unindex(self, key: int) -> Signal | None:
        if signal := self.signal(key):
            for index in self._indexes:
                index.discard(signal)
        return signal

    def _drop(self, key: int) -> Signal | None:
        signal = self._unindex(key)
        self._signals.delete((key,))
        return signal


class _Index(Generic[Handle]):
    """The keys of the signals that have each handle."""

    def __init__(self, handles: Callable[[Signal], Iterable[Handle]]) -> None:
        self._handles = handles
        self._keys: dict[Handle, set[int]] = {}

    def __iter__(self) -> Iterator[Handle]:
        return iter(self._keys)

    def __getitem__(self, handle: Handle) -> Set[int]:
        return self._keys.get(handle, frozenset())

    def add(self, signal: Signal) -> None:
        key = signal.key
        for handle in self._handles(signal):
            self._keys.setdefault(handle, set()).add(key)

    def discard(self, signal: Signal) -> None:
        key = signal.key
        for handle in set(self._handles(signal)):
            self._keys[handle].discard(key)
            if not self._keys[handle]:
                del self._keys[handle]


class _Search:
    """Sorts signals into errors. It unpacks each once, however many share a link or an account."""

    def __init__(self, read: Callable[[int], Signal], by_place: _Index[str | int]) -> None:
        self._read, self._by_place = cache(read), by_place
        self._taken: set[int] = set()
        self._left: dict[str | int, Set[int]] = {}
        """At each place, the signals that had not been taken when it was last looked at."""

    def take(self, key: int) -> list[Signal]:
        """This signal with all that are one error with it, unless they have been taken."""
        if key in self._taken:
            return []
        self._taken.add(key)
        group = [self._read(key)]
        for signal in group:
            for other in map(self._read, self._near(signal) if signal.heeded else ()):
                if other.heeded and related(signal, other):
                    self._taken.add(other.key)
                    group.append(other)
        return group

    def _near(self, signal: Signal) -> set[int]:
        near: set[int] = set()
        for place in _places(signal):
            self._left[place] = self._left.get(place, self._by_place[place]) - self._taken
            near |= self._left[place]
        return near


def _places(signal: Signal) -> set[str | int]:
    """Signals can be one error only if they share a series or a link."""
    return {*signal.series, *signal.links}


def _habits(signal: Signal) -> list[tuple[str, str, str]]:
    alert = signal.alert
    return [(alert.check, alert.counterparty, alert.direction)] if alert.counterparty else []


def _worth_telling(group: list[Signal]) -> list[Signal]:
    """Ranked. The least amount goes by the whole alert's money. Short of it, a signal must meet its own."""
    group = ranked([signal for signal in group if signal.heeded])
    if not (group and group[0].least):
        return group
    whole = merged(group)
    if abs(float(whole.actual) - float(whole.expected)) >= group[0].least:
        return group
    return [signal for signal in group if signal.stake >= signal.least]
