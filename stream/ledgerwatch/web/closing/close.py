"""One month of one entity, or of the group, as it stands. The pages and the workbook both show this."""

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import msgspec
from sqlalchemy import Connection
from xxhash import xxh3_64_hexdigest

from ledgerwatch.database import entries, sign_offs, uncounted
from ledgerwatch.database.entries import Entry
from ledgerwatch.database.reviews import AWAITING
from ledgerwatch.database.sign_offs import Signed
from ledgerwatch.database.statements import MonthBooks
from ledgerwatch.engine import money
from ledgerwatch.engine.books.statement import Basis, Line, Statement
from ledgerwatch.engine.days import month_end
from ledgerwatch.engine.published import Alert
from ledgerwatch.report import phrases, tie_out
from ledgerwatch.web.closing import changes, variances
from ledgerwatch.web.closing.changes import Changes
from ledgerwatch.web.closing.variances import Variance
from ledgerwatch.wording import counted

AGAINST: dict[Basis, str] = {
    "budget": "budget",
    "expected": "expected",
    "last_month": "last month",
    "last_year": "last year",
}


@dataclass(frozen=True)
class Rule:
    """What counts as a large variance."""

    basis: Basis
    percent: float
    least: float

    def __str__(self) -> str:
        return f"At least {self.percent:g}% and {self.least:,.2f} from {AGAINST[self.basis]}"


@dataclass(frozen=True)
class Explanation:
    entry: Entry
    entity: str
    account: str
    currency: str
    basis: Basis | None
    """What it was written against. The first explanations did not say."""
    outdated: str
    """How the figures that it was written about have changed, if they have."""


