"""Every model's contributions add up to its score, and every regression's intervals cover."""

import numpy as np
import pandas as pd
import pytest

from app.learners.blend import Blend
from app.serving.rows import RowReader
from app.training.fitting import fit_rows
from tests.support.flexible import curved_frame, curved_mean, predict
from tests.support.scoring import scored_rows
from tests.support.server import problem
from tests.support.tables import fit, plan

QUICK = {"additive": {}, "trees": {"max_iter": 20}, "mlp": {"epochs": 5, "activation": "tanh"}}
PHRASES = ["very good and really quick", "not good at all today", "slow and really bad again"]


def mixed_frame(classes):
    table = curved_frame(300)
    table["on"] = pd.date_range("2024-01-01", periods=300, freq="7h").strftime("%F %T")
    table["note"] = [f"{PHRASES[int(y) % 3]} {i}" for i, y in enumerate(table.y)]
    table = table.assign(u=table.u.where(table.v < 1.5)).sample(frac=1, random_state=0)
    if classes:
        table["y"] = pd.qcut(table.y, classes, list("pqr")[:classes]).astype(str)
    return table.astype(object).where(table.notna(), None)


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("model_type", QUICK)
def test_contributions_add_up(model_type, classes):
    table = mixed_frame(classes)
    model = fit(table, model_type=model_type, hyperparameters=QUICK[model_type]).model
    answer = predict(model, table, explain=True)
    shares = pd.DataFrame(answer["contributions"])
    assert list(shares) == list(table.drop(columns="y"))
    matrix = model.encoder.transform(inputs_of(model, table))
    if classes == 2:
        chances = np.array(answer["probabilities"])
        expected = np.log(chances[:, model.positive] / chances[:, 1 - model.positive])
    else:
        expected = model.scorer.scores(matrix).max(axis=1) if classes else answer["predictions"]
    np.testing.assert_allclose(shares.sum(axis=1) + answer["baseline"], expected, atol=1e-9)
    assert model_type == "mlp" or shares.idle.std() < shares.std().max() / 3
    assert predict(model, [], explain=True)["contributions"] == []


def inputs_of(model, table):
    return RowReader(model.signature).read(table.to_dict("records"))


def test_a_blend_is_its_members_mean_and_a_shuffled_column_is_just_that():
    p = plan(curved_frame(400), model_type="auto")
    learners = Blend(trees_share=0.2), *(p.make_learner(name, {}) for name in ("additive", "trees"))
    blend, additive, trees = (fit_rows(p, learner, p.split.train) for learner in learners)
    matrix, scorer = blend.data.matrix, blend.model.scorer
    mean = 0.8 * additive.model.scorer.scores(matrix) + 0.2 * trees.model.scorer.scores(matrix)
    np.testing.assert_allclose(scorer.scores(matrix), mean)
    order, parts = np.random.default_rng(0).permutation(len(matrix)), blend.model.encoder.parts
    for part, (found,) in zip(
        parts.values(), scorer.shuffled_scores(matrix, [*parts.values()], [order]), strict=True
    ):
        shuffled = matrix[np.arange(len(matrix))]
        shuffled.dense[:, part.dense] = shuffled.dense[order][:, part.dense]
        shuffled.codes[:, part.blocks] = shuffled.codes[order][:, part.blocks]
        np.testing.assert_allclose(found, scorer.scores(shuffled))


def uneven_frame(rows, seed):
    """Its noise is skewed, and five times larger where `idle` is high."""
    table, random = curved_frame(rows, seed), np.random.default_rng(seed + 9)
    noise = np.where(table.idle > 1, 2.5, 0.5) * (random.gamma(4, 0.5, rows) - 2)
    return table.assign(y=curved_mean(table) + noise + 10)


@pytest.mark.parametrize(
    "fields",
    [{}, {"model_type": "additive"}, {"model_type": "trees"}],
    ids=["ridge", "additive", "trees"],
)
def test_intervals_cover_and_are_wide_where_errors_are_large(fields):
    trained, fresh = fit(uneven_frame(2000, 0), **fields), uneven_frame(5000, 1)
    for level in (0.5, 0.9):
        low, high = np.transpose(predict(trained.model, fresh, interval=level)["intervals"])
        is_inside = fresh.y.between(low, high)
        assert is_inside.mean() == pytest.approx(level, abs=0.04)
    assert is_inside.groupby(fresh.idle > 1).mean().min() > 0.83
    assert np.mean((high - low)[fresh.idle > 1.3]) > 1.4 * np.mean((high - low)[fresh.idle < 0])
    held_out = uneven_frame(2000, 0).iloc[plan(uneven_frame(2000, 0)).split.test]
    ends = np.transpose(predict(trained.model, held_out, interval=0.9)["intervals"])
    assert trained.report["context"]["interval_coverage"] == held_out.y.between(*ends).mean()


def test_a_level_beyond_the_rows_seen_still_widens():
    model = fit(curved_frame(25)).model
    ends = [
        predict(model, curved_frame(1), interval=x)["intervals"][0] for x in (0.8, 0.99, 0.9999)
    ]
    assert (np.diff(np.diff(ends)[:, 0]) > 0).all() and np.min(ends) >= 0


def test_over_http(server):
    table = curved_frame(400)
    ref = server.train(table, model_type="auto")["model"]
    answer = server.predict(ref, table[:5].to_dict("records"), explain=True, interval=0.8)
    rows = pd.DataFrame(scored_rows(server, ref, table[:5], explain=True, interval=0.8))
    assert rows[["interval_low", "interval_high"]].astype(float).to_numpy() == pytest.approx(
        np.array(answer["intervals"])
    )
    shares = rows.filter(like="contribution_").astype(float)
    assert shares.to_numpy() == pytest.approx(pd.DataFrame(answer["contributions"]).to_numpy())
    assert rows.baseline.astype(float).tolist() == answer["baseline"]
    assert server.json(f"/models/{ref}")["model_type"] == "additive"
    problem(server.get(f"/models/{ref}/coefficients"), 404, f"/models/{ref}/effects")
    assert server.json(f"/models/{ref}/effects")["terms"][-1]["columns"] == ["u", "v"]
    assert b"u \xc3\x97 v" in server.get(f"/models/{ref}/plots/effects.svg").content
    assert 0.8 < server.json("/metrics", model=ref)["interval_coverage"] <= 1
    trees = server.train(table, model_type="trees", hyperparameters={"max_iter": 9})["model"]
    problem(server.get(f"/models/{trees}/effects"), 404, "explain")
    assert len(server.json(f"/models/{trees}/history")["stopping_loss"]) == 9
