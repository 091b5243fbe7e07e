"""Records for the database, written out by hand."""

from datetime import date
from decimal import Decimal

import numpy as np
import pyarrow as pa

from ledgerwatch.database import lines, series, totals
from ledgerwatch.engine import money
from ledgerwatch.engine.days import to_date, to_day
from ledgerwatch.engine.detect.totals.band import BAND, THRESHOLDS, Rule
from ledgerwatch.engine.lines import ADD, LINE, Lines
from ledgerwatch.engine.messages import Forecasts, Note
from ledgerwatch.engine.published import Alert, AlertEvent, Incident, IncidentEvent
from ledgerwatch.engine.stored import STATUSES, TOTAL, Announced, Counted, DayTotals

DAY = to_day(date(2025, 3, 10))


def limbs(amount):
    return divmod(int(Decimal(amount).scaleb(6)), 10**12)


def line(account, amount, day=DAY, action=ADD, id="", **details):
    return {"name": account, "amount": amount, "day": day, "action": action, "id": id, "details": details}


def counted(*given):
    names, rows = list(dict.fromkeys(one["name"] for one in given)), np.zeros(len(given), LINE)
    for row, one in zip(rows, given, strict=True):
        row["series"], row["amount"] = names.index(one["name"]), limbs(one["amount"])
        row["day"], row["action"], row["id"] = one["day"], one["action"], one["id"].encode()
    columns = dict.fromkeys(name for one in given for name in one["details"])
    details = {name: pa.array([one["details"].get(name, "") for one in given]) for name in columns}
    return Counted(Lines(names, rows, details), np.zeros(len(given), np.uint8))


def total(account, debits, credits="0", day=DAY, revision=1, expected=None, events=(), **more):
    """Scored if it has `expected`, in a band of a tenth either way."""
    rows = np.zeros(1, TOTAL)
    rows["debits"], rows["credits"] = limbs(debits), limbs(-Decimal(credits))
    rows["count"], rows["revision"] = 1, revision
    if expected is not None:
        rows["status"], rows["scale"] = STATUSES.index("scored"), expected
        rows["lower"], rows["upper"] = 0.9 * expected, 1.1 * expected
        rows["expected"] = rows["eventless"] = expected
        rows["thresholds"]["breach"] = 1.9
        rows["rule"] = Rule.LONE_DAY if more.get("flagged") else Rule.INSIDE_BAND
    for name, value in more.items():
        rows[name] = value
    return DayTotals(day, [account], rows, [Note(events)])


def forecast(account, start, expected):
    bands = np.zeros((1, len(expected)), BAND)
    bands["lower"], bands["expected"], bands["upper"] = np.outer([0.5, 1, 2], expected)[:, None]
    noted = np.zeros(bands.shape, np.uint16)
    return Forecasts([account], start, bands, np.zeros(1, THRESHOLDS), [(0, 0)], [0], [Note()], noted)


def _event(kind, name, revision, change, day):
    when = f"{to_date(day + revision)}T00:00:00Z"
    return {"id": f"{name}/{revision}", "type": f"ledgerwatch.{kind}.{change}", "subject": name, "time": when}


def alert(name, account="rent", revision=1, change="opened", day=DAY, within=None, **more):
    figures = {"actual": "900.00", "expected": "100.00", "lower": "90.00", "upper": "110.00"}
    figures |= {"count": 1, "debits": "900.00", "credits": "0.00", "materiality": 8.0}
    about = {"start": to_date(day), "end": to_date(day), "direction": "above", "severity": "major"}
    about |= {"events": [], "largest": [], "summary": f"{account} was high."}
    data = Alert(alert=name, revision=revision, account=account, **(figures | about | more))
    return Announced(AlertEvent(**_event("alert", name, revision, change, day), data=data), within=within)


def incident(name, alerts, accounts, revision=1, change="opened", day=DAY):
    about = {"start": to_date(day), "end": to_date(day), "severity": "major", "silent": False}
    about |= {"count": len(alerts), "alerts": alerts, "accounts": accounts, "summary": "Many broke."}
    data = Incident(incident=name, revision=revision, **about)
    return Announced(incident=IncidentEvent(**_event("incident", name, revision, change, day), data=data))


def totals_of(database, account):
    with database.reading() as connection:
        (number,) = series.of_account(connection, account)
        return totals.of_series(connection, number, 0, DAY + 10_000)


def lines_of(database, account, first=0, last=DAY + 10_000):
    with database.reading() as connection:
        (number,) = series.of_account(connection, account)
        return lines.of_series(connection, number, first, last)


def amounts(found):
    return [money.text(amount) for amount in money.to_ints(found.rows["amount"])]