class Close:
    def __init__(self, connection: Connection, books: MonthBooks) -> None:
        self.connection, self.books, self.month, self.entity = connection, books, books.month, books.entity
        self.statement = books.statement
        self.written = entries.of_month(connection, self.month)

    def rule(self, basis: Basis | None, percent: float, least: float | None) -> Rule:
        basis = basis or usual_basis(self.statement)
        return Rule(basis, percent, variances.least_amount(self.statement) if least is None else least)

    def large(self, rule: Rule) -> list[Variance]:
        return variances.large(self.statement, rule.basis, rule.percent, rule.least)

    @cached_property
    def lines(self) -> dict[tuple[str, str], Line]:
        return {(line.account, line.currency): line for line in self.statement.lines}

    @cached_property
    def explanations(self) -> dict[tuple[str, str, str], Explanation]:
        """The latest for each entity, account and currency. The group has its entities' too."""
        latest = {subject_of(entry): entry for entry in self._explained}
        return {subject: self._explanation(entry) for subject, entry in latest.items()}

    def explanation_of(self, line: Line) -> Explanation | None:
        return self.explanations.get((self.entity, line.account, line.currency))

    @cached_property
    def uncounted(self) -> list[Alert]:
        """Of this month and of those before it, which its balances lack too."""
        every = uncounted.in_month(self.connection, self.month, and_earlier=True)
        return [alert for alert in every if self.entity in ("", alert.entity)]

    @cached_property
    def now(self) -> Signed:
        """What a sign-off would keep."""
        return Signed(
            sign_offs.FORMAT,
            self.statement,
            self.books.tie_outs,
            sign_offs.reviews_of(self.connection, self.month, self.entity),
            [alert.alert for alert in self.uncounted],
            entries.last_sequence(self.connection),
            sign_offs.last_stored(self.connection),
            sign_offs.lines_by_day(self.connection, month_end(self.month)),
        )

    @cached_property
    def alerts(self) -> dict[str, int]:
        """How many are open, and how many have each verdict."""
        counts = Counter(review.status for review in self.now.reviews.values())
        return {"open": sum(counts[status] for status in AWAITING)} | {
            one: counts[one] for one in phrases.VERDICTS
        }

    @cached_property
    def digest(self) -> str:
        """Changes with any figure, verdict or explanation that a person signs for."""
        figures = [
            (one.account, one.type, one.month.actual, one.month.budget, one.balance.actual)
            for one in self.statement.lines
        ]
        explained = [entry.sequence for entry in self._explained]
        parts = figures, sorted(self.now.reviews.items()), self.now.tie_outs, self.now.uncounted, explained
        return xxh3_64_hexdigest(msgspec.json.encode(parts))

    @cached_property
    def outstanding(self) -> list[str]:
        """Whoever signs must say why these can stand."""
        differing = sum(len(one.differences) for one in self.now.tie_outs)
        outdated = sum(bool(one.outdated) for one in self.explanations.values())
        found = {
            f"{counted(self.alerts['open'], 'alert')} still to review": self.alerts["open"],
            f"{counted(differing, 'difference')} from the trial balance": differing,
            f"{counted(outdated, 'explanation')} to confirm again": outdated,
            "lines that could not be counted": len(self.uncounted),
            "a rate missing": self.statement.currency is None,
        }
        return [text for text, count in found.items() if count]

    @cached_property
    def openings(self) -> list[str]:
        """What a reader should know of the opening balances, and of trial balances that fit no entity."""
        balances = self.books.balances
        said = [tie_out.opening(balances, entity) for entity in self.books.entities]
        for name in balances.strays:
            fault = f"the entity {name}, which has no lines" if name else "rows that need an entity column"
            said.append(f"The trial balance has {fault}. They are left out.")
        return [sentence for sentence in said if sentence]

    @cached_property
    def acts(self) -> list[Entry]:
        """Its sign-offs and reopenings."""
        return acts_of(self.written, self.entity)

    @property
    def sign_off(self) -> Entry | None:
        return standing(self.written, self.entity)

    @cached_property
    def signed(self) -> Signed | None:
        return sign_offs.read(self.connection, self.sign_off.sequence) if self.sign_off else None

    @cached_property
    def changes(self) -> Changes | None:
        """Since the sign-off that stands."""
        if self.sign_off is None:
            return None
        if self.signed is None:
            return changes.since_digest(
                self.connection, self.books.tree, self.sign_off, self.now, self._explained
            )
        return changes.since(self.connection, self.books.tree, self.signed, self.now, self._explained)

    @cached_property
    def _explained(self) -> list[Entry]:
        return [
            one
            for one in self.written
            if one.kind == "explanation" and self.entity in ("", subject_of(one)[0])
        ]

    def _explanation(self, entry: Entry) -> Explanation:
        entity, account, currency = subject_of(entry)
        basis, line = entry.details.get("basis"), self.lines.get((account, currency))
        outdated = _outdated(entry, Variance(line, basis)) if basis and line and entity == self.entity else ""
        return Explanation(entry, entity, account, currency, basis, outdated)


def _outdated(explanation: Entry, now: Variance) -> str:
    """The first of the two figures that it was written about which has moved since."""
    for title, name in ("The month", "actual"), (f"The figure for {AGAINST[now.basis]}", "mark"):
        amounts = money.millionths(Decimal(explanation.details[name])), getattr(now, name)
        if amounts[0] != amounts[1]:
            was, is_now = (phrases.exact(money.text(amount * now.line.sign)) for amount in amounts)
            return f"{title} was {was} when this was written, and is now {is_now}."
    return ""


def usual_basis(statement: Statement) -> Basis:
    return "budget" if statement.has("budget") else "expected"


def subject_of(explanation: Entry) -> tuple[str, str, str]:
    details = explanation.details
    return details.get("entity", ""), details["account"], details["currency"]


def acts_of(written: list[Entry], entity: str) -> list[Entry]:
    return [one for one in written if one.kind != "explanation" and one.details.get("entity", "") == entity]


def standing(written: list[Entry], entity: str) -> Entry | None:
    """The sign-off, unless the month has been reopened since."""
    acts = acts_of(written, entity)
    return acts[-1] if acts and acts[-1].kind == "sign-off" else None


def lock_on(written: list[Entry], entity: str) -> Entry | None:
    """The sign-off that keeps this entity's explanations as they are: its own, or the group's."""
    return standing(written, entity) or standing(written, "")
