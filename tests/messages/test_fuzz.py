"""Seeded damage to good messages, and the column casts against the readers of single values."""

import random
from datetime import time
from itertools import pairwise

import pytest

from ledgerwatch.engine import money
from ledgerwatch.engine.days import Days
from ledgerwatch.engine.lines import ADD, REVERSE
from ledgerwatch.ingest.decoder import Decoder
from ledgerwatch.ingest.messages import amounts, times
from ledgerwatch.ingest.source import Source
from tests.messages.feed import NOW, decode, encode, lines, payment, records

TIMES = [
    *("2025-11-28T14:03:11Z", "2025-03-09 02:30:59.123456", "2024-02-29", "2025-11-02T23:59:59.5-05:00"),
    *("1764338591", "1764338591000", "1764338591000000", "176433859100000000", "20420"),
]
AMOUNTS = ["129.90", "-0.000001", "999999999999.999999", "1999", "-100000000000", "1e3", "z8c="]
ODD = [
    None,
    True,
    "",
    " ",
    "é\x85",
    "\0",
    0,
    -1,
    2**63,
    10**40,
    1.5,
    1e308,
    [],
    [[1]],
    {},
    {"scale": 2, "value": "AQ=="},
]
ODD += [{"scale": "x", "value": 1}, "USD", "JPY", "credit", "d", "r", *TIMES, *AMOUNTS]

LEG = {"gl": 3000, "dr": 150, "cr": None, "side": "debit"}
ROW = payment(currency="USD", posted_at=1764338591)
DECIMAL = {"field": "amount", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}}
UPDATE = {
    "op": "u",
    "before": ROW,
    "after": ROW | {"amount": "z8c="},
    "source": {"lsn": 1, "snapshot": "false"},
}
FEEDS = {
    "default": ({}, ROW),
    "entries": (
        {
            "account": ["account", "legs[].gl?"],
            "debit": "legs[].dr",
            "credit": "legs[].cr",
            "minor_units": True,
        },
        ROW | {"legs": [LEG, LEG]},
    ),
    "nested": (
        {"amount": "a.legs[1].dr", "direction": "a.legs[1].side", "id": ["id", "a.n"], "ignore": {"a.n": 0}},
        ROW | {"a": {"n": 1, "legs": [LEG, LEG]}},
    ),
    "debezium": (
        {"debezium": True, "local_epochs": True},
        {"schema": {"fields": [{"field": "after", "fields": [DECIMAL]}]}, "payload": UPDATE},
    ),
}


def with_odd_values(rng, value):
    if rng.random() < 0.06:
        return rng.choice(ODD)
    if isinstance(value, dict):
        return {name: with_odd_values(rng, item) for name, item in value.items() if rng.random() > 0.02}
    return [with_odd_values(rng, item) for item in value] if isinstance(value, list) else value


def damaged(rng, value):
    data = encode(with_odd_values(rng, value))
    if data and rng.random() < 0.2:
        at = rng.randrange(len(data))
        return data[:at] + bytes(rng.choices(b'\0\xff"\\{}[],:0e-', k=rng.randrange(3))) + data[at + 1 :]
    return data


def mistyped(rng, text):
    for _ in range(rng.randrange(3)):
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice([*"0123456789" * 3, *"-+.:TZe \n", "", "00"]) + text[at + 1 :]
    return text


@pytest.mark.parametrize("name", FEEDS)
def test_every_message_has_an_outcome_that_the_batching_does_not_change(name):
    rng, (settings, good) = random.Random(name), FEEDS[name]
    messages = records([(damaged(rng, {"id": 1}), damaged(rng, good)) for _ in range(2500)])
    days = Days("America/New_York", time(17))
    decoder, other = (Decoder(name, Source(**settings), days, restatement_days=20_000) for _ in range(2))
    whole = other.decode(messages, 0, NOW)
    cuts = [0, *sorted(rng.choices(range(len(messages)), k=200)), len(messages)]
    parts = [decoder.decode(messages[start:end], 0, NOW) for start, end in pairwise(cuts)]

    assert [line for part in parts for line in lines(part)] == lines(whole)
    assert [rejected for part in parts for rejected in part.rejected] == whole.rejected
    assert sum(part.ignored for part in parts) == whole.ignored
    # A reversal without a row's mark comes from the decoder's memory, and not from the message.
    rows = whole.lines.rows
    read = (rows["action"] == ADD) | ((rows["action"] == REVERSE) & (rows["row_mark"] != 0))
    counted, rejected = set(rows["place"][read].tolist()), {each.offset for each in whole.rejected}
    # An update that spoils a row still reverses it.
    assert not {line.place for line in lines(whole) if line.action == ADD} & rejected
    assert len(counted | rejected) + whole.ignored == len(messages)
    assert len(counted) > 200 < len(rejected)


@pytest.mark.parametrize("settings", [{}, {"minor_units": True, "decimals": {"*": 3}}])
def test_casting_a_column_agrees_with_reading_each_value(monkeypatch, settings):
    rng = random.Random(1)
    messages = [
        payment(timestamp=mistyped(rng, rng.choice(TIMES)), amount=mistyped(rng, rng.choice(AMOUNTS)))
        for _ in range(3000)
    ]

    def outcomes():
        # Small batches, since one impossible date sends its whole column the slow way.
        batches = [decode(*messages[start : start + 10], **settings) for start in range(0, 3000, 10)]
        return [(lines(batch), batch.rejected) for batch in batches]

    cast = outcomes()
    monkeypatch.setattr(times, "_PLAIN", ())
    monkeypatch.setattr(amounts, "_PLAIN", "^never$")
    monkeypatch.setattr(amounts, "_PLAIN_WHOLE", "^never$")
    assert outcomes() == cast
    assert sum(len(counted) for counted, _ in cast) > 500


def test_amounts_survive_being_written_and_read():
    rng = random.Random(2)
    sent = [rng.randrange(-(10**digits) + 1, 10**digits) for digits in range(1, 25) for _ in range(50)]
    decoded = decode(*(payment(amount=money.text(amount)) for amount in sent))
    assert money.to_ints(decoded.lines.rows["amount"]) == sent
