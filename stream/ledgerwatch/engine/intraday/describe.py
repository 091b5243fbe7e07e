"""Puts a flow's trouble into figures and words."""

import hashlib

import numpy as np

from ledgerwatch.engine import money
from ledgerwatch.engine.days import Days, to_date
from ledgerwatch.engine.entities import qualified
from ledgerwatch.engine.intraday.flows import Flow
from ledgerwatch.engine.intraday.habit import LINES
from ledgerwatch.engine.intraday.quarters import QUARTER_MS, day_of, first_quarter, spoken, utc_text
from ledgerwatch.engine.intraday.reading import Reading
from ledgerwatch.engine.intraday.trouble import Trouble
from ledgerwatch.engine.lines import series_of
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.published import FlowWarning
from ledgerwatch.engine.stored import DaySoFar


def warning(
    trouble: Trouble,
    flow: Flow,
    accounts: list[Flow],
    reading: Reading,
    quarter: int,
    days: Days,
    plan: Plan,
    entity: str,
) -> FlowWarning:
    """`accounts` are the busy ones that share a feed's or a source's trouble."""
    day = day_of(days, quarter)
    at, series = quarter - first_quarter(days, day), [series_of(one.name) for one in accounts]
    account, currency = series[0][:2] if len(series) == 1 else (None, None)
    name = {"feed": "The feed", "source": f"Source {flow.name}", "account": account}[flow.scope]
    actual, expected = (
        float(sums[trouble.measure, trouble.window, at]) for sums in (reading.actual, reading.expected)
    )
    unit = " lines" if trouble.measure == LINES else f" {currency}" if currency else ""
    since = spoken(days, trouble.since)
    if trouble.kind == "stopped":
        summary = f"{name} has stopped: nothing has come since {since}"
    else:
        summary = f"{name} has {trouble.kind}: {actual:,.0f}{unit} since {since}, "
        # During an event, a slump is against the day's own pace, and may be above an ordinary day's.
        plain = (actual > expected) == (trouble.kind == "surged")
        summary += f"against the usual {expected:,.0f}" if plain else "far below the day's pace until then"
    figure = "{:.0f}".format if trouble.measure == LINES else money.estimate
    identity = qualified(f"warning\n{flow.scope}\n{flow.name}\n{quarter}", entity)
    return FlowWarning(
        warning=hashlib.sha256(identity.encode()).hexdigest()[:16],
        scope=flow.scope,
        kind=trouble.kind,
        date=to_date(day),
        since=utc_text(trouble.since),
        severity="major" if trouble.kind == "stopped" and flow.scope != "account" else "moderate",
        measure="lines" if trouble.measure == LINES else "money",
        actual=figure(reading.actual[trouble.measure, -1, at]),
        expected=figure(reading.expected[trouble.measure, -1, at]),
        summary=summary,
        account=account,
        currency=currency or None,
        entity=entity or None,
        source=flow.name if flow.scope == "source" else None,
        accounts=sorted({one.account for one in series}) if len(series) > 1 else [],
        owner=plan.owner(account) if account else None,
    )


def day_so_far(id_: str, trouble: Trouble, reading: Reading, start: int, quarters: int) -> DaySoFar:
    """Of the day that begins with the quarter `start`, of which so many have passed."""
    actual, expected = reading.actual[trouble.measure, -1], reading.expected[trouble.measure, -1]
    return DaySoFar(
        id_,
        start * QUARTER_MS,
        actual[:quarters].round(2).tolist(),
        np.maximum.accumulate(expected).round(2).tolist(),
    )
