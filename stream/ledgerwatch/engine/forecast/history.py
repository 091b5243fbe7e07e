"""The totals that one forecaster works from: its own series' and a sample of the others, for three years.

Each entity's are apart, so that no forecast learns from another company.
"""

from bisect import bisect_left
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from heapq import nsmallest
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from ledgerwatch.engine.aggregate.past import Past
from ledgerwatch.engine.days import month_start, to_date, to_day
from ledgerwatch.engine.entities import numbered
from ledgerwatch.engine.forecast.start import LONG_WEEKEND
from ledgerwatch.engine.lines import SEPARATOR, Rows, series_name, series_of
from ledgerwatch.engine.messages import Closed
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.stored import Reviewed
from ledgerwatch_models.history import History

HISTORY_DAYS = 1100
"""Before the start of the month that is forecast."""
SAMPLE_SIZE = 2000
"""What accounts learn from each other, they learn from this many. It is the same set in every forecaster."""
_KEPT_DAYS = HISTORY_DAYS + 100
_NEVER = 2**30
_LIVE = np.dtype([("series", "<i4"), ("day", "<i4"), ("amount", "<f8"), ("late", "u1"), ("run_length", "u1")])


@dataclass(frozen=True)
class Known:
    history: History
    late: NDArray[np.uint8]
    """(series, days). How many days after its close a day's lines had been booked."""
    rows: list[int]
    """Of the series that were asked for."""


class Sample:
    """The series with the lowest hashes. One that is in it has been so since its first line."""

    def __init__(self) -> None:
        self._hashes: dict[str, int] = {}
        self._limit = 2**64

    def offer(self, names: Sequence[str]) -> list[bool]:
        """Which of them may be in the sample."""
        hashes = [xxh3_64_intdigest(_without_entity(name).encode()) for name in names]
        self._hashes.update(pair for pair in zip(names, hashes, strict=True) if pair[1] <= self._limit)
        if len(self._hashes) > 3 * SAMPLE_SIZE:
            # Twice the sample is kept, so that series which begin after a day displace none from its sample.
            self._hashes = dict(nsmallest(2 * SAMPLE_SIZE, self._hashes.items(), key=lambda item: item[1]))
            self._limit = max(self._hashes.values())
        return [one <= self._limit for one in hashes]

    def names(self, eligible: Callable[[str], bool]) -> list[str]:
        return nsmallest(SAMPLE_SIZE, filter(eligible, self._hashes), key=self._hashes.__getitem__)


class Histories:
    def __init__(self, past: Past | None, in_feed: Callable[[str], bool], also: Collection[str] = ()) -> None:
        self._in_feed, self._also, self._plan = in_feed, also, Plan()
        pasts = past.by_entity if past else {}
        self._each = {entity: LedgerHistory(own, in_feed, also) for entity, own in pasts.items()}

    def of(self, entity: str) -> "LedgerHistory":
        if entity not in self._each:
            self._each[entity] = LedgerHistory(None, self._in_feed, self._also)
            self._each[entity].formerly = self._plan.of(entity).formerly
        return self._each[entity]

    def follow(self, plan: Plan) -> None:
        self._plan = plan
        for entity, history in self._each.items():
            history.formerly = plan.of(entity).formerly

    def add(self, closed: Closed, *, own: bool) -> None:
        entities, numbers = numbered(closed.names)
        for number, entity in enumerate(entities):
            chosen = numbers == number
            names = list(compress(closed.names, chosen.tolist()))
            self.of(entity).add(Closed(names, closed.day, closed.totals[chosen]), own=own)

    def review(self, reviewed: Reviewed) -> None:
        self.of(reviewed.alert.entity or "").review(reviewed)

    def heirs(self) -> dict[str, int]:
        return {name: first for history in self._each.values() for name, first in history.heirs().items()}


