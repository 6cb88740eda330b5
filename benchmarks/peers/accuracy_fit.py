"""Fits one peer, at its defaults, to each split. Answers with its held-out loss and seconds."""

import pickle
import sys
import time
from pathlib import Path

import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import log_loss, root_mean_squared_error


def model(peer, x, has_classes):
    if peer == "catboost":
        kind = CatBoostClassifier if has_classes else CatBoostRegressor
        categories = list(x.select_dtypes("category"))
        return kind(cat_features=categories, verbose=0, allow_writing_files=False)
    if peer == "ebm":
        kind = ExplainableBoostingClassifier if has_classes else ExplainableBoostingRegressor
        return kind(n_jobs=-1)  # its default leaves one core idle
    kind = HistGradientBoostingClassifier if has_classes else HistGradientBoostingRegressor
    return kind(random_state=0)


def score(peer, columns, categories, y, train, test, has_classes):
    x = pd.DataFrame(columns).astype(dict.fromkeys(categories, "category"))
    start = time.perf_counter()
    fitted = model(peer, x, has_classes).fit(x.iloc[train], y[train])
    if has_classes:
        loss = log_loss(y[test], fitted.predict_proba(x.iloc[test]))
    else:
        loss = root_mean_squared_error(y[test], fitted.predict(x.iloc[test]))
    return loss, time.perf_counter() - start


if __name__ == "__main__":
    file = Path(sys.argv[1])
    peer, splits = pickle.loads(file.read_bytes())
    file.write_bytes(pickle.dumps([score(peer, *split) for split in splits]))
