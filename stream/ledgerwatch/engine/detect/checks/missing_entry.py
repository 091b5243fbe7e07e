"""Something that recurs, and did not come.

A posting and the earlier ones like it are a stream, whose gaps say when the next is due.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import expit

from ledgerwatch.engine.detect.checks.amounts import by_pair_size
from ledgerwatch.engine.detect.checks.columns import Columns
from ledgerwatch.engine.detect.checks.finding import Finding
from ledgerwatch.engine.detect.checks.ledger import Grouping, by_pair, size_bins
from ledgerwatch.engine.detect.checks.robust import quantile
from ledgerwatch.engine.detect.checks.scope import Scope, key_of, spoken
from ledgerwatch.engine.detect.checks.timeline import Ints, Keys, Mask, mix
from ledgerwatch_models.history import Floats

RECENT = 26
FEWEST_GAPS = 4
SHORTEST, LONGEST = 5, 95
"""Days between the postings of a stream."""
SKIPPED = 1.6
"""Usual gaps after the last posting. What comes later is the next one, and not a late one."""
ALIKE = 3.0
"""Amounts within this factor are of one stream."""
ENDS = 0.5
"""Any stream may end: as if so many of its gaps had been endless."""
ODDS = 40.0
FADING = 0.93
TARDY = 2.0
"""Few lines recur, so a mistake that befalls one that does is likelier to befall this one."""
LONGEST_DELAY = 20
NEVER = 60_000


def by_pair_side(lines: Columns) -> Keys:
    return mix(by_pair(lines), lines.debit)


def by_account_side(lines: Columns) -> Keys:
    return mix(lines.series, lines.debit)


@dataclass(frozen=True)
class _Streams:
    rows: Ints
    """Of each one's latest line."""
    days: Ints
    """(streams, RECENT), latest first."""
    exists: Mask
    amount: Floats
    unsteadiness: Floats
    delay: Floats
    """Days by which its lines are known after they are dated."""
    following: Ints
    """The day of the next one, or NEVER."""


def find(scope: Scope) -> Iterator[Finding]:
    ledger, lines = scope.ledger, scope.ledger.lines
    first, last = int(scope.days[0]), int(scope.days[-1])
    near = (lines.day >= first - SKIPPED * LONGEST - LONGEST_DELAY) & (lines.day <= last - SHORTEST)
    unseen = np.flatnonzero(near & (ledger.asleep == 0))
    rows = np.concatenate(
        [scope.worth_examining(unseen), np.flatnonzero(near & (ledger.asleep > 0) & (ledger.asleep <= last))]
    )
    ledger.asleep[unseen] = ledger.asleep[rows] = NEVER
    rows = np.sort(rows[np.abs(lines.amount[rows]) > ALIKE * ledger.originals.cut])
    latest = lines.take(rows)
    waited = np.maximum(first - LONGEST_DELAY * (latest.known > latest.day), latest.day + SHORTEST - 1)
    rows = rows[ledger.rows(by_pair_size).count(by_pair_size(latest), latest.day + 1, waited) == 0]
    if not len(rows):
        return
    found: dict[int, Finding] = {}
    for streams in (
        _of_lines(scope, rows),
        _of_sums(scope, rows, by_pair_side),
        _of_sums(scope, rows, by_account_side),
    ):
        for finding in _overdue(scope, streams):
            if finding.key not in found or finding.surprise > found[finding.key].surprise:
                found[finding.key] = finding
    yield from found.values()


def _of_lines(scope: Scope, rows: Ints) -> _Streams:
    """Lines of one size, for a counterparty that is paid for other things too."""
    lines, last, timeline = scope.ledger.lines, scope.ledger.lines.take(rows), scope.ledger.rows(by_pair_size)
    past, exists = timeline.latest(by_pair_size(last), last.day, RECENT)
    exists &= np.abs(lines.amount[past] / last.amount[:, None] - 1) < 0.06
    exists[:, 1:] &= ~exists[:, :-1] | (lines.day[past[:, 1:]] != lines.day[past[:, :-1]])
    neighbours = mix(by_pair(last)[:, None], size_bins(last.amount)[:, None] + np.arange(-1, 2))
    later, came = timeline.earliest(neighbours, last.day[:, None] + 1, 1)
    following = np.where(came, lines.day[later], NEVER).min(axis=(1, 2), initial=NEVER)
    return _streams(scope, rows, past, lines.amount[past], exists, following)


def _of_sums(scope: Scope, rows: Ints, grouping: Grouping) -> _Streams:
    last, timeline = scope.ledger.lines.take(rows), scope.ledger.sums(grouping)
    keys = grouping(last)
    largest = timeline.latest(keys, last.day, 1)[0][:, 0]["row"] == rows
    steady = timeline.count(keys, last.day - 60, last.day) <= 30
    rows, keys, days = rows[largest & steady], keys[largest & steady], last.day[largest & steady]
    (past, exists), (later, came) = timeline.latest(keys, days, RECENT), timeline.earliest(keys, days + 1, 12)
    size = np.abs(past["net"][:, :1])
    exists &= (ALIKE * np.abs(past["net"]) > size) & (np.abs(past["net"]) < ALIKE * size)
    usual = quantile(np.abs(past["net"]), exists, 0.25)[:, None]
    enough = ALIKE * np.cumsum(np.abs(later["net"]) * came, axis=1) > np.minimum(size, usual)
    enough[:, -1] = True
    following = np.where(came & enough, later["day"], NEVER).min(axis=1, initial=NEVER)
    return _streams(scope, rows, past["row"], past["net"], exists, following)


