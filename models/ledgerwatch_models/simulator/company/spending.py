"""Money going out: suppliers' invoices and the weekly run that pays them, standing orders, and payroll."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from ledgerwatch_models.simulator.company import chart
from ledgerwatch_models.simulator.company.daybook import Daybook, Leg, transfer

THURSDAY, CREDIT_DAYS = 3, 25


@dataclass(frozen=True)
class Purchase:
    account: str
    department: str
    each_business_day: float
    dollars: float
    spread: float
    suppliers: Sequence[str]


_MAKERS = [
    f"{name} {trade}"
    for trade in ("Textiles", "Ceramics", "Furniture", "Lighting")
    for name in ("Anvil", "Bright", "Cedar", "Delta", "Ember")
]
PURCHASES = (
    Purchase(chart.INVENTORY, chart.WAREHOUSE, 4.0, 16_800, 0.7, _MAKERS),
    Purchase(chart.FREIGHT, chart.WAREHOUSE, 1.5, 2_400, 0.5, ("Swift Haulage", "Parcel Union", "Oceanlink")),
    Purchase(chart.TEMPORARY_STAFF, chart.WAREHOUSE, 0.3, 5_000, 0.4, ("Ready Hands",)),
    Purchase(chart.ADVERTISING, chart.MARKETING, 0.8, 6_500, 0.8, ("Beacon Media", "Searchlight", "Inkwell")),
    Purchase(chart.TRAVEL, chart.TRADE, 1.0, 450, 0.7, ("Compass Travel", "Metro Cars")),
    Purchase(chart.REPAIRS, chart.WAREHOUSE, 0.25, 1_200, 1.0, ("Fixwell", "Northside Electric")),
    Purchase(chart.LEGAL, chart.FINANCE, 0.05, 9_000, 0.9, ("Marsh & Vale LLP",)),
    Purchase(chart.EQUIPMENT, chart.WAREHOUSE, 0.03, 18_000, 0.6, ("Liftco",)),
)


@dataclass(frozen=True)
class StandingOrder:
    account: str
    department: str
    payee: str
    memo: str
    dollars: float
    day_of_month: int
    spread: float = 0
    """Without one, the amount is fixed for a year at a time."""
    months: Sequence[int] = range(1, 13)


STANDING_ORDERS = (
    StandingOrder(chart.RENT, chart.WAREHOUSE, "Harborview Estates", "Rent", 96_000, 1),
    StandingOrder(chart.RENT, "Boston store", "Tremont Properties", "Rent", 41_000, 1),
    StandingOrder(chart.RENT, "Denver store", "Summit Retail Parks", "Rent", 27_000, 1),
    StandingOrder(chart.RENT, "Albany store", "Hudson Holdings", "Rent", 18_000, 5),
    StandingOrder(chart.RENT, "Tucson store", "Saguaro Plaza", "Rent", 14_000, 5),
    StandingOrder(chart.UTILITIES, chart.WAREHOUSE, "Eastern Power", "Electricity", 21_000, 12, 0.12),
    StandingOrder(chart.SOFTWARE, chart.WEB, "Cloudline", "Hosting", 24_000, 3, 0.06),
    StandingOrder(chart.SOFTWARE, chart.FINANCE, "Tallybook", "Licences", 6_500, 18),
    StandingOrder(chart.BENEFITS, chart.FINANCE, "Evergreen Health", "Health plan", 78_000, 10, 0.02),
    StandingOrder(chart.INTEREST, chart.FINANCE, "First Atlantic Bank", "Loan interest", 12_500, 25),
    StandingOrder(chart.PREPAID, chart.FINANCE, "Shield Mutual", "Insurance", 54_000, 8, 0.08, (1, 4, 7, 10)),
    StandingOrder(chart.AUDIT, chart.FINANCE, "Penn & Ward", "Annual audit", 85_000, 22, 0.04, (9,)),
)
PAYROLL = {
    **{store: 1.9 * takings for store, takings in chart.STORES.items()},
    **{chart.WAREHOUSE: 74_000, chart.WEB: 46_000, chart.TRADE: 22_000},
    **{chart.MARKETING: 25_000, chart.FINANCE: 38_000},
}
"""Half a month's wages."""


def purchases(book: Daybook) -> None:
    owed: dict[date, list[tuple[str, str, int]]] = defaultdict(list)
    for purchase in PURCHASES:
        for day in book.at_random(purchase.each_business_day):
            supplier = purchase.suppliers[int(len(purchase.suppliers) * book.random.random() ** 1.5)]
            amount = book.cents(day, purchase.dollars, purchase.spread)
            reference = f"INV-{book.random.integers(100_000, 1_000_000)}"
            legs = transfer(purchase.account, chart.PAYABLES, amount)
            book.post(
                *("invoice", day, legs, "Payables", purchase.department, "Purchase invoice"),
                counterparty=supplier,
                reference=reference,
            )
            due = day + timedelta(CREDIT_DAYS)
            run = book.open_on(due + timedelta((THURSDAY - due.weekday()) % 7))
            owed[run].append((supplier, reference, amount))
    for run, invoices in owed.items():
        for supplier, reference, amount in invoices:
            legs = transfer(chart.PAYABLES, chart.PAYMENTS_CLEARING, amount)
            book.post(
                *("payment run", run, legs, "Payables", chart.FINANCE, "Payment run"),
                counterparty=supplier,
                reference=reference,
            )
        legs = transfer(chart.PAYMENTS_CLEARING, chart.BANK, sum(amount for *_, amount in invoices))
        book.post("payment run", run, legs, "Bank", chart.FINANCE, "Payment run")


def standing_orders(book: Daybook) -> None:
    for order in STANDING_ORDERS:
        for day in book.monthly(order.day_of_month, order.months):
            amount = book.cents(day if order.spread else date(day.year, 1, 1), order.dollars, order.spread)
            legs = transfer(order.account, chart.BANK, amount if order.spread else round(amount, -4))
            memo = f"{order.memo}, {day:%B %Y}"
            book.post("standing order", day, legs, "Bank", order.department, memo, counterparty=order.payee)


def payroll(book: Daybook) -> None:
    for end in book.month_ends:
        for day in book.open_on(end.replace(day=15), -1), book.open_on(end, -1):
            overtime = 1.12 if day.month >= 11 else 1
            wages = {name: book.cents(day, usual * overtime, 0.02) for name, usual in PAYROLL.items()}
            taxes = {name: round(amount * 0.0765) for name, amount in wages.items()}
            net = round(sum(wages.values()) * 0.74)
            withheld = sum(wages.values()) + sum(taxes.values()) - net
            legs: list[Leg] = [(chart.WAGES, amount, name) for name, amount in wages.items()]
            legs += [(chart.PAYROLL_TAXES, amount, name) for name, amount in taxes.items()]
            legs += [(chart.PAYROLL_CLEARING, -net), (chart.WITHHOLDING, -withheld)]
            book.post("payroll", day, legs, "Payroll", chart.FINANCE, "Payroll")
            legs = transfer(chart.PAYROLL_CLEARING, chart.BANK, net)
            book.post("net pay", day, legs, "Bank", chart.FINANCE, "Net pay")
            legs, due = transfer(chart.WITHHOLDING, chart.BANK, withheld), book.after(day, 3)
            book.post("tax", due, legs, "Bank", chart.FINANCE, "Payroll taxes", counterparty="US Treasury")
