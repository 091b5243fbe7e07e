"""A line in an account that its party, department and size do not point to."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ledgerwatch.engine.books.day_sums import Group
from ledgerwatch.engine.books.keys import distinct_in_rows, mix
from ledgerwatch.engine.books.understood import Understood, by_party
from ledgerwatch.engine.detect import describing
from ledgerwatch.engine.detect.check import Candidates, Check
from ledgerwatch.engine.detect.finding import Finding
from ledgerwatch.engine.detect.habits import AccountHabit
from ledgerwatch.engine.detect.scope import Scope
from ledgerwatch.engine.scoring.scorer import Feature
from ledgerwatch_models.history import Floats

RECENT_DAYS = 60


def find(scope: Scope) -> Iterator[Candidates]:
    """Proposes each line whose party is new or nearly new to its account; with no party, its department."""
    memory, named, used_here = scope.memory, scope.lines.party != 0, scope.habit[1].sum(axis=1)
    at = np.flatnonzero(np.where(named, used_here <= 1, scope.lines.department != 0))
    if not len(at):
        return
    account = AccountHabit.of(memory, scope.lines[at])
    of_department = account.count(memory.lines.department[account.past], scope.lines.department[at])
    kept = named[at] | (of_department == 0)
    at, of_department = at[kept], of_department[kept]
    account = replace(account, of_line=account.of_line[kept])
    lines, rows, named = scope.lines[at], scope.rows[at], named[at]
    past, exists = memory.habit(by_party, lines)
    new, accounts = scope.lines, memory.lines.series[past]
    in_entry = np.isin(mix(lines.entry[:, None], accounts), mix(new.entry, new.series))
    elsewhere = exists & named[:, None] & ~in_entry
    # Tax beside the party's usual expense is in no wrong account.
    is_beside_usual = (exists & in_entry).any(axis=1) & (2 * np.abs(lines.amount) < lines.gross)
    parties = distinct_in_rows(memory.lines.party[account.past] * account.exists)[account.of_line]
    in_ledger = _lines_a_day(scope, Group.LEDGER, lines)
    in_account = _lines_a_day(scope, Group.ACCOUNT, lines)
    # A department that is new has had no chance to use the account.
    is_known = (_lines_a_day(scope, Group.DEPARTMENT, lines) > 0) & (lines.department != 0)
    departments = distinct_in_rows(memory.lines.department[account.past] * account.exists)[account.of_line]
    party_accounts = distinct_in_rows(memory.lines.series[past] * elsewhere)
    is_foreign = (of_department == 0) * is_known
    busyness = in_account * scope.size.accounts / (in_ledger + 1e-9)

    def describe(at: int) -> Finding | None:
        row, others = rows[at], past[at][elsewhere[at]]
        if describing.is_settlement(scope, row):
            return None
        series = describing.series_of_rows(scope, rows[at : at + 1])
        reason = "is unlike that account's other lines"
        if len(others):
            commonest = Counter(memory.lines.series[others].tolist()).most_common(1)[0][0]
            usual = others[memory.lines.series[others] == commonest][:1]
            series += describing.series_of_rows(scope, usual)
            reason = f"would usually go to {describing.account_of(scope, usual[0])}"
        summary = f"Wrong account? {describing.phrase(scope, row, lines.amount[at])} {reason}"
        return describing.on_lines(scope, CHECK.name, row, summary, series=series, day=int(lines.known[at]))

    yield Candidates(
        describe=describe,
        stakes=lines.amount * ~is_beside_usual,
        currency=lines.currency,
        day=lines.day,
        error=lines.entry,
        series=lines.series,
        features={
            "party_elsewhere": np.log1p(elsewhere.sum(axis=1)),
            "party_roams": np.log(np.maximum(party_accounts, 1)),
            "used_here": used_here[at] * named,
            "moved": (elsewhere & (memory.lines.amount[past] == lines.amount[:, None])).any(axis=1),
            "department_foreign": is_foreign * np.log1p(account.lines / np.maximum(departments, 1)),
            "odd_size": np.clip(-np.log(account.chance_of_size(lines.amount)), 1, 8),
            "quiet_account": np.clip(-np.log(busyness + 1e-3), -3, 4),
            "settled_parties": np.log((account.lines + 1) / (parties + 1)) * named,
            "reorganised": scope.reorganised(lines.series, lines.day),
        },
    )


def _lines_a_day(scope: Scope, group: Group, lines: Understood) -> Floats:
    past, exists = scope.memory.sums(group).latest(group.keys(lines), lines.day - 1, RECENT_DAYS)
    days = lines.day - np.where(exists, past["day"], lines.day[:, None]).min(axis=1)
    return np.asarray((past["count"] * exists).sum(axis=1) / np.maximum(days, RECENT_DAYS))


CHECK = Check(
    name="wrong-account",
    title="Wrong account",
    description="A line is in an account that its party or department does not use.",
    advice="Read what was bought, and recode the line if it belongs elsewhere.",
    needs=("counterparty", "department", "cost_centre"),
    of_lines=find,
    features=(
        Feature("party_elsewhere", "this party's lines go to another account"),
        Feature("party_roams", "the party uses many accounts", against=True),
        Feature("used_here", "the party has used this account before", against=True),
        Feature("moved", "this very amount has gone to another account"),
        Feature("department_foreign", "the account is another department's"),
        Feature("odd_size", "the amount is unusual for this account"),
        Feature("quiet_account", "the account is seldom used"),
        Feature("settled_parties", "the account seldom has a new party"),
        Feature("reorganised", "many accounts have just been opened", against=True),
    ),
)
