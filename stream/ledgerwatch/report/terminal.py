"""The report's first lines, for a terminal."""

from collections.abc import Sequence

import pandas as pd

from ledgerwatch.engine.published import AlertEvent, Incident, IncidentEvent
from ledgerwatch.report import phrases
from ledgerwatch.report.findings import findings
from ledgerwatch.report.scores import Scores
from ledgerwatch.wording import counted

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
    if unscored := len(days) - scored:
        print(f"{counted(unscored, 'account-day')} had no forecast, and went unchecked.")
    if scores:
        print(f"Labels: precision {scores.precision:.2f}, recall {scores.recall:.2f}, F1 {scores.f1:.2f}.")
    if found:
        print()
    for finding in found[:SHOWN]:
        print(f"  {finding.subject.start}  {finding.subject.severity:<8}  {finding.subject.summary}")
        if causes := [cause for alert in finding.alerts[:1] for cause in alert.causes[:CAUSES_SHOWN]]:
            print(f"{'':24}Likely: {phrases.causes(causes)}.")
    if len(found) > SHOWN:
        print(f"  and {len(found) - SHOWN:,} more")
