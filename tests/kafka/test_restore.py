"""A backup is restored under a worker that has nothing new to store."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from ledgerwatch.database import open_database
from ledgerwatch.engine.packing import pack
from ledgerwatch.pipeline.topics import Topic
from ledgerwatch.runtime import connection, topics
from ledgerwatch.runtime.storing import DatabaseWriter
from ledgerwatch.settings import load_settings
from tests.database.records import amounts, counted, line, lines_of


@pytest.mark.kafka
def test_on_a_quiet_feed_a_restored_database_catches_up(deployment, tmp_path):
    deployment.configure({"kafka": {"partitions": 1}})
    settings = load_settings(deployment.config)
    topic = Topic.DATABASE.named(settings.kafka)

    async def stored_up_to(position):
        while database.position(topic) != position:
            await asyncio.sleep(0.05)

    async def story(live, backup):
        await topics.prepare(settings)
        writing = asyncio.create_task(DatabaseWriter(settings, [0]).run())
        async with asyncio.timeout(60), connection.producer(settings.kafka) as producer:
            await producer.send_and_wait(topic, pack(counted(line("rent", "1"))), partition=0)
            await stored_up_to(1)
            live.backup(backup)
            await producer.send_and_wait(topic, pack(counted(line("rent", "2"))), partition=0)
            await stored_up_to(2)
            backup.backup(live)
            assert amounts(lines_of(database, "rent")) == ["1.00"]
            await stored_up_to(2)
        writing.cancel()

    with (
        open_database(settings) as database,
        closing(sqlite3.connect(database.name)) as live,
        closing(sqlite3.connect(tmp_path / "backup.db")) as backup,
    ):
        asyncio.run(story(live, backup))
        assert amounts(lines_of(database, "rent")) == ["1.00", "2.00"]
