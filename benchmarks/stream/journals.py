"""The real job: a group's purchase invoices as journal entries, among which some are entered twice."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, product

import numpy as np

from benchmarks.stream.workload import EXPECTED, Day, Ledger, Message, timestamps
from ledgerwatch.engine.books.bookkeeper import YOUNG_DAYS
from ledgerwatch.engine.lines import series_name

SOURCE = {"account": "lines[].account", "amount": "lines[].amount"}
PAYABLES, FIRST_EXPENSE, CURRENCY = 2100, 6000, "GBP"
SUPPLIERS_AN_ACCOUNT = 4
DEPARTMENTS = ("Finance", "Facilities", "Logistics", "Marketing", "Production", "Research", "Sales")
DUPLICATES, DAYS_APART = 2, 3
"""On each day past the warm-up, so many large invoices of some days before are entered again."""
WARM_UP_DAYS = YOUNG_DAYS + 2
_SYLLABLES = [first + last for first in "bdfghklmnprstvw" for last in ("a", "el", "in", "or")]


@dataclass(frozen=True)
class Group(Ledger):
    """Each entity has `accounts` expense accounts of unequal size, and after them its payables."""

    entities: int = 1
    source = SOURCE

    @cached_property
    def names(self) -> list[str]:
        codes = [*range(FIRST_EXPENSE, FIRST_EXPENSE + self.accounts), PAYABLES]
        return [
            series_name(str(code), CURRENCY, _entity(entity))
            for entity in range(self.entities)
            for code in codes
        ]

    @cached_property
    def sizes(self) -> np.ndarray:
        return _with_payables(self.expense_sizes)

    @cached_property
    def expense_sizes(self) -> np.ndarray:
        """(entities, accounts), the smallest first."""
        return np.sort(np.random.default_rng(3).lognormal(1, 1.2, (self.entities, self.accounts)))

    @cached_property
    def suppliers(self) -> list[str]:
        words = map("".join, islice(product(_SYLLABLES, repeat=3), 0, None, 37))
        return [f"{word.title()} Ltd" for word in islice(words, self.accounts * SUPPLIERS_AN_ACCOUNT)]

    def day(self, index: int, lines_per_account: int, repeats: bool) -> "EntryDay":
        return EntryDay(index, self.accounts, lines_per_account, repeats, self)


@dataclass(frozen=True)
class EntryDay(Day):
    group: Group
    tolerates_other_alerts = True

    @property
    def count(self) -> int:
        return len(self._invoices)

    @property
    def planted(self) -> list[str]:
        """The journals of the duplicates."""
        return [self._journal(number) for number in range(len(self._new), self.count)]

    def totals(self) -> np.ndarray:
        sums = np.zeros((self.group.entities, self.accounts), np.int64)
        entity, account, _, _, cents = self._invoices.T
        np.add.at(sums, (entity, account), cents)
        return _with_payables(sums)

    def messages(self) -> Iterator[Message]:
        order = np.random.default_rng([1, self.index]).permutation(self.count)
        rows = zip(order.tolist(), self._invoices[order].tolist(), timestamps(self), strict=True)
        suppliers = self.group.suppliers
        return self._repeated(
            _entry(
                self._journal(number), when, entity, account, suppliers[supplier], f"INV-{document}", cents
            )
            for number, (entity, account, supplier, document, cents), when in rows
        )

    def _closer(self, id: str, when: str) -> Message:
        return _entry(id, when, 0, 0, "", "", 0)

    def _journal(self, number: int) -> str:
        return f"J{self.index:03}-{number:06}"

    @cached_property
    def _new(self) -> np.ndarray:
        """A row for each invoice: its entity, account, supplier, document number and cents."""
        random, shape = np.random.default_rng([0, self.index]), self.group.expense_sizes.shape
        entity, account, turn = np.indices((*shape, self.lines_per_account)).reshape(3, -1)
        supplier = account * SUPPLIERS_AN_ACCOUNT + turn % SUPPLIERS_AN_ACCOUNT
        document = 10**6 + self.index * len(account) + random.permutation(len(account))
        usual = self.group.expense_sizes[entity, account] * EXPECTED * 100 / self.lines_per_account
        cents = np.rint(usual * random.uniform(0.6, 1.4, len(account))).astype(np.int64)
        return np.column_stack([entity, account, supplier, document, cents])

    @cached_property
    def _invoices(self) -> np.ndarray:
        if self.index < WARM_UP_DAYS:
            return self._new
        earlier = self.group.day(self.index - DAYS_APART, self.lines_per_account, self.repeats)._new
        by_account = earlier.reshape(self.group.entities, self.accounts, self.lines_per_account, -1)
        # Entities take turns, and so do their largest suppliers, since one party's repeats become one item.
        turn, entity = np.divmod(
            (self.index - WARM_UP_DAYS) * DUPLICATES + np.arange(DUPLICATES), self.group.entities
        )
        again = by_account[entity, -1 - turn // SUPPLIERS_AN_ACCOUNT, turn % SUPPLIERS_AN_ACCOUNT]
        return np.concatenate([self._new, again])


def _with_payables(expenses: np.ndarray) -> np.ndarray:
    return np.column_stack([expenses, -expenses.sum(axis=1)]).ravel()


def _entity(number: int) -> str:
    return f"Company {number + 1}"


def _entry(id: str, when: str, entity: int, account: int, party: str, reference: str, cents: int) -> Message:
    amount, department = f"{cents // 100}.{cents % 100:02}", DEPARTMENTS[account % len(DEPARTMENTS)]
    value = (
        f'{{"id": "{id}", "entity": "{_entity(entity)}", "timestamp": "{when}", "currency": "{CURRENCY}", '
        f'"counterparty": "{party}", "reference": "{reference}", "department": "{department}", "lines": ['
        f'{{"account": "{FIRST_EXPENSE + account}", "amount": "{amount}"}}, '
        f'{{"account": "{PAYABLES}", "amount": "-{amount}"}}]}}'
    )
    return id.encode(), value.encode()
