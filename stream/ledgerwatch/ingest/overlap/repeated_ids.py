"""Rows that share their id and series, within one export or across several."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from ledgerwatch.engine import money
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.hash_index import ranks
from ledgerwatch.engine.lines import Lines, Rejected, series_of
from ledgerwatch.ingest.files.options import FileOptions, setting
from ledgerwatch.ingest.overlap.blocks import Block, Blocks
from ledgerwatch.ingest.overlap.hashes import content_hashes, id_hashes, mix, repeated
from ledgerwatch_models.errors import InputError

_LAST_BITS = 42


def each_once(
    chunks: Sequence[Lines], files: Sequence[str], options: FileOptions
) -> tuple[list[Lines], list[Rejected]]:
    """Each chunk without the rows that repeat an id or are replaced. Chunks come oldest first."""
    ids = np.concatenate([np.zeros(0, np.uint64), *map(id_hashes, chunks)])
    if not (shared := repeated(ids) & (ids != 0)).any():
        return list(chunks), []
    ends = np.cumsum([len(chunk) for chunk in chunks])
    lines = Lines.concatenate(list(map(Lines.take, chunks, np.split(shared, ends[:-1]))))
    origins = np.searchsorted(ends, np.flatnonzero(shared), "right")
    surplus = _surplus(lines, [files[at] for at in origins], options)
    keep = np.ones(len(ids), np.bool_)
    keep[np.flatnonzero(shared)[list(surplus)]] = False
    masks = zip(chunks, np.split(keep, ends[:-1]), strict=True)
    return [chunk if mask.all() else chunk.take(mask) for chunk, mask in masks], list(surplus.values())


def _surplus(lines: Lines, files: list[str], options: FileOptions) -> dict[int, Rejected]:
    """Of rows that share their id and series with another, those that do not count, by position."""
    replacing, rows = options.repeated_ids == "replace", lines.rows
    ids, contents, positions = id_hashes(lines), content_hashes(lines), pd.Series(range(len(lines)))
    # Without a choice, a row has to repeat the first of its id.
    versions = positions.groupby(mix(ids, contents) if options.repeated_ids == "add" else ids)
    counting, surplus = versions.transform("last" if replacing else "first").to_numpy(), {}
    for at in np.flatnonzero(counting != positions).tolist():
        other, row, file = counting[at], rows[at], files[at]
        id_, account = row["id"].decode(errors="ignore"), series_of(lines.names[row["series"]]).account
        place = f"row {rows['place'][other]}" + ("" if files[other] == file else f" of {files[other]}")
        if (differs := contents[at] != contents[other]) and not replacing:
            raise InputError(
                f"{file}, row {row['place']}: id {id_!r} of account {account!r} has another amount or day in "
                f"{place}. Pass {setting('repeated_ids', 'replace', 'add')}: the later row corrects the "
                "earlier, or both count. If the id names a journal, pass --column journal=NAME"
            )
        code, verb = ("replaced", "is replaced by") if differs else ("duplicate", "repeats")
        content = f"{id_}, {account}, {to_date(int(row['day']))}, {money.texts(row['amount'][None])[0]}"
        surplus[at] = Rejected(code, f"{verb} {place}", file=file, row=int(row["place"]), content=content)
    return surplus


class IdDays:
    """The days on which the ids of some new blocks stand. Of the earlier blocks, only the ids are read."""

    def __init__(
        self, blocks: Blocks, new: Iterable[tuple[int, Block]], earlier: Iterable[tuple[int, Block]]
    ) -> None:
        self._blocks = blocks
        found = [(day, blocks.ids(block)) for day, block in new if block.has_ids]
        wanted = np.sort(np.concatenate([np.zeros(0, np.uint64), *(ids for _, ids in found)]))
        # Its first bits turn nearly every id away, for far less than a search.
        begins_alike = np.zeros(2 ** (64 - _LAST_BITS), bool)
        begins_alike[wanted >> _LAST_BITS] = True
        for day, block in earlier if len(wanted) else ():
            if block.has_ids:
                ids = blocks.ids(block)
                ids = ids[begins_alike[ids >> _LAST_BITS]]
                found.append((day, ids[wanted.take(np.searchsorted(wanted, ids), mode="clip") == ids]))
        ids = np.concatenate([wanted[:0], *(ids for _, ids in found)])
        days = np.repeat(np.array([day for day, _ in found], np.int32), [len(ids) for _, ids in found])
        shared = np.flatnonzero(repeated(ids))
        shared = shared[np.argsort(ids[shared])]
        self._ids, self._days = ids[shared], days[shared]

    def of(self, block: Block) -> set[int]:
        """Every day that may hold one of its ids in another row."""
        if not block.has_ids or not len(self._ids):
            return set()
        ids = self._blocks.ids(block)
        starts, ends = (np.searchsorted(self._ids, ids, side) for side in ("left", "right"))
        counts = ends - starts
        return set(np.unique(self._days[np.repeat(starts, counts) + ranks(counts)]).tolist())
