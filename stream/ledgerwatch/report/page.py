"""The report: one page that needs nothing but a browser."""

import base64
import gzip
import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from datetime import timedelta
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import msgspec
import numpy as np
import pandas as pd

from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.lines import Rejected
from ledgerwatch.engine.published import Alert, AlertEvent, Incident, IncidentEvent
from ledgerwatch.report.account_days import ACTUAL, EXPECTED, FLAGGED, AccountDays
from ledgerwatch.report.charts import Charts
from ledgerwatch.report.findings import Finding, findings, identity, latest, stake, stakes
from ledgerwatch.report.quiet import Swing, kept_quiet
from ledgerwatch.report.scores import score
from ledgerwatch_models.calendar.events import Calendar, Event
from ledgerwatch_models.history import History, Series

SWINGS_SHOWN = 5
REJECTED_SHOWN = 100
_ASSETS = files("ledgerwatch.report") / "assets"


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
) -> Path:
    """Writes report.html in `out_dir`.

    `days` has account, date, amount, q0.02, q0.5, q0.98 and flagged, and may have currency and eventless.
    `history` lets a chart show the days before those. `notes` say what was read and how.
    """
    table, found = AccountDays(days, history), findings(events)
    quiet, charts = kept_quiet(table, calendar), Charts(table, calendar)
    changes = {name: event.change for name, event in latest(events).items()}
    alerts = [alert for finding in found for alert in finding.alerts]
    flagged = table.values[FLAGGED] > 0
    data = {
        "first": table.first,
        "daily": _daily(table, flagged),
        "events": [{"name": event.name, "start": event.start, "end": event.end} for event in calendar.events],
        # Before the findings, so that a long list of those does not use up the exact charts.
        "quiet": [_quiet(event, swings, charts) for event, swings in quiet.items()],
        "findings": [_finding(finding, changes, charts) for finding in found],
    }
    unscored = np.isnan(table.values[EXPECTED])
    script = "\n".join(
        (_ASSETS / name).read_text("utf-8") for name in ("text.js", "chart.js", "cards.js", "page.js")
    )
    templates = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    templates.filters |= {"count": "{:,}".format, "money": "{:,.2f}".format, "share": "{:.1%}".format}
    page = templates.from_string((_ASSETS / "page.html").read_text("utf-8")).render(
        title=title,
        notes=notes,
        first=table.first,
        last=table.last,
        accounts=len({series.account for series in table.series}),
        findings=found,
        alerts=len(alerts),
        incidents=sum(isinstance(finding.subject, Incident) for finding in found),
        major=sum(alert.severity == "major" for alert in alerts),
        stakes=stakes(alerts),
        flagged=int(flagged.sum()),
        scored=int((~unscored).sum()),
        unscored=int((unscored & ~np.isnan(table.values[ACTUAL])).sum()),
        quiet_days=sum(swing.days for swings in quiet.values() for swing in swings),
        quiet_events=len(quiet),
        has_events=bool(calendar.events),
        scores=None if labels is None else score(days, labels),
        rejected=rejected[:REJECTED_SHOWN],
        left_out=len(rejected),
        style=(_ASSETS / "page.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=base64.b64encode(gzip.compress(msgspec.json.encode(data), 6, mtime=0)).decode(),
    )
    out_dir.mkdir(parents=True, exist_ok=True)
    path = out_dir / "report.html"
    path.write_text(page, "utf-8", newline="\n")
    return path


def _daily(table: AccountDays, flagged: np.ndarray) -> list[int]:
    """How many series were flagged on each day."""
    if not table.first or not table.last:
        return []
    length = (table.last + timedelta(1) - table.first).days
    return list(np.bincount(table.days[flagged] - to_day(table.first), minlength=length).tolist())


def _finding(finding: Finding, changes: dict[str, str], charts: Charts) -> dict[str, Any]:
    def described(alert: Alert) -> dict[str, Any]:
        chart = charts.around(Series(alert.account, alert.currency or ""), alert.start, alert.end)
        more = {"stake": stake(alert), "open": changes[alert.alert] != "closed", "chart": chart}
        return dict(msgspec.to_builtins(alert)) | more

    incident = None
    if isinstance(subject := finding.subject, Incident):
        incident = {
            name: getattr(subject, name)
            for name in ("incident", "start", "end", "severity", "count", "summary")
        }
        incident |= {"stakes": finding.stakes, "open": changes[identity(subject)] != "closed"}
    return {"incident": incident, "alerts": list(map(described, finding.alerts))}


def _quiet(event: Event, swings: list[Swing], charts: Charts) -> dict[str, Any]:
    amounts: dict[str, float] = {}
    for swing in swings:
        amounts[swing.series.currency] = amounts.get(swing.series.currency, 0) + swing.amount
    shown = [
        asdict(swing)
        | swing.series._asdict()
        | {"chart": charts.around(swing.series, swing.start, swing.end)}
        for swing in swings[:SWINGS_SHOWN]
    ]
    about = {"name": event.name, "start": event.start, "end": event.end, "amounts": amounts}
    return about | {"accounts": len(swings), "days": sum(swing.days for swing in swings), "swings": shown}
