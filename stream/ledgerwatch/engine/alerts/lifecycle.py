"""Turns findings into the events of alerts."""

from collections.abc import Sequence

from ledgerwatch.engine.messages import Finding
from ledgerwatch.engine.published import AlertEvent
from ledgerwatch.engine.rules import Rules


def alert_events(findings: Sequence[Finding], rules: Rules) -> list[AlertEvent]:
    return [
        AlertEvent(
            id=f"{finding.alert.alert}-{finding.alert.revision}",
            source=rules.source,
            type=f"ledgerwatch.alert.{finding.change}",
            subject=finding.alert.account,
            time=rules.days.end_text(finding.day),
            data=finding.alert,
        )
        for finding in findings
    ]
