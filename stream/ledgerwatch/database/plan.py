"""A copy of the plan, so that pages need none of the user's files."""

from collections.abc import Iterable
from dataclasses import fields, replace
from typing import Any

import msgspec
from sqlalchemy import Connection, delete, insert, select
from xxhash import xxh3_64_intdigest

from ledgerwatch.database import bulk, marks, schema, stated
from ledgerwatch.engine.detect.settings import Checks
from ledgerwatch.engine.detect.totals.band import Thresholds
from ledgerwatch.engine.plan import Account, EntitySettings, Plan
from ledgerwatch_models.calendar.events import Calendar

_ACCOUNT_FIELDS = [field.name for field in fields(Account) if field.name != "entities"]


class _Document(msgspec.Struct, frozen=True):
    events: Calendar
    calendars: tuple[str, ...]
    thresholds: dict[str, float]
    thresholds_for: dict[str, dict[str, float]]
    checks: dict[str, Any] = {}
    entities: dict[str, Any] = {}
    entity_accounts: dict[str, dict[str, Account]] = {}
    """The rows of the accounts file that name an entity, by account."""


def _document(plan: Plan) -> bytes:
    overrides = {glob: one.model_dump(exclude_unset=True) for glob, one in plan.thresholds_for.items()}
    thresholds = plan.thresholds.model_dump()
    checks = msgspec.to_builtins(plan.checks.model_dump(), order="deterministic")
    entities = {name: one.model_dump(exclude_unset=True) for name, one in plan.entities.items()}
    rows = {code: dict(account.entities) for code, account in plan.accounts.items() if account.entities}
    return msgspec.json.encode(
        _Document(plan.events, plan.calendars, thresholds, overrides, checks, entities, rows)
    )


def digest(plan: Plan) -> int:
    tables = dict(plan.accounts), plan.trial_balance, plan.budget, plan.rates
    return xxh3_64_intdigest(_document(plan) + msgspec.json.encode(tables)) >> 1


def write(connection: Connection, plan: Plan) -> None:
    connection.execute(delete(schema.plan))
    connection.execute(insert(schema.plan).values(document=_document(plan).decode()))
    connection.execute(delete(schema.accounts))
    columns = {name: [getattr(one, name) for one in plan.accounts.values()] for name in _ACCOUNT_FIELDS}
    bulk.insert(connection, schema.accounts, {"account": list(plan.accounts)} | columns)
    stated.write(connection, plan)
    marks.write(connection, marks.PLAN_DIGEST, digest(plan))


def read(connection: Connection, accounts: list[str] | None = None) -> Plan:
    """With only these accounts, if any are named.

    Adjustments made in the app are in the trail, and `stated.py` reads balances, the budget and rates.
    """
    stored = connection.scalar(select(schema.plan.c.document))
    if stored is None:
        return Plan()
    document, table = msgspec.json.decode(stored, type=_Document), schema.accounts
    query = select(table.c.account, *(table.c[name] for name in _ACCOUNT_FIELDS))
    if accounts is not None:
        query = query.where(bulk.among(connection, table.c.account, accounts))
    return Plan(
        events=document.events,
        calendars=document.calendars,
        accounts={
            code: replace(Account(*values), entities=document.entity_accounts.get(code, {}))
            for code, *values in connection.execute(query)
        },
        entities={name: EntitySettings(**one) for name, one in document.entities.items()},
        thresholds=Thresholds(**document.thresholds),
        thresholds_for={glob: Thresholds(**one) for glob, one in document.thresholds_for.items()},
        checks=Checks(**document.checks),
    )


def names(connection: Connection, accounts: Iterable[str]) -> dict[str, str]:
    """Of those that have one."""
    table = schema.accounts
    named = bulk.among(connection, table.c.account, accounts) & (table.c.name != "")
    return dict(connection.execute(select(table.c.account, table.c.name).where(named)).all())
