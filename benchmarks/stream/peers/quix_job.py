"""The job in Quix Streams. Its one argument is a file of `contenders.Job` settings."""

import json
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

from quixstreams import Application
from quixstreams.dataframe.windows import Sum

job = json.loads(Path(sys.argv[1]).read_text())
bands = job["bands"]


def event_time(value, _headers, _timestamp, _kind):
    return int(datetime.fromisoformat(value["timestamp"]).timestamp() * 1000)


def is_new(_value, state):
    """State is kept by message key, which is the transaction's id."""
    if state.get("seen"):
        return False
    state.set("seen", 1)
    return True


def to_line(value):
    return {"account": value["account"], "cents": round(float(value["amount"]) * 100)}


def to_total(window, account, _timestamp, _headers):
    day = datetime.fromtimestamp(window["start"] / 1000, UTC).date()
    return {"account": account, "date": day.isoformat(), "amount": f"{window['cents'] / 100:.2f}"}


def is_abnormal(total):
    lower, upper = bands[total["account"]]
    return not lower <= float(total["amount"]) <= upper


app = Application(
    broker_address=job["broker"],
    consumer_group=job["name"],
    auto_offset_reset="earliest",
    processing_guarantee="exactly-once",
    state_dir=job["state"],
)
transactions = app.dataframe(app.topic(job["source"], timestamp_extractor=event_time))
if job["deduplicate"]:
    transactions = transactions.filter(is_new, stateful=True)
totals = (
    transactions.apply(to_line)
    .group_by("account", key_serializer="str", key_deserializer="str")
    .tumbling_window(timedelta(days=1), grace_ms=job["grace_ms"])
    .agg(cents=Sum("cents"))
    .final(closing_strategy="partition")
    .apply(to_total, metadata=True)
)
totals.to_topic(app.topic(job["totals"], key_serializer="str"))
totals.filter(is_abnormal).to_topic(app.topic(job["alerts"], key_serializer="str"))
app.run()
