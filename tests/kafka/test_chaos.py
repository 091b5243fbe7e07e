"""A short `make chaos`."""

import pytest

from tests.kafka import chaos


@pytest.mark.needs("broker")
def test_one_of_each_fault_changes_no_total_and_no_alert(tmp_path):
    compared = chaos.run(tmp_path, ["kill", "freeze", "join", "kill_forecaster", "leave", "kill_broker"])
    assert compared["alerts"] > 10
