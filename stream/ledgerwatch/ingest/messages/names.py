"""Which series a line belongs to, and which transaction it came from."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ledgerwatch.engine.lines import MAX_ENTITY_BYTES, MAX_NAME_BYTES, SEPARATOR
from ledgerwatch.ingest.messages.table import Table, Texts, empty, matching
from ledgerwatch.ingest.names import MAX_CURRENCY_BYTES, tidy
from ledgerwatch.ingest.source import Source

_CONTROL = r"[\x00-\x1f\x7f-\x9f]"
_MAX_ACCOUNT_BYTES = MAX_NAME_BYTES - len(SEPARATOR) - MAX_CURRENCY_BYTES


def currencies(table: Table, source: Source) -> Texts | None:
    if table.absent(source.currency):
        return None
    codes = pc.utf8_upper(_name(table, source.currency))
    _limit(table, source.currency, codes, MAX_CURRENCY_BYTES)
    return codes


def series(table: Table, source: Source, currency: Texts | None) -> tuple[Texts, NDArray[np.int32]]:
    """The distinct `series_name`s, and each line's index into them."""
    parts = [_name(table, path) for path in source.account_paths]
    blank = [empty(part) for part in parts]
    for path, missing in zip(source.account, blank, strict=True):
        required = np.all(blank, axis=0) if path.endswith("?") else missing
        table.reject(required, "account", path.removesuffix("?"), "is blank")
    names = _joined(parts, source.separator)
    _limit(table, source.account_paths[0], names, _MAX_ACCOUNT_BYTES)
    if not table.absent(source.entity_path):
        entity = _name(table, source.entity_path)
        _limit(table, source.entity_path, entity, MAX_ENTITY_BYTES)
        whole = _joined([names, "" if currency is None else currency, entity], SEPARATOR)
        names = pc.utf8_rtrim(whole, SEPARATOR)
    elif currency is not None:
        names = pc.if_else(empty(currency), names, _joined([names, currency], SEPARATOR))
    encoded = names.dictionary_encode()
    return encoded.dictionary, encoded.indices.to_numpy()


def ids(table: Table, source: Source) -> list[bytes]:
    """Empty where a line has none, or only part of one."""
    parts = [table.words(path, "id") for path in source.id_paths]
    if not parts:
        return [b""] * len(table)
    if len(parts) == 1:
        return as_list(parts[0].view(pa.binary()))
    escaped = [pc.replace_substring_regex(part, r"[\\/]", r"\\\0") for part in parts]
    partial = np.any([empty(part) for part in parts], axis=0)
    return as_list(pc.if_else(partial, "", _joined(escaped, "/")).view(pa.binary()))


def as_list(array: Any) -> list[Any]:
    return array.to_numpy(zero_copy_only=False).tolist()  # type: ignore[no-any-return]


def _name(table: Table, path: str) -> Texts:
    """Spelled as in a file, so that history and live lines meet in one series."""
    words = table.words(path, "account")
    if pc.all(pc.ascii_is_printable(words)).as_py() and not pc.any(pc.match_substring(words, "  ")).as_py():
        return words
    encoded = words.dictionary_encode()
    words = pa.array(map(tidy, as_list(encoded.dictionary)), pa.string()).take(encoded.indices)
    table.reject(matching(words, _CONTROL), "account", path, "holds a control character")
    return words


def _limit(table: Table, path: str, names: Texts, limit: int) -> None:
    table.reject(
        pc.binary_length(names).to_numpy() > limit, "limit", path, f"makes a name over {limit} bytes long"
    )


def _joined(parts: list[Texts], separator: str) -> Texts:
    return parts[0] if len(parts) == 1 else pc.binary_join_element_wise(*parts, separator)
