"""How many of the labelled errors are among the first items of each list."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.stats import binomtest

from benchmarks.errors import ledgers, refit
from benchmarks.errors.peers import PEERS
from ledgerwatch.engine.payments.listing import ranking
from ledgerwatch.engine.scoring.scorer import probability

BUDGETS = (1, 3, 5, 10)
"""Items for each 1,000 lines."""
OURS = "Ledgerwatch"
BANDS = (0.01, 0.05, 0.1, 0.2, 0.5)
RESAMPLES = 2000


@dataclass(frozen=True)
class Scored:
    ledger: ledgers.Ledger
    lists: dict[str, pl.Series]
    """Rows, the most suspect first."""
    probabilities: np.ndarray
    """Of our list."""

    def reach(self, contender, kind):
        """Each error's `amount`, and the `items` for each 1,000 lines that a person reads to come to it."""
        ledger, rows = self.ledger, self.lists[contender].cast(pl.Int64)
        rows = rows.filter(
            (rows >= ledger.first)
            & ~rows.is_in(ledger.errors.filter(kind="unsure")["row"].cast(pl.Int64).implode())
        )
        items = 1000 * np.arange(1, len(rows) + 1) / (len(ledger.lines) - ledger.first)
        listed = pl.DataFrame({"row": rows, "items": items})
        errors = ledger.shown_by(kind).select(pl.col("row").cast(pl.Int64), pl.col("amount").abs())
        return errors.join(listed, on="row", how="left", maintain_order="left").fill_null(np.inf)


def tables(given):
    real, planted = refit.real(given.data), refit.planted(given.data)
    scored = []
    for own in real:
        source = own.ledger.name.split()[0]
        others = [one for one in real + planted if one.ledger.name.split()[0] != source]
        scored.append(_scored(own, refit.fitted(others), given.cache))
    later = refit.examine(ledgers.devon(given.data, "2015-01-01", "2019-12-31", scored_from="2018-01-01"))
    untouched = _scored(later, refit.fitted(real + planted), given.cache)
    published = scored[: len(ledgers.NAMES)]
    yield _by_contender("Duplicates", published, "duplicate", _by_count)
    yield _by_contender("Duplicates, by money", published, "duplicate", _by_money)
    yield _by_contender("Wrong payees", published, "wrong-payee", _by_count)
    yield _by_contender("Wrong payees, by money", published, "wrong-payee", _by_money)
    yield _by_contender("Duplicates, Devon 2018-2019", [untouched], "duplicate", _by_count)
    yield [
        ["Duplicates, by ledger", "lines", "errors", *BUDGETS],
        *(
            [one.ledger.name, f"{len(one.ledger.lines) - one.ledger.first:,}", len(errors)]
            + [_by_count(errors, budget) for budget in BUDGETS]
            for one in (*scored, untouched)
            for errors in [one.reach(OURS, "duplicate")]
        ),
    ]
    yield _calibration([*scored, untouched])


def _scored(examined, scorers, cache):
    ledger, ours = examined.ledger, ranking(examined.entries.drop("repeats", "gap"), scorers, least=-9)
    lists = {OURS: ours["row"]}
    for name, peer in PEERS.items():
        path = cache / f"{ledger.name}-{peer.__name__}.npy"
        if not path.exists():
            cache.mkdir(parents=True, exist_ok=True)
            np.save(path, peer(ledger.lines).to_numpy())
        lists[name] = pl.Series(np.load(path))
    return Scored(ledger, lists, probability(ours["log_odds"].to_numpy()))


def _by_contender(title, scored, kind, measure):
    pooled = {name: pl.concat([one.reach(name, kind) for one in scored]) for name in (OURS, *PEERS)}
    rows = [[name, *(measure(errors, budget) for budget in BUDGETS)] for name, errors in pooled.items()]
    return [[f"{title} ({len(pooled[OURS])})", *BUDGETS], *rows]


def _by_count(errors, budget):
    found = int((errors["items"] <= budget).sum())
    return _with_interval(found / len(errors), *binomtest(found, len(errors)).proportion_ci(method="wilson"))


def _by_money(errors, budget):
    amounts = errors["amount"].to_numpy()
    found = amounts * (errors["items"] <= budget).to_numpy()
    drawn = np.random.default_rng(0).integers(len(errors), size=(RESAMPLES, len(errors)))
    shares = found[drawn].sum(axis=1) / amounts[drawn].sum(axis=1)
    return _with_interval(found.sum() / amounts.sum(), *np.quantile(shares, [0.025, 0.975]))


def _with_interval(share, low, high):
    return f"{share:.0%} ({100 * low:.0f}-{100 * high:.0f})"


def _calibration(scored):
    """If one error in ten has a label, the last column should be a tenth of the one before."""
    parts = []
    for one in scored:
        wrong = pl.concat(
            [one.ledger.shown_by(kind)["row"].cast(pl.Int64) for kind in ("duplicate", "wrong-payee")]
        )
        rows = one.lists[OURS].cast(pl.Int64)
        items = pl.DataFrame({"probability": one.probabilities, "labelled": rows.is_in(wrong.implode())})
        parts.append(items.filter(rows >= one.ledger.first))
    every, lines = pl.concat(parts), sum(len(one.ledger.lines) - one.ledger.first for one in scored)
    table = [["Probability", "items for each 1,000 lines", "mean", "labelled as errors"]]
    for low, high in zip(BANDS, (*BANDS[1:], 1), strict=True):
        band = every.filter(pl.col("probability").is_between(low, high, closed="left"))
        shares = f"{band['probability'].mean():.0%}", f"{band['labelled'].mean():.2%}"
        table.append([f"{low:.0%} to {high:.0%}", f"{1000 * len(band) / lines:.1f}", *shares])
    return table
