import pytest

from tests.feeds.secured import secured_broker
from tests.kafka.deployment import Deployment
from tests.messages.feed import payment


@pytest.fixture(scope="session")
def secure(tmp_path_factory):
    with secured_broker(tmp_path_factory.mktemp("secure")) as started:
        yield started


@pytest.fixture
def secured_deployment(secure, tmp_path):
    """Its source holds one payment."""
    with Deployment(secure.address, tmp_path) as made:
        made.create_source(1)
        made.send([payment()])
        yield made
