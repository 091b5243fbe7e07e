"""What people have said of which names are one party. Each is an adjustment in the trail."""

from sqlalchemy import Connection

from ledgerwatch.database import entries
from ledgerwatch.database.entries import Entry


def said(connection: Connection) -> dict[str, Entry]:
    """The last word on each name."""
    return {one.name: entry for entry in entries.adjustments(connection) if (one := entry.adjusted.party)}


def overruled(connection: Connection) -> dict[str, str]:
    """As `party_key` takes it."""
    rulings = (entry.adjusted.party for entry in said(connection).values())
    return {one.name: one.same_as for one in rulings if one and one.same_as}
