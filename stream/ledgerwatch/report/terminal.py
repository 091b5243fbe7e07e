"""The report's first lines, for a terminal."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from ledgerwatch.engine.published import AlertEvent, Incident, IncidentEvent
from ledgerwatch.report import phrases
from ledgerwatch.report.account_days import unchecked
from ledgerwatch.report.findings import Finding, findings, identity, latest
from ledgerwatch.report.scores import Scores
from ledgerwatch.wording import counted, printable

SHOWN = 10
CAUSES_SHOWN = 2


def print_findings(
    days: pd.DataFrame, events: Sequence[AlertEvent | IncidentEvent], scores: Scores | None
) -> None:
    found, scored = findings(events), int(days["q0.5"].notna().sum())
    alerts = counted(sum(len(finding.alerts) for finding in found), "alert")
    incidents = counted(sum(isinstance(finding.subject, Incident) for finding in found), "incident")
    flagged = int(days["flagged"].sum())
    share = flagged / (scored or 1)
    print(f"\n{alerts} and {incidents}. Flagged {flagged:,} of {scored:,} account-days ({share:.2%}).")
    if unscored := unchecked(days):
        print(f"{counted(unscored, 'account-day')} had no forecast, and went unchecked.")
    if scores:
        print(f"Labels: precision {scores.precision:.2f}, recall {scores.recall:.2f}, F1 {scores.f1:.2f}.")
    if found:
        print()
    for finding in found[:SHOWN]:
        _print_finding(finding)
    if len(found) > SHOWN:
        print(f"  and {len(found) - SHOWN:,} more")


def print_news(events: Sequence[AlertEvent | IncidentEvent]) -> None:
    """What opened, with the most money first, and then what late lines or later days changed."""
    opened = {identity(event.data) for event in events if event.change == "opened"}
    found = findings([event for event in events if identity(event.data) in opened])
    print(f"{counted(len(found), 'new item')}:" if found else "Nothing new.", flush=True)
    for finding in found:
        subject = finding.subject
        _print_finding(finding, f"  [{subject.incident if isinstance(subject, Incident) else subject.alert}]")
    earlier = Counter(event.change for name, event in latest(events).items() if name not in opened)
    if earlier:
        changes = ", ".join(f"{count:,} {change}" for change, count in sorted(earlier.items()))
        print(f"Earlier alerts: {changes}. `ledgerwatch alerts` lists them.", flush=True)


def _print_finding(finding: Finding, suffix: str = "") -> None:
    subject = finding.subject
    print(printable(f"  {subject.start}  {subject.severity:<8}  {subject.summary}{suffix}"), flush=True)
    if causes := [cause for alert in finding.alerts[:1] for cause in alert.causes[:CAUSES_SHOWN]]:
        print(printable(f"{'':24}Likely: {phrases.causes(causes)}."), flush=True)
