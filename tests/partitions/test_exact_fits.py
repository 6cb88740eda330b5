"""A fit in partitions is the fit in memory, and its metrics are those of all held-out rows."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

from app.errors import Invalid
from app.evaluation.totals import held_out_scores
from app.partitions import passes
from tests.support.flexible import curved_frame, predict
from tests.support.machine import shared
from tests.support.stored import TINY, fit_parts, in_parts
from tests.support.tables import codes, estimates, fit

ROWS = 5000


def awkward(kind):
    """Sorted by its target, with gaps, dates, a rare level and, of classes, a rare one."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        random.normal(size=(ROWS, 3)) * [1, 50, 0.01] + [0, 1e4, 0], columns=list("abc")
    )
    table["shop"] = random.choice(["n", "s", "e", "rare"], ROWS, p=[0.5, 0.3, 0.197, 0.003])
    table["on"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(150, size=ROWS), "D")
    table["w"], table["years"] = random.integers(1, 4, ROWS), random.uniform(0.5, 2, ROWS).round(2)
    score = table.a + (table.b - 1e4) / 100 + (table.shop == "s")
    table["y"] = {
        "number": score + random.normal(size=ROWS),
        "count": random.poisson(np.exp(score / 2) * table.years),
        "two": (score + random.logistic(size=ROWS) > 0) * 1,
        "three": np.digitize(score + random.logistic(size=ROWS), [0, 6.5]),
    }[kind]
    table.loc[random.random(ROWS) < 0.1, "a"] = np.nan
    return table.sort_values("y")


CASES = {
    "least squares": ("number", {"model_type": "linear", "weight": "w"}),
    "ridge": ("number", {"hyperparameters": {"alpha": 300}, "scaling": "minmax"}),
    "lasso": ("number", {"hyperparameters": {"penalty": "elasticnet", "alpha": 0.01}}),
    "poisson": ("count", {"model_type": "linear", "exposure": "years", "weight": "w"}),
    "tweedie": ("count", {"hyperparameters": {"family": "tweedie"}, "missing": "drop"}),
    "logistic": ("two", {"hyperparameters": {"C": 0.01, "class_weight": "balanced"}}),
    "unpenalised": ("two", {"hyperparameters": {"penalty": "none"}, "weight": "w"}),
    "sparse": ("two", {"hyperparameters": {"penalty": "l1", "C": 0.05}}),
    "softmax": ("three", {"model_type": "softmax"}),
}


@pytest.mark.parametrize("case", CASES)
def test_partitioned_and_in_memory_fits_agree(case):
    kind, fields = CASES[case]
    table, fields = awkward(kind), fields | {"test_size": 0}
    found, whole = fit_parts(in_parts(table, 3), memory=TINY, **fields), fit(table, **fields)
    assert found.card["partitions"] == 51 and found.card["converged"]
    assert found.model.encoder.names == whole.model.encoder.names
    rows = table.astype({"on": str})[::50]
    for name in {"probabilities", "predictions"} & predict(whole.model, rows).keys():
        np.testing.assert_allclose(
            *(predict(x.model, rows)[name] for x in (found, whole)), atol=1e-6
        )
    errors = (
        [x["std_error"] or 0 for x in y.report["coefficients"]["terms"]] for y in (found, whole)
    )
    np.testing.assert_allclose(*errors, rtol=1e-6)
    assert found.card["summary"] == pytest.approx(whole.card["summary"], abs=1e-4)


def test_a_rare_class_agrees_where_the_fit_in_memory_starts_from_a_sample():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(60_000, 8)).round(3), columns=list("abcdefgh"))
    table["y"] = np.digitize(table.a + random.logistic(size=len(table)), [0, 2])
    table.loc[:2, "y"] = 3
    fields = {"model_type": "softmax", "test_size": 0}
    found, whole = fit_parts([table], memory=8, **fields), fit(table, **fields)
    assert found.card["partitions"] > 1
    own, expected = (x.model.scorer.layers[0] for x in (found, whole))
    np.testing.assert_allclose(own.weights, expected.weights, atol=1e-6)
    np.testing.assert_allclose(own.bias, expected.bias, atol=1e-6)


