import pytest

from ledgerwatch.database import open_url
from tests.close.books import fill
from tests.web.conftest import Desk


@pytest.fixture
def bare(tmp_path):
    with open_url(tmp_path / "ledger.db") as database:
        yield Desk(database)


@pytest.fixture
def group(bare):
    fill(bare.database)
    return bare
