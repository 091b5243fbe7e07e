"""`make bench-million`: one service takes a million accounts, most of them sparse, through a month's turn.

The worker and the forecaster are the real ones. The forecaster's model is replaced by the fallback forecast.
"""

import argparse
import asyncio
import logging
import os
import sys
import tempfile
import time
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
from aiokafka import AIOKafkaProducer

from benchmarks.stream.process import Process
from ledgerwatch.database import marks, open_url, totals
from ledgerwatch.engine.days import month_end, to_date, to_day
from ledgerwatch.engine.detect.totals.fallback import fallback_bands
from ledgerwatch.engine.messages import RECENT_DAYS
from ledgerwatch.offline.ledger import read_seed
from ledgerwatch.report.narrator import Narrator
from ledgerwatch.runtime import topic_admin, topic_kinds
from ledgerwatch.runtime.forecaster import ForecasterService
from ledgerwatch.runtime.plan_files import PlanFiles
from ledgerwatch.runtime.service import serve
from ledgerwatch.settings import load_settings
from ledgerwatch_models.forecasting.forecast import WARM_UP_DAYS, Forecast
from ops.kafka.broker import Broker

HISTORY_DAYS = 365
LIVE = range(to_day(date(2025, 3, 30)), to_day(date(2025, 4, 3)))
BUSY_SHARE, SPARSE_CHANCE = 0.005, 1 / 90
"""A busy account posts every day, and a sparse one about once a quarter."""
TARGET_GIB = 12


class Fallback:
    warm_up = WARM_UP_DAYS

    def forecast(self, history, rows, live_from, plan):
        origin = to_day(history.end) + 1
        recent = history.select(rows).between(to_date(origin - RECENT_DAYS), history.end)
        bands = fallback_bands(np.nan_to_num(recent.amounts), month_end(origin) - origin + 1)
        quantiles = np.stack([bands[edge] for edge in ["lower"] * 3 + ["expected"] + ["upper"] * 3], axis=-1)
        # A sparse account's next posting is no surprise to the real model either.
        quantiles[..., -1] = np.maximum(quantiles[..., -1], 200)
        return Forecast(
            recent.series, to_date(origin), quantiles, np.full(len(rows), 100.0), bands["expected"]
        )


def posting(day, accounts):
    """The accounts that post on a day, and their amounts in cents. Each posts in the history."""
    random, numbers = np.random.default_rng(day), np.arange(accounts)
    posts = (numbers < accounts * BUSY_SHARE) | (random.random(accounts) < SPARSE_CHANCE)
    posts |= LIVE.start - 30 - numbers % 60 == day
    return numbers[posts], random.integers(9_000, 11_000, int(posts.sum()))


def write_history(path, accounts):
    days = range(LIVE.start - HISTORY_DAYS, LIVE.start)
    numbers, cents = zip(*(posting(day, accounts) for day in days), strict=True)
    names = pd.Categorical.from_codes(
        np.concatenate(numbers), [f"account-{one:07}" for one in range(accounts)]
    )
    dates = np.repeat(np.array(days, "datetime64[D]"), list(map(len, numbers)))
    frame = pd.DataFrame({"account": names.astype(str), "date": dates, "amount": np.concatenate(cents) / 100})
    frame.to_parquet(path)
    return len(frame)


async def send(broker, accounts):
    async with AIOKafkaProducer(bootstrap_servers=broker, linger_ms=50) as producer:
        for day in [*LIVE, LIVE.stop]:
            numbers, cents = posting(day, accounts if day in LIVE else 200)
            for number, amount in zip(numbers.tolist(), cents.tolist(), strict=True):
                named = f'"id": "{day}-{number}", "account": "account-{number:07}"'
                value = (
                    f'{{{named}, "timestamp": "{to_date(day)}T12:00:00Z", "amount": "{amount / 100:.2f}"}}'
                )
                await producer.send("transactions", value.encode())


def check(path, accounts):
    with open_url(path) as database, database.reading() as connection:
        for day in LIVE:
            stored = totals.figures(connection, day, day)
            assert len(stored) == accounts, f"{to_date(day)} has {len(stored):,} totals"
            assert not np.isnan(stored["expected"]).any(), f"{to_date(day)} was not all scored"
            assert round(stored["amount"].sum() * 100) == posting(day, accounts)[1].sum()


def settled(path):
    with open_url(path) as database, database.reading() as connection:
        return marks.read(connection, marks.SETTLED) or 0


def measure(folder, accounts):
    history, database, config = (
        folder / "history.parquet",
        folder / "ledgerwatch.db",
        folder / "settings.toml",
    )
    print(f"{accounts:,} accounts, with {write_history(history, accounts):,} lines of history", flush=True)
    with Broker(folder / "broker") as broker:
        config.write_text(
            f'kafka.bootstrap_servers = "{broker.address}"\n'
            f'database.url = "sqlite:///{database}"\nmetrics.port = 0\n'
        )
        topic_admin.create(load_settings(config).kafka, {"transactions": (1, topic_kinds.ANY)})
        asyncio.run(send(broker.address, accounts))
        commands = {
            "worker": [Path(sys.executable).with_name("ledgerwatch"), "worker", "--config", config],
            "forecaster": [sys.executable, "-m", "benchmarks.million", "--forecaster", config, history],
        }
        processes = {name: Process(command, folder / f"{name}.log") for name, command in commands.items()}
        try:
            for process in processes.values():
                process.start()
            while settled(database) < LIVE[-1] and all(one.peak_mib() for one in processes.values()):
                time.sleep(5)
            peak = sum(process.peak_mib() for process in processes.values()) / 1024
            for name, process in processes.items():
                print(f"{name}: peak {process.peak_mib():,} MiB, {process.cpu_seconds():,.0f} CPU-s")
        finally:
            for process in processes.values():
                process.kill()
    check(database, accounts)
    print(f"together: {peak:.1f} GiB (target {TARGET_GIB}: {'met' if peak < TARGET_GIB else 'MISSED'})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accounts", type=int, default=1_000_000)
    parser.add_argument("--forecaster", nargs=2, type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.forecaster:
        config, history = arguments.forecaster
        settings = load_settings(config)
        seed = read_seed(history, settings, Narrator())
        serve(ForecasterService(settings, PlanFiles(settings, config), seed, Fallback()).run())
        return
    logging.disable()
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)  # The processes run in a scratch folder.
    with tempfile.TemporaryDirectory(prefix="ledgerwatch-million-") as folder:
        measure(Path(folder), arguments.accounts)


if __name__ == "__main__":
    main()
