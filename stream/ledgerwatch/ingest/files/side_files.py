"""The small files that go with a history: its events, its accounts and the days known to be abnormal."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from graphlib import CycleError, TopologicalSorter
from itertools import product
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ledgerwatch.engine.books.account_names import ROLES, TYPES, AccountType, Role, meaning
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.lines import Rejected, series_of
from ledgerwatch.engine.plan import Account
from ledgerwatch.engine.published import Direction
from ledgerwatch.ingest.files.amounts import Amounts
from ledgerwatch.ingest.files.cells import cell_account, cell_entity, keyword
from ledgerwatch.ingest.files.dates import Dates
from ledgerwatch.ingest.files.header import Layout
from ledgerwatch.ingest.files.history_rows import series_names
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.files.report_rows import TOTALS, records
from ledgerwatch.ingest.files.table import Batch, Table, Tabular
from ledgerwatch.ingest.names import account_name, tidy, unguarded
from ledgerwatch.wording import listed
from ledgerwatch_models.calendar.events import HOLIDAY, PERIOD_END, Calendar, Event
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.history import Series

log = logging.getLogger(__name__)

MAX_EVENT_DAYS = 3_660
EVENTS = Layout("events", "name start", "end kind accounts like strength delay duration entity")
ACCOUNTS = Layout(
    "accounts", "account", "profile min_amount owner name parent formerly direction type role entity"
)
_KINDS = dict.fromkeys(("bank holiday", "public holiday", "federal holiday"), HOLIDAY)
_KINDS |= dict.fromkeys(("period end", "period_end"), PERIOD_END)
_SIDES: dict[str, Direction | None] = {"above": "above", "below": "below", "both": None, "": None}
_ROLES: dict[str, Role | Literal["none"]] = {role: role for role in ROLES}
_ROLES |= {"none": "none", "suspense": "clearing"}
_XERO_TYPES = dict.fromkeys(("current", "fixed", "noncurrent"), "asset") | {"otherincome": "revenue"}
_XERO_TYPES |= dict.fromkeys(("currliab", "termliab"), "liability") | {"directcosts": "expense"}
_XERO_TYPES |= {"depreciatn": "expense"}
_NO_TYPE = re.compile(
    r"|(non-?)?posting|head(ing|er)|(begin-|end-)?total"
    r"|balance sheet|income statement|p ?& ?l|profit (and|&) loss"
)
"""What some charts have in a column of this name, which says nothing of the five types."""


class SideFile(Table):
    def __init__(self, source: Tabular, layout: Layout, options: FileOptions) -> None:
        super().__init__(source, layout, options)
        self._dates, self.numbers = Dates(self), Amounts(self)
        if layout in (EVENTS, ACCOUNTS) and self.unused():  # perhaps an optional one, misspelt
            log.warning("Columns of %s that were not used: %s.", self.name, listed(self.unused().values()))

    def records(self, subject: str, dated: str) -> Iterator[Batch]:
        aside: list[Rejected] = []
        yield from records(self.blocks(), subject, dated, aside)
        for row in aside:
            log.warning("Left out %s, row %s: %s.", row.file, row.row, row.reason)

    def series(self, batch: Batch) -> list[Series]:
        names, numbers = series_names(batch)
        return [series_of(names[at]) for at in numbers.tolist()]

    def dates(self, batch: Batch, field: str) -> list[date]:
        read = [to_date(day) for day in self._dates.read(batch, field)[0].tolist()]
        batch.refuse([not 1950 <= day.year < 2200 for day in read], field, "is outside 1950 to 2199")
        return read

    def optional_numbers(self, batch: Batch, field: str) -> list[float | None]:
        values = self.numbers.floats(batch, field, optional=True)
        batch.refuse(values < 0, field, "is negative")
        return [None if np.isnan(value) else value for value in values.tolist()]

    def whole_days(self, batch: Batch, field: str) -> list[int | None]:
        counts = self.optional_numbers(batch, field)
        faulty = [bool(days and (days % 1 or days > MAX_EVENT_DAYS)) for days in counts]
        batch.refuse(faulty, field, f"is not a whole number of days up to {MAX_EVENT_DAYS:,}")
        return [None if days is None else int(days) for days in counts]


def read_events(source: Tabular, options: FileOptions) -> Calendar:
    file, events = SideFile(source, EVENTS, options), list[Event]()
    for batch in file.records("name", "start"):
        batch = batch.holding(end=pc.if_else(batch.blank("end"), batch["start"], batch["end"]))
        starts, ends = file.dates(batch, "start"), file.dates(batch, "end")
        lengths = np.array([(end - start).days for start, end in zip(starts, ends, strict=True)])
        batch.refuse(lengths < 0, "end", "is before the start")
        batch.refuse(lengths > MAX_EVENT_DAYS, "end", f"is more than {MAX_EVENT_DAYS:,} days after the start")
        kinds = [_KINDS.get(kind, kind) for kind in batch.each("kind", keyword)]
        globs, likes = batch.each("accounts", _globs), batch.each("like", tidy)
        delays = [days or 0 for days in file.whole_days(batch, "delay")]
        steering = file.optional_numbers(batch, "strength"), delays, file.whole_days(batch, "duration")
        names, entities = batch.each("name", account_name), batch.each("entity", cell_entity)
        events += map(Event, names, starts, ends, kinds, globs, likes, *steering, entities)
    return Calendar(tuple(events))


def _globs(text: str) -> tuple[str, ...]:
    every = keyword(text) in ("all", "all accounts")
    return () if every else tuple(re.findall(r"(?:\[.+?\]|[^ ,;])+", tidy(text)))


def read_accounts(source: Tabular, options: FileOptions) -> dict[str, Account]:
    file, listed_rows = SideFile(source, ACCOUNTS, options), defaultdict[str, dict[str, Account]](dict)
    for batch in (block.where(~block.blank(*block.cells)) for block in file.blocks()):
        sides = batch.each("direction", keyword)
        batch.refuse([side not in _SIDES for side in sides], "direction", "is neither above nor below")
        profiles = batch.each("profile", lambda text: keyword(text) or None)
        fields = "owner", "name", "parent", "formerly"
        texts = [batch.each(field, lambda text: tidy(unguarded(text)) or None) for field in fields]
        least = file.optional_numbers(batch, "min_amount")
        rows = map(Account, profiles, least, *texts, map(_SIDES.get, sides), *_types_and_roles(batch))
        keyed = zip(batch.each("account", cell_account), batch.each("entity", cell_entity), rows, strict=True)
        differs = [listed_rows[code].setdefault(entity, row) != row for code, entity, row in keyed]
        batch.refuse(differs, "account", "is listed earlier with other values")
    accounts = {code: _as_one(by_entity) for code, by_entity in listed_rows.items()}
    if len(accounts) > 1 and next(reversed(accounts)).casefold() in TOTALS:
        log.warning("Left out the last row of %s, %r: a total.", file.name, accounts.popitem()[0])
    entities = {entity for account in accounts.values() for entity in account.entities}
    for entity, field in product(sorted(entities) or [""], ("parent", "formerly")):
        links = {code: {getattr(row.of(entity), field)} - {code} for code, row in accounts.items()}
        try:
            TopologicalSorter(links).prepare()
        except CycleError as error:
            raise InputError(f"{file.name}: {field} goes in a circle: {listed(error.args[1])}") from None
    return accounts


def _as_one(by_entity: dict[str, Account]) -> Account:
    """A description on which all of an account's rows agree is the group's too."""
    common = by_entity.pop("", Account())
    if not by_entity:
        return common
    for field in "name", "parent", "type", "role":
        said = {getattr(row, field) for row in by_entity.values()}
        if len(said) == 1 and getattr(common, field) is None:
            common = replace(common, **{field: said.pop()})
    return replace(common, entities=by_entity)


def _types_and_roles(batch: Batch) -> tuple[list[AccountType | None], list[Role | Literal["none"] | None]]:
    """Either may be in an accounting package's own words, such as `Accounts Receivable`."""
    types, roles = batch.each("type", keyword), batch.each("role", keyword)
    typed = [None if _NO_TYPE.fullmatch(text) else meaning(_XERO_TYPES.get(text, text)) for text in types]
    unknown = [not (meant or _NO_TYPE.fullmatch(text)) for text, meant in zip(types, typed, strict=True)]
    batch.refuse(unknown, "type", f"is none of {', '.join(TYPES)}")
    cast = [_ROLES.get(text) or ((meant := meaning(text)) and meant.role) or None for text in roles]
    unknown = [bool(text) and not role for text, role in zip(roles, cast, strict=True)]
    batch.refuse(unknown, "role", f"is none of {', '.join(ROLES)} or none")
    implied = [meant.role if meant else None for meant in typed]
    chosen = [role or other for role, other in zip(cast, implied, strict=True)]
    return [meant.type if meant else None for meant in typed], chosen


def read_labels(source: Tabular, options: FileOptions) -> pd.DataFrame:
    """Distinct days: `account`, `date` (datetime64) and `type`, and `currency` and `entity` if given."""
    file, rows = SideFile(source, Layout("labels", "account date", "type currency entity"), options), []
    for batch in file.records("account", "date"):
        columns = file.series(batch), file.dates(batch, "date"), batch.each("type", keyword)
        rows += [(*series, day, kind) for series, day, kind in zip(*columns, strict=True)]
    labels = pd.DataFrame(rows, columns=[*Series._fields, "date", "type"]).astype({"date": "M8[ns]"})
    labels = labels.drop_duplicates([*Series._fields, "date"], ignore_index=True)
    return labels.drop(columns=[field for field in ("currency", "entity") if field not in file])
