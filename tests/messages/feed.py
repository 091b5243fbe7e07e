"""Builds messages and reads back what a decoder made of them."""

import json
from collections import Counter, defaultdict, namedtuple
from datetime import datetime
from decimal import Decimal

from ledgerwatch.engine import money
from ledgerwatch.engine.aggregate.deduplication import Deduplication
from ledgerwatch.engine.days import Days, to_date
from ledgerwatch.engine.lines import series_of
from ledgerwatch.engine.state import State
from ledgerwatch.ingest.decoder import Decoder
from ledgerwatch.ingest.source import Source

Record = namedtuple("Record", "key value offset timestamp headers", defaults=[()])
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
            *series_of(decoded.lines.names[row["series"]])[:2],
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
    """By account, as a new aggregator counts them."""
    return Counting().count(decoded).totals


class Counting:
    """Decoders and deduplication as workers run them, and the lines that a database would then hold."""

    def __init__(self, saved=None, **source):
        self.saved = defaultdict(dict, {"aggregator": dict(saved or {})})
        self.held, self.outcomes, self.rejected, self.offset = Counter(), Counter(), [], 0
        self.restart(**source)

    def restart(self, **source):
        self._source = Source(**source) if source or not self.offset else self._source
        self._states = {"aggregator": State(self.saved["aggregator"])}
        self._decoders, self.deduplication = {}, Deduplication(self._states["aggregator"])

    def send(self, *values, partition=0):
        if partition not in self._decoders:
            self._states[partition] = State(self.saved[partition])
            self._decoders[partition] = Decoder("feed", self._source, UTC, self._states[partition])
        messages = [one._replace(offset=self.offset + one.offset) for one in records(values)]
        self.offset += len(messages)
        return self.count(self._decoders[partition].decode(messages, partition, NOW))

    def count(self, decoded):
        self.admitted = self.deduplication.admit(decoded.lines)
        for line in lines(self.admitted):
            stored = f"{line.account} {line.currency}".strip(), line.day, line.amount, line.id
            self.held[stored] += line.action
            assert self.held[stored] >= 0, "a reversal matches no line"
        self.outcomes.update(counted=self.admitted.counted, duplicate=self.admitted.duplicates)
        self.rejected += [one.reason for one in decoded.rejected]
        self.rejected += [reason for _, _, reason in self.admitted.refused]
        for name, state in self._states.items():
            changed = self.saved[name] | state.take_changes()
            self.saved[name] = {key: value for key, value in changed.items() if value is not None}
        return self

    @property
    def standing(self):
        """Each line's account, day and amount."""
        return sorted(line[:3] for line in self.held.elements())

    @property
    def totals(self):
        sums = defaultdict(Decimal)
        for account, _, amount in self.standing:
            sums[account] += amount
        return {account: total for account, total in sums.items() if total}
