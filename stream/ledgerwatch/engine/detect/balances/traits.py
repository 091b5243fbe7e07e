"""What is known of each series beside its postings: its nature, its opening balance and how late it posts."""

from collections.abc import Callable, Collection, Iterator
from decimal import Decimal

import numpy as np

from ledgerwatch.engine import money
from ledgerwatch.engine.books.account_names import ROLES, TYPES, Role
from ledgerwatch.engine.books.accounts import Chart, Nature
from ledgerwatch.engine.books.balances import Balances
from ledgerwatch.engine.detect.balances import wrong_side
from ledgerwatch.engine.detect.balances.items import Item, units
from ledgerwatch.engine.detect.balances.postings import Postings, Year
from ledgerwatch.engine.lines import Rows, series_name, series_of
from ledgerwatch.engine.parts import Parts
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.state import State
from ledgerwatch_models.history import Series

_TRAITS = np.dtype(
    [
        ("present", "<i4"),  # the series that has its code today: itself, unless it was renumbered
        ("type", "u1"),  # index into _TYPES
        ("role", "u1"),  # index into _ROLES
        ("learned", "?"),  # neither its name nor the user says what its role is
        ("side", "i1"),
        ("trusted", "?"),  # its side does not rest on a guess at its type
        ("steady", "?"),  # it keeps to its side
        ("late", "<i4"),
        ("known", "?"),  # its opening balance is
        ("opening", "<i8", 2),
    ]
)
_TYPES, _ROLES = (None, *TYPES), (None, *ROLES)


class Traits:
    """They are kept, and not worked out again on a restart, since they follow from a moment's books."""

    def __init__(self, state: State, postings: Postings) -> None:
        self._postings, self._saved = postings, Parts(state, "balance traits", np.ndarray)
        rows = self._saved.get(0)
        self.rows: Rows = np.zeros(0, _TRAITS) if rows is None else rows
        self._changed = False

    def role(self, number: int) -> Role | None:
        """None for a former code."""
        return _ROLES[self.rows["role"][number]] if self.rows["present"][number] == number else None

    def roles(self) -> set[Role]:
        return set(filter(None, (_ROLES[at] for at in np.unique(self.rows["role"]))))

    def opening(self, number: int) -> Decimal | None:
        return units(money.to_ints(self.rows["opening"][number])[0]) if self.rows["known"][number] else None

    def balances(self) -> money.Limbs:
        """Of each present series, with all the lines that have come."""
        balances = self.rows["opening"].copy()
        np.add.at(balances, self.rows["present"], self._postings.totals)
        return balances

    def day_sums(self, numbers: Collection[int]) -> Iterator[tuple[int, Item]]:
        """Of these present series, the latest day first. They stand in for lines that were not kept."""
        wanted = np.isin(self.rows["present"], list(numbers))
        for day, held in self._postings.backwards() if numbers else ():
            nets: dict[int, Item] = {}
            for row in np.flatnonzero(wanted[held.sums["series"]]).tolist():
                number = int(self.rows["present"][held.sums["series"][row]])
                amount = units(money.to_ints(held.sums["net"][row])[0])
                earlier = nets.get(number, Item(day, Decimal(0), held.journals[row]))
                nets[number] = Item(day, earlier.amount + amount, earlier.journal)
            yield from ((number, item) for number, item in nets.items() if item.amount)

    def describe_new(self, plan: Plan) -> range:
        """Series that have just begun go by their names until they are studied. Returns them."""
        first = len(self.rows)
        if first < len(self._postings.names):
            self._renumber(plan, first)
            self.rows["known"][first:] = first > 0 and self.rows["known"][:first].all()
            self._describe(plan.chart, first)
        return range(first, len(self.rows))

    def study(self, plan: Plan, year: Year) -> set[int]:
        """Takes each one's nature afresh. Returns the series that have gained or lost a former code."""
        before = self.rows["present"].copy()
        self._renumber(plan, 0)
        present, self.rows["late"] = self.rows["present"][: len(before)], 0
        np.maximum.at(self.rows["late"], present, year.usually_late())
        accounts = (series_of(name).account for name in self._postings.names)
        self._describe(Chart(plan.accounts, dict(zip(accounts, year.behaviours(), strict=False))), 0)
        return {*present[present != before].tolist(), *before[present != before].tolist()}

    def open(self, plan: Plan, day: int) -> Balances:
        """Takes the opening balances from the lines, or from the trial balances that are due."""
        ledger = [series_of(name) for name in self._postings.names]

        def posted(until: int) -> dict[Series, int]:
            sums = zip(ledger, money.to_ints(self._postings.until(until)), strict=True)
            return {series: amount for series, amount in sums if amount}

        stated = [row for row in plan.trial_balance if row.day <= day]
        types = {series.account: _TYPES[at] for series, at in zip(ledger, self.rows["type"], strict=True)}

        def type_of(code: str) -> str | None:
            return types[code] if code in types else plan.chart.nature(code).type

        began = {ledger[0].entity: self._postings.began}
        books = Balances(stated, posted, began, type_of, ledger, plan.formerly)
        self.rows["known"] = [books.is_known(series) for series in ledger]
        self.rows["opening"] = [divmod(books.opening.get(series, 0), money.BASE) for series in ledger]
        self._changed = True
        if unposted := sorted(books.opening.keys() - set(ledger)):
            for series in unposted:
                self._postings.number(series_name(*series))
            self.describe_new(plan)
            return self.open(plan, day)
        return books

    def find_steady(self, year: Year, trivial: Callable[[int], float]) -> None:
        month_ends = np.tile(money.to_floats(self.rows["opening"])[:, None], len(year.balances))
        np.add.at(month_ends, self.rows["present"][: year.balances.shape[1]], year.balances.T)
        for number in np.flatnonzero(self.rows["known"] & (self.rows["side"] != 0)).tolist():
            row = self.rows[number]
            on_its_side = month_ends[number] * row["side"]
            row["steady"] = wrong_side.is_steady(on_its_side, trivial(number), row["trusted"])

    def save(self) -> None:
        if self._changed:
            self._saved[0], self._changed = self.rows, False

    def _renumber(self, plan: Plan, first: int) -> None:
        """Of the series from `first` on. A present code that has had no lines becomes a series too."""
        codes, names = {old: new for new, old in plan.formerly.items()}, self._postings.names
        present: list[int] = []
        while (number := first + len(present)) < len(names):
            series = series_of(names[number])
            renamed = series_name(*series._replace(account=codes.get(series.account, series.account)))
            present.append(self._postings.number(renamed))
        self._postings.make_room()
        self.rows = np.concatenate([self.rows, np.zeros(len(names) - len(self.rows), _TRAITS)])
        self.rows["present"][first:], self._changed = present, True

    def _describe(self, chart: Chart, first: int) -> None:
        natures = [chart.nature(series_of(name).account) for name in self._postings.names[first:]]
        rows = self.rows[first:]
        rows["type"] = [_TYPES.index(one.type) for one in natures]
        rows["role"] = [_ROLES.index(one.role) for one in natures]
        rows["learned"] = [one.role_from in (None, "behaviour") for one in natures]
        rows["side"] = [_side(one) for one in natures]
        rows["steady"] = rows["trusted"] = [bool(one.role) or one.type_from == "given" for one in natures]


def _side(nature: Nature) -> int:
    return nature.side if nature.type in ("asset", "liability") else 0
