"""A line, or an account's whole day, that would be ordinary with debit and credit swapped."""

from collections.abc import Iterator

import numpy as np

from ledgerwatch.engine.books.day_sums import Group
from ledgerwatch.engine.books.keys import Keys, Mask, mix
from ledgerwatch.engine.books.understood import Understood, by_twin, twin_keys
from ledgerwatch.engine.detect import describing
from ledgerwatch.engine.detect.check import Candidates, Check
from ledgerwatch.engine.detect.finding import Finding
from ledgerwatch.engine.detect.habits import AccountHabit, precedents
from ledgerwatch.engine.detect.scope import Scope
from ledgerwatch.engine.scoring.scorer import Feature
from ledgerwatch.wording import side_of
from ledgerwatch_models.history import Floats

FEWEST_LINES = 3
SOME_CREDITS = 0.001
"""Of a ledger's lines."""
RECENT_DAYS = 120
STAKE = 1.4
"""Times its amount. A flip misstates by twice that, but people weigh a line by its own size."""


def of_lines(scope: Scope) -> Iterator[Candidates]:
    """Proposes each line on the side that its party seldom has, or else its account."""
    memory, amounts = scope.memory, scope.lines.amount
    as_posted, swapped = scope.sizes.chance(np.array([amounts, -amounts]))
    past, exists = scope.habit
    same = (exists & (memory.lines.amount[past] * amounts[:, None] > 0)).sum(axis=1)
    other = exists.sum(axis=1) - same
    is_odd = ((swapped > as_posted) | (other >= FEWEST_LINES)) & (3 * same <= other)
    # A journal is swapped as a whole, so one line that is plainly the right way round speaks for all.
    is_odd &= ~np.isin(scope.lines.entry, scope.lines.entry[as_posted > 10 * swapped])
    if not len(at := np.flatnonzero(is_odd)):
        return
    lines, rows, account = scope.lines[at], scope.rows[at], AccountHabit.of(memory, scope.lines[at])
    on_side = account.count(memory.lines.amount[account.past] >= 0, lines.amount >= 0)
    opposites = memory.rows(by_twin).count(twin_keys(lines, -lines.amount), 0, lines.day - 1)

    def describe(at: int) -> Finding | None:
        if _is_payment(scope, rows[at]) or describing.is_settlement(scope, rows[at]):
            return None
        row = describing.telling_line(scope, rows[at])
        amount = float(memory.lines.amount[row])
        summary = (
            f"Debit and credit swapped? {describing.phrase(scope, row)} is a {side_of(amount)}, "
            f"where a {side_of(-amount)} is usual"
        )
        return describing.on_entry(scope, CHECK.name, row, summary, meant=-1)

    yield Candidates(
        describe=describe,
        stakes=STAKE * lines.gross,
        currency=lines.currency,
        day=lines.day,
        error=lines.entry,
        series=lines.series,
        features={
            "fits_swapped": np.minimum(np.log(swapped / as_posted)[at], 6),
            "account_one_sided": np.log((account.lines - on_side + 0.5) / (on_side + 0.5)),
            "mirrors": opposites >= 2,
            "precedents": precedents(memory, lines, lines.amount),
            "set_off": np.minimum(_set_off(scope, lines) / np.abs(lines.amount), 1),
        },
    )


def _is_payment(scope: Scope, row: int) -> bool:
    """Whether its entry pays a liability down, or collects an asset, through the bank."""
    rows = describing.entry_of(scope, row)
    natures = [scope.plan.chart.nature(scope.text("account", one)) for one in rows]
    reduced = (
        nature.role != "bank" and nature.type in ("asset", "liability") and nature.side * amount < 0
        for nature, amount in zip(natures, scope.memory.lines.amount[rows], strict=True)
    )
    return any(nature.role == "bank" for nature in natures) and any(reduced)


