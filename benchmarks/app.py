"""make bench-app. The time that each page of the review app takes, with a year of 100,000 accounts stored."""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import nullcontext
from datetime import timedelta

import numpy as np
from fastapi.testclient import TestClient
from msgspec.structs import replace

from benchmarks import search
from benchmarks.database import workload, year
from ledgerwatch.database import alerts, credentials, marks, queue, reviews
from ledgerwatch.engine.days import month_start, to_date
from ledgerwatch.engine.published import AlertEvent, Incident, IncidentEvent
from ledgerwatch.engine.stored import Announced
from ledgerwatch.settings import Settings
from ledgerwatch.web.app import create_app
from ledgerwatch.web.visit import Site

REPEATS = 9
ALERTS = 40_000
"""A year's budget of false alerts for 100,000 accounts. They are added to those of the stored year."""
IN_INCIDENT, LONG_RUN_DAYS = 2000, 31


def add_a_year_of_review(connection, accounts: int) -> None:
    """Nine in ten of the added alerts have a verdict. An incident and a month-long run are still open."""
    model, names = queue.listed(connection, queue.Filter(), 1)[0].alert, workload.names(accounts)
    random, raised = np.random.default_rng(0), []

    def announce(name, first, last, within=None):
        about = {
            "alert": name,
            "account": random.choice(names),
            "start": to_date(first),
            "end": to_date(last),
        }
        data = replace(model, actual=f"{random.lognormal(8, 1):.2f}", **about)
        envelope = {
            "id": name,
            "subject": name,
            "type": "ledgerwatch.alert.closed",
            "time": f"{data.end}T23:00:00Z",
        }
        raised.append(Announced(AlertEvent(**envelope, data=data), within=within))
        return name

    days = random.integers(year.LAST - 364, year.LAST + 1, ALERTS).tolist()
    single = [announce(f"single-{at}", day, day) for at, day in enumerate(days)]
    members = [announce(f"member-{at}", year.LAST, year.LAST, "outage") for at in range(IN_INCIDENT)]
    for at in range(REPEATS + 1):
        announce(f"run-{at}", year.LAST - LONG_RUN_DAYS + 1, year.LAST)
        announce(f"day-{at}", year.LAST - at, year.LAST - at)
    about = {"incident": "outage", "revision": 1, "start": to_date(year.LAST), "end": to_date(year.LAST)}
    about |= {
        "severity": "major",
        "silent": True,
        "count": IN_INCIDENT,
        "alerts": members[:1000],
        "accounts": [],
    }
    envelope = {
        "id": "outage",
        "subject": "outage",
        "type": "ledgerwatch.incident.opened",
        "time": raised[-1].alert.time,
    }
    raised.append(
        Announced(incident=IncidentEvent(**envelope, data=Incident(**about, summary="The feed stopped")))
    )
    alerts.write(connection, raised)
    for at, verdict in enumerate(["error", "one-off", "normal"] * 3):
        reviews.decide(connection, "benchmark", single[at::10], verdict)


def pages(account: str, at: int) -> dict[str, str]:
    day = to_date(year.LAST - at)
    return {
        "the queue": "/",
        "the queue, filtered by owner": f"/?owner=team-{at}",
        "the queue, page 100 of all alerts": "/?status=all&page=100",
        "an alert of one day": f"/alerts/day-{at}",
        f"an alert of {LONG_RUN_DAYS} days": f"/alerts/run-{at}",
        f"an incident of {IN_INCIDENT:,} alerts": "/alerts/outage",
        "an alert: its counterparty's earlier lines": f"/earlier?account={account}&before={day}"
        f"&counterparty=Supplier {(int(account[:6]) - 100_000) * 7 % 20_000}",
        "accounts, rolled up": "/accounts",
        "accounts, searched": f"/accounts?q=account {at}",
        "an account, with a year's chart and a day's lines": f"/account?account={account}&shown=12&day={day}",
        "a journal": f"/journal?journal=J{(year.LAST - at) * 5_000_000}&day={day}",
        "month-end": "/month-end",
        "month-end: one variance's drivers": f"/month-end/explanation?month=2025-12&account={account}",
        "checks": "/checks",
        "tuning": "/tuning",
        "the trail": "/trail",
        "`/api/alerts`, 1,000 of them": "/api/alerts",
    }


def measure(client: TestClient, connection, accounts: int) -> Iterator[tuple[str, float, float]]:
    """Medians in milliseconds, by the clock and of CPU, for the whole request: sign-in, queries and HTML."""
    chosen = np.random.default_rng(1).choice(workload.names(accounts), REPEATS + 1)
    spent = defaultdict(list)
    # Pages take turns, so that a busy spell of the machine falls on all alike.
    for at, account in enumerate(chosen):
        for name, path in pages(account, at).items():
            # As if a day had just closed, so that no page finds the present month in memory.
            marks.write(connection, marks.stamp_of(month_start(year.LAST)), time.monotonic_ns())
            began = np.array([time.perf_counter(), time.process_time()])
            client.get(path).raise_for_status()
            spent[name].append([time.perf_counter(), time.process_time()] - began)
    for name, times in spent.items():
        # The first request also compiles its template, and reads the earlier months.
        yield name, *np.median(times[1:], axis=0) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accounts", type=int, default=year.ACCOUNTS)
    parser.add_argument("--lines", type=int, default=search.LINES, help="that are searched")
    parser.add_argument("--only", choices=["pages", "search"])
    arguments = parser.parse_args()
    if arguments.only != "search":
        time_pages(arguments.accounts)
    if arguments.only != "pages":
        search.main(arguments.lines)


def time_pages(accounts: int) -> None:
    with year.build(accounts) as database, database.writing() as connection:
        # The pages read within one transaction, which is rolled back to leave the stored year as it was.
        database.reading = lambda: nullcontext(connection)
        add_a_year_of_review(connection, accounts)
        token = credentials.issue(connection, "token", "benchmark", "reviewer", timedelta(1))
        site, began = Site(database, Settings()), time.process_time()
        site.tree(connection)
        print(f"The chart of accounts, read once: {1000 * (time.process_time() - began):,.0f} ms of CPU")
        print(f"Alerts: {queue.tally(connection, queue.Filter()).count('all'):,}")
        print("\n| page | ms | ms of CPU |\n|---|---|---|")
        with TestClient(create_app(site), headers={"Authorization": f"Bearer {token}"}) as client:
            for name, wall, cpu in measure(client, connection, accounts):
                print(f"| {name} | {wall:,.0f} | {cpu:,.0f} |", flush=True)
        connection.rollback()


if __name__ == "__main__":
    main()
