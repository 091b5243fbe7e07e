"""What becomes of the lines that the checks kept in format 2."""

import numpy as np
import pyarrow as pa
import pytest

from ledgerwatch import upgrade
from ledgerwatch.engine.books.arrivals import Arrivals
from ledgerwatch.engine.messages import PlanPart
from ledgerwatch.engine.state import State
from ledgerwatch.engine.stored import Coverage, ToDatabase
from ledgerwatch.pipeline.runner import Runner, apply_changes
from ledgerwatch.pipeline.topics import Topic, read_message
from ledgerwatch.upgrade.records import packed_as
from tests.engine.service import usual
from tests.formats import stopped

KEPT = np.dtype(
    [
        ("day", "<i4"),
        ("known", "<i4"),
        ("amount", "<i8", 2),
        ("debit", "?"),
        ("count", "<i4"),
        ("summed", "?"),
        ("id", "S40"),
    ]
)
CLOSED = 20_010


def state_with(cut):
    """Each day has a line and its withdrawal, and the `cut` ones a sum too. Blocks have two parts."""
    saved = {"checking": packed_as(2, {"closed": CLOSED, "renamings": {1: 2}})}
    for day in range(CLOSED - 9, CLOSED + 2):
        rows = [
            (day, day, (0, 5_000_000), True, 1, False, b"a"),
            (day, day, (-1, 999_995_000_000), True, -1, False, b"a"),
        ]
        rows += [(day, day, (0, 7), True, 9, True, b"")] * (day in cut)
        text = {"series": pa.array(["cash"] * len(rows))}
        block = packed_as(2, {"rows": np.array(rows, KEPT), "text": text, "cut": float(day in cut)})
        saved |= {f"kept/{day}/0": packed_as(2, block[:20]), f"kept/{day}/1": packed_as(2, block[20:])}
    return saved


@pytest.mark.parametrize(
    ("cut", "days"),
    [
        ((), range(CLOSED - 9, CLOSED + 2)),
        ((CLOSED - 3, CLOSED + 1), range(CLOSED - 9, CLOSED + 1)),
        (range(CLOSED - 8, CLOSED), [CLOSED + 1]),
    ],
    ids=["whole", "a busy day", "usually cut"],
)
def test_only_lines_that_will_not_mislead_are_learned_from_even_if_every_step_is_interrupted(
    cut, days, monkeypatch
):
    monkeypatch.setattr(upgrade, "_STEP_BYTES", 0)
    saved = state_with(cut)
    while step := next(Runner("group", dict(saved)).upgrade(), None):
        apply_changes(saved, step.changes)
    assert {key.partition("/")[0] for key in saved} == {
        "arrived",
        "arriving-days",
        "books",
        "renamings",
        "position",
    }
    lines = Arrivals(State(saved)).take(CLOSED + 1)
    assert sorted(lines.select("day", "amount", "withdrawn").rows()) == [
        (day, 5.0, withdrawn) for day in days for withdrawn in (False, True)
    ]


@pytest.mark.parametrize(("number", "ready"), [(1, False), (2, True)])
def test_the_checks_that_need_habits_run_at_once_if_the_release_kept_lines(number, ready):
    service = stopped.load(number)
    service.live("2025-03-06", "2025-03-06", usual(stopped.ACCOUNTS))
    stored = [read_message(value, ToDatabase | PlanPart) for value in service.log[Topic.DATABASE, 0].take()]
    (coverage,) = [record for record in stored if isinstance(record, Coverage)]
    assert {run.check: run.ran for run in coverage.checks}["flipped-sign"] == ready
