"""A year through `ledgerwatch.backtest`, with default settings. Each part yields tables, header first."""

import numpy as np

import ledgerwatch
from benchmarks.evaluation.scores import detection_scores, forecast_scores, resamples
from ledgerwatch_models.forecasting.forecast import LEVELS
from ledgerwatch_models.simulator.ledger import simulate
from ledgerwatch_models.simulator.tables import tables

LEDGER = 1000
"""Accounts that the embeddings learn from, as in the paper."""
RARE = ("gradual_drift", "holiday_activity")
QUANTILES = [f"q{level}" for level in LEVELS]


def simulated(given, **options):
    return simulate(LEDGER, given.seed, years=range(given.year - 2, given.year + 1), **options)


def simulator(given):
    ledger = simulated(given)
    files, first = tables(ledger), list(ledger.profiles)[: given.accounts]
    labels = files["labels"].astype({"date": "datetime64[ns]"})
    labels = labels[labels["date"].dt.year == given.year].drop_duplicates(["account", "date"])
    # Some anomalies are so rare that every account with one is scored.
    marked = set(labels.loc[labels["family"] == "accrual", "account"])
    rare = set(labels.loc[labels["type"].isin(RARE), "account"])
    scored = _backtest(given, files, sorted({*first, *marked, *rare})).days
    scored = scored.merge(labels[["account", "date", "type"]], "left").assign(weight=1.0)
    scored["family"] = scored["account"].map(ledger.profiles)
    accruals = scored[scored["family"] == "accrual"].copy()
    unmarked = ~accruals["account"].isin(marked)
    stands_for = list(ledger.profiles.values()).count("accrual") - len(marked)
    accruals.loc[unmarked, "weight"] = stands_for / accruals.loc[unmarked, "account"].nunique()

    days = scored[scored["account"].isin(first)]
    groups = {f"first {len(first)}": days, **dict(list(days.groupby("family")))}
    groups["accrual, whole ledger"] = accruals
    yield [
        ("accounts", "WAPE", "coverage", "labelled days", "precision", "recall", "F1", "90% interval"),
        *((name, *_accuracy(part), *_detection(part)) for name, part in groups.items()),
    ]
    recall = scored.groupby("type")["flagged"].agg(["size", "mean"])
    yield [
        ("anomaly", "days", "recall"),
        *((kind, size, f"{mean:.2f}") for kind, size, mean in recall.itertuples()),
    ]


def clean(given):
    ledger = simulated(given, anomalies=False)
    names = list(ledger.profiles)[: given.accounts // 2]
    opened = {
        event.data.alert: ledger.profiles[event.subject]
        for event in _backtest(given, tables(ledger), names).events
        if event.type == "ledgerwatch.alert.opened"
    }
    families = [ledger.profiles[name] for name in names]
    counts = {"all": (len(names), len(opened))}
    counts |= {one: (families.count(one), list(opened.values()).count(one)) for one in sorted(set(families))}
    yield [
        ("accounts", "account-years", "alerts opened", "per account-year"),
        *((name, years, alerts, f"{alerts / years:.2f}") for name, (years, alerts) in counts.items()),
    ]


def treasury(given):
    if not given.data:
        yield [("not run",), ("name the folder that holds treasury/ in --data or LEDGERWATCH_DATA",)]
        return
    folder, year = given.data / "treasury", given.treasury_year
    result = ledgerwatch.backtest(
        folder / "daily.csv",
        f"{year}-01-01",
        f"{year}-12-31",
        events=folder / "events.csv",
        settings=given.settings,
    )
    days, alerts = result.days.assign(weight=1.0), result.alerts
    flagged, alone = f"{days['flagged'].mean():.2%}", alerts["incident"].isna().sum()
    yield [
        ("year", "WAPE", "coverage", "days flagged", "alerts", "of those, outside incidents"),
        (year, *_accuracy(days), flagged, len(alerts), alone),
    ]


def _backtest(given, files, names):
    return ledgerwatch.backtest(
        files["daily"],
        f"{given.year}-01-01",
        f"{given.year}-12-31",
        events=files["events"],
        accounts=files["accounts"],
        only=names,
        settings=given.settings,
    )


def _accuracy(days):
    scores = forecast_scores(*(days[name].to_numpy() for name in ("amount", QUANTILES, "weight")))
    return f"{scores.wape:.3f}", f"{scores.coverage:.1%}"


def _detection(days):
    """The interval comes from resampling accounts."""
    shape = days["account"].nunique(), -1
    flagged, labelled, weights = (
        column.to_numpy().reshape(shape)
        for column in (days["flagged"] > 0, days["type"].notna(), days["weight"])
    )
    draws = [
        detection_scores(flagged, labelled, weights * times[:, None]).f1 for times in resamples(weights[:, 0])
    ]
    low, high = np.nanquantile(draws, (0.05, 0.95))
    scores = detection_scores(flagged, labelled, weights)
    return labelled.sum(), *(f"{score:.2f}" for score in scores), f"{low:.2f} to {high:.2f}"
