import numpy as np

from ledgerwatch.engine.keyed_rows import KEYED, KeyedRows
from ledgerwatch.engine.state import State

ROW = np.dtype([*KEYED, ("value", "<i8")])


def test_rows_are_found_as_in_a_dictionary_through_restarts_and_forgetting():
    rng, saved, model, state = np.random.default_rng(0), {}, {}, State()
    # Keys that differ only in their low bits look alike to the index.
    keys = np.unique(rng.integers(0, 2**64, 1500, np.uint64)[:, None] ^ np.array([0, 1], np.uint64))
    stored = KeyedRows(state, "rows", ROW)
    for step in range(40):
        chosen = rng.choice(keys, rng.choice([1, 30, 2900]), replace=False).tolist()
        days = (step // 3 + rng.integers(-4, 2, len(chosen))).tolist()
        rows = [
            (key, max(day, model.get(key, (0, 0))[1]), step % 5)
            for key, day in zip(chosen, days, strict=True)
        ]
        stored.add(np.array(rows, ROW))
        model |= {row[0]: row for row in rows}
        if step % 4 == 3:
            stored.forget_before(step // 3 - 1)
            model = {key: row for key, row in model.items() if row[1] >= step // 3 - 1}
        saved |= state.take_changes()
        if step % 13 == 12:
            state = State({path: value for path, value in saved.items() if value})
            stored = KeyedRows(state, "rows", ROW)
        positions, found = stored.find(keys)
        assert sorted(found.tolist()) == sorted(model.values())
        assert (keys[positions] == found["key"]).all()
