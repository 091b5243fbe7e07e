"""What marked tests need. Where it is missing they skip and say why; in CI they fail."""

import logging
import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from ledgerwatch.cli.main import main
from ledgerwatch.database import open_url
from ops.kafka.broker import Broker
from ops.postgres.server import Postgres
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


@pytest.fixture(autouse=True, scope="session")
def _no_database_of_the_user(tmp_path_factory):
    """For fixtures that outlive a test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        patch.delenv("LEDGERWATCH_DATABASE__URL", raising=False)
        yield


@pytest.fixture(autouse=True)
def _own_data_folder(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))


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


@pytest.fixture(scope="session")
def postgres():
    """A real server. `create()` gives the URL of a new database."""
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.needs("postgres"))])
def database_url(request, tmp_path):
    """Of an empty database, once of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/ledger.db"
    return request.getfixturevalue("postgres").create()


@pytest.fixture
def database(database_url):
    with open_url(database_url) as opened:
        yield opened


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
