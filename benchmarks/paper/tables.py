"""The tables, in Markdown. A cell reads: ours (95% interval) / published."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.evaluation.detectors import choose_thresholds, detect
from benchmarks.evaluation.retrieval import representations, retrieval, same_name_hits
from benchmarks.evaluation.scores import resamples
from benchmarks.paper.experiments import YEAR
from benchmarks.paper.forecasts import DEFAULT, PAPER_MODES
from benchmarks.paper.results import Estimate
from ledgerwatch_models.embeddings.responses import responses_of

COLUMNS = {
    "hits": ("Same-name hits in top 5", ".2f"),
    "hit_rate": ("Top-5 hit rate", ".0%"),
    "mae": ("MAE", ",.0f"),
    "rmse": ("RMSE", ",.0f"),
    "wape": ("WAPE", ".3f"),
    "coverage": ("Coverage", ".3f"),
    "interval_score": ("Interval score", ",.0f"),
    "precision": ("Precision", ".2f"),
    "recall": ("Recall", ".2f"),
    "f1": ("F1", ".2f"),
}
DETECTION = ("precision", "recall", "f1")


@cache
def _published():
    frame = pd.read_csv(Path(__file__).with_name("published.csv"), comment="#").fillna({"part": ""})
    return frame.set_index(["table", "row", "part"]).to_dict("index")


def _cells(estimates, names, table=None, row="", part=""):
    published = _published().get((table, row, part))
    return [
        f"{estimates[name]:{COLUMNS[name][1]}}"
        + (f" / {published[name]:{COLUMNS[name][1]}}" if published else "")
        for name in names
    ]


def markdown(title, header, rows):
    header = [COLUMNS.get(name, (name,))[0] for name in header]
    lines = [f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows)]
    return "\n".join([f"### {title}", "", *lines, ""])


def embeddings_table(experiment):
    responses = responses_of(experiment.history, experiment.calendar, experiment.profiles)
    keys = np.array([event.key for event in responses.events])
    last = np.array([event.start.year == YEAR for event in responses.events])
    names, by_name = np.unique(keys, return_inverse=True)
    draws = [counts[by_name] for counts in resamples(np.zeros(len(names)))]

    def estimates(vectors, asked):
        hits = same_name_hits(vectors, keys)
        values = retrieval(hits[asked])
        drawn = np.array([retrieval(np.repeat(hits, counts * asked)) for counts in draws]).T
        return dict(zip(values._fields, map(Estimate, values, drawn), strict=True))

    everything = np.ones(len(keys), dtype=bool)
    held_out = representations(responses, ~last)
    rows = [
        [
            name,
            *_cells(estimates(vectors, everything), ("hits", "hit_rate"), 3, name),
            *_cells(estimates(held_out[name], last), ("hits", "hit_rate")),
        ]
        for name, vectors in representations(responses, everything).items()
    ]
    header = ["Representation", "hits", "hit_rate", f"Hits, {YEAR} held out", f"Hit rate, {YEAR} held out"]
    return markdown("Table 3: retrieval", header, rows)


def forecast_table(title, results, names, table):
    rows = [[model, *_cells(results.forecasting(model), names, table, model)] for model in results.models]
    return markdown(title, ["Model", *names], rows)


def treasury_table(results):
    rows = [
        [
            model,
            *_cells(results.forecasting(model), ("wape", "interval_score")),
            *_cells(results.forecasting(model, weighted=False), ("coverage",)),
        ]
        for model in results.models
    ]
    return markdown("Treasury, 2012", ["Model", "wape", "interval_score", "Coverage of sampled days"], rows)


def detection_table(title, results, thresholds, table):
    rows = []
    for model in results.models:
        flagged = results.flagged(model, thresholds)
        counts = f"{(flagged & results.labelled).sum()}, {(flagged & ~results.labelled).sum()}"
        rows.append([model, *_cells(results.detection(flagged), DETECTION, table, model), counts])
    return markdown(title, ["Model", *DETECTION, "Sampled days flagged rightly, wrongly"], rows)


def family_tables(results, thresholds):
    """Tables 6 and 12."""
    models, families = (DEFAULT, *PAPER_MODES), sorted(set(results.families))
    scores = {
        (family, model): results.detection(
            results.flagged(model, thresholds), (results.families == family)[:, None]
        )
        for family in families
        for model in models
    }
    brief = [[m, *(_cells(scores[f, m], ("f1",), 12, m, f)[0] for f in families)] for m in models]
    full = [[f, m, *_cells(estimates, DETECTION, 12, m, f)] for (f, m), estimates in scores.items()]
    return (
        markdown("Table 6: F1 by family", ["Model", *families], brief),
        markdown("Table 12: detection by family", ["Family", "Model", *DETECTION], full),
    )


def accounts_table(experiment):
    """The paper describes its families in words. These are ours, measured."""
    year = experiment.history.between(*(pd.Timestamp(f"{YEAR}-{day}").date() for day in ("01-01", "12-31")))
    days, families = pd.date_range(year.start, year.end), np.array(list(experiment.profiles.values()))
    labelled = experiment.types[:, -year.days :] != ""
    rows = []
    for family, published in {"cash": 198, "receivable": 268, "accrual": 6, "revenue": 261}.items():
        sizes = np.abs(year.amounts[families == family])
        parts = days.day_of_week == 0, days.day_of_week >= 5, days.days_in_month - days.day < 4
        shares = [f"{sizes[:, part].sum() / sizes.sum():.0%}" for part in parts]
        count = f"{labelled[families == family].sum()} / {published}"
        rows.append([family, f"{(sizes > 0).mean():.0%}", *shares, count])
    header = [
        "Family",
        "Active days",
        "Volume on Mondays",
        "At weekends",
        "In a month's last 4 days",
        "Labelled days",
    ]
    return markdown("Table 7: the account families", header, rows)


def detectors_table(results, thresholds):
    rows = [
        [model, name, *_cells(results.detection(flagged), DETECTION, 9, model, name)]
        for model in (DEFAULT, *PAPER_MODES)
        for name, flagged in detect(results.scores(model), thresholds).items()
    ]
    return markdown("Table 9: the paper's five detectors", ["Model", "Detector", *DETECTION], rows)


def types_table(results, thresholds):
    flagged = [results.flagged(model, thresholds) for model in (DEFAULT, *PAPER_MODES)]
    rows = [
        [kind, (results.types == kind).sum(), *(flags[results.types == kind].sum() for flags in flagged)]
        for kind in sorted(set(results.types[results.labelled]))
    ]
    return markdown("Sampled days caught, by type of anomaly", ["Type", "Days", DEFAULT, *PAPER_MODES], rows)


def ratios_table(simulator, treasury, thresholds, unweighted_thresholds, seconds):
    def row(name, score, best_of, spec, target):
        scores = {model: score(model) for model in PAPER_MODES}
        best, ours = best_of(scores, key=lambda model: np.nan_to_num(scores[model].value)), score(DEFAULT)
        return [
            name,
            f"{ours.value:{spec}}",
            f"{scores[best].value:{spec}} ({best})",
            f"{ours / scores[best]:.2f}",
            target,
        ]

    def f1(model):
        return simulator.detection(simulator.flagged(model, thresholds))["f1"]

    def hindsight_f1(model):
        best = choose_thresholds(simulator.scores(model), simulator.labelled, simulator.weights)
        return simulator.detection(simulator.flagged(model, best))["f1"]

    def unweighted_f1(model):
        return simulator.detection(simulator.flagged(model, unweighted_thresholds), weighted=False)["f1"]

    rows = [row("WAPE, simulator", lambda m: simulator.forecasting(m)["wape"], min, ".3f", "at most 0.90")]
    if treasury:
        rows += [row("WAPE, Treasury", lambda m: treasury.forecasting(m)["wape"], min, ".3f", "at most 0.75")]
    rows += [row("F1, simulator", f1, max, ".2f", "at least 1.3")]
    rows += [row("F1, the paper's thresholds chosen with hindsight", hindsight_f1, max, ".2f", "")]
    rows += [row("F1 of the sampled days, unweighted", unweighted_f1, max, ".2f", "")]
    for mode, target in ("same-day", "at most 0.10"), ("lag", "at most 0.02"):
        costs = (
            f"{seconds[DEFAULT]:.2f}",
            f"{seconds[mode]:.1f} ({mode})",
            f"{seconds[DEFAULT] / seconds[mode]:.3f}",
        )
        rows += [["CPU-seconds an account-month", *costs, target]]
    return markdown(
        "The default against the paper", ["Score", "Default", "Paper mode", "Ratio", "Target"], rows
    )
