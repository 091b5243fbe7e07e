"""Which of a day's alerts and incidents a warning has become."""

from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.published import Alert, AlertEvent, FlowWarning, Incident, IncidentEvent


def falls_short(alert: Alert) -> bool:
    """Fewer lines bring a total nearer to zero, whichever its side."""
    return abs(float(alert.actual)) < abs(float(alert.expected))


def heir(warning: FlowWarning, day: int, notified: list[AlertEvent | IncidentEvent]) -> str | None:
    """The id of the first that tells of the same thing, incidents before alerts."""
    news = [
        one.data for one in notified if one.change in ("opened", "updated") and to_day(one.data.end) >= day
    ]
    accounts = {warning.account, *warning.accounts}
    for incident in (one for one in news if isinstance(one, Incident)):
        if (incident.silent and warning.kind != "surged") or accounts.intersection(incident.accounts):
            return incident.incident
    for alert in (one for one in news if isinstance(one, Alert)):
        blames_source = any((one.dimension, one.value) == ("source", warning.source) for one in alert.causes)
        alike = falls_short(alert) == (warning.kind != "surged")
        if alike and (blames_source or accounts.intersection([alert.account, *alert.accounts])):
            return alert.alert
    return None
