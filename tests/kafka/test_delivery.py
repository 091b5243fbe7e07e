"""What the broker, the source topic and the settings can do to a worker."""

import json
import time

import pytest
from kafka import TopicPartition

from tests.engine.service import line

pytestmark = pytest.mark.kafka
DAY, LATER = "2025-03-01", "2025-03-02"


def tick(deployment, partitions):
    for partition in range(partitions):
        deployment.send([line("clock", LATER, 0)], partition)


def cash(deployment):
    return deployment.amounts().get(("cash", DAY))


def test_aborted_rows_are_not_counted_and_new_or_empty_partitions_stall_nothing(deployment):
    deployment.configure({"ledger": {"idle_seconds": 1, "archive_megabytes": 0}})
    deployment.create_source(2)
    producer = deployment.producer(transactional_id=deployment.prefix)
    producer.init_transactions()
    for amount, end in (1, producer.commit_transaction), (20, producer.abort_transaction):
        producer.begin_transaction()
        for message in line("cash", DAY, amount), line("clock", LATER, 0):
            producer.send(deployment.source, json.dumps(message).encode(), partition=0)
        producer.flush()
        end()
    producer.close()
    worker = deployment.start("worker")
    assert deployment.wait(lambda: cash(deployment)) == 1

    with deployment.admin() as admin:
        admin.create_partitions({deployment.source: 5})
    deployment.wait(lambda: deployment.producer().partitions_for(deployment.source) == set(range(5)))
    payments = [line("cash", DAY, 300), line("cash", DAY, 4000)]
    deployment.send(payments[:1], partition=0)
    deployment.send([*payments, line("cash", "2024-08-01", 5), line("clock", "2025-03-03", 0)], partition=4)
    deployment.wait(lambda: ("cash", LATER) in deployment.totals())
    assert cash(deployment) == 4301
    assert [(one["code"], one["partition"], one["offset"]) for one in deployment.read("rejected")] == [
        ("too_late", 4, 2)
    ]
    assert worker.metric("ledgerwatch_rejections_total", code="too_late") == 1
    assert worker.metric("ledgerwatch_lines_total", outcome="duplicate") == 1


def test_lost_messages_and_changed_settings_stop_a_worker_with_the_cause(deployment):
    deployment.create_source(1)
    deployment.send([line("cash", DAY, 1), line("clock", LATER, 0)])
    worker = deployment.start("worker")
    deployment.wait(lambda: cash(deployment))
    worker.terminate()
    assert worker.wait(30) == 0

    deployment.send(line("cash", DAY, amount) for amount in (20, 300, 4000))
    with deployment.admin() as admin:
        admin.delete_records({TopicPartition(deployment.source, 0): 4})
    refusal = deployment.run("worker", status=1).stderr
    assert (
        f"Topic {deployment.source}, partition 0: offsets 2 to 3 were deleted before they were read"
        in refusal
    )
    worker = deployment.start("worker", "--accept-gaps")
    deployment.wait(lambda: cash(deployment) == 4001)
    worker.terminate()
    worker.wait(30)

    with deployment.admin() as admin:
        admin.delete_topics([deployment.source])
    time.sleep(1)
    deployment.create_source(1)
    deployment.send([line("cash", DAY, 1)] * 9)
    assert "it was deleted and created again" in deployment.run("worker", status=1).stderr

    deployment.configure({"ledger": {"zone": "Asia/Tokyo"}})
    assert "written with ledger.zone = UTC, not Asia/Tokyo" in deployment.run("worker", status=2).stderr
    assert cash(deployment) == 4001
