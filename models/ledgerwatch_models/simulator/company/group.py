"""The retailer as the parent of a group, with intercompany fees, a trial balance, a budget and rates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from ledgerwatch_models.simulator.company import balance_errors, books, chart, closing, subsidiary
from ledgerwatch_models.simulator.company.daybook import Daybook
from ledgerwatch_models.simulator.company.errors import plant
from ledgerwatch_models.simulator.company.subsidiary import Subsidiary
from ledgerwatch_models.simulator.planted import Planted

CURRENCY = "USD"
GERMAN = Subsidiary("Larkspur GmbH", "EUR", "DE", references=True)
AMERICAN = Subsidiary("Larkspur Trade LLC", CURRENCY, "US", references=False)
FIRST_RATE = 1.08


@dataclass(frozen=True)
class Group:
    lines: pd.DataFrame
    """As a company's, with `entity` and `currency`."""
    errors: list[Planted]
    events: pd.DataFrame
    trial_balance: pd.DataFrame
    """At each month's end of the last year, but for December, which is still being closed."""
    budget: pd.DataFrame
    rates: pd.DataFrame
    first: date
    last: date

    @property
    def accounts(self) -> pd.DataFrame:
        return chart.accounts_table(chart.INTERCOMPANY)

    def tables(self) -> dict[str, pd.DataFrame]:
        """By the names of their files."""
        return {
            "journal": books.in_cents(self.lines, "amount").astype({"posted_at": str}),
            "accounts": self.accounts,
            "events": self.events,
            "trial-balance": self.trial_balance,
            "budget": self.budget,
            "rates": self.rates,
            "errors": books.errors_table(self.errors, "entity"),
        }


def simulate_group(
    seed: int = 0,
    *,
    years: range = books.YEARS,
    errors: Sequence[str] = (),
    subsidiaries: Mapping[Subsidiary, Sequence[str]] = {GERMAN: (), AMERICAN: ()},
    since: date | None = None,
) -> Group:
    """`errors` are planted in the parent, and each subsidiary has its own balance errors, from `since` on."""
    parent, random = books.posted(seed, years), np.random.default_rng([seed, 2])
    first, months = since or date(years[-1], 7, 1), [end.replace(day=1) for end in parent.month_ends]
    rates = dict(
        zip(months, (FIRST_RATE * random.lognormal(0, 0.012, len(months)).cumprod()).round(4), strict=True)
    )
    companies, planted = [], list[Planted]()
    for number, (company, kinds) in enumerate(subsidiaries.items(), 3):
        balance_errors.check_kinds(kinds)
        book = Daybook(years, seed, (company.calendar,), stream=number)
        subsidiary.post(book, company)
        subsidiary.management_fees(parent, book, company, {} if company.currency == CURRENCY else rates)
        booked = exported = right = book.lines()
        # What is wrong only in the export comes last, and stays out of the trial balance.
        for kind in sorted(kinds, key=lambda kind: kind in (balance_errors.LOST, balance_errors.REPEATED)):
            exported, error = balance_errors.plant(exported, kind, first, book.last, random)
            booked = booked if kind in (balance_errors.LOST, balance_errors.REPEATED) else exported
            planted.append(replace(error, entity=company.name))
        companies.append(_Company(company.name, company.currency, book, right, booked, exported))
    right = books.reorganised(parent.lines(), years[-1])
    booked, own = plant(right, errors, first, parent.last, seed)
    companies.insert(0, _Company(chart.PARENT, CURRENCY, parent, right, booked, booked))
    planted += [replace(error, entity=chart.PARENT) for error in own]
    rated = [(month, GERMAN.currency, rate) for month, rate in rates.items()]
    return Group(
        pd.concat([one.lines() for one in companies]).sort_values(
            "posted_at", kind="stable", ignore_index=True
        ),
        sorted(planted, key=lambda error: error.start),
        pd.concat([books.events_table(one.book).assign(entity=one.name) for one in companies]),
        pd.concat([one.trial_balance() for one in companies], ignore_index=True),
        pd.concat([one.budget(random) for one in companies], ignore_index=True),
        pd.DataFrame(rated, columns=["date", "currency", "rate"]),
        first,
        parent.last,
    )


@dataclass(frozen=True)
class _Company:
    name: str
    currency: str
    book: Daybook
    right: pd.DataFrame
    booked: pd.DataFrame
    exported: pd.DataFrame

    def lines(self) -> pd.DataFrame:
        closes = closing.year_ends(self.booked)
        return self._named(books.numbered(pd.concat([self.exported, closes], ignore_index=True)))

    def trial_balance(self) -> pd.DataFrame:
        lines, balances = pd.concat([self.booked, closing.year_ends(self.booked)]), []
        account = lines["account"].replace(chart.OLD_TRAVEL, chart.TRAVEL)
        for end in self.book.month_ends[-12:-1]:
            cents = (
                lines["cents"].where(lines["date"] <= pd.Timestamp(end), 0).groupby(account.to_numpy()).sum()
            )
            balances += [(code, end, held / 100) for code, held in cents.items() if held]
        return books.in_cents(
            self._named(pd.DataFrame(balances, columns=["account", "date", "balance"])), "balance"
        )

    def budget(self, random: np.random.Generator) -> pd.DataFrame:
        """What should have happened in the last year, give or take some per cent."""
        right = self.right[self.right["date"].dt.year == self.book.last.year]
        results = right[right["account"] >= chart.FIRST_OF_PROFIT_AND_LOSS]
        months = results["date"].dt.strftime("%Y-%m").rename("month")
        amounts = results.groupby(["account", months])["cents"].sum().unstack(fill_value=0) / 100
        amounts *= random.lognormal(0, 0.04, (len(amounts), 1)) * random.lognormal(0, 0.03, amounts.shape)
        budget = amounts.round(-2).astype(int).rename_axis(columns=None).reset_index()
        return self._named(budget).drop(columns="currency")

    def _named(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(entity=self.name, currency=self.currency)[["entity", *table.columns, "currency"]]
