"""A year of tidy double entry, to which a test adds the one thing that it is about."""

import random
from datetime import date, timedelta

import polars as pl

from benchmarks.errors.ledgers import as_lines
from ledgerwatch.engine.payments.entries import entries
from ledgerwatch.engine.payments.listing import ranking
from tests.database.records import counted, line

BANK, PAYABLES, VAT, PAPER, RENT = "1000", "2000", "2200", "6500", "6600"
MARCH, LAST = date(2025, 3, 10), date(2025, 3, 31)
ORMOND = "Ormond Paper Ltd"


class Books:
    def __init__(self, entity=""):
        self.rows, self.entity, draw = [], entity, random.Random(1)
        for week in range(52):
            day = LAST - timedelta(7 * (52 - week))
            for party, account in (ORMOND, PAPER), ("Calder Steel", "5000"), ("Jessop Print", PAPER):
                amount, reference = round(draw.uniform(500, 9000), 2), f"{party[0]}-{draw.randrange(10**5)}"
                self.post(day, party, reference, {account: amount, PAYABLES: -amount})
                if week < 48:
                    self.pay(day + timedelta(28), amount, reference, party)

    def post(self, day, party, reference, amounts, journal=None, **more):
        about = {"date": day, "journal": journal or f"J{len(self.rows)}", "entity": self.entity}
        about |= {"counterparty": party, "reference": reference, "document_date": ""} | more
        self.rows += [
            about | {"account": account, "amount": float(amount)} for account, amount in amounts.items()
        ]
        return self

    def bill(self, day, amount=1200.48, reference="INV-00123", party=ORMOND, account=PAPER, **more):
        """A sixth of it is tax."""
        tax = round(amount / 6, 2)
        return self.post(
            day, party, reference, {account: round(amount - tax, 2), VAT: tax, PAYABLES: -amount}, **more
        )

    def pay(self, day, amount=1200.48, reference="INV-00123", party=ORMOND, **more):
        return self.post(day, party, reference, {PAYABLES: amount, BANK: -amount}, **more)

    def rent(self, reference="", months=range(4, 16)):
        for month in months:
            day = date(2024 + (month - 1) // 12, (month - 1) % 12 + 1, 1)
            self.post(
                day, "Hollin Estates", reference and f"{reference}-{day:%y%m}", {RENT: 7500, BANK: -7500}
            )
        return self

    @property
    def table(self):
        return pl.DataFrame(self.rows).sort("date", maintain_order=True)

    def ranking(self):
        return ranking(entries(as_lines(self.table)))

    def likely(self, least=0.5):
        return self.ranking().filter(pl.col("probability") >= least)

    def store(self, database):
        details = ["journal", "counterparty", "reference", "document_date"]
        lines = [
            line(row["account"], str(row["amount"]), row["day"], **{name: row[name] for name in details})
            for row in as_lines(self.table).iter_rows(named=True)
        ]
        database.write([counted(*lines)])


def before(days):
    return MARCH - timedelta(days)
