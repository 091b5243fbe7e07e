"""A stream is a posting with the earlier ones like it, which may say when the next is due."""

from dataclasses import dataclass, fields

import numpy as np

from ledgerwatch.engine.books.day_sums import DaySums, Group
from ledgerwatch.engine.books.keys import Ints, Keys, Mask, mix
from ledgerwatch.engine.books.memory import FLOORS, HABIT_POSTINGS, LARGE, REGULAR
from ledgerwatch.engine.books.understood import by_pair, by_pair_size, by_twin, size_bins
from ledgerwatch.engine.detect.robust import quantile
from ledgerwatch.engine.detect.scope import Scope
from ledgerwatch_models.history import Floats

RECENT, FEWEST = HABIT_POSTINGS, 5
"""Postings."""
SHORTEST, LONGEST = 5, 95
"""Days between the postings of a stream."""
WATCHED_GAPS = 2.7
"""A stream is watched until the one after the missed one is late too."""
LONGEST_DELAY = 20
ALIKE, NEARLY_EQUAL = 3.0, 1.25
"""Factors within which a posting follows a stream of day totals, and one of a fixed amount."""
NOT_YET = 60_000
_LATER = 12
_LOOK_BACK = int(WATCHED_GAPS * LONGEST) + LONGEST_DELAY


@dataclass(frozen=True)
class Streams:
    pair: Keys
    """Its key in `Group.PAIR`."""
    currency: Keys
    days: Ints
    """(streams, RECENT), latest first."""
    amounts: Floats
    lateness: Ints
    exists: Mask
    fixed: Mask
    """It is of one amount among its party's other lines, and not of their day totals."""
    following: Ints
    """The day by which the next had come in full, or NOT_YET."""
    enough: Floats
    """What "in full" comes to, without its sign."""
    part: Floats
    """How much of it came sooner."""

    def __getitem__(self, chosen: Ints | Mask) -> "Streams":
        return Streams(*(getattr(self, field.name)[chosen] for field in fields(self)))

    @property
    def amount(self) -> Floats:
        return quantile(self.amounts[:, :3], self.exists[:, :3])


def lapsed(scope: Scope) -> Streams | None:
    """The streams whose next posting had not come when it was nearly due, on any of the examined days."""
    postings, found = scope.memory.sums(Group.PAIR), [_of_amounts(scope)]
    # Only a pair that has posted lately can have lapsed.
    pair = np.cumsum(np.diff(postings.keys, prepend=np.uint64(0)) != 0)
    is_recent = np.bincount(pair, postings.days >= scope.days[0] - _LOOK_BACK) > 0
    chosen = np.flatnonzero((is_recent & (np.bincount(pair) >= FEWEST))[pair])
    shares = scope.in_material_lines(postings.values["net"][chosen], postings.values["currency"][chosen])
    found += [_of_days(scope, postings, pair, chosen[shares >= floor]) for floor in FLOORS]
    if not (parts := [part for part in found if part is not None]):
        return None
    return Streams(
        *(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Streams))
    )


def _is_watched(scope: Scope, last: Ints, gap: Floats | Ints, following: Ints) -> Mask:
    regular = (gap >= SHORTEST - 1) & (gap <= LONGEST) & (following - last > gap + 1)
    until = np.minimum(last + WATCHED_GAPS * gap, following) + LONGEST_DELAY
    return np.asarray(regular & (last + gap - 3 <= scope.days[-1]) & (until >= scope.days[0]))


