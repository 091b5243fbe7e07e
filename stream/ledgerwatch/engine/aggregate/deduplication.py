"""Counts each line once, and each new version of a line as its difference from the last."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from ledgerwatch.engine.aggregate.images import IMAGE, Image, Outcomes, Version, as_images, images_of
from ledgerwatch.engine.aggregate.seen import Mask, Seen
from ledgerwatch.engine.hash_index import Ints
from ledgerwatch.engine.keyed_rows import KeyedRows, runs
from ledgerwatch.engine.lines import ADD, NO_TIME, PRESUME, REMEMBER, REVERSE, Lines, Rows
from ledgerwatch.engine.state import State


@dataclass(frozen=True)
class Admitted:
    lines: Lines
    """What changes a total: each has the action ADD or REVERSE."""
    counted: int
    duplicates: int
    refused: list[tuple[int, str, str]]
    """Each line's position among those given, with a code and a reason."""


class Deduplication:
    def __init__(self, state: State) -> None:
        self._seen, self._images = Seen(state), KeyedRows(state, "image", IMAGE)
        self._first_open_day = state.table("images_from", int)

    def admit(self, lines: Lines, closed: int = 0) -> Admitted:
        """Gives each line its one outcome. Totals do not depend on the batches that lines come in."""
        rows, outcomes = lines.rows, Outcomes(self._first_open_day.get((), int))
        by_fingerprint = rows["identity"] == 0
        new = self._compare(rows, np.flatnonzero(~by_fingerprint), outcomes, closed)
        by_fingerprint[outcomes.beside] = True
        new[by_fingerprint] = self._seen.add(rows["day"][by_fingerprint], rows["fingerprint"][by_fingerprint])
        new &= rows["action"] != REMEMBER
        changes = _changes(lines, np.flatnonzero(new), outcomes.reversed)

        read = (rows["action"] != REMEMBER) & (rows["action"] != PRESUME)
        new[list(outcomes.reversed)] = True
        counted = int((new & read).sum())
        refused = [(at, "id", reason) for at, reason in sorted(outcomes.refused.items())]
        return Admitted(changes, counted, int(read.sum()) - counted - len(refused), refused)

    def archive_before(self, day: int) -> None:
        """An archived id is known only on its own day, since a ledger may use it again in another year."""
        self._images.unindex_before(day)

    def forget_before(self, day: int) -> None:
        self._first_open_day[()] = day
        self._seen.forget_before(day)
        self._images.forget_before(day)

    def _compare(self, rows: Rows, identified: Ints, outcomes: Outcomes, closed: int) -> Mask:
        """Which lines are to be added. Only identities whose versions differ are followed one by one."""
        new = np.zeros(len(rows), np.bool_)
        if not len(identified):
            return new
        own, seen = images_of(rows), self._seen.holds(rows["day"], rows["fingerprint"])
        order = identified[np.argsort(rows["identity"][identified])]
        keys = rows["identity"][order]
        starting = np.concatenate([[True], keys[1:] != keys[:-1]])
        group = np.cumsum(starting) - 1
        firsts = np.minimum.reduceat(order, np.flatnonzero(starting))
        images = own.take(firsts)
        days = rows["day"][order]
        archived = np.unique(days[days < self._images.indexed_from]).tolist()
        filed = {day: np.unique(group[days == day]) for day in archived}
        positions, stored = self._images.find(keys[starting], filed)
        images[positions] = stored
        known = np.zeros(len(images), np.bool_)
        known[positions] = True

        irregular = (seen | own["gone"])[order]
        again = np.flatnonzero(known[group] | (order != firsts[group]))
        irregular[again] |= own.take(order[again]) != images.take(group[again])
        followed = np.zeros(len(images), np.bool_)
        followed[group[irregular]] = True
        changed = ~known & ~followed
        new[firsts[changed]] = True

        if followed.any():
            chosen = np.flatnonzero(followed[group])
            at = order[chosen][np.lexsort((order[chosen], group[chosen]))]
            versions, groups = self._versions(rows.take(at), at, seen[at]), np.flatnonzero(followed)
            lasts = zip(as_images(images[groups]), known[groups].tolist(), strict=True)
            left = {}
            for number, (start, stop), (last, is_known) in zip(
                groups, runs(group[chosen]), lasts, strict=True
            ):
                image = outcomes.follow(last if is_known else None, versions[start:stop])
                if image and not (is_known and image == last):
                    left[number] = image
            np.maximum.at(images["until"], group[chosen], rows["day"][order[chosen]])
            for name, column in zip(Image._fields, zip(*left.values(), strict=True), strict=False):
                images[name][list(left)] = np.array(column, IMAGE[name])
            changed[list(left)] = new[outcomes.added] = True
        self._keep(images if changed.all() else images.take(np.flatnonzero(changed)), closed)
        return new

    def _keep(self, images: Rows, closed: int) -> None:
        """A very late line is known by its id alone for as long as a punctual one, and on its day after."""
        images["until"][images["until"] < self._images.indexed_from] = closed
        on_own_day = images[images["until"] > images["day"]]
        on_own_day["until"] = on_own_day["day"]
        self._images.add(on_own_day)
        self._images.add(images)

    def _versions(self, rows: Rows, at: Ints, seen: Mask) -> list[Version]:
        marks = rows["row_mark"]
        flags = seen, marks != 0, self._seen.holds(rows["day"], marks), rows["fingerprint"] == marks
        images = as_images(images_of(rows))
        return list(
            map(Version, at.tolist(), rows["place"].tolist(), images, *(one.tolist() for one in flags))
        )


def _changes(lines: Lines, added: Ints, taken_off: dict[int, Image]) -> Lines:
    """In the batch's order, with each reversal before the version that caused it."""
    at = np.concatenate([np.array(list(taken_off), np.intp), added])
    order = np.argsort(at, kind="stable")
    rows = lines.rows.take(at[order])
    rows["action"][rows["action"] == PRESUME] = ADD
    # Nothing further on reads the hashes, and they are what packs worst.
    rows["fingerprint"] = rows["identity"] = rows["row_mark"] = 0
    details = {name: column.take(at[order]) for name, column in lines.details.items()}
    if taken_off:
        reversals = np.flatnonzero(order < len(taken_off))
        old = np.array([image.content for image in taken_off.values()], np.int64)[order[reversals]]
        rows["action"][reversals], rows["time"][reversals] = REVERSE, NO_TIME
        rows["day"][reversals], rows["amount"][reversals] = old[:, 0], old[:, 1:3]
        # Only a digest of the old details was kept, so a reversal has them only if they are still at hand.
        unknown = np.zeros(len(rows), np.bool_)
        unknown[reversals] = rows["digest"][reversals] != old[:, 3]
        details = {name: pc.if_else(unknown, "", column) for name, column in details.items()}
    return Lines(lines.names, rows, details)
