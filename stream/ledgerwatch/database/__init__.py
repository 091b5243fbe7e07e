"""Where lines, totals, alerts and people's decisions are kept: one schema for SQLite and PostgreSQL."""

from ledgerwatch.database.connection import DatabaseUnavailable, NoDatabase
from ledgerwatch.database.store import Database, PositionMoved, open_database, open_url

__all__ = ["Database", "DatabaseUnavailable", "NoDatabase", "PositionMoved", "open_database", "open_url"]