class LedgerHistory:
    """Of one entity."""

    def __init__(self, past: Past | None, in_feed: Callable[[str], bool], also: Collection[str] = ()) -> None:
        """For a series that is not `in_feed`, the history file speaks of the live days too.

        It `also` keeps these accounts, in whichever partition they are.
        """
        self._past, self._in_feed, self._also = past, in_feed, also
        self.formerly: Mapping[str, str] = {}
        """Each renumbered account's earlier code."""
        self._currencies = _currencies(past.names if past else ())
        self._filed = {name: row for row, name in enumerate(past.names)} if past else {}
        self._sample = Sample()
        self._sample.offer(list(self._filed))
        self._numbers: dict[str, int] = {}
        self._firsts: list[int] = []
        self._totals, self._unsorted = np.zeros(0, _LIVE), list[Rows]()
        self._first_day = past.start if past else _NEVER
        self._verdicts: dict[str, dict[str, Reviewed]] = {}

    def add(self, closed: Closed, *, own: bool) -> None:
        self._first_day = min(self._first_day, closed.day)
        sampled = self._sample.offer(closed.names)
        if self._also and not own:
            sampled = [
                chosen or series_of(name).account in self._also
                for name, chosen in zip(closed.names, sampled, strict=True)
            ]
        names = closed.names if own else list(compress(closed.names, sampled))
        totals = closed.totals if own else closed.totals[np.array(sampled)]
        self._currencies |= _currencies(names)
        numbers = [self._numbers.setdefault(name, len(self._numbers)) for name in names]
        self._firsts += [_NEVER] * (len(self._numbers) - len(self._firsts))
        for number in compress(numbers, totals["active"].tolist()):
            self._firsts[number] = min(self._firsts[number], closed.day)
        rows = np.zeros(len(names), _LIVE)
        rows["series"], rows["day"] = numbers, closed.day
        for field in "amount", "late", "run_length":
            rows[field] = totals[field]
        self._unsorted.append(rows)
        if len(self._unsorted) > 5000:
            self._sort()

    def review(self, reviewed: Reviewed) -> None:
        alert = reviewed.alert
        for account in alert.accounts or [alert.account]:
            self._verdicts.setdefault(series_name(*alert.series(account)), {})[alert.alert] = reviewed

    def before(self, origin: int, names: Sequence[str], handover: int) -> Known:
        """These series and the sample, up to the day before `origin`, with the days flagged by then."""
        begun = self._sample.names(lambda name: self._own_first(name) < origin)
        return self.only(origin, names, handover, beside=begun)

    def only(self, origin: int, names: Sequence[str], handover: int, beside: Sequence[str] = ()) -> Known:
        """Like `before`, without the sample."""
        known = self._as_posted(origin, names, handover, beside)
        for row, series in enumerate(known.history.series):
            if series.account in self.formerly:
                self._inherit(known, row, origin, handover)
        return known

    def first(self, name: str) -> int:
        """Under any of its codes."""
        return min(map(self._own_first, self._codes(name)))

    def heirs(self) -> dict[str, int]:
        """The series with an earlier code that has had a line, and the day of the first."""
        names = (series_name(account, *rest) for account in self.formerly for rest in self._currencies)
        return {name: first for name in names if (first := self.first(name)) < self._own_first(name)}

    def _codes(self, name: str) -> list[str]:
        """Its own, and then each earlier one."""
        account, *rest = series_of(name)
        chain = [account]
        while chain[-1] in self.formerly and self.formerly[chain[-1]] not in chain:
            chain.append(self.formerly[chain[-1]])
        return [series_name(code, *rest) for code in chain]

    def _inherit(self, known: Known, row: int, origin: int, handover: int) -> None:
        """Fills the days before a code's first line from the code before it."""
        history, (name, *codes) = known.history, self._codes(series_name(*known.history.series[row]))
        until = self._own_first(name)
        for code in codes:
            earlier = self._as_posted(origin, [code], handover)
            days = slice(max(0, min(until, origin) - to_day(history.start)))
            assert history.flagged is not None and earlier.history.flagged is not None
            history.amounts[row, days] = earlier.history.amounts[0, days]
            history.flagged[row, days] = earlier.history.flagged[0, days]
            known.late[row, days] = earlier.late[0, days]
            if withheld := earlier.history.withheld.get(earlier.history.series[0]):
                history.withheld.setdefault(history.series[row], {}).update(withheld)
            until = min(until, self._own_first(code))

    def _as_posted(
        self, origin: int, names: Sequence[str], handover: int, beside: Sequence[str] = ()
    ) -> Known:
        everyone = sorted({*names, *beside}, key=series_of)
        start = min(origin - 1, max(self._first_day, month_start(origin) - HISTORY_DAYS))
        shape = (len(everyone), origin - start)
        history = History(
            tuple(map(series_of, everyone)), to_date(start), np.full(shape, np.nan), np.zeros(shape, np.bool_)
        )
        row_of = {name: row for row, name in enumerate(everyone)}
        known = Known(history, np.zeros(shape, np.uint8), [row_of[name] for name in names])
        self._copy_feed(known, everyone, handover)
        if self._past:
            self._copy_file(known, everyone, handover, self._past)
        for name in row_of.keys() & self._verdicts.keys():
            for reviewed in self._verdicts[name].values():
                _apply_verdict(history, row_of[name], reviewed)
        return known

    def _own_first(self, name: str) -> int:
        return min(self._first_filed(name), self._first_live(name))

    def _first_filed(self, name: str) -> int:
        return int(self._past.firsts[self._filed[name]]) if self._past and name in self._filed else _NEVER

    def _first_live(self, name: str) -> int:
        return self._firsts[self._numbers[name]] if name in self._numbers else _NEVER

    def _copy_feed(self, known: Known, names: list[str], handover: int) -> None:
        self._sort()
        seeded = (self._first_filed(name) < handover for name in names)
        firsts = [
            (handover if filed else self._first_live(name)) if self._in_feed(name) else _NEVER
            for name, filed in zip(names, seeded, strict=True)
        ]
        numbers = [self._numbers.get(name, -1) for name in names]
        rows, columns, totals = _copy(
            known, self._totals, numbers, np.array(firsts), np.full(len(names), _NEVER)
        )
        assert known.history.flagged is not None
        for at in np.flatnonzero(totals["run_length"]).tolist():
            end = columns[at] + 1
            known.history.flagged[rows[at], max(0, end - int(totals["run_length"][at])) : end] = True

    def _copy_file(self, known: Known, names: list[str], handover: int, past: Past) -> None:
        # A longer gap between the file and the feed stays unknown.
        last = handover - 1 if handover - past.end <= LONG_WEEKEND else past.end
        lasts = np.array([last if self._in_feed(name) else past.end for name in names])
        firsts = np.array([self._first_filed(name) for name in names])
        _copy(known, past.totals, [self._filed.get(name, -1) for name in names], firsts, lasts)

    def _sort(self) -> None:
        """By series and day, keeping the latest word on each, unless it is empty or too old to be read."""
        if not self._unsorted:
            return
        totals = np.concatenate([self._totals, *self._unsorted])
        keys = (totals["series"].astype(np.int64) << 32) + totals["day"]
        order = np.argsort(keys, kind="stable")
        latest = order[np.diff(keys[order], append=-1) != 0]
        latest = latest[totals["day"][latest] >= totals["day"].max(initial=0) - _KEPT_DAYS]
        latest = latest[(totals["amount"][latest] != 0) | (totals["run_length"][latest] != 0)]
        self._totals, self._unsorted = totals.take(latest), []


