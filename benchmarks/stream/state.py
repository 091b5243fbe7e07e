"""What a worker's state is made of, from its changelog. A worker holds these same bytes in memory."""

from collections import Counter

from benchmarks.stream.contenders import Job
from benchmarks.stream.workload import FIRST_DAY, Day
from ledgerwatch.engine.days import renewal_end, to_day
from ledgerwatch.pipeline.topics import Topic
from ledgerwatch.runtime.reading import read_all
from ledgerwatch.settings import KafkaSettings


async def unit_sizes(job: Job, days: list[Day]) -> dict[str, float]:
    """In bytes. `days` have all closed and lie in one month. The first is the short one, and is left out."""
    kafka = KafkaSettings(bootstrap_servers=job.broker, prefix=job.name)
    changelog = read_all(kafka, Topic.JUDGE_STATE.named(kafka))
    records = {message.key.decode(): len(message.value or b"") async for message in changelog}
    first, tables = to_day(FIRST_DAY), Counter[str]()
    for key, size in records.items():
        table, *numbers = key.partition(":")[2].split("/")
        if table in ("window", "day") and not first < int(numbers[0]) < first + len(days):
            table = "forecast" if int(numbers[0]) > first else "short day"
        tables[table] += size
    return {
        "account": (tables["names"] + tables["series"]) / job.ledger.accounts,
        "remembered id": (tables["image"] + tables["seen"]) / sum(day.count for day in days),
        "closed account-day": (tables["window"] + tables["day"]) / job.ledger.accounts / (len(days) - 1),
        "forecast account-day": tables["forecast"]
        / job.ledger.accounts
        / (renewal_end(first + len(days)) + 1 - first - len(days)),
    }
