from collections import Counter
from datetime import date

import numpy as np
import pandas as pd
import pytest

from ledgerwatch_models.calendar.events import Event
from ledgerwatch_models.errors import InputError
from ledgerwatch_models.simulator.anomalies import Plant
from ledgerwatch_models.simulator.event_set import acting_like
from ledgerwatch_models.simulator.ledger import simulate

YEAR = range(2025, 2026)


@pytest.fixture(scope="module")
def ledger():
    return simulate(300, seed=5)


def planted(account, kind, start, end=None, size=None):
    """The ledger, and its one account's totals with and without the anomaly, by date."""
    plant = Plant(account, kind, date.fromisoformat(start), date.fromisoformat(end or start), size=size)
    ledger = simulate(4, years=YEAR, anomalies=False, plants=[plant])
    row, dates = list(ledger.profiles).index(account), pd.date_range("2025-01-01", "2025-12-31")
    return ledger, *(pd.Series(part.amounts[row], dates) for part in (ledger.history, ledger.clean))


def test_an_account_depends_on_the_seed_and_not_on_the_accounts_beside_it(ledger):
    assert np.array_equal(simulate(2, seed=5, first_account=7).history.amounts, ledger.history.amounts[7:9])
    assert not np.array_equal(simulate(1, seed=6).history.amounts[0], ledger.history.amounts[0])


def test_transactions_add_up_to_the_daily_totals_to_the_cent():
    ledger = simulate(4, years=YEAR, plants=[Plant("1000-cash", "holiday_activity", *[date(2025, 7, 4)] * 2)])
    for rows, totals in zip(ledger.transactions(), ledger.history.amounts, strict=True):
        sums = (
            rows.groupby(rows["timestamp"].dt.day_of_year)["cents"].sum().reindex(range(1, 366), fill_value=0)
        )
        assert sums.tolist() == [round(100 * total) for total in totals]
        assert rows["id"].is_unique
        assert rows["timestamp"].is_monotonic_increasing


def test_each_family_keeps_its_rhythm(ledger):
    days, families = pd.date_range("2023-01-01", "2025-12-31"), np.array(list(ledger.profiles.values()))

    def share(family, part):
        sizes = np.abs(ledger.clean.amounts[families == family])
        return sizes[:, part].sum() / sizes.sum()

    assert Counter(families) == dict.fromkeys(("cash", "receivable", "accrual", "revenue"), 75)
    assert share("cash", days.day_of_week >= 5) < 0.01
    assert 0.1 < share("receivable", days.day_of_week >= 5) < 2 / 7
    assert share("accrual", days.days_in_month - days.day < 6) > 0.95


def test_totals_scatter_around_the_generators_mean(ledger):
    ratios = ledger.clean.amounts.sum(axis=1) / ledger.expected.amounts.sum(axis=1)
    assert ratios.mean() == pytest.approx(1, abs=0.005)


def test_labels_are_exactly_the_days_that_differ_from_the_clean_ledger(ledger):
    accounts = list(ledger.profiles)
    labelled = [(accounts.index(a.account), ledger.history.column(d)) for a in ledger.labels for d in a.days]
    assert sorted(labelled) == [tuple(place) for place in np.argwhere(ledger.anomalous).tolist()]
    assert np.array_equal(simulate(40, seed=5, anomalies=False).history.amounts, ledger.clean.amounts[:40])


def test_anomalies_follow_the_papers_mix(ledger):
    sales = [label for label in ledger.labels if label.family in ("receivable", "revenue")]
    assert 0.2 < len({label.account for label in sales}) / 150 < 0.4
    assert max(Counter((label.account, label.start.year) for label in ledger.labels).values()) == 3
    severities = Counter(label.severity for label in ledger.labels)
    assert len(severities) == 3
    assert min(severities.values()) > 0.25 * len(ledger.labels)
    assert len({label.type for label in ledger.labels}) == 7
    assert {a.family for a in ledger.labels if a.type == "missing_month_end"} == {"accrual"}
    assert {a.family for a in ledger.labels if a.type == "gradual_drift"} == {"cash"}


