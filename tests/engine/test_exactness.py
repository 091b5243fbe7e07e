"""However the messages are batched, repeated or interrupted, the result is that of a plain sum."""

import random
from collections import Counter
from datetime import timedelta
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledgerwatch.engine.detect.checks.catalogue import CHECKS, DAY_TOTAL
from ledgerwatch.engine.detect.settings import Checks
from ledgerwatch.engine.plan import Plan
from ledgerwatch.pipeline import tasks
from tests.engine.service import LIVE, Service, days, line, steady, usual

ACCOUNTS = [f"account-{number}" for number in range(12)]
PERIOD = days(LIVE + timedelta(22), LIVE + timedelta(36))


def ledger(rng):
    """Days near 100 across a month's end, with spikes, gaps and one day on which most accounts break."""
    broken = rng.choice(PERIOD)
    for day in PERIOD:
        for account in ACCOUNTS:
            factor = 6 if day == broken else rng.choices([1, 0, 2, 9], [30, 1, 1, 1])[0]
            parts = [Decimal(rng.randrange(2400, 2600)) / 100 * factor for _ in range(4 * bool(factor))]
            yield from (line(account, day, part, at=f"{10 + hour}:00") for hour, part in enumerate(parts))


def plain_sum(messages):
    sums = Counter()
    for message in messages:
        sums[message["account"], message["timestamp"][:10]] += Decimal(message["amount"])
    return {key: amount for key, amount in sums.items() if amount}


def started(**options):
    return Service(steady(ACCOUNTS, live=PERIOD[0]), now="2025-06-01", **options)


def stumble(service, rng, steps):
    """Runs the stages in any order and in any batches, crashing before and after commits."""
    for _ in range(steps):
        stage = rng.choice(service.runners)
        stage.step(service.now, limit=rng.choice([1, 3, 40]), crash=lambda: rng.random() < 0.05)
        if rng.random() < 0.2:
            stage.restart()
        if rng.random() < 0.05:
            service.restart_forecaster()
        if rng.random() < 0.3:
            service.forecast()


def published(service):
    events = {
        topic: sorted(service.read(topic), key=lambda event: event["id"])
        for topic in ("alerts", "notifications")
    }
    return events, {key: total | {"revision": 0} for key, total in service.totals().items()}


@pytest.mark.parametrize("seed", range(6))
def test_batching_redelivery_and_restarts_change_no_total_and_no_alert(seed, monkeypatch):
    rng = random.Random(seed)
    messages = list(ledger(rng))
    single = started(sources=1, partitions=1)
    single.send(messages)
    single.wait(hours=13)
    assert single.amounts() == plain_sum(messages)
    assert "incident.opened" in {news[0] for news in single.story()}

    monkeypatch.setattr(tasks, "_STEP_SECONDS", -1)
    troubled = started(sources=3, partitions=2)
    for at in range(0, len(messages), 20):
        troubled.send(messages[at : at + 20] + rng.sample(messages[: at + 20], 5))
        stumble(troubled, rng, 6)
    troubled.wait(hours=13)
    assert published(troubled) == published(single)


