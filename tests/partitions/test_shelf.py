"""A table that outgrows the system's cache takes fewer bytes, and loses no bit."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from app.jobs import tasks
from app.partitions.shelf import Shelf
from app.storage.files import Store
from tests.support.stored import TINY, fit_parts, in_parts
from tests.support.tables import classes_frame


def through_a_shelf(columns):
    """What comes back, and the bytes that it took."""
    with TemporaryDirectory() as folder:
        (shelf := Shelf(Store(folder), "token", outgrows_cache=True)).open()
        shelf.write("a", columns)
        return shelf.read("a"), Path(folder, "partitions", "token-a").stat().st_size


short_decimals = st.decimals(-99999, 99999, places=2).map(float) | st.sampled_from([np.nan, -0.0])


@given(st.lists(short_decimals), st.lists(st.floats()), st.lists(st.integers(0, 99)))
def test_every_bit_comes_back(short, any_floats, codes):
    columns = {"codes": np.int8(codes), "short": np.float64(short), "any": np.float64(any_floats)}
    for key, values in through_a_shelf(columns)[0].items():
        assert (values.dtype, values.tobytes()) == (columns[key].dtype, columns[key].tobytes())


def test_short_numbers_take_half_the_room_though_some_are_missing():
    prices = np.random.default_rng(0).gamma(2, 500, 10_000).round(2)
    prices[::7] = np.nan
    assert through_a_shelf({"price": prices})[1] < 0.51 * prices.nbytes


def test_the_model_is_the_same(monkeypatch):
    parts = in_parts(classes_frame(5000, 4).round(3), 2)
    plain = fit_parts(parts, memory=TINY)
    monkeypatch.setattr(tasks, "_CACHED_SHARE", 0)
    halved = fit_parts(parts, memory=TINY)
    assert halved.card["partitions"] > 1
    assert halved.report["coefficients"] == plain.report["coefficients"]
    assert halved.card["summary"] == plain.card["summary"]
