"""Which signals are one error, and the alert that they make together."""

from collections.abc import Iterable, Sequence
from decimal import Decimal

import msgspec

from ledgerwatch.engine.alerts.signals import EXPLAINS, Signal
from ledgerwatch.engine.detect.balances import uncleared, unreversed
from ledgerwatch.engine.detect.checks.catalogue import CHECKS, DAY_TOTAL, OF_BALANCES
from ledgerwatch.engine.detect.describing import LISTED_ACCOUNTS
from ledgerwatch.engine.detect.finding import Finding, covers
from ledgerwatch.engine.lines import series_of
from ledgerwatch.engine.published import Alert, Corrected
from ledgerwatch.wording import counted

_ORDER = {name: place for place, name in enumerate(CHECKS)}
RECURRING, RECURRING_DAYS, MUCH_LARGER = 3, 90, 2.0
"""What a check finds so often for one party in so many days is one item, unless one is far larger."""
SAME_MONEY, SETTLING_DAYS = 0.01, 7
_SEVERITIES = ("minor", "moderate", "major")


def related(one: Signal, other: Signal) -> bool:
    if not set(one.links).isdisjoint(other.links):
        return True
    if OF_BALANCES & {one.alert.check, other.alert.check}:
        return _is_left_by(one, other) or _is_left_by(other, one)
    apart = one.alert.start > other.alert.end or other.alert.start > one.alert.end
    if apart or set(one.series).isdisjoint(other.series):
        return False
    return _explains(one, other) or _explains(other, one)


def _is_left_by(balance: Signal, error: Signal) -> bool:
    """Whether what stands in a balance is that error: in its accounts, at that time, and of its size."""
    own, other = balance.alert, error.alert
    if own.check not in OF_BALANCES or own.check == other.check or balance.series[0] not in error.series:
        return False
    if max((own.start - other.end).days, (other.start - own.start).days) > SETTLING_DAYS:
        return False
    if not error.finding and balance.series[0] != error.series[0]:  # the other side of what did not come
        return balance.stake <= (1 + EXPLAINS) * error.stake
    if not error.finding:  # a day's total may show how it began
        sizes = [balance.stake, *(abs(float(item.amount)) for item in own.open_items[:1])]
        return any(abs(error.stake - size) <= EXPLAINS * size for size in sizes)
    if own.check == uncleared.CHECK.name:
        # An error is valued at its whole journal, and one line is left here. What outgrows it is another.
        is_then = (own.open_items[-1].date - other.end).days <= SETTLING_DAYS
        is_batch = (error.finding.absent or error.finding.whole) and is_then
        is_among = is_batch or not set(own.journals).isdisjoint(other.journals)
        return is_among and balance.stake <= (1 + EXPLAINS) * error.stake
    if own.check == unreversed.CHECK.name and error.finding.absent:
        return set(balance.series) <= set(error.series)
    leeway = EXPLAINS if error.finding.absent else SAME_MONEY
    return abs(error.stake - balance.stake) <= leeway * balance.stake


def _explains(one: Signal, other: Signal) -> bool:
    """Of two that share an account and a day."""
    if one.finding is None:
        # An account that fell silent takes the other sides of its journals with it.
        falls_short = 0 <= float(other.alert.actual) / (float(other.alert.expected) or 1) < 1
        is_fellow = other.series[0] in one.series[1:] and other.alert.start == one.alert.start
        return not other.finding and is_fellow and falls_short and other.stake <= (1 + EXPLAINS) * one.stake
    if other.finding is None:
        return one.finding.whole or one.stake >= EXPLAINS * other.stake
    # These two span weeks, and would chain one batch to the next.
    return other.finding.check not in ("drift", "missing-entry") and covers(one.finding, other.finding)


def recurrences(signal: Signal, others: Sequence[Signal], standing: Iterable[Finding]) -> list[int]:
    """Links to the earlier findings of its account that it is one more of."""
    alert = signal.alert
    kind = alert.check, alert.counterparty, alert.direction
    alike = [
        other
        for other in others
        if (other.alert.check, other.alert.counterparty, other.alert.direction) == kind
        and other.heeded
        and other.alert.alert != alert.alert
        and not other.alert.corrected
        and abs((alert.start - other.alert.end).days) <= RECURRING_DAYS
    ]
    if not alert.counterparty or len(alike) + 1 < RECURRING:
        return []
    # A party's share of a batch is no habit of that party, and would chain one batch to the next.
    batches = [one for one in standing if one.whole and not one.about.get("counterparty")]
    alike = [other for other in alike if not _is_in_any(other, batches)]
    if len(alike) + 1 < RECURRING or _is_in_any(signal, batches):
        return []
    is_larger = signal.stake >= MUCH_LARGER * max(other.stake for other in alike)
    return [] if is_larger else [other.links[0] for other in alike]


def _is_in_any(signal: Signal, batches: Sequence[Finding]) -> bool:
    return signal.finding is not None and any(covers(batch, signal.finding) for batch in batches)


def same_run(finding: Finding, standing: Iterable[Finding]) -> list[int]:
    """Links to the entries that last came with a missing one, if several parties' are missed together."""
    if not finding.awaited:
        return []
    run = [one for one in standing if one.awaited and one.awaited.after == finding.awaited.after]
    parties = {one.about.get("counterparty") for one in run}
    return [one.links[0] for one in run] if len(parties) >= RECURRING else []


