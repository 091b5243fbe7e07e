"""Why one account's day was or was not flagged, in words for an auditor."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

import numpy as np
from sqlalchemy import Connection

from ledgerwatch.database import alerts, lines, queue, series, totals
from ledgerwatch.database.totals import StoredTotal
from ledgerwatch.engine import money
from ledgerwatch.engine.detect.totals.band import Rule
from ledgerwatch.engine.lines import UNNAMED, Lines, is_about
from ledgerwatch.engine.published import Alert
from ledgerwatch.report import phrases
from ledgerwatch.report.alert_words import words
from ledgerwatch.report.no_total import why_no_total
from ledgerwatch.wording import counted, listed, printable
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.forecasting.forecast import WARM_UP_DAYS
from ledgerwatch_models.history import Series

LINES_SHOWN = 5
_SENTENCES = {rule.word: rule.sentence for rule in Rule}
_UNJUDGED = {
    "unscored": "Not scored: the day had no forecast yet, or its lines are usually posted later.",
    "warming-up": (
        f"Not scored: the account was under {WARM_UP_DAYS} days old, "
        "or the live feed did not yet hold whole days."
    ),
    "history": "Not scored: the day is history, which forecasts learn from.",
}


def explanation(connection: Connection, account: str, day: int, entity: str | None = None) -> str:
    """For each of the account's series. Raises InputError, saying why, if the day has no total."""
    parts, known = [], series.of_account(connection, account)
    chosen = {number: one for number, one in known.items() if is_about(entity or "", one.entity)}
    if known and not chosen:
        held = listed(sorted({one.entity for one in known.values()}))
        raise InputError(printable(f"{account} has had no line in {listed([entity or ''])}, only in {held}"))
    covering = queue.of_ids(connection, alerts.covering(connection, account, day)) if chosen else []
    for number, name in chosen.items():
        if revisions := totals.revisions(connection, number, day):
            standing = [one for one in covering if _is_of(one.alert, name)]
            text = _text(revisions, lines.of_series(connection, number, day, day), standing)
            parts.append("\n".join(map(printable, text)))
    if not parts:
        raise InputError(printable(why_no_total(connection, account, chosen, day)))
    return "\n\n".join(parts)


def _is_of(alert: Alert, name: Series) -> bool:
    """One from before the ledger had entities is of each."""
    return (alert.currency or "") == name.currency and alert.entity in (None, name.entity)


def _text(revisions: Sequence[StoredTotal], own: Lines, standing: Sequence[queue.Standing]) -> Iterator[str]:
    last = revisions[-1]
    name = f"{last.account} ({last.currency})" if last.currency else last.account
    name += f" of {last.entity}" if last.entity else ""
    outcome = "not scored" if last.rule is None else "flagged" if last.flagged else "not flagged"
    in_alert = not last.flagged and any(one.change != "withdrawn" for one in standing)
    yield f"{name} on {last.date}: {outcome}{', but part of an alert' * in_alert}"
    for total in revisions:
        yield from ("", "History" if total.history else f"Revision {total.revision}")
        yield from _indented(_facts(total))
    if len(own):
        yield ""
        yield "Lines" if len(own) <= LINES_SHOWN else f"The largest {LINES_SHOWN} of {len(own):,} lines"
        yield from _largest(own)
    for one in standing:
        told = words(one.alert, one.names)
        yield from ("", f"Alert {one.alert.alert}, {one.change}: {told.headline}")
        yield from _indented(_about(one))


def _indented(facts: Iterator[tuple[str, str]]) -> Iterator[str]:
    return (f"  {name:<12}{value}" for name, value in facts)


def _facts(total: StoredTotal) -> Iterator[tuple[str, str]]:
    sides = f"debits {_money(total.debits)}, credits {_money(total.credits)}"
    yield "total", f"{_money(total.amount)} in {counted(total.count, 'line')}: {sides}"
    if total.rule is None:
        yield "decision", _UNJUDGED["history" if total.history else total.status]
        return
    yield "expected", f"{_money(total.expected)}, in a band of {_money(total.lower)} to {_money(total.upper)}"
    if total.fallback:
        yield "forecast", "A plain fallback, since the model's forecast was missing."
    if total.events:
        without = f"with no event, {_money(total.eventless)} would be expected"
        yield "events", f"{', '.join(total.events)}; {without}"
    yield "scale", f"{_money(total.scale)}, so the gap has a materiality of {total.materiality:g}"
    yield "thresholds", ", ".join(f"{name} = {value:g}" for name, value in (total.thresholds or {}).items())
    outcome = "Flagged" if total.flagged else "Not flagged"
    yield "decision", f"{outcome} ({total.rule}). {_SENTENCES[total.rule]}"


def _largest(own: Lines) -> Iterator[str]:
    shown = own.take(np.argsort(-np.abs(money.to_floats(own.rows["amount"])), kind="stable")[:LINES_SHOWN])
    amounts = [_money(amount) for amount in money.texts(shown.rows["amount"])]
    for at, amount in enumerate(amounts):
        identifier = shown.rows["id"][at].decode(errors="ignore")
        details = {"id": "" if identifier.startswith(UNNAMED) else identifier}
        details |= {name.replace("_", " "): column[at].as_py() for name, column in shown.details.items()}
        said = "; ".join(f"{name} {value}" for name, value in details.items() if value)
        yield f"  {amount:>{max(map(len, amounts))}}  {said}".rstrip()


def _about(standing: queue.Standing) -> Iterator[tuple[str, str]]:
    alert = standing.alert
    if alert.check:
        yield "check", alert.check
    if alert.causes:
        yield "causes", phrases.causes(alert.causes)
    if standing.verdict:
        comment = f": {standing.comment}" if standing.comment else ""
        changed = ", before the alert changed" * (standing.status == "changed")
        yield "verdict", f"{standing.verdict}, by {standing.who} at {standing.at}{changed}{comment}"


def _money(amount: str | None) -> str:
    return f"{Decimal(amount or 0):,}"
