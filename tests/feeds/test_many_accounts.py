"""A ledger of several blocks, with more lines than wait in the queue, and a restart after every step."""

import random
from collections import Counter
from decimal import Decimal

from ledgerwatch.engine import book
from tests.engine.service import LIVE, Service, line


def test_totals_equal_a_plain_sum(monkeypatch):
    monkeypatch.setattr(book, "_UNPACKED_PAGES", 1)
    chance, sums = random.Random(0), Counter()
    service = Service(now="2025-06-01", sources=1, partitions=1)
    service.forecasting = False

    def send(count):
        for _ in range(count):
            account = f"a-{chance.randrange(2 * book.BLOCK + 100)}"
            amount = Decimal(chance.randrange(-(10**6), 10**6)) / 100
            sums[account, str(LIVE)] += amount
            message = line(account, LIVE, amount)
            service.send([message] * chance.choices([1, 2], [20, 1])[0])
        for stage in *service.routes, *service.judges:
            while stage.offset < len(service.logs[stage.source]):
                stage.step(service, limit=9000 if stage in service.routes else 2)
                stage.handler = None

    send(75_000)
    assert any(key.startswith("page/") for key in service.judges[0].saved), "the queue never filled"
    service.wait(hours=14)
    assert service.amounts() == sums
    send(300)
    assert service.amounts() == sums
