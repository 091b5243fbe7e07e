"""The one wording of an alert, for the terminal, the app, the report, the workbook and notifications."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from ledgerwatch.engine.detect.checks.catalogue import DAY_TOTAL
from ledgerwatch.engine.detect.totals.describe import sentence
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.published import Alert, Cause, Incident
from ledgerwatch.report import phrases
from ledgerwatch.wording import counted, side_of, sum_of

Names = Mapping[str, str]
"""What accounts are called, by code. One that has no name goes by its code."""

SHOWN = 3
"""Of an alert's causes and reasons, and of an incident's accounts."""
_SEEN_IN_TOTALS = {DAY_TOTAL, "drift", "turnover", "renamed", "flipped-sign", "slipped-decimal"}
_SEEN_IN_TOTALS |= {"missing-batch", "repeated-batch", "missing-entry"}
_INCIDENT_ADVICE = "Look for one cause, such as a batch that is missing or was posted twice."
_SILENT_FEED_ADVICE = "No transactions were arriving: check the feed before the accounts."
# Before sentences had sides and currencies: `4010 (USD) was -54.94 against the -474.95 expected during ...`.
_SIGNED_TOTAL = re.compile(r".* was \S+ (?:against|above|below) the \S+ expected(?: over \d+ days,?)?([^.]*)")
_BEFORE_AN_ACCOUNT = re.compile(r"^|\. | (?:in|through|go to|proportion to|on as) ")
_GOES_ON = re.compile(r"[\w-]|[.,]\d")
_SIGNED_AMOUNT = re.compile(r"(?<= )-([\d,]+\.\d\d)\b")


@dataclass(frozen=True)
class Words:
    """Plain text that holds the ledger's own, so escape it for wherever it goes. Any part may be empty."""

    title: str
    """The kind of error, such as `Duplicate`."""
    headline: str
    """It stands alone."""
    place: str
    """Such as `Office rent (6100), UK Ltd`."""
    when: str
    stake: str
    """Such as `GBP 40,000.00`. An incident's is its alerts': see `Finding.stakes`."""
    advice: str
    """What to check next."""
    journals: str = ""
    """Such as `Journals 5448 and 5512`."""
    figures: str = ""
    """The normal range, where a forecast was the judge."""
    causes: tuple[str, ...] = ()
    """Those that add to the headline."""
    why: tuple[str, ...] = ()
    correction: str = ""

    @property
    def details(self) -> list[str]:
        """What goes under the headline, as sentences."""
        facts = [self.place, self.when, self.stake and f"{self.stake} at stake", self.journals]
        said = [
            ". ".join(filter(None, facts)),
            self.correction,
            self.figures,
            self.causes and f"Likely: {'; '.join(self.causes)}",
            self.why and f"Why: {'; '.join(self.why)}",
            self.advice and not self.correction and f"Next: {self.advice}",
        ]
        return [f"{str(text).removesuffix('.')}." for text in said if text]


def words(subject: Alert | Incident, names: Names) -> Words:
    if isinstance(subject, Incident):
        return _of_incident(subject, names)
    alert, check = subject, phrases.check_of(subject.check)
    spoke_for = [reason.words for reason in alert.why if reason.weight > 0]
    return Words(
        title=check.title,
        headline=headline(alert, names),
        place=", ".join(filter(None, [account(alert.account, names), alert.entity])),
        when=phrases.period(alert.start, alert.end),
        stake=sum_of(phrases.stake(alert), alert.currency),
        advice=check.advice,
        journals=_journals(alert.journals),
        figures=_normal_range(alert),
        causes=tuple(map(phrases.cause, telling_causes(alert)[:SHOWN])),
        why=tuple(spoke_for[:SHOWN]),
        correction=_correction(alert),
    )


