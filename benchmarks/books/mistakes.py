"""The kinds of error. Each draws its victim evenly from all that would make a material error.

None asks whether the error could be seen: a payment may be repeated where equal payments are a habit.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

MATERIAL_QUANTILE = 0.97


@dataclass(frozen=True)
class Change:
    removed: pd.DataFrame
    added: pd.DataFrame
    amount: float
    slack: int = 0


class Victims:
    """What could go wrong between two days of a ledger."""

    def __init__(self, lines, first, last):
        self.ledger = lines
        self.lines = lines[lines["date"].between(pd.Timestamp(first), pd.Timestamp(last))]
        self.material = float(lines["amount"].abs().quantile(MATERIAL_QUANTILE))
        self.days = pd.DatetimeIndex(self.lines["date"].unique()).sort_values()
        self.accounts = sorted(self.lines["account"].unique())

    def line(self, random, error_per_unit=1.0):
        sizes = self.lines["amount"].abs().to_numpy()
        return self.lines.iloc[[random.choice(np.flatnonzero(sizes * error_per_unit >= self.material))]]

    def batch(self, random, groups):
        return self.lines.iloc[groups[random.integers(len(groups))]] if groups else None

    @cached_property
    def posting_days(self):
        return self.ledger[["account", "date"]].drop_duplicates()

    @cached_property
    def account_days(self):
        return self._batches(["account", "date"], fewest=3)

    @cached_property
    def department_days(self):
        return self._batches(["department", "date"], fewest=5)

    @cached_property
    def department_weeks(self):
        return self._batches(["department", self.lines["date"].dt.to_period("W")], fewest=15)

    @cached_property
    def whole_days(self):
        return self._batches(["date"], fewest=5)

    @cached_property
    def recurring(self):
        """Material payments that came weekly, four-weekly or monthly, as the six before them had."""
        pair = ["account", "counterparty"]
        paid = self.ledger.groupby([*pair, "date"], as_index=False)["amount"].sum()
        gaps = paid.groupby(pair)["date"].diff().dt.days.rolling(6)
        shortest, longest = gaps.min(), gaps.max()
        regular = (shortest.ge(21) & longest.le(40)) | (shortest.ge(4) & longest.le(10))
        due = paid[regular & (paid["amount"] >= self.material)]
        positions = self.lines.groupby([*pair, "date"]).indices
        keys = due[[*pair, "date"]].itertuples(index=False, name=None)
        return [positions[key] for key in keys if key in positions]

    def _batches(self, keys, fewest):
        amounts = self.lines["amount"].to_numpy()
        groups = self.lines.groupby(keys).indices.values()
        return [rows for rows in groups if len(rows) >= fewest and abs(amounts[rows].sum()) >= self.material]


def _added(lines):
    return None if lines is None else Change(lines[:0], lines, abs(lines["amount"].sum()))


def _lost(lines, slack=0):
    return None if lines is None else Change(lines, lines[:0], abs(lines["amount"].sum()), slack)


def _scaled(lines, factor):
    if lines is None:
        return None
    wrong = lines.assign(amount=(lines["amount"] * factor).round(2))
    return Change(lines, wrong, abs(wrong["amount"].sum() - lines["amount"].sum()))


def _later(lines, victims, random, within=4):
    after = (victims.days - lines["date"].iloc[0]).days
    days = victims.days[(after >= 1) & (after <= within)]
    return _added(lines.assign(date=days[random.integers(len(days))])) if len(days) else None


def repeated_later(victims, random):
    return _later(victims.line(random), victims, random, within=14)


def digits_swapped(victims, random):
    """Its first two."""
    line = victims.line(random)
    right = f"{abs(line['amount'].iloc[0]):.2f}"
    change = _scaled(line, float(right[1] + right[0] + right[2:]) / float(right))
    return change if change.amount >= victims.material else None


def wrong_currency(victims, random):
    """An amount in euros, dollars or kronor is booked as pounds."""
    rate = random.choice([1.17, 1.3, 12.0])
    return _scaled(victims.line(random, rate - 1), rate)


def decimal_slipped(victims, random):
    factor = random.choice([10, 10, 100, 0.1])
    return _scaled(victims.line(random, abs(factor - 1)), factor)


def wrong_account(victims, random):
    line = victims.line(random)
    others = [account for account in victims.accounts if account != line["account"].iloc[0]]
    return Change(line, line.assign(account=str(random.choice(others))), abs(line["amount"].sum()))


def dormant_account(victims, random):
    """A payment made up, in an account that has had none for a year."""
    line = victims.line(random)
    day = line["date"].iloc[0]
    latest = victims.posting_days[victims.posting_days["date"] <= day].groupby("account")["date"].max()
    dormant = latest.index[latest < day - pd.Timedelta(days=365)]
    if dormant.empty:
        return None
    return _added(line.assign(account=str(random.choice(dormant)), counterparty=f"new-{line.index[0]}"))


KINDS = {
    "department silent for a week": lambda v, random: _lost(v.batch(random, v.department_weeks)),
    "whole day doubled": lambda v, random: _added(v.batch(random, v.whole_days)),
    "department's day doubled": lambda v, random: _added(v.batch(random, v.department_days)),
    "department's day lost": lambda v, random: _lost(v.batch(random, v.department_days)),
    "account's day doubled": lambda v, random: _added(v.batch(random, v.account_days)),
    "account's day with signs flipped": lambda v, random: _scaled(v.batch(random, v.account_days), -1),
    "paid twice on one day": lambda v, random: _added(v.line(random)),
    "paid again days later": repeated_later,
    "recurring payment missing": lambda v, random: _lost(v.batch(random, v.recurring), slack=5),
    "decimal slipped": decimal_slipped,
    "sign flipped": lambda v, random: _scaled(v.line(random), -1),
    "wrong account": wrong_account,
    "paid from a dormant account": dormant_account,
}
"""The widest first, since they are the hardest to find room for."""
FOR_FITTING = {
    "account's day posted again days later": lambda v, random: _later(
        v.batch(random, v.account_days), v, random
    )
}
UNFORESEEN = {"digits swapped": digits_swapped, "wrong currency": wrong_currency}
"""No check was written for these, and none is fitted on them."""
EVERY_KIND = KINDS | FOR_FITTING | UNFORESEEN
