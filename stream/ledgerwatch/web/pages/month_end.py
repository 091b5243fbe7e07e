"""Month-end, for the group and for each entity: the statements, their variances, and the sign-off."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, HTTPException, Query, Response
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from ledgerwatch.database import months, queue, sign_offs
from ledgerwatch.database.entries import Entry
from ledgerwatch.database.queue import Filter
from ledgerwatch.database.statements import View, books_of
from ledgerwatch.engine.books.statement import BASES, Basis, Statement
from ledgerwatch.engine.days import month_end, to_day
from ledgerwatch.report import tie_out
from ledgerwatch.web import downloads
from ledgerwatch.web.closing import acts, changes, charts, drafts, tables, variances, workbook
from ledgerwatch.web.closing.close import AGAINST, Close, lock_on, standing, usual_basis
from ledgerwatch.web.closing.variances import Variance
from ledgerwatch.web.fields import Comment, Month, Number, Page, Text, Version, days_of, page_of
from ledgerwatch.web.pages.accounts import month_picker
from ledgerwatch.web.visit import Visit, address, back_to
from ledgerwatch_models.errors import InputError

router = APIRouter(prefix="/month-end", include_in_schema=False)
PAGE = 10
"""Of variances."""
ACCOUNTS_SHOWN, ACCOUNTS_A_PAGE, CHANGES_SHOWN = 40, 200, 40
_GIVEN_MONTH = Annotated[Month, Field(min_length=1)]


class Scope(BaseModel):
    month: Month = ""
    entity: Text = ""
    currency: Text = ""
    basis: Basis | None = None
    percent: Annotated[float, Field(ge=0, le=10_000)] = 10
    least: Annotated[float, Field(ge=0, le=1e18)] | None = None
    page: Page = 1


class StatementScope(Scope):
    period: Literal["month", "year"] = "month"
    signed: Number = 0
    """A sign-off's number in the trail, to show what it signed."""
    whole: bool = False
    account: Text = ""
    """Whose balance is drawn."""


class Subject(BaseModel):
    month: _GIVEN_MONTH
    entity: Text = ""
    account: Text
    currency: Text = ""
    basis: Basis = "expected"


class Explained(Subject):
    comment: Annotated[Comment, Field(min_length=1)]
    seen: Annotated[str, Field(pattern=r"^(-?[0-9]{1,40} -?[0-9]{1,40})?$")] = ""
    """The actual figure and its mark, as the author saw them."""
    version: Version = ""
    back: str = ""


class Act(BaseModel):
    month: _GIVEN_MONTH
    entity: Text = ""
    comment: Comment = ""
    seen: Text = ""
    version: Version = ""

    @property
    def page(self) -> str:
        return address("/month-end", month=self.month, entity=self.entity)


@dataclass(frozen=True)
class Member:
    """An entity, as the group's page lists it."""

    name: str
    sign_off: Entry | None
    lines_since: int


@router.get("")
def overview(visit: Visit, scope: Annotated[Scope, Query()]) -> Response:
    with visit.reading() as connection:
        if not (picker := month_picker(connection, scope.month, finished=True)):
            return visit.page("month_end.html")
        close = _close(visit, connection, to_day(picker["month"]), scope.entity)
        rule = close.rule(scope.basis, scope.percent, scope.least)
        large = close.large(rule)
        shown, more = page_of(large, scope.page, PAGE)
        postings = close.changes.lines(visit.site.settings.days, CHANGES_SHOWN) if close.changes else ()
        subjects = {(close.entity, one.line.account, one.line.currency) for one in large}
        return visit.page(
            "month_end.html",
            rule=rule,
            variances=shown,
            count=len(large),
            explained=sum(
                not one.outdated for subject, one in close.explanations.items() if subject in subjects
            ),
            others=[one for subject, one in close.explanations.items() if subject not in subjects],
            more=more,
            bridge=charts.bridge(close.statement, rule.basis, f"Profit, {AGAINST[rule.basis]}"),
            awaited=months.awaited(connection, month_end(close.month)),
            members=_members(close),
            lock=lock_on(close.written, close.entity),
            postings=list(postings),
            most=CHANGES_SHOWN,
            **_shared(close, scope, picker, close.statement),
        )