@pytest.mark.parametrize(
    ("kind", "size"), [("magnitude_spike", 5), ("magnitude_drop", 0.25), ("sign_reversal", -1)]
)
def test_a_point_anomaly_multiplies_one_day(kind, size):
    ledger, actual, clean = planted("3000-receivable", kind, "2025-04-09", size=size)
    assert actual["2025-04-09"] == pytest.approx(size * clean["2025-04-09"], rel=1e-4)
    assert ledger.anomalous.sum() == 1


def test_a_drift_grows_to_its_size_and_skips_closed_days():
    ledger, actual, clean = planted("1000-cash", "gradual_drift", "2025-04-10", "2025-04-14", size=2)
    assert [day.day for day in ledger.labels[0].days] == [10, 11, 14]
    assert (actual / clean)[["2025-04-10", "2025-04-11", "2025-04-14"]].tolist() == pytest.approx(
        [1.2, 1.4, 2], rel=1e-4
    )


def test_a_missing_close_is_zero():
    _, actual, clean = planted("2000-accrual", "missing_month_end", "2025-04-29", "2025-04-30")
    assert actual["2025-04-30"] == 0 != clean["2025-04-30"]


def test_a_missing_response_leaves_an_ordinary_day_and_names_the_event():
    ledger, actual, clean = planted("4000-revenue", "missing_event_response", "2025-12-01")
    ordinary = clean[["2025-09-22", "2025-10-06", "2025-11-03"]].mean()
    assert clean["2025-12-01"] > 3 * ordinary
    assert actual["2025-12-01"] == pytest.approx(ordinary, rel=0.4)
    assert ledger.labels[0].event == "Cyber Monday"


def test_holiday_activity_is_a_working_days_worth():
    _, actual, clean = planted("1000-cash", "holiday_activity", "2025-07-04", size=1)
    assert (actual - clean)["2025-07-04"] == pytest.approx(clean["2025-04"].nlargest(22).median(), rel=0.4)


def test_an_extra_event_acts_like_a_known_one_on_its_own_accounts():
    sale = Event("Launch", date(2025, 4, 9), date(2025, 4, 9), "promotion", ("4*",))
    plain, more = (
        simulate(4, years=YEAR, extra_events=extra).expected
        for extra in ([], [acting_like("prime day", sale)])
    )
    lifts = (more.amounts / np.where(plain.amounts, plain.amounts, 1))[:, plain.column(sale.start)]
    assert lifts[:2].tolist() == [1, 1]
    assert lifts[3] > 2


def test_a_ledger_may_have_no_events():
    ledger = simulate(40, years=YEAR, event_set={"version": 1, "written_by": "", "events": []})
    assert not ledger.calendar.events
    assert np.isfinite(ledger.history.amounts).all()


SATURDAY = date(2025, 4, 12)
JANUARY = Event("Shutdown", date(2025, 1, 1), date(2025, 1, 31), "holiday")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"accounts": 0}, "at least one account"),
        ({"accounts": 100_000, "years": range(2000, 2004)}, "300,000 account-years"),
        ({"years": range(2199, 2202)}, "between 1900 and 2200"),
        ({"plants": [Plant("9", "magnitude_spike", SATURDAY, SATURDAY)]}, "no such account"),
        ({"plants": [Plant("1000-cash", "theft", SATURDAY, SATURDAY)]}, "the types are"),
        ({"plants": [Plant("1000-cash", "gradual_drift", SATURDAY, SATURDAY)]}, "changes nothing"),
        ({"plants": [Plant("1000-cash", "gradual_drift", SATURDAY, date(2026, 1, 1))]}, "simulated years"),
        ({"extra_events": [acting_like("Labor Day", JANUARY)]}, "fewer than 5 business days"),
    ],
)
def test_what_cannot_be_simulated_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        simulate(**{"accounts": 1, "years": YEAR, **options})
