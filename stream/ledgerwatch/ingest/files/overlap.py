"""Makes one history of several exports, in which each line counts once."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate, groupby
from pathlib import Path

from ledgerwatch.engine.days import Days
from ledgerwatch.engine.lines import Lines
from ledgerwatch.ingest.files.grids import BLOCK_ROWS
from ledgerwatch.ingest.files.history_file import HistoryFile
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.overlap import naming
from ledgerwatch.ingest.overlap.blocks import Blocks
from ledgerwatch.ingest.overlap.export import export_of, oldest_first
from ledgerwatch.ingest.overlap.repeated_ids import each_once
from ledgerwatch.ingest.overlap.spelling import Spelling
from ledgerwatch.ingest.overlap.succession import Succession
from ledgerwatch.wording import counted
from ledgerwatch_models.errors import InputError

_ENDINGS = "tmp|temp|part|partial|filepart|crdownload|download|lock|swp|bak|md|pdf|html|docx|png|jpg"
_NO_EXPORT = re.compile(rf"(?i)^[.~]|^__|^_success|~$|\.({_ENDINGS}|toml|ini|db|log)$")


def history_paths(paths: Iterable[Path | str]) -> list[Path]:
    """Each folder gives way to the exports in and below it, by name. A backtest's results are none."""
    found = []
    for path in map(Path, paths):
        inner = [one for one in path.iterdir() if not _NO_EXPORT.search(one.name)] if path.is_dir() else []
        wanted = sorted(one for one in inner if not (one / "alerts.jsonl").exists())
        wanted.sort(key=lambda one: naming.by_name(one.name))
        found += history_paths(wanted) if path.is_dir() else [path]
    return list(dict.fromkeys(found))


def combine(files: Sequence[HistoryFile], options: FileOptions, days: Days) -> HistoryFile:
    """Raises InputError where the files cannot tell what one is to another."""
    files = [_alone(file, options) for file in files]
    name = files[0].name if len(files) == 1 else counted(len(files), "file")
    rejected = [row for file in files for row in file.rejected]
    remarks = list(dict.fromkeys(remark for file in files for remark in file.remarks))
    files = [file for file in files if file.chunks]
    if len(files) < 2:
        return HistoryFile(name, _joined(files[0].chunks) if files else [], rejected, remarks)

    blocks, spelling = Blocks(), Spelling(options.case_sensitive)
    exports = [export_of(file, file.name, blocks, options) for file in files]
    for file, export in zip(files, exports, strict=True):
        spelling.learn(file.chunks)
        export.written = Path(file.name).stat().st_mtime_ns // 10**6 if Path(file.name).is_file() else 0
    succession = Succession(blocks, options, days)
    succession.follow(oldest_first(exports, options), spelling)
    if held := succession.held:
        raise InputError(held[0].question)
    standing = [block for own in succession.standing.values() for block in own]
    read = sum(block.rows for export in exports for block in export.days.values())
    if outranked := read - sum(block.rows for block in standing):
        remarks.append(
            f"Passed over {counted(outranked, 'row')} that a later export repeats, changes or removes."
        )
    rejected += [row for outcome in succession.outcomes for row in outcome.replaced]
    return HistoryFile(name, _joined(list(map(blocks.lines, standing))), rejected, remarks + spelling.remarks)


def _alone(file: HistoryFile, options: FileOptions) -> HistoryFile:
    """With one spelling of each account, and each id once."""
    spelling = Spelling(options.case_sensitive)
    spelling.learn(file.chunks)
    chunks = (
        [spelling.applied(chunk, priced=True) for chunk in file.chunks] if spelling.variants else file.chunks
    )
    chunks, repeats = each_once(chunks, [file.name] * len(chunks), options)
    return replace(
        file,
        chunks=[chunk for chunk in chunks if len(chunk)],
        rejected=file.rejected + repeats,
        remarks=file.remarks + spelling.remarks,
    )


def _joined(chunks: list[Lines]) -> list[Lines]:
    """Small chunks are joined, so that thousands of them cost little more than their rows."""
    places = (rows // BLOCK_ROWS for rows in accumulate(map(len, chunks), initial=0))
    return [Lines.concatenate(list(run)) for _, run in groupby(chunks, lambda _: next(places))]