@router.get("/profit-and-loss")
def profit_and_loss(visit: Visit, scope: Annotated[StatementScope, Query()]) -> Response:
    with visit.reading() as connection:
        picker, close, statement = _statement(visit, connection, scope)
        rows = tables.profit_and_loss(statement, scope.period, None if scope.whole else ACCOUNTS_SHOWN)
        return visit.page(
            "profit_and_loss.html",
            basis=scope.basis or usual_basis(statement),
            **_paged(list(rows), scope),
            **_shared(close, scope, picker, statement),
        )


@router.get("/balance-sheet")
def balance_sheet(visit: Visit, scope: Annotated[StatementScope, Query()]) -> Response:
    with visit.reading() as connection:
        picker, close, statement = _statement(visit, connection, scope)
        own = [line for line in statement.lines if line.account == scope.account]
        drawn = own or statement.of_type("asset", "liability", None)
        history = {} if scope.signed or statement.currency is None else close.books.history(drawn)
        sign = own[0].sign if own else 1
        offered = [
            one for one in BASES if any(getattr(line.balance, one) is not None for line in statement.lines)
        ]
        return visit.page(
            "balance_sheet.html",
            basis=scope.basis if scope.basis and scope.basis in offered else "last_month",
            offered=offered,
            drawn=own[0].name or scope.account if own else "Net assets",
            bars=charts.over_time({month: amount * sign for month, amount in history.items()}),
            **_paged(list(tables.balance_sheet(statement, None if scope.whole else ACCOUNTS_SHOWN)), scope),
            **_shared(close, scope, picker, statement),
        )


@router.get("/explanation")
def explanation(visit: Visit, subject: Annotated[Subject, Query()]) -> Response:
    """A page of its own, which the month's page draws in: drivers take months of an account's lines."""
    with visit.reading() as connection:
        close, found = _variance(visit, connection, subject)
        own = Filter(account=subject.account, days=days_of(subject.month), entity=close.entity)
        return visit.page(
            "explanation.html",
            subject=subject,
            found=found,
            draft=drafts.draft(close.books, found, drafts.analyse(connection, close.books, found)),
            saved=close.explanation_of(found.line),
            below=[
                one
                for one in close.explanations.values()
                if one.account == subject.account and one.entity != close.entity
            ],
            lock=lock_on(close.written, close.entity),
            alerts=[one for one in queue.listed(connection, own, 3) if one.status != "withdrawn"],
            against=AGAINST,
        )


@router.post("/explanation")
def explain(visit: Visit, form: Annotated[Explained, Form()]) -> Response:
    with visit.reading() as connection:
        close, found = _variance(visit, connection, form)
    seen = [int(one) for one in form.seen.split()] or [found.actual, found.mark]
    with visit.writing() as connection:
        done = acts.explain(connection, visit.who, close, found, seen, form.comment, form.version)
    return back_to(form.back or address("/month-end", month=form.month, entity=form.entity), done)


@router.post("/sign-off")
def sign_off(visit: Visit, form: Annotated[Act, Form()]) -> Response:
    first, last = days_of(form.month)
    with visit.reading() as connection:
        if months.last_day(connection) < last:
            raise InputError("the month's last day has not closed, so it cannot be signed off yet")
        close = _close(visit, connection, first, form.entity)
        if form.seen != close.digest:
            raise HTTPException(
                409, "The month changed while you were looking, so it was not signed off. Look again."
            )
        if close.outstanding and not form.comment:
            raise InputError(f"say in a comment why you sign off with {' and '.join(close.outstanding)}")
        vouched = acts.vouched_for(close)
    with visit.writing() as connection:
        done = acts.sign_off(connection, visit.who, close.now, vouched, form.comment, form.version)
    return back_to(form.page, done)


