"""An account that goes on under a new code.

A new code continues an old one that has fallen silent, if it has about as many lines as the old would have
had, with the same counterparties; or, in a ledger without those, of the same size.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ledgerwatch.engine.books.day_sums import Group
from ledgerwatch.engine.books.keys import Ints, Keys, Mask, key_of, text_key
from ledgerwatch.engine.books.understood import by_account
from ledgerwatch.engine.detect import describing
from ledgerwatch.engine.detect.check import Check
from ledgerwatch.engine.detect.finding import Finding
from ledgerwatch.engine.detect.robust import quantile
from ledgerwatch.engine.detect.scope import Scope
from ledgerwatch.engine.lines import Rows, series_name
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
    memory, today, sums = scope.memory, scope.today, scope.memory.sums(Group.ACCOUNT)
    firsts = scope.first_days
    firsts = firsts[firsts["day"] > max(today - YOUNG_DAYS, scope.books.born + STOPPED_WITHIN)]
    # A new code is weighed whenever it is used, and then weekly while the old one's silence grows.
    used = np.isin(firsts["key"], memory.lines.series[memory.known_from(today) :])
    if not len(firsts := firsts[used | ((today - firsts["day"]) % 7 == 3)]):
        return
    old = _stopped(scope, np.unique(sums.values["key"][sums.days > today - 2 * STOPPED_WITHIN]))
    free = np.ones(len(old.keys), bool)
    for first in firsts:
        if (fit := _fit(scope, first, old) * free).any():
            at = int(fit.argmax())
            free[at] = False
            yield Renaming(int(first["key"]), int(old.keys[at]), _notice(scope, first, old.last[at]))


def declared(scope: Scope) -> dict[int, int]:
    """What the accounts file says: the earlier code of each series."""
    return {
        text_key(series_name(new, currency)): text_key(series_name(old, currency))
        for currency in scope.books.currencies
        for new, old in scope.plan.formerly.items()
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
    past, exists = scope.memory.sums(Group.ACCOUNT).latest(keys, scope.today, RECENT)
    delays = quantile(past["known"] - past["day"], exists, 0.9)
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
    lines, born = scope.memory.lines, int(first["day"])
    own, _ = scope.memory.sums(Group.ACCOUNT).between(first["key"][None], born, scope.today)
    count, lines_due = own["count"].sum(), old.lines_a_day * (scope.today - old.last["day"])
    silent = born - old.last["day"]
    possible = (silent > 0) & (silent <= old.longest_gap + 3) & (old.regular | (len(own) >= 3))
    possible &= (LINES_ALIKE * count >= lines_due) & (count <= LINES_ALIKE * (lines_due + 1))
    possible &= old.last["currency"] == first["currency"]
    ratios = np.median(own["net"]) / np.where(old.usual == 0, np.inf, old.usual)
    likeness = np.clip(np.minimum(ratios, 1 / np.maximum(ratios, 1e-9)), 0, 1) * possible
    fit, ours = np.zeros(len(likeness)), _rows(scope, first["key"], born)
    for at in np.flatnonzero(likeness).tolist() if len(ours) else ():
        if not len(theirs := _rows(scope, old.keys[at], born - 365)):
            continue
        if not lines.party[ours].any():
            same_source = lines.source[theirs[-1]] == lines.source[ours[0]]
            fit[at] = likeness[at] * (old.regular[at] and same_source and likeness[at] > 1 / SIZES_ALIKE)
        # One supplier of many, who bills a dozen accounts, shows nothing.
        elif len(own) >= 3 or np.isin(lines.party[theirs], lines.party[ours]).mean() >= SHARED:
            shared = np.isin(lines.party[ours], lines.party[theirs]).mean()
            fit[at] = (shared + likeness[at]) * (shared >= SHARED)
    return fit


def _rows(scope: Scope, series: np.uint64 | Keys, since: int) -> Ints:
    rows, _ = scope.memory.rows(by_account).between(np.array([series], np.uint64), since, scope.today)
    return np.asarray(rows[scope.memory.stands(rows)])


def notice_key(new: int) -> int:
    return key_of(CHECK.name, np.uint64(new))


def _notice(scope: Scope, first: Rows, last: Rows) -> Finding:
    day = int(first["day"])
    new, old = _rows(scope, first["key"], day)[:1], _rows(scope, last["key"], day - 365)[-1:]
    summary = (
        f"{scope.text('account', old[0])} seems to go on as "
        f"{scope.text('account', new[0])} since {describing.spoken(day)}. "
        "Unless those lines were miscoded, nothing is wrong"
    )
    return describing.on_lines(
        scope,
        CHECK.name,
        new,
        summary,
        key=notice_key(int(first["key"])),
        series=describing.series_of_rows(scope, new) + describing.series_of_rows(scope, old),
        expected=float(scope.memory.lines.amount[new[0]]),
        lines=[],
        links=[*describing.reorganisation_links(day), *describing.entry_links(scope, new)],
    )


CHECK = Check(
    name="renamed",
    title="Renumbered account",
    description="A new code took over the lines of one that stopped. The new one inherits its history.",
    advice="If the code did change, give the old one as `formerly` in the accounts file.",
)
