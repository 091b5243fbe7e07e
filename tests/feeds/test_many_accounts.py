"""A ledger of several blocks, with more lines than wait in the buffer, and a restart after every step."""

import random
from collections import Counter
from decimal import Decimal

from ledgerwatch.engine import blocks
from tests.engine.service import LIVE, Service, line


def test_totals_equal_a_plain_sum(monkeypatch):
    monkeypatch.setattr(blocks, "_MAX_UNPACKED", 1)
    chance, sums = random.Random(0), Counter()
    service = Service(now="2025-06-01", sources=1, partitions=1)
    service.forecasting = False

    def send(count):
        for _ in range(count):
            account = f"a-{chance.randrange(2 * blocks.BLOCK + 100)}"
            amount = Decimal(chance.randrange(-(10**6), 10**6)) / 100
            sums[account, str(LIVE)] += amount
            message = line(account, LIVE, amount)
            service.send([message] * chance.choices([1, 2], [20, 1])[0])
        for runner in *service.routes, *service.partitions:
            while runner.offset < service.log[runner.source].end:
                runner.step(service.now, limit=9000 if runner in service.routes else 2)
                runner.restart()

    send(75_000)
    assert any(key.startswith("window/") for key in service.partitions[0].saved), "the buffer never filled"
    service.wait(hours=14)
    assert service.amounts() == sums
    send(300)
    assert service.amounts() == sums
