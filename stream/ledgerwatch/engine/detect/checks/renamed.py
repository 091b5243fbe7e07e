"""An account that goes on under a new code.

A new code continues an old one that has fallen silent, if it has about as many lines as the old would have
had, with the same counterparties; or, in a ledger without those, of the same size.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ledgerwatch.engine.detect.checks.finding import (
    Finding,
    key_of,
    on_lines,
    reorganisation_links,
    spoken,
)
from ledgerwatch.engine.detect.checks.ledger import by_account
from ledgerwatch.engine.detect.checks.robust import quantile
from ledgerwatch.engine.detect.checks.scope import Scope
from ledgerwatch.engine.detect.checks.timeline import Keys, Mask, text_key
from ledgerwatch.engine.lines import Rows, series_name, series_of
from ledgerwatch.engine.plan import Plan
from ledgerwatch_models.history import Floats

YOUNG_DAYS, STOPPED_WITHIN = 45, 100
"""Days after and before a new code's first line."""
RECENT, FEWEST_DAYS = 30, 5
RARE = 0.1
"""An old code has stopped once its silence is as rare as this."""
SIZES_ALIKE, LINES_ALIKE = 2.0, 4.0
"""The factors within which the two codes' days and numbers of lines agree."""
SHARED = 0.5
"""Of the new code's lines, those whose counterparty the old one had."""
MOST_NEW = 500
CERTAIN = 99.0


@dataclass(frozen=True)
class Renaming:
    new: int
    old: int
    notice: Finding


@dataclass(frozen=True)
class _Stopped:
    """Accounts that have fallen silent."""

    keys: Keys
    last: Rows
    longest_gap: Floats
    regular: Mask
    lines_a_day: Floats
    usual: Floats


def find(scope: Scope) -> Iterator[Renaming]:
    ledger, today = scope.ledger, scope.today
    timeline, firsts = ledger.sums(by_account), scope.first_days
    firsts = firsts[firsts["day"] > max(today - YOUNG_DAYS, scope.born + STOPPED_WITHIN)]
    # A new code is weighed whenever it is used, and then weekly while the old one's silence grows.
    used = np.isin(firsts["key"], ledger.lines.series[ledger.lines.known == today])
    firsts = firsts[used | ((today - firsts["day"]) % 7 == 3)][:MOST_NEW]
    if not len(firsts) or ledger.originals.coarseness:
        return
    old = _stopped(
        scope, np.unique(timeline.values["key"][timeline.values["day"] > today - 2 * STOPPED_WITHIN])
    )
    free = np.ones(len(old.keys), bool)
    for first in firsts:
        fit = _fit(scope, first, old) * free
        if fit.any():
            at = int(fit.argmax())
            free[at] = False
            yield Renaming(int(first["key"]), int(old.keys[at]), _notice(scope, first, old.last[at]))


def declared(scope: Scope, plan: Plan) -> dict[int, int]:
    """What the accounts file says: the earlier code of each series."""
    if not plan.formerly:
        return {}
    _, examples = np.unique(scope.ledger.lines.currency, return_index=True)
    ledgers = {series_of(scope.text("series", row))[1:] for row in examples.tolist()}
    return {
        text_key(series_name(new, *ledger)): text_key(series_name(old, *ledger))
        for new, old in plan.formerly.items()
        for ledger in ledgers
    }


def first_codes(earlier: Mapping[int, int]) -> dict[int, int]:
    """Follows each chain of codes to its start."""
    firsts = {}
    for new in earlier:
        chain = [new]
        while chain[-1] in earlier and earlier[chain[-1]] not in chain:
            chain.append(earlier[chain[-1]])
        firsts[new] = chain[-1]
    return firsts


