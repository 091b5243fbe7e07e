"""One series' flagged days, the runs that they form, and the id that each run keeps as it changes."""

import hashlib
from collections.abc import Iterator

import msgspec

from ledgerwatch.engine.detect.totals.cusum import MAX_IDLE_DAYS
from ledgerwatch.engine.detect.totals.describe import FlaggedDay, describe
from ledgerwatch.engine.life import News, Told

Run = list[FlaggedDay]


class ToldRun(Told):
    first: int
    last: int
    anchor: int
    """Its first day when it opened."""

    def heir(self, runs: list[Run]) -> int | None:
        """The first day of the run that goes on as it. Where it has been split, the part with its anchor."""
        if self.state == "withdrawn":
            return None
        overlapping = [run for run in runs if run[0].day <= self.last and self.first <= run[-1].day]
        anchored = [run for run in overlapping if run[0].day <= self.anchor <= run[-1].day]
        return (anchored or overlapping)[0][0].day if overlapping else None


class Runs(msgspec.Struct):
    flagged: dict[int, FlaggedDay] = {}
    idle: set[int] = set()
    told: dict[str, ToldRun] = {}

    @property
    def open(self) -> bool:
        return any(told.state == "open" for told in self.told.values())

    def forget_before(self, day: int) -> None:
        self.told = {id_: told for id_, told in self.told.items() if told.last >= day or told.state == "open"}
        day = min([day, *(told.first for told in self.told.values() if told.state != "withdrawn")])
        self.flagged = {kept: flagged for kept, flagged in self.flagged.items() if kept >= day}
        self.idle = {kept for kept in self.idle if kept >= day}

    def reconcile(self, name: str, scored: int) -> Iterator[News]:
        """Yields what changed, now that days up to `scored` stand as in `flagged` and `idle`."""
        runs = self._runs()
        ids: dict[int, str] = {}
        for id_, told in sorted(self.told.items(), key=lambda item: item[1].first):
            heir = told.heir(runs)
            if heir is None or heir in ids:
                yield from told.withdraw()
            else:
                ids[heir] = id_
        for run in runs:
            id_ = ids.get(run[0].day) or self._new_id(name, run[0].day)
            alert, first, last = describe(id_, name, run), run[0].day, run[-1].day
            told = self.told.setdefault(id_, ToldRun(alert, "withdrawn", first, last, anchor=first))
            told.first, told.last = first, last
            # Other words for the same facts, as a new release may have, are no news.
            told.alert = msgspec.structs.replace(told.alert, summary=alert.summary)
            yield from told.follow(alert, goes_on=self._bridged(last, scored + 1))

    def directions(self) -> dict[int, int]:
        """Of the days that are part of an alert."""
        return {one.day: one.direction for run in self._runs() for one in run}

    def _runs(self) -> list[Run]:
        """Those with enough at stake. Ten small days can be worth more than one large one."""
        runs: list[Run] = []
        for day, flagged in sorted(self.flagged.items()):
            before = runs[-1][-1] if runs else None
            if before and before.direction == flagged.direction and self._bridged(before.day, day):
                runs[-1].append(flagged)
            else:
                runs.append([flagged])
        return [run for run in runs if abs(sum(one.gap for one in run)) >= min(one.least for one in run)]

    def _bridged(self, earlier: int, later: int) -> bool:
        between = range(earlier + 1, later)
        return len(between) <= MAX_IDLE_DAYS and self.idle.issuperset(between)

    def _new_id(self, name: str, day: int) -> str:
        id_ = f"{name}\n{day}"
        while True:
            id_ = hashlib.sha256(id_.encode()).hexdigest()[:16]
            # Restatements can move an alert off the day that named it, and then flag that day anew.
            if id_ not in self.told or self.told[id_].state == "withdrawn":
                return id_
