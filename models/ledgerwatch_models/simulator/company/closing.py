"""The accountant's own journals: opening balances, month-end entries, and the year-end close."""

from datetime import date, timedelta

import pandas as pd

from ledgerwatch_models.simulator.company import chart
from ledgerwatch_models.simulator.company.daybook import Daybook, Leg, transfer

OPENING_BALANCES = {
    chart.BANK: 3_200_000,
    chart.INVENTORY: 5_400_000,
    chart.DEPOSITS: 250_000,
    chart.EQUIPMENT: 6_100_000,
    chart.ACCUMULATED_DEPRECIATION: -1_900_000,
    chart.WARRANTY_RESERVE: -400_000,
    chart.LOAN: -2_500_000,
    chart.SHARE_CAPITAL: -1_000_000,
}
ACCRUALS = {chart.FREIGHT: 44_000, chart.UTILITIES: 20_000, chart.ADVERTISING: 36_000}
LICENSEE, DESIGNER = "Nordhaus Brands", "Studio Okafor"
YEAR_END_DAYS = 12
"""After the year's end, when its closing entry is booked."""


def opening_balances(book: Daybook) -> None:
    legs: list[Leg] = [(account, 100 * dollars) for account, dollars in OPENING_BALANCES.items()]
    legs.append((chart.RETAINED_EARNINGS, -100 * sum(OPENING_BALANCES.values())))
    book.post("opening", book.first, legs, "General", chart.FINANCE, "Opening balances")


def month_ends(book: Daybook) -> None:
    """Dated on the month's last day, whatever its weekday. Estimates are booked some days into the next."""
    for end in book.month_ends:
        _contracts(book, end)
        booked = book.after(end, int(book.random.integers(2, 5)))
        accruals: list[Leg] = [(account, book.cents(end, usual, 0.15)) for account, usual in ACCRUALS.items()]
        accruals.append((chart.ACCRUED, -sum(leg[1] for leg in accruals)))
        depreciation = book.cents(end, 82_000, 0.003)
        entries: dict[str, tuple[date, list[Leg]]] = {
            "accrual": (end, accruals),
            "reversal": (end + timedelta(1), [(leg[0], -leg[1]) for leg in accruals]),
            "depreciation": (end, transfer(chart.DEPRECIATION, chart.ACCUMULATED_DEPRECIATION, depreciation)),
            "prepayment": (end, transfer(chart.INSURANCE, chart.PREPAID, book.cents(end, 18_000, 0.01))),
        }
        if end.month % 3 == 0:
            entries["bonus"] = (end, transfer(chart.BONUSES, chart.ACCRUED, book.cents(end, 60_000, 0.1)))
        for process, (day, legs) in entries.items():
            memo = f"{process.capitalize()}, {end:%B %Y}"
            book.post(process, day, legs, "General", chart.FINANCE, memo, booked=booked)


def _contracts(book: Daybook, end: date) -> None:
    licence, royalty = book.cents(end, 200_000, 0.03), 100 * 30_000
    paid = book.open_on(end + timedelta(20))
    for process, day, legs, source, party in (
        ("licence", end, transfer(chart.RECEIVABLES, chart.LICENCE_INCOME, licence), "General", LICENSEE),
        ("licence receipt", paid, transfer(chart.BANK, chart.RECEIVABLES, licence), "Bank", LICENSEE),
        ("royalty", end, transfer(chart.ROYALTIES, chart.PAYABLES, royalty), "General", DESIGNER),
        ("royalty payment", paid, transfer(chart.PAYABLES, chart.BANK, royalty), "Bank", DESIGNER),
    ):
        memo = f"{process.capitalize()}, {end:%B %Y}"
        book.post(process, day, legs, source, chart.FINANCE, memo, counterparty=party)


def year_ends(lines: pd.DataFrame) -> pd.DataFrame:
    """The entries that take each year's profit and loss, errors and all, to retained earnings."""
    results = lines[lines["account"] >= chart.FIRST_OF_PROFIT_AND_LOSS]
    closes = []
    for number, (_, own) in enumerate(results.groupby(results["date"].dt.year), 1):
        cents = -own.groupby("account")["cents"].sum()
        cents[chart.RETAINED_EARNINGS] = -cents.sum()
        end = pd.Timestamp(own["date"].iloc[0].year, 12, 31)
        closes.append(
            cents.reset_index().assign(
                process="year-end",
                journal=lines["journal"].max() + number,
                date=end,
                posted_at=end + pd.Timedelta(days=YEAR_END_DAYS, hours=16),
                source="General",
                user="accountant",
                counterparty="",
                reference="",
                memo=f"Year-end {end.year}",
                department=chart.FINANCE,
            )
        )
    return pd.concat(closes, ignore_index=True)
