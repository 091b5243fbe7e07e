"""The benchmark's check passes right results only."""

import asyncio
import json
from collections import Counter
from decimal import Decimal
from types import SimpleNamespace

import pytest
from aiokafka import TopicPartition

from benchmarks.stream import results
from benchmarks.stream.workload import Day

DAY = Day(0, accounts=40, lines_per_account=10, repeats=True)


def outputs(messages):
    sums = Counter()
    for message in (json.loads(value) for _, value in messages):
        sums[message["account"]] += Decimal(message["amount"])
    totals = [{"account": name, "date": DAY.date, "amount": str(amount)} for name, amount in sums.items()]
    return totals, [total for total in totals if Decimal(total["amount"]) > 5000]


@pytest.fixture
def check(monkeypatch):
    def checked(totals, alerts):
        async def getmany(**_):
            return {
                TopicPartition(topic, 0): [SimpleNamespace(value=json.dumps(one)) for one in records]
                for topic, records in {"totals": totals, "alerts": alerts}.items()
            }

        monkeypatch.setattr(results, "AIOKafkaConsumer", lambda *_, **__: SimpleNamespace(getmany=getmany))
        read = results.Results("", "totals", "alerts", DAY.accounts)
        asyncio.run(read.poll())
        read.check(DAY)

    return checked


def test_a_plain_sum_passes_but_not_with_a_repeat_or_a_loss(check):
    totals, alerts = outputs(set(DAY.messages()))
    check(totals, alerts)
    for wrong in outputs(DAY.messages()), (totals[1:], alerts), (totals, alerts[1:]), (totals, alerts * 2):
        with pytest.raises(results.WrongResult):
            check(*wrong)
