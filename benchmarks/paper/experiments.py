"""The ledgers that are forecast."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from benchmarks.paper.samples import Sample, by_labels, by_size
from ledgerwatch_models.calendar.events import Calendar, Event
from ledgerwatch_models.embeddings.artefact import Embeddings
from ledgerwatch_models.embeddings.fit import fit_embeddings
from ledgerwatch_models.history import History, Series
from ledgerwatch_models.simulator.ledger import simulate

ACCOUNTS, YEAR, SCORED_SEED, TUNING_SEED, TREASURY_YEAR = 1000, 2025, 0, 1, 2012


@dataclass(frozen=True)
class Experiment:
    name: str
    history: History
    calendar: Calendar
    profiles: dict[str, str]
    embeddings: Embeddings
    sample: Sample
    types: np.ndarray
    """(accounts, days). Each day's type of anomaly, or an empty string."""
    months: int | None = None
    """How much history a forecast may see. None: all of it."""

    def past(self, case):
        if self.months is None:
            return self.history.before(case.origin)
        first = (pd.Timestamp(case.origin) - pd.DateOffset(months=self.months)).date()
        return self.history.between(first, self.history.end).before(case.origin)


def _simulated(name, ledger, size, embeddings=None, months=None):
    history = ledger.history
    embeddings = embeddings or fit_embeddings(
        history.before(date(YEAR, 1, 1)), ledger.calendar, ledger.profiles
    )
    rows = {account: row for row, account in enumerate(ledger.profiles)}
    types = np.full(history.amounts.shape, "", dtype=object)
    for label in ledger.labels:
        types[rows[label.account], [history.column(day) for day in label.days]] = label.type
    sample = by_labels(history, ledger.anomalous, np.array(list(ledger.profiles.values())), YEAR, size)
    return Experiment(name, history, ledger.calendar, ledger.profiles, embeddings, sample, types, months)


def simulator(size):
    return _simulated("simulator", simulate(ACCOUNTS, SCORED_SEED), size)


def tuning(size):
    """Another seed, on which the paper's detector has its thresholds chosen."""
    return _simulated("tuning", simulate(ACCOUNTS, TUNING_SEED), size)


def transfer(size, embeddings):
    """Accounts that the embeddings never saw, with 13 months of history."""
    unseen = simulate(ACCOUNTS, SCORED_SEED, first_account=ACCOUNTS)
    return _simulated("transfer", unseen, size, embeddings, months=13)


def treasury(size, folder):
    totals = pd.read_csv(folder / "daily.csv", parse_dates=["date"]).pivot_table(
        "amount", "date", "account", "sum"
    )
    totals = totals.asfreq("D")
    amounts = totals.fillna(0).where(totals.notna().cummax()).to_numpy(float).T
    history = History(tuple(map(Series, totals.columns)), totals.index[0].date(), amounts)
    rows = pd.read_csv(folder / "events.csv", parse_dates=["start", "end"]).itertuples()
    calendar = Calendar(tuple(Event(row.name, row.start.date(), row.end.date(), row.kind) for row in rows))
    embeddings = fit_embeddings(history.before(date(TREASURY_YEAR, 1, 1)), calendar, {})
    sample = by_size(history, TREASURY_YEAR, size)
    return Experiment("treasury", history, calendar, {}, embeddings, sample, np.full(amounts.shape, ""))
