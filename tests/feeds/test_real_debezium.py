"""PostgreSQL, Kafka Connect and Debezium themselves feed a worker, and SQL gives the expected totals."""

import os
import shutil
import subprocess
import tempfile
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pytest

from ops.kafka.broker import CACHE, free_port
from tests.feeds.closing import close_day
from tests.kafka.deployment import Process

pytestmark = [pytest.mark.slow, pytest.mark.kafka, pytest.mark.needs("java", "mvn", "pg_config")]

TABLE = """
create table lines (id int primary key, account char(8), day date, at timestamp, zoned timestamptz,
                    amount numeric(14, 2), loose numeric, memo text);
alter table lines replica identity full;
create table partial (id int primary key, account text not null, day date not null, amount numeric not null);
insert into partial values (1, 'partial', '2025-11-20', 0), (2, 'partial', '2025-11-20', 0);
"""
INSERT = """
insert into lines
select n, 'gl-' || n % 7, day, day + time '23:59', (day + time '23:59') at time zone 'UTC', amount, amount
from (select n, date '2025-11-20' + n % 5 as day, round((n * 7919 % 100000 - 50000) / 100.0, 2) as amount
      from generate_series({}, {}) as n) as made;
"""
CHANGES = """
update lines set amount = amount + 1, loose = loose + 1 where id % 3 = 0;
update lines set amount = amount - 1, loose = loose - 1 where id % 6 = 0;
update lines set amount = amount + 1, loose = loose + 1 where id % 12 = 0;
update lines set account = 'moved' where id % 10 = 0;
update lines set day = day - 1, at = at - interval '24h', zoned = zoned - interval '24h' where id % 11 = 0;
update lines set memo = 'seen' where id % 4 = 0;
update lines set id = -id where id % 17 = 0;
delete from lines where id % 13 = 0;
update lines set account = null where id = 1;
update lines set account = 'mended' where id = 1;
update partial set amount = 0 where id = 1;
delete from partial where id = 2;
"""
# Each is a connector, and the source that reads its topic.
FORMATS = {
    "wrapped": ({}, {"timestamp": "day"}),
    "bare": ({"schemas.enable": "false"}, {"timestamp": "at", "decimal_scale": 2}),
    "loose": ({"schemas.enable": "false"}, {"timestamp": "zoned", "amount": "loose"}),
    "numeric": ({"decimal.format": "NUMERIC"}, {"timestamp": "day"}),
}


class Postgres:
    def __init__(self, folder):
        found = subprocess.run(["pg_config", "--bindir"], check=True, capture_output=True, text=True)
        self._programs, self._folder, self.port = Path(found.stdout.strip()), folder, free_port()
        self._user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(folder, self._user)

    def run(self, program, *arguments):
        command = [self._programs / program, *arguments]
        environment = {
            "PGDATA": self._folder,
            "PGHOST": "127.0.0.1",
            "PGPORT": str(self.port),
            "PGUSER": "test",
        }
        return subprocess.check_output(command, env=environment, user=self._user, cwd=self._folder, text=True)

    def sql(self, text):
        return [line.split("|") for line in self.run("psql", "-qAt", "postgres", "-c", text).splitlines()]


@pytest.fixture
def postgres():
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(folder)
        server.run("initdb", "--auth=trust", "--no-sync", "-U", "test")
        options = "-c wal_level=logical -c listen_addresses=127.0.0.1 -c unix_socket_directories="
        server.run("pg_ctl", "start", "-l", "log", "-o", options)
        yield server
        server.run("pg_ctl", "stop", "-m", "immediate")


def connect(deployment, postgres):
    """It keeps no offsets, so each start takes a snapshot."""
    jars, pom = CACHE / "debezium-jars", Path(__file__).with_name("debezium") / "pom.xml"
    goal = ["dependency:copy-dependencies", f"-DoutputDirectory={jars}"]
    subprocess.run(["mvn", "-q", "-B", "-f", pom, *goal], check=True)
    run, json = len(deployment.processes), "org.apache.kafka.connect.json.JsonConverter"
    converters = {"key.converter": json, "value.converter": json}
    files = {
        "worker": converters
        | {
            "bootstrap.servers": deployment.broker,
            "listeners": f"http://127.0.0.1:{free_port()}",
            "offset.storage.file.filename": deployment.folder / f"offsets-{run}",
            "plugin.discovery": "service_load",
        }
    }
    for name, (options, _) in FORMATS.items():
        files[name] = converters | {
            "name": name,
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "database.hostname": "127.0.0.1",
            "database.port": postgres.port,
            "database.user": "test",
            "database.dbname": "postgres",
            "plugin.name": "pgoutput",
            "slot.name": f"{name}_{run}",
            "publication.name": f"{name}_{run}",
            "topic.prefix": f"{deployment.source}-{name}",
            "topic.creation.default.partitions": 3,
            "topic.creation.default.replication.factor": 1,
            **{f"{side}.{key}": value for side in converters for key, value in options.items()},
        }
    for name, values in files.items():
        (deployment.folder / name).write_text("".join(f"{key}={value}\n" for key, value in values.items()))
    java = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", jars / "*"]
    main = ["org.apache.kafka.connect.cli.ConnectStandalone", *(deployment.folder / name for name in files)]
    deployment.processes.append(process := Process([*java, *main], deployment.folder / f"connect-{run}.log"))
    deployment.wait(lambda: process.log.read_text().count("Processing messages") == len(FORMATS), 240)
    return process


def test_totals_equal_the_table_after_changes_and_a_second_snapshot(deployment, postgres):
    postgres.sql(TABLE + INSERT.format(1, 200))
    for name in FORMATS:  # A column that keeps each source's accounts apart.
        postgres.sql(f"alter table lines add as_{name} text default '{name}'")
    first = connect(deployment, postgres)
    postgres.sql(INSERT.format(201, 400) + CHANGES)
    partial = f"{deployment.source}-wrapped.public.partial"
    sources = {"partial": {"topic": partial, "timestamp": "day"}} | {
        name: {
            "topic": f"{deployment.source}-{name}.public.lines",
            "account": [f"as_{name}", "account"],
            **paths,
        }
        for name, (_, paths) in FORMATS.items()
    }
    del deployment.sections["sources.main"]
    deployment.configure({f"sources.{name}": source | {"debezium": True} for name, source in sources.items()})
    deployment.start("worker")
    # The rejected changes are the last ones.
    deployment.wait(lambda: len(deployment.read("rejected")) == len(FORMATS) + 2)
    first.kill()
    connect(deployment, postgres)
    postgres.sql(INSERT.format(401, 420))
    for source in sources.values():
        close_day(deployment, source["topic"], "2025-11-30")

    expected = {
        (f"{name}:{account.strip()}", day): Decimal(amount)
        for account, day, amount in postgres.sql("select account, day, sum(amount) from lines group by 1, 2")
        for name in FORMATS
    }
    deployment.wait(lambda: deployment.amounts() == expected)
    reasons = Counter(each["reason"].partition(";")[0] for each in deployment.read("rejected"))
    assert reasons == {
        "account is missing": len(FORMATS),
        "the change does not carry the whole row as it was before, so it cannot be reversed": 2,
    }
