"""Reads trial balances, budgets and rates."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ledgerwatch.engine import money
from ledgerwatch.engine.books.stated import Budgeted, Rate, StatedBalance
from ledgerwatch.engine.days import month_start, to_day
from ledgerwatch.ingest.files.cells import cell_account, cell_currency, cell_entity, keyword, matching
from ledgerwatch.ingest.files.header import Layout
from ledgerwatch.ingest.files.options import FileOptions
from ledgerwatch.ingest.files.side_files import SideFile
from ledgerwatch.ingest.files.table import Batch, Tabular
from ledgerwatch.ingest.names import tidy, unguarded
from ledgerwatch.wording import listed
from ledgerwatch_models.errors import InputError

TRIAL_BALANCE = Layout("trial balance", "account date", "balance debit|credit currency entity")
BUDGET = Layout("budget", "account", "month amount year currency entity")
RATES = Layout("rates", "date currency rate")
MAX_ROWS = 5_000_000
"""Of each kind: 100,000 accounts for four years, month by month."""
_MONTH_FORMATS = ("%Y %m", "%m %Y", "%b %Y", "%B %Y", "%Y %b", "%b %y", "%B %y", "%Y m%m")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})")
_SUM_OF_MONTHS = r"(?i)total|\b(q[1-4]|h[12]|ytd|fy)|year|%"
_TOTAL = r"(?i)^((grand|sub)[- ]?)?totals?\b|\btotals?:?$|^(net|gross|operating) (profit|income|loss)$"


def read_trial_balances(sources: Sequence[Tabular], options: FileOptions) -> tuple[StatedBalance, ...]:
    balances: dict[tuple[str, str, str, int], int] = {}
    for source in sources:
        file = SideFile(source, TRIAL_BALANCE, options)
        if "balance" not in file and "debit" not in file:
            raise _no_column(file, "'balance', or 'debit' and 'credit'")
        if not (batches := list(file.records("account", "date"))):
            raise InputError(f"{file.name}: it has no rows")
        for batch in batches:
            # Beside a balance, debits and credits are the period's movements.
            if "balance" in file:
                amounts = file.numbers.exact(batch, "balance", optional=True)
            else:
                amounts = _debits_less_credits(file, batch)
            keys = zip(*_subjects(batch), map(to_day, file.dates(batch, "date")), strict=True)
            pairs = zip(keys, money.to_ints(amounts), strict=True)
            differs = [balances.setdefault(key, amount) != amount for key, amount in pairs]
            batch.refuse(differs, "account", "is listed earlier for the same date, with another balance")
            _limit(file, len(balances))
    return tuple(StatedBalance(*key, amount) for key, amount in sorted(balances.items()))


def _debits_less_credits(file: SideFile, batch: Batch) -> money.Limbs:
    debits, credits = (file.numbers.exact(batch, side, optional=True) for side in ("debit", "credit"))
    signs = set(np.sign(money.to_floats(credits)).tolist()) - {0}
    # Some programs print every credit with its sign.
    return debits + credits if signs == {-1} else debits - credits


def read_budget(source: Tabular, options: FileOptions) -> tuple[Budgeted, ...]:
    """Rows of one account and month add up, as when each department has its own."""
    file, sums = SideFile(source, BUDGET, options), Counter[tuple[str, str, str, int]]()
    for batch, months, field in _budget_rows(file) if "month" in file else _budget_columns(file):
        amounts = money.to_ints(file.numbers.exact(batch, field, optional=True))
        for key, amount in zip(zip(*_subjects(batch), months, strict=True), amounts, strict=True):
            sums[key] += amount
        _limit(file, len(sums))
    if not sums:
        raise InputError(f"{file.name}: it has no rows")
    return tuple(Budgeted(*key, amount) for key, amount in sorted(sums.items()) if amount)


def _budget_rows(file: SideFile) -> Iterator[tuple[Batch, list[int], str]]:
    if "amount" not in file:
        raise _no_column(file, "'amount'")
    for batch in _without_totals(file, ["amount"]):
        if "year" in file:
            bare = pa.array(matching(batch["month"], r"^(\d\d?|\pL+)$"))
            dated = pc.binary_join_element_wise(batch["month"], batch["year"], " ")
            batch = batch.holding(month=pc.if_else(bare, dated, batch["month"]))
        # A month may also be written as any of its days.
        firsts = _first_days(batch["month"].unique().to_pylist())
        days = batch.each("month", partial(_as_day, firsts))
        months = [
            month_start(to_day(day)) for day in file.dates(batch.holding(month=pa.array(days)), "month")
        ]
        yield batch, months, "amount"


def _budget_columns(file: SideFile) -> Iterator[tuple[Batch, list[int], str]]:
    headings = _month_headings(file)
    fields = {f"amount {at}": heading for at, heading in headings.items()}
    file.positions |= {field: [at] for field, at in zip(fields, headings, strict=True)}
    for batch in _without_totals(file, list(fields)):
        for field, heading in fields.items():
            yield batch, batch.each("year", partial(_month_in, heading)), field


def _month_headings(file: SideFile) -> dict[int, str]:
    """By position. Each names a month, though perhaps not its year."""
    firsts = _first_days(file.unused().values())
    headings = {at: firsts.get(text, text) for at, text in file.unused().items()}
    dated = {at: text for at, text in headings.items() if re.match(r"\d+([-/.])\d+\1\d+|\d{5}$", text)}
    if dated:  # they are read as one column of dates, so that together they say whether the day comes first
        column = SideFile(pd.DataFrame({"month": dated.values()}), Layout(file.name, "month"), file.options)
        days = column.dates(next(column.blocks()), "month")
        headings |= {at: f"{day:%Y-%m}" for at, day in zip(dated, days, strict=True)}
    months = {at: text for at, text in headings.items() if _month(text) or _month(f"{text} 2000")}
    if not months:
        raise _no_column(file, "'month' and 'amount', or one for each month, like 2025-01 or Jan 2025")
    if "year" not in file and (bare := [text for text in months.values() if not _month(text)]):
        raise InputError(f"{file.name}: the column {bare[0]!r} has no year. Write it like Jan 2025")
    if twice := [text for text, count in Counter(months.values()).items() if count > 1]:
        raise InputError(f"{file.name}: two columns are for {twice[0]}. Remove one")
    for at, text in headings.items():
        if at not in months and min(months) < at < max(months) and not re.search(_SUM_OF_MONTHS, text):
            raise InputError(
                f"{file.name}: the column {text!r} is among the months, but cannot be read as one"
            )
    return months


def _first_days(texts: Iterable[str]) -> dict[str, str]:
    """The month of each date, if all are firsts. 01/02/2025 beside 01/03/2025 is then no day in January."""
    dated = {text: parts for text in texts if (parts := _YEAR_LAST.fullmatch(text))}
    for day, month in (1, 2), (2, 1):
        are_firsts = (int(parts[day]) == 1 and int(parts[month]) <= 12 for parts in dated.values())
        if len(dated) > 1 and all(are_firsts):
            return {text: f"{parts[3]}-{parts[month]}" for text, parts in dated.items()}
    return {}


def _month(text: str) -> date | None:
    """Its first day."""
    words = re.sub(r"\bsept\b", "sep", keyword(text)).replace("budget", "")
    spaced = re.sub(r"^(20\d\d)(\d\d)$", r"\1 \2", " ".join(re.findall(r"m?\d+|[^\W\d_]+", words)))
    for form in _MONTH_FORMATS:
        with suppress(ValueError):
            if 1950 <= (first := datetime.strptime(spaced, form).date()).year < 2200:
                return first
    return None


def _as_day(firsts: dict[str, str], text: str) -> str:
    return str(_month(firsts.get(text, text)) or text)


def _month_in(heading: str, year: str) -> int:
    if not (first := _month(heading) or _month(f"{heading} {year}")):
        raise ValueError("is not a year")
    return to_day(first)


def _without_totals(file: SideFile, amounts: list[str]) -> Iterator[Batch]:
    """A budget is laid out like a profit and loss, with headings, blank rows and subtotals."""
    for batch in file.blocks():
        labelled = np.array(matching(batch["entity"], r"(?i)^(grand )?total$"))
        for at in np.flatnonzero(batch.blank("account")).tolist():
            labelled[at] = any(re.search(_TOTAL, cell) for cell in batch.row_cells(at))
        repeated = np.asarray(pc.equal(batch["account"], file.column("account")))
        kept = ~(batch.blank(*amounts) | matching(batch["account"], _TOTAL) | labelled | repeated)
        if kept.any():
            yield batch.where(kept)


def read_rates(source: Tabular, options: FileOptions) -> tuple[Rate, ...]:
    file, rates = SideFile(source, RATES, options), dict[tuple[str, int], Decimal]()
    for batch in file.records("currency", "date"):
        batch.refuse(batch.blank("currency"), "currency", "is empty")
        # A float's shortest form is what was written, up to 15 digits.
        values = [Decimal(repr(value)) for value in file.numbers.floats(batch, "rate").tolist()]
        batch.refuse([value <= 0 for value in values], "rate", "is not above zero")
        keys = zip(batch.each("currency", cell_currency), map(to_day, file.dates(batch, "date")), strict=True)
        differs = [rates.setdefault(key, value) != value for key, value in zip(keys, values, strict=True)]
        batch.refuse(differs, "currency", "is listed earlier for the same date, with another rate")
        _limit(file, len(rates))
    if not rates:
        raise InputError(f"{file.name}: it has no rows")
    return tuple(Rate(*key, value) for key, value in sorted(rates.items()))


def refusal(
    sources: Sequence[Tabular], layout: Layout, options: FileOptions, field: str, value: str, cause: str
) -> InputError:
    """For a value that proved wrong only beside the ledger. It names the first row that holds it."""
    for source in sources:
        for batch in SideFile(source, layout, options).blocks():
            if value in (texts := batch.each(field, _text)):
                return batch.error(texts.index(value), field, cause)
    return InputError(f"the {layout.kind}: {field} {value!r} {cause}")


def _subjects(batch: Batch) -> tuple[list[str], list[str], list[str]]:
    return (
        batch.each("account", cell_account),
        batch.each("currency", cell_currency),
        batch.each("entity", cell_entity),
    )


def _text(cell: str) -> str:
    return tidy(unguarded(cell))


def _no_column(file: SideFile, wanted: str) -> InputError:
    return InputError(f"{file.name}: no column called {wanted}. It has {listed(file.grid.header)}")


def _limit(file: SideFile, rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{file.name}: past the limit of {MAX_ROWS:,} figures. Leave out the oldest years")
