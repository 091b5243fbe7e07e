"""Likely duplicate and misdirected payments, and the decisions on them."""

from typing import Annotated, get_args

from fastapi import APIRouter, Form, HTTPException, Query, Response
from pydantic import BaseModel

from ledgerwatch.database import payment_reviews, plan, reviews, stated
from ledgerwatch.database.payment_reviews import Status
from ledgerwatch.report import payments
from ledgerwatch.web import downloads, payment_list
from ledgerwatch.web.fields import Comment, Page, Text, Version, page_of
from ledgerwatch.web.payment_list import Item
from ledgerwatch.web.visit import Visit, back_to

router = APIRouter(prefix="/duplicates", include_in_schema=False)
PAGE = 20


class Choice(BaseModel):
    status: Status = "suspected"
    entity: Text = ""
    largest: bool = False
    page: Page = 1


class Decision(BaseModel):
    payment: Text
    status: Status
    comment: Comment = ""
    version: Version = ""
    back: Text = "/duplicates"


@router.get("")
def show(visit: Visit, choice: Annotated[Choice, Query()]) -> Response:
    if not (found := visit.site.payments.found()):
        return visit.page("reading_payments.html")
    with visit.reading() as connection:
        by_status: dict[Status, list[Item]] = {status: [] for status in get_args(Status)}
        for item in payment_list.items(connection, found, choice.entity):
            by_status[item.status].append(item)
        chosen = by_status[choice.status]
        if choice.largest:
            chosen = payment_list.most_to_recover(chosen, stated.rates(connection))
        shown, more = page_of(chosen, choice.page, PAGE)
        names = plan.names(connection, [one.account for item in shown for one in item.pair])
    return visit.page(
        "duplicates.html",
        choice=choice,
        found=found,
        by_status=by_status,
        worth=payment_list.worth,
        items=shown,
        names=names,
        more=more,
    )


@router.post("")
def decide(visit: Visit, form: Annotated[Decision, Form()]) -> Response:
    found = visit.payments()
    with visit.writing() as connection:
        named = (
            item for item in payment_list.items(connection, found) if item.suspect["name"] == form.payment
        )
        if not (item := next(named, None)):
            raise HTTPException(404, "That payment is no longer on the list: its lines have changed.")
        who, comment, version = visit.who, form.comment, form.version
        entry = payment_reviews.decide(connection, who, item.decided(form.status), comment, version)
        if item.alert and payment_reviews.standing(connection)[form.payment].who == who:
            alerts = [item.alert.alert.alert]
            if form.status == "suspected":
                reviews.reverse(connection, who, alerts, comment, version)
            elif form.status == "dismissed":
                reviews.decide(connection, who, alerts, "normal", comment, version=version)
            elif item.alert.verdict != "error":
                reviews.decide(connection, who, alerts, "error", comment, version=version)
    return back_to(form.back, entry)


@router.get("/list.csv")
def download(visit: Visit, entity: Text = "") -> Response:
    found = visit.payments()
    with visit.reading() as connection:
        listed, scorers = payment_list.items(connection, found, entity), payment_reviews.scorers(connection)
    table = payments.table((item.suspect for item in listed), scorers)
    return downloads.csv("duplicates.csv", table.assign(status=[item.status for item in listed]))
