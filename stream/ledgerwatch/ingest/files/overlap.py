"""Makes one history of several exports, in which each line counts once."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from ledgerwatch.engine import money
from ledgerwatch.engine.days import Days, to_date
from ledgerwatch.engine.lines import Lines, Rejected, series_name, series_of
from ledgerwatch.ingest.files.cells import Mask
from ledgerwatch.ingest.files.grids import BLOCK_ROWS
from ledgerwatch.ingest.files.history_file import HistoryFile
from ledgerwatch.ingest.files.options import FileOptions, setting
from ledgerwatch.wording import counted
from ledgerwatch_models.errors import InputError

Hashes = NDArray[np.uint64]
_ENDINGS = "tmp|temp|part|partial|filepart|crdownload|download|lock|swp|bak|md|pdf|html|docx|png|jpg"
_NO_EXPORT = re.compile(rf"(?i)^[.~]|^__|^_success|~$|\.({_ENDINGS}|toml|ini|db|log)$")


def history_paths(paths: Iterable[Path | str]) -> list[Path]:
    """Each folder gives way to the exports in and below it, by name. A backtest's results are none."""
    found = []
    for path in map(Path, paths):
        inner = [one for one in path.iterdir() if not _NO_EXPORT.search(one.name)] if path.is_dir() else []
        wanted = sorted(one for one in inner if not (one / "alerts.jsonl").exists())
        found += history_paths(wanted) if path.is_dir() else [path]
    return list(dict.fromkeys(found))


def row_hashes(lines: Lines) -> Hashes:
    """Of each row's series, day, amount, time, id and non-blank details. The same in every run."""
    details = sum((_detail(lines, name) for name in lines.details), np.zeros(len(lines), np.uint64))
    return _mix(_content(lines), lines.rows["time"], id_hashes(lines), details)