def headline(alert: Alert, names: Names) -> str:
    """Its summary, with the accounts as they are now called. An earlier release's is put in today's words."""
    text = alert.summary
    if (alert.check or DAY_TOTAL) == DAY_TOTAL and (signed := _SIGNED_TOTAL.match(text)):
        text = sentence(alert, signed[1].strip(" ,")) + text[signed.end() :]
    text = _SIGNED_AMOUNT.sub(lambda found: f"{alert.currency or ''} {found[1]} credit".lstrip(), text)
    for code in dict.fromkeys([alert.account, *alert.accounts[:SHOWN]]):
        if (name := names.get(code)) and name not in text:
            text = _renamed(text, code, name, alert.currency)
    return text


def names_in(plan: Plan) -> Names:
    return {code: account.name for code, account in plan.accounts.items() if account.name}


def account(code: str, names: Names) -> str:
    name = names.get(code)
    return f"{name} ({code})" if name and name not in code else code


def has_chart(alert: Alert) -> bool:
    """Whether daily totals say anything of it. Of a duplicate or a balance, they do not."""
    return (alert.check or DAY_TOTAL) in _SEEN_IN_TOTALS


def telling_causes(alert: Alert) -> list[Cause]:
    """Without what the headline has said: the party that it names, or its own figures over again."""
    named = any(re.search(rf"(?<!\w){re.escape(one.value)}(?!\w)", alert.summary) for one in alert.causes[:1])
    if named and (alert.check or DAY_TOTAL) != DAY_TOTAL:
        return []
    whole = _in_units(alert.actual, alert.expected)
    return [
        one
        for one in alert.causes
        if one.dimension == "counterparty" or _in_units(one.actual, one.expected) != whole
    ]


def amounts(by_currency: Mapping[str, Decimal | float]) -> str:
    """Such as `GBP 61,400 and EUR 900`."""
    return in_a_row([f"{code} {phrases.rounded(amount)}".lstrip() for code, amount in by_currency.items()])


def in_a_row(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def accounts_of(subjects: Iterable[Alert | Incident]) -> set[str]:
    """Those whose names `words` may use."""
    codes: set[str] = set()
    for one in subjects:
        codes.update(one.accounts[:SHOWN], [one.account] if isinstance(one, Alert) else [])
    return codes


def _of_incident(incident: Incident, names: Names) -> Words:
    listed = [names.get(code, code) for code in incident.accounts[:SHOWN]]
    if (more := incident.count - len(listed)) > 0:
        listed.append(counted(more, "other"))
    return Words(
        title="Incident",
        headline=incident.summary,
        place=", ".join(filter(None, [in_a_row(listed), incident.entity])),
        when=phrases.period(incident.start, incident.end),
        stake="",
        advice=_SILENT_FEED_ADVICE if incident.silent else _INCIDENT_ADVICE,
    )


def _renamed(text: str, code: str, name: str, currency: str | None) -> str:
    """Only where a sentence has an account, since a code may also be a day of the month or an amount."""
    for place in (found.end() for found in _BEFORE_AN_ACCOUNT.finditer(text)):
        rest = text[place:].removeprefix(code).removeprefix(f" ({currency})")
        if text.startswith(code, place) and not _GOES_ON.match(rest):
            return text[:place] + name + rest
    return text


def _normal_range(alert: Alert) -> str:
    if not has_chart(alert) or Decimal(alert.lower) == Decimal(alert.upper):
        return ""
    edges = sorted((alert.lower, alert.upper), key=lambda edge: abs(Decimal(edge)))
    (near, near_side), (far, far_side) = ((phrases.rounded(abs(Decimal(one))), side_of(one)) for one in edges)
    if near_side == far_side or not Decimal(edges[0]):
        return f"A {far_side} of {near} to {far} would be normal"
    return f"Anything from a {near_side} of {near} to a {far_side} of {far} would be normal"


def _in_units(*figures: str) -> list[int]:
    return [round(Decimal(figure)) for figure in figures]


def _journals(journals: Sequence[str]) -> str:
    return f"Journal{'s' * (len(journals) > 1)} {in_a_row(journals)}" if journals else ""


def _correction(alert: Alert) -> str:
    if not alert.corrected:
        return ""
    journal = f", in journal {alert.corrected.journal}" if alert.corrected.journal else ""
    return f"Corrected on {phrases.day(alert.corrected.date)}{journal}"
