"""A month's workbook. It says what the pages say, and says it for every account."""

from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal

from ledgerwatch.database import entries, queue
from ledgerwatch.database.entries import Entry
from ledgerwatch.database.queue import Filter, Standing
from ledgerwatch.engine.books.statement import BASES, Basis, Statement
from ledgerwatch.engine.days import Days, month_end, to_date
from ledgerwatch.report import alert_words, phrases, tie_out
from ledgerwatch.report.phrases import as_decimal, check_of
from ledgerwatch.report.sheets import Bold, Cells, Workbook
from ledgerwatch.web.closing import drafts, tables
from ledgerwatch.web.closing.changes import Changes
from ledgerwatch.web.closing.close import AGAINST, Close, Explanation, Rule
from ledgerwatch.web.closing.tables import Row
from ledgerwatch.web.closing.variances import Variance
from ledgerwatch.web.deeds import deed

_STATUSES = {
    "new": "To review",
    "changed": "Changed since its verdict",
    "withdrawn": "Withdrawn",
    "corrected": "Corrected",
}
_WIDE = ("Finding", "Causes", "Comment", "Action", "Explanation", "Value", "What", "Line", "Out of date")
DRAFTED = 200
"""Later variances have a draft without drivers."""


def of_month(close: Close, rule: Rule, who: str, days: Days) -> bytes:
    span = close.month, month_end(close.month)
    alerts = queue.listed(close.connection, Filter(days=span, entity=close.entity))
    own = {one.alert.alert for one in alerts} | {one.incident for one in alerts}
    trail = [
        entry for entry in entries.for_auditor(close.connection, *span) if _concerns(entry, close.entity, own)
    ]
    book = Workbook(_WIDE)
    book.add("Summary", ({"Item": item, "Value": value} for item, value in _summary(close, rule, who)))
    _statements(book, close.statement, rule.basis, "")
    book.add("Tie-out", _differences(close))
    book.add("Variances", _variances(close, rule))
    book.add("Alerts", map(_alert, alerts))
    book.add("Trail", map(_entry, trail))
    if close.changes:
        book.add("Since sign-off", _changes(close.changes))
        book.add("Lines since sign-off", _postings(close.changes, days, close.books.tree.names))
    if close.changes and close.signed:
        _statements(book, close.signed.statement, rule.basis, ", as signed")
    return book.close()


def _concerns(entry: Entry, entity: str, alerts: set[str | None]) -> bool:
    if not entity:
        return True
    if entry.alert:
        return entry.alert in alerts
    return entry.month is None or entry.details.get("entity", "") in ("", entity)


def _summary(close: Close, rule: Rule, who: str) -> Iterator[tuple[str, object]]:
    statement = close.statement
    yield "Month", phrases.month(close.month)
    if len(close.books.balances.began) > 1:
        yield "Of", close.entity or "The group"
    if statement.currency:
        yield "Currency", statement.currency
    yield "Exported by", who
    yield "Exported (UTC)", datetime.now(UTC).replace(tzinfo=None, microsecond=0)
    if statement.currency is not None:
        yield from ((row.title, row["actual"]) for row in tables.headline(statement, "month"))
    yield "Year to date from", phrases.month(statement.year_start)
    for one in statement.rates:
        yield f"Rates of {one.currency}", f"{one.average} on average, {one.closing} at the month's end"
    yield from (("Error", fault) for fault in statement.faults)
    yield from (("Note", note) for note in (*close.openings, *statement.notes))
    for tied in close.now.tie_outs:
        yield (
            f"Trial balance {tied.entity}".strip(),
            f"At {phrases.long_day(tied.day)} it {tie_out.verdict(tied)}",
        )
    yield from (("Not counted", alert.summary) for alert in close.uncounted)
    yield "Alerts to review", close.alerts["open"]
    yield from ((title, close.alerts[verdict]) for verdict, title in phrases.VERDICTS.items())
    yield "Large variances", str(rule)
    for entry in close.acts:
        act = "Signed off" if entry.kind == "sign-off" else "Reopened"
        yield from ((f"{act} by", entry.who), (f"{act} (UTC)", _time(entry.at)), ("Comment", entry.comment))
    if close.sign_off:
        yield "Changed since", "Yes" if close.changes else "No"
    else:
        yield "Signed off by", "Nobody since" if close.acts else "Nobody yet"
    if close.changes:
        yield "What has changed", close.changes.summary


def _statements(book: Workbook, statement: Statement, basis: Basis, suffix: str) -> None:
    if statement.currency is None:
        return
    for title, rows, against in (
        ("Profit and loss", tables.profit_and_loss(statement, "month"), basis),
        ("Year to date", tables.profit_and_loss(statement, "year"), basis),
        ("Balance sheet", tables.balance_sheet(statement), "last_month"),
    ):
        book.add(title + suffix, (_row(row, against) for row in rows))


def _row(row: Row, basis: Basis) -> Cells:
    title = row.title if row.kind in ("account", "other") else Bold(row.title)
    variance = {f"Variance from {AGAINST[basis]}": row.variance(basis)}
    return {"Line": title, "Account": row.line and row.line.account} | _figures(row) | variance


