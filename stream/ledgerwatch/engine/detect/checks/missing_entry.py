"""Something that recurs, and did not come."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import expit

from ledgerwatch.engine.detect.checks.amounts import by_pair_size
from ledgerwatch.engine.detect.checks.finding import (
    Finding,
    absence,
    key_of,
    spoken,
)
from ledgerwatch.engine.detect.checks.robust import quantile
from ledgerwatch.engine.detect.checks.scope import Scope
from ledgerwatch.engine.detect.checks.streams import (
    ALIKE,
    LONGEST_DELAY,
    NEVER,
    RECENT,
    Streams,
    streams_ending_in,
)
from ledgerwatch.engine.detect.checks.timeline import Ints, Mask
from ledgerwatch_models.history import Floats

SHORTEST, LONGEST = 5, 95
"""Days between the postings of a stream."""
SKIPPED = 1.6
"""Usual gaps after the last posting. What comes later is the next one, and not a late one."""
ENDS, TARDY = 0.5, 4.0
"""Any stream may end, or be late for once: as if so many of its gaps had shown it."""
WEIGHTS = 0.93 ** np.arange(RECENT - 1)
"""Of its gaps, latest first."""
ODDS = 70.0
"""Few lines recur, so a mistake that befalls one that does is likelier to befall this one."""


@dataclass(frozen=True)
class _Schedules:
    clock: Ints
    """Index into `_clocks`: the one by which its gaps are more even."""
    gaps: Floats
    usual: Floats
    spread: Floats
    exact: Mask
    """It has always come on the same day of the month."""
    leeway: Floats
    final: Ints
    """The day by which it has been skipped."""


def find(scope: Scope) -> Iterator[Finding]:
    if not len(rows := _unfollowed(scope)):
        return
    streams = streams_ending_in(scope.ledger, rows)
    schedules, last = _schedules(scope, streams), streams.days[:, 0]
    ended = np.minimum(schedules.final, streams.following - 1)
    through = np.minimum(ended, np.minimum(scope.today - streams.delay, scope.last_day))
    days = np.where(through < ended, scope.today, through + streams.delay)
    final_evidence, evidence = (_evidence(streams, schedules, day) for day in (schedules.final, through))
    only_late = streams.following <= schedules.final

    awaited = ~only_late & (through < schedules.final)
    awaited &= scope.is_notable(final_evidence, streams.amount, streams.rows)
    soonest = (last + schedules.usual - 3).astype(np.int32)
    np.minimum.at(scope.ledger.asleep, streams.rows[awaited], soonest[awaited])

    due = np.isin(days, scope.days) & (~only_late | scope.replaying)
    notable = scope.notable(np.where(due, evidence, -np.inf), streams.amount, streams.rows)
    best = {streams.rows[at]: (at, surprise) for at, surprise in sorted(notable, key=lambda pair: pair[1])}
    for at, surprise in best.values():
        yield _describe(scope, streams, schedules, at, (int(through[at]), int(days[at])), surprise)


def missing_links(scope: Scope, row: int, due: int) -> list[int]:
    """What came together last time goes missing together: one payment run, or one journal."""
    entry = np.uint64(scope.entries(np.array([row]))[0])
    return [key_of("run", scope.ledger.lines.day[row], due), key_of("missing", entry)]


def _unfollowed(scope: Scope) -> Ints:
    """Recent lines that none of their size has followed."""
    ledger, lines, first, last = scope.ledger, scope.ledger.lines, int(scope.days[0]), int(scope.days[-1])
    earliest = first - int(SKIPPED * LONGEST) - LONGEST_DELAY
    awake = np.flatnonzero((ledger.asleep <= last) & (lines.day >= earliest) & (lines.day <= last - SHORTEST))
    seen = ledger.asleep[awake] > 0
    rows = np.sort(np.concatenate([scope.worth_examining(awake[~seen]), awake[seen]]))
    ledger.asleep[awake] = NEVER
    rows = rows[np.abs(lines.amount[rows]) > ALIKE * ledger.originals.cut]
    latest = lines.take(rows)
    waited = np.maximum(first - LONGEST_DELAY * (latest.known > latest.day), latest.day + SHORTEST - 1)
    return np.asarray(
        rows[ledger.rows(by_pair_size).count(by_pair_size(latest), latest.day + 1, waited) == 0]
    )


@cache
def _clocks() -> Ints:
    """Time in days; and in months of thirty days, by which a month-end is always on time."""
    days = np.arange(NEVER + 1)
    dates = days.astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    within = np.where((dates + 1).astype("datetime64[M]") > months, 29, (dates - months).astype(int))
    return np.array([days, 30 * months.astype(int) + np.minimum(within, 29)])


def _schedules(scope: Scope, streams: Streams) -> _Schedules:
    spanned, last = streams.exists[:, 1:], streams.days[:, 0]
    both = -np.diff(_clocks()[:, streams.days], axis=-1).astype(float)
    usuals = quantile(both, np.broadcast_to(spanned, both.shape))
    spreads = quantile(np.abs(both - usuals[..., None]), np.broadcast_to(spanned, both.shape), 0.75)
    clock, each = ((usuals[0] >= 25) & (spreads[1] < spreads[0])).astype(int), np.arange(len(last))
    gaps, usual = both[clock, each], usuals[clock, each]
    exact = ((gaps == usual[:, None]) | ~spanned).all(axis=1) & (clock == 1)
    # One that came early puts off the next, and so may a holiday.
    early = np.maximum(usual - gaps[:, 0], 0) / 2
    holiday = scope.during_events(last + usual.astype(int), holidays_only=True, margin=2)
    final = last + np.ceil(SKIPPED * usual + early).astype(int)
    return _Schedules(
        clock, gaps, usual, spreads[clock, each], exact, early + ~exact * (1 + 2 * holiday), final
    )


def _evidence(streams: Streams, schedules: _Schedules, through: Ints) -> Floats:
    """If nothing has come up to this day."""
    clocks, spanned, usual, spread = _clocks(), streams.exists[:, 1:], schedules.usual, schedules.spread
    waited = clocks[schedules.clock, through + 1] - clocks[schedules.clock, streams.days[:, 0]]
    waited = waited - schedules.leeway
    longer = expit((schedules.gaps - waited[:, None]) / (0.25 + spread[:, None] / 4)) * spanned
    tardy = TARDY * ~schedules.exact * np.exp(-np.maximum(waited - usual, 0) / (0.2 * usual + 1))
    ended = ENDS * (1 + 3 * streams.unsteadiness + 5 * spread / np.maximum(usual, 1))
    chance = ((longer * WEIGHTS).sum(axis=1) + tardy + ended) / ((spanned * WEIGHTS).sum(axis=1) + 1)
    overdue = (usual >= SHORTEST) & (usual <= LONGEST) & (waited > usual)
    return np.where(overdue, np.log(ODDS * np.clip(usual, 1, 30) / 30 / chance), -np.inf)


def _describe(
    scope: Scope, streams: Streams, schedules: _Schedules, at: int, when: tuple[int, int], surprise: float
) -> Finding:
    through, day = when
    row, last, usual = int(streams.rows[at]), int(streams.days[at, 0]), schedules.usual[at]
    clock, gaps = _clocks()[schedules.clock[at]], np.sort(schedules.gaps[at][streams.exists[at, 1:]])
    likely = gaps[[len(gaps) // 10, -1 - len(gaps) // 10]].clip(usual / 2, SKIPPED * usual).astype(int)
    start, end = np.minimum(clock.searchsorted(clock[last] + likely, side="right") - 1, through).tolist()
    party = scope.text("counterparty", row)
    due = f"on {spoken(start)}" if start == end else f"between {spoken(start)} and {spoken(end)}"
    summary = (
        f"A regular entry may be missing: about {streams.amount[at]:,.2f}{f' for {party}' if party else ''} "
        f"in {scope.account(row)} was due {due}. It last came on {spoken(last)}"
    )
    rows = np.array([row])
    return absence(
        scope,
        "missing-entry",
        rows,
        surprise,
        summary,
        key=key_of("missing-entry", scope.ledger.lines.identity[row]),
        day=day,
        start=start,
        end=end,
        expected=float(streams.amount[at]),
        series=scope.with_other_sides(row),
        links=[*missing_links(scope, row, start), *scope.party_links(rows, np.arange(start - 3, end + 4))],
        provisional=bool(through < schedules.final[at]),
        open_until=day,
    )
