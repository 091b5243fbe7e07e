"""Each account's type and role, what they were inferred from, and a way to overrule them."""

from typing import Annotated, Literal

import pandas as pd
from fastapi import APIRouter, Form, Query, Response
from pydantic import BaseModel
from sqlalchemy import Connection

from ledgerwatch.database import adjustments, series
from ledgerwatch.database.chart import Charts
from ledgerwatch.engine.books.account_names import ROLES, TYPES, AccountType, Role
from ledgerwatch.engine.plan import Account
from ledgerwatch.engine.stored import Adjusted, Overruled
from ledgerwatch.web import adjusting, downloads
from ledgerwatch.web.fields import Page, Text, Version, page_of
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
        said = adjustments.on_accounts(connection)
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
    shown, more = page_of(views[choice.view], choice.page, PAGE)
    return visit.page(
        "chart.html",
        choice=choice,
        rows=shown,
        more=more,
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
        return back_to(form.back, adjusting.save(connection, visit.who, change, form.version))


@router.get("/accounts.csv")
def download(visit: Visit) -> Response:
    """An accounts file with every type and role filled in, to edit and pass as `--accounts`."""
    with visit.reading() as connection:
        return downloads.csv("accounts.csv", _as_file(visit.site.charts(connection), connection))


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