def test_a_wild_row_that_the_sample_lacks_is_named_and_widens_the_intervals():
    table = awkward("number").reset_index(drop=True)
    table.loc[1234, "y"] = 5000
    trained = fit_parts([table], memory=TINY, test_size=0, model_type="linear")
    assert 5000 not in trained.report["truth"]
    (found,) = (x for x in trained.card["findings"] if x["code"] == "outlying_rows")
    assert "line 1236" in found["message"]
    scores = held_out_scores(trained.report, trained.model)
    low, high = scores.interval("rmse")
    assert low < 0.2 * scores.score("rmse", None) and high > 1.5 * scores.score("rmse", None)
    assert scores.interval("r2")[1] < 0.5  # the row swells the variance as well as the error


def test_collinear_columns_get_no_weight():
    table = awkward("number").assign(twice=lambda t: 2 * t.b)
    fields = {"model_type": "linear", "test_size": 0}
    found, whole = fit_parts([table], memory=TINY, **fields), fit(table, **fields)
    assert estimates(found) == pytest.approx(estimates(whole), rel=1e-6)
    assert codes(found.card["findings"])["collinear"] == ["b", "twice"]


def test_a_wide_fit_takes_few_passes(monkeypatch):
    random, seen = np.random.default_rng(0), []
    table = pd.DataFrame(random.normal(size=(60_000, 30)).round(3)).add_prefix("x")
    table["y"] = table.sum(axis=1) / 4 + random.logistic(size=len(table)) > 0
    reduce = passes._Passes.reduce
    monkeypatch.setattr(passes._Passes, "reduce", lambda *x: seen.append(1) or reduce(*x))
    found = fit_parts([table.to_parquet()], memory=30, test_size=0)
    exact = fit(table, test_size=0, hyperparameters={"solver": "newton-cholesky", "tol": 1e-12})
    assert estimates(found) == pytest.approx(estimates(exact), abs=1e-5) and len(seen) <= 6


def test_an_additive_model_learns_from_every_row():
    small, fields = curved_frame(1000), {"model_type": "additive", "test_size": 0}
    fits = fit_parts([small], memory=TINY, **fields), fit(small, **fields)
    assert fits[0].card["partitions"] == 10
    np.testing.assert_allclose(*(predict(x.model, small)["predictions"] for x in fits), atol=1e-6)
    large, fresh = curved_frame(12_000), curved_frame(2000, seed=1, noise=0)
    of_sample, of_all = fit(large[:1000], **fields), fit_parts([large], memory=0.5, **fields)
    errors = [
        sk.mean_squared_error(fresh.y, predict(x.model, fresh)["predictions"])
        for x in (of_sample, of_all)
    ]
    assert errors[1] < errors[0] / 2


def test_auto_says_that_its_trees_had_a_sample():
    table = curved_frame(6000).assign(
        y=lambda t: (t.x > 0) * (t.u > 0) * (t.v > 0) * 9 + t.idle / 9
    )
    card = fit_parts([table], memory=1, model_type="auto", refit=True).card
    assert card["model_type"] in ("trees", "blend") and "sampled" in codes(card["findings"])
    assert card["split"] == "hashed" and card["summary"]["r2"] > 0.95


@pytest.mark.parametrize(
    "fields",
    [{"model_type": "trees"}, {"model_type": "svm"}, {"hyperparameters": {"epochs": 3}}],
)
def test_a_model_that_needs_all_rows_is_refused(fields):
    with pytest.raises(Invalid, match=r"needs all rows in memory.*'additive'"):
        fit_parts([awkward("two")], memory=TINY, **fields)


def held_out(trained, table):
    bits = trained.report["held_out"]["bits"]
    return table[np.unpackbits(bits, count=len(table)).view(bool)]


@pytest.mark.parametrize("kind", ["two", "three"])
def test_class_metrics_are_of_all_held_out_rows(kind):
    table = awkward(kind).astype({"on": str})
    trained = fit_parts(in_parts(table, 2), memory=TINY, weight="w", task="classification")
    rows = held_out(trained, table)
    assert (
        len(trained.report["truth"])
        < len(rows)
        == trained.card["rows"]["test"]
        == pytest.approx(1000, abs=90)
    )
    chances = np.array(predict(trained.model, rows)["probabilities"])
    found = held_out_scores(trained.report, trained.model).metrics(
        0.3 if kind == "two" else None, 50
    )
    scores, decided = (
        (chances[:, 1], chances[:, 1] >= 0.3) if kind == "two" else (chances, chances.argmax(1))
    )
    weighted = {"sample_weight": rows.w}
    assert found["auc"] == pytest.approx(
        sk.roc_auc_score(rows.y, scores, multi_class="ovr", **weighted), abs=1e-4
    )
    assert found["log_loss"] == pytest.approx(sk.log_loss(rows.y, chances, **weighted))
    assert (
        found["confusion_matrix"] == sk.confusion_matrix(rows.y, decided * 1, **weighted).tolist()
    )
    assert found["auc_ci"][0] < found["auc"] < found["auc_ci"][1]
    assert sum(each["rows"] for each in found["calibration"]["bins"]) == rows.w.sum()


