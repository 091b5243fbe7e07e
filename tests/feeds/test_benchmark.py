"""The benchmark's check passes right results only."""

import asyncio
import json
from collections import Counter
from decimal import Decimal
from types import SimpleNamespace

import pytest
from aiokafka import TopicPartition

from benchmarks.stream import results
from benchmarks.stream.journals import WARM_UP_DAYS, Group
from benchmarks.stream.workload import Day, Ledger

DAY = Day(0, accounts=40, lines_per_account=10, repeats=True)
PLAIN = Ledger(DAY.accounts)


def outputs(messages):
    sums = Counter()
    for message in (json.loads(value) for _, value in messages):
        sums[message["account"]] += Decimal(message["amount"])
    totals = [{"account": name, "date": DAY.date, "amount": str(amount)} for name, amount in sums.items()]
    return totals, [total for total in totals if Decimal(total["amount"]) > 5000]


@pytest.fixture
def check(monkeypatch):
    def checked(totals, alerts, ledger=PLAIN, day=DAY):
        async def getmany(**_):
            return {
                TopicPartition(topic, 0): [SimpleNamespace(value=json.dumps(one)) for one in records]
                for topic, records in {"totals": totals, "alerts": alerts}.items()
            }

        monkeypatch.setattr(results, "AIOKafkaConsumer", lambda *_, **__: SimpleNamespace(getmany=getmany))
        read = results.Results("", "totals", "alerts", ledger)
        asyncio.run(read.poll())
        read.check(day)

    return checked


def test_a_plain_sum_passes_but_not_with_a_repeat_or_a_loss(check):
    totals, alerts = outputs(set(DAY.messages()))
    check(totals, alerts)
    for wrong in outputs(DAY.messages()), (totals[1:], alerts), (totals, alerts[1:]), (totals, alerts * 2):
        with pytest.raises(results.WrongResult):
            check(*wrong)


def test_the_real_job_passes_only_if_each_invoice_that_was_entered_again_is_found(check):
    group = Group(accounts=5, entities=3)
    days = [group.day(index, 4, repeats=False) for index in range(WARM_UP_DAYS - 3, WARM_UP_DAYS + 1)]
    seen, alerts, last = set(), [], days[-1]
    for day in days:
        sums = Counter()
        for entry in (json.loads(value) for _, value in day.messages()):
            invoice = entry["entity"], entry["counterparty"], entry["reference"], entry["lines"][0]["amount"]
            alerts += [{"date": day.date, "journal": entry["id"]}] * (invoice in seen)
            seen.add(invoice)
            for line in entry["lines"]:
                sums[entry["entity"], line["account"]] += Decimal(line["amount"])
    totals = [
        {"entity": entity, "account": account, "date": last.date, "amount": str(amount)}
        for (entity, account), amount in sums.items()
    ]
    assert len(alerts) == 2
    check(totals, alerts, group, last)
    for wrong in (totals[1:], alerts), (totals, alerts[1:]), (totals, alerts * 2):
        with pytest.raises(results.WrongResult):
            check(*wrong, group, last)
