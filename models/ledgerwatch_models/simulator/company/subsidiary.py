"""A small wholesaler of the group, and the fee that its parent charges it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta

from ledgerwatch_models.simulator.company import chart
from ledgerwatch_models.simulator.company.daybook import Daybook, Leg, transfer
from ledgerwatch_models.simulator.company.sales import CUSTOMERS

OPENING_BALANCES = {chart.BANK: 600_000, chart.DEPOSITS: 30_000, chart.SHARE_CAPITAL: -100_000}
SUPPLIERS = ("Amsel Textil", "Brandt Keramik", "Corvus Lighting", "Delta Furniture", "Eiche Möbel")
PREPAYMENTS = (("Shield Mutual", chart.INSURANCE, 60_000, 1), ("Tallybook", chart.SOFTWARE, 36_000, 4))
"""The payee, the cost, a year's price, and the month in which it is renewed."""
FRIDAY = 4


@dataclass(frozen=True)
class Subsidiary:
    name: str
    currency: str
    calendar: str
    references: bool
    """Whether its own journals have any, by which to match them."""


def post(book: Daybook, company: Subsidiary) -> None:
    legs: list[Leg] = [(account, 100 * amount) for account, amount in OPENING_BALANCES.items()]
    legs.append((chart.RETAINED_EARNINGS, -100 * sum(OPENING_BALANCES.values())))
    book.post("opening", book.first, legs, "General", chart.FINANCE, "Opening balances")
    _sales(book, company)
    _purchases(book)
    _prepayments(book)
    for end in book.month_ends:
        _month(book, end, company)


def management_fees(parent: Daybook, book: Daybook, company: Subsidiary, rates: Mapping[date, float]) -> None:
    """Each books it in its own currency, on its own day, and at not quite the same rate."""
    for end in book.month_ends:
        charged, reference = parent.cents(end, 24_000, 0.15), f"MF-{company.currency}-{end:%Y%m}"
        rate = rates[end.replace(day=1)] * float(book.random.lognormal(0, 0.004)) if rates else 1
        owed, paid = round(charged / rate), book.open_on(end + timedelta(25))
        sides = (
            (parent, company.name, reference, charged, chart.INTERCOMPANY_RECEIVABLE, chart.FEE_INCOME),
            (
                book,
                chart.PARENT,
                reference * company.references,
                -owed,
                chart.INTERCOMPANY_PAYABLE,
                chart.FEES,
            ),
        )
        for own, other, document, cents, account, result in sides:
            about = {"counterparty": other, "reference": document}
            booked = own.after(end, int(own.random.integers(2, 5)))
            legs = transfer(account, result, cents)
            own.post("fee", end, legs, "General", chart.FINANCE, "Management fee", booked=booked, **about)
            settled = own.after(paid, 2 * (own is parent))
            legs = transfer(chart.BANK, account, cents)
            own.post("fee payment", settled, legs, "Bank", chart.FINANCE, "Management fee paid", **about)  # type: ignore[arg-type]


def _sales(book: Daybook, company: Subsidiary) -> None:
    for number, day in enumerate(book.at_random(1.5), 50_001):
        customer, amount = CUSTOMERS[int(book.random.integers(10))], book.cents(day, 9_000, 0.5)
        paid = book.after(day, int(book.random.integers(15, 35)))
        entries = [("sale", day, chart.RECEIVABLES, chart.WHOLESALE, "Receivables", "Sales invoice")]
        if book.random.random() < 0.08:
            matched = book.after(paid, 1 + int(book.random.gamma(2, 2)))
            entries.append(("receipt", paid, chart.BANK, chart.SUSPENSE, "Bank", "Unmatched receipt"))
            entries.append(("match", matched, chart.SUSPENSE, chart.RECEIVABLES, "General", "Matched"))
        else:
            entries.append(("receipt", paid, chart.BANK, chart.RECEIVABLES, "Bank", "Receipt"))
        for process, when, debit, credit, source, memo in entries:
            reference = f"S-{number}" if company.references or chart.SUSPENSE not in (debit, credit) else ""
            legs = transfer(debit, credit, amount)
            book.post(
                process, when, legs, source, chart.TRADE, memo, counterparty=customer, reference=reference
            )


def _purchases(book: Daybook) -> None:
    for day in book.at_random(1.0):
        supplier, amount = SUPPLIERS[int(book.random.integers(len(SUPPLIERS)))], book.cents(day, 6_000, 0.5)
        reference, due = f"INV-{book.random.integers(100_000, 1_000_000)}", day + timedelta(25)
        run = book.open_on(due + timedelta((FRIDAY - due.weekday()) % 7))
        for process, when, legs, memo in (
            ("invoice", day, transfer(chart.COST_OF_SALES, chart.PAYABLES, amount), "Purchase invoice"),
            ("payment run", run, transfer(chart.PAYABLES, chart.BANK, amount), "Payment run"),
        ):
            book.post(
                process, when, legs, "Payables", chart.TRADE, memo, counterparty=supplier, reference=reference
            )


def _prepayments(book: Daybook) -> None:
    """Each is released in twelfths, by a journal that names neither payee nor invoice."""
    for payee, cost, price, month in PREPAYMENTS:
        for day in book.monthly(5, (month,)):
            twelfth = book.cents(day, price / 12, 0.05)
            legs = transfer(chart.PREPAID, chart.BANK, 12 * twelfth)
            book.post("prepaid", day, legs, "Bank", chart.FINANCE, "Annual renewal", counterparty=payee)
            for end in [end for end in book.month_ends if end >= day][:12]:
                legs, memo = transfer(cost, chart.PREPAID, twelfth), f"Prepayment, {end:%B %Y}"
                book.post("prepayment", end, legs, "General", chart.FINANCE, memo, booked=book.after(end, 3))


def _month(book: Daybook, end: date, company: Subsidiary) -> None:
    first, payday = book.open_on(end.replace(day=1)), book.open_on(end.replace(day=25), -1)
    legs = transfer(chart.RENT, chart.BANK, 100 * 14_000)
    book.post("standing order", first, legs, "Bank", chart.FINANCE, "Rent", counterparty="Hafen Estates")
    wages = book.cents(end, 70_000, 0.02)
    book.post(
        "payroll",
        payday,
        transfer(chart.WAGES, chart.PAYROLL_CLEARING, wages),
        "Payroll",
        chart.FINANCE,
        "Payroll",
    )
    paid = book.after(payday, int(book.random.integers(3)))
    book.post(
        "net pay", paid, transfer(chart.PAYROLL_CLEARING, chart.BANK, wages), "Bank", chart.FINANCE, "Net pay"
    )
    booked = book.after(end, int(book.random.integers(2, 5)))
    costs = [(chart.UTILITIES, 8_000, 0.1, "Eastern Power"), (chart.LEGAL, 15_000, 0.4, "Marsh & Vale LLP")]
    for cost, usual, spread, supplier in costs[: 1 + (book.random.random() < 0.5)]:
        accrued, reference = book.cents(end, usual, spread), f"AC-{cost}-{end:%Y%m}" * company.references
        for process, day, cents in ("accrual", end, accrued), ("reversal", end + timedelta(1), -accrued):
            legs, memo = transfer(cost, chart.ACCRUED, cents), f"{process.capitalize()}, {end:%B %Y}"
            book.post(process, day, legs, "General", chart.FINANCE, memo, reference=reference, booked=booked)
        legs = transfer(cost, chart.BANK, round(accrued * float(book.random.lognormal(0, 0.05))))
        book.post("bill", book.after(end, 9), legs, "Bank", chart.FINANCE, "Bill", counterparty=supplier)
