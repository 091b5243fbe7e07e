"""Small alerts and days, with amounts that can be checked by eye."""

from datetime import date

import pandas as pd

from ledgerwatch.engine.published import Alert, AlertEvent, Incident, IncidentEvent
from ledgerwatch_models.calendar.events import Calendar, Event

DAY = date(2025, 11, 12)
SALE = Event("Big <Sale>", date(2025, 11, 28), date(2025, 11, 28), "promotion")
CALENDAR = Calendar((SALE,))
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def alert(account, actual, change="closed", revision=1, **fields):
    data = {
        **{"alert": f"id-{account}", "revision": revision, "account": account, "start": DAY, "end": DAY},
        **{"direction": "above", "severity": "minor", "materiality": 1.0, "events": [], "largest": []},
        **{"actual": str(actual), "expected": "100.00", "lower": "90.00", "upper": "110.00"},
        **{"summary": f"{account} was odd", "count": 1, "debits": str(actual), "credits": "0.00"},
    }
    kind = f"ledgerwatch.alert.{change}"
    return AlertEvent(id="", type=kind, subject=account, time="", data=Alert(**data | fields))


def incident(accounts, change="closed", count=None):
    data = Incident(
        **{
            "incident": "inc-1",
            "revision": 1,
            "start": DAY,
            "end": DAY,
            "severity": "major",
            "silent": False,
        },
        **{
            "count": count or len(accounts),
            "alerts": [f"id-{name}" for name in accounts],
            "accounts": accounts,
        },
        summary="They broke together",
    )
    return IncidentEvent(id="", type=f"ledgerwatch.incident.{change}", subject="", time="", data=data)


def days(accounts, events=()):
    """November at 100 a day. The sale is expected to triple it, and does."""
    keys = pd.MultiIndex.from_product(
        [accounts, pd.date_range("2025-11-01", "2025-11-30")], names=["account", "date"]
    )
    frame = pd.DataFrame(
        {"amount": 100.0, "q0.02": 90.0, "q0.5": 100.0, "q0.98": 110.0, "eventless": 100.0, "flagged": 0},
        keys,
    )
    frame = frame.assign(rule="inside-band", fallback=False)
    frame.loc[keys.get_level_values("date") == str(SALE.start), ["amount", "q0.02", "q0.5", "q0.98"]] += 200
    for event in events:
        if isinstance(event, AlertEvent):
            frame.loc[(event.data.account, str(event.data.start)), ["amount", "flagged", "rule"]] = (
                float(event.data.actual),
                1,
                "lone-day",
            )
    return frame.reset_index()


def titles(page):
    return page.locator("#review h3")
