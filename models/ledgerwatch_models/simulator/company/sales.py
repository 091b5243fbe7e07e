"""Money coming in: tills and card settlements, wholesale invoices, and sums collected for others."""

from collections import Counter
from datetime import date, timedelta

from ledgerwatch_models.simulator.company import chart
from ledgerwatch_models.simulator.company.daybook import Daybook, Leg, transfer

WEB_TAKINGS = 48_000
TAX, COST, CARD_FEE = 0.07, 0.48, 0.024
"""Shares of a sale."""
ACQUIRER = "Meridian Card Services"
SEASON = (0.85, 0.85, 0.95, 1.0, 1.05, 1.0, 0.95, 1.0, 0.95, 1.0, 1.3, 1.6)
WEB_WEEK = (1.15, 1.05, 1.0, 1.0, 0.95, 0.85, 1.0)
STORE_WEEK = (0.75, 0.75, 0.8, 0.9, 1.15, 1.55, 1.1)
PROMOTIONS = {"Black Friday": ((4.0, 1.8, 1.6), (4.5, 1.7, 1.3)), "Cyber Monday": ((3.6, 1.4), (1.1,))}
"""How the day and those after it are lifted, on the web and in the stores."""
STORES_SHUT = ("Thanksgiving", "Christmas")
CUSTOMERS = [
    f"{name} {trade}"
    for trade in ("Interiors", "Hotels", "Home Stores")
    for name in ("Alder", "Birchwood", "Cobalt", "Dunmore", "Eastgate", "Fenwick", "Granite", "Harbor")
]


def retail(book: Daybook) -> None:
    web_lift, store_lift = _lifts(book)
    settling: Counter[date] = Counter()
    taxes: Counter[date] = Counter()
    sold = dict.fromkeys(book.days, 0)
    for day in book.days:
        level = SEASON[day.month - 1] * float(book.random.lognormal(0, 0.06))
        web = WEB_TAKINGS * WEB_WEEK[day.weekday()] * web_lift.get(day, 1)
        stores = STORE_WEEK[day.weekday()] * store_lift.get(day, 1)
        tills = {chart.WEB: web} | {store: usual * stores for store, usual in chart.STORES.items() if stores}
        for department, usual in tills.items():
            net = book.cents(day, usual * level, 0.1)
            tax, cost = round(net * TAX), round(net * COST)
            revenue = chart.WEB_SALES if department == chart.WEB else chart.STORE_SALES
            legs: list[Leg] = [(chart.CARD_CLEARING, net + tax), (revenue, -net), (chart.SALES_TAX, -tax)]
            legs += transfer(chart.COST_OF_SALES, chart.INVENTORY, cost)
            book.post("takings", day, legs, "Tills", department, "Daily takings")
            settling[book.after(day, 2)] += net + tax
            taxes[book.open_on((day.replace(day=1) + timedelta(31)).replace(day=20))] += tax
            sold[day] += net
        recent = [sold.get(day - timedelta(ago), 0) for ago in range(3, 21)]
        if refunds := round(0.04 * sum(recent) / len(recent) * float(book.random.lognormal(0, 0.25))):
            legs = transfer(chart.RETURNS, chart.CARD_CLEARING, refunds)
            book.post("returns", day, legs, "Tills", chart.WEB, "Refunds")
            settling[book.after(day, 2)] -= refunds

    for day, gross in settling.items():
        fee = round(gross * CARD_FEE * float(book.random.lognormal(0, 0.02)))
        legs = [(chart.BANK, gross - fee), (chart.CARD_FEES, fee), (chart.CARD_CLEARING, -gross)]
        book.post("settlement", day, legs, "Bank", chart.FINANCE, "Card settlement", counterparty=ACQUIRER)
    for day, tax in taxes.items():
        legs = transfer(chart.SALES_TAX, chart.BANK, tax)
        book.post("tax", day, legs, "Bank", chart.FINANCE, "Sales tax return", counterparty="State revenue")


def _lifts(book: Daybook) -> tuple[dict[date, float], dict[date, float]]:
    web: dict[date, float] = {}
    stores: dict[date, float] = {}
    for event in book.events:
        if event.name.startswith(STORES_SHUT):
            stores[event.start] = 0
        for lifts, factors in zip((web, stores), PROMOTIONS.get(event.name, ((), ())), strict=True):
            lifts.update({event.start + timedelta(after): factor for after, factor in enumerate(factors)})
    return web, stores


def wholesale(book: Daybook) -> None:
    for number, day in enumerate(book.at_random(3), 10_001):
        customer = CUSTOMERS[int(len(CUSTOMERS) * book.random.random() ** 2)]
        amount = book.cents(day, 6_000, 0.8)
        invoice = transfer(chart.RECEIVABLES, chart.WHOLESALE, amount)
        invoice += transfer(chart.COST_OF_SALES, chart.INVENTORY, round(amount * 0.6))
        entries = [(day, invoice, "Receivables", "Sales invoice")]
        paid = book.after(day, int(book.random.integers(15, 35)))
        if book.random.random() < 0.04:
            matched = book.after(paid, int(book.random.integers(1, 8)))
            entries.append((paid, transfer(chart.BANK, chart.SUSPENSE, amount), "Bank", "Unmatched receipt"))
            entries.append(
                (matched, transfer(chart.SUSPENSE, chart.RECEIVABLES, amount), "General", "Matched")
            )
        else:
            entries.append((paid, transfer(chart.BANK, chart.RECEIVABLES, amount), "Bank", "Receipt"))
        for when, legs, source, memo in entries:
            reference = f"S-{number}"
            book.post(
                "trade", when, legs, source, chart.TRADE, memo, counterparty=customer, reference=reference
            )
    for day in book.at_random(0.5):
        legs = transfer(chart.BANK, chart.SCRAP_SALES, book.cents(day, 400, 0.7))
        book.post("scrap", day, legs, "Bank", chart.WAREHOUSE, "Pallets", counterparty="Ridge Recycling")


def marketplace(book: Daybook) -> None:
    """Collected for other sellers and passed on the same day, so that both accounts net to zero."""
    for day in book.business_days:
        for seller, usual in ("Loom & Larch", 30_000), ("Kiln Works", 22_000), ("Tallow Lane", 14_000):
            amount = book.cents(day, usual, 0.12)
            for memo, sign in ("Collected for seller", 1), ("Paid to seller", -1):
                legs = transfer(chart.BANK, chart.SELLERS_CLEARING, sign * amount)
                book.post("marketplace", day, legs, "Bank", chart.FINANCE, memo, counterparty=seller)
