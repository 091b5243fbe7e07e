"""What people have said of which names are one party. It is kept in the trail."""

import orjson
from sqlalchemy import Connection

from ledgerwatch.database import conflicts, entries, trail


def overruled(connection: Connection) -> dict[str, str]:
    """For each name, the one whose party it is: another, or itself if it is to be kept apart."""
    said = {entry.details["name"]: entry.details["same_as"] for entry in entries.of_kind(connection, "party")}
    return {name: same_as for name, same_as in said.items() if same_as}


def overrule(connection: Connection, who: str, name: str, same_as: str, version: str = "") -> int:
    """With no `same_as`, the name is inferred again."""
    document = orjson.dumps({"name": name, "same_as": same_as}).decode()
    rivals = [entry for entry in entries.of_kind(connection, "party") if entry.details["name"] == name]
    if kept := conflicts.standing(rivals, who, version, document=document):
        return kept[-1].sequence
    return trail.append(connection, "party", who, document=document)
