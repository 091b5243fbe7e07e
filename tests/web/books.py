"""Small books, with amounts that can be checked by eye. Today is the morning of 2 April 2025."""

from datetime import date

from ledgerwatch.engine.days import to_day
from ledgerwatch.engine.plan import Account, Plan
from ledgerwatch.engine.published import Cause
from ledgerwatch.engine.stored import HistoryBegins, Settled
from ledgerwatch_models.calendar.events import Calendar, Event
from tests.database.records import DAY, alert, counted, incident, line, total

MARKUP = "<img src=x onerror=\"document.title='ran'\">"
FORMULA = "=1+1"
MARCH, APRIL = to_day(date(2025, 3, 1)), to_day(date(2025, 4, 1))
FEBRUARY, LAST_YEAR = to_day(date(2025, 2, 10)), to_day(date(2024, 3, 11))
PLAN = Plan(
    Calendar(
        (
            Event("Spring Sale", date(2025, 3, 14), date(2025, 3, 16)),
            Event("Web Monday", date(2025, 3, 17), date(2025, 3, 17)),
        )
    ),
    accounts={
        "costs": Account(name="Running costs"),
        "premises": Account(name="Premises", parent="costs"),
        "rent": Account(name="Office rent", parent="premises", owner="Ann", formerly="lease"),
        "fees": Account(name="Card fees", parent="costs"),
        "bank": Account(name="Main bank"),
    },
)


def fill(database):
    """The queue is rent (800), the incident (300 above, 200 below), MARKUP (50) and FORMULA (20)."""
    database.write_plan(PLAN)
    history = counted(
        line("rent", "100", FEBRUARY, counterparty="Harbor"),
        line("rent", "40", FEBRUARY, counterparty="Quay"),
        line("lease", "120", LAST_YEAR, counterparty="Harbor"),
        line("fees", "3000", FEBRUARY),
    )
    posted = counted(
        line("rent", "700", journal="J1", counterparty="Harbor", memo=MARKUP, reference="INV-7"),
        line("bank", "-700", journal="J1"),
        line("rent", "200", journal="J2", counterparty="Pier"),
        line("bank", "-200", journal="J2"),
    )
    fees = {DAY: "400", DAY + 3: "90000"}
    days = [
        total("fees", fees.get(day, "100"), day=day, expected=100.0, flagged=day == DAY)
        for day in range(MARCH, APRIL + 1)
    ]
    days += [total("rent", "900", expected=100.0, flagged=1), total("bank", "0", "900", expected=-700.0)]
    days += [total(MARKUP, "150", expected=100.0), total(FORMULA, "120", expected=100.0), total("quiet", "5")]
    causes = [Cause("counterparty", "Pier", "200.00", "0.00"), Cause("counterparty", "Quay", "0.00", "40.00")]
    alerts = [
        alert("a-rent", "rent", owner="Ann", check="day-total", causes=causes),
        alert("a-fees", "fees", actual="400.00", within="i-1"),
        alert(
            "a-bank",
            "bank",
            actual="-900.00",
            expected="-700.00",
            within="i-1",
            check="duplicate",
            direction="below",
        ),
        incident("i-1", ["a-fees", "a-bank"], ["fees", "bank"]),
        alert(
            "a-markup", MARKUP, actual="150.00", owner=MARKUP, causes=[Cause("user", MARKUP, "1.00", "0.00")]
        ),
        alert("a-formula", FORMULA, actual="120.00"),
    ]
    database.write([HistoryBegins(MARCH), history, posted, *days, *alerts, Settled(APRIL)])


PAGES = [
    "/",
    "/?status=all&account=fees",
    "/alerts/a-rent",
    "/alerts/a-markup",
    "/alerts/i-1",
    "/accounts",
    "/accounts?under=costs&month=2025-03",
    "/account?account=rent&day=2025-03-10",
    "/journal?journal=J1&day=2025-03-10",
    "/search?q=700",
    "/search?q=r",
    "/party?name=Harbor",
    "/month-end?least=0",
    "/month-end/profit-and-loss",
    "/month-end/balance-sheet",
    "/checks",
    "/tuning",
    "/trail",
]
