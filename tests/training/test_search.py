"""Cross-validation and search, against GridSearchCV."""

import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, train_test_split
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from app.errors import Invalid
from app.evaluation.metrics import Scored
from app.training.search import make_folds
from tests.support.server import problem
from tests.support.tables import churn_frame, classes_frame, codes, fit, frame, plan


@pytest.mark.parametrize(
    ("target", "name", "scoring", "theirs"),
    [
        ("churn", "C", None, "roc_auc"),
        ("churn", "C", "log_loss", "neg_log_loss"),
        ("spend", "alpha", None, "r2"),
    ],
)
def test_a_search_equals_grid_search(target, name, scoring, theirs):
    table, values, is_class = churn_frame(), [0.001, 0.1, 30], target == "churn"
    table.loc[::7, "age"] = np.nan
    steps = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), ["age"]),
        (MissingIndicator(), ["age"]),
        (OneHotEncoder(), ["plan"]),
    )
    model = LogisticRegression(solver="newton-cg", tol=1e-12) if is_class else Ridge()
    train, test = train_test_split(
        table, test_size=0.2, random_state=3, stratify=table.churn if is_class else None
    )
    folds = (StratifiedKFold if is_class else KFold)(4, shuffle=True, random_state=3)
    pipeline = Pipeline([("encode", steps), ("model", model)])
    reference = GridSearchCV(pipeline, {f"model__{name}": values}, scoring=theirs, cv=folds)
    results = reference.fit(train, train[target]).cv_results_
    fields = {"cv": 4, "search": {name: values}, "scoring": scoring, "random_state": 3}
    trained = fit(table, target, features=["age", "plan"], **fields)
    search, sign = trained.card["search"], -1 if scoring else 1
    for i, trial in enumerate(search["trials"]):
        scores = trial["scores"][search["scoring"]]
        assert scores["folds"] == pytest.approx(
            [sign * results[f"split{k}_test_score"][i] for k in range(4)]
        )
        assert scores["std"] == pytest.approx(results["std_test_score"][i])
    assert (
        trained.card["hyperparameters"][name]
        == values[search["best"]]
        == values[reference.best_index_]
    )
    assert trained.card["summary"][search["scoring"]] == pytest.approx(
        sign * reference.score(test, test[target])
    )
    assert trained.report["context"]["cv"] == search["trials"][search["best"]]["scores"]


def test_folds_keep_groups_and_time_apart():
    table = classes_frame().assign(key=np.random.default_rng(0).integers(0, 40, 300))
    key = table.key.to_numpy()
    grouped = plan(table, cv=4, group_by="key")
    for train, test in make_folds(grouped):
        assert not set(key[train]) & set(key[test])
        assert sorted([*train, *test]) == sorted(grouped.split.train)
    folds = make_folds(plan(table, cv=4, split_by="key"))
    assert [key[train].max() < key[test].min() for train, test in folds] == [True] * 4


def test_a_search_over_noise_stays_honest():
    honest = 0
    for seed in range(20):
        random = np.random.default_rng(seed)
        table = frame(random.normal(size=(300, 60)), random.integers(0, 2, 300))
        trained = fit(table, cv=3, search={"C": [0.001, 0.1, 10]})

        low, high = Scored.from_data(trained.report, trained.model).auc_interval
        doubts = {"no_better_than_baseline", "inconclusive"} & set(codes(trained.card["findings"]))
        honest += low <= 0.5 <= high and bool(doubts)
    assert honest >= 16


def test_a_diverging_trial_is_reported_and_loses():
    search = fit(
        classes_frame(), hyperparameters={"epochs": 5}, search={"learning_rate": [1e6, 0.05]}
    ).card["search"]
    assert (search["best"], "diverged" in search["trials"][0]["error"]) == (1, True)


@pytest.mark.parametrize(
    ("fields", "mention"),
    [
        ({"search": {"C": [*range(1, 22)], "max_iter": [*range(1, 11)]}}, "210 trials"),
        ({"search": {"c": [1]}}, "Did you mean 'C'"),
        ({"search": {"C": [1]}, "hyperparameters": {"C": 2}}, "both"),
        ({"search": {"C": []}}, "search"),
        ({"search": {"C": [1]}, "scoring": "r2"}, "scoring"),
        ({"cv": 100}, "Lower cv"),
    ],
)
def test_refusals(fields, mention):
    with pytest.raises(Invalid, match=mention):
        fit(classes_frame(50), **fields)


def test_over_http(server):
    job = server.train(churn_frame(), "churn", search='{"C": [0.01, 1], "penalty": ["l1", "l2"]}')
    assert len(server.json(f"/models/{job['model']}")["search"]["trials"]) == 4
    assert len(server.json("/metrics", model=job["model"])["cv"]["auc"]["folds"]) == 5
    assert server.get(f"/jobs/{job['id']}/events").text.count("event: trial") == 4
    problem(server.submit(churn_frame(), "churn", search='{"C": [-1]}'), 422, "'C'")
