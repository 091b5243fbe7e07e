"""Saves a change to the plan, or takes one back. Each takes a connection from `Database.writing`."""

from sqlalchemy import Connection

from ledgerwatch.database import adjustments, conflicts, trail
from ledgerwatch.database.entries import Entry
from ledgerwatch.engine.stored import Adjusted
from ledgerwatch.web.deeds import adjustment


def save(connection: Connection, who: str, change: Adjusted, version: str, comment: str = "") -> int:
    """Gives the number of its entry. For `version`, see `database/conflicts.py`."""
    rivals = [one for one in adjustments.in_force(connection) if same_thing(one.adjusted, change)]
    if kept := conflicts.standing(rivals, who, version, change=change, comment=comment):
        return kept[-1].sequence
    if change.event:  # It would count twice. Any other change hides the earlier one.
        for earlier in rivals:
            take_back(connection, who, earlier)
    return trail.adjust(connection, who, change, comment or None)


def take_back(connection: Connection, who: str, entry: Entry) -> int:
    was = f"It was {adjustment(entry.adjusted)}."
    return trail.adjust(connection, who, Adjusted(0, undoes=entry.sequence), was)


def same_thing(one: Adjusted, other: Adjusted) -> bool:
    if one.party and other.party:
        return one.party.name == other.party.name
    if one.overruled and other.overruled:
        return one.overruled.account == other.overruled.account
    if one.event and other.event:
        overlap = one.event.start <= other.event.end and other.event.start <= one.event.end
        named = [(event.key, event.accounts, event.entity) for event in (one.event, other.event)]
        return overlap and named[0] == named[1]
    alike = (one.accounts, one.entity) == (other.accounts, other.entity)
    return alike and not one.thresholds.keys().isdisjoint(other.thresholds)
