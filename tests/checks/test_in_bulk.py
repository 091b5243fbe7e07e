"""The short cuts that only a long batch takes give what the plain way does."""

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

from ledgerwatch.engine import money
from ledgerwatch.engine.books import frame
from ledgerwatch.engine.books.arrivals import Arrivals
from ledgerwatch.engine.books.keys import distinct, stable_order, text_key, text_keys
from ledgerwatch.engine.lines import ADD, LINE, Lines, series_columns, series_name
from ledgerwatch.engine.packing import pack, unpack
from ledgerwatch.engine.state import State

COUNT = 5000


def lines(count=COUNT):
    rows = np.zeros(count, LINE)
    rows["series"], rows["day"], rows["action"] = np.arange(count) % 2, 20_000, ADD
    names = [series_name(account, "GBP", "UK") for account in ("cash", "fees")]
    return Lines(names, rows, {"memo": pa.array(["same"] * (count - 1) + ["other"])})


@pytest.mark.parametrize("most", [3, COUNT, 2**64])
def test_keys_sort_stably_however_many_are_equal(most):
    keys = np.random.default_rng(0).integers(most, size=COUNT, dtype=np.uint64)
    assert stable_order(keys).tolist() == sorted(range(COUNT), key=keys.tolist().__getitem__)
    assert distinct(keys).tolist() == sorted(set(keys.tolist()))


@pytest.mark.parametrize("texts", [[""] * COUNT, ["é"] * COUNT, ["é"] * COUNT + ["", "a"]])
def test_a_column_has_the_keys_of_its_texts(texts):
    assert text_keys(pl.Series(texts)).tolist() == list(map(text_key, texts))


@pytest.mark.parametrize(
    "series", [[("a", "", "")], [("a", "", "UK"), ("b", "GBP", "UK")], [("a", "", ""), ("b", "GBP", "UK")]]
)
def test_names_split_into_their_parts(series):
    assert list(zip(*series_columns([series_name(*one) for one in series]), strict=True)) == series


def test_a_long_frame_is_unpacked_as_it_was_packed():
    packed = frame.to_frame(lines()).with_columns(nothing=pl.lit(None, pl.String))
    assert packed.row(0)[:3] == ("UK", "cash", "GBP")
    assert_frame_equal(unpack(pack(packed), pl.DataFrame), packed)


def test_a_frame_keeps_vast_amounts_and_odd_ids():
    odd, vast = lines(2), -(10**23) - 1
    odd.rows["amount"][0], odd.rows["id"] = divmod(vast, money.BASE), [b"a\0b", b"c"]
    assert frame.to_frame(odd)["exact", "id"].rows() == [(vast, "a\0b"), (0, "c")]
    odd.rows["id"][0] = "aé".encode()[:2]
    assert frame.to_frame(odd)["id"].to_list() == ["a", "c"]


@pytest.mark.parametrize("restart", [False, True])
def test_busy_and_quiet_days_wait_for_their_own_close(restart):
    late = np.random.default_rng(0).choice(4, COUNT, p=[0.45, 0.05, 0.45, 0.05])
    waiting, state = frame.to_frame(lines(), late).with_columns(time=np.arange(COUNT)), State()
    arrivals = Arrivals(state)
    arrivals.add(waiting)
    for day in range(20_000, 20_004):
        arrivals.save()
        arrivals = Arrivals(state) if restart else arrivals
        assert_frame_equal(arrivals.take(day), waiting.filter(known=day))
    assert state.size() == 0
