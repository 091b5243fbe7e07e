"""Each account's type and role, what they were inferred from, and a way to overrule them."""

from io import StringIO
from typing import Annotated, Literal

import pandas as pd
from fastapi import APIRouter, Form, Query, Response
from pydantic import BaseModel
from sqlalchemy import Connection

from ledgerwatch.database import conflicts, entries, series, trail
from ledgerwatch.database.chart import Charts
from ledgerwatch.database.entries import Entry
from ledgerwatch.engine.books.account_names import ROLES, TYPES, AccountType, Role
from ledgerwatch.engine.plan import Account
from ledgerwatch.engine.stored import Adjusted, Overruled
from ledgerwatch.report.csv_text import write_csv
from ledgerwatch.web.fields import Page, Text, Version
from ledgerwatch.web.visit import Visit, back_to
from ledgerwatch_models.errors import InputError

router = APIRouter(prefix="/chart", include_in_schema=False)
PAGE = 100
View = Literal["", "roles", "inferred", "unknown"]


class Choice(BaseModel):
    entity: Text = ""
    q: Text = ""
    view: View = ""
    page: Page = 1


class Overruling(BaseModel):
    account: Text
    type: AccountType | Literal[""] = ""
    role: Role | Literal["none"]
    version: Version = ""
    back: Text = "/chart"


@router.get("")
def show(visit: Visit, choice: Annotated[Choice, Query()]) -> Response:
    with visit.reading() as connection:
        charts, posting = visit.site.charts(connection), series.every(connection)
        said = _overrulings(connection)
    chart, listed = charts.of(choice.entity), charts.plan.of(choice.entity).accounts
    codes = {one.account for one in posting if choice.entity in ("", one.entity)}
    named = {code: listed.get(code, Account()).name for code in codes}
    rows = [
        (code, name, chart.nature(code), said.get(code))
        for code, name in sorted(named.items())
        if choice.q.casefold() in f"{code}\n{name or ''}".casefold()
    ]
    views = {
        "": rows,
        "roles": [row for row in rows if row[2].role],
        "inferred": [row for row in rows if row[2].inferred],
        "unknown": [row for row in rows if not row[2].type],
    }
    start = (choice.page - 1) * PAGE
    return visit.page(
        "chart.html",
        choice=choice,
        rows=views[choice.view][start : start + PAGE],
        more=len(views[choice.view]) > start + PAGE,
        counts={view: len(own) for view, own in views.items()},
        numbering=chart.numbering,
        types=TYPES,
        roles=ROLES,
    )


@router.post("")
def overrule(visit: Visit, form: Annotated[Overruling, Form()]) -> Response:
    if form.role != "none" and form.type not in ("asset", "liability"):
        raise InputError(f"only an asset or a liability can have the role {form.role}")
    change = Adjusted(0, overruled=Overruled(form.account, form.type or None, form.role))
    with visit.writing() as connection:
        if not series.of_account(connection, form.account):
            raise InputError(f"nothing has been posted to an account {form.account!r}")
        rivals = [entry for code, entry in _overrulings(connection).items() if code == form.account]
        kept = conflicts.standing(rivals, visit.who, form.version, change=change)
        return back_to(form.back, kept[-1].sequence if kept else trail.adjust(connection, visit.who, change))


@router.get("/accounts.csv")
def download(visit: Visit) -> Response:
    """An accounts file with every type and role filled in, to edit and pass as `--accounts`."""
    with visit.reading() as connection:
        write_csv(_as_file(visit.site.charts(connection), connection), text := StringIO())
    headers = {"Content-Disposition": 'attachment; filename="accounts.csv"'}
    return Response(text.getvalue(), media_type="text/csv", headers=headers)


def _overrulings(connection: Connection) -> dict[str, Entry]:
    """The latest for each account."""
    return {
        said.account: entry for entry in entries.adjustments(connection) if (said := entry.adjusted.overruled)
    }


def _as_file(charts: Charts, connection: Connection) -> pd.DataFrame:
    posting, listed = series.every(connection), charts.plan.accounts
    apart = any(account.entities for account in listed.values())
    places = {(one.entity if apart else "", one.account) for one in posting}
    places |= {(entity, code) for code, account in listed.items() for entity in account.entities or [""]}
    rows = []
    for entity, code in sorted(places):
        account, nature = charts.plan.of(entity).accounts.get(code, Account()), charts.of(entity).nature(code)
        natures = {"type": nature.type, "role": nature.role or ("none" if nature.role_from else None)}
        others = {name: value for name, value in vars(account).items() if name not in ("entities", *natures)}
        rows.append({"entity": entity or None, "account": code, "name": account.name} | natures | others)
    return pd.DataFrame(rows).dropna(axis="columns", how="all")
