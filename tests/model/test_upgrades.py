"""Models of format 1 that the stored fixture has no example of."""

from pathlib import Path

import joblib
import pytest

from app.model.model import Model

MODELS = Path(__file__).parents[1] / "fixtures" / "format_1" / "store" / "models"


def category_with(levels):
    """A stored model's category, with the levels replaced, as it loads today."""
    for path in sorted(MODELS.iterdir()):
        data = joblib.load(path)
        for feature in data["encoder"]:
            if feature["type"] == "category":
                feature.update(levels=levels, baseline=None, pooled=[], typical=levels[0])
                return Model.from_data(data).signature.categories[0]
    raise AssertionError("No stored model has a category.")


@pytest.mark.parametrize(
    ("levels", "cells"),
    [
        (["1e-05", "0.5"], ["0.00001", "0.50"]),
        (["1e+20", "1e+21"], ["1e20", 1e21]),
        (["1e+05", "2E3", "7"], [100000, "2000", "7.0"]),
        (["0.1234567890123456789", "0.5"], ["0.1234567890123456789", 0.5]),
    ],
)
def test_levels_that_are_numbers_keep_their_spellings(levels, cells):
    field = category_with(levels)
    assert [field.read(cell) for cell in cells] == list(range(len(levels)))
