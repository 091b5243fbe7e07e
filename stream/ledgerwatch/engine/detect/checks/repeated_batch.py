"""A day on which far more of a group's lines are copies than is usual for it."""

from collections.abc import Iterator

import numpy as np
from scipy.special import betaln

from ledgerwatch.engine.books.day_sums import ECHO_DAYS, Group
from ledgerwatch.engine.books.keys import Ints, Mask, key_of, mix
from ledgerwatch.engine.books.understood import Part
from ledgerwatch.engine.detect import describing
from ledgerwatch.engine.detect.check import Candidates, Check
from ledgerwatch.engine.detect.finding import Finding
from ledgerwatch.engine.detect.scope import Scope
from ledgerwatch.engine.lines import Rows
from ledgerwatch.engine.scoring.scorer import Feature

RECENT_DAYS = 60
STEADINESS = 6.0
"""How closely a day's share of copies keeps to the group's usual share, as a number of lines."""
USUAL_SHARE = 0.03
FEWEST_REPEATS, LEAST_SHARE = 2, 0.25
LINKED_ENTRIES = 50


def find(scope: Scope) -> Iterator[Candidates]:
    for group in scope.feeds:
        sums = scope.day_sums(group)
        for kind in "copies", "echoes":
            repeated, distinct = _shares(kind, sums)
            if len(own := sums[(repeated >= FEWEST_REPEATS) & (repeated >= LEAST_SHARE * distinct)]):
                yield _candidates(scope, group, kind, own, *scope.days_before(group, own, RECENT_DAYS))


def _shares(kind: str, sums: Rows) -> tuple[Ints, Ints]:
    """How many of how many lines were repeated."""
    distinct = np.maximum(sums["count"] - sums["copies"], 1)
    return np.clip(sums[kind], 0, distinct), distinct


def _candidates(scope: Scope, group: Group, kind: str, sums: Rows, past: Rows, exists: Mask) -> Candidates:
    repeated, distinct = _shares(kind, sums)
    past_repeated, past_distinct = (counts * exists for counts in _shares(kind, past))
    usual = (past_repeated.sum(axis=1) + 10 * USUAL_SHARE) / (past_distinct.sum(axis=1) + 10)
    # A beta-binomial for ordinary days, against an even chance of every share.
    a, b, others = STEADINESS * usual, STEADINESS * (1 - usual), distinct - repeated
    rarity = betaln(repeated + 1, others + 1) - betaln(repeated + a, others + b) + betaln(a, b)
    doubled = (others == 0) & ((sums["count"] % 2 == 0) | (kind == "echoes"))
    gross = np.maximum(sums["debits"], sums["debits"] - sums["net"])
    days_before = np.where(exists[:, 0], past["day"][:, 0], 0)
    return Candidates(
        describe=lambda at: _describe(scope, group, kind, sums[at], int(days_before[at])),
        stakes=gross * sums[kind] / sums["count"] * (repeated > 2 * usual * distinct) * exists.any(axis=1),
        currency=sums["currency"],
        day=sums["day"],
        error=mix(sums["key"], sums["day"]),
        features={
            "rare_share": np.clip(rarity, -3, 12),
            "doubled": doubled,
            "days_apart": kind == "echoes",
            "one_account": group == Group.ACCOUNT,
        },
    )


def _describe(scope: Scope, group: Group, kind: str, sums: Rows, day_before: int) -> Finding | None:
    key, day, lines = np.uint64(sums["key"]), int(sums["day"]), scope.memory.lines
    rows = scope.memory.members(group, key, day, day)
    gaps = lines.gap[rows]
    repeats = rows[(gaps == 0) if kind == "copies" else (gaps > 0) & (gaps <= ECHO_DAYS)]
    repeats = repeats[lines.part[repeats] == Part.ORDINARY]
    # One journal that is entered again is a duplicate, however many lines it has.
    if len(repeats) < FEWEST_REPEATS or (lines.journal[repeats[0]] and len(set(lines.entry[repeats])) == 1):
        return None
    original = "another of that day" if kind == "copies" else "one of the days before"
    place = "in" if group in (Group.ACCOUNT, Group.LEDGER) else "of"
    debits, net = lines.amount[repeats].clip(min=0).sum(), lines.amount[repeats].sum()
    summary = (
        f"Lines were repeated, as if a batch was posted twice: {len(repeats):,} of {sums['count']:,} lines "
        f"{place} {describing.group_name(scope, group, rows[0])} each copy {original}, for "
        f"{describing.amount_of(scope, rows[0], max(debits, debits - net))}"
    )
    # A day doubled in one group is another error than one doubled in another, unless they share lines.
    links = [key_of("run", key, day), key_of("run", key, day_before)]
    largest = repeats[np.argsort(-np.abs(lines.amount[repeats]), kind="stable")[:LINKED_ENTRIES]]
    links += describing.entry_links(scope, largest)
    found = {"key": key_of(f"{CHECK.name} {kind} by_{group.name.lower()}", key, day), "open_until": day + 3}
    return describing.on_lines(scope, CHECK.name, repeats, summary, links=links, whole=True, **found)


CHECK = Check(
    name="repeated-batch",
    title="Repeated batch",
    description="Far more of a day's lines are copies than is usual for its department, source or account.",
    advice="See whether an import or a payment run was started twice.",
    of_days=find,
    features=(
        Feature("rare_share", "so large a share of copies is rare there"),
        Feature("doubled", "every line stands exactly twice"),
        Feature("days_apart", "the copies are days apart, as regular payments are", against=True),
        Feature("one_account", "only one account has them", against=True),
    ),
)
