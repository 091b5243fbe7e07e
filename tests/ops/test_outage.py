"""A broker that stays away for longer than every time-out of the clients."""

from datetime import date, timedelta

import pytest

from ops.kafka.broker import Broker
from tests.kafka.deployment import Deployment

pytestmark = [pytest.mark.slow, pytest.mark.needs("broker")]
FIRST = date(2025, 1, 1)


def days(first, last):
    """Each line, at noon, closes the day before."""
    return [
        {"id": str(day), "account": "cash", "timestamp": f"{FIRST + timedelta(day)}T12:00:00Z", "amount": 100}
        for day in range(first, last + 1)
    ]


def test_the_services_wait_out_a_long_outage_leak_nothing_and_go_on(tmp_path):
    with Broker(tmp_path / "kafka") as broker, Deployment(broker.address, tmp_path) as deployment:
        deployment.create_source(1)
        deployment.send(days(0, 89))
        worker, forecaster = deployment.start("worker"), deployment.start_plain_forecaster()
        leaver = deployment.start("worker")
        deployment.wait(lambda: forecaster.metric("ledgerwatch_forecasts_total") and leaver.slots() == 1)
        deployment.wait(lambda: worker.ready() and leaver.ready())

        def files_after(failed_polls):
            def over():
                assert [process.poll() for process in deployment.processes] == [None] * 3
                return worker.log.read_text().count("Cannot reach Kafka") >= failed_polls

            deployment.wait(over)
            return worker.metric("ledgerwatch_process_open_fds")

        broker.kill()
        early, late = files_after(4), files_after(8)
        assert late < early + 10, "each failed poll leaked files"
        assert (worker.ready(), forecaster.ready()) == (False, False)
        assert worker.get("/healthz").status_code == 200
        leaver.terminate()
        assert leaver.wait(30) == 0

        broker.start()
        deployment.wait(lambda: worker.ready() and worker.slots() == 2)
        deployment.send(days(90, 125))
        deployment.wait(lambda: deployment.scored(str(FIRST + timedelta(124))))
        assert deployment.amounts() == {("cash", str(FIRST + timedelta(day))): 100 for day in range(125)}
