"""Puts a run of flagged days into figures and a plain sentence."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from ledgerwatch.engine import money
from ledgerwatch.engine.aggregate.sums import LARGEST_LINES
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.lines import UNNAMED, series_of
from ledgerwatch.engine.messages import Note
from ledgerwatch.engine.published import Alert, Largest, Severity

_MAJOR, _MODERATE = 2.5, 1.0
"""A run's whole gap, in units of the account's scale."""
_VANISHED = 0.1


class FlaggedDay(msgspec.Struct, frozen=True):
    day: int
    direction: int
    debits: str
    credits: str
    """Millionths, as text because MessagePack stops at 64 bits."""
    count: int
    largest: list[Largest]
    lower: float
    expected: float
    upper: float
    materiality: float
    note: Note
    fallback: bool = False


def flagged_day(day: int, direction: int, window: Any, state: Any, note: Note) -> FlaggedDay:
    debits, credits = (str(money.to_ints(window[side])[0]) for side in ("debits", "credits"))
    lower, expected, upper = (float(state["band"][edge]) for edge in ("lower", "expected", "upper"))
    largest = [
        Largest("" if id_.startswith(UNNAMED.encode()) else id_.decode(errors="ignore"), money.text(amount))
        for id_, amount in zip(
            window["largest_ids"].tolist(), money.to_ints(window["largest_amounts"]), strict=True
        )
        if amount
    ]
    materiality = float(state["verdict"]["materiality"])
    count = int(window["count"])
    return FlaggedDay(
        day,
        direction,
        debits,
        credits,
        count,
        largest,
        lower,
        expected,
        upper,
        materiality,
        note,
        bool(state["fallback"]),
    )


def describe(id_: str, name: str, run: Sequence[FlaggedDay]) -> Alert:
    account, currency, entity = series_of(name)
    debits, credits = sum(int(day.debits) for day in run), sum(int(day.credits) for day in run)
    actual, expected = (debits + credits) / money.MILLION, sum(day.expected for day in run)
    worst = max(run, key=lambda day: day.materiality)
    largest = sorted((line for day in run for line in day.largest), key=lambda line: -abs(float(line.amount)))
    steered = [day.note.analogues for day in run if day.note.analogues is not None]
    analogues = _distinct(steered) if steered else None
    fallback = any(day.fallback for day in run)
    subject = f"{account} ({currency})" if currency else account
    summary = f"{subject} {_comparison(actual, expected)}{_circumstances(len(run), worst.note, analogues)}"
    return Alert(
        alert=id_,
        revision=0,
        account=account,
        currency=currency or None,
        entity=entity or None,
        start=to_date(run[0].day),
        end=to_date(run[-1].day),
        direction="above" if worst.direction > 0 else "below",
        severity=_severity(sum(day.materiality for day in run), actual, expected),
        actual=money.text(debits + credits),
        expected=money.estimate(expected),
        lower=money.estimate(sum(day.lower for day in run)),
        upper=money.estimate(sum(day.upper for day in run)),
        materiality=round(worst.materiality, 2),
        events=_distinct(day.note.events for day in [worst, *run]),
        summary=f"{summary}, by a fallback forecast" if fallback else summary,
        count=sum(day.count for day in run),
        debits=money.text(debits),
        credits=money.text(-credits),
        largest=largest[:LARGEST_LINES],
        analogues=analogues,
        owner=run[-1].note.owner,
        check="day-total",
        fallback=fallback,
    )


def _distinct(groups: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(name for group in groups for name in group))


def _severity(gap: float, actual: float, expected: float) -> Severity:
    if gap >= _MAJOR or (expected and actual / expected < _VANISHED):
        return "major"
    return "moderate" if gap >= _MODERATE else "minor"


def _comparison(actual: float, expected: float) -> str:
    if expected > 0 and 0 < actual < 3 * expected:
        side = "above" if actual > expected else "below"
        return f"was {abs(actual / expected - 1):.0%} {side} the {expected:,.2f} expected"
    return f"was {actual:,.2f} against the {expected:z,.2f} expected"


def _circumstances(days: int, note: Note, analogues: list[str] | None) -> str:
    length = f" over {days} days{',' if note.when else ''}" if days > 1 else ""
    when = f" {note.when}" if note.when else ""
    if analogues is None:
        return length + when
    source = f"going by {', '.join(analogues)}" if analogues else "with no earlier event like it to go by"
    return f"{length}{when}, {source}"
