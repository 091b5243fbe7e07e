"""A warning as the engine would send it: ten lines a quarter-hour, until noon on 10 March 2025."""

from datetime import date

import msgspec

from ledgerwatch.engine.published import FlowWarning, WarningEvent
from ledgerwatch.engine.stored import DaySoFar, Warned
from tests.engine.service import ms

STOP = FlowWarning(
    warning="00000000000000aa",
    scope="account",
    kind="stopped",
    date=date(2025, 3, 10),
    since="2025-03-10T12:00:00Z",
    severity="moderate",
    measure="lines",
    actual="480",
    expected="510",
    summary="<b>cards</b> has stopped: nothing has come since 12:00 UTC on 2025-03-10",
    account="<b>cards</b>",
)


def event(time="2025-03-10T12:45:00Z", **closing):
    change, data = "closed" if closing else "opened", msgspec.structs.replace(STOP, **closing)
    return WarningEvent(
        id=change, type=f"ledgerwatch.warning.{change}", subject="cards", time=time, data=data
    )


def stored_stop():
    usual = [10.0 * quarter for quarter in range(1, 97)]
    chart = DaySoFar(STOP.warning, ms("2025-03-10"), [min(lines, 480) for lines in usual[:51]], usual)
    return [Warned(event(), live=True), chart]