@pytest.mark.parametrize("seed", range(6))
def test_late_rows_in_any_order_end_in_the_flags_and_runs_of_punctual_ones(seed):
    rng = random.Random(seed)
    messages = [message for message in ledger(rng) if message["timestamp"] < "2025-04"]
    messages.append(line(ACCOUNTS[0], "2025-04-01", 0))
    # The other checks would see the late rows on another day than the punctual ones.
    plan = Plan(checks=Checks(off=frozenset(CHECKS) - {DAY_TOTAL, "uncounted"}))
    punctual, late = started(plan=plan), started(plan=plan)
    punctual.send(messages)
    punctual.wait(minutes=2)
    held = rng.sample(messages[40:-1], len(messages) // 3)
    late.send(message for message in messages if message not in held)
    late.wait(minutes=2)
    for at in range(0, len(held), 15):
        late.send(held[at : at + 15])
        stumble(late, rng, 5)
    # Late rows that may close a quarter, or correct an alert, are judged at the next close.
    for service in punctual, late:
        service.send(line(account, "2025-04-01", 100) for account in ACCOUNTS)
        service.send([line(ACCOUNTS[0], "2025-04-02", 0)])
        service.wait(minutes=2)

    def standing(service):
        """Severity goes by the ledger's size as it was measured when the alert was raised."""
        return [alert | {"alert": "", "revision": 0, "severity": ""} for alert in service.alerts()]

    assert published(late)[1] == published(punctual)[1]
    assert standing(late) == standing(punctual)
    for id_ in {event["data"].get("alert") for event in late.read("alerts")} - {None}:
        revisions = [e["data"]["revision"] for e in late.read("alerts") if e["data"].get("alert") == id_]
        assert revisions == list(range(1, len(revisions) + 1))


@settings(max_examples=25)
@given(st.lists(st.decimals(-(10**17), 10**17, places=6), min_size=1, max_size=120))
def test_sums_are_exact_to_the_millionth_at_any_size(amounts):
    service = Service(now="2025-06-01", sources=1, partitions=1)
    service.send(line(f"a{index % 60}", LIVE, amount) for index, amount in enumerate(amounts))
    service.wait(hours=14)
    for index in range(min(60, len(amounts))):
        total, own = service.totals()[f"a{index}", str(LIVE)], amounts[index::60]
        assert Decimal(total["amount"]) == sum(own) == Decimal(total["debits"]) - Decimal(total["credits"])
        assert Decimal(total["debits"]) == sum(amount for amount in own if amount > 0)


def closed_day(messages, **options):
    service = Service(now="2025-06-01", **options)
    service.forecasting = False
    service.send(messages)
    service.wait(hours=14)
    return service


def test_a_repeated_id_counts_once_even_after_its_day_has_closed():
    payment = line("cash", LIVE, "0.10")
    service = closed_day([payment, payment, line("cash", LIVE, "0.20")])
    service.send([payment])
    service.settle()
    assert [(total["amount"], total["count"]) for total in service.read("totals")] == [("0.30", 2)]


def test_equal_payments_with_no_id_and_lines_that_share_a_journal_id_all_count():
    unnamed = {"account": "cash", "timestamp": str(LIVE), "amount": "5"}
    legs = [("a", 7), ("a", 2), ("b", -9)]
    journal = [line(account, LIVE, amount, id="j-1", journal="j-1") for account, amount in legs]
    amounts = closed_day([unnamed, unnamed, *journal]).amounts()
    assert {account: amount for (account, _), amount in amounts.items()} == {"cash": 10, "a": 9, "b": -9}


def test_an_id_that_comes_again_with_another_amount_is_rejected():
    service = closed_day([line("cash", LIVE, 5, id="t"), line("cash", LIVE, 5, id="u")])
    service.send([line("cash", LIVE, 7, id="t")])
    service.settle()
    assert list(service.amounts().values()) == [10]
    assert ["repeated_ids" in each["reason"] for each in service.read("rejected")] == [True]


def test_currencies_are_never_summed_together():
    service = closed_day([line("cash", LIVE, 5, currency="USD"), line("cash", LIVE, 7, currency="EUR")])
    assert {(total["currency"], total["amount"]) for total in service.read("totals")} == {
        ("USD", "5.00"),
        ("EUR", "7.00"),
    }


def test_accounts_past_the_limit_are_rejected_and_the_rest_go_on():
    service = closed_day(usual("abc")(LIVE), sources=1, partitions=1, max_accounts_per_partition=2)
    assert [account for account, _ in service.amounts()] == ["a", "b"]
    assert [(one["code"], one["offset"]) for one in service.read("rejected")] == [("too_many_accounts", 2)]


def test_state_levels_off():
    kept_for_years = "lines/", "sums/", "balances.posted days/"  # what the checks know of the books
    service, sizes = Service(steady(ACCOUNTS), partitions=1, restatement_days=10, archive_megabytes=0), []
    for month in range(5):
        first = LIVE + timedelta(30 * month)
        spike = {ACCOUNTS[month]: {str(first + timedelta(9))[5:]: 900}}
        service.now += 30 * 86_400_000
        service.send(
            message for day in days(first, first + timedelta(29)) for message in usual(ACCOUNTS, **spike)(day)
        )
        service.settle()
        sizes.append(
            sum(
                len(value)
                for stage in (*service.partitions, *service.alert_stages, *service.settle_stages)
                for key, value in stage.saved.items()
                if not key.startswith(kept_for_years)
            )
        )
    assert len(service.alerts()) == 5
    assert sizes[4] < 1.05 * sizes[2]
