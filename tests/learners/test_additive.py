"""The additive model, beside known truths and SciPy's interpolation."""

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import RegularGridInterpolator

from app.evaluation.effects import effect_table
from app.learners.solvers import additive
from tests.support.flexible import curved_frame, curved_mean, predict
from tests.support.tables import classes_frame, fit


@pytest.fixture(scope="module")
def curved():
    return fit(curved_frame(2000), model_type="additive")


def terms_of(model):
    return {term["term"]: term for term in effect_table(model)["terms"]}


def from_effects(model, table):
    """Each class's score, worked out from /effects alone."""
    effects = effect_table(model)
    scores = np.tile(effects["baseline"], (len(table), 1))
    for term in effects["terms"]:
        grid, places = [], []
        for column, axis in zip(term["columns"], term.get("axes", [term]), strict=True):
            if levels := axis.get("levels"):
                grid.append(np.arange(len(levels)))
                places.append([levels.index(x) if x in levels else 0 for x in table[column]])
            else:
                grid.append(axis["points"])
                places.append(table[column].clip(axis["points"][0], axis["points"][-1]))
        output = model.classes.index(term["class"]) if "class" in term else 0
        scores[:, output] += RegularGridInterpolator(grid, term["values"])(np.transpose(places))
    return scores


def test_it_finds_the_curve_the_pair_and_nothing_else(curved):
    terms = terms_of(curved.model)
    assert list(terms) == ["x", "u", "v", "idle", "kind", "u × v"]
    points, values = np.array(terms["x"]["points"]), np.array(terms["x"]["values"])
    assert np.std(values - 2 * np.sin(points)) < 0.1
    assert np.ptp(terms["idle"]["values"]) < 0.1
    assert np.diff(terms["kind"]["values"]) == pytest.approx([1, 2], abs=0.1)
    fresh = curved_frame(500, seed=1)
    assert np.std(predict(curved.model, fresh)["predictions"] - curved_mean(fresh)) < 0.12


def test_the_effects_are_the_whole_model(curved):
    table = curved_frame(100, seed=2).assign(x=lambda t: t.x * 1.5)
    found = predict(curved.model, table)["predictions"]
    np.testing.assert_allclose(from_effects(curved.model, table)[:, 0], found, rtol=1e-9)


@pytest.mark.parametrize("model_type", ["additive", "softmax"])
def test_the_effects_of_several_classes(model_type):
    table = curved_frame(900)
    table["y"] = pd.qcut(table.y + 2 * table.u * (table.kind == "a"), 3, list("lmh")).astype(str)
    model = fit(table, model_type=model_type, test_size=0).model
    powers = np.exp(from_effects(model, table))
    expected = predict(model, table)["probabilities"]
    np.testing.assert_allclose(powers / powers.sum(axis=1)[:, None], expected, atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_a_linear_table_seldom_gets_a_pair(seed):
    model = fit(classes_frame(1500, 5, seed=seed, strength=0.5), model_type="additive").model
    assert len(terms_of(model)) <= 6


@pytest.mark.parametrize("model_type", ["additive", "trees", "auto"])
def test_counts_with_an_exposure(model_type):
    random, table = np.random.default_rng(0), curved_frame(2000)[["x", "idle"]]
    table["years"] = random.uniform(0.1, 20, len(table))
    table["y"] = random.poisson(np.exp(np.sin(table.x)) * table.years)
    model = fit(table, model_type=model_type, exposure="years").model
    rates = predict(model, table.assign(years=1))["predictions"]
    assert np.median(abs(np.log(rates) - np.sin(table.x))) < 0.08
    assert predict(model, table.assign(years=3))["predictions"] == pytest.approx(np.dot(rates, 3))


@pytest.mark.parametrize("model_type", ["additive", "trees"])
def test_weights_decide_between_rows_that_disagree(model_type):
    table = curved_frame(1200, noise=0.1)[["x", "y"]].assign(w=[3, 1] * 600)
    table["y"] = np.sin(table.x) + np.where(table.w == 3, 1, -1)
    found = predict(fit(table, model_type=model_type, weight="w").model, table)["predictions"]
    assert np.mean(found - np.sin(table.x)) == pytest.approx(0.5, abs=0.05)


def test_the_rows_beyond_its_sample_count(monkeypatch):
    monkeypatch.setattr(additive, "_MOST_ROWS", 1000)
    model, fresh = fit(curved_frame(20_000), model_type="additive").model, curved_frame(500, 1)
    assert np.std(predict(model, fresh)["predictions"] - curved_mean(fresh)) < 0.07


def test_an_outlier_is_not_blamed_on_its_rare_level():
    table = curved_frame(800).assign(roof=["tile", "slate"] * 400)
    table.loc[0, ["roof", "y"]] = "thatch", -40
    model = fit(table, model_type="additive", test_size=0).model
    sound = table[1:50].assign(roof="thatch")
    assert np.mean(curved_mean(sound) - predict(model, sound)["predictions"]) < 6
