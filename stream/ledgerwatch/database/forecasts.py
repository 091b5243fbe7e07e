"""What is expected of the days that have not closed. A closed day's band is kept with its total."""

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from ledgerwatch.database import bulk
from ledgerwatch.database.schema import forecasts
from ledgerwatch.engine.messages import Forecasts

LONGEST_DAYS = 62
"""No forecast reaches further."""


def write(connection: Connection, record: Forecasts, ids: NDArray[np.int32]) -> None:
    bands = np.stack([record.bands[edge] for edge in ("lower", "expected", "upper")], axis=-1).astype("<f8")
    columns: bulk.Columns = {
        "start": np.full(len(ids), record.start),
        "series": ids,
        "bands": [band.tobytes() for band in bands],
    }
    bulk.insert(connection, forecasts, columns, bulk.replacing(forecasts))


def of_series(connection: Connection, number: int, first: int, last: int) -> NDArray[np.float64]:
    """(days, 3): lower, expected and upper by the latest forecast of each day, or NaN where it has none."""
    starts = bulk.among(connection, forecasts.c.start, range(first - LONGEST_DAYS, last + 1))
    query = select(forecasts.c.start, forecasts.c.bands).where(starts, forecasts.c.series == number)
    found = np.full((last - first + 1, 3), np.nan)
    for start, stored in connection.execute(query.order_by(forecasts.c.start)):
        bands = np.frombuffer(stored, "<f8").reshape(-1, 3)
        at = np.arange(len(bands)) + start - first
        wanted = (at >= 0) & (at < len(found))
        found[at[wanted]] = bands[wanted]
    return found