def _without_entity(name: str) -> str:
    return series_name(*series_of(name)[:2]) if name.count(SEPARATOR) == 2 else name


def _currencies(names: Sequence[str]) -> set[tuple[str, ...]]:
    """Each with its entity."""
    return {tuple(name.split(SEPARATOR)[1:]) for name in names}


def _copy(
    known: Known, totals: Rows, numbers: list[int], firsts: Rows, lasts: Rows
) -> tuple[Rows, Rows, Rows]:
    """Fills each row from its first day to its last. Gives the totals taken, with their rows and columns."""
    start = to_day(known.history.start)
    days = np.arange(start, start + known.history.days)
    known.history.amounts[(firsts[:, None] <= days) & (days <= lasts[:, None])] = 0
    wanted = np.array(numbers, np.int32)
    begins, ends = (_bisect(totals["series"], wanted + step) for step in (0, 1))
    rows = np.repeat(np.arange(len(numbers)), ends - begins)
    totals = totals.take(np.arange(len(rows)) - np.searchsorted(rows, rows) + begins[rows])
    inside = (np.maximum(firsts, start)[rows] <= totals["day"]) & (
        totals["day"] <= np.minimum(lasts, days[-1])[rows]
    )
    rows, totals = rows[inside], totals[inside]
    columns = totals["day"] - start
    known.history.amounts[rows, columns], known.late[rows, columns] = totals["amount"], totals["late"]
    return rows, columns, totals


def _bisect(ordered: Rows, values: Rows) -> NDArray[np.intp]:
    """`np.searchsorted`, which would first copy a field of millions of rows."""
    return np.array([bisect_left(ordered, value) for value in values.tolist()], np.intp)


def _apply_verdict(history: History, row: int, reviewed: Reviewed) -> None:
    """What was right and to be expected is learned. An error or a one-off is not."""
    assert history.flagged is not None
    first, last = (history.column(day) for day in (reviewed.alert.start, reviewed.alert.end))
    days = slice(max(0, first), max(0, last + 1))
    if reviewed.verdict == "normal":
        history.flagged[row, days] = False
    elif reviewed.verdict != "reversed":
        history.withhold(row, days)
