"""Builds messages and reads back what a decoder made of them."""

import json
from collections import defaultdict, namedtuple
from datetime import datetime
from decimal import Decimal

from ledgerwatch.engine import money
from ledgerwatch.engine.days import Days, to_date
from ledgerwatch.engine.lines import ADD, series_of
from ledgerwatch.ingest.decoder import Decoder
from ledgerwatch.ingest.source import Source

Record = namedtuple("Record", "key value offset timestamp")
Line = namedtuple("Line", "account currency day amount fingerprint time place action id")


def ms(text):
    return round(datetime.fromisoformat(text).timestamp() * 1000)


NOW = ms("2025-12-01T12:00:00Z")
UTC = Days()


def payment(**changes):
    usual = {"id": "t-1", "account": "cash", "timestamp": "2025-11-28T14:03:11Z", "amount": "129.90"}
    return {name: value for name, value in (usual | changes).items() if value is not ...}


def encode(value):
    return value if value is None or isinstance(value, bytes) else json.dumps(value).encode()


def records(values, written=NOW):
    """Each value is bytes, None, something to write as JSON, or a pair of key and value."""
    pairs = [value if isinstance(value, tuple) else (None, value) for value in values]
    return [Record(encode(key), encode(value), offset, written) for offset, (key, value) in enumerate(pairs)]


def decode(*values, days=UTC, written=NOW, name="feed", **source):
    return Decoder(name, Source(**source), days).decode(records(values, written), 3, NOW)


def lines(decoded):
    rows = decoded.lines.rows
    return [
        Line(
            *series_of(decoded.lines.names[row["series"]]),
            str(to_date(int(row["day"]))),
            Decimal(money.text(amount)),
            *(row[field].item() for field in Line._fields[4:]),
        )
        for row, amount in zip(rows, money.to_ints(rows["amount"]), strict=True)
    ]


def only_line(decoded):
    assert decoded.rejected == []
    (line,) = lines(decoded)
    return line


def only_rejection(decoded):
    assert lines(decoded) == []
    (rejected,) = decoded.rejected
    return rejected


def totals(decoded):
    """By account, counting a day's lines once for each fingerprint, as the engine does."""
    seen, sums = set(), defaultdict(Decimal)
    for line in lines(decoded):
        if not line.fingerprint or (line.day, line.fingerprint) not in seen:
            sums[f"{line.account} {line.currency}".strip()] += min(line.action, ADD) * line.amount
        seen.add((line.day, line.fingerprint))
    return {account: total for account, total in sums.items() if total}
