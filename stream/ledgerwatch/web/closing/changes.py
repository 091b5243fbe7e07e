"""All that has happened to a month since it was signed off: what, by whom and when."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import NamedTuple

from sqlalchemy import Connection

from ledgerwatch.database import entries, queue, sign_offs
from ledgerwatch.database.account_tree import AccountTree
from ledgerwatch.database.entries import Entry
from ledgerwatch.database.sign_offs import Postings, Signed
from ledgerwatch.database.trail import DECIDING
from ledgerwatch.engine.books import frame
from ledgerwatch.engine.books.statement import Line, Statement
from ledgerwatch.engine.days import Days, month_end, to_date, to_day
from ledgerwatch.engine.lines import NO_TIME
from ledgerwatch.report import tie_out
from ledgerwatch.web.deeds import deed
from ledgerwatch.wording import capital, counted, utc_text

_BUDGETS = "budget", (("month", "Budget"), ("year", "Budget to date"))
_OF_RESULTS = (
    ("actual", (("month", "The month"), ("year", "Year to date"), ("balance", "All years"))),
    _BUDGETS,
)
_OF_BALANCES = ("actual", (("balance", "Balance"), ("month", "The month"))), _BUDGETS


class Posting(NamedTuple):
    day: date
    entity: str
    account: str
    currency: str
    amount: int
    removed: bool
    journal: str
    about: str
    user: str
    posted: str | None
    """The instant at which its own system booked it, if the ledger says."""
    arrived: str


class Moved(NamedTuple):
    line: Line
    figure: str
    signed: int
    now: int


class Event(NamedTuple):
    what: str
    who: str = ""
    at: str | None = None
    comment: str | None = None
    alert: str | None = None


@dataclass(frozen=True)
class Changes:
    postings: Postings
    figures: list[Moved]
    events: list[Event]
    totals: bool
    alerts: bool

    def __bool__(self) -> bool:
        return bool(self.postings.number or self.events or self.totals or self.alerts)

    @property
    def summary(self) -> str:
        count, said = self.postings.number, []
        if count:
            said.append(
                f"{counted(count, 'line')} {'has' if count == 1 else 'have'} been posted or removed since."
            )
        elif self.totals:
            said.append("Totals have changed since.")
        if self.alerts:
            said.append("Alerts or their verdicts have changed since.")
        return " ".join(said) or "Other things have changed since."

    def lines(self, days: Days, limit: int | None = None) -> Iterator[Posting]:
        """In the order in which they came, with each journal's together."""
        ordered = self.postings.lines.sort(
            "stored", "day", "entity", "journal", "withdrawn", maintain_order=True
        )
        for row in ordered.slice(0, limit).iter_rows(named=True):
            timed = row["time"] not in (NO_TIME, 0, days.end(row["day"] - 1))
            yield Posting(
                to_date(row["day"]),
                row["entity"],
                row["account"],
                row["currency"],
                row["exact"],
                row["withdrawn"],
                row["journal"],
                " ".join(filter(None, (row["counterparty"], row["memo"], row["reference"]))),
                row.get(frame.column_of("user"), ""),
                _instant(row["time"]) if timed else None,
                _instant(row["stored"]),
            )


def since(
    connection: Connection, tree: AccountTree, signed: Signed, now: Signed, explained: list[Entry]
) -> Changes:
    """`now` is what a sign-off would keep today, and `explained` every explanation that it would cover."""
    figures = list(_moved(signed.statement, now.statement))
    about_alerts = list(_about_alerts(connection, signed, now))
    events = [*_about_books(signed, now), *about_alerts, *_deeds(explained, signed.trail)]
    return Changes(
        postings_since(connection, tree, signed, now.lines),
        figures,
        events,
        bool(figures),
        bool(about_alerts),
    )


def postings_since(
    connection: Connection, tree: AccountTree, signed: Signed, lines: dict[int, int]
) -> Postings:
    days = [day for day, count in lines.items() if signed.lines.get(day) != count]
    return sign_offs.postings(connection, tree, days, signed.stored, signed.statement.entity)


