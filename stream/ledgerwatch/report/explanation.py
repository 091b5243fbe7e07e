"""Why one account's day was or was not flagged, in words for an auditor."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from ledgerwatch.engine.published import AlertEvent, Total
from ledgerwatch.engine.totals import rule_sentence
from ledgerwatch_models.forecasting.forecast import WARM_UP_DAYS

_UNJUDGED = {
    "unscored": "Not scored: the day had no forecast yet, or its lines are usually posted later.",
    "warming-up": (
        f"Not scored: the account was under {WARM_UP_DAYS} days old, "
        "or the live feed did not yet hold whole days."
    ),
}


def explanation(revisions: Sequence[Total], events: Sequence[AlertEvent]) -> Iterator[str]:
    """Lines of text, for the revisions of one series' day."""
    last = revisions[-1]
    series = f"{last.account} ({last.currency})" if last.currency else last.account
    outcome = "not scored" if last.rule is None else "flagged" if last.flagged else "not flagged"
    yield f"{series} on {last.date}: {outcome}"
    for total in revisions:
        yield ""
        yield f"Revision {total.revision}"
        yield from (f"  {name:<12}{value}" for name, value in _facts(total))
    own = [
        event
        for event in events
        if (event.data.account, event.data.currency) == (last.account, last.currency)
    ]
    covering = {event.data.alert for event in own if event.data.start <= last.date <= event.data.end}
    for event in {event.data.alert: event for event in own if event.data.alert in covering}.values():
        yield ""
        yield f"Alert {event.data.alert}, {event.change} at {event.time}: {event.data.summary}"


def _facts(total: Total) -> Iterator[tuple[str, str]]:
    lines = f"{total.count:,} line{'s' * (total.count != 1)}"
    yield (
        "total",
        f"{_money(total.amount)} in {lines}: debits {_money(total.debits)}, credits {_money(total.credits)}",
    )
    if total.rule is None:
        yield "decision", _UNJUDGED[total.status]
        return
    yield "expected", f"{_money(total.expected)}, in a band of {_money(total.lower)} to {_money(total.upper)}"
    if total.events:
        yield (
            "events",
            f"{', '.join(total.events)}; with no event, {_money(total.eventless)} would be expected",
        )
    yield "scale", f"{_money(total.scale)}, so the gap has a materiality of {total.materiality:g}"
    yield "thresholds", ", ".join(f"{name} = {value:g}" for name, value in (total.thresholds or {}).items())
    yield (
        "decision",
        f"{'Flagged' if total.flagged else 'Not flagged'} ({total.rule}). {rule_sentence(total.rule)}",
    )


def _money(amount: str | None) -> str:
    return f"{Decimal(amount or 0):,}"
