"""The first schema."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
READER = "ledgerwatch_reader"
"""A role for dashboards, if the server has one of this name."""
REFUSAL = "the trail is only ever added to"


def upgrade() -> None:
    _create_tables()
    if op.get_bind().dialect.name == "sqlite":
        _finish_sqlite()
    else:
        _finish_postgresql()


def _finish_sqlite() -> None:
    refuse = f"BEGIN SELECT RAISE(ABORT, '{REFUSAL}'); END"
    op.execute(f"CREATE TRIGGER trail_is_not_updated BEFORE UPDATE ON trail {refuse}")
    op.execute(f"CREATE TRIGGER trail_is_not_deleted BEFORE DELETE ON trail {refuse}")
    # INSERT OR REPLACE would remove a row without running the trigger above.
    op.execute(
        "CREATE TRIGGER trail_grows_at_its_end BEFORE INSERT ON trail "
        f"WHEN NEW.sequence <= (SELECT max(sequence) FROM trail) {refuse}"
    )
    _create_view("{0}_high * 1e6 + {0}_low / 1e6")


def _finish_postgresql() -> None:
    op.execute(
        "CREATE FUNCTION guard_trail() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT "
        "AS $$ BEGIN IF TG_OP = 'INSERT' AND NEW.sequence > (SELECT coalesce(max(sequence), 0) FROM trail) "
        "THEN RETURN NEW; END IF; "
        f"RAISE integrity_constraint_violation USING MESSAGE = '{REFUSAL}'; END $$"
    )
    guard = "EXECUTE FUNCTION guard_trail()"
    op.execute(f"CREATE TRIGGER trail_is_not_changed BEFORE UPDATE OR DELETE OR TRUNCATE ON trail {guard}")
    op.execute(f"CREATE TRIGGER trail_grows_at_its_end BEFORE INSERT ON trail FOR EACH ROW {guard}")
    # The blocks are compressed already.
    op.execute("ALTER TABLE line_blocks ALTER arrow SET STORAGE EXTERNAL")
    _create_view("{0}_high * 1000000.0 + {0}_low * 0.000001")
    if op.get_bind().scalar(sa.text(f"SELECT to_regrole('{READER}') IS NOT NULL")):
        op.execute(f"GRANT SELECT ON account_days, series, warnings, warning_points TO {READER}")


def _create_view(money: str) -> None:
    """For people and dashboards. SQLite keeps the order of a CROSS JOIN, and so looks each day up."""
    debits, credits = money.format("debits"), money.format("credits")
    op.execute(
        f"CREATE VIEW account_days AS SELECT account, currency, date, ({debits}) - ({credits}) AS amount, "
        f"{debits} AS debits, {credits} AS credits, count, lower, expected, upper, flagged, "
        "fallback, revision, series.id AS series FROM days CROSS JOIN series CROSS JOIN totals "
        "WHERE totals.day = days.day AND totals.series = series.id"
    )


def _total() -> list[sa.Column[Any]]:
    return [
        sa.Column("debits_high", sa.BigInteger, nullable=False),
        sa.Column("debits_low", sa.BigInteger, nullable=False),
        sa.Column("credits_high", sa.BigInteger, nullable=False),
        sa.Column("credits_low", sa.BigInteger, nullable=False),
        sa.Column("count", sa.BigInteger, nullable=False),
        sa.Column("status", sa.SmallInteger, nullable=False),
        sa.Column("rule", sa.SmallInteger, nullable=False),
        sa.Column("flagged", sa.SmallInteger, nullable=False),
        sa.Column("fallback", sa.SmallInteger, nullable=False),
        sa.Column("lower", sa.Double),
        sa.Column("expected", sa.Double),
        sa.Column("upper", sa.Double),
        sa.Column("eventless", sa.Double),
        sa.Column("scale", sa.Double),
        sa.Column("materiality", sa.Double),
        sa.Column("version", sa.BigInteger, nullable=False),
        sa.Column("context", sa.BigInteger, nullable=False),
        sa.Column("hints", sa.LargeBinary, nullable=False),
    ]


def _create_tables() -> None:
    op.create_table(
        "marks",
        sa.Column("name", sa.Text, primary_key=True, autoincrement=False),
        sa.Column("value", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "series",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("currency", sa.Text, nullable=False),
        sa.UniqueConstraint("account", "currency", name="series_by_account"),
    )
    op.create_table(
        "days",
        sa.Column("day", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("date", sa.Date, nullable=False),
    )
    op.create_table(
        "line_blocks",
        sa.Column("day", sa.Integer, nullable=False),
        sa.Column("batch", sa.Integer, nullable=False),
        sa.Column("first_series", sa.Integer, nullable=False),
        sa.Column("last_series", sa.Integer, nullable=False),
        sa.Column("lines", sa.Integer, nullable=False),
        sa.Column("arrow", sa.LargeBinary, nullable=False),
        sa.Index("line_blocks_by_day", "day", "batch", "first_series", "last_series", "lines"),
    )
    op.create_table(
        "totals",
        sa.Column("day", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("series", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("revision", sa.Integer, nullable=False),
        *_total(),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "earlier_totals",
        sa.Column("day", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("series", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("revision", sa.Integer, primary_key=True, autoincrement=False),
        *_total(),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "contexts",
        sa.Column("id", ROW_ID, primary_key=True, autoincrement=False),
        sa.Column("document", sa.Text, nullable=False),
    )
    op.create_table(
        "months",
        sa.Column("month", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("series", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("debits_high", sa.BigInteger, nullable=False),
        sa.Column("debits_low", sa.BigInteger, nullable=False),
        sa.Column("credits_high", sa.BigInteger, nullable=False),
        sa.Column("credits_low", sa.BigInteger, nullable=False),
        sa.Column("count", sa.BigInteger, nullable=False),
        sa.Column("scored_days", sa.Integer, nullable=False),
        sa.Column("flagged_days", sa.Integer, nullable=False),
        sa.Column("expected_cents", sa.Double, nullable=False),
        sa.Column("gap_cents", sa.Double, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "forecasts",
        sa.Column("start", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("series", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("bands", sa.LargeBinary, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "events",
        sa.Column("sequence", ROW_ID, primary_key=True, autoincrement=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("change", sa.Text, nullable=False),
        sa.Column("time", sa.Text, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.UniqueConstraint("subject", "revision", "change", name="events_by_subject"),
    )
    op.create_table(
        "alerts",
        sa.Column("alert", sa.Text, primary_key=True, autoincrement=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("currency", sa.Text, nullable=False),
        sa.Column("check_name", sa.Text, nullable=False),
        sa.Column("direction", sa.Text, nullable=False),
        sa.Column("stake", sa.Double, nullable=False),
        sa.Column("owner", sa.Text),
        sa.Column("incident", sa.Text),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("first_day", sa.Integer, nullable=False),
        sa.Column("last_day", sa.Integer, nullable=False),
        sa.Column("change", sa.Text, nullable=False),
        sa.Column("severity", sa.Text, nullable=False),
        sa.Column("opened_at", sa.Text, nullable=False),
        sa.Column("changed_at", sa.Text, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.Column("sequence", sa.BigInteger, nullable=False),
        sa.Index("alerts_by_change", "changed_at"),
        sa.Index("alerts_by_incident", "incident"),
        sa.Index("alerts_by_last_day", "last_day"),
        sa.Index("alerts_by_stake", "stake"),
    )
    op.create_table(
        "alert_accounts",
        sa.Column("account", sa.Text, primary_key=True, autoincrement=False),
        sa.Column("alert", sa.Text, primary_key=True, autoincrement=False),
        sa.Index("alert_accounts_by_alert", "alert"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "incidents",
        sa.Column("incident", sa.Text, primary_key=True, autoincrement=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("first_day", sa.Integer, nullable=False),
        sa.Column("last_day", sa.Integer, nullable=False),
        sa.Column("change", sa.Text, nullable=False),
        sa.Column("severity", sa.Text, nullable=False),
        sa.Column("opened_at", sa.Text, nullable=False),
        sa.Column("changed_at", sa.Text, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.Column("sequence", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "warnings",
        sa.Column("warning", sa.Text, primary_key=True, autoincrement=False),
        sa.Column("day", sa.Integer, nullable=False),
        sa.Column("opened_at", sa.Text, nullable=False),
        sa.Column("summary", sa.Text, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.Column("closed_at", sa.Text),
        sa.Column("outcome", sa.Text),
        sa.Index("warnings_by_time", "opened_at"),
    )
    op.create_table(
        "warning_points",
        sa.Column("warning", sa.Text, primary_key=True, autoincrement=False),
        sa.Column("instant", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("actual", sa.Double),
        sa.Column("expected", sa.Double, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "accounts",
        sa.Column("account", sa.Text, primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text),
        sa.Column("parent", sa.Text),
        sa.Column("owner", sa.Text),
        sa.Column("formerly", sa.Text),
        sa.Column("profile", sa.Text),
        sa.Column("direction", sa.Text),
        sa.Column("min_amount", sa.Double),
        sa.Index("accounts_by_parent", "parent"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "plan",
        sa.Column("document", sa.Text, nullable=False),
    )
    op.create_table(
        "trail",
        sa.Column("sequence", ROW_ID, primary_key=True, autoincrement=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("who", sa.Text, nullable=False),
        sa.Column("at", sa.Text, nullable=False),
        sa.Column("alert", sa.Text),
        sa.Column("revision", sa.Integer),
        sa.Column("verdict", sa.Text),
        sa.Column("comment", sa.Text),
        sa.Column("assignee", sa.Text),
        sa.Column("month", sa.Integer),
        sa.Column("document", sa.Text),
        sa.Index("trail_by_alert", "alert", "sequence"),
        sa.Index("trail_by_kind", "kind", "sequence"),
    )
    op.create_table(
        "reviews",
        sa.Column("alert", sa.Text, primary_key=True, autoincrement=False),
        sa.Column("assignee", sa.Text),
        sa.Column("verdict", sa.Text),
        sa.Column("direction", sa.Text),
        sa.Column("decided", sa.BigInteger),
        sa.Column("stake", sa.Double),
        sa.Column("first_day", sa.Integer),
        sa.Column("last_day", sa.Integer),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "credentials",
        sa.Column("digest", sa.Text, primary_key=True, autoincrement=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("created", sa.Text, nullable=False),
        sa.Column("expires", sa.Text, nullable=False),
        sa.Column("token", sa.Text),
    )
    op.create_table(
        "stage_state",
        sa.Column("key", sa.Text, primary_key=True, autoincrement=False),
        sa.Column("value", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "log",
        sa.Column("topic", sa.Text, primary_key=True, autoincrement=False),
        sa.Column("position", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("value", sa.LargeBinary, nullable=False),
    )
