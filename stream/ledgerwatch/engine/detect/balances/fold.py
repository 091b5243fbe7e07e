"""One entity's balances and open items, kept up from each close's new lines, and what is wrong with them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from decimal import Decimal
from functools import partial
from itertools import groupby

import msgspec
import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from ledgerwatch.engine import money
from ledgerwatch.engine.days import month_start
from ledgerwatch.engine.detect.balances import trial_balance, wrong_side
from ledgerwatch.engine.detect.balances.itemising import itemised
from ledgerwatch.engine.detect.balances.items import Item, signed, units
from ledgerwatch.engine.detect.balances.postings import Postings
from ledgerwatch.engine.detect.balances.problems import Standing
from ledgerwatch.engine.detect.balances.traits import Traits
from ledgerwatch.engine.detect.balances.uncleared import Clearing
from ledgerwatch.engine.detect.balances.unreleased import Prepayments
from ledgerwatch.engine.detect.balances.unreversed import Accruals
from ledgerwatch.engine.detect.balances.watched import Setting
from ledgerwatch.engine.detect.finding import Revisions
from ledgerwatch.engine.lines import series_of
from ledgerwatch.engine.parts import Parts
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.state import State

TRIVIAL = 0.05
"""Of what is material. Auditors commonly pass over a misstatement below this share."""
_Watcher = Clearing | Accruals | Prepayments
_WATCHERS: dict[str | None, type[_Watcher]] = {
    "clearing": Clearing,
    "accrual": Accruals,
    "prepayment": Prepayments,
}
_TRIAL_BALANCE, _SIDE = "trial balance", "side of "
"""Subjects of problems, like the name of a series."""


class _Own(msgspec.Struct):
    month: int = 0
    """In which the accounts were last studied."""
    accounts: int = 0
    stated: int = 0
    """Digests of the plan's accounts, and of its trial balances that are due."""
    last_stated: int = 0
    unsettled: bool = True
    """Lines have come that bear on an opening balance or a trial balance."""
    moved: bool = False
    """Some balance may have, since the last close."""
    material: dict[str, float] = {}
    """As it was when the month began, so that no alert comes and goes with it."""
    wrong_since: dict[int, int] = {}