def _of_days(scope: Scope, postings: DaySums, pair: Ints, chosen: Ints) -> Streams | None:
    """Among the `chosen` postings, which are in order of pair and day."""
    keys, days = pair[chosen], postings.days[chosen]
    is_followed = np.append(keys[1:] == keys[:-1], False)
    following = np.where(is_followed, np.roll(days, -1), NOT_YET)
    is_lately = (days >= scope.days[0] - _LOOK_BACK) & (following >= scope.days[0] - LONGEST_DELAY)
    at = np.flatnonzero(is_lately & (following - days > SHORTEST))
    at = at[(at >= FEWEST - 1) & (keys[at] == keys.take(at - FEWEST + 1, mode="clip"))]
    following = following[at]
    gaps = np.sort(-np.diff(days[at[:, None] - np.arange(FEWEST)], axis=1), axis=1)
    at = at[_is_watched(scope, days[at], gaps[:, 1], following) & (gaps[:, 2] <= 2 * gaps[:, 1])]
    if not len(at):
        return None
    earlier = at[:, None] - np.arange(RECENT)
    exists = (earlier >= 0) & (keys[np.maximum(earlier, 0)] == keys[at, None])
    past = postings.values.take(chosen[np.maximum(earlier, 0)])
    last = past[:, 0]
    # It may come smaller, or in parts.
    sizes, (later, came) = np.abs(past["net"]), postings.earliest(last["key"], last["day"] + 1, _LATER)
    enough = np.minimum(sizes[:, 0], quantile(sizes, exists, 0.25)) / ALIKE
    in_full = np.cumsum(np.abs(later["net"]) * came, axis=1) >= enough[:, None]
    in_full[:, -1] = True
    following = np.where(came & in_full, later["day"], NOT_YET).min(axis=1)
    fixed, part = np.zeros(len(at), bool), np.zeros(len(at))
    lateness = past["known"] - past["day"]
    return Streams(
        last["key"],
        last["currency"],
        past["day"],
        past["net"],
        lateness,
        exists,
        fixed,
        following,
        enough,
        part,
    )


def _of_amounts(scope: Scope) -> Streams | None:
    memory, twins = scope.memory, scope.memory.rows(by_twin)
    start = memory.known_from(int(scope.days[0]) - _LOOK_BACK)
    recent = memory.lines[start:]
    rows = start + np.flatnonzero(
        (recent.gap >= SHORTEST) & (recent.gap <= LONGEST) & (recent.share >= LARGE)
    )
    rows = rows[_is_watched(scope, memory.lines.day[rows], memory.lines.gap[rows], np.array(NOT_YET))]
    last = memory.lines[rows[memory.stands(rows)]]
    last = last[scope.in_material_lines(last.amount, last.currency) >= REGULAR]
    each = twins.count(by_twin(last), last.day, last.day)
    unfollowed = twins.count(by_twin(last), last.day + 1, last.day + last.gap + 1) < each
    chosen = unfollowed & (twins.count(by_twin(last), 0, last.day) >= FEWEST)
    if not len(last := last[chosen]):
        return None
    past, exists = twins.latest(by_twin(last), last.day, RECENT)
    exists &= memory.stands(past)
    # Two at once are expected only if two came on the time before as well.
    each = np.minimum(
        each[chosen], np.maximum(twins.count(by_twin(last), last.day - last.gap, last.day - 1), 1)
    )
    exists &= memory.lines.gap[past] != 0
    order = np.argsort(~exists, axis=1, kind="stable")
    past, exists = np.take_along_axis(past, order, axis=1), np.take_along_axis(exists, order, axis=1)
    # Its price may change.
    bins = mix(by_pair(last)[:, None], size_bins(last.amount)[:, None] + np.arange(-1, 2))
    later, came = memory.rows(by_pair_size).earliest(bins, last.day[:, None] + 1, _LATER)
    later, came = later.reshape(len(last), -1), came.reshape(len(last), -1)
    ratios = memory.lines.amount[later] / last.amount[:, None] * came
    is_nearly_equal = np.abs(np.log(ratios + 1e-9)) < np.log(NEARLY_EQUAL)
    came = came & memory.stands(later) & is_nearly_equal
    arrivals = np.sort(np.where(came, memory.lines.day[later], NOT_YET), axis=1)
    following = np.take_along_axis(arrivals, np.minimum(each, arrivals.shape[1])[:, None] - 1, axis=1)[:, 0]
    part = (arrivals < np.minimum(following, last.day + 1.5 * last.gap)[:, None]).sum(axis=1) * last.amount
    days, amounts = memory.lines.day[past], np.repeat((each * last.amount)[:, None], RECENT, axis=1)
    fixed, lateness = np.ones(len(last), bool), memory.lines.known[past] - days
    enough = np.abs(amounts[:, 0]) / NEARLY_EQUAL
    streams = Streams(
        Group.PAIR.keys(last), last.currency, days, amounts, lateness, exists, fixed, following, enough, part
    )
    return streams[exists.sum(axis=1) >= FEWEST]
