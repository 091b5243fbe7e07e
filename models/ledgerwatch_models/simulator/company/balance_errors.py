"""Errors that show in a balance, and stay there. They can be planted in a subsidiary of the group."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from ledgerwatch_models.errors import InputError
from ledgerwatch_models.simulator.company import chart
from ledgerwatch_models.simulator.planted import Planted

LEAST = 5_000
"""No smaller one is planted."""
ATTEMPTS = 100
LOST, REPEATED = "journal missing from the export", "journal twice in the export"
"""The books are right, so the trial balance shows these two."""

Spoil = Callable[[pd.DataFrame, np.random.Generator], pd.DataFrame]
"""From the right lines to those that are booked instead."""


@dataclass(frozen=True)
class Kind:
    process: str
    account: str
    """The balance that it shows in."""
    spoil: Spoil
    notice: int
    """The days that it must have had to show."""
    onwards: bool = False
    """It happens again in each later journal of its process."""


def _lost(lines: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    return lines[:0]


def _scaled(least: float, most: float) -> Spoil:
    return lambda lines, random: lines.assign(
        cents=(lines["cents"] * random.uniform(least, most)).astype(int)
    )


def _again(lines: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    return pd.concat([lines, lines.assign(journal=-1 - lines["journal"])])


def _added(debit: str, credit: str, least: int, most: int, payee: str, memo: str) -> Spoil:
    """A payment or receipt, on the day of the two lines that it is given."""

    def spoil(lines: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
        cents = int(random.integers(100 * least, 100 * most))
        entry = lines.assign(journal=-1 - lines["journal"], account=[debit, credit], cents=[cents, -cents])
        entry = entry.assign(process="added", department=chart.FINANCE, reference="")
        return pd.concat([lines, entry.assign(counterparty=payee, memo=memo)])

    return spoil


_LICENCE = _added(chart.PREPAID, chart.BANK, 20_000, 60_000, "Cloudline", "Annual licence")
_REFUND = _added(chart.BANK, chart.DEPOSITS, 40_000, 60_000, "Hafen Estates", "Deposit returned")
KINDS = {
    "suspense stops clearing": Kind("match", chart.SUSPENSE, _lost, 60, onwards=True),
    "receipt left in suspense": Kind("match", chart.SUSPENSE, _lost, 60),
    "net pay clears short": Kind("net pay", chart.PAYROLL_CLEARING, _scaled(0.88, 0.96), 30, onwards=True),
    "net pay paid twice": Kind("net pay", chart.PAYROLL_CLEARING, _again, 30),
    "accrual left standing": Kind("reversal", chart.ACCRUED, _lost, 25),
    "prepayment never released": Kind("receipt", chart.PREPAID, _LICENCE, 85),
    "releases stop": Kind("prepayment", chart.PREPAID, _lost, 60, onwards=True),
    "prepayments released into credit": Kind("prepayment", chart.PREPAID, _scaled(4, 6), 90, onwards=True),
    "deposit credited beyond its balance": Kind("receipt", chart.DEPOSITS, _REFUND, 25),
    "intercompany fee not booked": Kind("fee", chart.INTERCOMPANY_PAYABLE, _lost, 25),
    "intercompany fee booked short": Kind("fee", chart.INTERCOMPANY_PAYABLE, _scaled(0.6, 0.85), 25),
    LOST: Kind("sale", chart.WHOLESALE, _lost, 35),
    REPEATED: Kind("invoice", chart.COST_OF_SALES, _again, 35),
}


def plant(
    lines: pd.DataFrame, name: str, first: date, last: date, random: np.random.Generator
) -> tuple[pd.DataFrame, Planted]:
    """The spoiled lines. The error lasts to the last day, since nobody puts it right."""
    kind = KINDS[name]
    own = lines[lines["process"] == kind.process]
    starts = own[
        own["date"].between(pd.Timestamp(first), pd.Timestamp(last) - pd.Timedelta(days=kind.notice))
    ]
    for _ in range(ATTEMPTS if len(starts) else 0):
        chosen = starts.iloc[int(random.integers(len(starts)))]
        right = (
            own[own["date"] >= chosen["date"]] if kind.onwards else own[own["journal"] == chosen["journal"]]
        )
        wrong = kind.spoil(right, random)
        changed = pd.concat([wrong, right.assign(cents=-right["cents"])]).groupby("account")["cents"].sum()
        if (amount := abs(int(changed[kind.account])) / 100) >= LEAST:
            others = sorted(set(changed[changed != 0].index) - {kind.account})
            error = Planted(name, (kind.account, *others), chosen["date"].date(), last, amount)
            return pd.concat([lines.drop(index=right.index), wrong], ignore_index=True), error
    raise InputError(f"{first} to {last} has no room for the error {name!r}: allow more days")


def check_kinds(names: Sequence[str]) -> None:
    """Two in one balance would be one problem."""
    if unknown := set(names) - set(KINDS):
        raise InputError(f"no balance error is called {min(unknown)!r}. There are: {'; '.join(KINDS)}")
    if len({KINDS[name].account for name in names}) < len(names):
        raise InputError("a company can have only one error in each balance")
