"""Puts a run of flagged days into figures and a plain sentence."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import takewhile
from typing import Any

import msgspec

from ledgerwatch.engine import money
from ledgerwatch.engine.aggregate.sums import LARGEST_LINES
from ledgerwatch.engine.days import to_date
from ledgerwatch.engine.detect.check import DAY_TOTAL
from ledgerwatch.engine.detect.finding import largest_line
from ledgerwatch.engine.lines import series_of
from ledgerwatch.engine.messages import Note
from ledgerwatch.engine.published import Alert, Largest, Severity
from ledgerwatch.wording import on_days, roughly, side_of, sum_of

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
    least: float = 0
    """The `min_amount` that it was judged under."""

    @property
    def gap(self) -> float:
        return (int(self.debits) + int(self.credits)) / money.MILLION - self.expected


def flagged_day(day: int, direction: int, window: Any, state: Any, note: Note) -> FlaggedDay:
    debits, credits = (str(money.to_ints(window[side])[0]) for side in ("debits", "credits"))
    lines = zip(window["largest_ids"].tolist(), money.to_ints(window["largest_amounts"]), strict=True)
    return FlaggedDay(
        day=day,
        direction=direction,
        debits=debits,
        credits=credits,
        count=int(window["count"]),
        largest=[largest_line(id_.decode(errors="ignore"), amount) for id_, amount in lines if amount],
        lower=float(state["band"]["lower"]),
        expected=float(state["band"]["expected"]),
        upper=float(state["band"]["upper"]),
        materiality=float(state["verdict"]["materiality"]),
        note=note,
        fallback=bool(state["fallback"]),
        least=float(state["thresholds"]["min_amount"]),
    )


def describe(id_: str, name: str, run: Sequence[FlaggedDay]) -> Alert:
    account, currency, entity = series_of(name)
    run = _until_it_resumed(run)
    debits, credits = sum(int(day.debits) for day in run), sum(int(day.credits) for day in run)
    actual, expected = (debits + credits) / money.MILLION, sum(day.expected for day in run)
    worst = max(run, key=lambda day: day.materiality)
    largest = sorted((line for day in run for line in day.largest), key=lambda line: -abs(float(line.amount)))
    steered = [day.note.analogues for day in run if day.note.analogues is not None]
    analogues = _distinct(steered) if steered else None
    alert = Alert(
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
        summary="",
        count=sum(day.count for day in run),
        debits=money.text(debits),
        credits=money.text(-credits),
        largest=largest[:LARGEST_LINES],
        analogues=analogues,
        owner=run[-1].note.owner,
        check=DAY_TOTAL,
        fallback=any(day.fallback for day in run),
    )
    return msgspec.structs.replace(alert, summary=sentence(alert, _occasion(run, analogues)))


def sentence(alert: Alert, occasion: str = "") -> str:
    """It begins with the account's code, which `named` replaces."""
    actual, expected = Decimal(alert.actual), Decimal(alert.expected)
    when = ", ".join(filter(None, [on_days(alert.start, alert.end), occasion]))
    if not alert.count and expected:
        missing = f"About {roughly(expected, alert.currency)} of {side_of(expected)}s is missing"
        return f"{alert.account} posted nothing {when}. {missing}"
    posted = f"net {side_of(actual)}s of {sum_of(actual, alert.currency)}" if actual else "no net movement"
    return f"{alert.account} had {posted} {when}, {_comparison(actual, expected)}"


def named(alert: Alert, name: str | None) -> Alert:
    """A detector knows an account by its code alone."""
    if not name or alert.summary.startswith(f"{name} ") or not alert.summary.startswith(f"{alert.account} "):
        return alert
    return msgspec.structs.replace(alert, summary=name + alert.summary.removeprefix(alert.account))


def _until_it_resumed(run: Sequence[FlaggedDay]) -> Sequence[FlaggedDay]:
    """A long run is slow to end, but a silence is over on the first ordinary day."""
    silent = list(takewhile(lambda day: not day.count, run))
    ordinary = all(day.lower <= day.expected + day.gap <= day.upper for day in run[len(silent) :])
    return silent if silent and ordinary else run


def _distinct(groups: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(name for group in groups for name in group))


def _severity(gap: float, actual: float, expected: float) -> Severity:
    if gap >= _MAJOR or (expected and actual / expected < _VANISHED):
        return "major"
    return "moderate" if gap >= _MODERATE else "minor"


def _comparison(actual: Decimal, expected: Decimal) -> str:
    if not expected:
        return "where nothing was expected"
    if actual / expected <= 0:
        return f"against {side_of(expected)}s of {sum_of(expected)} expected"
    if actual / expected >= 3:
        return f"against the {sum_of(expected)} expected"
    change = actual / expected - 1
    return f"{abs(change):.0%} {'more' if change > 0 else 'less'} than the {sum_of(expected)} expected"


def _occasion(run: Sequence[FlaggedDay], analogues: list[str] | None) -> str:
    """An event is named if it bears on the whole run: a holiday on its first day explains no silent week."""
    if analogues is None:
        return run[0].note.when if len({day.note.when for day in run}) == 1 else ""
    source = f"going by {', '.join(analogues)}" if analogues else "with no earlier event like it to go by"
    return ", ".join(filter(None, [max(run, key=lambda day: day.materiality).note.when, source]))
