"""Text as a feature, against scikit-learn's TF-IDF."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge

from app.errors import Invalid
from app.model.words import words_of
from app.serving.predictor import Predictor
from app.settings import Limits
from app.training.fitting import fit_rows
from tests.support.machine import shared
from tests.support.tables import codes, estimates, fit, plan

RANDOM = np.random.default_rng(0)
LETTERS = list("abcdefghijklmnopqrstuvwxyz")
WORDS = ["".join(RANDOM.choice(LETTERS, 6)) for _ in range(7000)]


def texts(rows, words, length=12, seed=0):
    random = np.random.default_rng(seed)
    return [" ".join(random.choice(WORDS[:words], length)).capitalize() + "." for _ in range(rows)]


def reviews(rows=200, words=60):
    """`y` is 1 where the review has "Refund", but for some noise."""
    random = np.random.default_rng(1)
    angry = random.random(rows) < 0.4
    review = np.char.add(texts(rows, words), np.where(angry, " Refund, REFUND!", ""))
    y = (angry ^ (random.random(rows) < 0.05)).astype(int)
    return pd.DataFrame({"review": review, "x": random.normal(size=rows), "y": y})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("It's a CAFÉ, ４２ b2b", ["it", "café", "42", "b2b"]),
        ("iPhone很好用，赞", ["iphone", "很好", "好用", "赞"]),
        ("サーバーが遅い。", ["サー", "ーバ", "バー", "ーが", "が遅", "遅い"]),
        ("बहुत अच्छा।", ["बहुत", "अच्छा"]),
        ("x" * 41, []),
    ],
)
def test_words(text, words):
    assert words_of(text) == words


@pytest.mark.parametrize("words", [60, 900])
@pytest.mark.parametrize(
    ("model_type", "hyperparameters", "reference"),
    [
        ("linear", {"alpha": 1}, Ridge()),
        ("logistic", {}, LogisticRegression(solver="newton-cholesky", tol=1e-10)),
    ],
)
def test_fits_match_scikit_learn_on_the_training_rows(
    model_type, hyperparameters, reference, words
):
    table = reviews(words=words).assign(title=texts(200, 30, 6, seed=1))
    fields = {"model_type": model_type, "hyperparameters": hyperparameters, "scaling": "none"}
    fields |= {"positive_class": 1} if model_type == "logistic" else {}
    trained, split = fit(table, **fields), plan(table, **fields).split
    train, test = table.iloc[split.train], table.iloc[split.test]
    tfidf = {
        name: TfidfVectorizer(sublinear_tf=True, min_df=2).fit(train[name])
        for name in ("review", "title")
    }

    def encoded(rows):
        return np.hstack([rows[["x"]], *(v.transform(rows[n]).toarray() for n, v in tfidf.items())])

    reference.fit(encoded(train), train.y)
    expected = getattr(reference, "predict_proba", reference.predict)(encoded(test))
    tolerance = 1e-9 if model_type == "linear" else 1e-4
    assert_allclose(trained.report["outputs"].squeeze(), expected, atol=tolerance)
    assert trained.model.encoder.width == reference.n_features_in_


@pytest.mark.parametrize(
    ("model_type", "words"), [("softmax", 900), ("svm", 900), ("svm", 60), ("mlp", 60)]
)
def test_other_model_types_learn_from_words(model_type, words):
    trained = fit(reviews(300, words), model_type=model_type, task="classification")
    assert trained.card["summary"]["auc"] > 0.85 and trained.card["converged"]
    diagnostics = trained.report["diagnostics"]
    assert diagnostics["permutation_importance"]["columns"][0]["column"] == "review"
    assert diagnostics["single_feature"][0]["auc"] > 0.85


def test_words_that_tell_nothing_do_not_score_alone():
    trained = fit(reviews().assign(review=texts(200, 900)), model_type="logistic")
    assert max(each["auc"] for each in trained.report["diagnostics"]["single_feature"]) < 0.65


def test_a_weight_of_2_is_a_repeated_text():
    table = reviews(words=900).assign(w=np.resize([1, 2, 1], 200))
    fields = {"model_type": "linear", "hyperparameters": {"alpha": 1}, "test_size": 0}
    repeated = fit(table.loc[table.index.repeat(table.w)], exclude=["w"], **fields)
    assert_allclose(estimates(fit(table, weight="w", **fields)), estimates(repeated), atol=1e-9)


def each_row(spell):
    return [spell(i, WORDS[i].title(), WORDS[i % 7].title()) for i in range(200)]


@pytest.mark.parametrize(
    ("cells", "is_used"),
    [
        (each_row(lambda i, a, b: f"{a}, Mrs. {b} {b} ({b})"), False),
        (each_row(lambda i, a, b: f"{a} {b}".lower()), False),
        (each_row(lambda i, a, b: f"{a} {b} {b}".upper()), False),
        (each_row(lambda i, a, b: f"{a}.{b}@example.com".lower()), False),
        (each_row(lambda i, a, b: f"https://example.com/how-to/{a}?q={b}"), False),
        (each_row(lambda i, a, b: f"STON/O2. {i} A-{i}"), False),
        (each_row(lambda i, a, b: f"{i} {b} Street, {a}"), False),
        (each_row(lambda i, a, b: f"山田{chr(0x4E00 + i)}子"), False),
        (each_row(lambda i, a, b: f"这个{chr(0x4E00 + i)}的质量很好，下次还会再买"), True),
        (each_row(lambda i, a, b: f"{a} is broken"), True),
        (each_row(lambda i, a, b: f"PUMP {i} IS LEAKING AT THE {a.upper()} SEAL"), True),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_only_prose_is_used_unless_a_column_is_called_text(cells, is_used):
    table = reviews().assign(review=cells)
    assert bool(plan(table, model_type="logistic").signature.texts) == is_used
    declared = {"column_types": {"review": "text"}}
    assert plan(table, read_options=declared, model_type="logistic").signature.texts


@pytest.mark.parametrize(
    ("length", "distinct", "is_used"), [(12, 200, True), (3, 200, False), (12, 40, False)]
)
def test_many_sentences_are_prose_though_each_comes_a_few_times(length, distinct, is_used):
    table = reviews(600).assign(review=texts(distinct, 60, length) * (600 // distinct))
    signature = plan(table, model_type="logistic").signature
    assert "review" in signature.names and bool(signature.texts) == is_used
    assert [x.name for x in plan(table, model_type="linear").signature.categories] == ["review"]


@pytest.mark.parametrize("copies", [2, 4])
def test_a_text_that_recurs_is_scored_as_a_new_one(copies):
    once = reviews(300).assign(review=texts(300, 3000))
    table = pd.concat([once] * copies).assign(x=np.arange(300 * copies) % 7)
    for fields in ({}, {"group_by": "review"}):
        trained = fit(table, **fields)
        assert trained.card["split"] == "grouped" and trained.model.signature.texts
        assert trained.card["summary"]["auc"] < 0.7
    assert fit(table, group_by="none").card["summary"]["auc"] > 0.8
    stock_phrase = table.assign(review=table.review.where(table.index % 3 > 0, "No comment at all"))
    assert plan(stock_phrase).split.kind == "stratified"


def test_without_a_penalty_prose_is_used_only_if_asked_for():
    trained = fit(reviews(), model_type="linear")
    assert trained.model.signature.names == ["x"]
    assert codes(trained.card["findings"])["free_text"] == ["review"]
    asked = fit(reviews(), model_type="linear", features=["review"])
    assert asked.card["summary"]["r2"] > 0.3


def test_a_text_without_recurring_words_is_harmless():
    declared = {"column_types": {"review": "text"}}
    trained = fit(
        reviews().assign(review=WORDS[:200]), read_options=declared, model_type="logistic"
    )
    assert codes(trained.card["findings"])["constant_column"] == ["review"]
    predictor = Predictor("m:1", trained.model)
    answer = predictor.answer(predictor.reader.read([["new", 0.0], [None, 0.0]]), explain=True)
    assert [shares["review"] for shares in answer["contributions"]] == [0, 0]


def test_the_vocabulary_is_bounded_and_counts_towards_the_memory():
    table = reviews(1500).assign(review=texts(1500, 7000, 40), more=texts(1500, 7000, 40, seed=1))
    planned = plan(table, model_type="svm", test_size=0)
    planned.limits = Limits(max_matrix_mb=2)
    with pytest.raises(Invalid, match="5,001 encoded columns needs about 3 MB"):
        fit_rows(planned, planned.learner(), planned.split.train)


def test_sms_over_http(server):
    path = shared("real/sms.tsv")
    ref = server.train(path, "column_1", model_type="logistic")["model"]
    card = server.json(f"/models/{ref}")
    assert card["summary"]["auc"] >= 0.985
    assert card["features"] == [{"name": "column_2", "type": "text"}]
    assert card["example"]["rows"][0]["column_2"] not in path.read_text()
    rows = [["WIN a free prize! Txt CLAIM to 80082"], ["see you at home later"], [None]]
    reply = server.post("/predict", json={"model": ref, "rows": rows, "explain": True}).json()
    assert reply["predictions"] == ["spam", "ham", "ham"]
    ham, spam = np.transpose(reply["probabilities"])
    shares = [each["column_2"] for each in reply["contributions"]]
    assert_allclose(np.add(shares, reply["baseline"]), np.log(spam / ham))
    terms = server.json(f"/models/{ref}/coefficients")["terms"]
    assert max(terms, key=lambda term: term["estimate"])["term"] in (
        "column_2:txt",
        "column_2:call",
    )
    for kind in ("features", "coefficients"):
        assert "call<" in server.get(f"/models/{ref}/plots/{kind}.svg").text
