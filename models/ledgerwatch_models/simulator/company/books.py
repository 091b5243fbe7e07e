"""Simulates the company's books."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import date

import pandas as pd

from ledgerwatch_models.errors import InputError
from ledgerwatch_models.simulator.company import chart, closing, sales, spending
from ledgerwatch_models.simulator.company.daybook import Daybook
from ledgerwatch_models.simulator.company.errors import KINDS, plant
from ledgerwatch_models.simulator.planted import Planted

YEARS = range(2023, 2026)
MAX_YEARS = 50
COLUMNS = (
    *("date", "account", "amount", "journal", "counterparty", "reference", "memo"),
    *("department", "source", "user", "posted_at"),
)
_PROCESSES = (
    *(closing.opening_balances, sales.retail, sales.wholesale, sales.marketplace),
    *(spending.purchases, spending.standing_orders, spending.payroll, closing.month_ends),
)


@dataclass(frozen=True)
class Company:
    lines: pd.DataFrame
    """With COLUMNS, in the order of booking. Debits are positive."""
    unspoiled: pd.DataFrame
    """The same books without the errors."""
    errors: list[Planted]
    events: pd.DataFrame
    """The bank holidays, Black Friday and Cyber Monday."""
    first: date
    last: date
    """The errors lie between these days."""

    @property
    def accounts(self) -> pd.DataFrame:
        return chart.accounts_table()

    def tables(self) -> dict[str, pd.DataFrame]:
        """`journal`, `accounts`, `events` and `errors`, as they are written to files."""
        return {
            "journal": in_cents(self.lines, "amount"),
            "accounts": self.accounts,
            "events": self.events,
            "errors": errors_table(self.errors),
        }


def simulate_company(
    seed: int = 0, *, years: range = YEARS, errors: Sequence[str] = tuple(KINDS), since: date | None = None
) -> Company:
    """Plants one error of each of these kinds, from `since` on: by default in the last six months."""
    book = posted(seed, years)
    right, first = reorganised(book.lines(), years[-1]), since or date(years[-1], 7, 1)
    wrong, planted = plant(right, errors, first, book.last, seed)
    return Company(_exported(wrong), _exported(right), planted, events_table(book), first, book.last)


def posted(seed: int, years: range) -> Daybook:
    if seed < 0:
        raise InputError("the seed must not be negative")
    if not (0 < len(years) <= MAX_YEARS and years.step == 1 and years[0] >= 1900 and years[-1] <= 2099):
        raise InputError(f"simulate the company for 1 to {MAX_YEARS} consecutive years between 1900 and 2099")
    book = Daybook(years, seed)
    for process in _PROCESSES:
        process(book)
    return book


def events_table(book: Daybook) -> pd.DataFrame:
    rows = [(event.name, event.start, event.end, event.kind) for event in book.events]
    return pd.DataFrame(rows, columns=["name", "start", "end", "kind"])


def errors_table(errors: Sequence[Planted], *more: str) -> pd.DataFrame:
    rows = [asdict(error) | {"accounts": " ".join(error.accounts)} for error in errors]
    columns = [*more, "kind", "accounts", "start", "end", "amount", "counterparty", "department"]
    return pd.DataFrame(rows, columns=columns)


def in_cents(table: pd.DataFrame, column: str) -> pd.DataFrame:
    return table.assign(**{column: table[column].map("{:.2f}".format).astype(object)})


def reorganised(lines: pd.DataFrame, last_year: int) -> pd.DataFrame:
    """Two accounts are renumbered and a department is renamed. None of it is an error."""
    account, dated = lines["account"], lines["date"]
    account = account.mask((account == chart.TRAVEL) & (dated < f"{last_year - 1}-01-01"), chart.OLD_TRAVEL)
    account = account.mask((account == chart.SOFTWARE) & (dated >= f"{last_year}-08-01"), chart.NEW_SOFTWARE)
    renamed = (lines["department"] == chart.WAREHOUSE) & (dated >= f"{last_year}-09-01")
    return lines.assign(
        account=account, department=lines["department"].mask(renamed, chart.RENAMED_WAREHOUSE)
    )


def _exported(lines: pd.DataFrame) -> pd.DataFrame:
    return numbered(pd.concat([lines, closing.year_ends(lines)], ignore_index=True))


def numbered(lines: pd.DataFrame) -> pd.DataFrame:
    """Journals are numbered last, so that no gap or jump in the numbers gives an error away."""
    lines = lines.sort_values(["posted_at", "journal"], kind="stable", ignore_index=True)
    numbers = pd.Series(pd.factorize(lines["journal"])[0] + 100_001)
    return lines.assign(journal="J" + numbers.astype(str), amount=lines["cents"] / 100)[list(COLUMNS)]
