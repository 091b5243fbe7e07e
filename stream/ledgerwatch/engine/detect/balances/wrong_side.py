"""An asset stands in credit, or a liability in debit."""

from collections.abc import Iterable
from decimal import Decimal

import numpy as np
from msgspec.structs import replace

from ledgerwatch.engine.detect.balances.items import Item
from ledgerwatch.engine.detect.balances.problems import Problem, in_words, problem_of
from ledgerwatch.engine.detect.balances.watched import Setting
from ledgerwatch.engine.detect.check import Check
from ledgerwatch.wording import side_of
from ledgerwatch_models.history import Floats

CHECK = Check(
    name="wrong-side",
    title="Balance on the wrong side",
    description="An asset has stayed in credit, or a liability in debit.",
    advice="Look for an entry that is missing or posted twice. If there is none, reclassify the balance.",
    needs=("opening-balance",),
)
PATIENCE_DAYS, PATIENCE_IF_MATERIAL = 14, 3
"""A release may well come some days before the invoice that it is of."""
REPEAT_DAYS = 7
"""An overdrawn bank changes daily, and is said again only so often."""
_HABITUAL = 0.25
"""An account that has ended this share of months on the wrong side is one that swings, like an overdraft."""


def is_steady(month_ends: Floats, trivial: float, trusted: bool) -> bool:
    """Whether it kept to its side before it last went wrong. One that is not `trusted` must have shown it.

    The latest month-end is first, and its own side is positive.
    """
    signed = month_ends[::-1]
    not_wrong = np.flatnonzero(signed > -trivial)
    earlier = signed[: not_wrong[-1] + 1] if len(not_wrong) else signed[:0]
    swings = (earlier <= -trivial).sum() > max(1, _HABITUAL * len(earlier))
    return not swings and (trusted or bool((earlier > 0).any()))


def is_due(balance: Decimal, first: int, material: bool, setting: Setting) -> bool:
    """Whether to say it now, for the first time or again."""
    if said := setting.said(CHECK, setting.series):
        return Decimal(said.actual) != balance and said.day + REPEAT_DAYS <= setting.today
    return first + setting.late + (PATIENCE_IF_MATERIAL if material else PATIENCE_DAYS) <= setting.today


def since(balance: Decimal, latest_first: Iterable[Item], setting: Setting) -> int:
    """The day on which the balance came to the side that it is on."""
    before = balance
    for item in latest_first:
        before -= item.amount
        if before * balance <= 0:
            return item.day
    return setting.began


def problem(balance: Decimal, first: int, latest_first: Iterable[Item], setting: Setting) -> Problem:
    """Its items are the latest days' postings on that side, as many as make up the balance."""
    items, left = [], balance
    for item in (item for item in latest_first if item.amount * balance > 0):
        items.append(replace(item, amount=min(item.amount, left, key=abs)))
        if not (left := left - items[-1].amount):
            break
    else:
        items.append(Item(setting.began - 1, left, reference="opening balance"))
    summary = (
        f"{'An asset' if setting.side > 0 else 'A liability'} is in {side_of(balance)}: {setting.title}, "
        f"by {setting.money(balance)}. It has been on that side since {in_words(first)}."
    )
    return problem_of(
        CHECK, setting.series, [setting.series], summary, items[::-1], setting.today, start=first
    )
