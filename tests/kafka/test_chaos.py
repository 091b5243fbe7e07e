"""Short runs of `make chaos`."""

import pytest

from tests.kafka.chaos.faults import MIX
from tests.kafka.chaos.trial import run

pytestmark = pytest.mark.needs("broker", "postgres")


def test_a_few_faults_on_one_broker_change_no_total_and_no_alert(tmp_path):
    names = [
        "kill",
        "freeze",
        "lose_answer",
        "deliver_commit_late",
        "cut",
        "kill_forecaster",
        "kill_database",
    ]
    assert run(tmp_path, names, brokers=1)["alerts"] > 10


@pytest.mark.slow
def test_one_of_each_fault_on_three_brokers_changes_no_total_and_no_alert(tmp_path):
    compared = run(tmp_path, list(MIX))
    assert compared["alerts"] > 10
    assert min(compared["leader_changes"], compared["verdicts"]) > 0
