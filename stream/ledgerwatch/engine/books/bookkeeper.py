"""Takes one entity's lines in as they become known, and works out once what each of them is."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import msgspec
import numpy as np
import polars as pl

from ledgerwatch.engine.books import closing, frame
from ledgerwatch.engine.books.archive import Archive
from ledgerwatch.engine.books.arrivals import Arrivals
from ledgerwatch.engine.books.day_sums import Group, in_unbalanced_journals, summed
from ledgerwatch.engine.books.keys import Ints, distinct, mix
from ledgerwatch.engine.books.memory import REGULAR, SUMMED, Memory
from ledgerwatch.engine.books.retention import KEPT_DAYS, still_needed
from ledgerwatch.engine.books.size import Size
from ledgerwatch.engine.books.understood import NO_TWIN, Part, Understood, by_twin, understand
from ledgerwatch.engine.books.undoing import reversed_by
from ledgerwatch.engine.days import NEVER, YEAR, month_start
from ledgerwatch.engine.parts import Parts
from ledgerwatch.engine.state import State
from ledgerwatch.engine.stored import Counted

ACTIVE_DAYS = 273
"""An account is active if it has had a line in so many."""
YOUNG_DAYS = 60
"""In a younger ledger nothing has a habit yet."""
HISTORY_AT_ONCE = (150_000, 1_000_000)
"""Lines. Within these bounds, a quarter of those remembered, since each part is merged with them."""
_TWINS = 4


class Progress(msgspec.Struct):
    entity: str = ""
    closed: int = 0
    """The last day whose lines have been taken in."""
    born: int = 0
    """The ledger's first day, once it has one."""
    live_from: int = 0
    """The first close since the history came. 0 until then."""
    serial: int = 0
    sums_from: int = 0
    size: Size = msgspec.field(default_factory=Size)
    unmeasured: bool = True
    """The size is measured again with the next lines."""
    withdrawing: bool = False
    """Some of the lines that wait for the next close take others back."""
    columns: set[str] = set()
    """The details that any line taken in has had, and `posted_at` if one came late."""
    currencies: set[str] = set()


@dataclass(frozen=True)
class Intake:
    """What became known."""

    frame: pl.DataFrame
    rows: Ints
    dated: Ints
    """The days whose sums changed."""
    withdrawn: set[int] = field(default_factory=set)
    """Identities."""