def since_digest(
    connection: Connection, tree: AccountTree, entry: Entry, now: Signed, explained: list[Entry]
) -> Changes:
    """For a sign-off that kept no copy. It vouched for the month's own totals, and for its alerts."""
    month = now.statement.month
    digests = zip(
        entry.details["digest"].split("-"),
        sign_offs.digests(connection, tree, month, now.reviews),
        strict=True,
    )
    totals, alerts = (then != today for then, today in digests)
    days = range(month, month_end(month) + 1) if totals else ()
    signed_at = round(datetime.fromisoformat(entry.at).timestamp() * 1000)
    later = [
        *entries.about(connection, list(now.reviews), [*DECIDING, "comment"], entry.sequence),
        *explained,
    ]
    postings = sign_offs.postings(connection, tree, days, signed_at, "")
    return Changes(postings, [], list(_deeds(later, entry.sequence)), totals, alerts)


def _moved(signed: Statement, now: Statement) -> Iterator[Moved]:
    then, today = ({(line.account, line.currency): line for line in one.lines} for one in (signed, now))
    for key in sorted(then.keys() | today.keys()):
        was, is_now = then.get(key), today.get(key)
        if was != is_now:
            yield from _moved_in(is_now or then[key], was, is_now)


def _moved_in(line: Line, signed: Line | None, now: Line | None) -> Iterator[Moved]:
    """A later period is named only if it changed by something else."""
    for figure, periods in _OF_RESULTS if line.is_result else _OF_BALANCES:
        said = 0
        for period, title in periods:
            was, is_now = _figure(signed, period, figure), _figure(now, period, figure)
            is_implied = said and line.is_result and period == "balance"
            if is_now - was not in (0, said) and not is_implied:
                yield Moved(line, title, was, is_now)
                said = is_now - was


def _figure(line: Line | None, period: str, figure: str) -> int:
    return 0 if line is None else getattr(getattr(line, period), figure) or 0


def _about_books(signed: Signed, now: Signed) -> Iterator[Event]:
    """What changes by an edit to a file, of which nobody's name is known."""
    rates = {one.currency: one for one in signed.statement.rates}
    for rate in now.statement.rates:
        if (then := rates.get(rate.currency)) != rate:
            was = f"{then.average} and {then.closing}" if then else "not used"
            subject = f"The average and closing rates of {rate.currency}"
            yield Event(f"{subject} were {was}, and are {rate.average} and {rate.closing}.")
    types = {line.account: line.type for line in signed.statement.lines}
    for line in now.statement.lines:
        if (kind := types.pop(line.account, line.type)) != line.type:
            subject = f"The type of {line.name or line.account}"
            yield Event(f"{subject} was {kind or 'unknown'}, and is {line.type or 'unknown'}.")
    for one in now.tie_outs:
        # One that comes later and agrees only confirms what was signed.
        earlier = [other.differences for other in signed.tie_outs if other.entity == one.entity]
        if one.differences and [one.differences] != earlier:
            yield Event(f"{tie_out.subject(one)} now {tie_out.verdict(one)}")


def _about_alerts(connection: Connection, signed: Signed, now: Signed) -> Iterator[Event]:
    known = [*signed.reviews, *signed.uncounted]
    decided = entries.about(connection, list({*known, *now.reviews}), [*DECIDING, "comment"], signed.trail)
    raised = sorted({*now.reviews, *now.uncounted}.difference(known))
    for one in queue.of_ids(connection, raised):
        what = "Could not be counted" if one.alert.alert in now.uncounted else "An alert was raised"
        yield Event(f"{what}: {one.alert.summary}", at=one.opened_at, alert=one.alert.alert)
    moved = {name for name, review in signed.reviews.items() if now.reviews.get(name) != review}
    for one in queue.of_ids(connection, sorted(moved - {entry.alert for entry in decided})):
        # One that goes on growing in later months, or is put right in them, changes nothing in this one.
        if one.status != "corrected" and to_day(one.alert.end) <= month_end(now.statement.month):
            what = "changed after its verdict" if one.status == "changed" else "no longer bears on the month"
            yield Event(f"An alert {what}: {one.alert.summary}", alert=one.alert.alert)
    yield from _deeds(decided, signed.trail)


def _deeds(written: list[Entry], after: int) -> Iterator[Event]:
    for entry in (entry for entry in written if entry.sequence > after):
        what = deed(entry, f"the alert on {entry.account_name or entry.account}")
        yield Event(f"{capital(what)}.", entry.who, entry.at, entry.comment, entry.alert)


def _instant(milliseconds: int) -> str:
    return utc_text(datetime.fromtimestamp(milliseconds // 1000, UTC))
