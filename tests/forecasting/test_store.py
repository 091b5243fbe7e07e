import io
import sqlite3
from contextlib import closing

import numpy as np

from ledgerwatch_models.forecasting.store import Store


def test_the_cache_is_private_even_if_an_earlier_release_made_it(tmp_path):
    store = Store(tmp_path / "cache/forecasts.sqlite")
    store.put({b"key": np.ones(1)})
    assert [path.stat().st_mode & 0o777 for path in (store.path.parent, store.path)] == [0o700, 0o600]
    store.path.chmod(0o644)
    assert store.get([b"key"])
    assert store.path.stat().st_mode & 0o777 == 0o600


def test_a_cache_in_the_first_releases_layout_is_read_and_added_to(tmp_path):
    np.save(value := io.BytesIO(), np.arange(3.0))
    with closing(sqlite3.connect(tmp_path / "forecasts.sqlite")) as database, database:
        database.execute("CREATE TABLE arrays (written INTEGER PRIMARY KEY, key BLOB UNIQUE, value BLOB)")
        database.execute("PRAGMA user_version = 1")
        database.execute("INSERT INTO arrays VALUES (?, ?, ?)", (value.tell(), b"old", value.getvalue()))
    store = Store(tmp_path / "forecasts.sqlite")
    store.put({b"new": np.ones(1)})
    held = store.get([b"old", b"new"])
    assert (held[b"old"].tolist(), held[b"new"].tolist()) == ([0, 1, 2], [1])