class Bookkeeper:
    """What it remembers depends only on the lines known by each close, never on their order or batching."""

    def __init__(self, state: State) -> None:
        self._saved = state.table("books", Progress)
        self._archive, self.arrivals = Archive(state), Arrivals(state)
        self.progress = self._saved.get((), Progress)
        self._saved_codes = Parts(state, "first-codes", dict[int, int])
        self._first_codes = self._saved_codes.get(0) or {}
        self._overruled: Mapping[str, str] = {}
        self._memory: Memory | None = None
        self._unlearned: Collection[int] = ()

    @property
    def memory(self) -> Memory:
        if self._memory is None:
            self._memory = self._archive.load() or Memory(*self.understood(frame.concatenate([]))[:2], {})
            self._prepare(self._memory)
        return self._memory

    def add(self, counted: Counted) -> pl.DataFrame:
        own, lines = self.progress, frame.to_frame(counted.lines, counted.late)
        if own.closed:
            lines = lines.with_columns(pl.col("known").clip(lower_bound=own.closed + 1))
        own.entity = lines["entity"][0]
        if (counted.late > 1).any():
            own.columns.add("posted_at")
        own.currencies |= set(lines["currency"].unique())
        if lines["withdrawn"].any():
            own.withdrawing, lines = True, frame.after_their_lines(lines, self.arrivals.waiting(NEVER))
        self.arrivals.add(lines)
        return lines

    def begin_history(self, until: int) -> None:
        """Forgets the lines dated before this day, since a history's come next."""
        held = self.memory.text.filter(self.memory.lines.part != Part.WITHDRAWN).with_columns(memo=pl.lit(""))
        for lines in held, self.arrivals.take(2**30):
            self.arrivals.add(lines.filter(pl.col("day") >= until))
        self._archive.clear()
        old = self.progress
        self.progress = Progress(old.entity, columns=old.columns, currencies=old.currencies)
        self._saved_codes.delete(0)
        self._memory, self._first_codes = None, {}

    def next_history(self, live_from: int) -> int | None:
        """The day up to which to take in the next part of the history, if any is left."""
        count, until, most = 0, None, np.clip(len(self.memory.lines) // 4, *HISTORY_AT_ONCE)
        for known, lines in self.arrivals.counts().items():
            if known >= live_from or count >= most:
                break
            count, until = count + lines, known
        return live_from - 1 if until and count < most else until

    def take_in(self, until: int, *, history: bool = False) -> Intake:
        own, memory = self.progress, self.memory
        if (new_month := month_start(until) > own.closed) and own.closed:
            self._forget()
        own.closed, arrived = until, self.arrivals.take(until)
        own.unmeasured, own.withdrawing = own.unmeasured or new_month or history, False
        if not len(arrived):
            return Intake(arrived, np.zeros(0, np.intp), np.zeros(0, np.int32))
        own.columns |= frame.details_given(arrived)
        lines, text, withdrawals = self.understood(arrived)
        dated = np.unique(np.concatenate([lines.day, withdrawals.day]))
        opening = history and not own.born
        own.born = own.born or int(dated[0])
        lines.serial[:], own.serial = own.serial + np.arange(len(lines)), own.serial + len(lines)
        if opening:
            lines.part[lines.day == own.born] = Part.CLOSING
        if self._unlearned:  # A duplicate may have had its verdict before its day closed.
            lines.taught[:] = ~np.isin(lines.identity, np.array([*self._unlearned], np.uint64))
        self._weigh(lines)
        rows = memory.append(lines, text)
        self._find_twins(rows)
        added = memory.lines[len(memory.lines) - len(rows) :]
        self._count(added[memory.stands(rows)], 1)
        self._withdraw(withdrawals)
        for day in dated[closing.at_turn(dated)].tolist():
            self._mark_closing(rows[(lines.day == day) & memory.stands(rows)])
        reversals, originals = reversed_by(memory, rows)
        self.mark(reversals, Part.REVERSAL)
        self.mark(originals, Part.REVERSED)
        return Intake(arrived, rows, dated, set(withdrawals.identity.tolist()))

    def mark(self, rows: Ints, part: Part) -> None:
        self.memory.lines.part[rows] = part
        self._archive.mark(self.memory.lines.serial[rows])

    def leave_unlearned(self, identities: Collection[int]) -> None:
        if identities != self._unlearned:
            self._unlearned = identities
            if self._memory is not None:
                self._memory.leave_unlearned(identities)

    def renumber(self, first_codes: dict[int, int]) -> None:
        if first_codes != self._first_codes:
            self._saved_codes[0] = self._first_codes = first_codes
            self._archive.save(self.memory)
            self._memory = Memory(self.memory.lines, self.memory.text, self._archive.sums())
            self._prepare(self._memory)

    def save(self) -> None:
        self.arrivals.save()
        if self._memory is not None:
            self._archive.save(self._memory)
        self._saved[()] = self.progress

    def overrule_parties(self, overruled: Mapping[str, str]) -> None:
        """For lines to come. Those that are remembered keep the party that they were given."""
        self._overruled = overruled

    def _prepare(self, memory: Memory) -> None:
        memory.forget_sums(self.progress.sums_from)
        memory.renumber(self._first_codes)
        memory.leave_unlearned(self._unlearned)

    def understood(self, arrived: pl.DataFrame) -> tuple[Understood, pl.DataFrame, Understood]:
        """The lines that were added, their text, and the withdrawals."""
        lines, text = understand(arrived, self._overruled)
        if self._memory is not None:
            lines.series[:] = self._memory.first_code(lines.posted_to)
        withdrawn, text = text["withdrawn"].to_numpy(), text.drop("memo")
        if not withdrawn.any():
            return lines, text, lines[:0]
        return lines[~withdrawn], text.filter(~withdrawn), lines[withdrawn]

    def _weigh(self, new: Understood) -> None:
        """Sets their `share`, by the ledger's size with them in it."""
        own = self.progress
        age, currencies = own.closed - own.born, set(np.unique(new.currency).tolist())
        is_growing = age < 7 or (age <= YOUNG_DAYS and age % 7 == 4)
        lacks_size = np.isinf(own.size.materials(new.currency[new.amount != 0])).any()
        if own.unmeasured or is_growing or lacks_size:
            own.unmeasured = False
            self._measure(new[new.part == Part.ORDINARY], currencies)
        if len(new):
            _, posting = np.unique(mix(Group.PAIR.keys(new), new.day, new.known), return_inverse=True)
            postings = np.abs(np.bincount(posting, new.amount))[posting]
            new.share[:] = np.maximum(new.gross, postings) / own.size.materials(new.currency)

    def _measure(self, new: Understood, currencies: set[int]) -> None:
        memory, size, today = self.memory, self.progress.size, self.progress.closed
        held = memory.dated(today - YEAR + 1, today)
        sums = np.concatenate([memory.sums(Group.LEDGER).values, summed(new, Group.LEDGER.keys(new))])
        for currency in currencies | size.material.keys():
            days, own = sums[sums["currency"] == currency], new[new.currency == currency]
            if (days["day"] > today - YEAR).any():
                days, own = days[days["day"] > today - YEAR], own[own.day > today - YEAR]
            elif currency in size.material and not len(own):
                continue
            amounts = np.concatenate(
                [memory.lines.amount[held[memory.lines.currency[held] == currency]], own.amount]
            )
            flow = max(days["debits"].sum(), (days["debits"] - days["net"]).sum())
            flow /= max(len(np.unique(days["day"])), 1)
            size.measure(currency, np.abs(amounts), int(days["count"].sum()), float(flow))
        accounts, since = memory.sums(Group.ACCOUNT), today - ACTIVE_DAYS
        size.accounts = len(
            distinct(np.append(accounts.values["key"][accounts.days > since], new.series[new.day > since]))
        )

    def _find_twins(self, rows: Ints) -> None:
        """Sets their `gap`."""
        memory, lines = self.memory, self.memory.lines[rows]
        twins, keys = memory.rows(by_twin), by_twin(lines)
        repeated = twins.count(keys, 0, lines.day) > 1
        rows, keys, days = rows[repeated], keys[repeated], lines.day[repeated]
        past, exists = twins.latest(keys, days - 1, _TWINS)
        last = np.where(exists & memory.stands(past), memory.lines.day[past], -NO_TWIN).max(axis=1)
        first, exists = twins.earliest(keys, days, _TWINS)
        copy = (
            exists
            & memory.stands(first)
            & (first < rows[:, None])
            & (memory.lines.day[first] == days[:, None])
        )
        memory.lines.gap[rows] = np.where(copy.any(axis=1), 0, np.minimum(days - last, NO_TWIN))

    def _count(self, lines: Understood, sign: int) -> None:
        for group in (*SUMMED, Group.PAIR) if len(lines) else ():
            if self._is_idle(group):
                continue
            own = lines
            if group == Group.JOURNAL:
                own = lines[in_unbalanced_journals(lines)]
            elif group == Group.PAIR:
                own = lines[lines.share >= REGULAR]
            parts = summed(own, own.posted_to if group == Group.ACCOUNT else group.keys(own), sign)
            if group != Group.PAIR:
                parts = parts[parts["day"] >= self.progress.sums_from]
            self.memory.add_sums(group, parts)
            if group != Group.PAIR and len(parts):
                self._archive.add_sums(self.progress.closed, group, parts)

    def _is_idle(self, group: Group) -> bool:
        needs = {
            Group.DEPARTMENT: {"department", "cost_centre"},
            Group.SOURCE: {"source"},
            Group.JOURNAL: {"journal"},
        }
        return group in needs and needs[group].isdisjoint(self.progress.columns)

    def _withdraw(self, withdrawals: Understood) -> None:
        """Each takes the latest line of its identity. One whose line is forgotten still leaves the sums."""
        if not len(withdrawals):
            return
        memory = self.memory
        memory.forget_pair_sums()  # They go by when a day's first standing line was known.
        alike, _ = memory.rows(by_twin).between(by_twin(withdrawals), withdrawals.day, withdrawals.day)
        start = memory.known_from(int(withdrawals.day.min()))
        named = start + np.flatnonzero(np.isin(memory.lines.identity[start:], withdrawals.identity))
        held: dict[int, list[int]] = {}
        for row in named[memory.lines.part[named] != Part.WITHDRAWN].tolist():
            held.setdefault(int(memory.lines.identity[row]), []).append(row)
        taken = np.array([held[one].pop() if held.get(one) else -1 for one in withdrawals.identity.tolist()])
        # The twins that are left may no longer be copies.
        concerned = np.union1d(alike, taken[taken >= 0])
        concerned = concerned[memory.stands(concerned)]
        self._count(memory.lines[concerned], -1)
        self._count(withdrawals[taken < 0], -1)
        self.mark(taken[taken >= 0], Part.WITHDRAWN)
        left = concerned[memory.stands(concerned)]
        self._find_twins(left)
        self._archive.mark(memory.lines.serial[left])
        self._count(memory.lines[left], 1)

    def _mark_closing(self, rows: Ints) -> None:
        if len(rows):
            found = closing.closing_lines(self.memory, rows, self.progress.born, self.progress.size.accounts)
            self._count(self.memory.lines[found], -1)
            self.mark(found, Part.CLOSING)

    def _forget(self) -> None:
        own, memory = self.progress, self.memory
        self._archive.save(memory)
        self._archive.forget(memory.keep(still_needed(memory, own.closed, own.size)))
        own.sums_from = own.closed - KEPT_DAYS
        memory.forget_sums(own.sums_from)
        self._archive.forget_sums(own.sums_from)