def _stopped(scope: Scope, keys: Keys) -> _Stopped:
    past, exists = scope.ledger.sums(by_account).latest(keys, scope.today, RECENT)
    delays = quantile(scope.ledger.lines.known[past["row"]] - past["day"], exists, 0.9)
    ages = (scope.today - delays)[:, None] - past["day"]
    gaps, spanned = np.diff(ages, axis=1), exists[:, 1:]
    longer = (spanned & (gaps > ages[:, :1] + 2 * (gaps > 20))).sum(axis=1)
    # A weekend is a long gap for an account that posts daily, but it does not fall on a Tuesday.
    due_today = (exists & (ages % 7 == 0) & (ages <= 28)).sum(axis=1) == 4
    days = exists.sum(axis=1)
    own = (due_today | (longer <= RARE * days)) & (ages[:, 0] > 0) & (days >= FEWEST_DAYS)
    past, exists, ages, gaps, spanned = (each[own] for each in (past, exists, ages, gaps, spanned))
    longest = quantile(gaps, spanned, 1)
    return _Stopped(
        keys=keys[own],
        last=past[:, 0],
        longest_gap=longest,
        regular=longest <= 3 * quantile(gaps, spanned) + 3,
        lines_a_day=(past["count"] * exists).sum(axis=1) / (quantile(ages, exists, 1) - ages[:, 0] + 1),
        usual=quantile(past["net"], exists),
    )


def _fit(scope: Scope, first: Rows, old: _Stopped) -> Floats:
    """How well the new code continues each old one: 0 for not at all."""
    ledger, lines, born, key = scope.ledger, scope.ledger.lines, int(first["day"]), first["key"][None]
    own = ledger.sums(by_account).between(key, born, scope.today)[0]
    lines_due, silent = old.lines_a_day * (scope.today - old.last["day"]), born - old.last["day"]
    possible = (silent > 0) & (silent <= old.longest_gap + 3) & (old.regular | (len(own) >= 3))
    possible &= (LINES_ALIKE * own["count"].sum() >= lines_due) & (
        own["count"].sum() <= LINES_ALIKE * (lines_due + 1)
    )
    possible &= lines.currency[old.last["row"]] == lines.currency[first["row"]]
    ratios = np.median(own["net"]) / np.where(old.usual == 0, np.inf, old.usual)
    likeness = np.clip(np.minimum(ratios, 1 / np.maximum(ratios, 1e-9)), 0, 1) * possible
    parties = lines.counterparty[ledger.rows(by_account).between(key, born, scope.today)[0]]
    if not parties.any():
        same_source = lines.source[old.last["row"]] == lines.source[first["row"]]
        return np.asarray(likeness * (old.regular & same_source & (likeness > 1 / SIZES_ALIKE)))
    shared = np.zeros(len(likeness))
    for at in np.flatnonzero(likeness).tolist():
        theirs = lines.counterparty[
            ledger.rows(by_account).between(old.keys[at : at + 1], born - 365, born)[0]
        ]
        # One supplier of many, who bills a dozen accounts, shows nothing.
        if len(own) >= 3 or np.isin(theirs, parties).mean() >= SHARED:
            shared[at] = np.isin(parties, theirs).mean()
    return np.asarray((shared + likeness) * (shared >= SHARED))


def notice_key(new: int) -> int:
    return key_of("renamed", np.uint64(new))


def _notice(scope: Scope, first: Rows, last: Rows) -> Finding:
    row, old_row, day = int(first["row"]), int(last["row"]), int(first["day"])
    summary = (
        f"{scope.account(old_row)} seems to go on as {scope.account(row)} since {spoken(day)}. "
        "Unless those lines were miscoded, nothing is wrong"
    )
    return on_lines(
        scope,
        "renamed",
        row,
        CERTAIN,
        summary,
        key=notice_key(int(first["key"])),
        series=[scope.text("series", each) for each in (row, old_row)],
        expected=float(scope.ledger.lines.amount[row]),
        lines=[],
        links=[*reorganisation_links(day), *scope.entries(np.array([row]))],
    )
