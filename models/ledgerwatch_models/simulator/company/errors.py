"""The errors that can be planted. Each changes whole journals, so the books still balance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from ledgerwatch_models.errors import InputError
from ledgerwatch_models.simulator.company import chart
from ledgerwatch_models.simulator.planted import Planted

LEAST_DOLLARS = 25_000
"""No smaller error is planted."""
DAYS_APART = 3
"""Between errors that share an account."""
ATTEMPTS = 300
LEAK = "card fees a quarter too high"

Spoil = Callable[[pd.DataFrame, np.random.Generator], pd.DataFrame]
"""From the right lines to those that are booked instead."""


@dataclass(frozen=True)
class Kind:
    process: str
    together: Sequence[str]
    """The columns that the spoiled lines share."""
    spoil: Spoil
    slack: int = 0


def _lost(lines: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    return lines[:0]


def _times(factor: int) -> Spoil:
    return lambda lines, random: lines.assign(cents=lines["cents"] * factor)


def _copy(lines: pd.DataFrame, weeks_later: int = 0) -> pd.DataFrame:
    shift = pd.Timedelta(weeks=weeks_later)
    booked = lines["posted_at"] + shift + pd.Timedelta(minutes=7)
    return lines.assign(journal=-1 - lines["journal"], date=lines["date"] + shift, posted_at=booked)


def _repeated(weeks_later: int = 0) -> Spoil:
    return lambda lines, random: pd.concat([lines, _copy(lines, weeks_later)])


def _miscoded(lines: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    expenses = (chart.REPAIRS, chart.TRAVEL, chart.UTILITIES, chart.TEMPORARY_STAFF, chart.FREIGHT)
    wrong = random.choice([account for account in expenses if account not in set(lines["account"])])
    return lines.assign(account=lines["account"].where(lines["cents"] < 0, str(wrong)))


def _made_up(debit: str, credit: str, dollars: int, payee: str = "", days_late: int = 0) -> Spoil:
    """A manual journal, on the day of the two lines that it is given."""

    def spoil(lines: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
        cents = 100 * round(dollars * random.uniform(0.8, 1.25), -2)
        entry = _copy(lines).assign(account=[debit, credit], cents=[int(cents), -int(cents)])
        entry = entry.assign(source="General", user="accountant", department=chart.FINANCE, memo="Adjustment")
        booked = entry["posted_at"] + pd.offsets.BusinessDay(round(days_late * 5 / 7))
        return pd.concat([lines, entry.assign(counterparty=payee, reference="", posted_at=booked)])

    return spoil


def _overcharged(lines: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    fees = lines["cents"].where(lines["account"] == chart.CARD_FEES, 0)
    extra = fees.groupby(lines["journal"]).transform("sum") // 4
    signs = lines["account"].map({chart.CARD_FEES: 1, chart.BANK: -1, chart.CARD_CLEARING: 0})
    return lines.assign(cents=lines["cents"] + extra * signs)


_JOURNAL, _DAY = ("journal",), ("date",)
KINDS = {
    "payroll missed": Kind("payroll", _JOURNAL, _lost, slack=2),
    "month-end revenue with its sign flipped": Kind("licence", _JOURNAL, _times(-1)),
    "month-end charge missing": Kind("royalty", _JOURNAL, _lost, slack=2),
    "depreciation posted twice": Kind("depreciation", _JOURNAL, _repeated()),
    "accrual not reversed": Kind("reversal", _JOURNAL, _lost, slack=2),
    "monthly payment missing": Kind("standing order", _JOURNAL, _lost, slack=3),
    "monthly payment made twice": Kind("standing order", _JOURNAL, _repeated()),
    "payment run posted twice": Kind("payment run", _DAY, _repeated()),
    "department silent for a week": Kind("takings", ("department", "week"), _lost),
    "department's day posted twice": Kind("takings", _JOURNAL, _repeated()),
    "clearing account's flows doubled": Kind("marketplace", _DAY, _repeated()),
    "invoice entered again a week later": Kind("invoice", _JOURNAL, _repeated(weeks_later=1)),
    "decimal slipped": Kind("invoice", _JOURNAL, _times(10)),
    "wrong account": Kind("invoice", _JOURNAL, _miscoded),
    "posting to a dormant account": Kind("scrap", _JOURNAL, _made_up(chart.DEPOSITS, chart.BANK, 47_500)),
    "large first posting to a new account": Kind(
        "scrap", _JOURNAL, _made_up(chart.INVESTMENTS, chart.BANK, 900_000, payee="Quayside Ventures")
    ),
    "back-dated into a closed month": Kind(
        "scrap", _JOURNAL, _made_up(chart.RECEIVABLES, chart.WHOLESALE, 185_000, days_late=44)
    ),
    LEAK: Kind("settlement", (), _overcharged),
}
"""Those with the fewest possible days come first."""


def plant(
    lines: pd.DataFrame, kinds: Sequence[str], first: date, last: date, seed: int
) -> tuple[pd.DataFrame, list[Planted]]:
    """The spoiled lines, with one error of each kind between the two days."""
    if unknown := set(kinds) - set(KINDS):
        raise InputError(f"no error is called {min(unknown)!r}. There are: {'; '.join(KINDS)}")
    random = np.random.default_rng([seed, 1])
    errors: list[Planted] = []
    for name in kinds:
        kind = KINDS[name]
        own = lines[(lines["process"] == kind.process) & lines["date"].dt.date.between(first, last)]
        for _ in range(ATTEMPTS if len(own) else 0):
            right = _draw(own, kind.together, random)
            wrong = kind.spoil(right, random)
            error = _describe(name, right, wrong)
            # Nobody could know by the last day of what is booked, or falls overdue, after it.
            in_time = (last - error.end).days >= error.slack and not (wrong["posted_at"].dt.date > last).any()
            if in_time and error.amount >= LEAST_DOLLARS and not any(_clash(error, e) for e in errors):
                lines = pd.concat([lines.drop(index=right.index), wrong], ignore_index=True)
                errors.append(error)
                break
        else:
            raise InputError(f"{first} to {last} has no room for the error {name!r}: allow more days")
    return lines, sorted(errors, key=lambda error: error.start)


def _draw(lines: pd.DataFrame, together: Sequence[str], random: np.random.Generator) -> pd.DataFrame:
    """Some lines that belong together, or else all from the start of some month on."""
    keys = lines.assign(week=lines["date"].dt.to_period("W"))
    chosen = keys.iloc[int(random.integers(len(keys)))]
    if not together:
        later: pd.DataFrame = lines[lines["date"] >= chosen["date"].replace(day=1)]
        return later
    alike: pd.Series[bool] = (keys[list(together)] == chosen[list(together)]).all(axis=1)
    return lines[alike]


def _describe(name: str, right: pd.DataFrame, wrong: pd.DataFrame) -> Planted:
    keys = ["journal", "date", "account", "counterparty", "department"]
    both = pd.concat([wrong, right.assign(cents=-right["cents"])])
    changed = both.groupby(keys, as_index=False)[["cents"]].sum().query("cents != 0")
    if name == LEAK:
        # The bank's side is touched every day, and any other alert on it would seem to have found the leak.
        changed = changed[changed["account"] == chart.CARD_FEES]
    sizes = changed["cents"].abs().groupby(changed["account"]).sum().sort_values(ascending=False)
    by_sign = changed["cents"].groupby([changed["account"], changed["cents"] > 0]).sum()

    def only(column: str) -> str:
        return str(changed[column].iloc[0]) if changed[column].nunique() == 1 else ""

    return Planted(
        name,
        tuple(sizes.index),
        changed["date"].min().date(),
        changed["date"].max().date(),
        float(by_sign.abs().max()) / 100,
        only("counterparty"),
        only("department"),
        KINDS[name].slack,
    )


def _clash(error: Planted, other: Planted) -> bool:
    apart = max((error.start - other.end).days, (other.start - error.end).days)
    shared = not set(error.accounts).isdisjoint(other.accounts)
    return shared and apart < DAYS_APART + max(error.slack, other.slack)
