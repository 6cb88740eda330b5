"""Work on a CSV file as an analyst would write it. Answers with its seconds, and any score."""

import pickle
import sys
import time
from functools import cache
from pathlib import Path

import joblib
import pandas as pd
from pipelines import pipeline_for
from sklearn import metrics
from sklearn.model_selection import train_test_split

exchange = Path(sys.argv[1])
step, file, target, exclude, has_classes, model_type, saved = pickle.loads(exchange.read_bytes())


def read(rows):
    return pd.read_csv(file, nrows=rows, na_values=[" "])


def train(rows):
    x = read(rows).drop(columns=list(exclude)).dropna(subset=target)
    y = x.pop(target)
    y = y == y.max() if has_classes else y
    x_train, x_test, y_train, y_test = train_test_split(
        x, y, test_size=0.2, random_state=0, stratify=y if has_classes else None
    )
    model = pipeline_for(model_type, x, has_classes).fit(x_train, y_train)
    joblib.dump((model, list(x)), saved)
    if not has_classes:
        return metrics.r2_score(y_test, model.predict(x_test))
    scores = model.predict_proba(x_test)[:, 1]
    metrics.roc_curve(y_test, scores)
    metrics.classification_report(y_test, scores >= 0.5, zero_division=0)
    return metrics.roc_auc_score(y_test, scores)


@cache
def loaded():
    return joblib.load(saved)


def predict(rows):
    (model, names), table = loaded(), read(rows)
    table["prediction"] = model.predict(table[names])
    table.to_csv(exchange.with_name("scored.csv"), index=False)


work = {"read": lambda rows: len(read(rows)), "train": train, "predict": predict}[step]
if step != "train":
    work(2000)  # the first call pays for lazy imports
else:
    warm = pd.read_csv(file, nrows=2000)
    warm = warm.select_dtypes("number").iloc[:, :3].fillna(0).assign(word="a")
    odd = warm.index % 2
    pipeline_for(model_type, warm, has_classes).fit(warm, odd).predict(warm)
start = time.perf_counter()
found = work(None)
exchange.write_bytes(pickle.dumps((time.perf_counter() - start, found)))
