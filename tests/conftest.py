"""What marked tests need. Where it is missing they skip and say why; in CI they fail."""

import logging
import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from ledgerwatch.cli.main import main
from ops.kafka.broker import Broker
from tests import needs
from tests.kafka.deployment import Deployment

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def missing(what):
    pytest.skip(f"needs {what}")


def pytest_runtest_setup(item):
    for fault in filter(None, needs.faults(item)):
        missing(fault)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _failed_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_in_ci((yield))


def _failed_in_ci(report):
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"CI skips nothing. {report.longrepr[-1]}"
    return report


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
