"""Notifications as the group stage writes them."""

from datetime import UTC, date, datetime, timedelta

from ledgerwatch.engine.published import Alert, AlertEvent, Incident, IncidentEvent, Largest

TODAY = date(2025, 12, 3)
NOW = int(datetime(2025, 12, 3, 9, tzinfo=UTC).timestamp()) * 1000
MINUTE, DAY = 60_000, 86_400_000


def _envelope(kind, change, subject, closed):
    time = f"{closed + timedelta(1)}T00:00:00Z"
    return {"id": f"{subject}-1", "type": f"ledgerwatch.{kind}.{change}", "subject": subject, "time": time}


def alert(change, ago=1, *, closed_ago=1, today=TODAY, **fields):
    """Abnormal `ago` days before today, and told at the close of the day `closed_ago` days before it."""
    day = today - timedelta(ago)
    defaults = {
        "alert": "9f2c41d07b6e",
        "revision": 1,
        "account": "1010-cash",
        "start": day,
        "end": day,
        "direction": "below",
        "severity": "minor",
        "actual": "1200.00",
        "expected": "184000.00",
        "lower": "121000.00",
        "upper": "262000.00",
        "materiality": 2.9,
        "events": ["Black Friday"],
        "summary": "1010-cash was 99% below the 184,000.00 expected",
        "count": 3,
        "debits": "1500.00",
        "credits": "300.00",
        "largest": [Largest("t-7", "1100.00"), Largest("", "400.00")],
    }
    data = Alert(**defaults | fields)
    return AlertEvent(**_envelope("alert", change, data.account, today - timedelta(closed_ago)), data=data)


def incident(change, count):
    day, accounts = TODAY - timedelta(1), [f"a{number}" for number in range(min(count, 1000))]
    data = Incident(
        incident="0c1d",
        revision=1,
        start=day,
        end=day,
        severity="major",
        silent=True,
        count=count,
        alerts=accounts,
        accounts=accounts,
        summary="The feed was silent",
    )
    return IncidentEvent(**_envelope("incident", change, "0c1d", day), data=data)
