"""What people made of suspect payments. It is kept in the trail, and moves the scorers' weights."""

from collections import defaultdict
from typing import Literal

import msgspec
import numpy as np
from sqlalchemy import Connection

from ledgerwatch.database import conflicts, entries, trail
from ledgerwatch.database.entries import Entry
from ledgerwatch.engine.payments.suspects import STIFFNESS, shipped_scorers
from ledgerwatch.engine.scoring.fitting import taught
from ledgerwatch.engine.scoring.scorer import Scorers

Status = Literal["suspected", "confirmed", "recovered", "dismissed"]


class Decided(msgspec.Struct, frozen=True):
    """The document of an entry: the payment as it was when it was decided on."""

    payment: str
    status: Status
    about: str
    kind: str
    features: dict[str, float]
    """By name, so that a verdict outlives a change of features."""


def decided(entry: Entry) -> Decided:
    return msgspec.json.decode(entry.document or "", type=Decided)


def standing(connection: Connection) -> dict[str, Entry]:
    """The last word on each payment."""
    return {decided(entry).payment: entry for entry in entries.of_kind(connection, "payment")}


def decide(connection: Connection, who: str, decision: Decided, comment: str = "", version: str = "") -> int:
    document, every = msgspec.json.encode(decision).decode(), entries.of_kind(connection, "payment")
    rivals = [entry for entry in every if decided(entry).payment == decision.payment]
    if kept := conflicts.standing(rivals, who, version, document=document, comment=comment):
        return kept[-1].sequence
    return trail.append(connection, "payment", who, document=document, comment=comment or None)


def scorers(connection: Connection) -> Scorers:
    """The shipped weights, moved towards this ledger's decisions."""
    lessons, own = defaultdict[str, list[Decided]](list), dict(shipped_scorers())
    for decision in map(decided, standing(connection).values()):
        if decision.status != "suspected":
            lessons[decision.kind].append(decision)
    for kind, decisions in lessons.items():
        typical = list(zip(own[kind].features, own[kind].typical, strict=True))
        table = np.array([[one.features.get(each.name, mean) for each, mean in typical] for one in decisions])
        errors = [one.status != "dismissed" for one in decisions]
        own[kind] = taught(own[kind], table, errors, stiffness=STIFFNESS)
    return own
