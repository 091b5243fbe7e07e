import numpy as np

from ledgerwatch_models.forecasting.store import Store


def test_the_cache_is_private_even_if_an_earlier_release_made_it(tmp_path):
    store = Store(tmp_path / "cache/forecasts.sqlite")
    store.put({b"key": np.ones(1)})
    assert [path.stat().st_mode & 0o777 for path in (store.path.parent, store.path)] == [0o700, 0o600]
    store.path.chmod(0o644)
    assert store.get([b"key"])
    assert store.path.stat().st_mode & 0o777 == 0o600
