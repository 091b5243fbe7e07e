"""The job in plain Faust: agents and tables. Its one argument is a file of `contenders.Job` settings."""

import json
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import faust

job = json.loads(Path(sys.argv.pop(1)).read_text())
bands = job["bands"]
grace = timedelta(milliseconds=job["grace_ms"])

app = faust.App(
    job["name"],
    broker=f"kafka://{job['broker']}",
    processing_guarantee="exactly_once",
    store="memory://",
    datadir=job["state"],
    topic_partitions=1,
    web_enabled=False,
)
transactions = app.topic(job["source"], key_type=str, key_serializer="raw")
lines = app.topic(f"{job['name']}.lines", internal=True)
totals, alerts = app.topic(job["totals"]), app.topic(job["alerts"])
seen = app.Table("seen")
sums = app.Table("sums", default=int)


@app.agent(transactions)
async def route(stream):
    async for transaction in stream:
        if job["deduplicate"]:
            if transaction["id"] in seen:
                continue
            seen[transaction["id"]] = 1
        await lines.send(key=transaction["account"], value=transaction)


@app.agent(lines)
async def add_up(stream):
    # Faust expires its windows by the wall clock, so a replay has to close days by hand.
    open_day = datetime.min.replace(tzinfo=UTC).date()
    async for line in stream:
        when = datetime.fromisoformat(line["timestamp"])
        sums[f"{when.date()} {line['account']}"] += round(float(line["amount"]) * 100)
        if (when - grace).date() > open_day:
            open_day = (when - grace).date()
            for key in [key for key in sums if key < open_day.isoformat()]:
                await close(*key.split(), sums.pop(key))


async def close(day, account, cents):
    total = {"account": account, "date": day, "amount": f"{cents / 100:.2f}"}
    await totals.send(key=account, value=total)
    lower, upper = bands[account]
    if not lower <= cents / 100 <= upper:
        await alerts.send(key=account, value=total)


sys.argv[1:] = ["worker", "--loglevel", "warn"]
app.main()
