"""Month-end: large variances and their explanations, the sign-off, and the auditor's workbook."""

from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Form, HTTPException, Query, Response
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from ledgerwatch.database import entries, months, queue, trail
from ledgerwatch.database.account_tree import AccountTree
from ledgerwatch.database.entries import Entry
from ledgerwatch.database.months import Figures
from ledgerwatch.database.queue import Filter, Tally
from ledgerwatch.engine.days import month_end, to_day
from ledgerwatch.web import variances, workbook
from ledgerwatch.web.fields import Comment, Month, Page, Text, days_of
from ledgerwatch.web.pages.accounts import month_picker
from ledgerwatch.web.variances import Basis, Variance
from ledgerwatch.web.visit import Visit, back_to
from ledgerwatch_models.errors import InputError

router = APIRouter(prefix="/month-end", include_in_schema=False)
PAGE = 10
DRAFTED = 200
"""The workbook's later variances have a sentence without drivers."""
_GIVEN_MONTH = Annotated[Month, Field(min_length=1), Form()]


class Scope(BaseModel):
    month: Month = ""
    basis: Basis = "expected"
    percent: Annotated[float, Field(ge=0, le=10_000)] = 10
    least: Annotated[float, Field(ge=0, le=1e18)] | None = None
    page: Page = 1


@router.get("")
def show(visit: Visit, scope: Annotated[Scope, Query()]) -> Response:
    with visit.reading() as connection:
        picker = month_picker(connection, scope.month, finished=True)
        if not picker:
            return visit.page("month_end.html")
        month, tree = to_day(picker["month"]), visit.site.tree(connection)
        figures, least, large = _large(connection, tree, month, scope)
        tally = queue.tally(connection, Filter(days=(month, month_end(month))))
        written, awaited = entries.of_month(connection, month), months.awaited(connection, month_end(month))
        state = _state(connection, tree, month, tally)
    return visit.page(
        "month_end.html",
        variances=[
            variances.variance(figures.row(at), scope.basis) for at in large[(scope.page - 1) * PAGE :][:PAGE]
        ],
        count=len(large),
        more=scope.page * PAGE < len(large),
        scope=scope,
        awaited=awaited,
        closed=figures.closed,
        least=least,
        tally=tally,
        state=state,
        sign_offs=[entry for entry in reversed(written) if entry.kind == "sign-off"],
        explanations=_explanations(written),
        **picker,
    )


@router.get("/explanation")
def explanation(
    visit: Visit,
    month: Annotated[Month, Field(min_length=1)],
    account: Text,
    currency: Text = "",
    basis: Basis = "expected",
) -> Response:
    """A page of its own, which the month's page draws in: drivers take two months of an account's lines."""
    first = days_of(month)[0]
    with visit.reading() as connection:
        tree = visit.site.tree(connection)
        if not (numbers := tree.series(account, currency)):
            raise HTTPException(404, f"Nothing has been posted to an account {account}.")
        row = months.by_series(connection, tree, first).of_account(numbers)
        found = variances.variance(row, basis)
        drivers = variances.drivers(connection, tree, found, first)
        return visit.page(
            "explanation.html",
            month=month,
            row=row,
            draft=variances.draft(found, first, drivers),
            saved=_explanations(entries.of_month(connection, first)).get((account, currency)),
            alerts=queue.listed(connection, Filter(account=account, days=days_of(month)), 5),
        )


@router.post("/explanation")
def explain(
    visit: Visit,
    month: _GIVEN_MONTH,
    account: Annotated[Text, Form()],
    comment: Annotated[Comment, Field(min_length=1), Form()],
    currency: Annotated[Text, Form()] = "",
    back: Annotated[str, Form()] = "",
) -> Response:
    document = orjson.dumps({"account": account, "currency": currency}).decode()
    with visit.writing() as connection:
        done = trail.append(
            connection, "explanation", visit.who, month=days_of(month)[0], comment=comment, document=document
        )
    return back_to(back or f"/month-end?month={month}", done)


