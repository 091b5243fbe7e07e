"""Makes one history of several exports, in which each line counts once."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import groupby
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
from ledgerwatch.wording import counted, listed
from ledgerwatch_models.errors import InputError

Hashes = NDArray[np.uint64]
_UTC = Days()
_UNFINISHED = (".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".lock", ".swp", ".bak", "~")
_NOT_EXPORTS = (".md", ".pdf", ".html", ".docx", ".png", ".jpg", ".toml", ".ini", ".db", ".log", "_success")


def history_paths(paths: Iterable[Path | str]) -> list[Path]:
    """Each folder gives way to the exports in and below it, by name. A backtest's results are none."""
    found = []
    for path in map(Path, paths):
        if not path.is_dir():
            found.append(path)
            continue
        for inner in sorted(path.iterdir()):
            name = inner.name.lower()
            skipped = name.startswith((".", "~", "__")) or name.endswith(_UNFINISHED + _NOT_EXPORTS)
            if not skipped and not (inner / "alerts.jsonl").exists():
                found += history_paths([inner])
    return list(dict.fromkeys(found))


def row_hashes(lines: Lines) -> Hashes:
    """Of each row's series, day, amount, time, id and non-blank details. The same in every run."""
    details = sum((_detail(lines, name) for name in lines.details), np.zeros(len(lines), np.uint64))
    return _mix(_content(lines), lines.rows["time"], id_hashes(lines), details)


def combine(files: Sequence[HistoryFile], options: FileOptions, days: Days = _UTC) -> HistoryFile:
    """Oldest first. A row that several files hold counts as often as it stands in any one of them.

    `days` tells a bare date from a time, so that an export with times can overlap one without.
    """
    names = list(dict.fromkeys(file.name for file in files))
    name = names[0] if len(names) == 1 else counted(len(names), "file")
    rejected = [row for file in files for row in file.rejected]
    remarks = list(dict.fromkeys(remark for file in files for remark in file.remarks))
    if not any(file.chunks for file in files):
        return HistoryFile(name, [], rejected, remarks)
    chunks = _coalesced(list(_respelled(files, options, remarks)))
    origin = np.repeat(np.arange(len(files), dtype=np.int32), [sum(map(len, f.chunks)) for f in files])
    keep = np.ones(len(origin), bool)
    # Under `replace` a row with an id gives way to its last version, whichever files hold the others.
    if len(files) > 1:
        shared = repeated(np.concatenate([_content(chunk) for chunk in chunks]))
        lines = Lines.concatenate(_taken(chunks, shared))
        copies = _copies(lines, origin[shared], files, days)
        keep[shared] = ~copies | ((lines.rows["id"] != b"") & (options.repeated_ids == "replace"))
        if not keep.all():
            remarks.append(
                f"Counted once {counted(int((~keep).sum()), 'row')} that an earlier file holds too. "
                "If a column tells them apart, pass it as --dimension."
            )
    ids = np.concatenate([id_hashes(chunk) for chunk in chunks]) * keep
    if (shared := repeated(ids) & (ids != 0)).any():
        lines = Lines.concatenate(_taken(chunks, shared))
        surplus = _surplus(lines, [files[at].name for at in origin[shared]], options)
        keep[np.flatnonzero(shared)[list(surplus)]] = False
        rejected += surplus.values()
    return HistoryFile(name, _taken(chunks, keep), rejected, remarks)


