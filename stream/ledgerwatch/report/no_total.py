"""Why an account has no total for a day."""

from collections.abc import Mapping
from difflib import get_close_matches

import numpy as np
from sqlalchemy import Connection

from ledgerwatch.database import forecasts, lines, marks, plan, series, totals
from ledgerwatch.engine import money
from ledgerwatch.engine.days import to_date
from ledgerwatch.report import phrases
from ledgerwatch.wording import counted, listed
from ledgerwatch_models.history import Series


def why_no_total(connection: Connection, account: str, own: Mapping[int, Series], day: int) -> str:
    """`own` are the account's series that were asked about."""
    if not own:
        return _unknown(connection, account)
    opening = f"{account} has no total for {to_date(day)}"
    until = marks.read(connection, marks.HISTORY_UNTIL) or 0
    closed = max(marks.read(connection, marks.SETTLED) or -1, until - 1)
    if day > closed:
        latest = f"The last closed day is {to_date(closed)}" if closed >= 0 else "No day has closed so far"
        so_far = [_so_far(connection, number, name, day) for number, name in own.items()]
        return ". ".join([f"{opening}: that day has not closed yet", latest, *filter(None, so_far)])
    kept_from = marks.read(connection, marks.TOTALS_FROM)
    if kept_from is not None and day < kept_from:
        return f"{opening}: totals before {to_date(kept_from)} are past database.keep_totals_days"
    spans = [span for number in own if (span := totals.span(connection, number))]
    if not spans:
        return f"{opening}, nor for any other closed day"
    if day < (first := min(span[0] for span in spans)):
        return f"{opening}: its first is for {to_date(first)}"
    if day < until:
        return f"{opening}: the history has no line of it on that day"
    return f"{opening}: it had long been empty, so it was retired until its next line"


def _unknown(connection: Connection, account: str) -> str:
    if "\0" not in account and plan.read(connection, [account]).accounts:
        return f"{account} is in the accounts file, but has had no line"
    known = {name.casefold(): name for name in series.accounts_like(connection, account)}
    wanted = account.casefold()
    alike = dict.fromkeys([*get_close_matches(wanted, known), *(name for name in known if wanted in name)])
    hint = (
        f"Did you mean {listed(known[name] for name in list(alike)[:3])}?" if alike else "Check its spelling"
    )
    return f"there is no account {listed([account])}. {hint}"


def _so_far(connection: Connection, number: int, name: Series, day: int) -> str:
    come = lines.of_series(connection, number, day, day)
    ((_, expected, _),) = forecasts.of_series(connection, number, day, day)
    if not len(come) and np.isnan(expected):
        return ""
    amount = phrases.exact(money.text(sum(money.to_ints(come.rows["amount"]))))
    posted = f"{amount} {name.currency}".strip() + f" in {counted(len(come), 'line')}"
    against = "" if np.isnan(expected) else f", where {phrases.rounded(expected)} is expected"
    return f"So far {name.entity or 'it'} has {posted if len(come) else 'no line'}{against}"
