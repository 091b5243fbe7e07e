"""The report's first lines, for a terminal."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from ledgerwatch.database.alerts import id_of
from ledgerwatch.engine.books.rates import Rates
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.published import AlertEvent, Incident, IncidentEvent
from ledgerwatch.report.account_days import unchecked
from ledgerwatch.report.alert_words import Names, amounts, names_in, words
from ledgerwatch.report.findings import Finding, at_stake, findings, latest
from ledgerwatch.report.scores import Scores
from ledgerwatch.wording import counted, printable

SHOWN = 10


def print_findings(
    days: pd.DataFrame,
    events: Sequence[AlertEvent | IncidentEvent],
    scores: Scores | None,
    names: Names | None = None,
    rates: Rates | None = None,
) -> None:
    found, scored = findings(events, rates), int(days["q0.5"].notna().sum())
    alerts = counted(sum(len(finding.alerts) for finding in found), "alert")
    incidents = counted(sum(isinstance(finding.subject, Incident) for finding in found), "incident")
    flagged = int(days["flagged"].sum())
    share = flagged / (scored or 1)
    print(f"\n{alerts} and {incidents}. Flagged {flagged:,} of {scored:,} account-days ({share:.2%}).")
    if unscored := unchecked(days):
        print(f"{counted(unscored, 'account-day')} had no forecast, and went unchecked.")
    if scores:
        print(f"Labels: precision {scores.precision:.2f}, recall {scores.recall:.2f}, F1 {scores.f1:.2f}.")
    if sums := at_stake(found):
        print(printable(f"At stake: {amounts(sums)}."))
    if found:
        print()
    for finding in found[:SHOWN]:
        _print_finding(finding, names or {})
    if len(found) > SHOWN:
        print(f"  and {len(found) - SHOWN:,} more")


def print_news(events: Sequence[AlertEvent | IncidentEvent], plan: Plan) -> None:
    """What opened, with the most money first, and then what late lines or later days changed."""
    opened = {id_of(event.data) for event in events if event.change == "opened"}
    currencies = {event.data.currency or "" for event in events if isinstance(event, AlertEvent)}
    found = findings(
        [event for event in events if id_of(event.data) in opened], Rates(plan.rates, currencies)
    )
    print(f"{counted(len(found), 'new item')}:" if found else "Nothing new.", flush=True)
    names = names_in(plan)
    for finding in found:
        _print_finding(finding, names, f"  [{id_of(finding.subject)}]")
    earlier = Counter(event.change for name, event in latest(events).items() if name not in opened)
    if earlier:
        changes = ", ".join(f"{count:,} {change}" for change, count in sorted(earlier.items()))
        print(f"Earlier alerts: {changes}. `ledgerwatch alerts` lists them.", flush=True)


def _print_finding(finding: Finding, names: Names, suffix: str = "") -> None:
    subject = finding.subject
    told = words(subject, names)
    if isinstance(subject, Incident) and finding.alerts:
        told = replace(told, stake=amounts(finding.stakes), causes=words(finding.alerts[0], names).causes)
    print(printable(f"  {subject.start}  {subject.severity:<8}  {told.headline}{suffix}"), flush=True)
    for detail in replace(told, when="", figures="", why=()).details:
        print(printable(f"{'':24}{detail}"), flush=True)