class Fold:
    def __init__(self, state: State) -> None:
        self._postings, self._standing = Postings(state), Standing(state, "balance findings")
        self._traits, self._saved_own = Traits(state, self._postings), Parts(state, "balances", _Own)
        self._saved_watched: Parts[_Watcher] = Parts(state, "open items", _Watcher)  # type: ignore[arg-type]
        self._own = self._saved_own.get(0) or _Own()
        self._watched = {key: self._saved_watched[key] for key in self._saved_watched}
        self._kept_own, self._changed = copy(self._own), set[int]()
        self._plan: Plan | None = None
        self._digests: tuple[int, dict[int, int]] = (0, {})

    @property
    def has(self) -> set[str]:
        """Which of the checks' `needs` the books meet."""
        needs = {"opening-balance": self._traits.rows["known"].any(), "trial-balance": self._own.last_stated}
        return {f"role:{role}" for role in self._traits.roles()} | {need for need in needs if needs[need]}

    def add(self, lines: pl.DataFrame, plan: Plan) -> None:
        """A history's lines should come in order of day."""
        if lines.is_empty():
            return
        lines, own, postings = signed(lines), self._own, self._postings
        earliest = postings.add(lines)
        own.moved = True
        own.unsettled |= earliest <= max(own.last_stated, postings.began)
        for number in self._traits.describe_new(plan):
            self._watch(number)
        self._standing.hear(lines)
        if self._watched:
            self._itemise(lines, plan)

    def close(self, day: int, plan: Plan, material: Mapping[str, float]) -> Revisions:
        """`material` is by currency."""
        if not self._postings.names:
            return {}
        own, (accounts, stated) = self._own, self._digest(plan, day)
        if (own.month, own.accounts) != (month_start(day), accounts):
            own.month, own.accounts, own.material = month_start(day), accounts, {**own.material, **material}
            self._study(plan, day)
        else:
            own.material = {**material, **own.material}
            waits = map(trial_balance.wait, np.unique(self._traits.rows["late"]).tolist())
            if own.unsettled or own.stated != stated or day - own.last_stated in waits:
                self._tie_out(plan, day)
        own.stated = stated
        self._check_items(plan, day)
        if own.moved or own.wrong_since:
            self._check_sides(plan, day)
        own.moved = False
        return self._standing.end_day()

    def save(self) -> None:
        self._postings.save()
        self._traits.save()
        if self._own != self._kept_own:
            self._saved_own[0] = self._kept_own = copy(self._own)
        for number in self._changed:
            if number in self._watched:
                self._saved_watched[number] = self._watched[number]
            else:
                self._saved_watched.delete(number)
        self._changed = set()

    def _digest(self, plan: Plan, day: int) -> tuple[int, int]:
        if plan is not self._plan:
            by_day: dict[int, int] = defaultdict(int)
            for row in plan.trial_balance:
                by_day[row.day] += xxh3_64_intdigest(repr(row).encode())
            self._plan = plan
            self._digests = xxh3_64_intdigest(msgspec.json.encode(dict(plan.accounts))), by_day
        accounts, by_day = self._digests
        return accounts, sum(digest for stated, digest in by_day.items() if stated <= day) % 2**63

    def _watch(self, number: int) -> None:
        """Begins its open items afresh, if its role calls for any."""
        if self._watched.pop(number, None):
            self._changed.add(number)
        if watcher := _WATCHERS.get(self._traits.role(number)):
            self._watched[number] = watcher(side=int(self._traits.rows["side"][number]))
            self._changed.add(number)

    def _itemise(self, lines: pl.DataFrame, plan: Plan) -> None:
        present = self._traits.rows["present"]
        members = np.flatnonzero(np.isin(present, list(self._watched))).tolist()
        watched = {self._postings.names[number]: int(present[number]) for number in members}
        accounts = {series_of(name).account: self._watched[number] for name, number in watched.items()}
        # A clearing account's items need no other side, and may be most of the ledger.
        explained = {code for code, account in accounts.items() if not isinstance(account, Clearing)}
        items = itemised(lines, list(accounts), explained, plan.chart)
        self._take((watched[name], item) for name, item in items if name in watched)

    def _take(self, items: Iterable[tuple[int, Item]]) -> None:
        def place(numbered: tuple[int, Item]) -> tuple[int, int]:
            return numbered[0], numbered[1].day

        for (number, _), own in groupby(sorted(items, key=place), key=place):
            self._watched[number].take([item for _, item in own], self._postings.began)
            self._changed.add(number)

    def _study(self, plan: Plan, day: int) -> None:
        """Once a month, and whenever the accounts file changes."""
        year = self._postings.year(day)
        self._follow_roles(self._traits.study(plan, year))
        self._tie_out(plan, day)
        self._traits.find_steady(year, self._trivial)

    def _follow_roles(self, regrouped: set[int]) -> None:
        """An account that has a new role, or a new former code, gets its items from its past days' sums."""
        subjects, rows = self._standing.subjects(), self._traits.rows
        fresh = set(regrouped)
        for number, name in enumerate(self._postings.names):
            held = self._watched.get(number)
            role_changed = _WATCHERS.get(self._traits.role(number)) is not (type(held) if held else None)
            # An account that was known by its clearing does not lose its role by failing to clear.
            if role_changed and not (rows["learned"][number] and name in subjects):
                self._standing.withdraw(name)
                fresh.add(number)
            elif isinstance(held, Accruals) and held.side != rows["side"][number] and name not in subjects:
                fresh.add(number)
        for number in fresh:
            self._watch(number)
        self._take(self._traits.day_sums(fresh & self._watched.keys()))

    def _tie_out(self, plan: Plan, day: int) -> None:
        own, held = self._own, len(self._traits.rows)
        books = self._traits.open(plan, day)
        for number in range(held, len(self._traits.rows)):
            self._watch(number)
        ledger = [series_of(name) for name in self._postings.names]
        entity, late = ledger[0].entity, dict(zip(ledger, self._traits.rows["late"].tolist(), strict=True))
        found = trial_balance.problems(books, entity, day, late, partial(_title, plan))
        self._standing.update(_TRIAL_BALANCE, found, day)
        own.last_stated = max(books.days(entity), default=0)
        own.unsettled, own.moved = False, True

    def _check_items(self, plan: Plan, day: int) -> None:
        for number, account in sorted(self._watched.items()):
            if self._own.moved or account.items or self._traits.opening(number):
                before, setting = copy(account), self._setting(number, plan, day)
                self._standing.update(setting.series, account.problems(setting), day)
                if account != before:
                    self._changed.add(number)

    def _check_sides(self, plan: Plan, day: int) -> None:
        rows, balances = self._traits.rows, self._traits.balances()
        beyond = -money.to_floats(balances) * rows["side"] * rows["known"]
        earlier, self._own.wrong_since = self._own.wrong_since, {}
        for number in sorted({*np.flatnonzero(beyond > 0).tolist(), *earlier}):
            setting = self._setting(number, plan, day)
            subject, said = _SIDE + setting.series, self._standing.said(wrong_side.CHECK, setting.series)
            if not setting.side or setting.opening is None:
                self._standing.withdraw(subject)
            elif beyond[number] < setting.trivial or not (said or rows["steady"][number]):
                self._standing.update(subject, [], day)
            else:
                balance = units(money.to_ints(balances[number])[0])
                first = earlier.get(number) or wrong_side.since(balance, self._days(number), setting)
                self._own.wrong_since[number] = first
                is_material = abs(balance) * Decimal(TRIVIAL) >= setting.trivial
                if wrong_side.is_due(balance, first, is_material, setting):
                    problem = wrong_side.problem(balance, first, self._days(number), setting)
                    self._standing.update(subject, [problem], day)

    def _days(self, number: int) -> Iterator[Item]:
        return (item for _, item in self._traits.day_sums([number]))

    def _trivial(self, number: int) -> float:
        return TRIVIAL * self._own.material.get(series_of(self._postings.names[number]).currency, np.inf)

    def _setting(self, number: int, plan: Plan, day: int) -> Setting:
        row, name = self._traits.rows[number], self._postings.names[number]
        return Setting(
            series=name,
            title=_title(plan, series_of(name).account),
            side=int(row["side"]),
            today=day,
            began=self._postings.began,
            late=int(row["late"]),
            opening=self._traits.opening(number),
            trivial=self._trivial(number),
            said=self._standing.said,
        )


def _title(plan: Plan, account: str) -> str:
    return plan.account(account).name or (f"account {account}" if account[0].isdigit() else account)
