"""`python -m benchmarks.paper [--size N]`. Stop it at any time: it goes on from where it was."""

import argparse
import os
import shutil
import sys
from pathlib import Path

from rich.console import Console
from rich.progress import track

from benchmarks.evaluation.baselines import BASELINES
from benchmarks.evaluation.detectors import choose_thresholds
from benchmarks.paper import experiments, pictures, tables
from benchmarks.paper.forecasts import DEFAULT, PAPER_MODES, Forecasts
from benchmarks.paper.results import Results
from ledgerwatch_models.embeddings.fit import fit_embeddings

CHRONOS = (DEFAULT, *PAPER_MODES)
TUNING_MODE = "binary"
"""The cheapest mode that knows of events."""


def arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.paper", description=__doc__)
    add = parser.add_argument
    add("--size", type=int, default=os.environ.get("SIZE") or 48, help="account-months, 4 to 12000")
    add("--out", type=Path, default=Path("out/bench-paper"), help="for tables.md and the pictures")
    add("--cache", type=Path, default=Path(".cache/bench-paper"))
    add("--data", type=Path, default=os.environ.get("LEDGERWATCH_DATA"), help="holds treasury/")
    add(
        "--redo",
        action="append",
        default=[],
        choices=(*CHRONOS, *BASELINES),
        help="forget a model's forecasts",
    )
    add("--only", nargs="+", choices=(*CHRONOS, *BASELINES), help="make these forecasts, and no tables")
    add("--threads", type=int, default=1)
    given = parser.parse_args()
    if not 4 <= given.size <= 12 * experiments.ACCOUNTS:
        parser.error("--size must be from 4 to 12000")
    return given


def run(plan, forecasts, only):
    """Takes turns, so that every experiment and model is equally far along."""
    jobs = [
        (number / len(experiment.sample.cases), experiment, model, case)
        for experiment, models in plan
        for number, case in enumerate(experiment.sample.cases)
        for model in models
        if model in (only or models) and not forecasts.path(experiment, model, case).exists()
    ]
    for _, *job in track(sorted(jobs, key=lambda job: job[0]), "Forecasting", console=Console(stderr=True)):
        forecasts.make(*job)


def report(results, seconds):
    simulator, transfer, tuning = (results[name] for name in ("simulator", "transfer", "tuning"))
    thresholds, unweighted = (
        choose_thresholds(tuning.scores(TUNING_MODE), tuning.labelled, weights)
        for weights in (tuning.weights, tuning.weights > 0)
    )
    brief, full = ("wape", "interval_score"), ("mae", "rmse", "wape", "coverage", "interval_score")
    f1_by_family, by_family = tables.family_tables(simulator, thresholds)
    sizes = [
        [name, len(r.actual), f"{(r.weights > 0).sum():,}", r.labelled.sum()] for name, r in results.items()
    ]
    sections = [
        tables.ratios_table(simulator, results.get("treasury"), thresholds, unweighted, seconds),
        tables.markdown("The samples", ["Ledger", "Account-months", "Days", "Labelled days"], sizes),
        f"The paper's detector has a materiality of {thresholds.materiality:g} in runs of "
        f"{thresholds.run_days} days or more, and of {thresholds.short_materiality:g} otherwise.\n",
        tables.embeddings_table(simulator.experiment),
        tables.forecast_table("Table 4: forecasts", simulator, brief, 8),
        tables.detection_table("Table 5: detection", simulator, thresholds, 5),
        f1_by_family,
        tables.accounts_table(simulator.experiment),
        tables.forecast_table("Table 8: forecasts in full", simulator, full, 8),
        tables.detectors_table(simulator, thresholds),
        tables.forecast_table("Table 10: forecasts for unseen accounts", transfer, brief, 10),
        tables.detection_table("Table 11: detection for unseen accounts", transfer, thresholds, 11),
        by_family,
        tables.types_table(simulator, thresholds),
    ]
    return "\n".join(
        sections + ([tables.treasury_table(results["treasury"])] if "treasury" in results else [])
    )


def main():
    given = arguments()
    for model in given.redo:
        shutil.rmtree(given.cache / model, ignore_errors=True)
    print("Simulating three ledgers of 1,000 accounts", file=sys.stderr)
    unseen, real = (given.size if given.size > 600 else max(4, given.size * n // 12) for n in (3, 5))
    simulator = experiments.simulator(given.size)
    plan = [
        (simulator, (*CHRONOS, *BASELINES)),
        (experiments.transfer(unseen, simulator.embeddings), CHRONOS),
        (experiments.tuning(2 * given.size), (TUNING_MODE,)),
    ]
    if given.data:
        plan.append((experiments.treasury(real, given.data / "treasury"), CHRONOS))
    else:
        print("Leaving out the Treasury ledger: neither --data nor LEDGERWATCH_DATA is set", file=sys.stderr)
    forecasts = Forecasts(given.cache, given.threads)
    run(plan, forecasts, given.only)
    if given.only:
        return
    results = {experiment.name: Results(experiment, forecasts, models) for experiment, models in plan}
    text = report(results, forecasts.costs(simulator))

    given.out.mkdir(parents=True, exist_ok=True)
    (given.out / "tables.md").write_text(text)
    embeddings = fit_embeddings(simulator.history, simulator.calendar, simulator.profiles)
    names = {event.key: event.name for event in simulator.calendar.events}
    pictures.draw_space(embeddings, names, given.out / "embedding-space.png")
    pictures.draw_responses(embeddings, names, given.out / "event-responses.png")
    print(text)


if __name__ == "__main__":
    main()