def _streams(
    scope: Scope, rows: Ints, past: Ints, amounts: Floats, exists: Mask, following: Ints
) -> _Streams:
    kept = (exists.sum(axis=1) > FEWEST_GAPS) & (following > scope.days[0] - LONGEST_DELAY)
    order = np.argsort(~exists[kept], axis=1, kind="stable")
    past, amounts, exists = (
        np.take_along_axis(each[kept], order, axis=1) for each in (past, amounts, exists)
    )
    lines = scope.ledger.lines
    delay = quantile(lines.known[past] - lines.day[past], exists, 0.95).clip(0, LONGEST_DELAY)
    amount = quantile(amounts[:, :3], exists[:, :3])
    unsteadiness = quantile(np.abs(np.diff(np.log(np.abs(amounts[:, :9]) + 1e-9))), exists[:, 1:9], 0.6)
    return _Streams(rows[kept], lines.day[past], exists, amount, unsteadiness, delay, following[kept])


@lru_cache(maxsize=1)
def _clocks() -> Ints:
    """Time in days; and in months of thirty days, by which a month-end is always on time."""
    days = np.arange(NEVER + 1)
    dates = days.astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    within = np.where((dates + 1).astype("datetime64[M]") > months, 29, (dates - months).astype(int))
    return np.array([days, 30 * months.astype(int) + np.minimum(within, 29)])


def _overdue(scope: Scope, streams: _Streams) -> Iterator[Finding]:
    clocks, spanned, last = _clocks(), streams.exists[:, 1:], streams.days[:, 0]
    both = -np.diff(clocks[:, streams.days], axis=-1).astype(float)
    usuals = quantile(both, np.broadcast_to(spanned, both.shape))
    spreads = quantile(np.abs(both - usuals[..., None]), np.broadcast_to(spanned, both.shape), 0.75)
    clock, each = ((usuals[0] >= 25) & (spreads[1] < spreads[0])).astype(int), np.arange(len(last))
    gaps, usual, spread = both[clock, each], usuals[clock, each], spreads[clock, each]

    # One that came early puts off the next by as much.
    early = np.maximum(usual - gaps[:, 0], 0)
    final = last + np.ceil(SKIPPED * usual + early / 2).astype(int)
    through = np.minimum(np.minimum(final, streams.following - 1), scope.today - streams.delay.astype(int))
    day = np.minimum(through + streams.delay.astype(int), scope.today)
    exact = ((gaps == usual[:, None]) | ~spanned).all(axis=1) & (clock == 1)
    grace = ~exact * (1 + 2 * scope.during_events(last + usual.astype(int), holidays_only=True, margin=2))
    waited = clocks[clock, through + 1] - clocks[clock, last] - early / 2 - grace
    longer = expit((gaps - waited[:, None]) / (0.25 + spread[:, None] / 4)) * spanned
    weights = FADING ** np.arange(RECENT - 1)
    tardy = TARDY * ~exact * np.exp(-np.maximum(waited - usual, 0) / (0.15 * usual + 1))
    chance = (longer @ weights + tardy + ENDS * (1 + 8 * streams.unsteadiness)) / (spanned @ weights + 1)
    evidence = np.log(ODDS * np.clip(usual, 1, 30) / 30 / chance)

    late = streams.following <= final
    recurs = (usual >= SHORTEST) & (usual <= LONGEST)
    awaited = recurs & ~late & (through < final)
    np.minimum.at(scope.ledger.asleep, streams.rows[awaited], (last + usual - 3)[awaited].astype(np.int32))
    due = recurs & (waited > usual) & np.isin(day, scope.days)
    due &= ~late | scope.replaying
    for at, surprise in scope.notable(np.where(due, evidence, -np.inf), streams.amount, streams.rows):
        own = gaps[at][spanned[at]]
        window = clocks[clock[at], last[at]] + np.quantile(own, [0.1, 0.9]).clip(
            usual[at] / 2, SKIPPED * usual[at]
        )
        start, end = (clocks[clock[at]].searchsorted(np.round(window), side="right") - 1).tolist()
        yield _describe(
            scope,
            streams,
            at,
            surprise,
            min(start, int(through[at])),
            min(end, int(through[at])),
            day=int(day[at]),
            provisional=bool(through[at] < final[at]),
            open_until=int(day[at]),
        )


def _describe(
    scope: Scope, streams: _Streams, at: int, surprise: float, start: int, end: int, **given
) -> Finding:
    row, lines = int(streams.rows[at]), scope.ledger.lines
    party, last, times = scope.text("counterparty", row), int(lines.day[row]), streams.exists[at].sum()
    when = f"on {spoken(start)}" if start == end else f"between {spoken(start)} and {spoken(end)}"
    summary = (
        f"A regular entry may be missing: about {streams.amount[at]:,.2f}{f' for {party}' if party else ''} "
        f"in {scope.account(row)} was due {when}. It came {times} times before, last on {spoken(last)}"
    )
    rows = np.array([row])
    links = [*missing_links(scope, row, start), *scope.party_links(rows, np.arange(start - 3, end + 4))]
    key = key_of("missing-entry", lines.identity[row])
    expected = float(streams.amount[at])
    return scope.absence(
        "missing-entry",
        rows,
        surprise,
        summary,
        key=key,
        start=start,
        end=end,
        expected=expected,
        links=links,
        series=scope.with_other_sides(row),
        **given,
    )


def missing_links(scope: Scope, row: int, due: int) -> list[int]:
    """What came together last time goes missing together: one journal, or one payment run."""
    return [
        key_of("run", scope.ledger.lines.day[row], due),
        key_of("missing", np.uint64(scope.entries(np.array([row]))[0])),
    ]
