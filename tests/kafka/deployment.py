"""Runs the real commands as processes against a real broker, and reads what they publish."""

import json
import os
import ssl
import subprocess
import sys
import time
import uuid
from decimal import Decimal
from itertools import count
from pathlib import Path

import httpx
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from prometheus_client.parser import text_string_to_metric_families

from ledgerwatch.pipeline.topics import read_message
from ops.kafka.broker import free_port

ROOT = Path(__file__).parents[2]
LEDGERWATCH = str(Path(sys.executable).with_name("ledgerwatch"))
_TLS = ssl.create_default_context()
"""Or each poll of a process would load the system's certificates."""
_ONE_THREAD = {"OMP_NUM_THREADS": "1"}


def toml(sections):
    return "".join(
        f"[{name}]\n"
        + "".join(f"{key} = {json.dumps(value, default=str)}\n" for key, value in values.items())
        for name, values in sections.items()
    )


def account_of(record):
    return "/".join(filter(None, (record.get("entity"), record["account"])))


class Process(subprocess.Popen):
    def __init__(self, command, log, variables=None):
        self.log, self.port = log, free_port()
        environment = (
            os.environ | _ONE_THREAD | {"LEDGERWATCH_METRICS__PORT": str(self.port)} | (variables or {})
        )
        with log.open("a") as output:
            super().__init__(list(map(str, command)), stdout=output, stderr=output, env=environment, cwd=ROOT)

    def get(self, path):
        try:
            return httpx.get(f"http://127.0.0.1:{self.port}{path}", trust_env=False, verify=_TLS)
        except httpx.TransportError:
            return httpx.Response(503)

    def ready(self):
        return self.get("/readyz").status_code == 200

    def slots(self):
        """How many judges it runs."""
        return self.get("/metrics").text.count("\nledgerwatch_state_bytes{")

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


class Deployment:
    def __init__(self, broker, folder):
        self.broker, self.folder, self.prefix = broker, folder, f"lw-{uuid.uuid4().hex[:8]}"
        self.source, self.config = f"{self.prefix}-transactions", folder / "ledgerwatch.toml"
        self.processes, self._readers, self._started = [], {}, count()
        self.environment = {}
        """For the processes that are started from now on."""
        self.sections = {
            "kafka": {
                "bootstrap_servers": broker,
                "prefix": self.prefix,
                "partitions": 2,
                "session_timeout_seconds": 6,
            },
            "forecast": {"cache": folder / "cache"},
            "sources.main": {"topic": self.source},
        }
        self.configure({})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
            process.wait()
        for consumer, _ in self._readers.values():
            consumer.close()

    def configure(self, sections):
        for name, values in sections.items():
            self.sections.setdefault(name, {}).update(values)
        self.config.write_text(toml(self.sections))

    def start(self, *arguments):
        return self._spawn(arguments[0], [LEDGERWATCH, *arguments, "--config", self.config])

    def start_plain_forecaster(self, *history):
        return self._spawn(
            "forecaster", [sys.executable, "-m", "tests.plain_forecasts", self.config, *history]
        )

    def _spawn(self, name, command):
        log = self.folder / f"{name}-{next(self._started)}.log"
        self.processes.append(Process(command, log, self.environment))
        return self.processes[-1]

    def run(self, *arguments, status=0, environment=None):
        command = [LEDGERWATCH, *map(str, arguments), "--config", str(self.config)]
        environment = os.environ | _ONE_THREAD | {"LEDGERWATCH_METRICS__PORT": "0"} | (environment or {})
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=1200, check=False, env=environment
        )
        assert done.returncode == status, done.stderr
        return done

    def backtest(self, *arguments):
        """Its events, from forecasts that are its own."""
        out = self.folder / "backtest"
        cache = {"LEDGERWATCH_FORECAST__CACHE": str(out / "cache")}
        self.run("backtest", *arguments, "--out", out, environment=cache)
        return [json.loads(line) for line in (out / "alerts.jsonl").read_text().splitlines()]

    def admin(self):
        return KafkaAdminClient(bootstrap_servers=self.broker)

    def create_source(self, partitions=3):
        with self.admin() as admin:
            admin.create_topics({self.source: {"num_partitions": partitions}})
            admin.wait_for_topics([self.source], timeout_ms=60_000)

    def producer(self, **options):
        return KafkaProducer(bootstrap_servers=self.broker, **options)

    def send(self, messages, partition=None):
        """Each message is a dict, bytes or None, or a key and one of those."""
        producer = self.producer(linger_ms=20)
        for index, message in enumerate(messages):
            key, value = message if isinstance(message, tuple) else (index, message)
            value = json.dumps(value).encode() if isinstance(value, dict) else value
            producer.send(self.source, value, key=str(key).encode(), partition=partition)
        producer.flush()
        producer.close()

    def read(self, topic):
        """Every committed JSON message so far, through another client library than the product reads with."""
        return list(self._read(topic, lambda message: json.loads(message.value)))

    def records(self, topic, kind, partition=None):
        """Those of an internal topic."""
        read = self._read(topic, lambda message: (message.partition, read_message(message.value, kind)))
        return [record for number, record in read if partition in (None, number)]

    def compacted_bytes(self, topic):
        """What the broker's cleaner leaves of a changelog."""
        return sum(dict(self._read(topic, lambda message: (message.key, len(message.value or b"")))).values())

    def _read(self, topic, parse):
        name = f"{self.prefix}.{topic}"
        if name not in self._readers:
            consumer = KafkaConsumer(
                bootstrap_servers=self.broker, isolation_level="read_committed", auto_offset_reset="earliest"
            )
            if not (numbers := consumer.partitions_for_topic(name)):
                consumer.close()
                return []
            consumer.assign([TopicPartition(name, number) for number in numbers])
            self._readers[name] = consumer, []
        consumer, messages = self._readers[name]
        ends = consumer.end_offsets(list(consumer.assignment()))
        while any(consumer.position(partition) < end for partition, end in ends.items()):
            for batch in consumer.poll(timeout_ms=100, max_records=10_000).values():
                messages += map(parse, batch)
        return messages

    def totals(self):
        """The last revision of each, by account and date. An entity's account is `ENTITY/ACCOUNT`."""
        return {(account_of(total), total["date"]): total for total in self.read("totals")}

    def scored(self, date):
        return sum(day == date and total["status"] == "scored" for (_, day), total in self.totals().items())

    def amounts(self):
        """The totals that are not zero."""
        return {key: amount for key, total in self.totals().items() if (amount := Decimal(total["amount"]))}

    def wait(self, condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            failed = [process for process in self.processes if (process.poll() or 0) > 0]
            if failed or time.monotonic() > deadline:
                if result := condition():
                    break
                logs = "".join(
                    f"\n{one.log.name}:\n{one.log.read_text()[-2500:]}" for one in self.processes[-6:]
                )
                raise AssertionError(f"{'a process failed' if failed else 'timed out'}{logs}")
            time.sleep(0.25)
        return result