def _respelled(files: Sequence[HistoryFile], options: FileOptions, remarks: list[str]) -> Iterator[Lines]:
    """An account keeps its first spelling, and its only currency in a file that names none."""
    key = str if options.case_sensitive else str.casefold
    own = [dict.fromkeys(name for chunk in file.chunks for name in chunk.names) for file in files]
    series = {name: series_of(name) for names in own for name in names}
    spellings: dict[str, str] = {}
    currencies: dict[str, set[str]] = {}
    for account, currency in series.values():
        spellings.setdefault(key(account), account)
        currencies.setdefault(key(account), set()).update({currency} - {""})
    if others := sorted({account for account, _ in series.values()} - set(spellings.values())):
        remarks.append(
            f"Took {listed(others[:3])} for {listed(spellings[key(account)] for account in others[:3])}. "
            "If accounts that differ only in case are separate, pass --case-sensitive."
        )
    stated, implied = {}, {}
    for name, (account, currency) in series.items():
        known = currencies[key(account)]
        stated[name] = series_name(spellings[key(account)], currency)
        implied[name] = series_name(spellings[key(account)], min(known) if len(known) == 1 else "")
    priced = {f.name for f, names in zip(files, own, strict=True) if any(series[n].currency for n in names)}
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
    replacing, places = options.repeated_ids == "replace", lines.rows["place"].tolist()
    ids, contents = id_hashes(lines).tolist(), _content(lines).tolist()
    keys = ids if replacing else list(zip(ids, contents, strict=True))
    order = range(len(lines))
    counting = {keys[at]: at for at in (order if replacing else reversed(order))}
    firsts: dict[int, int] = {}
    surplus = {}

    def place(other: int) -> str:
        return f"row {places[other]}" + ("" if files[other] == files[at] else f" of {files[other]}")

    for at in order:
        other, first = counting[keys[at]], firsts.setdefault(ids[at], at)
        row = lines.rows[at]
        id_, account = row["id"].decode(errors="ignore"), series_of(lines.names[row["series"]]).account
        if contents[at] != contents[first] and not options.repeated_ids:
            raise InputError(
                f"{files[at]}, row {places[at]}: id {id_!r} of account {account!r} has another amount or day "
                f"in {place(first)}. Pass {setting('repeated_ids', 'replace', 'add')}: the later row "
                "corrects the earlier, or both count. If the id names a journal, pass it as --column journal="
            )
        if other != at:
            same = contents[at] == contents[other]
            code, verb = ("duplicate", "repeats") if same else ("replaced", "is replaced by")
            content = f"{id_}, {account}, {to_date(int(row['day']))}, {money.texts(row['amount'][None])[0]}"
            surplus[at] = Rejected(
                code, f"{verb} {place(other)}", file=files[at], row=places[at], content=content
            )
    return surplus


def occurrences(keys: Hashes) -> NDArray[np.int64]:
    """How many equal keys stand before each."""
    return pd.Series(keys).groupby(keys, sort=False).cumcount().to_numpy()


def repeated(keys: Hashes) -> Mask:
    return np.asarray(pd.Index(keys).duplicated(keep=False))


def _coalesced(chunks: list[Lines]) -> list[Lines]:
    """Joins small chunks, so that thousands of them cost little more than their rows."""
    blocks = iter(np.cumsum([0, *map(len, chunks)]) // BLOCK_ROWS)
    return [Lines.concatenate(list(run)) for _, run in groupby(chunks, lambda _: next(blocks))]


def _taken(chunks: list[Lines], chosen: Mask) -> list[Lines]:
    masks = zip(chunks, np.split(chosen, np.cumsum([len(chunk) for chunk in chunks])[:-1]), strict=True)
    return [chunk if mask.all() else chunk.take(mask) for chunk, mask in masks if mask.any()]


def _content(lines: Lines) -> Hashes:
    return _mix(_texts(lines.names)[lines.rows["series"]], lines.rows["day"], *lines.rows["amount"].T)


def id_hashes(lines: Lines) -> Hashes:
    """Of each id with its series, or 0 where there is none."""
    words = np.ascontiguousarray(lines.rows["id"])[:, None].view("<u8")
    return _mix(_texts(lines.names)[lines.rows["series"]], *words.T) * (words[:, 0] != 0)


def _detail(lines: Lines, name: str) -> Hashes:
    encoded = lines.details[name].dictionary_encode()
    return _texts([text and f"{name}={text}" for text in encoded.dictionary.to_pylist()])[encoded.indices]


def _texts(texts: list[str]) -> Hashes:
    return np.array([xxh3_64_intdigest(text.encode()) if text else 0 for text in texts], np.uint64)


def _mix(first: Hashes, *parts: NDArray[Any]) -> Hashes:
    return reduce(lambda state, part: pd.util.hash_array(state ^ part.astype(np.uint64)), parts, first)
