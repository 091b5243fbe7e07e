"""Which signals are one error, and the alert that they make together."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import get_args

from msgspec.structs import replace

from ledgerwatch.engine.alerts.signals import EXPLAINS, Signal
from ledgerwatch.engine.books.keys import key_of
from ledgerwatch.engine.detect.balances import uncleared, unreversed
from ledgerwatch.engine.detect.checks import drift, missing_batch, missing_entry, renamed
from ledgerwatch.engine.detect.checks.catalogue import CHECKS, DAY_TOTAL, OF_BALANCES
from ledgerwatch.engine.detect.describing import LISTED_ACCOUNTS
from ledgerwatch.engine.detect.finding import Awaited, Finding, covers
from ledgerwatch.engine.lines import series_of
from ledgerwatch.engine.published import Alert, Corrected, Severity
from ledgerwatch.wording import counted

_ORDER = {name: place for place, name in enumerate(CHECKS)}
RECURRING, RECURRING_DAYS, MUCH_LARGER = 3, 90, 2.0
"""What a check finds so often for one party in so many days is one item, unless one is far larger."""
SAME_MONEY, SETTLING_DAYS = 0.01, 7
_DRIFT, _MISSING_ENTRY, _RENAMED = drift.CHECK.name, missing_entry.CHECK.name, renamed.CHECK.name


def related(one: Signal, other: Signal) -> bool:
    if not set(one.links).isdisjoint(other.links):
        return True
    if OF_BALANCES & {one.alert.check, other.alert.check}:
        return _is_left_by(one, other) or _is_left_by(other, one)
    if not _overlap(one.alert, other.alert) or set(one.series).isdisjoint(other.series):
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
        return _is_within(balance, error)
    if not error.finding:  # a day's total may show how it began
        sizes = [balance.stake, *(abs(float(item.amount)) for item in own.open_items[:1])]
        return any(abs(error.stake - size) <= EXPLAINS * size for size in sizes)
    if own.check == uncleared.CHECK.name:
        # An error is valued at its whole journal, and one line is left here. What outgrows it is another.
        is_then = (own.open_items[-1].date - other.end).days <= SETTLING_DAYS
        is_batch = (error.finding.absent or error.finding.whole) and is_then
        is_among = is_batch or not set(own.journals).isdisjoint(other.journals)
        return is_among and _is_within(balance, error)
    if own.check == unreversed.CHECK.name and error.finding.absent:
        return set(balance.series) <= set(error.series)
    leeway = EXPLAINS if error.finding.absent else SAME_MONEY
    return abs(error.stake - balance.stake) <= leeway * balance.stake


def _explains(one: Signal, other: Signal) -> bool:
    """Of two that share an account and a day."""
    if one.finding is None:
        return other.finding is None and _takes_with_it(one, other)
    if other.finding is None:
        return one.finding.whole or one.stake >= EXPLAINS * other.stake
    # These two span weeks, and would chain one batch to the next.
    return other.finding.check not in (_DRIFT, _MISSING_ENTRY) and covers(one.finding, other.finding)


def _takes_with_it(run: Signal, other: Signal) -> bool:
    """An account that fell silent takes the other sides of its journals with it."""
    is_fellow = other.series[0] in run.series[1:] and other.alert.start == run.alert.start
    falls_short = 0 <= float(other.alert.actual) / (float(other.alert.expected) or 1) < 1
    return is_fellow and falls_short and _is_within(other, run)


def _is_within(part: Signal, whole: Signal) -> bool:
    return part.stake <= (1 + EXPLAINS) * whole.stake


def recurrences(signal: Signal, alike: Iterable[Signal], standing: Iterable[Finding]) -> list[int]:
    """Links to those of its party's `alike` findings that it is one more of."""
    earlier = [
        other
        for other in alike
        if other.heeded
        and not other.alert.corrected
        and abs((signal.alert.start - other.alert.end).days) <= RECURRING_DAYS
    ]
    if len(earlier) + 1 < RECURRING:
        return []
    # A party's share of a batch is no habit of that party, and would chain one batch to the next.
    batches = [one for one in standing if one.whole and not one.about.get("counterparty")]
    earlier = [other for other in earlier if not is_in_any(other, batches)]
    if len(earlier) + 1 < RECURRING or is_in_any(signal, batches):
        return []
    is_larger = signal.stake >= MUCH_LARGER * max(other.stake for other in earlier)
    return [] if is_larger else [other.links[0] for other in earlier]


def is_in_any(signal: Signal, batches: Sequence[Finding]) -> bool:
    return signal.finding is not None and any(covers(batch, signal.finding) for batch in batches)


def missed_together(standing: Iterable[Finding]) -> dict[int, list[Finding]]:
    """By their link: several parties' missing entries that last came on one day, as in a payment run."""
    runs = defaultdict(list)
    for finding in standing:
        if finding.awaited:
            runs[run_link(finding.awaited)].append(finding)
    parties = {link: {one.about.get("counterparty") for one in run} for link, run in runs.items()}
    return {link: run for link, run in runs.items() if len(parties[link]) >= RECURRING}


