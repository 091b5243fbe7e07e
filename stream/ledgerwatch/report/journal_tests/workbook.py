"""The tests as a workbook, and the rows and sentences that the app shows too."""

from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import polars as pl

from ledgerwatch.engine.books.frame import column_of, dimensions
from ledgerwatch.engine.days import to_date
from ledgerwatch.report import phrases, tie_out
from ledgerwatch.report.journal_tests.population import Tested
from ledgerwatch.report.phrases import as_decimal
from ledgerwatch.report.sheets import Cells, Workbook
from ledgerwatch.wording import counted

MAX_FLAGGED = 20_000
"""So many journals are listed. Every one is counted, and may be drawn."""
_METHOD = (
    "One journal is drawn from each test in turn, and one from all journals, until there are enough. "
    "The same seed draws the same journals from the same books."
)


def to_workbook(tested: Tested) -> bytes:
    book = Workbook(wide=("Value", "Rule", "Why not", "Tests", "Description"))
    book.add("Summary", ({"Item": item, "Value": value} for item, value in _summary(tested)))
    book.add("Population", population(tested))
    book.add("Tie-out", _accounts(tested))
    book.add("Tests", _tests(tested))
    book.add("Flagged", journals(tested, tested.foremost(MAX_FLAGGED)))
    book.add("Sample", _sample(tested))
    return book.close()


def agreement(tested: Tested) -> Iterator[str]:
    """Whether the population is complete."""
    apart, accounts = len(tested.apart), counted(len(tested.accounts), "account")
    yield (
        f"The lines differ from the day totals in {apart:,} of {accounts}."
        if apart
        else f"The lines agree with the day totals in all {accounts}."
    )
    for one in tested.tie_outs:
        yield f"{tie_out.subject(one)} {tie_out.verdict(one)}"
    if not tested.tie_outs:
        yield "No trial balance is dated in the period, so the lines have not been tied to one."
    yield from tested.remarks


def population(tested: Tested) -> Iterator[Cells]:
    """A journal in two currencies counts in that of its larger side."""
    sums = tested.accounts.group_by("entity", "currency").agg(pl.col("lines", "debits", "credits").sum())
    sums = sums.join(tested.journals, on=["entity", "currency"], how="left").fill_null(0)
    for row in sums.sort("entity", "currency").iter_rows(named=True):
        counts = {"Journals": row["journals"], "Lines": row["lines"]}
        yield {"Entity": row["entity"], "Currency": row["currency"]} | counts | _sides(row)


def journals(tested: Tested, chosen: pl.DataFrame) -> Iterator[Cells]:
    names = _names(tested)
    for row in chosen.iter_rows(named=True):
        yield {
            "Entity": row["entity"],
            "Journal": row["journal"],
            "Date": to_date(row["day"]),
            "Booked": _booked(row),
            "User": row["user"],
            "Source": row["source"],
            "Currency": row["currency"],
            "Amount": Decimal(f"{row['size']:.2f}"),
            "Debit account": row["debit"],
            "Debit name": names.get((row["entity"], row["debit"])),
            "Credit account": row["credit"],
            "Credit name": names.get((row["entity"], row["credit"])),
            "Lines": row["lines"],
            "Description": row["memo"],
            "Tests": tested.tests_of(row),
        }


def _summary(tested: Tested) -> Iterator[tuple[str, object]]:
    request, flagged = tested.request, len(tested.flagged)
    yield "Period", phrases.period(to_date(request.first), to_date(request.last))
    yield "Entity", request.entity or "All"
    yield "Exported (UTC)", datetime.now(UTC).replace(tzinfo=None, microsecond=0)
    yield "Journals", int(tested.journals["journals"].sum())
    yield "Lines", int(tested.accounts["lines"].sum())
    yield from (("Tie-out", sentence) for sentence in agreement(tested))
    yield "Journals flagged", flagged
    if flagged > MAX_FLAGGED:
        yield "Listed", f"The {MAX_FLAGGED:,} that most tests picked, and of those the largest."
    yield from (("Not run", f"{one.test.title}. {one.lacks}.") for one in tested.outcomes if one.lacks)
    yield "Rare and routine", f"Counted for each entity, from {phrases.day(to_date(request.usual_from))}."
    yield "Journals sampled", len(tested.sample)
    yield "Seed", str(request.seed)
    yield "Sampling", _METHOD


def _accounts(tested: Tested) -> Iterator[Cells]:
    stated = {tuple(one.series): one.amount for own in tested.tie_outs for one in own.differences}
    tied = {one.entity for one in tested.tie_outs}
    for row in tested.accounts.iter_rows(named=True):
        place = {"Entity": row["entity"], "Account": row["account"], "Name": row["name"]}
        cells = place | {"Currency": row["currency"], "Lines": row["lines"]} | _sides(row)
        cells["Day totals"] = as_decimal(row["stored"])
        cells["Difference"] = as_decimal(row["debits"] - row["credits"] - row["stored"])
        if tested.tie_outs:
            gap = stated.get((row["account"], row["currency"], row["entity"]), 0)
            cells["Trial balance differs by"] = as_decimal(gap) if row["entity"] in tied else None
        yield cells


def _tests(tested: Tested) -> Iterator[Cells]:
    for one in tested.outcomes:
        drawn = int((tested.sample["drawn_for"] == one.test.title).sum())
        yield {
            "Test": one.test.title,
            "Rule": one.test.rule,
            "Status": "Not run" if one.lacks else "Run",
            "Journals": one.count,
            "Sampled": None if one.lacks else drawn,
            "Why not": one.lacks or None,
        }


def _sample(tested: Tested) -> Iterator[Cells]:
    drawn, names = tested.sample.rows(named=True), _names(tested)
    others = [name for name in dimensions(tested.sampled_lines) if name not in ("user", "source")]
    for line in tested.sampled_lines.iter_rows(named=True):
        journal, amount = drawn[line["place"] - 1], line["exact"]
        yield {
            "Sample": line["place"],
            "Entity": line["entity"],
            "Journal": line["journal"],
            "Date": to_date(line["day"]),
            "Booked": _booked(journal),
            "User": line.get(column_of("user")),
            "Source": line.get(column_of("source")),
            "Account": line["account"],
            "Name": names.get((line["entity"], line["account"])),
            "Currency": line["currency"],
            "Debit": as_decimal(amount) if amount >= 0 else None,
            "Credit": as_decimal(-amount) if amount < 0 else None,
            "Counterparty": line["counterparty"],
            "Reference": line["reference"],
            "Description": line["memo"],
            "Drawn for": journal["drawn_for"],
            "Tests": tested.tests_of(journal),
        } | {f"Dimension: {name}": line[column_of(name)] for name in others}


def _names(tested: Tested) -> dict[tuple[str, str], str | None]:
    return {
        (entity, code): name for entity, code, name in tested.accounts["entity", "account", "name"].rows()
    }


def _booked(journal: dict[str, Any]) -> object:
    if journal["timed"]:
        return journal["booked"].replace(microsecond=0)
    return to_date(journal["booked_day"]) if journal["booked_day"] not in (None, journal["day"]) else None


def _sides(row: dict[str, Any]) -> Cells:
    debits, credits = row["debits"], row["credits"]
    return {"Debits": as_decimal(debits), "Credits": as_decimal(credits), "Net": as_decimal(debits - credits)}
