"""Takes exports in their order, and keeps the rows that count: for each day, a block from each source."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile

import msgspec

from ledgerwatch.engine.days import Days, month_start
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.overlap import naming
from ledgerwatch.ingest.overlap.blocks import Block, Blocks, ByDay
from ledgerwatch.ingest.overlap.comparison import Comparison
from ledgerwatch.ingest.overlap.export import Export, Habit, Outcome
from ledgerwatch.ingest.overlap.meeting import Meeting, Verdict
from ledgerwatch.ingest.overlap.repeated_ids import IdDays, each_once
from ledgerwatch.ingest.overlap.spelling import Spelling
from ledgerwatch.ingest.overlap.verdict import verdict_on
from ledgerwatch_models.errors import InputError

Sources = dict[str, ByDay]


class Succession:
    def __init__(
        self, blocks: Blocks, options: FileOptions, days: Days, outcomes: Sequence[Outcome] = ()
    ) -> None:
        self._blocks, self._options, self._days = blocks, options, days
        self._rewind(outcomes)

    @property
    def standing(self) -> dict[int, list[Block]]:
        """By day, in order."""
        found = defaultdict(list)
        for own in self._sources.values():
            for day, block in own.items():
                found[day].append(block)
        return dict(sorted(found.items()))

    @property
    def held(self) -> list[Outcome]:
        """A question needs no answer once a later export of the same days has brought most of the rows."""
        return [
            one
            for at, one in enumerate(self.outcomes)
            if one.question and not any(self._supersedes(later, one.export) for later in self.outcomes[at:])
        ]

    def follow(self, exports: Sequence[Export], spelling: Spelling, afresh: bool = False) -> None:
        """Takes all the exports, oldest first. Work begins at the first that is not where it was."""
        pairs = zip(() if afresh else self.outcomes, exports, strict=False)
        kept = [outcome for outcome, _ in takewhile(lambda pair: pair[0].export is pair[1], pairs)]
        if len(kept) < len(self.outcomes):
            self._rewind(kept)
        coming = [(export, self._respelled(export, spelling)) for export in exports[len(kept) :]]
        standing = {pair for own in self._sources.values() for pair in own.items()}
        ids = IdDays(self._blocks, {pair for _, days in coming for pair in days.items()} - standing, standing)
        for export, days in coming:
            try:
                self._apply(self._take(export, days, ids))
            except InputError as error:
                self._apply(Outcome(export, question=str(error)))

    def _rewind(self, outcomes: Sequence[Outcome]) -> None:
        self.outcomes: list[Outcome] = []
        self._sources: Sources = {}
        self._of_source: dict[str, Outcome] = {}
        self._of_family: dict[str, Outcome] = {}
        """These two hold the latest of each."""
        self._apart: set[frozenset[str]] = set()
        for outcome in outcomes:
            self._apply(outcome)

    def _apply(self, outcome: Outcome) -> None:
        self.outcomes.append(outcome)
        if outcome.question:
            return
        self._of_source[outcome.source] = self._of_family[outcome.export.family] = outcome
        self._apart.update(frozenset((outcome.source, other)) for other in outcome.apart)
        self._sources.setdefault(outcome.source, {})
        for day, changed in outcome.effect.items():
            for source, block in changed.items():
                if block:
                    self._sources[source][day] = block
                else:
                    del self._sources[source][day]

    def _respelled(self, export: Export, spelling: Spelling) -> ByDay:
        if spelling.changes_nothing:
            return export.days
        return self._blocks.put(
            spelling.applied(self._blocks.lines(one), export.priced) for one in export.days.values()
        )

    def _take(self, export: Export, days: ByDay, ids: IdDays) -> Outcome:
        """Sets it beside its own source first, and then what that does not explain beside the others."""
        before = self._of_family.get(export.family)
        outcome, again = Outcome(export, before.source if before else ""), set()
        after: Sources = {}
        arriving, unmatched = dict(days), dict(days)
        others = [source for source in reversed(self._sources) if source != outcome.source]
        for source in [outcome.source] * bool(before) + others:
            earlier, own = self._sources[source], source == outcome.source
            if not unmatched or not earlier or (not own and not self._reaches(source, unmatched)):
                continue
            latest = before if before and own else self._of_source[source]
            seen = Comparison(export, unmatched, earlier, self._blocks, self._days)
            apart = frozenset((source, outcome.source)) in self._apart
            verdict = verdict_on(Meeting(export, latest.export, seen, latest.habit, own, apart))
            if verdict.repeats_once:
                after[source] = self._outrank(seen, verdict, arriving, unmatched)
            elif not own and not apart and _side_by_side(export, latest.export):
                outcome.apart.append(source)
            if verdict.again:
                again.add(source)
                outcome.source = outcome.source or source
        outcome.source = outcome.source or self._continued(export) or export.family
        if latest_own := before or self._of_source.get(outcome.source):
            outcome.habit = _habit(latest_own, export, outcome.source in again)
        self._settle_ids(outcome, after, arriving, ids)
        self._note_effect(outcome, after, arriving)
        return outcome

    def _note_effect(self, outcome: Outcome, after: Sources, arriving: ByDay) -> None:
        own = self._changing(after, outcome.source)
        for day, block in arriving.items():
            own[day] = (
                self._blocks.put([self._blocks.joined([own[day], block])])[day] if day in own else block
            )
        for source, now in after.items():
            was = self._sources.get(source, {})
            for day in (day for day in was.keys() | now.keys() if was.get(day) != now.get(day)):
                outcome.effect.setdefault(day, {})[source] = now.get(day)

    def _reaches(self, source: str, days: ByDay) -> bool:
        first, last = min(days), max(days)
        return any(first <= day <= last for day in self._sources[source])

    def _outrank(self, seen: Comparison, verdict: Verdict, arriving: ByDay, unmatched: ByDay) -> ByDay:
        """Gives what is left of the earlier rows. A new row that repeats one of them can repeat no other."""
        left = {day: block for day, block in seen.earlier.items() if day not in seen.alike}
        for day in *seen.differing, *verdict.emptied:
            del left[day]
        left |= self._blocks.put([seen.old.take(~verdict.outranked)])
        # A day that has only been renumbered, or has gained a column, stays as it was counted.
        changed = {*seen.old.rows["day"][~seen.repeated].tolist(), *seen.new.rows["day"][seen.fresh].tolist()}
        for day in set(seen.differing) - changed:
            was, now = seen.earlier[day], unmatched[day]
            if arriving[day] == now and {*self._blocks.lines(was).names} == {*self._blocks.lines(now).names}:
                arriving[day] = was
        for day in *seen.alike, *seen.differing:
            unmatched.pop(day, None)
        unmatched |= self._blocks.put([seen.new.take(seen.fresh)])
        return left

    def _settle_ids(self, outcome: Outcome, after: Sources, arriving: ByDay, ids: IdDays) -> None:
        """An id counts once, whichever exports and days hold it."""
        own = self._sources.get(outcome.source, {})
        suspects = {day: ids.of(block) for day, block in arriving.items() if own.get(day) != block}
        days = sorted(set().union(*suspects.values()))
        sources = self._sources | after
        places = [(source, day) for source in self._sources for day in days if day in sources[source]]
        if not places:
            return
        new_days = [day for day in suspects if suspects[day]]
        slots = [(self._changing(after, source), day) for source, day in places]
        slots += [(arriving, day) for day in new_days]
        chunks = [self._blocks.lines(holder[day]) for holder, day in slots]
        paths = [self._path_of(source, day) for source, day in places] + [outcome.export.path] * len(new_days)
        kept, outcome.replaced = each_once(chunks, paths, self._options)
        for (holder, day), chunk, lines in zip(slots, chunks, kept, strict=True):
            if lines is not chunk:
                del holder[day]
                holder |= self._blocks.put([lines])

    def _changing(self, after: Sources, source: str) -> ByDay:
        if source not in after:
            after[source] = dict(self._sources.get(source, {}))
        return after[source]

    def _path_of(self, source: str, day: int) -> str:
        holders = (one for one in reversed(self.outcomes) if one.source == source and day in one.export.days)
        return next(holders).export.path

    def _continued(self, export: Export) -> str:
        """The source that it goes on from, as day-2.csv does from day-1.csv."""
        for source, latest in reversed(self._of_source.items()):
            if latest.export.last < export.first and naming.alike(export.path, latest.export.path):
                return source
        return ""

    def _supersedes(self, later: Outcome, held: Export) -> bool:
        export = later.export
        covers = export.first <= held.first and export.last >= held.last
        if later.question or export.family != held.family or not covers:
            return False
        seen = Comparison(export, export.days, held.days, self._blocks, self._days)
        return 2 * seen.repeats > seen.rows


def _side_by_side(export: Export, other: Export) -> bool:
    """They are of much the same days, as two branches' are. A few late rows for another's days are not."""
    return abs(export.first - other.first) <= 7 and abs(export.last - other.last) <= 7


def _habit(before: Outcome, export: Export, again: bool) -> Habit:
    habit, earlier = before.habit, before.export
    if not again:
        return msgspec.structs.replace(habit, added=True, anchored=False)
    anchored = export.first == earlier.first and (habit.anchored or export.last > earlier.last)
    moved = export.first > earlier.first and month_start(export.first) == month_start(earlier.first)
    return Habit(habit.added, True, anchored, habit.moved or moved)
