"""Small made-up ledgers, and the alerts that the checks raise on them with no forecasts."""

from datetime import date
from itertools import count

import numpy as np
import pandas as pd
import pyarrow as pa

from ledgerwatch.engine import money
from ledgerwatch.engine.alerts.raising import Raising
from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.lines import ADD, DETAILS, LINE, REVERSE, Lines, series_name
from ledgerwatch.engine.plan import Plan
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.state import State
from ledgerwatch.engine.stored import Counted, Reviewed

FIRST, LAST = "2023-01-01", "2025-12-31"


def dates(freq, first=FIRST, last=LAST):
    return pd.date_range(first, last, freq=freq)


def postings(account, days, amount, noise=0.0, each=1, seed=0, **details):
    """`each` lines a day, of about `amount`."""
    days = pd.DatetimeIndex([days] if isinstance(days, str) else days).repeat(each)
    random = np.random.default_rng([seed, *account.encode()])
    amounts = np.round(amount * np.exp(noise * random.normal(size=len(days))), 2)
    return pd.DataFrame({"account": account, "date": days, "amount": amounts, **details})


def books(*parts):
    return pd.concat(parts, ignore_index=True)


def trading():
    """Two departments' everyday bills, of which the 97th percentile is about 10,000."""
    return books(
        postings("supplies", dates("B"), 3000, 0.6, each=6, department="works", counterparty="Acme"),
        postings("travel", dates("B"), 2000, 0.6, each=6, department="sales", counterparty="Rail"),
    )


def on(lines, account, first, last=None):
    return (lines["account"] == account) & lines["date"].between(first, last or first)


def as_counted(lines, action=ADD):
    rows = np.zeros(len(lines), LINE)
    currencies = lines["currency"].fillna("") if "currency" in lines else [""] * len(lines)
    rows["series"], names = pd.factorize(
        pd.Series(map(series_name, lines["account"], currencies), dtype=object)
    )
    rows["day"], rows["action"] = lines["date"].to_numpy("datetime64[D]").astype(int), action
    rows["amount"] = money.from_int64(np.round(lines["amount"].to_numpy() * 100).astype(np.int64) * 10_000)
    booked = (
        pd.to_datetime(lines["posted_at"]).fillna(lines["date"]) if "posted_at" in lines else lines["date"]
    )
    details = {
        name: pa.array(lines[name].fillna("").tolist(), pa.string()) for name in DETAILS if name in lines
    }
    return Counted(Lines(list(names), rows, details), (booked - lines["date"]).dt.days.to_numpy(np.uint8))


class Watching:
    def __init__(self, lines, first, plan=None):
        self.plan, self.day, self.news, self.saved = plan or Plan(), day_of(first), [], {}
        self._sequence = count(1)
        self._start()
        self.add(lines)

    def add(self, lines, action=ADD):
        self.news += self.raising.add(as_counted(lines, action), self.plan)

    def reverse(self, lines):
        self.add(lines, REVERSE)

    def through(self, last):
        while self.day <= day_of(last):
            self.news += self.raising.close(self.day, [], self.plan)
            self.day += 1
        return self

    def restart(self):
        self.raising.save()
        self.saved = {k: v for k, v in (self.saved | self._state.take_changes()).items() if v is not None}
        self._start()

    def review(self, alert, verdict):
        self.raising.review(Reviewed(next(self._sequence), alert, verdict), self.plan)

    @property
    def alerts(self):
        last = {alert.alert: (change, alert) for change, alert in self.news}
        return sorted((a for change, a in last.values() if change != "withdrawn"), key=lambda a: a.start)

    def _start(self):
        self._state = State(self.saved)
        self.raising = Raising(Rules(), self._state)


def day_of(text):
    return to_day(date.fromisoformat(text))


def raised(lines, first, last, plan=None):
    return Watching(lines, first, plan).through(last).alerts


def told(alerts):
    """Each alert's check, account and days."""
    return [(alert.check, alert.account, f"{alert.start:%m-%d}", f"{alert.end:%m-%d}") for alert in alerts]


def entry(day, debit, credit, amount, party="", journal=None, reference="", **details):
    """A journal of two lines."""
    named = {"journal": journal or f"{day} {debit} {credit} {amount}", "reference": reference}
    lines = pd.DataFrame({"account": [debit, credit], "amount": [amount, -amount], **named, **details})
    return lines.assign(date=pd.Timestamp(day), counterparty=party)


def double_entry():
    """A year and a half of a shop's bills and takings, of which the 97th percentile is about 7,000."""
    days = dates("B", "2024-07-01")
    parts = []
    for debit, credit, amount, party, own_days in (
        ("6000", "2000", 700, "Quill", days),
        ("6100", "2000", 400, "Lantern", days),
        ("1000", "4000", 5000, "Till", days),
        ("6500", "2000", 9000, "Ormond Paper Ltd", days[3::10]),
    ):
        side = postings(debit, own_days, amount, 0.25, counterparty=party)
        side["journal"] = side["reference"] = [f"{party[0]}{7 * number}" for number in range(len(side))]
        parts += [side, side.assign(account=credit, amount=-side["amount"])]
    return books(*parts)
