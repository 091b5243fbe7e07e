"""Edits to the events file, with the real worker, forecaster, broker and model."""

import pytest

from tests.engine.service import days, line

pytestmark = [pytest.mark.kafka, pytest.mark.model, pytest.mark.slow]
ACCOUNTS = ("coast", "inland", "port")
STORM = ("2025-03-11", "2025-03-12", "2025-03-13")


def amount(account, day):
    return (1000 + day.toordinal() * 7 % 23) // (2 if account == "coast" and str(day) in STORM else 1)


def test_a_new_row_forecasts_its_accounts_again_and_their_alerts_name_the_analogue(deployment):
    history, events = deployment.folder / "history.csv", deployment.folder / "events.csv"
    past = [(account, day) for account in ACCOUNTS for day in days("2024-10-01", "2025-06-30")]
    history.write_text("account,date,amount\n" + "".join(f"{a},{day},{amount(a, day)}\n" for a, day in past))
    events.write_text("name,start,end,accounts,like\nAudit,2025-01-20,,inland,\n")
    deployment.create_source(1)
    deployment.start("worker")
    forecaster = deployment.start("forecaster", "--history", history, "--events", events)

    def send(first, last):
        deployment.send(line(one, day, amount(one, day)) for day in days(first, last) for one in ACCOUNTS)
        deployment.wait(lambda: deployment.scored(str(days(first, last)[-2])) == 3, 300)

    def add(row, forecasts):
        events.write_text(events.read_text() + row)
        deployment.wait(lambda: forecaster.metric("ledgerwatch_forecasts_total") == forecasts)

    send("2025-07-01", "2025-07-04")
    add("Bo,2025-07-15,2025-07-17,port,Ana\n", 4)
    assert "ignores Bo, which is new: the history covers no completed event named 'Ana'" in (
        forecaster.log.read_text()
    )
    # The analogue names only `coast`, and `port` is waiting for it.
    add("Ana,2025-03-11,2025-03-13,coast,\n", 6)
    send("2025-07-05", "2025-07-22")

    assert float(deployment.totals()["port", "2025-07-16"]["expected"]) == pytest.approx(505, rel=0.05)
    deployment.wait(lambda: any(one["type"].endswith("alert.closed") for one in deployment.read("alerts")))
    alerts = {event["subject"]: event["data"] for event in deployment.read("alerts")}
    assert set(alerts) == {"port"}
    assert (alerts["port"]["start"], alerts["port"]["end"]) == ("2025-07-15", "2025-07-17")
    assert alerts["port"]["analogues"] == ["Ana 2025"]
