import json

import pytest
from jsonschema import Draft202012Validator

from ops.schemas import FOLDER, schema
from tests.engine.service import Service, line, steady, usual

ACCOUNTS = ["cash", "fees", "sales"]


@pytest.fixture(scope="module")
def service():
    made = Service(steady(ACCOUNTS), archive_megabytes=0)
    made.live("2025-03-01", "2025-03-05", usual(ACCOUNTS, fees={"03-02": "-900.123456"}))
    made.send([line("new", "2025-03-05", 1, currency="JPY"), line("cash", "2024-01-01", 1), b"{"])
    made.wait("2025-03-08T02:00")
    return made


@pytest.mark.parametrize(
    ("topic", "field", "kinds"), [("alerts", "type", 3), ("totals", "status", 2), ("rejected", "code", 2)]
)
def test_messages_follow_the_published_schema(service, topic, field, kinds):
    published = (FOLDER / f"{topic}.json").read_text()
    assert published == schema(topic), "run `python -m ops.schemas`"
    validator, messages = Draft202012Validator(json.loads(published)), service.read(topic)
    assert len({message[field] for message in messages}) >= kinds
    for message in messages:
        validator.validate(message)
    assert not validator.is_valid(messages[0] | {field: 1})
