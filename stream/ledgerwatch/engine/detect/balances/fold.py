"""One entity's balances and open items, kept up from each close's new lines, and what is wrong with them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from copy import copy
from decimal import Decimal
from functools import partial
from itertools import groupby

import msgspec
import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from ledgerwatch.engine import money
from ledgerwatch.engine.books.accounts import Chart, Nature
from ledgerwatch.engine.books.balances import Balances
from ledgerwatch.engine.books.frame import SERIES
from ledgerwatch.engine.days import month_start
from ledgerwatch.engine.detect.balances import trial_balance, wrong_side
from ledgerwatch.engine.detect.balances.items import Item, signed, units
from ledgerwatch.engine.detect.balances.postings import Postings, Year
from ledgerwatch.engine.detect.balances.problems import Standing
from ledgerwatch.engine.detect.balances.uncleared import Clearing
from ledgerwatch.engine.detect.balances.unreleased import Prepayments
from ledgerwatch.engine.detect.balances.unreversed import Accruals
from ledgerwatch.engine.detect.balances.watched import Setting
from ledgerwatch.engine.detect.finding import Finding
from ledgerwatch.engine.lines import Rows, series_name, series_of
from ledgerwatch.engine.parts import Parts
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.state import State
from ledgerwatch_models.history import Series

TRIVIAL = 0.05
"""Of what is material. Auditors commonly pass over a misstatement below this share."""
Watched = Clearing | Accruals | Prepayments
_WATCHERS: dict[str | None, type[Watched]] = {
    "clearing": Clearing,
    "accrual": Accruals,
    "prepayment": Prepayments,
}
_TRAITS = np.dtype(
    [
        ("present", "<i4"),  # the series that has its code today: itself, unless it was renumbered
        ("side", "i1"),
        ("has_role", "?"),
        ("steady", "?"),  # it keeps to its side
        ("late", "<i4"),
        ("known", "?"),  # its opening balance is
        ("opening", "<i8", 2),
    ]
)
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
    posted: bool = False
    """Any have come since the last close."""
    material: dict[str, float] = {}
    """As it was when the month began, so that no alert comes and goes with it."""
    wrong_since: dict[int, int] = {}
    roles: list[str] = []


class Fold:
    def __init__(self, state: State) -> None:
        self._postings, self._standing = Postings(state), Standing(state, "balance findings")
        self._saved_own = Parts(state, "balances", _Own)
        self._saved_traits = Parts(state, "balance traits", np.ndarray)
        self._saved_watched: Parts[Watched] = Parts(state, "open items", Watched)  # type: ignore[arg-type]
        self._own, traits = self._saved_own.get(0) or _Own(), self._saved_traits.get(0)
        self._traits: Rows = np.zeros(0, _TRAITS) if traits is None else traits
        self._watched = {key: held for key in self._saved_watched if (held := self._saved_watched.get(key))}
        self._kept_own, self._traits_changed, self._changed = copy(self._own), False, set[int]()
        self._plan: Plan | None = None
        self._digests: tuple[int, dict[int, int]] = (0, {})

    @property
    def has(self) -> set[str]:
        """Which of the checks' `needs` the books meet."""
        needs = {"opening-balance": self._traits["known"].any(), "trial-balance": self._own.last_stated}
        return {f"role:{role}" for role in self._own.roles} | {need for need, met in needs.items() if met}

    def add(self, lines: pl.DataFrame, plan: Plan) -> None:
        """A history's lines should come in order of day."""
        if lines.is_empty():
            return
        lines, own = signed(lines), self._own
        first = self._postings.add(lines)
        own.posted = True
        own.unsettled |= first <= max(own.last_stated, self._postings.began)
        self._describe_new(plan)
        self._standing.hear(lines)
        members = np.flatnonzero(np.isin(self._traits["present"], list(self._watched))).tolist()
        accounts = {series_of(self._postings.names[number]).account for number in members}
        for (number, _), dated in groupby(self._items(lines, accounts, plan), key=lambda one: one[:2]):
            self._watched[number].take([item for *_, item in dated], self._postings.began)
            self._changed.add(number)

    def close(self, day: int, plan: Plan, material: Mapping[str, float]) -> list[Finding]:
        """The findings that are new, changed, corrected or withdrawn. `material` is by currency."""
        if not self._postings.names:
            return []
        own, news = self._own, []
        accounts, stated = self._digest(plan, day)
        study = (own.month, own.accounts) != (month_start(day), accounts)
        own.material = {**own.material, **material} if study else {**material, **own.material}
        year = self._postings.year(day) if study else None
        if year:
            news += self._study(plan, year, day)
            own.month, own.accounts = month_start(day), accounts
        waits = map(trial_balance.wait, np.unique(self._traits["late"]).tolist())
        waited = day - own.last_stated in waits
        if study or waited or own.unsettled or own.stated != stated:
            news += self._tie_out(plan, day)
            own.stated, own.unsettled, own.posted = stated, False, True
        if year:
            self._find_steady(year)
        for number, account in sorted(self._watched.items()):
            if account.items or self._traits["opening"][number].any() or own.posted:
                before, setting = copy(account), self._setting(number, plan, day)
                news += self._standing.update(setting.series, account.problems(setting), day)
                self._changed |= {number} if account != before else set()
        if own.posted or own.wrong_since:
            news += self._check_sides(plan, day)
        own.posted = False
        self._standing.end_day()
        return news

    def save(self) -> None:
        self._postings.save()
        if self._own != self._kept_own:
            self._saved_own[0] = self._kept_own = copy(self._own)
        if self._traits_changed:
            self._saved_traits[0] = self._traits
        for number in self._changed:
            if number in self._watched:
                self._saved_watched[number] = self._watched[number]
            else:
                self._saved_watched.delete(number)
        self._traits_changed, self._changed = False, set()

    def _digest(self, plan: Plan, day: int) -> tuple[int, int]:
        if plan is not self._plan:
            by_day: dict[int, int] = defaultdict(int)
            for row in plan.trial_balance:
                by_day[row.day] += xxh3_64_intdigest(repr(row).encode())
            self._plan, self._digests = (
                plan,
                (xxh3_64_intdigest(msgspec.json.encode(dict(plan.accounts))), by_day),
            )
        accounts, by_day = self._digests
        return accounts, sum(digest for stated, digest in by_day.items() if stated <= day) % 2**63

    def _items(self, lines: pl.DataFrame, accounts: set[str], plan: Plan) -> list[tuple[int, int, Item]]:
        """The lines of watched accounts, each after its series and day."""
        own = lines.filter(pl.col("account").is_in(accounts)) if accounts else lines.clear()
        if own.is_empty():
            return []
        # A clearing account's items need no other side, and may be most of the ledger.
        numbers = {
            place: self._present(series_name(*place[1:], place[0]))
            for place in own[list(SERIES)].unique().rows()
        }
        told = {
            place[1]
            for place, number in numbers.items()
            if not isinstance(self._watched.get(number), Clearing)
        }
        others: dict[tuple[str, int], list[tuple[str, float]]] = defaultdict(list)
        if told:
            journals = own.filter(pl.col("account").is_in(told), pl.col("journal") != "")["journal"].implode()
            legs = lines.filter(pl.col("journal").is_in(journals)).select(
                "journal", "day", "account", "amount"
            )
            for journal, day, account, amount in legs.rows():
                others[journal, day].append((account, amount))
        found = []
        columns = (*SERIES, "day", "amount", "exact", "journal", "counterparty", "reference")
        for *place, day, amount, exact, journal, party, reference in own.select(columns).rows():
            if exact and (number := numbers[tuple(place)]) in self._watched:
                against = (
                    _against(amount, others.get((journal, day), ()), plan.chart) if place[1] in told else ""
                )
                found.append((number, day, Item(day, units(exact), journal, party, reference, against)))
        return sorted(found, key=lambda one: one[:2])

    def _present(self, name: str) -> int:
        return int(self._traits["present"][self._postings.number(name)])

    def _describe_new(self, plan: Plan) -> None:
        """Series that have just begun go by their names until the month is out."""
        first, names = len(self._traits), self._postings.names
        if first == len(names):
            return
        present = self._renumbered(plan, first)
        new = np.zeros(len(names) - first, _TRAITS)
        new["present"], new["known"] = present, first > 0 and self._traits["known"].all()
        self._traits, self._traits_changed = np.concatenate([self._traits, new]), True
        for number in range(first, len(names)):
            nature = plan.chart.nature(series_of(names[number]).account)
            self._describe(number, nature)
            if nature.role in _WATCHERS and present[number - first] == number:
                self._watched[number] = _WATCHERS[nature.role]()
                self._changed.add(number)

    def _renumbered(self, plan: Plan, first: int) -> list[int]:
        """The present series of each from `first` on, including those that this has to number."""
        codes, names, present = {old: new for new, old in plan.formerly.items()}, self._postings.names, []
        while (number := first + len(present)) < len(names):
            series = series_of(names[number])
            renamed = series_name(*series._replace(account=codes.get(series.account, series.account)))
            present.append(self._postings.number(renamed))
        self._postings.make_room()
        return present

    def _describe(self, number: int, nature: Nature) -> None:
        traits = self._traits[number]
        traits["side"] = nature.side if nature.type in ("asset", "liability") else 0
        traits["steady"] = traits["has_role"] = nature.role is not None or nature.type_from == "given"
        if nature.role and nature.role not in self._own.roles:
            self._own.roles = [*self._own.roles, nature.role]

    def _study(self, plan: Plan, year: Year, day: int) -> list[Finding]:
        """Takes each account's nature afresh, from the plan and from how it has behaved."""
        before, present = self._traits["present"].copy(), np.array(self._renumbered(plan, 0), np.int32)
        self._traits = np.concatenate([self._traits, np.zeros(len(present) - len(before), _TRAITS)])
        self._traits["present"], self._traits_changed, self._own.roles = present, True, []
        self._traits["late"] = 0
        np.maximum.at(self._traits["late"], present[: len(before)], year.usually_late())
        moved = np.flatnonzero(present[: len(before)] != before)
        regrouped = {*present[moved].tolist(), *before[moved].tolist()}
        accounts = [series_of(name).account for name in self._postings.names]
        chart = Chart(plan.accounts, dict(zip(accounts, year.behaviours(), strict=False)))
        news, fresh, subjects = [], [], self._standing.subjects()
        for number, account in enumerate(accounts):
            nature, name = chart.nature(account), self._postings.names[number]
            self._describe(number, nature)
            watcher = _WATCHERS.get(nature.role) if present[number] == number else None
            held = type(self._watched[number]) if number in self._watched else None
            # An account that was known by its clearing does not lose its role by failing to clear.
            lapsed = nature.role_from is None and name in subjects and number not in regrouped
            if (watcher is held and number not in regrouped) or lapsed:
                continue
            news += self._standing.withdraw(name, day) if watcher is not held else []
            self._watched.pop(number, None)
            self._changed.add(number)
            if watcher:
                self._watched[number] = watcher()
                fresh.append(number)
        for number, item in [*self._day_sums(fresh)][::-1]:
            self._watched[number].take([item], self._postings.began)
        return news

    def _day_sums(self, numbers: Collection[int]) -> Iterator[tuple[int, Item]]:
        """Of these present series, the latest day first. They stand in for lines that were not kept."""
        wanted = np.isin(self._traits["present"], list(numbers))
        for day, held in self._postings.backwards() if numbers else ():
            nets: dict[int, Item] = {}
            for row in np.flatnonzero(wanted[held.sums["series"]]).tolist():
                number = int(self._traits["present"][held.sums["series"][row]])
                amount = units(money.to_ints(held.sums["net"][row])[0])
                earlier = nets.get(number, Item(day, Decimal(0), held.journals[row]))
                nets[number] = Item(day, earlier.amount + amount, earlier.journal)
            yield from ((number, item) for number, item in nets.items() if item.amount)

    def _tie_out(self, plan: Plan, day: int) -> list[Finding]:
        """Also settles the opening balances."""
        ledger = [series_of(name) for name in self._postings.names]
        entity, traits = ledger[0].entity, self._traits

        def posted(until: int) -> dict[Series, int]:
            sums = zip(ledger, money.to_ints(self._postings.until(until)), strict=True)
            return {series: amount for series, amount in sums if amount}

        stated = [row for row in plan.trial_balance if row.day <= day]
        began, chart = {entity: self._postings.began}, plan.chart
        books = Balances(stated, posted, began, lambda code: chart.nature(code).type, ledger, plan.formerly)
        traits["known"] = [books.is_known(series) for series in ledger]
        traits["opening"] = [divmod(books.opening.get(series, 0), money.BASE) for series in ledger]
        self._own.last_stated, self._traits_changed = max(books.days(entity), default=0), True
        for series in books.opening.keys() - set(ledger):  # it has a balance, and no lines yet
            self._postings.number(series_name(*series))
        if len(self._postings.names) > len(ledger):
            self._describe_new(plan)
            return self._tie_out(plan, day)
        late = dict(zip(ledger, traits["late"].tolist(), strict=True))
        found = trial_balance.problems(books, entity, day, late, partial(_title, plan))
        return self._standing.update(_TRIAL_BALANCE, found, day)

    def _find_steady(self, year: Year) -> None:
        traits = self._traits
        balances = np.tile(money.to_floats(traits["opening"])[:, None], len(year.balances))
        np.add.at(balances, traits["present"][: year.balances.shape[1]], year.balances.T)
        for number in np.flatnonzero(traits["known"] & (traits["side"] != 0)).tolist():
            own = traits[number]
            own["steady"] = wrong_side.is_steady(
                balances[number] * own["side"], self._trivial(number), own["has_role"]
            )

    def _check_sides(self, plan: Plan, day: int) -> list[Finding]:
        traits, own, names = self._traits, self._own, self._postings.names
        balances = traits["opening"].copy()
        np.add.at(balances, traits["present"], self._postings.totals)
        beyond = -money.to_floats(balances) * traits["side"] * traits["known"]
        news, since = [], {}
        for number in sorted({*np.flatnonzero(beyond > 0).tolist(), *own.wrong_since}):
            subject, trivial = _SIDE + names[number], self._trivial(number)
            said = self._standing.said(wrong_side.CHECK, names[number])
            if not (traits["side"][number] and traits["known"][number]):
                news += self._standing.withdraw(subject, day)
            elif beyond[number] < trivial or not (said or traits["steady"][number]):
                news += self._standing.update(subject, [], day)
            else:
                balance, setting = units(money.to_ints(balances[number])[0]), self._setting(number, plan, day)
                postings = (item for _, item in self._day_sums([number]))
                since[number] = own.wrong_since.get(number) or wrong_side.since(
                    balance, postings, setting.began
                )
                if said:
                    due = Decimal(said.actual) != balance and said.day + wrong_side.REPEAT_DAYS <= day
                else:
                    due = wrong_side.is_due(since[number], beyond[number] >= trivial / TRIVIAL, setting)
                if due:
                    postings = (item for _, item in self._day_sums([number]))
                    problem = wrong_side.problem(balance, since[number], postings, setting)
                    news += self._standing.update(subject, [problem], day)
        own.wrong_since = since
        return news

    def _trivial(self, number: int) -> float:
        return TRIVIAL * self._own.material.get(series_of(self._postings.names[number]).currency, np.inf)

    def _setting(self, number: int, plan: Plan, day: int) -> Setting:
        traits, name = self._traits[number], self._postings.names[number]
        return Setting(
            series=name,
            title=_title(plan, series_of(name).account),
            side=int(traits["side"]),
            today=day,
            began=self._postings.began,
            late=int(traits["late"]),
            opening=units(money.to_ints(traits["opening"])[0]) if traits["known"] else None,
            trivial=self._trivial(number),
            said=self._standing.said,
        )


def _against(amount: float, legs: Collection[tuple[str, float]], chart: Chart) -> str:
    """The journal's other side: a line of the same size, or else the largest."""
    opposite = [(other == -amount, abs(other), account) for account, other in legs if other * amount < 0]
    account = max(opposite)[2] if opposite else ""
    return account if account and chart.nature(account).type not in ("asset", "liability", "equity") else ""


def _title(plan: Plan, account: str) -> str:
    return (account in plan.accounts and plan.accounts[account].name) or f"Account {account}"
