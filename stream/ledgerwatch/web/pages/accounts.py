"""The chart of accounts, and any one account."""

from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, HTTPException, Query, Response
from sqlalchemy import Connection

from ledgerwatch.database import months, plan, queue, series, totals
from ledgerwatch.database.account_tree import TOP
from ledgerwatch.database.month_sums import months_to
from ledgerwatch.database.queue import Filter
from ledgerwatch.engine.days import month_end, month_start, to_date, to_day
from ledgerwatch.engine.plan import Account
from ledgerwatch.web import charts, line_table
from ledgerwatch.web.fields import Day, Month, Page, Text, days_of, page_of
from ledgerwatch.web.visit import Visit
from ledgerwatch_models.history import Series

router = APIRouter(include_in_schema=False)
PAGE = 100
EARLIER_DAYS = 100


def month_picker(connection: Connection, month: str, finished: bool = False) -> dict[str, Any]:
    """The chosen month, by default the latest, or the latest that has `finished`; and the others on offer."""
    span = months.span(connection)
    if span is None:
        return {}
    latest = month_start(span[1])
    if finished and span[1] < month_end(latest) and span[0] < latest:
        latest = months.month_before(latest)
    chosen = days_of(month)[0] if month else latest
    offered = {chosen, *(month_start(day) for day in range(span[0], span[1] + 1, 28)), month_start(span[1])}
    return {
        "month": to_date(chosen),
        "months": [to_date(one) for one in sorted(offered, reverse=True)],
        "last_month": months.month_before(chosen),
        "last_year": months.year_before(chosen),
        "through": to_date(span[1]) if span[1] < month_end(chosen) else None,
    }


@router.get("/accounts")
def accounts(
    visit: Visit, month: Month = "", under: Text = "", q: Text = "", entity: Text = "", page: Page = 1
) -> Response:
    with visit.reading() as connection:
        picker, tree = month_picker(connection, month), visit.site.tree(connection)
        if not picker:
            return visit.page("accounts.html")
        by_series = months.by_series(connection, tree, to_day(picker["month"]))
    if under and under not in tree.nodes:
        raise HTTPException(404, f"There is no account or heading {under}.")
    nodes = tree.matching(q.strip()) if q.strip() else tree.under(tree.nodes.get(under, TOP))
    if entity:
        nodes = np.where([one.entity == entity for one in tree.posting], nodes, TOP)
    figures = by_series.rolled_up(nodes)
    shown, more = page_of(range(len(figures)), page, PAGE)
    return visit.page(
        "accounts.html",
        rows=[figures.row(at) for at in shown],
        more=more,
        tree=tree,
        closed=figures.closed,
        under="" if q.strip() else under,
        q=q,
        page=page,
        **picker,
    )


@router.get("/account")
def account(
    visit: Visit,
    account: Text,
    currency: Text | None = None,
    entity: Text = "",
    month: Month = "",
    day: Day | None = None,
    shown: Annotated[int, Query(ge=1, le=24)] = 3,
    page: Page = 1,
) -> Response:
    """The chart has `shown` months, and the table has the last of them."""
    with visit.reading() as connection:
        known = series.of_account(connection, account)
        if not known:
            raise HTTPException(404, f"Nothing has been posted to an account {account}.")
        number = _likeliest(known, entity, currency)
        own = Filter(account=account, entity=known[number].entity)
        picker = month_picker(connection, f"{day:%Y-%m}" if day else month)
        tree = visit.site.tree(connection)
        values: dict[str, Any] = {
            "series": known[number],
            "currencies": [one.currency for one in known.values() if one.entity == own.entity],
            "holders": list(dict.fromkeys(one.entity for one in known.values() if one.entity)),
            "about": plan.read(connection, [account]).of(own.entity).accounts.get(account, Account()),
            "alerts": queue.listed(connection, own, 5),
            "tally": queue.tally(connection, own),
        }
        if picker:
            chosen = to_day(picker["month"])
            last = to_day(picker["through"]) if picker["through"] else month_end(chosen)
            span = months_to(chosen, shown)[0], max(last, chosen)
            days = totals.of_series(connection, number, *span)
            values["chart"] = charts.chart(connection, known[number], days, span, (day, day) if day else None)
            values["days"] = [total for total in reversed(days) if total.date >= picker["month"]]
        if day:
            values["lines"] = line_table.of_series(connection, number, (to_day(day), to_day(day)), page)
            values["revisions"] = totals.revisions(connection, number, to_day(day))
    return visit.page("account.html", tree=tree, day=day, shown=shown, **values, **picker)


@router.get("/earlier")
def earlier(
    visit: Visit, account: Text, counterparty: Text, before: Day, currency: Text = "", entity: Text = ""
) -> Response:
    """A page of its own, which an alert's page draws in, since it reads three months of lines."""
    with visit.reading() as connection:
        number = series.id_of(connection, account, currency, entity)
        if number is None:
            raise HTTPException(404, f"Nothing has been posted to an account {account}.")
        days = to_day(before) - EARLIER_DAYS, to_day(before) - 1
        lines = line_table.latest_of(connection, number, days, counterparty)
    return visit.page(
        "earlier.html", account=account, counterparty=counterparty, lines=lines, days=EARLIER_DAYS
    )


def _likeliest(known: dict[int, Series], entity: str, currency: str | None) -> int:
    """Books that were parted into entities keep their earlier series, so one with an entity comes first."""

    def fit(number: int) -> tuple[bool, ...]:
        one = known[number]
        return one.entity != "", one.entity == entity, one.currency == currency

    return max(known, key=fit)