def _set_off(scope: Scope, lines: Understood) -> Floats:
    """What each one's party has on the other side that day.

    A list of payments nets its credit notes in that way, if it has any.
    """
    sums = scope.memory.sums(Group.LEDGER).values
    if not SOME_CREDITS < sums["debit_count"].sum() / sums["count"].sum() < 1 - SOME_CREDITS:
        return np.zeros(len(lines))
    day = scope.memory.lines[scope.memory.dated(int(lines.day.min()), int(lines.day.max()))]
    day = day[np.isin(day.party, lines.party)]

    def sides(own: Understood, debit: Mask) -> Keys:
        return mix(np.where(own.party != 0, own.party, own.series), own.day, debit)

    keys = np.concatenate([sides(lines, lines.amount < 0), sides(day, day.amount >= 0)])
    opposite, theirs = np.split(np.unique(keys, return_inverse=True)[1], [len(lines)])
    return np.asarray(np.bincount(theirs, np.abs(day.amount), len(keys))[opposite] * (lines.journal == 0))


def of_days(scope: Scope) -> Iterator[Candidates]:
    """Proposes each day on which most of an account's lines are on the side that it seldom has."""
    sums = scope.day_sums(Group.ACCOUNT)
    on_side = np.where(sums["net"] > 0, sums["debit_count"], sums["count"] - sums["debit_count"])
    chosen = (on_side >= FEWEST_LINES) & (on_side >= 0.75 * sums["count"])
    sums, on_side = sums[chosen], on_side[chosen]
    past, exists = scope.days_before(Group.ACCOUNT, sums, RECENT_DAYS)
    leaning = np.sign(2 * past["debit_count"] - past["count"]) * np.sign(sums["net"])[:, None] * exists
    # A lone credit note is common, so only days of several lines speak for this side.
    same, other = ((leaning > 0) & (past["count"] >= FEWEST_LINES)).sum(axis=1), (leaning < 0).sum(axis=1)
    rare = (other > 2 * (leaning > 0).sum(axis=1)) & (other > 10 * same)
    sums, on_side, same, other = sums[rare], on_side[rare], same[rare], other[rare]

    def describe(at: int) -> Finding | None:
        net, day = float(sums["net"][at]), int(sums["day"][at])
        if not len(rows := scope.memory.members(Group.ACCOUNT, sums["key"][at], day, day)):
            return None
        summary = (
            f"A batch's debits and credits swapped? {on_side[at]:,} lines in "
            f"{describing.account_of(scope, rows[0])} are {side_of(net)}s, of "
            f"{describing.amount_of(scope, rows[0], net)} in all, where {side_of(-net)}s are usual"
        )
        return describing.on_day(scope, CHECK.name, Group.ACCOUNT, sums[at], summary, expected=-net)

    yield Candidates(
        describe=describe,
        stakes=STAKE * sums["net"],
        currency=sums["currency"],
        day=sums["day"],
        error=mix(sums["key"], sums["day"]),
        series=sums["key"],
        features={
            "days_one_sided": np.log((other + 0.5) / (same + 0.5)),
            "many_lines": np.log(on_side - 1),
            "batch": 1,
        },
    )


CHECK = Check(
    name="flipped-sign",
    title="Flipped sign",
    description="A line would be ordinary for its account and party with debit and credit swapped.",
    advice="See whether there is a credit note or refund behind it.",
    of_lines=of_lines,
    of_days=of_days,
    features=(
        Feature("fits_swapped", "the amount is far more usual on the other side"),
        Feature("account_one_sided", "this account's lines are nearly all on the other side"),
        Feature("mirrors", "this very amount keeps coming on the other side"),
        Feature("precedents", "the party has had large lines on this side", against=True),
        Feature(
            "set_off",
            "it is set off against the party's other lines that day",
            against=True,
        ),
        Feature("batch", "refunds come in batches too", against=True),
        Feature("days_one_sided", "the account's days are nearly all on the other side"),
        Feature("many_lines", "many lines are on the wrong side together"),
    ),
)