@router.post("/sign-off")
def sign_off(
    visit: Visit, month: _GIVEN_MONTH, seen: Annotated[Text, Form()], comment: Annotated[Comment, Form()] = ""
) -> Response:
    first, last = days_of(month)
    with visit.reading() as connection:
        span, tree = months.span(connection), visit.site.tree(connection)
        tally = queue.tally(connection, Filter(days=(first, last)))
        state = _state(connection, tree, first, tally)
    if span is None or span[1] < last:
        raise InputError("the month's last day has not closed, so it cannot be signed off yet")
    if seen != state["digest"]:
        raise HTTPException(
            409, "The month changed while you were looking, so it was not signed off. Look again."
        )
    if state["open"] and not comment:
        raise InputError(
            "some alerts have no verdict. Review them, or say in a comment why you sign off without"
        )
    with visit.writing() as connection:
        document = orjson.dumps(state).decode()
        done = trail.append(
            connection, "sign-off", visit.who, month=first, comment=comment or None, document=document
        )
    return back_to(f"/month-end?month={month}", done)


@router.get("/workbook")
def download(visit: Visit, scope: Annotated[Scope, Query()]) -> Response:
    with visit.reading() as connection:
        if not (picker := month_picker(connection, scope.month, finished=True)):
            raise HTTPException(404, "No day has closed yet.")
        month, tree = to_day(picker["month"]), visit.site.tree(connection)
        days = month, month_end(month)
        figures, least, large = _large(connection, tree, month, scope)
        written = entries.of_month(connection, month)
        saved = _explanations(written)
        explained = []
        for rank, at in enumerate(large):
            found = variances.variance(figures.row(at), scope.basis)
            entry = saved.get((found.row.account, found.row.currency))
            explained.append((found, entry or _draft(connection, tree, month, found, rank < DRAFTED)))
        content = workbook.for_auditor(
            workbook.Cover(
                month,
                visit.who,
                f"At least {scope.percent:g}% and {least:,.2f} from {scope.basis.replace('_', ' ')}"
                + ", without year-end closing entries" * figures.closed,
                [entry for entry in written if entry.kind == "sign-off"],
                _state(connection, tree, month, queue.tally(connection, Filter(days=days))),
            ),
            queue.listed(connection, Filter(days=days)),
            entries.for_auditor(connection, *days),
            explained,
        )
    name = f'attachment; filename="ledgerwatch-{picker["month"]:%Y-%m}.xlsx"'
    return Response(content, media_type=workbook.MEDIA_TYPE, headers={"Content-Disposition": name})


def _large(
    connection: Connection, tree: AccountTree, month: int, scope: Scope
) -> tuple[Figures, float, list[int]]:
    figures = months.by_series(connection, tree, month).rolled_up(tree.node_of)
    least = variances.least_amount(figures) if scope.least is None else scope.least
    return figures, least, variances.large(figures, scope.basis, scope.percent, least)


def _state(connection: Connection, tree: AccountTree, month: int, tally: Tally) -> dict[str, Any]:
    """What a sign-off vouches for. The digest changes with any total, or with any alert's status."""
    counts = {view: tally.count(view) for view in ("open", "error", "one-off", "normal")}
    totals = months.digest(connection, tree, month)
    statuses = queue.digest(connection, Filter(days=(month, month_end(month))))
    return counts | {"totals": totals, "digest": f"{totals}-{statuses}"}


def _explanations(written: list[Entry]) -> dict[tuple[str, str], Entry]:
    """The latest for each account and currency."""
    own = [entry for entry in written if entry.kind == "explanation"]
    return {(entry.details["account"], entry.details["currency"]): entry for entry in own}


def _draft(connection: Connection, tree: AccountTree, month: int, found: Variance, with_drivers: bool) -> str:
    return variances.draft(
        found, month, variances.drivers(connection, tree, found, month) if with_drivers else []
    )
