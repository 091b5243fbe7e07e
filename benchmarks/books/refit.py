"""Fits the weights of every check that weighs evidence, on errors planted in real and simulated books.

Only the tuning years and seeds are used. Each ledger is examined as a history is, with errors planted far
more densely than they happen. They are then weighted as if each kind came `EACH_YEAR` times a year.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
import pandas as pd

from benchmarks.books import devon
from benchmarks.books.kinds import NAMING
from benchmarks.books.mistakes import FOR_FITTING, KINDS
from benchmarks.books.planting import EACH_YEAR, plant
from ledgerwatch.engine.books.bookkeeper import Bookkeeper
from ledgerwatch.engine.books.keys import text_key
from ledgerwatch.engine.days import to_date, to_day
from ledgerwatch.engine.detect.check import DAY_TOTAL
from ledgerwatch.engine.detect.checks.catalogue import CHECKS
from ledgerwatch.engine.detect.examiner import Examiner
from ledgerwatch.engine.detect.weighing import proposed, table_of
from ledgerwatch.engine.lines import series_of
from ledgerwatch.engine.payments import suspects
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.scoring.fitting import taught
from ledgerwatch.engine.scoring.scorer import Scorer, unfitted
from ledgerwatch.engine.state import State
from ledgerwatch.engine.stored import Counted
from ledgerwatch.ingest.files.history import read_history
from ledgerwatch.settings import Settings
from ledgerwatch_models.simulator.company.books import simulate_company
from ledgerwatch_models.simulator.company.daybook import CALENDARS

BATCH_KINDS, LINE_KINDS = list(KINDS)[:6], list(KINDS)[6:]
COPIES = [(LINE_KINDS, 14)] * 4 + [(BATCH_KINDS, 4)] * 2 + [(list(FOR_FITTING), 20)]
"""Of each real ledger: the kinds in it, and how many of each."""
MISSING, DUE_WITHIN, UNSURE = "missing-entry", 7, "unsure"
RARER = dict.fromkeys(FOR_FITTING, 0.25)
COMPANIES = 16
STARTING_WEIGHT, STIFFNESS = 0.8, 2
LEAST_STAKE = 0.9
"""In material lines. No smaller error is planted, so smaller candidates would only teach that."""


@dataclass(frozen=True)
class Spoiled:
    source: str
    lines: pd.DataFrame
    errors: list
    first: date
    last: date
    calendars: tuple
    usual_errors: float
    """How many of each kind there would be in these days, at the usual rate."""


def ledgers(data):
    payments = devon.payments(data)
    real = [
        ("devon", payments, date(year, 1, 1), date(year, 12, 31), devon.CALENDAR) for year in (2016, 2017)
    ]
    real.append(("leeds", _payments(data, "leeds"), date(2013, 1, 1), date(2013, 12, 31), "GB-ENG"))
    real.append(("troy", _payments(data, "troy"), date(2025, 1, 1), date(2025, 12, 31), "US"))
    for name, lines, first, last, calendar in real:
        lines = lines[lines["date"].dt.year.between(first.year - 1, last.year)]
        lines = lines.astype(dict.fromkeys(("account", "department", "counterparty"), object))
        for seed, (kinds, each_year) in enumerate(COPIES):
            copy = plant(lines, first, last, seed, kinds, each_year)
            yield Spoiled(
                f"{name} {first.year}", copy.lines, copy.errors, first, last, (calendar,), EACH_YEAR
            )
    for seed in range(10, 10 + COMPANIES):
        company = simulate_company(seed)
        yield Spoiled(
            f"company {seed}", company.lines, company.errors, company.first, company.last, CALENDARS, 1
        )


def _payments(data, name):
    lines = pd.read_parquet(data / name / "payments.parquet").drop(columns="reference")
    return lines.assign(date=pd.to_datetime(lines["date"]))


def scopes(spoiled):
    """Its last year, as the checks see a history."""
    settings, plan, books = Settings(), Plan(calendars=spoiled.calendars), Bookkeeper(state := State())
    examiner, live_from = Examiner(Rules(), state, books), to_day(spoiled.last) + 1
    for chunk in read_history(spoiled.lines, settings.files, settings.days).chunks:
        late = np.maximum(settings.days.of(chunk.rows["time"] - 1) - chunk.rows["day"], 0)
        books.add(Counted(chunk, late.astype(np.uint16)))
    while (until := books.next_history(live_from)) is not None:
        since, intake = books.progress.closed, books.take_in(until, history=True)
        yield examiner.history(intake, since, live_from, plan)


def labelled(spoiled):
    """For each candidate: its check, its features, and the planted error that it names, or None."""
    first, last = to_day(spoiled.first), to_day(spoiled.last)
    least = LEAST_STAKE * (0.3 if spoiled.source.startswith("company") else 1)
    for scope in scopes(spoiled):
        for check, candidates in proposed(scope):
            if not check.features or check.weights:
                continue
            table, names = table_of(unfitted(check.name, check.features), candidates), {}
            shares = scope.in_material_lines(candidates.stakes, candidates.currency)
            for at in np.flatnonzero(
                (candidates.day >= first) & (candidates.day <= last) & (shares >= least)
            ).tolist():
                # A missing entry is proposed on each day of its wait, and is the same on all.
                if (same := int(candidates.error[at]) if check.name == MISSING else at) not in names:
                    errors = _near(spoiled.errors, check.name, candidates, at)
                    names[same] = _named(check.name, candidates.describe(at), errors) if errors else None
                if names[same] != UNSURE:
                    yield check.name, table[at], names[same], int(candidates.error[at]), shares[at]


def _near(errors, check, candidates, at):
    """Those that a candidate may be of. To describe it is slow."""
    day, margin = to_date(int(candidates.day[at])), timedelta(DUE_WITHIN * (check == MISSING))
    errors = [error for error in errors if error.start - margin <= day <= error.end + margin]
    if candidates.series is None:
        return errors
    return [error for error in errors if candidates.series[at] in map(text_key, error.accounts)]


def _named(check, finding, errors):
    """What a check makes of another kind of error is left out: it is neither a catch nor a false alert."""
    if finding is None:
        return UNSURE
    accounts, party = {series_of(name).account for name in finding.series}, finding.about.get("counterparty")
    for error in errors:
        if accounts.isdisjoint(error.accounts) or (party and error.counterparty not in (party, "")):
            continue
        is_named = error.is_named_by(accounts, to_date(finding.start), to_date(finding.end))
        is_right = check in (*NAMING[error.kind], DAY_TOTAL) and 0.4 < abs(finding.gap) / error.amount < 2.5
        return error if is_named and is_right else UNSURE
    return None


def examples(data):
    """For each check: features, whether each was an error, what it counts for, and where it is from."""
    found, runs, planted, usual = defaultdict(list), Counter(), Counter(), {}
    for spoiled in ledgers(data):
        runs[spoiled.source] += 1
        usual[spoiled.source] = spoiled.usual_errors
        for error in spoiled.errors:
            planted[spoiled.source, error.kind] += 1
        for check, features, error, key, _ in labelled(spoiled):
            found[check].append((features, spoiled.source, error and error.kind, (runs.total(), key)))
    for check, rows in found.items():
        features, sources, kinds, keys = zip(*rows, strict=True)
        worth = [
            runs[source] * usual[source] * RARER.get(kind, 1) / planted[source, kind] if kind else 1.0
            for source, kind in zip(sources, kinds, strict=True)
        ]
        once = len(set(keys)) / len(keys)  # However often one thing is proposed, it is seen once.
        yield (
            check,
            np.array(features),
            np.array([bool(kind) for kind in kinds]),
            np.array(worth) * once,
            sources,
        )


def fitted(check, table, errors, worth):
    """Every feature starts with some weight, since other books will not rank them just as these do."""
    features = CHECKS[check].features
    weights = np.array([-STARTING_WEIGHT if one.against else STARTING_WEIGHT for one in features])
    start = Scorer(f"alert-{check}", features, 0.0, weights, table.mean(axis=0).round(3))
    stiffness = STIFFNESS
    if (
        check == "duplicate"
    ):  # Real errors have taught what planted ones cannot, such as how late a copy comes.
        start = replace(suspects.shipped_scorers()[check], name=start.name)
        stiffness = [1e4 if one.name in ("soon", "monthly") else STIFFNESS for one in features]
    return taught(start, table, errors, worth, stiffness=stiffness, base_stiffness=0.01)


def refit(data):
    for check, table, errors, worth, _ in examples(data):
        fitted(check, table, errors, worth).save()
        print(f"{check}: {errors.sum():,} errors among {len(errors):,} candidates")
