"""What marked tests need. Where it is missing they skip and say why; in CI they fail."""

import logging
import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from ledgerwatch.cli.main import main
from ops.kafka.broker import Broker
from tests.kafka.deployment import Deployment

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def missing(what):
    if os.environ.get("CI"):
        pytest.fail(f"CI needs {what}")
    pytest.skip(f"needs {what}")


def pytest_runtest_setup(item):
    programs = [program for mark in item.iter_markers("needs") for program in mark.args]
    if item.get_closest_marker("kafka") and "LEDGERWATCH_TEST_KAFKA" not in os.environ:
        programs += ["java", "mvn"]
    for program in programs:
        if not shutil.which(program):
            missing(f"{program} on PATH")
    if item.get_closest_marker("data") and not Path(os.environ.get("LEDGERWATCH_DATA", "-")).is_dir():
        missing("the public data sets in LEDGERWATCH_DATA")


@pytest.fixture(autouse=True)
def _logging_on():
    """`check` silences the process that it runs in."""
    logging.disable(logging.NOTSET)


@pytest.fixture(scope="session")
def data():
    return Path(os.environ["LEDGERWATCH_DATA"])


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    """The address of a real Kafka."""
    if address := os.environ.get("LEDGERWATCH_TEST_KAFKA"):
        yield address
        return
    started = Broker(tmp_path_factory.mktemp("kafka"))
    started.start()
    yield started.address
    started.kill()


@pytest.fixture
def deployment(broker, tmp_path):
    """A fresh set of topics, and the processes that a test starts on them."""
    with Deployment(broker, tmp_path) as made:
        yield made


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Runs a command line in the test's folder, checks its exit status, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, status=0):
        monkeypatch.setattr(sys, "argv", ["ledgerwatch", *line.split(), *map(str, more)])
        with pytest.raises(SystemExit) as stopped:
            main()
        printed = capsys.readouterr()
        assert stopped.value.code == status, printed.err
        return printed

    return run
