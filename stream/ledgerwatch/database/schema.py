"""The tables. A change here needs a migration.

A day is a count of days since 1970-01-01, and a month is its first day. An instant is ISO text in UTC.
Exact money is two integers, as in `engine.money`: `high` millions plus `low` millionths.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Date,
    Double,
    FromClause,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
)

metadata = MetaData()
# Only a key declared INTEGER is the row's own id in SQLite, where it has 64 bits.
_ROW_ID = BigInteger().with_variant(Integer(), "sqlite")


def _key(name: str, kind: Any = Integer) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _required(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


def _optional(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind) for name in names]


marks = Table("marks", metadata, _key("name", Text), *_required(BigInteger, "value"))
"""Single numbers, such as how far a log has been stored. See `marks.py`."""

series = Table(
    "series",
    metadata,
    _key("id"),
    *_required(Text, "account", "currency", "entity"),  # empty where the ledger names none
    UniqueConstraint("account", "currency", "entity", name="series_by_account"),
)

days = Table("days", metadata, _key("day"), *_required(Date, "date"))
"""The days that have totals. Join through it to read one series, since totals are in order of day."""

line_blocks = Table(
    "line_blocks",
    metadata,
    *_required(Integer, "day", "batch", "first_series", "last_series", "lines"),
    *_required(LargeBinary, "arrow"),
    Index("line_blocks_by_day", "day", "batch", "first_series", "last_series", "lines"),
)
"""The lines of one day that were written together are a batch, sorted by series and cut into blocks."""

block_terms = Table(
    "block_terms", metadata, _key("day"), _key("batch"), _key("first_series"), *_required(LargeBinary, "bits")
)
party_names = Table(
    "party_names", metadata, _key("name", Text), *_required(Text, "folded"), sqlite_with_rowid=False
)
"""These two serve the search. See `line_index.py`."""

SUMS = ("debits_high", "debits_low", "credits_high", "credits_low", "count")
"""Credits are positive here, so the net amount is debits less credits."""
ESTIMATES = ("lower", "expected", "upper", "eventless", "scale", "materiality")
HISTORY = -1
"""The status of a total that is the sum of a history's lines. Any other indexes `stored.STATUSES`."""


def _total() -> list[Column[Any]]:
    return [
        *_required(BigInteger, *SUMS),
        *_required(SmallInteger, "status", "rule", "flagged", "fallback"),  # flagged: 1 above, -1 below
        *_optional(Double, *ESTIMATES),  # null unless it is scored
        *_required(BigInteger, "version", "context"),
        *_required(LargeBinary, "hints"),  # `stored.HINTS`, without its trailing zeros
    ]


totals = Table(
    "totals",
    metadata,
    _key("day"),
    _key("series"),
    *_required(Integer, "revision"),
    *_total(),
    sqlite_with_rowid=False,
)
"""The latest revision of each. Name the days one by one, or join `days`, to read a single series."""

earlier_totals = Table(
    "earlier_totals",
    metadata,
    _key("day"),
    _key("series"),
    _key("revision"),
    *_total(),
    sqlite_with_rowid=False,
)

contexts = Table("contexts", metadata, _key("id", _ROW_ID), *_required(Text, "document"))
"""The thresholds and events that totals were judged with, which many of them share."""

months = Table(
    "months",
    metadata,
    _key("month"),
    _key("series"),
    *_required(BigInteger, *SUMS),
    *_required(Integer, "scored_days", "flagged_days"),
    # Over the scored days alone. Whole cents add up to the same in any order.
    *_required(Double, "expected_cents", "gap_cents"),
    sqlite_with_rowid=False,
)
"""The sums of `totals`. A month in which a series had no line and no scored day may have no row."""

forecasts = Table(
    "forecasts",
    metadata,
    _key("start"),
    _key("series"),
    *_required(LargeBinary, "bands"),  # lower, expected and upper for each day, as little-endian doubles
    sqlite_with_rowid=False,
)

events = Table(
    "events",
    metadata,
    _key("sequence", _ROW_ID),
    *_required(Text, "subject"),  # the id of an alert or an incident
    *_required(Integer, "revision"),
    *_required(Text, "change", "time", "document"),
    UniqueConstraint("subject", "revision", "change", name="events_by_subject"),
)
"""Every CloudEvent of an alert or incident, in the order in which they were stored."""


def _latest_event() -> list[Column[Any]]:
    return [
        *_required(Integer, "revision", "first_day", "last_day"),
        *_required(Text, "change", "severity", "opened_at", "changed_at", "document"),
        *_required(BigInteger, "sequence"),  # in `events`
    ]


