"""Before format 3, a line's entity was at most one of its dimensions."""

import numpy as np
import pyarrow as pa

from ledgerwatch.engine.entities import numbered
from ledgerwatch.engine.lines import Lines, series_name, series_of

DIMENSION = "entity"


def as_dimension(lines: Lines) -> Lines:
    """As the earlier releases read them, with all companies in one series."""
    entities, numbers = numbered(lines.names)
    if entities == [""]:
        return lines
    names = [series_name(*series_of(name)[:2]) for name in lines.names]
    column = pa.array(entities, pa.string()).take(numbers[lines.rows["series"]])
    return _renamed(lines, names, lines.rows["series"], lines.details | {DIMENSION: column})


def as_first_read(lines: Lines) -> Lines:
    """With only the details that those releases kept, from which they made an id for a row that had none."""
    details = {name: column for name, column in lines.details.items() if name != "document_date"}
    branch = details.pop("branch", None)
    lines = as_dimension(Lines(lines.names, lines.rows, details))
    return lines if branch is None else Lines(lines.names, lines.rows, {DIMENSION: branch} | lines.details)


def in_series(lines: Lines) -> Lines:
    """The reverse of `as_dimension`."""
    if DIMENSION not in lines.details:
        return lines
    coded = lines.details[DIMENSION].dictionary_encode()
    entities = coded.dictionary.to_pylist()
    codes = lines.rows["series"].astype(np.int64) * len(entities) + coded.indices.to_numpy()
    pairs, of_rows = np.unique(codes, return_inverse=True)
    names = [
        series_name(*series_of(lines.names[series])[:2], entities[entity])
        for series, entity in (divmod(pair, len(entities)) for pair in pairs.tolist())
    ]
    details = {name: column for name, column in lines.details.items() if name != DIMENSION}
    return _renamed(lines, names, of_rows, details)


def as_branch(lines: Lines) -> Lines:
    """The column `Branch`, `Store` or `Location` was taken for that dimension too."""
    details = {"branch" if name == DIMENSION else name: column for name, column in lines.details.items()}
    return Lines(lines.names, lines.rows, details)


def _renamed(
    lines: Lines, names: list[str], of_rows: np.ndarray, details: dict[str, pa.StringArray]
) -> Lines:
    numbers: dict[str, int] = {}
    rows = lines.rows.copy()
    rows["series"] = np.array([numbers.setdefault(name, len(numbers)) for name in names], np.int32)[of_rows]
    return Lines(list(numbers), rows, details)
