"""Something that recurs, and did not come."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from ledgerwatch.engine import money
from ledgerwatch.engine.books.day_sums import Group
from ledgerwatch.engine.books.keys import Ints, Mask, key_of, mix
from ledgerwatch.engine.books.parties import RESPELT, likeness
from ledgerwatch.engine.books.understood import Part, by_account, by_pair
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.detect import describing
from ledgerwatch.engine.detect.check import Candidates, Check
from ledgerwatch.engine.detect.finding import Awaited, Finding
from ledgerwatch.engine.detect.robust import quantile
from ledgerwatch.engine.detect.scope import Scope
from ledgerwatch.engine.detect.streams import (
    LONGEST,
    LONGEST_DELAY,
    NEARLY_EQUAL,
    NOT_YET,
    RECENT,
    SHORTEST,
    WATCHED_GAPS,
    Streams,
    lapsed,
)
from ledgerwatch.engine.scoring.scorer import Feature, probability
from ledgerwatch.wording import on_days
from ledgerwatch_models.history import Floats

SKIPPED = 1.6
"""Usual gaps after the last posting. What comes later is the next one, and not a late one."""
CAUGHT_UP = 1.6
"""Times the usual amount. A next posting as large as this makes up for the missed one."""
WEIGHTS = 0.93 ** np.arange(RECENT - 1)
"""Of its gaps, latest first."""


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


def find(scope: Scope) -> Iterator[Candidates]:
    """Proposes a stream on each day from when it is late until it is skipped, and again when it resumes."""
    if (streams := lapsed(scope)) is None:
        return
    schedules, last = _schedules(scope, streams), streams.days[:, 0]
    delay = quantile(streams.lateness.astype(float), streams.exists, 0.95).clip(0, LONGEST_DELAY).astype(int)
    through = np.minimum(scope.days - delay[:, None], scope.last_day)
    waited = _clocks()[schedules.clock[:, None], through + 1] - _clocks()[schedules.clock, last][:, None]
    overdue = waited - (schedules.leeway + schedules.usual)[:, None]
    following, final = streams.following[:, None], schedules.final[:, None]
    waiting = (overdue > 0) & (through <= final) & (through < following)
    watched_until = (last + WATCHED_GAPS * schedules.usual)[:, None]
    resumed = (through == following) & (following > final) & (following <= watched_until)
    regular = (schedules.usual >= SHORTEST) & (schedules.usual <= LONGEST)
    # In a replay, one that was only late is weighed as it was while it was awaited. Otherwise it has come.
    unanswered = (streams.following > schedules.final) | scope.is_replay
    at, when = np.nonzero((waiting | resumed) & (regular & unanswered)[:, None])
    if not len(at):
        return
    own, spanned = streams[at], streams.exists[at, 1:]
    usual, spread = schedules.usual[at], schedules.spread[at]
    resumed, through = resumed[at, when], through[at, when]
    gap_so_far = usual + np.minimum(overdue[at, when], (SKIPPED - 1) * usual)
    blur = 0.25 + spread / 4
    as_long = probability((schedules.gaps[at] - gap_so_far[:, None]) / blur[:, None]) * spanned
    chance_so_late = ((as_long * WEIGHTS).sum(axis=1) + 0.3) / ((spanned * WEIGHTS).sum(axis=1) + 1)
    changes = np.abs(np.diff(np.log(np.abs(own.amounts[:, :9]) + 1e-9)))
    postings = scope.memory.sums(Group.PAIR)
    next_amount = postings.earliest(own.pair, own.following, 1)[0]["net"][:, 0]
    caught_up = resumed & ~own.fixed & (next_amount / own.amount >= CAUGHT_UP)

    def describe(one: int) -> Finding | None:
        return _describe(scope, streams, schedules, int(at[one]), int(through[one]))

    yield Candidates(
        describe=describe,
        stakes=(own.amount - own.part) * ~caught_up,
        currency=own.currency,
        day=own.days[:, 0] + usual.astype(int),
        error=mix(own.pair, own.days[:, 0]),
        features={
            "never_so_late": -np.log(chance_so_late),
            "same_day": schedules.exact[at],
            "uneven": np.minimum(spread / usual, 1),
            "varies": np.minimum(quantile(changes, spanned[:, :8], 0.6), 1),
            "seldom": np.log(np.minimum(usual, 30)),
            "resumed": resumed,
        },
    )


@cache
def _clocks() -> Ints:
    """Time in days; and in months of thirty days, by which a month-end is always on time."""
    days = np.arange(NOT_YET + 1)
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
    leeway = early + ~exact * (1 + 2 * holiday)
    return _Schedules(clock, gaps, usual, spreads[clock, each], exact, leeway, final)


def _describe(scope: Scope, streams: Streams, schedules: _Schedules, at: int, through: int) -> Finding | None:
    memory, last, usual = scope.memory, int(streams.days[at, 0]), schedules.usual[at]
    amount, part = float(streams[np.array([at])].amount[0]), float(streams.part[at])
    if not len(rows := memory.members(Group.PAIR, streams.pair[at], last, last)):
        return None
    row = int(rows[np.abs(memory.lines.amount[rows] - amount).argmin()])
    links = []
    if memory.lines.part[row] == Part.REVERSAL:
        # A reversal is due only of what was accrued, and is of that amount.
        if (accrual := _unreversed(scope, row)) is None:
            return None
        amount = -float(memory.lines.amount[accrual])
        links = describing.entry_links(scope, np.array([accrual]))
    if _is_respelt(scope, row, amount):
        return None
    clock, gaps = _clocks()[schedules.clock[at]], np.sort(schedules.gaps[at][streams.exists[at, 1:]])
    likely = gaps[[len(gaps) // 10, -1 - len(gaps) // 10]].clip(usual / 2, SKIPPED * usual).astype(int)
    start, end = np.minimum(clock.searchsorted(clock[last] + likely, side="right") - 1, through).tolist()
    # Where the stream is of whole entries, it is told as they are.
    told, scale = row, 1.0
    if streams.fixed[at] or len(rows) == 1:
        told = describing.telling_line(scope, row)
        scale = float(np.sign(memory.lines.amount[told]) * memory.lines.gross[row] / memory.lines.amount[row])
    missing = describing.phrase(scope, told, scale * (amount - part))
    summary = (
        f"A regular entry may be missing: about {missing} was due "
        f"{on_days(to_date(start), to_date(end))}. It last came on {describing.spoken(last)}"
    )
    size, final = abs(float(memory.lines.amount[row])), int(schedules.final[at])
    sizes = (size / NEARLY_EQUAL, size * NEARLY_EQUAL) if streams.fixed[at] else (0.0, np.inf)
    own, entry = np.array([row]), describing.entry_of(scope, row)
    links = describing.missing_links(scope, row, start) + links
    if memory.lines.party[row]:
        links += describing.party_links(scope, own, np.arange(start - 3, end + 4))
    series = describing.series_of_rows(scope, np.array([told])) + describing.series_of_rows(scope, entry)
    return describing.absence(
        scope,
        CHECK.name,
        own,
        summary,
        key=key_of(CHECK.name, streams.pair[at], last),
        day=scope.today,
        start=start,
        end=end,
        actual=money.estimate(scale * part),
        expected=round(scale * amount, 2),
        series=list(dict.fromkeys(series)),
        links=links,
        awaited=Awaited(int(streams.pair[at]), last, final, abs(amount), *sizes, float(streams.enough[at])),
        open_until=final,
    )


def _since(scope: Scope, row: int) -> Ints:
    """The lines of its account that are dated after it."""
    memory, line = scope.memory, scope.memory.lines[row : row + 1]
    rows, _ = memory.rows(by_account).between(line.series, line.day, scope.today)
    return np.asarray(rows[memory.stands(rows) & (memory.lines.day[rows] > line.day)])


def _unreversed(scope: Scope, reversal: int) -> int | None:
    lines, rows = scope.memory.lines, _since(scope, reversal)
    rows = rows[(lines.part[rows] == Part.ORDINARY) & (lines.party[rows] == lines.party[reversal])]
    rows = rows[lines.amount[rows] * lines.amount[reversal] < 0]
    return int(rows[np.abs(lines.amount[rows] + lines.amount[reversal]).argmin()]) if len(rows) else None


def _is_respelt(scope: Scope, row: int, amount: float) -> bool:
    """Whether a name that is new to the account has brought it: the same amount, or nearly the same name."""
    memory, rows = scope.memory, _since(scope, row)
    ratios = memory.lines.amount[rows] / amount
    rows = rows[(ratios > 0.5) & (ratios < 2)]
    earlier = memory.rows(by_pair).count(by_pair(memory.lines[rows]), 0, memory.lines.known[row])
    if not len(rows := rows[earlier == 0]):
        return False
    names = memory.text["counterparty"].gather([row, *rows.tolist()]).str.to_lowercase()
    alike = likeness(names[1:], pl.Series([names[0]] * len(rows))).to_numpy()
    is_equal = memory.lines.amount[rows] == memory.lines.amount[row]
    return bool(((alike > RESPELT) | (is_equal & (alike > 0.5))).any())


CHECK = Check(
    name="missing-entry",
    title="Missing entry",
    description="Something that recurs, such as a rent, payroll, accrual or reversal, did not come.",
    advice="Ask whether it has ended, or is still to be posted.",
    of_days=find,
    features=(
        Feature("never_so_late", "it has never been so late"),
        Feature("same_day", "it has always come on the same day of the month"),
        Feature("uneven", "its gaps are uneven", against=True),
        Feature("varies", "its amount varies", against=True),
        Feature("seldom", "it comes monthly or less often"),
        Feature("resumed", "the next one has come, and has not made up for it"),
    ),
)
