"""Fits the scorers of duplicates and wrong payees, on real errors and on planted ones."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from benchmarks.errors import ledgers
from benchmarks.errors.planting import plant
from ledgerwatch.engine.payments.entries import entries
from ledgerwatch.engine.payments.pairs import with_repeats
from ledgerwatch.engine.payments.suspects import FEATURES, WEIGHTS, Candidates, candidates
from ledgerwatch.engine.scoring.fitting import fit
from ledgerwatch.engine.scoring.scorer import unfitted

CREDITED = 0.1
"""Assumed: the share of real errors that show as a credit, and so have a label. It sets the level of every
probability, and not their order."""
PLANTED_WORTH = 0.04
"""Of a real error, so that all the planted ones together count for less than the real."""
STIFFNESS = 0.2
SAMPLED = 10
"""One innocent candidate in so many is fitted on."""


@dataclass(frozen=True)
class Examined:
    ledger: ledgers.Ledger
    entries: pl.DataFrame
    candidates: list[Candidates]
    worth: float
    """What each of its errors counts for."""


def examine(ledger, worth=1.0):
    found = with_repeats(entries(ledger.lines))
    return Examined(ledger, found, candidates(found), worth)


def real(data):
    labelled = [ledgers.real(data, name) for name in ledgers.NAMES]
    return [examine(ledger) for ledger in (*labelled, ledgers.devon(data, "2015-01-01", "2017-12-31"))]


def planted(data):
    books = {
        "company": ledgers.company(0),
        "company with invoice dates": ledgers.company(1, dated=True),
        # Each fortnight is a company of its own, so that there are hardly any habits to go by.
        "young companies": ledgers.company(2).with_columns(entity=(pl.col("day") // 14).cast(pl.String)),
        "list of invoices": ledgers.purchases(3),
        "devon planted": ledgers.devon(data, "2016-01-01", "2016-12-31").lines,
    }
    # The list is a quarter as long as the journals that it comes from.
    worths = dict.fromkeys(books, PLANTED_WORTH) | {"list of invoices": 4 * PLANTED_WORTH}
    return [examine(plant(name, lines, seed=0), worths[name]) for name, lines in books.items()]


def fitted(examined):
    scorers = {}
    for kind, features in FEATURES.items():
        parts = [_examples(one, found) for one in examined for found in one.candidates if found.kind == kind]
        table, errors, worth = (np.concatenate(column) for column in zip(*parts, strict=True))
        scorers[kind] = fit(unfitted(WEIGHTS[kind], features), table, errors, worth, STIFFNESS / CREDITED)
    return scorers


def _examples(examined, found):
    """The features of its errors and of a sample of the rest, which are which, and what each counts for."""
    ledger = examined.ledger
    rows = examined.entries["row"].to_numpy()[found.rows]
    errors = np.isin(rows, ledger.shown_by(found.kind)["row"])
    unsure = np.isin(rows, ledger.errors["row"]) & ~errors
    # The few that came only twice decide the top of the list, so all of those are kept.
    rare = examined.entries["repeats"].to_numpy()[found.rows] == 1
    kept = errors | (~unsure & (rare | (np.arange(len(rows)) % SAMPLED == 0)))
    _, entry, twins = np.unique(rows, return_inverse=True, return_counts=True)
    worth = np.where(errors, examined.worth / CREDITED, np.where(rare, 1, SAMPLED)) / twins[entry]
    return found.table[kept], errors[kept], worth[kept]


def refit(data):
    for scorer in fitted(real(data) + planted(data)).values():
        scorer.save()
