"""Coefficient tables, assumptions and prediction intervals, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from statsmodels.stats.diagnostic import het_breuschpagan, linear_reset
from statsmodels.stats.outliers_influence import variance_inflation_factor
from statsmodels.stats.stattools import durbin_watson, jarque_bera

from app.training import diagnostics
from tests.support.server import problem
from tests.support.tables import churn_frame, classes_frame, fit

PLAIN = {"hyperparameters": {"penalty": "none"}, "test_size": 0}
FIGURES = ["estimate", "std_error", "p_value", "ci_low", "ci_high"]


def terms(trained):
    return pd.DataFrame(trained.report["coefficients"]["terms"])


def expected(result):
    table = pd.concat([result.params, result.bse, result.pvalues, result.conf_int()], axis=1)
    return table.rename(lambda name: name.replace("[T.", "=").rstrip("]").lower())


def spending(rows=200):
    table = churn_frame(rows).drop(columns="churn")
    noise = np.random.default_rng(1).standard_t(6, rows) * (table.age / 20) ** 2
    return table.assign(y=table.age**1.2 + table.spend + 9 * (table.plan == "pro") + noise)


@pytest.mark.parametrize("scaling", ["standard", "minmax", "none"])
def test_linear_table(scaling):
    reference = expected(smf.ols("y ~ age + plan + spend", spending()).fit())
    found = terms(fit(spending(), model_type="linear", scaling=scaling, **PLAIN)).set_index("term")
    np.testing.assert_allclose(found[FIGURES], reference.loc[found.index], rtol=1e-7)


@pytest.mark.parametrize("positive", ["yes", "no"])
@pytest.mark.parametrize("solver", ["auto", "newton-cholesky"])
def test_logistic_table(positive, solver):
    table = churn_frame()
    coded = table.assign(y=(table.churn == positive) * 1)
    reference = expected(smf.logit("y ~ age + plan + spend", coded).fit(disp=0))
    given = {"penalty": "none", "solver": solver}
    trained = fit(table, "churn", positive_class=positive, test_size=0, hyperparameters=given)
    found = terms(trained).set_index("term")
    np.testing.assert_allclose(found[FIGURES], reference.loc[found.index], rtol=1e-4)
    odds = found[["odds_ratio", "odds_ratio_low", "odds_ratio_high"]]
    np.testing.assert_allclose(odds, np.exp(found[["estimate", "ci_low", "ci_high"]]))


@pytest.mark.parametrize("classes", [2, 4])
def test_softmax_table_compares_with_the_first_class(classes):
    table = classes_frame(classes=classes) + np.array([50, 0, 0, 0, 0])
    reference = sm.MNLogit(table.y, sm.add_constant(table.drop(columns="y"))).fit(disp=0)
    trained = fit(table, model_type="softmax", **PLAIN)
    found = terms(trained)
    for name, values in zip(
        FIGURES, (reference.params, reference.bse, reference.pvalues), strict=False
    ):
        np.testing.assert_allclose(found[found["class"] > 0][name], values.T.stack(), rtol=1e-5)
    assert trained.report["coefficients"]["reference_class"] == 0
    assert (found[found["class"] == 0].estimate == 0).all()


@pytest.mark.parametrize(
    ("given", "fields", "reason"),
    [
        ({"penalty": "l2"}, {}, "penalty"),
        ({"class_weight": "balanced"}, {}, "class weights"),
        ({"max_iter": 1}, {}, "converge"),
        ({"solver": "adam"}, {}, "gradient solver"),
        ({}, {"group_by": "age"}, "grouped"),
    ],
)
def test_invalid_standard_errors_are_null_with_the_reason(given, fields, reason):
    trained = fit(churn_frame(), "churn", hyperparameters={"penalty": "none"} | given, **fields)
    assert terms(trained)[FIGURES[1:]].isna().all(axis=None)
    assert reason in trained.report["coefficients"]["reason"]


def test_only_collinear_terms_lose_their_standard_errors():
    table = spending()
    reference = smf.ols("y ~ age + plan + spend", table).fit().bse
    found = terms(fit(table.assign(b=table.age + 2), model_type="linear", **PLAIN)).set_index(
        "term"
    )
    assert list(found.index[found.std_error.isna()]) == ["age", "b"]
    assert found.std_error["spend"] == pytest.approx(reference["spend"])


def test_assumptions():
    train = train_test_split(spending(), test_size=0.2, random_state=0)[0].sort_index()
    result = smf.ols("y ~ age + plan + spend", train).fit()
    found = fit(spending(), model_type="linear").report["diagnostics"]
    reset = linear_reset(result, use_f=True)
    assert {
        key: (each["statistic"], each["p_value"]) for key, each in found["assumptions"].items()
    } == {
        "linearity": pytest.approx((reset.statistic, reset.pvalue), 1e-6),
        "homoscedasticity": pytest.approx(het_breuschpagan(result.resid, result.model.exog)[:2]),
        "independence": (pytest.approx(durbin_watson(result.resid)), None),
        "normality": pytest.approx(jarque_bera(result.resid)[:2]),
    }
    assert "varies with the columns, so" in found["assumptions"]["homoscedasticity"]["message"]
    inflation = [variance_inflation_factor(result.model.exog, i) for i in (3, 4)]
    assert [each["vif"] for each in found["variance_inflation"]] == pytest.approx(inflation)
    alone = {c: smf.ols(f"y ~ {c}", train).fit().rsquared for c in ("age", "spend", "plan")}
    assert {each["column"]: each["r2"] for each in found["single_feature"]} == pytest.approx(alone)


def test_column_scores_for_classes():
    table = classes_frame(2000)
    train, test = train_test_split(table, test_size=0.2, random_state=0, stratify=table.y)
    found = fit(table, scaling="none").report["diagnostics"]
    for each in found["single_feature"]:
        auc = roc_auc_score(train.y, train[each["column"]])
        assert each["auc"] == pytest.approx(max(auc, 1 - auc))
    model = LogisticRegression().fit(train.drop(columns="y"), train.y)
    reference = permutation_importance(
        model, test.drop(columns="y"), test.y, scoring="roc_auc", n_repeats=30, random_state=0
    )
    ours = {each["column"]: each["mean"] for each in found["permutation_importance"]["columns"]}
    np.testing.assert_allclose(
        [ours[f"x{i}"] for i in range(4)], reference.importances_mean, atol=0.02
    )


@pytest.mark.parametrize("model_type", ["linear", "softmax", "svm", "mlp"])
def test_every_model_type_ranks_its_columns_on_a_stated_sample(monkeypatch, model_type):
    monkeypatch.setattr(diagnostics, "_MOST_ROWS", 1000)
    table = churn_frame(1500).replace({"yes": 1, "no": 0})
    found = fit(table, "churn", model_type=model_type).report["diagnostics"]
    assert found["permutation_importance"]["columns"][0]["column"] == "age"
    assert (found["rows_used"]["single_feature"], found["rows_used"]["permutation_importance"]) == (
        1000,
        300,
    )


@pytest.mark.parametrize("rows", [6, 200])
@pytest.mark.parametrize("level", [0.5, 0.95, 0.9999])
def test_prediction_intervals(server, rows, level):
    table = spending()[:rows]
    reference = smf.ols("y ~ age + plan + spend", table).fit().get_prediction(table)
    ref = server.train(table, model_type="linear", test_size=0)["model"]
    found = server.predict(ref, table.to_dict("records"), interval=level)["intervals"]
    np.testing.assert_allclose(found, reference.conf_int(obs=True, alpha=1 - level), rtol=1e-7)


@pytest.mark.parametrize(
    ("model_type", "target", "fields"),
    [
        ("linear", "spend", {}),
        ("logistic", "churn", {"positive_class": "no"}),
        ("softmax", "churn", {}),
        ("softmax", "plan", {}),
        ("svm", "churn", {}),
    ],
)
def test_contributions_add_up_to_the_score(server, model_type, target, fields):
    table = churn_frame().assign(joined=pd.date_range("2020-01-01", periods=400).astype(str))
    table.loc[::9, "age"] = np.nan
    ref = server.train(table, target, model_type=model_type, test_size=0, **fields)["model"]
    answer = server.predict(ref, table.replace(np.nan, None).to_dict("records"), explain=True)
    shares = pd.DataFrame(answer["contributions"])
    scores = shares.sum(axis=1) + answer["baseline"]
    assert list(shares) == list(table.drop(columns=target))
    if target == "plan":  # the default fit's logits sum to zero
        logs = np.log(answer["probabilities"])
        np.testing.assert_allclose(scores, logs.max(axis=1) - logs.mean(axis=1), atol=1e-7)
        return
    if target == "churn":
        p = np.array(answer["probabilities"])[:, answer["classes"].index(answer["positive_class"])]
    np.testing.assert_allclose(
        scores, np.log(p / (1 - p)) if target == "churn" else answer["predictions"], atol=1e-9
    )
    np.testing.assert_allclose(shares.mean(), 0, atol=1e-9)


def test_what_a_model_cannot_give_is_refused(server, churn):
    asked = {"model": churn, "rows": [], "interval": 0.9}
    problem(server.post("/predict", json=asked), 422, "predicts classes")
    assert server.predict(churn, [], explain=True)["contributions"] == []
