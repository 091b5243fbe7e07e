"""Stands in for `ledgerwatch forecaster`: sends the worker the same bands that the peers are given."""

from collections import defaultdict
from itertools import chain

import numpy as np

from benchmarks.stream.workload import EXPECTED, FIRST_DAY, LOWER, UPPER, Ledger, peer_key
from ledgerwatch.engine.aggregate.route import partition_of
from ledgerwatch.engine.days import month_end, to_date, to_day
from ledgerwatch.engine.forecast.composing import Composer
from ledgerwatch.engine.forecast.history import Known
from ledgerwatch.engine.lines import series_of
from ledgerwatch.engine.messages import RECENT_DAYS, FromDetector, InitialSeries, Start, Wanted
from ledgerwatch.engine.packing import pack, unpack
from ledgerwatch.engine.plan import Plan
from ledgerwatch.pipeline.topics import Topic
from ledgerwatch.runtime import connection, topics
from ledgerwatch.runtime.reading import from_the_start
from ledgerwatch.runtime.sending import send
from ledgerwatch.settings import KafkaSettings, Settings
from ledgerwatch_models.forecasting.forecast import LEVELS, Forecast
from ledgerwatch_models.history import History

_NAMES_PER_RECORD = 512


async def send_initial_series(settings: Settings, ledger: Ledger) -> None:
    """Every account is watched from the first day."""
    await topics.prepare(settings)
    kafka, first, outbox = settings.kafka, to_day(FIRST_DAY), defaultdict(list)
    for partition in range(kafka.partitions):
        parts = _parts([name for name in ledger.names if partition_of(name, kafka.partitions) == partition])
        messages = [_initial(ledger, names, first, last=names is parts[-1]) for names in parts]
        outbox[topics.partition(kafka, Topic.INBOX, partition)] = [(None, pack(one)) for one in messages]
    async with connection.producer(kafka) as producer:
        await send(producer, outbox)


async def send_forecasts(kafka: KafkaSettings, ledger: Ledger) -> None:
    """Answers each detector as it asks, until cancelled."""
    async with connection.consumer(kafka) as consumer, connection.producer(kafka) as producer:
        await from_the_start(
            consumer, [topics.partition(kafka, Topic.HISTORY, one) for one in range(kafka.partitions)]
        )
        while True:
            wanted, outbox = defaultdict(list), defaultdict(list)
            for message in chain.from_iterable((await consumer.getmany(timeout_ms=500)).values()):
                if isinstance(record := unpack(message.value, FromDetector), Wanted):
                    wanted[message.partition, record.day] += record.names
            for (partition, day), names in wanted.items():
                inbox = topics.partition(kafka, Topic.INBOX, partition)
                outbox[inbox] += [(None, record) for record in records(ledger, names, day)]
            await send(producer, outbox)


def records(ledger: Ledger, names: list[str], day: int) -> list[bytes]:
    composer, messages = Composer(Plan(), day), []
    for part in _parts(names):
        forecast, rows = _forecast(ledger, part, day), list(range(len(part)))
        history = History(forecast.series, to_date(day - 1), np.zeros((len(part), 1)))
        known = Known(history, np.zeros((len(part), 1), np.uint8), rows)
        messages.append(pack(composer.message(known, rows, forecast)))
    return messages


def _initial(ledger: Ledger, names: list[str], first: int, *, last: bool) -> InitialSeries:
    recent = np.outer(ledger.sizes[_numbers(ledger, names)], np.full(RECENT_DAYS, EXPECTED)).astype(
        np.float32
    )
    return InitialSeries(
        names, [first - 365] * len(names), [first - 1] * len(names), recent, Start(first, first), 0, last
    )


def _parts(names: list[str]) -> list[list[str]]:
    return [names[start : start + _NAMES_PER_RECORD] for start in range(0, len(names), _NAMES_PER_RECORD)]


def _numbers(ledger: Ledger, names: list[str]) -> list[int]:
    return [ledger.numbers[peer_key(one.entity, one.account)] for one in map(series_of, names)]


def _forecast(ledger: Ledger, names: list[str], origin: int) -> Forecast:
    numbers = _numbers(ledger, names)
    # Equal bands would be compressed to nothing, which would flatter the worker's memory.
    noise = np.random.default_rng([origin, numbers[0]]).uniform(
        0.99, 1.01, (len(names), month_end(origin) - origin + 1, len(LEVELS))
    )
    sizes = ledger.sizes[numbers]
    quantiles = np.sort(np.outer(sizes, np.linspace(LOWER, UPPER, len(LEVELS))))[:, None] * noise
    series = tuple(map(series_of, names))
    return Forecast(series, to_date(origin), quantiles, np.abs(sizes) * EXPECTED, quantiles[..., 3])
