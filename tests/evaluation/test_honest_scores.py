"""Scores come with their uncertainty, and never from rows that the model has seen."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from app.evaluation.metrics import Scored
from tests.support.flexible import curved_frame
from tests.support.machine import shared
from tests.support.r_tables import r_table
from tests.support.server import problem
from tests.support.tables import churn_frame, classes_frame, codes, fit

ERRORS = {
    "normal": (lambda random, n: random.normal(size=n), 0.92),
    "exponential": (lambda random, n: random.exponential(size=n) - 1, 0.88),
    "lognormal": (lambda random, n: random.lognormal(0, 0.75, n) - np.exp(0.75**2 / 2), 0.88),
}


def scored(random, kind, rows):
    outputs = 2 * random.normal(size=(rows, 1))
    return Scored(outputs[:, 0] + ERRORS[kind][0](random, rows), outputs, None, None, np.zeros(1))


@pytest.mark.parametrize("kind", ERRORS)
def test_the_regression_intervals_cover(kind):
    random = np.random.default_rng(0)
    truth = scored(random, kind, 2_000_000).scores(None)
    trials = [scored(random, kind, 200).metrics(None, 2) for _ in range(300)]
    for name in ("r2", "rmse", "mae"):
        covered = np.mean([x[f"{name}_ci"][0] <= truth[name] <= x[f"{name}_ci"][1] for x in trials])
        assert ERRORS[kind][1] <= covered <= 0.98, name


def test_copies_of_a_group_make_an_interval_no_narrower():
    once = scored(np.random.default_rng(0), "normal", 100)
    rows = np.repeat(np.arange(100), 9)
    copied = Scored(once.truth[rows], once.outputs[rows], None, None, once.prior, groups=rows)
    assert copied.rmse_interval == pytest.approx(once.rmse_interval, rel=0.02)


def test_one_house_is_named_by_its_line():
    trained = fit(shared("real/ames_train.csv"), "SalePrice")
    (found,) = (each for each in trained.card["findings"] if each["code"] == "outlying_rows")
    worst = trained.report["context"]["worst_rows"][0]
    assert (worst["line"], worst["actual"]) == (1300, 160_000) and worst["share"] > 0.5
    assert "1300" in found["message"]
    assert "outlying_rows" not in codes(fit(curved_frame(500)).card["findings"])


def test_too_few_rows_are_not_taken_for_a_useless_model():
    hills = codes(fit(r_table("MASS/hills"), "time").card["findings"])
    assert "no_better_than_baseline" not in hills
    few = codes(fit(classes_frame(60, strength=0.3)).card["findings"])
    assert "inconclusive" in few and "no_better_than_baseline" not in few


def evaluate(server, ref, table, **fields):
    reply = server.upload(f"/models/{ref}/evaluate", table, **fields)
    assert reply.status_code == 200, reply.text
    return reply.json()


def test_evaluate_leaves_out_the_training_rows(server):
    table = churn_frame(300).assign(note=[f"it was a fine day {i % 7}" for i in range(300)])
    table.loc[::9, "spend"] = None
    ref = server.train(table, "churn", column_types={"note": "text"})["model"]
    stored = server.json("/metrics", model=ref)
    reordered = table[::-1][table.columns[::-1]].to_parquet()
    for file in (table, reordered):
        found = evaluate(server, ref, file)
        assert found["rows"] == {"train": 0, "test": 60, "dropped": 0, "seen": 240}
        assert found["log_loss"] == pytest.approx(stored["log_loss"])
        assert "seen_rows" in codes(found["findings"])
    assert evaluate(server, ref, table, include_seen=True)["rows"]["test"] == 300
    ref = server.train(table, "churn", refit=True)["model"]
    problem(server.upload(f"/models/{ref}/evaluate", table), 422, "include_seen")


def test_rows_that_match_by_chance_stay(server):
    coarse = [
        (classes_frame(600, 6, seed=0) > 0) * 1,
        (classes_frame(6000, 6, seed=0)[-600:] > 0) * 1,
    ]
    found = evaluate(server, server.train(coarse[0])["model"], coarse[1])
    assert (found["rows"]["test"], found["rows"]["seen"]) == (600, 0)


def test_copies_in_training_hide_no_seen_row(server):
    table = classes_frame(1000)
    ref = server.train(pd.concat([table[:200]] * 3), test_size=0)["model"]
    assert evaluate(server, ref, table[100:])["rows"]["seen"] == 100


def test_only_the_excess_of_coarse_matches_is_left_out(server):
    table = (classes_frame(3000, 9) > 0) * 1
    ref = server.train(table[:1000], test_size=0)["model"]
    assert evaluate(server, ref, table[:1500])["rows"]["seen"] == 1000


def test_errors_that_run_in_time_widen_the_interval():
    walk = np.random.default_rng(0).normal(size=2000).cumsum()
    table = classes_frame(2000).assign(y=walk, day=np.arange(2000))
    trained = fit(table, split_by="day", features=["x0"])
    in_time = Scored.from_data(trained.report, trained.model)
    assert np.ptp(in_time.rmse_interval) > 3 * np.ptp(replace(in_time, groups=None).rmse_interval)


def test_a_model_without_held_out_rows_is_not_held_to_its_own_fit(server):
    ref = server.train(curved_frame(300), model_type="trees", test_size=0)["model"]
    fresh = curved_frame(600, seed=5)
    assert evaluate(server, ref, fresh)["findings"] == []
    assert "worse_than_trained" in codes(evaluate(server, ref, fresh.assign(y=0))["findings"])


def test_a_clear_fall_is_said(server, churn):
    fresh, numbers = churn_frame(600, seed=5), curved_frame(600, seed=5)
    assert evaluate(server, churn, fresh)["findings"] == []
    shuffled = fresh.assign(churn=np.random.default_rng(0).permutation(fresh.churn))
    assert list(codes(evaluate(server, churn, shuffled)["findings"])) == ["worse_than_trained"]
    ref = server.train(curved_frame(600))["model"]
    assert evaluate(server, ref, numbers)["findings"] == []
    found = evaluate(server, ref, numbers.assign(y=numbers.y + 3))
    assert list(codes(found["findings"])) == ["worse_than_trained"] and found["worst_rows"]


@pytest.mark.parametrize("model_type", ["mlp", "trees", "svm"])
def test_a_threshold_is_chosen_on_scores_like_those_of_new_rows(model_type):
    table, given = classes_frame(400, 30, strength=0.2), {"mlp": {"epochs": 60}}.get(model_type, {})
    trained = fit(table, model_type=model_type, hyperparameters=given)
    tuning = trained.report["tuning"]
    rows = Scored(tuning["positive"] * 1, np.c_[1 - tuning["scores"], tuning["scores"]], [0, 1], 1)
    assert tuning["chosen_on"] == "out_of_fold"
    assert rows.score("auc", None) == pytest.approx(trained.card["summary"]["auc"], abs=0.1)


def test_the_next_version_keeps_a_threshold_that_was_set(server):
    def train(table=None, **fields):
        job = server.train(
            churn_frame() if table is None else table, "churn", name="kept", **fields
        )
        is_said = "inherited_threshold" in codes(job["findings"])
        return server.json(f"/models/{job['model']}")["threshold"], is_said

    assert train() == train() == (0.5, False)
    server.post("/models/kept/versions", json={"threshold": 0.1})
    assert train() == train() == (0.1, True)
    assert (train(threshold=0.3), train()) == ((0.3, False), (0.3, True))
    assert train(positive_class="no") == (0.5, False)
