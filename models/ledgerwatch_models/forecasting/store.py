"""Arrays on disk by the hash of their inputs, shared by any number of processes."""

import io
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import xxhash

from ledgerwatch_models.errors import InputError
from ledgerwatch_models.history import Floats

VERSION = 1
MAX_BYTES = 4 << 30
"""Room for a year of forecasts of 100,000 accounts."""


def fingerprint(*parts: object) -> bytes:
    """A stable hash of arrays, and of values that their `repr` describes in full."""
    digest = xxhash.xxh3_128()
    for part in parts:
        if isinstance(part, np.ndarray):
            # NaN and zero each have several bit patterns.
            values = np.where(np.isnan(part), np.nan, part + 0.0).astype("<f8")
            digest.update(f"{part.shape}".encode() + values.tobytes())
        else:
            digest.update(f"{part!r};".encode())
    return digest.digest()


class Store:
    """Forgets its oldest entries past `max_bytes`."""

    def __init__(self, path: Path, max_bytes: int = MAX_BYTES) -> None:
        self.path, self.max_bytes = path, max_bytes

    def get(self, keys: Sequence[bytes]) -> dict[bytes, Floats]:
        with self._open() as database:
            rows = [
                database.execute("SELECT key, value FROM arrays WHERE key = ?", (key,)).fetchone()
                for key in keys
            ]
        return {key: np.load(io.BytesIO(value)) for key, value in filter(None, rows)}

    def put(self, arrays: Mapping[bytes, Floats]) -> None:
        with self._open() as database:
            database.execute("BEGIN IMMEDIATE")
            # Each row notes how many bytes had ever been written, so the oldest are found by index.
            written = database.execute("SELECT coalesce(max(written), 0) FROM arrays").fetchone()[0]
            for key, array in arrays.items():
                np.save(value := io.BytesIO(), array)
                written += value.tell()
                database.execute("REPLACE INTO arrays VALUES (?, ?, ?)", (written, key, value.getvalue()))
            database.execute("DELETE FROM arrays WHERE written <= ?", (written - self.max_bytes,))
            database.execute("COMMIT")

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            self._make_private()
            with closing(sqlite3.connect(self.path, timeout=120, isolation_level=None)) as database:
                version = database.execute("PRAGMA user_version").fetchone()[0]
                if version > VERSION:
                    raise InputError(f"{self.path} was written by a newer Ledgerwatch. Upgrade, or delete it")
                if version < VERSION:
                    database.execute(
                        "CREATE TABLE IF NOT EXISTS arrays "
                        "(written INTEGER PRIMARY KEY, key BLOB UNIQUE, value BLOB)"
                    )
                    database.execute(f"PRAGMA user_version = {VERSION}")
                yield database
        except (sqlite3.DatabaseError, OSError) as error:
            raise InputError(
                f"The forecast cache {self.path} cannot be used: {error}. It is safe to delete"
            ) from error

    def _make_private(self) -> None:
        """Forecasts tell what the books hold. SQLite gives its journal the mode of this file."""
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self.path.exists():
            self.path.touch(mode=0o600)
        elif self.path.stat().st_mode & 0o007:
            self.path.chmod(0o600)
