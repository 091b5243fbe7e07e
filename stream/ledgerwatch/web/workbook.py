"""The auditor's workbook for a month: every alert, who decided what and when, and the variances."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from io import BytesIO
from typing import Any

import xlsxwriter

from ledgerwatch.database.entries import Entry
from ledgerwatch.database.queue import Standing
from ledgerwatch.report import phrases
from ledgerwatch.report.phrases import check_of
from ledgerwatch.web.deeds import deed
from ledgerwatch.web.variances import Variance
from ledgerwatch_models.errors import InputError

MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
EXACT_DIGITS = 15
"""A spreadsheet's number holds no more, so a longer amount is written as text."""
_STATUSES = {"new": "To review", "changed": "Changed since its verdict", "withdrawn": "Withdrawn"}
_WIDE = ("Finding", "Causes", "Comment", "Action", "Explanation", "Value")


@dataclass(frozen=True)
class Cover:
    month: int
    who: str
    rule: str
    """What counts as a large variance."""
    sign_offs: Sequence[Entry]
    state: dict[str, Any]


def for_auditor(
    cover: Cover,
    alerts: Iterable[Standing],
    trail: Iterable[Entry],
    variances: Iterable[tuple[Variance, Entry | str]],
) -> bytes:
    """A variance comes with the explanation that a person saved, or else with a draft."""
    content = BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        _sheet(book, "Summary", ({"Item": item, "Value": value} for item, value in _summary(cover)))
        _sheet(book, "Alerts", map(_alert, alerts))
        _sheet(book, "Trail", map(_entry, trail))
        _sheet(book, "Variances", (_variance(*one) for one in variances))
    return content.getvalue()


def _summary(cover: Cover) -> Iterator[tuple[str, object]]:
    yield "Month", phrases.month(cover.month)
    yield "Exported by", cover.who
    yield "Exported (UTC)", datetime.now(UTC).replace(tzinfo=None, microsecond=0)
    yield "Alerts to review", cover.state["open"]
    yield from ((title, cover.state[verdict]) for verdict, title in phrases.VERDICTS.items())
    yield "Large variances", cover.rule
    for entry in cover.sign_offs:
        yield "Signed off by", entry.who
        yield "Signed off (UTC)", _time(entry.at)
        yield "Comment", entry.comment
    if cover.sign_offs:
        yield (
            "Changed since",
            "No" if cover.sign_offs[-1].details["digest"] == cover.state["digest"] else "Yes",
        )
    else:
        yield "Signed off by", "Nobody yet"


def _alert(standing: Standing) -> dict[str, object]:
    alert = standing.alert
    return {
        "Alert": alert.alert,
        "Account": alert.account,
        "Name": standing.name,
        "Currency": alert.currency,
        "From": alert.start,
        "To": alert.end,
        "Check": check_of(alert.check).title,
        "Actual": Decimal(alert.actual),
        "Expected": Decimal(alert.expected),
        "At stake": phrases.stake(alert),
        "Status": _STATUSES.get(standing.status, "Reviewed"),
        "Verdict": phrases.VERDICTS.get(standing.verdict or ""),
        "Decided by": standing.who,
        "Decided (UTC)": _time(standing.at),
        "Comment": standing.comment,
        "Finding": alert.summary,
        "Causes": "; ".join(map(phrases.cause, alert.causes)),
        "Owner": standing.assignee or alert.owner,
        "Raised (UTC)": _time(standing.opened_at),
        "Incident": standing.incident,
    }


def _entry(entry: Entry) -> dict[str, object]:
    return {
        "Number": str(entry.sequence),
        "When (UTC)": _time(entry.at),
        "Who": entry.who,
        "Action": deed(entry, "the alert" if entry.account else "the incident"),
        "Alert": entry.alert,
        "Revision": entry.revision,
        "Account": entry.account,
        "Comment": entry.comment,
    }


def _variance(found: Variance, explanation: Entry | str) -> dict[str, object]:
    row = found.row
    return {
        "Account": row.account,
        "Name": row.name,
        "Currency": row.currency,
        "Actual": row.actual,
        "Expected": row.expected,
        "Last month": row.last_month,
        "Last year": row.last_year,
        "Variance": found.amount,
        "Against": found.basis.replace("_", " "),
        "Explanation": explanation if isinstance(explanation, str) else explanation.comment,
        "Written by": "Drafted, not confirmed" if isinstance(explanation, str) else explanation.who,
    }


def _time(instant: str | None) -> datetime | None:
    return datetime.fromisoformat(instant).replace(tzinfo=None) if instant else None


def _sheet(book: Any, title: str, rows: Iterable[dict[str, object]]) -> None:
    sheet, heading = book.add_worksheet(title), book.add_format({"bold": True, "bottom": 1})
    patterns = {Decimal: "#,##0.00####", date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", int: "#,##0"}
    formats = {kind: book.add_format({"num_format": pattern}) for kind, pattern in patterns.items()}
    at, names = 0, ["None"]
    for at, row in enumerate(rows, 1):
        names = list(row)
        if at >= sheet.xls_rowmax:
            raise InputError(f"the sheet {title} would pass a workbook's million rows. Use the API")
        for column, value in enumerate(row.values()):
            # `write` would take text such as =1+1 for a formula, and an address for a link.
            if isinstance(value, str) or (
                isinstance(value, Decimal) and len(value.as_tuple().digits) > EXACT_DIGITS
            ):
                sheet.write_string(at, column, str(value))
            elif value is not None:
                sheet.write(at, column, value, formats[type(value)])
    for column, name in enumerate(names):
        sheet.write_string(0, column, name, heading)
        sheet.set_column(column, column, 60 if name in _WIDE else 19)
    sheet.freeze_panes(1, 0)
    if at and title != "Summary":
        sheet.autofilter(0, 0, at, len(names) - 1)
