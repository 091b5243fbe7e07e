"""A payment run that does not come is one item, however many parties it pays."""

import pandas as pd

from ledgerwatch.engine import state
from ledgerwatch.engine.alerts.signals import Signal
from ledgerwatch.engine.plan import Account, Plan
from tests.checks.ledgers import Watching, books, dates, double_entry, entry


def payment_run(parties):
    """Monthly, until September."""
    days = dates("MS", "2024-07-01", "2025-09-01")
    one = books(*(entry(day, "6600", "1000", 7500) for day in days))
    names = pd.DataFrame({"counterparty": [f"Firm {number}" for number in range(parties)]})
    lines = one.drop(columns="counterparty").merge(names, how="cross")
    return lines.assign(journal=lines["journal"] + lines["counterparty"])


def test_the_work_grows_no_faster_than_the_parties(monkeypatch):
    unpack, read = state.unpack, []

    def counting(packed, kind):
        read[-1] += len(packed) * (kind is Signal)
        return unpack(packed, kind)

    monkeypatch.setattr(state, "unpack", counting)
    for parties in 20, 80:
        read.append(0)
        watching = Watching(books(double_entry(), payment_run(parties)), "2025-10-01").through("2025-10-08")
        (alert,) = watching.alerts
        assert (alert.check, float(alert.expected)) == ("missing-entry", 7500 * parties)
    assert 0 < read[1] < 5 * read[0]


def test_the_rest_stay_one_item_when_one_party_is_paid_and_they_are_reworded():
    watching = Watching(books(double_entry(), payment_run(3)), "2025-10-01").through("2025-10-06")
    (whole,) = watching.alerts
    watching.add(entry("2025-10-07", "6600", "1000", 7500, "Firm 0"))
    watching.plan = Plan(accounts={"6600": Account(name="Rent")})
    (rest,) = watching.through("2025-10-20").alerts
    assert (rest.alert, whole.expected, rest.expected) == (whole.alert, "22500.00", "15000.00")
    assert "in Rent" in rest.summary
