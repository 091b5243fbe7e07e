"""A row for each line, against blocks of Parquet and of Arrow, in SQLite."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.database import workload
from benchmarks.database.writing import ACCOUNTS, FIRST, LINES_A_DAY
from ledgerwatch.database import blocks
from ledgerwatch.database.write_lines import BLOCK_LINES

DAYS, ACCOUNT = 5, 4321


class Rows:
    def __init__(self, driver: sqlite3.Connection, names: list[str]) -> None:
        self._driver = driver
        columns = ", ".join(f'"{name}"' for name in names)
        driver.execute(f"CREATE TABLE lines ({columns}, PRIMARY KEY (day, series, place)) WITHOUT ROWID")

    def write(self, day: int, table: pa.Table) -> None:
        columns = [column.to_numpy().tolist() for column in table.columns]
        insert = f"INSERT INTO lines VALUES ({', '.join('?' * len(columns))})"
        self._driver.executemany(insert, zip(*columns, strict=True))

    def read(self, day: int, first: int, last: int) -> int:
        query = "SELECT * FROM lines WHERE day = ? AND series BETWEEN ? AND ?"
        return len(self._driver.execute(query, (day, first, last)).fetchall())


class Blocks:
    def __init__(self, driver: sqlite3.Connection, encode: Callable, decode: Callable) -> None:
        self._driver, self._encode, self._decode = driver, encode, decode
        driver.execute("CREATE TABLE blocks (day, first, last, block)")
        driver.execute("CREATE INDEX by_day ON blocks (day, first, last)")

    def write(self, day: int, table: pa.Table) -> None:
        for start in range(0, len(table), BLOCK_LINES):
            part = table.slice(start, BLOCK_LINES)
            row = day, part["series"][0].as_py(), part["series"][-1].as_py(), self._encode(part)
            self._driver.execute("INSERT INTO blocks VALUES (?, ?, ?, ?)", row)

    def read(self, day: int, first: int, last: int) -> int:
        query = "SELECT block FROM blocks WHERE day = ? AND last >= ? AND first <= ?"
        found = self._driver.execute(query, (day, first, last))
        series = np.concatenate([self._decode(block)["series"].to_numpy() for (block,) in found])
        return int(((series >= first) & (series <= last)).sum())


def _to_parquet(codec: str, table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression=codec, use_dictionary=False, write_statistics=False)
    return bytes(sink.getvalue())


def _from_parquet(block: bytes) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(block)).read(use_threads=False)


def measure(folder: Path) -> Iterator[tuple[str, float, float, float, float]]:
    """For each: microseconds and bytes a line, and milliseconds to read one account's day and a whole day."""
    days = {}
    for day in range(FIRST, FIRST + DAYS):
        lines = workload.day_of_lines(day, ACCOUNTS, LINES_A_DAY, detailed=True)
        table = blocks.to_table(lines, np.arange(ACCOUNTS, dtype=np.int32), np.zeros(len(lines)))
        days[day] = table.sort_by("series")
    layouts = {
        "a row for each line": lambda driver: Rows(driver, table.column_names),
        "Parquet blocks, zstd": lambda driver: Blocks(driver, partial(_to_parquet, "zstd"), _from_parquet),
        "Parquet blocks, LZ4": lambda driver: Blocks(driver, partial(_to_parquet, "lz4"), _from_parquet),
        "Arrow blocks, LZ4": lambda driver: Blocks(driver, blocks.encode, blocks.decode),
    }
    for name, make in layouts.items():
        driver = sqlite3.connect(folder / name)
        driver.executescript("PRAGMA page_size = 16384; PRAGMA journal_mode = WAL")
        layout, clock = make(driver), [time.process_time()]
        for day, table in days.items():
            with driver:
                layout.write(day, table)
        for first, last in (ACCOUNT, ACCOUNT), (0, ACCOUNTS):
            clock.append(time.process_time())
            found = sum(layout.read(day, first, last) for day in days)
        writing, account, whole = np.diff([*clock, time.process_time()])
        driver.close()
        assert found == DAYS * LINES_A_DAY
        size = (folder / name).stat().st_size
        yield name, writing / found * 1e6, size / found, account / DAYS * 1e3, whole / DAYS * 1e3