def test_regression_metrics_are_of_all_held_out_rows():
    table = awkward("number").astype({"on": str}).reset_index(drop=True)
    table.loc[2600:2620, "y"] += np.arange(21) * 10
    trained = fit_parts(in_parts(table, 2), memory=TINY)
    rows = held_out(trained, table)
    answer = predict(trained.model, rows, interval=0.9)
    found, (low, high) = (
        held_out_scores(trained.report, trained.model).metrics(None, 2),
        np.transpose(answer["intervals"]),
    )
    assert found["r2"] == pytest.approx(sk.r2_score(rows.y, answer["predictions"]))
    assert found["mae"] == pytest.approx(sk.mean_absolute_error(rows.y, answer["predictions"]))
    guess = table.y.drop(rows.index).mean()
    assert found["baseline"]["mse"] == pytest.approx(((rows.y - guess) ** 2).mean())
    context = trained.report["context"]
    assert context["interval_coverage"] == pytest.approx(rows.y.between(low, high).mean())
    worst = abs(rows.y - answer["predictions"]).idxmax()
    assert (context["worst_rows"][0]["part"], context["worst_rows"][0]["line"]) == (
        2,
        worst - 2500 + 2,
    )


def test_the_split_respects_groups_and_time():
    table = awkward("number").assign(customer=[f"c{i * 7 % 500}" for i in range(ROWS)])
    trained = fit_parts(in_parts(table, 3), memory=TINY)
    assert (trained.card["split"], trained.card["group_by"]) == ("hashed", "customer")
    assert set(held_out(trained, table).customer.value_counts()) == {10}
    table = awkward("number").sort_values("on")
    trained = fit_parts(in_parts(table, 3), memory=TINY)
    held = held_out(trained, table)
    assert trained.card["split"] == "latest" and len(held) == pytest.approx(1000, rel=0.3)
    assert held.on.min() > table.drop(held.index).on.max()


@pytest.mark.parametrize(("name", "digits"), [("Longley", 7), ("Wampler5", 5), ("Filip", 6)])
def test_nist_s_digits_hold(name, digits):
    """Each row 100 times has the same coefficients."""
    certified = json.loads(shared("nist/certified.json").read_text())[name]
    header, *lines = shared(f"nist/{name}.csv").read_text().splitlines()
    table = "\n".join([header, *(line for line in lines for _ in range(100))])
    trained = fit_parts([table], memory=TINY, model_type="linear", test_size=0)
    assert trained.card["partitions"] > 10
    np.testing.assert_allclose(estimates(trained), certified["coefficients"], rtol=10.0**-digits)


def test_one_run_of_dates_for_each_shop_is_an_order_and_a_huge_group_stays_in_training():
    table = curved_frame(20_000)
    panel = table.assign(on=pd.Timestamp("2024-01-01") + pd.to_timedelta(table.index % 100, "D"))
    card = fit_parts([panel], memory=0.5).card
    assert card["split"] == "latest" and card["rows"]["test"] == pytest.approx(4000, rel=0.25)
    table = table[:4000].assign(customer=lambda t: np.where(t.index % 2, "guest", t.index // 8))
    for seed in range(6):
        assert fit_parts([table], memory=0.3, random_state=seed).card["rows"]["test"] < 800


def test_many_small_parts_and_a_rare_class_bias_nothing():
    table = curved_frame(20_000).assign(x=np.arange(20_000), y=lambda t: t.index % 100 == 7)
    parts = [table[:17_000], *in_parts(table[17_000:], 30)]
    trained = fit_parts(parts, memory=0.3, test_size=0)
    assert trained.card["example_row"]["x"] == 9999.5
    assert trained.report["tuning"]["positive"].mean() < 0.02


def test_copies_are_noticed():
    table = curved_frame(2000)
    assert "duplicate_rows" in codes(fit_parts([table, table], memory=0.3).card["findings"])
    assert "duplicate_rows" not in codes(
        fit_parts([table], memory=0.1, refit=True).card["findings"]
    )
