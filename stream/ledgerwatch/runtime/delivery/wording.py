"""The labels that route an alert, and the annotations that people read."""

import shlex
from decimal import Decimal

import msgspec

from ledgerwatch.engine.published import Alert, FlowWarning, Incident
from ledgerwatch.report import phrases

_NAMED_ACCOUNTS = 10
_NAMED_CAUSES = 3
_STATES = {
    "open": "It is still open.",
    "closed": "It has ended.",
    "withdrawn": "Late data has withdrawn it.",
    "reviewed": "It has been reviewed.",
}


def shortened(incident: Incident) -> Incident:
    return msgspec.structs.replace(incident, alerts=[], accounts=incident.accounts[:_NAMED_ACCOUNTS])


def page(subject: Alert | Incident | FlowWarning) -> str:
    """Its path in the review app."""
    if isinstance(subject, FlowWarning):
        return f"/warnings/{subject.warning}"
    return f"/alerts/{subject.alert if isinstance(subject, Alert) else subject.incident}"


def labels(subject: Alert | Incident | FlowWarning, ledger: str) -> dict[str, str]:
    common = {"ledger": ledger, "severity": subject.severity}
    if isinstance(subject, Incident):
        return {"alertname": "LedgerIncident", "id": subject.incident, **common}
    own = {"account": subject.account, "currency": subject.currency, "owner": subject.owner}
    given = {name: value for name, value in own.items() if value}
    if isinstance(subject, FlowWarning):
        return {
            "alertname": "LedgerWarning",
            "id": subject.warning,
            "day": str(subject.date),
            **common,
            **given,
        }
    return {"alertname": "LedgerAlert", "id": subject.alert, **common, **given}


def annotations(subject: Alert | Incident | FlowWarning, state: str, link: str) -> dict[str, str]:
    if isinstance(subject, FlowWarning):
        description = "\n".join(
            [phrases.warning_state(subject), phrases.day_so_far(subject), f"Chart: {link}"]
        )
        return {"summary": subject.summary, "state": state, "link": link, "description": description}
    days = str(subject.start) if subject.start == subject.end else f"{subject.start} to {subject.end}"
    common = {"summary": subject.summary, "days": days, "state": state, "current_severity": subject.severity}
    common["link"], closing = link, f"Review: {link}"
    opening = f"Abnormal: {days}. {_STATES[state]}"
    if isinstance(subject, Incident):
        return common | {"description": "\n".join([opening, *_incident_lines(subject), closing])}
    figures = {name: getattr(subject, name) for name in ("actual", "expected", "lower", "upper")}
    return common | figures | {"description": "\n".join([opening, *_alert_lines(subject), closing])}


def _alert_lines(alert: Alert) -> list[str]:
    unit = f" {alert.currency}" if alert.currency else ""
    largest = (
        f"{_money(line.amount)} ({line.id})" if line.id else _money(line.amount) for line in alert.largest
    )
    lists = {
        "Likely causes": phrases.causes(alert.causes[:_NAMED_CAUSES]),
        "Largest lines": "; ".join(largest),
        "Events in play": ", ".join(alert.events),
    }
    account = ["--"] * alert.account.startswith("-") + [alert.account]
    return [
        f"Actual {_money(alert.actual)}{unit}, expected {_money(alert.expected)} "
        f"(normal from {_money(alert.lower)} to {_money(alert.upper)}).",
        f"Lines: {alert.count:,}. Debits: {_money(alert.debits)}. Credits: {_money(alert.credits)}.",
        *(f"{title}: {text}." for title, text in lists.items() if text),
        "Why: " + shlex.join(["ledgerwatch", "explain", *account, str(alert.end)]),
    ]


def _incident_lines(incident: Incident) -> list[str]:
    unnamed = incident.count - len(incident.accounts)
    return [
        *["No transactions were arriving: check the feed before the accounts."] * incident.silent,
        f"Accounts: {', '.join(incident.accounts)}{f' and {unnamed:,} more' if unnamed > 0 else ''}.",
        f"Report: ledgerwatch report --since {incident.start} --out review",
    ]


def _money(amount: str) -> str:
    return f"{Decimal(amount):,f}"