alerts = Table(
    "alerts",
    metadata,
    _key("alert", Text),
    *_required(Text, "account", "currency", "entity", "check_name", "direction"),
    *_required(Double, "stake"),  # the gap between actual and expected, without its sign
    *_optional(Text, "owner", "incident"),
    *_latest_event(),
    *_optional(Integer, "corrected"),  # the day of the entry that put it right
    Index("alerts_by_stake", "stake"),
    Index("alerts_by_last_day", "last_day"),
    Index("alerts_by_change", "changed_at"),
    Index("alerts_by_incident", "incident"),
)
"""Each as it stands. `document` is its latest event."""

alert_accounts = Table(
    "alert_accounts",
    metadata,
    _key("account", Text),
    _key("alert", Text),
    Index("alert_accounts_by_alert", "alert"),
    sqlite_with_rowid=False,
)
"""Every account that an alert covers, its own included."""

coverage = Table("coverage", metadata, _key("entity", Text), *_required(Text, "document"))
"""Each entity's latest `stored.Coverage`."""

incidents = Table("incidents", metadata, _key("incident", Text), *_latest_event())

warnings = Table(
    "warnings",
    metadata,
    _key("warning", Text),
    *_required(Integer, "day"),
    *_required(Text, "opened_at", "summary", "document"),
    *_optional(Text, "closed_at", "outcome"),
    Index("warnings_by_time", "opened_at"),
)

warning_points = Table(
    "warning_points",
    metadata,
    _key("warning", Text),
    _key("instant", BigInteger),  # in milliseconds since 1970
    *_optional(Double, "actual"),
    *_required(Double, "expected"),
    sqlite_with_rowid=False,
)
"""The running sums of a warning's day, at each quarter-hour."""

accounts = Table(
    "accounts",
    metadata,
    _key("account", Text),
    *_optional(Text, "name", "parent", "owner", "formerly", "profile", "direction", "type", "role"),
    *_optional(Double, "min_amount"),
    Index("accounts_by_parent", "parent"),
    sqlite_with_rowid=False,
)
"""The accounts file. An account that posts need not be in it."""

plan = Table("plan", metadata, *_required(Text, "document"))
"""One row: the plan's events, calendars and thresholds."""


def _stated(name: str, when: str) -> Table:
    keys = (_key(key, Text) for key in ("entity", "account", "currency"))
    return Table(
        name, metadata, _key(when), *keys, *_required(BigInteger, "high", "low"), sqlite_with_rowid=False
    )


trial_balances, budget = _stated("trial_balances", "day"), _stated("budget", "month")
"""As in the user's files, so the entity and the currency may be empty where the ledger's are not."""

rates = Table("rates", metadata, _key("currency", Text), _key("day"), *_required(Text, "rate"))

trail = Table(
    "trail",
    metadata,
    _key("sequence", _ROW_ID),
    *_required(Text, "kind", "who", "at"),
    *_optional(Text, "alert"),
    *_optional(Integer, "revision"),  # the alert's, at that time
    *_optional(Text, "verdict", "comment", "assignee"),
    *_optional(Integer, "month"),  # of a sign-off
    *_optional(Text, "document"),  # JSON: the decision for the engine, or what was signed off
    Index("trail_by_alert", "alert", "sequence"),
    Index("trail_by_kind", "kind", "sequence"),
)
"""What people did. Triggers refuse to change or remove a row. Add to it through `trail.py` alone."""

signed = Table("signed", metadata, _key("sequence", BigInteger), *_required(LargeBinary, "document"))
"""What the sign-off of that number in the trail signed: see `sign_offs.py`. Triggers guard it too."""

reviews = Table(
    "reviews",
    metadata,
    _key("alert", Text),
    *_optional(Text, "assignee", "verdict", "direction"),
    *_optional(BigInteger, "decided"),  # the verdict's entry in the trail
    *_optional(Double, "stake"),
    *_optional(Integer, "first_day", "last_day"),
    sqlite_with_rowid=False,
)
"""Where the trail leaves each alert, and the figures that its verdict was given on."""

credentials = Table(
    "credentials",
    metadata,
    _key("digest", Text),
    *_required(Text, "kind", "name", "role", "created", "expires"),
    *_optional(Text, "token"),
)

# What Kafka holds for `worker`, these hold for `watch`.
stage_state = Table("stage_state", metadata, _key("key", Text), *_required(LargeBinary, "value"))
log = Table(
    "log", metadata, _key("topic", Text), _key("position", BigInteger), *_required(LargeBinary, "value")
)


def net(table: FromClause) -> ColumnElement[float]:
    """The net amount of a row of `totals` or `months` as a float, to sort or chart by."""
    high, low = table.c.debits_high - table.c.credits_high, table.c.debits_low - table.c.credits_low
    return high.cast(Double) * 1e6 + low.cast(Double) / 1e6
