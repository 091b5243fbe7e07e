"""Where a change stands in its database's log, from the `source` block of a Debezium event."""

import re
from typing import Any, NamedTuple
from zlib import crc32

import msgspec

_COLUMNS = (
    *("lsn", "file", "pos", "row"),
    *("commit_lsn", "change_lsn", "event_serial_no", "scn", "rs_id", "ssn"),
)
_TIMES = ("ts_ns", "ts_us", "ts_ms", "ord")
_GTID = re.compile(r"(.+)[:-]([0-9]{1,19})")
_BINLOG = re.compile(r"(.*)\.([0-9]{1,6})")
_SQL_SERVER = re.compile(r"([0-9a-fA-F]{8}):([0-9a-fA-F]{8}):([0-9a-fA-F]{4})")
_CANONICAL = msgspec.json.Encoder(order="sorted")


class Position(NamedTuple):
    """Of two changes to one row in one log, the later never has the lower number. Ties are harmless."""

    log: int
    number: int
    seconds: int


NOWHERE = Position(0, 0, 0)


def position(origin: dict[str, Any]) -> Position:
    log, number = _numbered(origin)
    if not log or number >= 2**64:
        return NOWHERE
    seconds = min((_whole(origin.get("ts_ms")) or 0) // 1000, 2**32 - 1)
    return Position(crc32(log.encode()) or 1, number, seconds)


def spelled(origin: dict[str, Any]) -> bytes:
    """As format 1 put it into a change's fingerprint. Empty if the event tells none."""
    for columns in _COLUMNS, _TIMES:
        place = list(map(origin.get, columns))
        if place.count(None) < len(place):
            return _CANONICAL.encode(place)
    return b""


def _numbered(origin: dict[str, Any]) -> tuple[str, int]:
    if (lsn := _whole(origin.get("lsn"))) is not None:
        return "PostgreSQL", lsn
    # MySQL's and MariaDB's transactions keep their number on every server, unlike their place in its files.
    if gtid := _GTID.fullmatch(str(origin.get("gtid"))):
        return gtid[1], int(gtid[2])
    if (file := _BINLOG.fullmatch(str(origin.get("file")))) and (at := _whole(origin.get("pos"))) is not None:
        row = min(_whole(origin.get("row")) or 0, 2**12 - 1)
        return f"{file[1]} {origin.get('server_id')}", int(file[2]) << 44 | min(at << 12 | row, 2**44 - 1)
    if parts := _SQL_SERVER.fullmatch(str(origin.get("change_lsn"))):
        return "SQL Server", int(parts[1], 16) << 40 | min(int(parts[2] + parts[3], 16), 2**40 - 1)
    if (scn := _whole(origin.get("scn"))) is not None:
        return "Oracle", scn
    # Times order changes only where nothing else tells them apart.
    milliseconds = _whole(origin.get("ts_ms"))
    return ("time", milliseconds) if milliseconds else ("", 0)


def _whole(value: Any) -> int | None:
    if type(value) is int:
        return value if value >= 0 else None
    return int(value) if isinstance(value, str) and value.isdecimal() and len(value) <= 20 else None
