"""The report: one page that needs nothing but a browser."""

import base64
import gzip
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from ledgerwatch.database.alerts import id_of
from ledgerwatch.engine.books.rates import Rates
from ledgerwatch.engine.books.worth import weights
from ledgerwatch.engine.lines import Rejected
from ledgerwatch.engine.published import Alert, AlertEvent, Incident, IncidentEvent
from ledgerwatch.engine.stored import Coverage
from ledgerwatch.report import alert_words, phrases
from ledgerwatch.report.account_days import EXPECTED, FLAGGED, AccountDays, unchecked
from ledgerwatch.report.coverage import outcomes
from ledgerwatch.report.embedded_days import REASONS, embedded_days
from ledgerwatch.report.findings import Finding, at_stake, findings, latest
from ledgerwatch.report.quiet import Swing, kept_quiet
from ledgerwatch.report.scores import score
from ledgerwatch.report.standalone import write_page
from ledgerwatch_models.calendar.events import Calendar, Event
from ledgerwatch_models.history import History, Series

REJECTED_SHOWN = 100
_SCRIPTS = ("data.js", "search.js", "cards.js", "accounts.js", "export.js", "page.js")


def write_report(
    out_dir: Path,
    days: pd.DataFrame,
    events: Sequence[AlertEvent | IncidentEvent],
    calendar: Calendar,
    *,
    title: str = "Ledger review",
    notes: Sequence[str] = (),
    labels: pd.DataFrame | None = None,
    rejected: Sequence[Rejected] = (),
    history: History | None = None,
    names: Mapping[str, str] | None = None,
    rates: Rates | None = None,
    closing: Mapping[Series, float] | None = None,
    coverage: Sequence[Coverage] = (),
) -> Path:
    """Writes report.html in `out_dir`.

    `days` has the columns that `AccountDays` reads. `history` lets a chart show the days before those.
    `notes` say what was read and how, and `names` what accounts are called. `closing` has the year-end
    closing entries of these days, which totals leave out.
    """
    table, found = AccountDays(days, history), findings(events, rates)
    quiet, alerts = kept_quiet(table, calendar), [alert for finding in found for alert in finding.alerts]
    swings = [swing for own in quiet.values() for swing in own]
    stretches = embedded_days(table, calendar, alerts, (swing.series for swing in swings))
    every = sorted({*table.series, *stretches, *map(Alert.series, alerts)})
    still_open = {name for name, event in latest(events).items() if event.change != "closed"}
    checks = [phrases.check_of(name) for name in sorted({alert.check for alert in alerts})]
    data = {
        "first": table.first,
        "series": [[*series, stretches.get(series, []), (closing or {}).get(series, 0)] for series in every],
        "names": dict(names or {}),
        "worth": weights((alert.currency or "" for alert in alerts), rates),
        "reasons": REASONS,
        "events": [[event.name, event.start, event.end] for event in calendar.events],
        "checks": {check.name: {"title": check.title, "description": check.description} for check in checks},
        "findings": [_finding(finding, still_open, names or {}) for finding in found],
        "quiet": [_quiet(event, own) for event, own in quiet.items()],
    }
    write_page(
        path := out_dir / "report.html",
        "page.html",
        _SCRIPTS,
        title=title,
        notes=notes,
        period=table.first and table.last and phrases.period(table.first, table.last),
        accounts=len({series.account for series in table.series}),
        findings=found,
        alerts=len(alerts),
        incidents=sum(isinstance(finding.subject, Incident) for finding in found),
        major=sum(alert.severity == "major" for alert in alerts),
        stakes=at_stake(found),
        names=names or {},
        outcomes=outcomes(coverage),
        closed=bool(closing),
        flagged=int((table.values[FLAGGED] > 0).sum()),
        scored=int(np.isfinite(table.values[EXPECTED]).sum()),
        unscored=unchecked(days),
        quiet_days=sum(swing.days for swing in swings),
        quiet_events=len(quiet),
        has_events=bool(calendar.events),
        scores=None if labels is None else score(days, labels),
        rejected=rejected[:REJECTED_SHOWN],
        left_out=len(rejected),
        data=base64.b64encode(gzip.compress(msgspec.json.encode(data), 6, mtime=0)).decode(),
    )
    return path


def _finding(finding: Finding, still_open: set[str], names: Mapping[str, str]) -> dict[str, Any]:
    subject, incident = finding.subject, None
    if isinstance(subject, Incident):
        incident = {
            "incident": subject.incident,
            "severity": subject.severity,
            "count": subject.count,
            "summary": subject.summary,
            "entity": subject.entity,
            "advice": alert_words.words(subject, names).advice,
            "period": phrases.period(subject.start, subject.end),
            "stakes": finding.stakes,
            "open": id_of(subject) in still_open,
        }
    return {"incident": incident, "alerts": [_alert(alert, still_open, names) for alert in finding.alerts]}


def _alert(alert: Alert, still_open: set[str], names: Mapping[str, str]) -> dict[str, Any]:
    told = alert_words.words(alert, names)
    worded = {
        "check": phrases.check_of(alert.check).name,
        "finding": told.headline,
        "notes": [text for text in (told.journals, told.correction, told.figures) if text],
        "why": told.why,
        "advice": "" if alert.corrected else told.advice,
        "charted": alert_words.has_chart(alert),
        "period": phrases.period(alert.start, alert.end),
        "causes": [phrases.cause(cause) for cause in alert_words.telling_causes(alert)],
        "caveats": phrases.caveats(alert),
        "stake": phrases.stake(alert),
        "open": alert.alert in still_open,
    }
    return dict(msgspec.to_builtins(alert)) | worded


def _quiet(event: Event, swings: list[Swing]) -> dict[str, Any]:
    amounts: dict[str, float] = defaultdict(float)
    for swing in swings:
        amounts[swing.series.currency] += swing.amount
    return {
        "name": event.name,
        "period": phrases.period(event.start, event.end),
        "amounts": amounts,
        "days": sum(swing.days for swing in swings),
        "swings": [
            swing.series._asdict() | {"start": swing.start, "end": swing.end, "stake": round(swing.amount, 2)}
            for swing in swings
        ],
    }
