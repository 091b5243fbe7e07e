"""Which spellings were taken for one party, and a way to overrule that."""

from typing import Annotated

import polars as pl
from fastapi import APIRouter, Form, Response
from pydantic import BaseModel
from rapidfuzz import process, utils

from ledgerwatch.database import adjustments
from ledgerwatch.engine.stored import Adjusted, SameParty
from ledgerwatch.web import adjusting
from ledgerwatch.web.asking import Choice, Question
from ledgerwatch.web.fields import Page, Text, Version
from ledgerwatch.web.visit import Visit, back_to

router = APIRouter(prefix="/parties", include_in_schema=False)
PAGE = 50
NAMES_OFFERED = 5


class Ruling(BaseModel):
    name: Text
    same_as: Text = ""
    version: Version = ""
    back: Text = "/parties"


@router.get("")
def show(visit: Visit, q: Text = "", page: Page = 1) -> Response:
    if not (found := visit.site.payments.found()):
        return visit.page("reading_payments.html")
    with visit.reading() as connection:
        said, in_force = adjustments.on_parties(connection), adjustments.parties(connection)
    said = {name: said[name] for name in in_force}
    name = pl.col("counterparty")
    of_interest = (
        name.str.to_lowercase().str.contains(q.lower(), literal=True) if q else name.is_in(list(said))
    )
    chosen = of_interest.any().over("party") | ((pl.len().over("party") > 1) & (not q))
    spellings = found.spellings.filter(chosen).with_columns(pl.col("day").cast(pl.Date))
    groups = (
        spellings.sort("entries", "counterparty", descending=[True, False])
        .group_by("party", maintain_order=True)
        .agg(spellings=pl.struct("counterparty", "entries", "day"))
    )
    return visit.page(
        "parties.html",
        q=q,
        page=page,
        found=found,
        said=said,
        groups=groups["spellings"].slice((page - 1) * PAGE, PAGE).to_list(),
        more=len(groups) > page * PAGE,
    )


@router.post("")
def overrule(visit: Visit, form: Annotated[Ruling, Form()]) -> Response:
    names = visit.payments().spellings["counterparty"].to_list()
    for field, typed in ("name", form.name), ("same_as", form.same_as):
        if typed not in names and (typed or field == "name"):
            nearest = process.extract(typed, names, processor=utils.default_process, limit=NAMES_OFFERED)
            choices = [Choice(f"I meant {name}", field, name) for name, _, _ in nearest]
            raise Question(f"No line names {typed}", "Give the name as the ledger spells it.", choices)
    change = Adjusted(0, party=SameParty(form.name, form.same_as))
    with visit.writing() as connection:
        return back_to(form.back, adjusting.save(connection, visit.who, change, form.version))
