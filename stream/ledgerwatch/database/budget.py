"""The budget of a year to date, beside the ledger's series."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from sqlalchemy import Connection

from ledgerwatch.database import stated
from ledgerwatch.database.account_tree import AccountTree
from ledgerwatch.engine.books.rollup import Rollup
from ledgerwatch.engine.books.stated import Places
from ledgerwatch.engine.books.statement import IN_CREDIT, RESULTS
from ledgerwatch_models.history import Series


class Budget:
    def __init__(
        self,
        connection: Connection,
        tree: AccountTree,
        months: Sequence[int],
        places: Places,
        entity: str,
        group_currency: str,
    ) -> None:
        """One with no entity, in a ledger that has several, is the group's."""

        def find(account: str, currency: str, whose: str) -> Series:
            series = places.find(account, currency, whose)
            return series if whose or not is_group else Series(series.account, currency or group_currency)

        is_group = len(places.entities) > 1
        read = {
            month: tree.kept("budget", month, partial(stated.budget, connection, month), 24)
            for month in months
        }
        # Most months budget the very same accounts, which are then placed once.
        texts = {text for text, _ in read.values()}
        self._series = {text: [find(*one) for one in stated.subjects(text)] for text in texts}
        own = {text for text in texts if any(entity in ("", one.entity) for one in self._series[text])}
        self._months = {month: (text, amounts) for month, (text, amounts) in read.items() if text in own}
        self.series = {one for text in own for one in self._series[text]}

    def lacks(self, entities: Sequence[str]) -> list[str]:
        """Those of a group that it leaves out, while it has others."""
        own = {one.entity for one in self.series}
        return [entity for entity in entities if entity not in own] if own and "" not in own else []

    def columns(
        self, rollup: Rollup, types: Sequence[str | None], *spans: Sequence[int]
    ) -> tuple[list[list[int | None]], list[str]]:
        """A figure for each line over each span of months, and what to say of how the budget was read.

        An account that it leaves out has nil, if it has others of that account's side of profit and loss.
        """
        places = {text: rollup.rows(series) for text, series in self._series.items()}
        rows = {month: rollup.spread(places[text], own) for month, (text, own) in self._months.items()}
        covered = [span and rows.keys() >= set(span) for span in spans]
        columns = [
            rollup.moved((one, rows[one]) for one in span) if whole else None
            for span, whole in zip(spans, covered, strict=True)
        ]
        longest = next(filter(None, reversed(columns)), [0] * len(types))
        sums, budgeted = Counter[str | None](), [bool(amount) for amount in longest]
        for kind, amount in zip(types, longest, strict=True):
            sums[kind] += amount
        turned = _turned(sums["revenue"], sums["expense"])
        signs = [
            (-1 if kind in turned else 1) if own or (kind in RESULTS and sums[kind]) else 0
            for kind, own in zip(types, budgeted, strict=True)
        ]
        figures = [
            [
                amount * sign if column and sign else None
                for amount, sign in zip(column or longest, signs, strict=True)
            ]
            for column in columns
        ]
        costs = ", and expenses as negative" if "expense" in turned else ""
        return figures, [f"The budget is read with revenue as positive{costs}."] if turned else []


def _turned(revenue: int, expenses: int) -> tuple[str, ...]:
    """The types whose signs to turn, since many people budget in a statement's signs."""
    if expenses < 0 <= revenue:
        return RESULTS
    return IN_CREDIT if revenue > 0 else ()