def combine(files: Sequence[HistoryFile], options: FileOptions, days: Days) -> HistoryFile:
    """Oldest first. A row that several files hold counts as often as it stands in any one of them."""
    names = {file.name for file in files}
    name = min(names) if len(names) == 1 else counted(len(names), "file")
    rejected = [row for file in files for row in file.rejected]
    remarks = list(dict.fromkeys(remark for file in files for remark in file.remarks))
    if not any(file.chunks for file in files):
        return HistoryFile(name, [], rejected, remarks)
    # Small chunks are joined, so that thousands of them cost little more than their rows.
    blocks = iter(np.cumsum([0, *(len(chunk) for file in files for chunk in file.chunks)]) // BLOCK_ROWS)
    runs = groupby(_respelled(files, options, remarks), lambda _: next(blocks))
    chunks = [Lines.concatenate(list(run)) for _, run in runs]
    origin = np.repeat(np.arange(len(files), dtype=np.int32), [sum(map(len, f.chunks)) for f in files])
    keep = np.ones(len(origin), bool)
    if len(files) > 1:
        shared = repeated(np.concatenate([_content(chunk) for chunk in chunks]))
        lines = Lines.concatenate(_taken(chunks, shared))
        # Under `replace` a row with an id gives way to its last version, whichever files hold the others.
        versions = (lines.rows["id"] != b"") & (options.repeated_ids == "replace")
        keep[shared] = versions | ~_copies(lines, origin[shared], files, days)
        if copies := int((~keep).sum()):
            fix = "If a column tells them apart, pass it as --dimension"
            remarks.append(f"Counted once {counted(copies, 'row')} that an earlier file holds too. {fix}.")
    ids = np.concatenate([id_hashes(chunk) for chunk in chunks])
    ids[~keep] = 0
    if (shared := repeated(ids) & (ids != 0)).any():
        lines = Lines.concatenate(_taken(chunks, shared))
        surplus = _surplus(lines, [files[at].name for at in origin[shared]], options)
        keep[np.flatnonzero(shared)[list(surplus)]] = False
        rejected += surplus.values()
    return HistoryFile(name, _taken(chunks, keep), rejected, remarks)


def _respelled(files: Sequence[HistoryFile], options: FileOptions, remarks: list[str]) -> Iterator[Lines]:
    """An account keeps its first spelling, and its only currency in a file that names none."""
    key = str if options.case_sensitive else str.casefold
    held = dict.fromkeys((file.name, name) for file in files for lines in file.chunks for name in lines.names)
    series = {name: series_of(name) for _, name in held}
    priced = {file for file, name in held if series[name].currency}
    spelled = {key(one.account): one.account for one in reversed(series.values())}
    currency: dict[tuple[str, str], str] = {}
    for one in filter(attrgetter("currency"), series.values()):
        if currency.setdefault((key(one.account), one.entity), one.currency) != one.currency:
            currency[key(one.account), one.entity] = ""
    if other := min({one.account for one in series.values()} - {*spelled.values()}, default=None):
        remarks.append(f"Took {other!r} for {spelled[key(other)]!r}, and the like. See --case-sensitive.")
    stated = {name: series_name(spelled[key(one.account)], *one[1:]) for name, one in series.items()}
    implied = {
        name: series_name(spelled[key(account)], currency.get((key(account), entity), ""), entity)
        for name, (account, _, entity) in series.items()
    }
    for file in files:
        for chunk in file.chunks:
            names = [(stated if file.name in priced else implied)[name] for name in chunk.names]
            if names != chunk.names:
                distinct, numbers = np.unique(names, return_inverse=True)
                chunk = Lines(distinct.tolist(), chunk.rows.copy(), chunk.details)
                chunk.rows["series"] = numbers[chunk.rows["series"]]
            yield chunk


def _copies(lines: Lines, origin: NDArray[np.int32], files: Sequence[HistoryFile], days: Days) -> Mask:
    """The rows that an earlier file holds too. Rows are compared by the columns that all their files have."""
    key = _content(lines)
    group = pd.factorize(key)[0]
    # A bare date has no time, so that an export with times can overlap one without.
    times = np.where(lines.rows["time"] == days.starts(lines.rows["day"]), 0, lines.rows["time"])
    columns = [(part, np.bincount(origin, part != 0, len(files)) > 0) for part in (times, id_hashes(lines))]
    for name in lines.details:
        present = [any(name in chunk.details for chunk in file.chunks) for file in files]
        columns.append((_detail(lines, name), np.array(present)))
    for part, held in columns:
        key = _mix(key, part * (np.bincount(group, ~held[origin]) == 0)[group])
    return np.asarray(pd.Index(_mix(key, occurrences(_mix(key, origin)))).duplicated())


def _surplus(lines: Lines, files: list[str], options: FileOptions) -> dict[int, Rejected]:
    """Of rows that share their id and series with another, those that do not count, by position."""
    replacing, rows = options.repeated_ids == "replace", lines.rows
    ids, contents, positions = id_hashes(lines), _content(lines), pd.Series(range(len(lines)))
    # Without a choice, a row has to repeat the first of its id.
    versions = positions.groupby(_mix(ids, contents) if options.repeated_ids == "add" else ids)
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


def occurrences(keys: Hashes) -> NDArray[Any]:
    """How many equal keys stand before each."""
    return pd.Series(keys).groupby(keys, sort=False).cumcount().to_numpy()


def repeated(keys: Hashes) -> Mask:
    ordered = np.sort(keys)  # a hash table of every key would take several times the memory
    return np.asarray(pd.Series(keys, copy=False).isin(ordered[1:][ordered[1:] == ordered[:-1]]))


def _taken(chunks: list[Lines], chosen: Mask) -> list[Lines]:
    masks = zip(chunks, np.split(chosen, np.cumsum([len(chunk) for chunk in chunks])[:-1]), strict=True)
    return [chunk if mask.all() else chunk.take(mask) for chunk, mask in masks if mask.any()]


def _content(lines: Lines) -> Hashes:
    return _mix(_texts(lines.names)[lines.rows["series"]], lines.rows["day"], *lines.rows["amount"].T)


def id_hashes(lines: Lines) -> Hashes:
    """Of each id with its series, or 0 where there is none."""
    words = np.ascontiguousarray(lines.rows["id"])[:, None].view("<u8")
    return np.where(words[:, 0], _mix(_texts(lines.names)[lines.rows["series"]], *words.T), np.uint64(0))


def _detail(lines: Lines, name: str) -> Hashes:
    encoded = lines.details[name].dictionary_encode()
    texts = [text and f"{name}={text}" for text in encoded.dictionary.to_pylist()]
    return _texts(texts)[np.asarray(encoded.indices, np.int64)]


def _texts(texts: list[str]) -> Hashes:
    return np.array([xxh3_64_intdigest(text.encode()) if text else 0 for text in texts], np.uint64)


def _mix(first: Hashes, *parts: NDArray[Any]) -> Hashes:
    return reduce(lambda state, part: pd.util.hash_array(state ^ part.astype(np.uint64)), parts, first)
