"""Rows of callers who come at the same moment get the very answers that they would alone."""

import numpy as np
import pandas as pd
import pytest

from app.serving.predictor import Asked, Predictor, Question, predict_together
from tests.support.flexible import curved_frame
from tests.support.tables import fit

WORDS = np.array(
    ["the", "parcel", "came", "late", "good", "price", "never", "again", "very", "kind"]
)


def mixed_table(target):
    random, table = np.random.default_rng(0), curved_frame(400)
    table["on"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(3000, size=400), "h")
    table["note"] = [" ".join(random.choice(WORDS, 9)) for _ in table.index]
    table["years"] = random.uniform(0.5, 2, 400).round(2)
    extra = pd.DataFrame(random.normal(size=(400, 20)).round(3)).add_prefix("n")
    classes = {"two": table.y > 10, "ten": pd.qcut(table.y, 10, labels=list("abcdefghij"))}
    return table.join(extra).assign(y=classes.get(target, table.y), on=table.on.astype(str))


@pytest.mark.parametrize(
    ("target", "fields"),
    [
        ("number", {"model_type": "linear", "exposure": "years"}),
        ("number", {"model_type": "additive"}),
        ("two", {"model_type": "logistic"}),
        ("two", {"model_type": "trees", "hyperparameters": {"max_iter": 10}}),
        ("ten", {"model_type": "softmax"}),
        ("ten", {"model_type": "mlp", "hyperparameters": {"epochs": 2}}),
    ],
)
def test_each_gets_the_same_bits_and_warnings(target, fields):
    table = mixed_table(target)
    predictor = Predictor("m:1", fit(table, **fields).model)
    rows = table[:40].to_dict("records")
    rows[1] |= {"x": None, "kind": "new"}
    rows[2] |= {"u": 1e6, "on": "2024-11-05 10:00:00"}
    thresholds = [None, None if target == "number" else 0.3]
    waiting = [
        Asked(predictor, Question(predictor.reader.read([row]), thresholds[i % 2]))
        for i, row in enumerate(rows)
    ]
    predict_together(waiting)
    replies = [predictor.as_reply(asked.prediction) for asked in waiting]
    assert replies == [predictor.as_reply(predictor.predict(x.question)) for x in waiting]
    assert replies[1]["warnings"] and replies[2]["warnings"]


def test_other_questions_are_left_to_be_answered_alone():
    table = curved_frame(100)
    predictor = Predictor("m:1", fit(table, model_type="linear").model)
    one, two = (predictor.reader.read(table[:count].to_dict("records")) for count in (1, 2))
    others = Question(two), Question(one, explain=True), Question(one, interval=0.9)
    waiting = [Asked(predictor, x) for x in (*others, Question(one, threshold=0.5)) * 4]
    predict_together(waiting)
    assert not any(asked.prediction for asked in waiting)
