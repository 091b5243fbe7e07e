import pytest

from ledgerwatch.ingest.messages.preview import preview
from ledgerwatch.ingest.source import Source
from tests.messages.feed import NOW, UTC, payment, records
from tests.messages.test_debezium import change, row, wrapped


def seen(*values, **source):
    return preview("feed", Source(**source), UTC, [(0, record) for record in records(values)], NOW, show=1)


@pytest.mark.parametrize(
    ("value", "source", "advice"),
    [
        (wrapped(change("c", None, row(5))), {}, "Set `debezium = true`"),
        (payment(__op="u"), {}, "ExtractNewRecordState"),
        (payment(id=...), {}, "sent twice counts twice"),
        (payment(status="Posted"), {"keep": {"status": "booked"}}, "Every message is ignored"),
        (payment(), {"currency": "ccy"}, "No message has ccy"),
    ],
)
def test_a_likely_mistake_gets_advice(value, source, advice):
    assert advice in " ".join(seen(value, **source).advice)


def test_an_update_is_shown_as_its_two_lines_with_no_advice():
    shown = seen(wrapped(change("u", row(5), row("z8c=", "bank"))), debezium=True)
    assert shown.examples[1:] == [
        "  -> 2025-11-28  cash  5.00 (debit), reversed",
        "  -> 2025-11-28  bank  -123.45 (credit)",
    ]
    assert (shown.counted, shown.advice) == (1, [])
