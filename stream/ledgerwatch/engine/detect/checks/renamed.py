"""An account that goes on under a new code.

A new code continues an old one that has fallen silent, if it has about as many lines as the old would have
had, with the same counterparties; or, in a ledger without those, of the same size.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ledgerwatch.engine.detect.checks.finding import Finding
from ledgerwatch.engine.detect.checks.ledger import by_account
from ledgerwatch.engine.detect.checks.robust import quantile
from ledgerwatch.engine.detect.checks.scope import Scope, key_of, spoken
from ledgerwatch.engine.detect.checks.timeline import Ints, Keys, Mask, text_key
from ledgerwatch.engine.lines import Rows, series_name, series_of
from ledgerwatch.engine.plan import Plan
from ledgerwatch_models.history import Floats

YOUNG_DAYS, STOPPED_WITHIN = 45, 100
"""Days after and before a new code's first line."""
RECENT, FEWEST_DAYS = 30, 5
RARE = 0.1
"""An old code has stopped once its silence is as rare as this."""
ALIKE = 2.0
"""The factor within which sizes and numbers of lines agree."""
SHARED = 0.5
"""Of the new code's lines, those whose counterparty the old one had."""
MOST_NEW = 500
CERTAIN = 99.0


@dataclass(frozen=True)
class Renaming:
    new: int
    old: int
    notice: Finding


def find(scope: Scope) -> Iterator[Renaming]:
    ledger, today = scope.ledger, scope.today
    timeline = ledger.sums(by_account)
    firsts = timeline.first_values()
    firsts = firsts[firsts["day"] > max(today - YOUNG_DAYS, scope.born + STOPPED_WITHIN)][:MOST_NEW]
    if not len(firsts) or ledger.originals.coarseness:
        return
    recent = timeline.values[timeline.values["day"] > today - YOUNG_DAYS - STOPPED_WITHIN]
    old = np.unique(recent["key"])
    past, exists = timeline.latest(old, today, RECENT)
    delays = quantile(ledger.lines.known[past["row"]] - past["day"], exists, 0.9)
    stopped = _stopped(past, exists, today - delays.astype(int))
    old, past, exists = old[stopped], past[stopped], exists[stopped]
    free = np.ones(len(old), bool)
    for first in firsts:
        fit = _fit(scope, first, old, past, exists) * free
        if fit.any():
            at = int(fit.argmax())
            free[at] = False
            yield Renaming(int(first["key"]), int(old[at]), _notice(scope, first, past[at, 0]))


def declared(scope: Scope, plan: Plan) -> dict[int, int]:
    """What the accounts file says: the earlier code of each series."""
    codes = {name: account.formerly for name, account in plan.accounts.items() if account.formerly}
    if not codes:
        return {}
    _, examples = np.unique(scope.ledger.lines.currency, return_index=True)
    currencies = {series_of(scope.text("series", row)).currency for row in examples.tolist()}
    return {
        text_key(series_name(new, currency)): text_key(series_name(old, currency))
        for new, old in codes.items()
        for currency in currencies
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


def _stopped(past: Rows, exists: Mask, today: Ints) -> Mask:
    gaps, silent = -np.diff(past["day"], axis=1), today - past["day"][:, 0]
    longer = ((gaps > silent[:, None] + 2 * (gaps > 20)) & exists[:, 1:]).sum(axis=1)
    # A weekend is a long gap for an account that posts daily, but it does not fall on a Tuesday.
    due_today = (
        exists & ((today[:, None] - past["day"]) % 7 == 0) & (past["day"] >= today[:, None] - 28)
    ).sum(axis=1) == 4
    rare = due_today | (longer <= RARE * exists.sum(axis=1))
    return np.asarray(rare & (silent > 0) & (exists.sum(axis=1) >= FEWEST_DAYS))


def _fit(scope: Scope, first: Rows, old: Keys, past: Rows, exists: Mask) -> Floats:
    """How well the new code continues each old one: 0 for not at all."""
    ledger, lines, today, born = scope.ledger, scope.ledger.lines, scope.today, int(first["day"])
    last, key = past["day"][:, 0], first["key"][None]
    possible = (last < born) & (last >= born - STOPPED_WITHIN)
    possible &= lines.currency[past["row"][:, 0]] == lines.currency[first["row"]]
    if not possible.any():
        return np.zeros(len(old))
    own = ledger.sums(by_account).between(key, born, today)[0]
    span = last - quantile(past["day"], exists, 0) + 1
    lines_due = (past["count"] * exists).sum(axis=1) / span * (today - last)
    possible &= (2 * ALIKE * own["count"].sum() >= lines_due) & (
        own["count"].sum() <= 2 * ALIKE * (lines_due + 1)
    )
    ratios = (
        np.median(own["net"])
        * quantile(past["net"], exists)
        / np.maximum(quantile(past["net"], exists) ** 2, 1e-12)
    )
    likeness = np.minimum(ratios, 1 / np.maximum(ratios, 1e-9))
    parties = lines.counterparty[ledger.rows(by_account).between(key, born, today)[0]]
    if not parties.any():
        longest = quantile(-np.diff(past["day"], axis=1), exists[:, 1:], 1)
        regular = longest <= 3 * quantile(-np.diff(past["day"], axis=1), exists[:, 1:]) + 3
        regular &= lines.source[past["row"][:, 0]] == lines.source[first["row"]]
        return np.asarray(
            likeness * (possible & regular & (likeness > 1 / ALIKE) & (born - last <= longest + 3))
        )
    shared = np.zeros(len(old))
    for at in np.flatnonzero(possible & (likeness > 0)).tolist():
        theirs = ledger.rows(by_account).between(old[at : at + 1], born - 365, born)[0]
        shared[at] = np.isin(parties, lines.counterparty[theirs]).mean()
    return np.asarray((shared + likeness) * (shared >= SHARED))


def notice_key(new: int) -> int:
    return key_of("renamed", np.uint64(new))


def _notice(scope: Scope, first: Rows, last: Rows) -> Finding:
    row, day = int(first["row"]), int(first["day"])
    summary = (
        f"{scope.account(last['row'])} seems to go on as {scope.account(row)} since {spoken(day)}. "
        "Unless those lines were miscoded, nothing is wrong"
    )
    return scope.finding(
        "renamed",
        row,
        CERTAIN,
        summary,
        key=notice_key(int(first["key"])),
        series=[scope.text("series", each) for each in (row, last["row"])],
        expected=float(scope.ledger.lines.amount[row]),
        lines=[],
        # A chart of accounts is renumbered at once, but each code shows itself only when it is next used.
        links=[
            *(key_of("renamed", day // 7 + week) for week in range(-2, 3)),
            *scope.entries(np.array([row])),
        ],
    )
