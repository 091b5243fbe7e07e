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
        (({"id": 1}, None), {}, "If they delete rows"),
        (payment(id=...), {}, "sent twice counts twice"),
        (payment(status="Posted"), {"keep": {"status": "booked"}}, "Every message is ignored"),
        (payment(), {"counterparty": "vendor"}, "No message has vendor"),
        (payment(), {"currency": "ccy"}, "No message has ccy"),
        (payment(timestamp="2025-12-01T13:00:00"), {}, "close no day"),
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


def test_a_repeated_id_is_found_before_the_start():
    newest_first = payment(amount=150), payment(id="t-2"), payment(amount=100), payment(amount=100)
    shown = seen(*newest_first)
    assert (shown.counted, shown.rejected) == (3, 1)
    assert "rejected: its id was counted in this account as 100.00 on 2025-11-28" in shown.examples[1]
    assert "repeated_ids" in shown.advice[0]
    assert seen(*newest_first, repeated_ids="replace").advice == []


def test_post_dated_lines_need_no_advice_while_something_moves_the_clock():
    assert seen(payment(timestamp="2025-12-31"), payment(id="t-2")).advice == []
    assert seen(payment(timestamp="2025-12-31", posted_at="2025-12-01T11:00:00Z")).advice == []
    assert seen(wrapped(change("r", None, row(5))), debezium=True).advice == []
