"""The balances of a history that has been read, and their tie-out."""

import numpy as np
import polars as pl

from ledgerwatch.engine import money
from ledgerwatch.engine.books.accounts import Behaviour, Chart
from ledgerwatch.engine.books.balances import Balances
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.lines import Lines, series_of
from ledgerwatch.engine.plan import Plan
from ledgerwatch.ingest.files.history_file import HistoryFile
from ledgerwatch.report import tie_out
from ledgerwatch.report.alert_words import names_in
from ledgerwatch.report.phrases import long_day
from ledgerwatch_models.history import Series


def said_of(file: HistoryFile, plan: Plan, until: int) -> list[str]:
    """How the trial balances up to that day fare. Without any, whether the balances can be known."""
    balances, chart = read(file, plan, until)
    if plan.trial_balance:
        days, last = {row.day for row in plan.trial_balance}, to_day(file.last)
        ends = [f"The lines end on {long_day(last)}."] if any(last < day <= until for day in days) else []
        return [*ends, *tie_out.sentences(balances, names_in(plan)), *tie_out.waiting(days, until)]
    unknown = [entity for entity, source in balances.sources.items() if source == "unknown"]
    if unknown and any(chart.nature(series.account).type in ("asset", "liability") for series in file.series):
        return ["The opening balances are unknown, so nothing is judged by them. See --trial-balance."]
    return []


def read(file: HistoryFile, plan: Plan, until: int) -> tuple[Balances, Chart]:
    """Trial balances that are dated after `until` are left out."""
    days = pl.concat(map(_days, file.chunks))
    named = {name: series_of(name) for name in days["name"].unique()}

    def posted(day: int) -> dict[Series, int]:
        sums = days.filter(pl.col("day") <= day).group_by("name").agg(pl.sum("high", "low"))
        return {named[name]: high * money.BASE + low for name, high, low in sums.iter_rows()}

    began: dict[str, int] = {}
    sides: dict[str, tuple[float, float]] = {}
    by_series = days.group_by("name").agg(pl.min("day"), pl.sum("debits", "credits"))
    for name, first, debits, credits in by_series.iter_rows():
        account, _, entity = named[name]
        began[entity] = min(first, began.get(entity, first))
        before = sides.get(account, (0, 0))
        sides[account] = before[0] + debits, before[1] + credits
    chart = Chart(plan.accounts, {account: Behaviour(*sums) for account, sums in sides.items()})
    stated = [row for row in plan.trial_balance if row.day <= until]
    balances = Balances(
        stated, posted, began, lambda code: chart.nature(code).type, file.series, plan.formerly
    )
    return balances, chart


def _days(lines: Lines) -> pl.DataFrame:
    """The sums of each series and day."""
    rows, amounts = lines.rows, money.to_floats(lines.rows["amount"])
    columns = {"name": pl.Series(lines.names).gather(rows["series"]), "day": rows["day"]}
    limbs = {"high": rows["amount"][:, 0], "low": pl.Series(rows["amount"][:, 1]).cast(pl.Int128)}
    sides = {"debits": np.maximum(amounts, 0), "credits": np.maximum(-amounts, 0)}
    return pl.DataFrame(columns | limbs | sides).group_by("name", "day").sum()
