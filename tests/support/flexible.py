"""Tables that a straight line can't fit, and predictions without a server."""

import numpy as np
import pandas as pd

from app.model.model import Model
from app.serving.predictor import Predictor


def curved_mean(table):
    by_kind = table.kind.map({"a": -1, "b": 0, "c": 2})
    return 10 + 2 * np.sin(table.x) + table.u * table.v + by_kind


def curved_frame(rows, seed=0, noise=0.5):
    """A curve, a product, a category and a column of noise."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.uniform(-2, 2, (rows, 4)), columns=["x", "u", "v", "idle"])
    table = table.assign(x=table.x * 2, kind=random.choice(list("abc"), rows)).round(3)
    return table.assign(y=curved_mean(table) + noise * random.normal(size=rows))


def predict(model, rows, **asked):
    """By way of the saved form."""
    predictor = Predictor("m:1", Model.from_data(model.to_data()))
    rows = rows.to_dict("records") if isinstance(rows, pd.DataFrame) else rows
    return predictor.answer(predictor.reader.read(rows), **asked)
