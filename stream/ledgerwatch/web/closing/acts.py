"""Explaining, signing off and reopening. Each takes a connection from `Database.writing`."""

from collections.abc import Sequence
from typing import Any

import orjson
from fastapi import HTTPException
from sqlalchemy import Connection

from ledgerwatch.database import conflicts, entries, sign_offs, trail
from ledgerwatch.database.sign_offs import Signed
from ledgerwatch.engine import money
from ledgerwatch.engine.books.statement import RESULTS
from ledgerwatch.report import phrases
from ledgerwatch.web.closing.close import Close, acts_of, lock_on, standing, subject_of
from ledgerwatch.web.closing.variances import Variance
from ledgerwatch_models.errors import InputError


def explain(
    connection: Connection,
    who: str,
    close: Close,
    found: Variance,
    seen: Sequence[int],
    text: str,
    version: str,
) -> int:
    """`seen` are the actual figure and its mark as the author saw them, in case they have moved since."""
    written = entries.of_month(connection, close.month)
    subject = close.entity, found.line.account, found.line.currency
    if lock := lock_on(written, close.entity):
        signed = f"{lock.who} has signed off {phrases.month(close.month)}"
        raise HTTPException(409, f"{signed}, so your explanation was not saved. Reopen the month first.")
    rivals = [entry for entry in written if entry.kind == "explanation" and subject_of(entry) == subject]
    if kept := conflicts.standing(rivals, who, version, comment=text):
        return kept[-1].sequence
    document = dict(zip(("entity", "account", "currency"), subject, strict=True))
    document |= {"basis": found.basis, "actual": money.text(seen[0]), "mark": money.text(seen[1])}
    return _append(connection, "explanation", who, close.month, text, document)


def vouched_for(close: Close) -> dict[str, Any]:
    """What the trail itself says of a sign-off."""
    statement = close.statement
    profit = -(statement.total("month", *RESULTS).actual or 0)
    return close.alerts | {
        "entity": close.entity,
        "digest": close.digest,
        "currency": statement.currency,
        "profit": None if statement.currency is None else money.text(profit),
    }


def sign_off(
    connection: Connection, who: str, signed: Signed, vouched: dict[str, Any], comment: str, version: str
) -> int:
    month, entity = signed.statement.month, signed.statement.entity
    rivals = acts_of(entries.of_month(connection, month), entity)
    if kept := conflicts.standing(rivals, who, version, kind="sign-off", comment=comment):
        return kept[-1].sequence
    sequence = _append(connection, "sign-off", who, month, comment, vouched)
    sign_offs.keep(connection, sequence, signed)
    return sequence


def reopen(connection: Connection, who: str, month: int, entity: str, reason: str, version: str) -> int:
    written = entries.of_month(connection, month)
    if kept := conflicts.standing(acts_of(written, entity), who, version, kind="reopening", comment=reason):
        return kept[-1].sequence
    if not standing(written, entity):
        raise InputError(f"{phrases.month(month)} is not signed off, so there is nothing to reopen")
    if not reason:
        raise InputError("say why you reopen the month")
    return _append(connection, "reopening", who, month, reason, {"entity": entity})


def _append(
    connection: Connection, kind: trail.Kind, who: str, month: int, comment: str, details: object
) -> int:
    document = orjson.dumps(details).decode()
    return trail.append(connection, kind, who, month=month, comment=comment or None, document=document)