def _figures(row: Row) -> Cells:
    return {"Actual": row["actual"]} | {AGAINST[basis].capitalize(): row[basis] for basis in BASES}


def _differences(close: Close) -> Iterator[Cells]:
    for tied in close.now.tie_outs:
        for finding, found in ("Differs", tied.differences), ("Its opening balance is unknown", tied.unknown):
            for one in found:
                yield {
                    "Entity": tied.entity,
                    "Date": to_date(tied.day),
                    "Account": one.series.account,
                    "Name": close.books.tree.names.get(one.series.account),
                    "Currency": one.series.currency,
                    "Trial balance (debit)": as_decimal(one.stated),
                    "Ledger (debit)": as_decimal(one.ledger),
                    "Difference (debit)": as_decimal(one.amount),
                    "Finding": finding,
                }


def _variances(close: Close, rule: Rule) -> Iterator[Cells]:
    """The large ones, and then every other account that somebody explained."""
    others = dict(close.explanations)
    for rank, found in enumerate(close.large(rule)):
        saved = others.pop((close.entity, found.line.account, found.line.currency), None)
        cells = _variance(close, close.entity, found.line.account, found)
        if saved:
            yield cells | _explanation(saved)
        else:
            analysis = drafts.analyse(close.connection, close.books, found) if rank < DRAFTED else None
            yield cells | {
                "Explanation": drafts.draft(close.books, found, analysis),
                "Written by": "Drafted, not confirmed",
            }
    for saved in others.values():
        line = close.lines.get((saved.account, saved.currency)) if saved.entity == close.entity else None
        own = Variance(line, saved.basis or rule.basis) if line else None
        yield _variance(close, saved.entity, saved.account, own) | _explanation(saved)


def _variance(close: Close, entity: str, account: str, found: Variance | None) -> Cells:
    row = tables.of_line(found.line) if found else Row("account", account)
    return {
        "Account": account,
        "Name": close.books.tree.names.get(account),
        "Entity": entity,
        "Currency": found and found.line.currency,
        **_figures(row),
        "Expected from": found and tables.source_of_expected(found.line),
        "Variance": found and row.variance(found.basis),
        "Against": found and AGAINST[found.basis],
    } | dict.fromkeys(("Explanation", "Written by", "Written (UTC)", "Written against", "Out of date"))


def _explanation(saved: Explanation) -> Cells:
    return {
        "Explanation": saved.entry.comment,
        "Written by": saved.entry.who,
        "Written (UTC)": _time(saved.entry.at),
        "Written against": saved.basis and AGAINST[saved.basis],
        "Out of date": saved.outdated or None,
    }


def _changes(changes: Changes) -> Iterator[Cells]:
    blank: Cells = dict.fromkeys(("What", "Who", "When (UTC)", "Comment", "Account", "Signed", "Now"))
    if (unlisted := changes.postings.number - len(changes.postings.lines)) > 0:
        yield blank | {"What": f"{unlisted:,} more lines came than the next sheet can list."}
    for event in changes.events:
        yield blank | {
            "What": event.what,
            "Who": event.who,
            "When (UTC)": _time(event.at),
            "Comment": event.comment,
        }
    for line, figure, signed, now in changes.figures:
        yield blank | {
            "What": f"{line.name or line.account}: {figure.lower()}",
            "Account": line.account,
            "Signed": as_decimal(signed * line.sign),
            "Now": as_decimal(now * line.sign),
        }


def _postings(changes: Changes, days: Days, names: dict[str, str]) -> Iterator[Cells]:
    for posting in changes.lines(days):
        yield {
            "Change": "Removed" if posting.removed else "Posted",
            "Dated": posting.day,
            "Entity": posting.entity,
            "Journal": posting.journal,
            "Account": posting.account,
            "Name": names.get(posting.account),
            "Currency": posting.currency,
            "Debit": as_decimal(posting.amount) if posting.amount > 0 else None,
            "Credit": as_decimal(-posting.amount) if posting.amount < 0 else None,
            "Line": posting.about,
            "Entered by": posting.user,
            "Entered (UTC)": _time(posting.posted),
            "Arrived (UTC)": _time(posting.arrived),
        }


def _alert(standing: Standing) -> Cells:
    alert = standing.alert
    return {
        "Alert": alert.alert,
        "Account": alert.account,
        "Name": standing.name,
        "Entity": alert.entity,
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
        "Finding": alert_words.headline(alert, standing.names),
        "Causes": "; ".join(map(phrases.cause, alert.causes)),
        "Owner": standing.assignee or alert.owner,
        "Raised (UTC)": _time(standing.opened_at),
        "Incident": standing.incident,
    }


def _entry(entry: Entry) -> Cells:
    return {
        "Number": str(entry.sequence),
        "When (UTC)": _time(entry.at),
        "Who": entry.who,
        "Action": deed(entry, entry.subject),
        "Alert": entry.alert,
        "Revision": entry.revision,
        "Account": entry.account,
        "Comment": entry.comment,
    }


def _time(instant: str | None) -> datetime | None:
    return datetime.fromisoformat(instant).replace(tzinfo=None) if instant else None