def run_link(awaited: Awaited) -> int:
    return key_of("missed together", awaited.after)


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
    if not runs or not first.finding or first.finding.whole or first.finding.check in (_DRIFT, _RENAMED):
        return first.alert
    run = max(runs, key=lambda each: (each.series[0] == first.series[0], each.stake))
    same_way = run.alert.direction == first.alert.direction or run.series[0] != first.series[0]
    if same_way and 2 * first.stake >= run.stake:
        return replace(first.alert, events=run.alert.events, causes=first.alert.causes or run.alert.causes)
    return replace(run.alert, summary=f"{run.alert.summary}. {first.alert.summary}")


def merged(signals: Sequence[Signal]) -> Alert:
    """`signals` are ranked. Those on the same days tell of the same money, so it is counted once."""
    lead = _lead(signals)
    counting, dated = _separate_sums(lead, signals[1:]), _dating(signals)
    accounts = list(dict.fromkeys(series_of(name).account for signal in signals for name in signal.series))
    # That check counts lines, so only a forecast shows the silence of a feed that posts a few a day.
    is_silence = any(signal.silent and signal.alert.alert == lead.alert for signal in signals)
    whole = replace(
        lead,
        check=missing_batch.CHECK.name if is_silence else lead.check,
        start=min(signal.alert.start for signal in dated),
        end=max(signal.alert.end for signal in dated),
        accounts=accounts[:LISTED_ACCOUNTS] if len(accounts) > 1 else [],
        open_items=next((each.alert.open_items for each in signals if each.alert.open_items), []),
        corrected=_correction(signals, counting),
    )
    if lead.check == _RENAMED:
        return _notice(whole, signals)
    return whole if len(counting) == 1 else _added_up(whole, counting)


def _separate_sums(lead: Alert, others: Sequence[Signal]) -> list[Alert]:
    """The lead, and those like it on other days. Two parties' missing entries are apart on one day too."""

    def party_of(alert: Alert) -> str | None:
        return alert.counterparty if alert.check == _MISSING_ENTRY else None

    counting, kind = [lead], (lead.check, lead.direction, lead.currency)
    by_party = defaultdict(list, {party_of(lead): [lead]})
    for alert in (signal.alert for signal in others):
        if alert.check == DAY_TOTAL or (alert.check, alert.direction, alert.currency) != kind:
            continue
        party = party_of(alert)
        rivals = by_party[party] + by_party[None] if party else counting
        if not any(_overlap(alert, rival) for rival in rivals):
            counting.append(alert)
            by_party[party].append(alert)
    return counting


def _overlap(one: Alert, other: Alert) -> bool:
    return one.start <= other.end and other.start <= one.end


def _dating(signals: Sequence[Signal]) -> list[Signal]:
    """Those whose days are the alert's."""
    first = signals[0]
    # Where lines show when it happened, the days on which one was due, or a balance stood, add nothing.
    undated = {_MISSING_ENTRY, *OF_BALANCES} - {first.alert.check}
    dated = [each for each in signals if each.alert.check not in undated]
    if first.finding:
        return dated
    # The accounts that a run takes with it may be flagged for longer.
    return [each for each in dated if each.finding or each.series[0] == first.series[0]]


def _added_up(whole: Alert, counting: Sequence[Alert]) -> Alert:
    amounts = {
        name: str(sum(Decimal(getattr(alert, name)) for alert in counting))
        for name in ("actual", "expected", "lower", "upper", "debits", "credits")
    }
    return replace(
        whole,
        severity=max((alert.severity for alert in counting), key=get_args(Severity).index),
        materiality=round(sum(alert.materiality for alert in counting), 2),
        count=sum(alert.count for alert in counting),
        summary=f"{whole.summary}. The like was found {counted(len(counting) - 1, 'more time')}",
        **amounts,
    )


def _correction(signals: Sequence[Signal], counting: Sequence[Alert]) -> Corrected | None:
    """The last, once every separate sum of money in it has been put right."""
    corrections = [signal.alert.corrected for signal in signals if signal.alert.corrected]
    if not corrections or not all(alert.corrected for alert in counting[1:]):
        return None
    first = signals[0]
    return max(corrections, key=lambda one: one.date) if first.alert.corrected or not first.remedies else None


def _notice(whole: Alert, signals: Sequence[Signal]) -> Alert:
    """A renumbering explains what was found in its own accounts, and no more."""
    notices = [each for each in signals if each.alert.check == _RENAMED]
    explained = {name for each in notices for name in each.series}
    others = [each for each in signals if explained.isdisjoint(each.series)]
    if not others:
        more = f". So it is with {counted(len(notices) - 1, 'other account')}" if len(notices) > 1 else ""
        return replace(whole, summary=whole.summary + more)
    largest = max(others, key=lambda each: each.stake).alert
    summary = f"The chart of accounts seems to have changed. The largest doubt is this. {largest.summary}"
    return replace(
        largest, check=_RENAMED, start=whole.start, end=whole.end, accounts=whole.accounts, summary=summary
    )