def ranked(signals: Sequence[Signal]) -> list[Signal]:
    """The one that says most of what happened comes first."""
    silenced = {name for each in signals if not each.finding for name in each.series[1:]}

    def rank(signal: Signal) -> tuple[bool, int, float, float, str]:
        is_aftermath = signal.alert.check == uncleared.CHECK.name and signal.series[0] in silenced
        surprise = signal.finding.surprise if signal.finding else 0.0
        # A department's batch is also a part of the ledger's, and the narrower of them fits best.
        first = surprise if signal.finding and signal.finding.whole else signal.stake
        place = _ORDER.get(signal.alert.check, len(_ORDER))
        return is_aftermath, place, -first, -surprise, signal.alert.alert

    return sorted(signals, key=rank)


def _lead(signals: Sequence[Signal]) -> Alert:
    """An error is valued at its entry. Where that is only a small part of an unusual day, the day leads."""
    first = signals[0]
    runs = [each for each in signals if not each.finding and each.series[0] in first.series]
    if not runs or not first.finding or first.finding.whole or first.finding.check in ("drift", "renamed"):
        return first.alert
    run = max(runs, key=lambda each: (each.series[0] == first.series[0], each.stake))
    same_way = run.alert.direction == first.alert.direction or run.series[0] != first.series[0]
    if same_way and 2 * first.stake >= run.stake:
        return msgspec.structs.replace(
            first.alert, events=run.alert.events, causes=first.alert.causes or run.alert.causes
        )
    return msgspec.structs.replace(run.alert, summary=f"{run.alert.summary}. {first.alert.summary}")


def merged(signals: Sequence[Signal]) -> Alert:
    """`signals` are ranked. Those on the same days tell of the same money, so it is counted once."""
    lead = _lead(signals)
    counting = [lead]
    for alert in (signal.alert for signal in signals[1:]):
        alike = alert.check != DAY_TOTAL and (alert.check, alert.direction, alert.currency) == (
            lead.check,
            lead.direction,
            lead.currency,
        )
        if alike and not any(_is_same_money(alert, each) for each in counting):
            counting.append(alert)
    accounts = list(dict.fromkeys(series_of(name).account for signal in signals for name in signal.series))
    # Where lines show when it happened, the days on which one was due, or a balance stood, add nothing.
    undated = {"missing-entry", *OF_BALANCES} - {signals[0].alert.check}
    dated = [each for each in signals if each.alert.check not in undated]
    if not signals[0].finding:  # The accounts that one takes with it may be flagged for longer.
        dated = [each for each in dated if each.finding or each.series[0] == signals[0].series[0]]
    whole = msgspec.structs.replace(
        lead,
        start=min(signal.alert.start for signal in dated),
        end=max(signal.alert.end for signal in dated),
        accounts=accounts[:LISTED_ACCOUNTS] if len(accounts) > 1 else [],
        open_items=next((each.alert.open_items for each in signals if each.alert.open_items), []),
        corrected=_correction(signals, counting),
    )
    if lead.check == "renamed":
        return _notice(whole, signals)
    if len(counting) == 1:
        return whole
    amounts = {
        name: str(sum(Decimal(getattr(alert, name)) for alert in counting))
        for name in ("actual", "expected", "lower", "upper", "debits", "credits")
    }
    return msgspec.structs.replace(
        whole,
        severity=max((alert.severity for alert in counting), key=_SEVERITIES.index),
        materiality=round(sum(alert.materiality for alert in counting), 2),
        count=sum(alert.count for alert in counting),
        summary=f"{lead.summary}. The like was found {counted(len(counting) - 1, 'more time')}",
        **amounts,
    )


def _is_same_money(one: Alert, other: Alert) -> bool:
    two_parties = one.counterparty and other.counterparty and one.counterparty != other.counterparty
    is_separate = one.check == "missing-entry" and two_parties
    return one.start <= other.end and other.start <= one.end and not is_separate


def _correction(signals: Sequence[Signal], counting: Sequence[Alert]) -> Corrected | None:
    """The last, once every separate sum of money in it has been put right."""
    corrections = [signal.alert.corrected for signal in signals if signal.alert.corrected]
    if not corrections or not all(alert.corrected for alert in counting[1:]):
        return None
    first = signals[0]
    return max(corrections, key=lambda one: one.date) if first.alert.corrected or not first.remedies else None


def _notice(whole: Alert, signals: Sequence[Signal]) -> Alert:
    """A renumbering explains what was found in its own accounts, and no more."""
    notices = [each for each in signals if each.alert.check == "renamed"]
    explained = {name for each in notices for name in each.series}
    others = [each for each in signals if explained.isdisjoint(each.series)]
    if not others:
        more = f". So it is with {counted(len(notices) - 1, 'other account')}" if len(notices) > 1 else ""
        return msgspec.structs.replace(whole, summary=whole.summary + more)
    largest = max(others, key=lambda each: each.stake).alert
    summary = f"The chart of accounts seems to have changed. The largest doubt is this. {largest.summary}"
    return msgspec.structs.replace(
        largest, check="renamed", start=whole.start, end=whole.end, accounts=whole.accounts, summary=summary
    )
