"""The first release remembered lines by fingerprints alone. These are the ones that it made of them."""

import numpy as np
import pytest

from ledgerwatch.engine.packing import pack
from tests.messages.feed import Counting, payment
from tests.messages.test_debezium import change, row

OF_PAYMENT = [15592259780002357738]
LOG = [
    change("r", None, row(100)),
    change("c", None, row(7, id=2), 2),
    change("u", row(100), row(150), 3),
    change("u", row(7, id=2), row(7, "bank", id=2), 4),
]
OF_LOG = [
    2120619773986232863,
    3820592702736224902,
    4993940468793999379,
    8580649104054791510,
    11135887746876818657,
    13015064066003654561,
    14668061152166906553,
    15523115049357529528,
]
SNAPSHOT = [change("r", None, row(150), 5), change("r", None, row(7, "bank", id=2), 5)]


def resumed(fingerprints, held, **source):
    feed = Counting({"seen/20420/0": pack(np.array(fingerprints, np.uint64))}, **source)
    feed.held.update((account, "2025-11-28", amount, id_) for account, amount, id_ in held)
    return feed


@pytest.mark.parametrize("setting", [None, "replace", "add"])
def test_a_line_that_is_sent_again_is_a_duplicate(setting):
    feed = resumed(OF_PAYMENT, [], repeated_ids=setting).send(payment(), payment()).send(payment())
    assert feed.outcomes == {"counted": 0, "duplicate": 3}


@pytest.mark.parametrize(
    "again",
    [[], LOG, LOG[2:], SNAPSHOT, [*SNAPSHOT, *LOG[1:], *SNAPSHOT], [change("u", row(150), row(150), 5)]],
    ids=["nothing", "whole log", "its end", "snapshot", "both", "idle update"],
)
def test_a_table_is_not_counted_twice_and_its_rows_can_still_change(again):
    feed = resumed(OF_LOG, [("cash", 150, b"1"), ("bank", 7, b"2")], debezium=True)
    assert feed.send(*again).totals == {"cash": 150, "bank": 7}
    later = change("u", row(150), row(200), 6), change("d", row(7, "bank", id=2), None, 7)
    assert feed.send(*later).totals == {"cash": 200}
    assert feed.send(*LOG[1:], *later, change("r", None, row(200), 8)).totals == {"cash": 200}
