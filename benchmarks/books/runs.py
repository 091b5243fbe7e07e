"""Backtests whose findings are kept until the product's source or the books change."""

import hashlib
import sys
from functools import cache
from pathlib import Path

import msgspec
import pandas as pd

import ledgerwatch
import ledgerwatch_models
from benchmarks.books.scoring import Raised, raised, standing
from ledgerwatch.ingest.files.forecasts import QUANTILES


def ledgerwatch_raises(lines, books, folder):
    def backtest():
        return ledgerwatch.backtest(
            lines,
            books.first,
            books.last,
            calendars=books.calendars,
            accounts=books.accounts,
            settings=settings(folder),
        ).events

    return kept(backtest, "backtest", lines, books, folder)


def checks_alone(lines, first, last, **given):
    """A backtest's events, with the day-total check off and one blank forecast in place of the model's."""
    blank = blank_forecast(lines, first)
    return ledgerwatch.backtest(
        lines, first, last, forecasts=blank, settings=without_totals(), **given
    ).events


def without_totals():
    return ledgerwatch.Settings(checks={"off": ["day-total"]})


def blank_forecast(lines, day):
    series = lines.iloc[:1].filter(["account", "currency", "entity"])
    return series.assign(date=day, **dict.fromkeys(QUANTILES, 0.0))


def checks_alone_raise(lines, books, folder):
    def backtest():
        return checks_alone(
            lines, books.first, books.last, calendars=books.calendars, accounts=books.accounts
        )

    return kept(backtest, "checks alone", lines, books, folder)


def settings(folder):
    return ledgerwatch.Settings(forecast={"cache": folder / "forecasts"})


def kept(run, label, lines, books, folder):
    """What stands of the events that `run` returns."""
    contents = pd.util.hash_pandas_object(lines).to_numpy().tobytes()
    key = hashlib.sha256(_source() + contents + repr((label, books.first, books.last)).encode())
    if not (path := folder / "runs" / f"{key.hexdigest()[:24]}.json").exists():
        print(f"{books.name}: {label}", file=sys.stderr)
        found = raised(standing(run()))
        path.parent.mkdir(parents=True, exist_ok=True)
        (unfinished := path.with_suffix(".part")).write_bytes(msgspec.json.encode(found))
        unfinished.replace(path)
    return msgspec.json.decode(path.read_bytes(), type=list[Raised])


@cache
def _source():
    roots = (Path(package.__file__).parent for package in (ledgerwatch, ledgerwatch_models))
    digest = hashlib.sha256()
    for path in sorted(path for root in roots for kind in ("py", "csv") for path in root.rglob(f"*.{kind}")):
        digest.update(path.read_bytes())
    return digest.digest()
