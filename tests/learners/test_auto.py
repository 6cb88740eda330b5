"""The default model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from app.learners import auto
from app.learners.solvers.folds import folds_of
from app.settings import Limits
from app.training.fitting import fit_rows
from app.training.progress import Progress
from app.training.train import train as train_plan
from tests.support.flexible import curved_frame, predict
from tests.support.machine import shared
from tests.support.tables import classes_frame, codes, fit, frame, plan


def chosen(trained):
    (name,) = (each["model_type"] for each in trained.card["candidates"] if each["chosen"])
    assert name == trained.card["model_type"]
    return name


@pytest.mark.parametrize("seed", range(3))
def test_a_linear_table_gets_coefficients(seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(600, 5))
    numbers = frame(x, x @ [1, -2, 3, 0.5, 1] + random.normal(size=600))
    for table, name in ((numbers, "linear"), (classes_frame(600, 5, seed=seed), "logistic")):
        trained = fit(table, model_type="auto")
        assert chosen(trained) == name and trained.report["coefficients"]["terms"]


def test_curves_get_an_additive_model_and_a_three_way_rule_gets_trees():
    assert chosen(fit(curved_frame(800), model_type="auto")) == "additive"
    x = np.random.default_rng(0).normal(size=(1000, 4))
    trained = fit(frame(x, (x[:, :3] > -0.3).all(axis=1) * 5.0 + x[:, 3] / 9), model_type="auto")
    assert chosen(trained) in ("trees", "blend") and trained.card["summary"]["r2"] > 0.9
    assert trained.report["history"] and "overfit" not in codes(trained.card["findings"])


def test_it_repeats_exactly_and_never_sees_the_held_out_rows():
    table = curved_frame(300)
    held_out, changed = plan(table).split.test, table.copy()
    changed.loc[held_out, "y"] *= -3
    first, second = (fit(each, model_type="auto") for each in (table, changed))
    assert predict(first.model, table, interval=0.9) == predict(second.model, table, interval=0.9)


def test_with_hyperparameters_it_compares_nothing():
    card = fit(curved_frame(300), model_type="auto", hyperparameters={"alpha": 2}).card
    assert (card["model_type"], "candidates" in card) == ("linear", False)


def test_the_winner_on_a_sample_learns_from_every_row(monkeypatch):
    monkeypatch.setattr(auto, "_MOST_ROWS", 1000)
    table = curved_frame(6000)
    by_auto, named = (fit(table, model_type=name) for name in ("auto", "additive"))
    assert by_auto.card["summary"] == named.card["summary"]


def test_folds_respect_groups_and_time():
    table = curved_frame(300).assign(shop=np.arange(300) // 6, day=np.arange(300) // 3)
    for field, column in (("group_by", "shop"), ("split_by", "day")):
        p = plan(table, **{field: column})
        values = table[column].to_numpy()[p.split.train]
        folds = folds_of(fit_rows(p, p.learner(), p.split.train).data)
        assert len(folds) == 5
        for train, test in folds:
            assert not set(values[train]) & set(values[test])
            assert column == "shop" or values[train].max() < values[test].min()


@pytest.mark.parametrize("rows", [20, 300])
def test_a_prediction_stays_near_what_was_seen_and_keeps_its_sign(rows):
    table = pd.DataFrame({"x": np.linspace(0, 10, rows)}).assign(y=lambda t: 3 * t.x + 0.5)
    model = fit(table, model_type="auto", test_size=0).model
    answer = predict(model, [[-5], [5], [1000]], explain=True)
    assert answer["predictions"] == pytest.approx([0, 15.5, 38], abs=1e-6)
    shares = [row["x"] for row in answer["contributions"]]
    assert np.add(shares, answer["baseline"]) == pytest.approx(answer["predictions"], abs=1e-9)


def test_levels_past_the_first_hundred_count_if_they_have_rows():
    random = np.random.default_rng(0)
    towns, effects = random.integers(0, 250, 2500), random.normal(size=250)
    table = pd.DataFrame({"town": [f"t{i}" for i in towns], "x": random.normal(size=2500)})
    table["y"] = effects[towns] + 0.2 * random.normal(size=2500)
    assert fit(table, model_type="auto").card["summary"]["r2"] > 0.8
    assert fit(table, model_type="additive", max_levels=100).card["summary"]["r2"] < 0.6


AWKWARD = {
    "constant columns": lambda t: t.assign(x=1, u=2, v=3, idle=4, kind="a"),
    "only a category": lambda t: t[["kind", "y"]],
    "only one number": lambda t: t[["x", "y"]],
    "a class of one row": lambda t: t.assign(y=["r"] + ["p", "q"] * 39 + ["p"]),
    "two rows of a class": lambda t: t.assign(y=["p"] * 78 + ["q"] * 2),
    "one row that isn't 0": lambda t: t.assign(y=[0.5, 2.5] + [0] * 78),
    "huge and tiny units": lambda t: t.assign(x=t.x * 1e-60, y=t.y * 1e60),
    "gaps": lambda t: t.assign(x=t.x.where(t.u > 0), kind=t.kind.where(t.v > 0)),
    "three rows": lambda t: t[:4],
}


@pytest.mark.parametrize("model_type", ["auto", "additive", "trees"])
@pytest.mark.parametrize("shape", AWKWARD)
def test_awkward_tables(shape, model_type):
    table = AWKWARD[shape](curved_frame(80))
    answer = predict(
        fit(table, model_type=model_type).model, table.replace(np.nan, None), explain=True
    )
    assert np.isfinite(answer.get("probabilities", answer["predictions"])).all()
    assert np.isfinite(pd.DataFrame(answer["contributions"])).all(axis=None)


def test_refit_serves_a_model_of_all_rows_with_the_first_fits_scores():
    table, fields = curved_frame(200), {"model_type": "linear"}
    plain, refitted = fit(table, **fields), fit(table, refit=True, **fields)
    assert refitted.card["summary"] == plain.card["summary"]
    assert refitted.report["context"]["refit"] and "refit" not in plain.report["context"]
    on_all = fit(table, test_size=0, **fields)
    assert predict(refitted.model, table) == predict(on_all.model, table)
    assert refitted.report["coefficients"] == on_all.report["coefficients"]
    assert chosen(fit(curved_frame(400), model_type="auto", refit=True)) in ("additive", "blend")


def test_text_messages():
    trained = fit(shared("real/sms.tsv"), "column_1", model_type="auto")
    assert trained.card["summary"]["auc"] >= 0.985


def test_a_class_that_only_the_latest_rows_have_leaves_the_losses_comparable():
    table = classes_frame(400).assign(day=range(400))
    late = table.assign(y=table.y.where(table.day < 390, 2))
    fields = {"model_type": "auto", "split_by": "day", "task": "classification"}
    two, three = (fit(x, **fields).card["candidates"][0]["loss"] for x in (table, late))
    assert three == pytest.approx(two, rel=0.02)


def test_a_candidate_that_would_not_fit_in_memory_stays_out():
    p = replace(plan(curved_frame(300), model_type="auto"), limits=Limits(max_matrix_mb=2))
    candidates = train_plan(p, Progress()).card["candidates"]
    assert [each["model_type"] for each in candidates] == ["linear", "trees"]


def test_trees_take_a_text_in_which_no_word_recurs():
    table = curved_frame(100).assign(note=[f"w{i}a w{i}b" for i in range(100)])
    trained = fit(table, model_type="trees", read_options={"column_types": {"note": "text"}})
    assert trained.card["summary"]["r2"] > 0.3
