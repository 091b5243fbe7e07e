"""Changes to the plan that people make in the app: events, thresholds, types and roles, and parties.

Each is an entry of the trail, and is in force until a later one takes it back.
"""

from sqlalchemy import Connection

from ledgerwatch.database import entries, plan
from ledgerwatch.database.entries import Entry
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.plan_messages import adjusted


def in_force(connection: Connection) -> list[Entry]:
    """The oldest first."""
    every = entries.of_kind(connection, "adjustment")
    undone = {entry.adjusted.undoes for entry in every}
    return [entry for entry in every if entry.sequence not in undone and entry.adjusted.undoes is None]


def plan_in_force(connection: Connection) -> Plan:
    """For its events and thresholds: the accounts file is not read."""
    return adjusted(plan.read(connection, []), [entry.adjusted for entry in in_force(connection)])


def on_accounts(connection: Connection) -> dict[str, Entry]:
    """The last word on each account's type and role."""
    return {one.account: entry for entry in in_force(connection) if (one := entry.adjusted.overruled)}


def on_parties(connection: Connection) -> dict[str, Entry]:
    """The last word on which party each name is."""
    return {one.name: entry for entry in in_force(connection) if (one := entry.adjusted.party)}


def parties(connection: Connection) -> dict[str, str]:
    """The names that were joined or kept apart, as `party_key` takes them."""
    rulings = (entry.adjusted.party for entry in on_parties(connection).values())
    return {one.name: one.same_as for one in rulings if one and one.same_as}
