"""The Poisson, gamma and Tweedie families, and exposure."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.linear_model import TweedieRegressor

from app.errors import Invalid
from tests.support.machine import shared
from tests.support.scoring import evaluated, scored_rows
from tests.support.server import problem
from tests.support.tables import codes, estimates, fit, frame

X = ["x0", "x1"]
LOG = sm.families.links.Log()
FAMILIES = [
    ({"family": "poisson"}, sm.families.Poisson()),
    ({"family": "gamma"}, sm.families.Gamma(LOG)),
    *(({"family": "tweedie", "power": p}, sm.families.Tweedie(LOG, p)) for p in (1, 1.4, 3)),
]


def claims(has_zeros=True, rows=200):
    random = np.random.default_rng(0)
    x, years = random.normal(size=(rows, 2)), random.uniform(0.2, 3, rows)
    means = years * np.exp(0.3 + x @ [0.5, -0.2])
    table = frame(x, random.poisson(means) if has_zeros else random.gamma(3, means / 3))
    return table.assign(years=years, w=random.uniform(0.5, 2, rows), n=random.integers(1, 4, rows))


def linear(table, hyperparameters, **fields):
    fields = {"features": X, "test_size": 0, "scaling": "none"} | fields
    return fit(table, model_type="linear", hyperparameters=hyperparameters, **fields)


@pytest.mark.filterwarnings("ignore::RuntimeWarning:statsmodels")
@pytest.mark.parametrize("weight", [None, "n", "w"])
@pytest.mark.parametrize(("hyperparameters", "family"), FAMILIES)
def test_fits_match_statsmodels(hyperparameters, family, weight):
    table = claims(has_zeros=family.variance(np.array(2.0)) < 3)
    trained = linear(table, hyperparameters, exposure="years", weight=weight)
    weights = {None: {}, "n": {"freq_weights": table.n}, "w": {"var_weights": table.w}}[weight]
    glm = sm.GLM(table.y, sm.add_constant(table[X]), family, exposure=table.years, **weights)
    reference = glm.fit(tol=1e-13, tol_criterion="params")
    terms = pd.DataFrame(trained.report["coefficients"]["terms"])
    assert_allclose(terms.estimate, reference.params, atol=1e-6)
    assert_allclose(terms.rate_ratio, np.exp(reference.params), atol=1e-6)
    assert trained.card["summary"]["deviance"] == pytest.approx(reference.deviance)
    dispersion = trained.report["diagnostics"]["assumptions"]["dispersion"]["statistic"]
    assert dispersion == pytest.approx(reference.pearson_chi2 / reference.df_resid, rel=1e-5)
    if weight == "w" and hyperparameters["family"] == "poisson":
        assert terms.std_error.isna().all()
    else:
        assert_allclose(terms.std_error, reference.bse, atol=1e-6)
        assert_allclose(terms.p_value, reference.pvalues, atol=1e-6)


@pytest.mark.parametrize("power", [1, 1.5, 2])
def test_penalised_fits_match_scikit_learn(power):
    table = claims(has_zeros=power < 2)
    trained = linear(table, {"family": "tweedie", "power": power, "alpha": 0.3}, weight="w")
    reference = TweedieRegressor(power=power, alpha=0.3, solver="newton-cholesky", tol=1e-12)
    reference.fit(table[X], table.y, table.w)
    assert_allclose(estimates(trained), [reference.intercept_, *reference.coef_], atol=1e-6)


def test_a_lasso_meets_its_conditions_for_an_optimum():
    table = claims()
    trained = linear(table, {"penalty": "l1", "alpha": 0.6}, exposure="years")
    weights = estimates(trained)[1:]
    slopes = (table.y - trained.report["outputs"][:, 0]) @ table[X] / len(table)
    assert weights[0] > 0 and slopes.x0 == pytest.approx(0.6, abs=1e-6)
    assert weights[1] == 0 and abs(slopes.x1) < 0.6


def test_auto_with_a_family_takes_few_counts_as_numbers_and_hardly_shrinks():
    table = claims().assign(y=lambda table: table.y.clip(0, 6))
    auto = fit(table, hyperparameters={"family": "poisson"}, features=X, test_size=0)
    assert_allclose(estimates(auto), estimates(linear(table, {"family": "poisson"})), atol=0.01)


def test_a_search_by_deviance():
    fields = {"search": {"alpha": [100, 0.001]}, "scoring": "deviance", "exposure": "years"}
    assert linear(claims(), {}, **fields).card["hyperparameters"]["alpha"] == 0.001


def test_findings_of_counts():
    table = claims()
    assert not {"overdispersed", "separation"} & set(
        codes(linear(table, {}, exposure="years").card["findings"])
    )
    bursts = linear(table.assign(y=table.y * 4), {}, exposure="years")
    assert "overdispersed" in codes(bursts.card["findings"])
    table["x1"] = np.where((table.y == 0) & (table.index < 60), "never", "some")
    never = linear(table, {"family": "poisson"})
    assert codes(never.card["findings"])["separation"] == ["x1"]
    assert "infinite" in never.report["coefficients"]["reason"]


@pytest.mark.parametrize(
    ("change", "hyperparameters", "fields", "mention"),
    [
        ({}, {"family": "gamma"}, {}, "above 0"),
        ({"y": np.r_[-1, 1:200]}, {"family": "poisson"}, {}, "lowest is -1"),
        ({"years": np.r_[0, 1:200]}, {}, {"exposure": "years"}, "0 on line 2"),
        ({}, {"family": "gaussian"}, {"exposure": "years"}, "exposure needs"),
        ({}, {"family": "poisson", "power": 1.2}, {}, "unless family is 'tweedie'"),
        ({}, {"family": "poisson", "epochs": 3}, {}, "can't fit the family"),
        ({}, {}, {"search": {"alpha": [1]}, "scoring": "deviance"}, "deviance needs"),
    ],
)
def test_refusals(change, hyperparameters, fields, mention):
    with pytest.raises(Invalid) as refusal:
        linear(claims().assign(**change), hyperparameters, **fields)
    assert mention in refusal.value.detail


def test_insurance_over_http(server):
    path = shared("classic/insurance.csv")
    fields = {"exposure": "Holders", "column_types": '{"District": "category"}', "test_size": 0}
    ref = server.train(path, "Claims", model_type="linear", **fields)["model"]
    terms = {term["term"]: term for term in server.json(f"/models/{ref}/coefficients")["terms"]}
    for name, published in {
        "intercept": (-1.851413, 0.056949),
        "District=4": (0.234205, 0.061673),
        "Age=>35": (-0.345661, 0.054487),
    }.items():
        found = terms[name]["estimate"], terms[name]["std_error"]
        assert found == pytest.approx(published, abs=5e-7)
    table = pd.read_csv(path)
    for found in (server.json("/metrics", model=ref), evaluated(server, ref, path)):
        assert found["deviance"] == pytest.approx(51.420033, abs=5e-7)
        assert found["baseline"]["deviance"] == pytest.approx(236.26, abs=0.005)
    rows = table.to_dict("records")
    reply = server.post("/predict", json={"model": ref, "rows": rows, "explain": True}).json()
    shares = pd.DataFrame(reply["contributions"])
    assert_allclose(shares.Holders, np.log(table.Holders))
    assert_allclose(shares.sum(axis=1) + reply["baseline"], np.log(reply["predictions"]))
    scored = [float(row["prediction"]) for row in scored_rows(server, ref, path)]
    assert_allclose(scored, reply["predictions"])
    for holders in (0, -1.5, None):
        body = {"model": ref, "rows": [rows[0] | {"Holders": holders}]}
        problem(server.post("/predict", json=body), 422, "Holders", "above 0")
    no_holders = table.assign(Holders=0)
    problem(server.upload("/predict/file", no_holders, model=ref), 422, "Holders", "above 0")
    assert server.post("/predict", json=server.json(f"/models/{ref}")["example"]).is_success
    assert "Deviance residual" in server.get(f"/models/{ref}/plots/residuals.svg").text