@router.post("/reopen")
def reopen(visit: Visit, form: Annotated[Act, Form()]) -> Response:
    with visit.writing() as connection:
        done = acts.reopen(
            connection, visit.who, days_of(form.month)[0], form.entity, form.comment, form.version
        )
    return back_to(form.page, done)


@router.get("/workbook")
def download(visit: Visit, scope: Annotated[Scope, Query()]) -> Response:
    with visit.reading() as connection:
        month = _picked(connection, scope)["month"]
        close = _close(visit, connection, to_day(month), scope.entity)
        rule = close.rule(scope.basis, scope.percent, scope.least)
        content = workbook.of_month(close, rule, visit.who, visit.site.settings.days)
    whose = f"-{close.entity}" if close.entity else ""
    return downloads.workbook(f"ledgerwatch-{month:%Y-%m}{whose}.xlsx", content)


def _close(visit: Visit, connection: Connection, month: int, entity: str, currency: str = "") -> Close:
    tree = visit.site.tree(connection)
    if entity and entity not in tree.entities:
        raise HTTPException(404, f"There is no entity {entity}.")
    whose = entity if len(tree.entities) > 1 else ""
    view = View(month, whose, currency, visit.site.settings.ledger.first_month)
    return Close(connection, books_of(connection, tree, visit.site.charts(connection).of(whose), view))


def _picked(connection: Connection, scope: Scope) -> dict[str, Any]:
    if not (picker := month_picker(connection, scope.month, finished=True)):
        raise HTTPException(404, "No day has closed yet.")
    return picker


def _statement(
    visit: Visit, connection: Connection, scope: StatementScope
) -> tuple[dict[str, Any], Close, Statement]:
    picker = _picked(connection, scope)
    close = _close(visit, connection, to_day(picker["month"]), scope.entity, scope.currency)
    if scope.signed not in [entry.sequence for entry in close.acts]:
        scope.signed = 0  # it stays in the address when another entity is chosen
        return picker, close, close.statement
    if not (signed := sign_offs.read(connection, scope.signed)):
        raise HTTPException(404, "No copy is kept of that sign-off.")
    return picker, close, signed.statement


def _variance(visit: Visit, connection: Connection, subject: Subject) -> tuple[Close, Variance]:
    close = _close(visit, connection, days_of(subject.month)[0], subject.entity)
    own = [line for line in close.statement.lines if line.account == subject.account]
    if not (own := [line for line in own if line.currency == subject.currency or len(own) == 1]):
        raise HTTPException(404, f"Nothing has been posted to an account {subject.account}.")
    return close, variances.variance(own[0], subject.basis)


def _members(close: Close) -> list[Member]:
    if close.entity or len(close.books.balances.began) < 2:
        return []
    members = []
    for name in close.books.entities:
        entry = standing(close.written, name) if name else None
        signed = entry and sign_offs.read(close.connection, entry.sequence)
        since = signed and changes.postings_since(close.connection, close.books.tree, signed, close.now.lines)
        members.append(Member(name, entry, since.number if since else 0))
    return members


def _paged(rows: list[tables.Row], scope: StatementScope) -> dict[str, Any]:
    shown, more = page_of(rows, scope.page, ACCOUNTS_A_PAGE if scope.whole else len(rows))
    return {"rows": shown, "more": more}


def _shared(close: Close, scope: Scope, picker: dict[str, Any], statement: Statement) -> dict[str, Any]:
    """What the heading and the tabs need, and the words for figures."""
    entities = sorted(close.books.balances.began)
    return picker | {
        "close": close,
        "statement": statement,
        "inferred": sum(line.inferred for line in statement.lines),
        "any_typical": any(line.typical for line in statement.lines),
        "scope": scope,
        "entities": [name for name in entities if name] if len(entities) > 1 else [],
        "names": close.books.tree.names,
        "against": AGAINST,
        "tables": tables,
        "tie_out": tie_out,
    }
