"""Small ledgers, and the balance checks run over them close by close."""

from datetime import date, timedelta
from typing import NamedTuple

import polars as pl

from ledgerwatch.engine.books import frame
from ledgerwatch.engine.books.accounts import Account
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.detect.balances.fold import Fold
from ledgerwatch.engine.detect.balances.intercompany import Intercompany
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.state import State

NAMES = {
    "1000": "Bank",
    "1100": "Trade debtors",
    "1200": "Prepayments",
    "1300": "Intercompany",
    "1900": "Suspense",
    "2000": "Trade creditors",
    "2100": "Accruals",
    "2250": "Net pay clearing",
    "3000": "Reserves",
    "4000": "Sales",
    "6000": "Wages",
    "6200": "Utilities",
    "6300": "Insurance",
    "6400": "Legal fees",
}
ACCOUNTS = {code: Account(name=name) for code, name in NAMES.items()}
PLAN = Plan(accounts=ACCOUNTS)
MONTHS = [date(2024 + month // 12, month % 12 + 1, 1) for month in range(24)]


class Withdrawn(NamedTuple):
    key: int
    day: int


def end_of(month):
    return (month + timedelta(31)).replace(day=1) - timedelta(1)


class Ledger:
    def __init__(self, opened=True):
        self.rows, self.journals = [], 0
        if opened:
            self.post(MONTHS[0], "1000", "3000", 5_000_000)

    def post(self, day, debit, credit, amount, late=0, entity="", currency="GBP", **texts):
        """Returns the journal."""
        day, self.journals = to_day(date.fromisoformat(str(day))), self.journals + 1
        texts = dict.fromkeys(frame.TEXTS, "") | {"journal": f"J{self.journals}"} | texts
        for account, signed in (debit, amount), (credit, -amount):
            place = {"entity": entity, "account": account, "currency": currency}
            money = {"amount": signed, "exact": round(signed * 100) * 10_000}
            rest = {"day": day, "known": day + late, "time": -1, "id": "", "withdrawn": False}
            self.rows.append(place | money | rest | texts)
        return texts["journal"]

    @property
    def lines(self):
        return pl.DataFrame(self.rows, schema=frame.SCHEMA)


def findings(lines, plan=PLAN, first="2025-07-01", last="2026-01-10", material=40_000, restart=False):
    """Every finding that is said, in order. `plan` may be a function of the day."""
    first, last = (to_day(date.fromisoformat(day)) for day in (first, last))
    plan_on = plan if callable(plan) else lambda day: plan
    lines = lines.sort("day").with_columns(close=pl.col("known").clip(first))
    parts = lines.partition_by("close", "entity", as_dict=True, include_key=True)
    states = {entity: State() for entity in [*sorted(lines["entity"].unique()), None]}
    saved, folds, said = {entity: {} for entity in states}, {}, []
    for day in range(first, last + 1):
        plan = plan_on(day)
        for entity, state in states.items():
            if entity not in folds:
                folds[entity] = Fold(state) if entity is not None else Intercompany(state)
        for entity in states.keys() - {None}:
            if (day, entity) in parts:
                folds[entity].add(parts[day, entity].drop("close"), plan.of(entity))
                folds[None].add(parts[day, entity].drop("close"), plan)
        for entity, fold in list(folds.items()):
            size = material[entity] if isinstance(material, dict) and entity is not None else material
            sizes = () if entity is None else (dict.fromkeys(("GBP", "EUR", "USD", ""), size),)
            revisions = fold.close(day, plan.of(entity) if entity else plan, *sizes)
            said += [finding or Withdrawn(key, day) for key, finding in revisions.items()]
            fold.save()
            saved[entity] |= states[entity].take_changes()
            if restart:
                states[entity] = State({key: value for key, value in saved[entity].items() if value})
                del folds[entity]
    return said


def latest(said):
    """Each finding as it was last said."""
    return list({finding.key: finding for finding in said}.values())
