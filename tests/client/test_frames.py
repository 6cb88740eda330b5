"""Frames to a real server and back, and the same with no server."""

import pickle
from datetime import date
from decimal import Decimal
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fitserve
from tests.support.server import KEY
from tests.support.tables import churn_frame

MARKUP = "<script>alert(1)</script>"
pytestmark = pytest.mark.filterwarnings("error::fitserve.FitserveWarning")


@pytest.fixture(scope="module")
def client(server):
    with fitserve.Client(server.url, KEY) as client:
        yield client


@pytest.fixture(scope="module")
def offline(client, churn, tmp_path_factory):
    return fitserve.load(
        client.model(churn).download(tmp_path_factory.mktemp("saved") / "a.joblib")
    )


def gappy():
    frame = churn_frame(30).assign(prediction="mine").set_axis(["b", "a", "b"] * 10)
    frame.iloc[3, 2] = np.nan
    frame.iloc[[0, 9, 29]] = np.nan
    return frame


def test_types_and_blanks_arrive(client):
    times = pd.to_datetime(["2024-03-01 10:00", None, "2024-03-03 12:30"])
    columns = {
        "small": (np.array([0.1, np.nan, 2], "float32"), "number"),
        "whole": (pd.array([1, None, 3], "Int64"), "number"),
        "money": ([Decimal("1.10"), None, Decimal("2.25")], "number"),
        "mixed": (np.array([1, np.nan, 2.5], object), "number"),
        "rank": (pd.Categorical([1, None, 3]), "category"),
        "flag": (pd.array([True, None, False], "boolean"), "category"),
        "word": (["a", np.nan, "b"], "category"),
        "when": (times.as_unit("s"), "date"),
        "zoned": (times.tz_localize("+05:30"), "date"),
        "month": (times.to_period("M"), "date"),
        "day": ([date(2024, 1, 2), None, date(2024, 3, 4)], "date"),
        "took": (pd.to_timedelta([90, None, 5], "s"), "duration"),
    }
    frame = pd.DataFrame({name: cells for name, (cells, _) in columns.items()} | {0: [1, 2, 3]})
    stored = client.upload(frame)
    found = {each["name"]: (each["type"], each["missing"]) for each in stored["columns"]}
    assert found == {name: (kind, 1) for name, (_, kind) in columns.items()} | {"0": ("number", 0)}
    first = stored["preview"][0]
    assert (first["small"], first["money"], first["took"]) == (0.1, 1.1, "00:01:30")
    again = client.reread(stored["id"], column_types={"whole": "category"})
    assert again["columns"][1]["type"] == "category"


def test_predictions_keep_the_index_and_the_kind_of_frame(client, server, churn):
    frame, model = gappy(), client.model(churn)
    rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    expected, found = server.predict(churn, rows), model.predict(frame)
    assert found.index.equals(frame.index)
    assert list(found) == ["prediction", "probability_no", "probability_yes", "warnings"]
    assert list(found.prediction) == expected["predictions"]
    assert found.iloc[:, 1:3].to_numpy() == pytest.approx(np.array(expected["probabilities"]))
    assert model.predict_rows(frame.to_dict("records")) == expected
    polars = pl.from_pandas(frame).with_columns(pl.col("spend").fill_null(np.nan))
    assert model.predict(polars)["probability_yes"].to_list() == list(found.probability_yes)
    with pytest.warns(fitserve.FitserveWarning, match="30 cells of 'plan'"):
        model.predict(frame.assign(plan="P"))


def test_a_loaded_model_answers_as_the_server_does(client, churn, offline, tmp_path):
    frame, served = gappy(), client.model(churn)
    options = {"threshold": 0.2, "explain": True}
    assert offline.predict(frame, **options).equals(served.predict(frame, **options))
    rows, copy = frame.to_dict("records"), pickle.loads(pickle.dumps(offline))
    assert copy.predict_rows(rows) == served.predict_rows(rows) | {"model": "a"}
    frame.to_csv(file := tmp_path / "rows.csv", sep=";", decimal=",", index=False)
    assert offline.predict_file(file, tmp_path / "a") == served.predict_file(file, tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    for model in (offline, served):
        with pytest.raises(fitserve.Invalid, match="lacks 'age'"):
            model.predict(frame.drop(columns="age"))
        with pytest.raises(fitserve.Invalid, match="Did you mean 'threshold'"):
            model.predict(frame, treshold=0.1)
    with pytest.raises(fitserve.Invalid, match="no model"):
        fitserve.load(file)


def test_decimals_are_numbers_to_a_model_of_decimal_commas(client, tmp_path):
    table = pd.DataFrame({"x": np.arange(60) / 16, "y": np.arange(60) / 8 + 0.5})
    table.to_csv(file := tmp_path / "commas.csv", sep=";", decimal=",", index=False)
    model, row = client.train(file, "y", model_type="linear"), {"x": Decimal("1.262")}
    assert model.predict(pd.DataFrame([row])).prediction[0] == pytest.approx(3.024)
    assert model.predict_rows([row])["predictions"] == pytest.approx([3.024])


def test_a_password_in_the_url_is_never_shown(server):
    assert "secret" not in repr(fitserve.Client(server.url.replace("//", "//me:secret@")))


def test_a_large_frame_goes_in_parts(client, server, churn, capsys):
    frame, small = churn_frame(), fitserve.Client(server.url, KEY, part_mb=0.005, progress=True)
    options = {"hyperparameters": {"C": 2}, "exclude": "spend", "na_values": ["team"]}
    parted, whole = (each.train(frame, "churn", **options) for each in (small, client))
    assert "Uploading" in capsys.readouterr().err
    assert len(parted.card()["dataset_ids"]) == 3
    assert parted.metrics()["auc"] == pytest.approx(whole.metrics()["auc"])
    pd.testing.assert_frame_equal(*(each.model(churn).predict(frame) for each in (small, client)))
    before = list(client.datasets())
    with pytest.raises(fitserve.Invalid, match="test_size"):
        small.train(frame, "churn", test_size=2)
    assert list(client.datasets()) == before


def test_a_part_without_rows_is_left_out(client):
    frame = churn_frame()
    with pytest.warns(fitserve.FitserveWarning, match="has no rows"):
        model = client.train([frame[:0], frame, frame[:0]], "churn", model_type="logistic")
    assert len(model.card()["dataset_ids"]) == 1
    with pytest.warns(fitserve.FitserveWarning), pytest.raises(fitserve.Invalid, match="no data"):
        client.train([frame[:0], frame[:0]], "churn")


def test_jobs_end_in_a_model_or_a_typed_error(client):
    job = client.submit(churn_frame(), "chrun")
    assert list(job.events())[-1][1]["status"] == "failed"
    with pytest.raises(fitserve.Invalid, match="Did you mean 'churn'"):
        job.wait()
    job = client.submit(churn_frame(), "churn", model_type="mlp", hyperparameters={"epochs": 10**5})
    job.cancel()
    with pytest.raises(fitserve.Cancelled):
        job.wait()


def test_the_notebook_view_keeps_text_as_text(client):
    frame = churn_frame().rename(columns={"age": MARKUP}).assign(**{f"<b>{MARKUP}": 1})
    model = client.train(frame, MARKUP, model_type="linear")
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    parser.feed(model._repr_html_())
    assert set(tags) >= {"table", "li", "img"} and not set(tags) & {"script", "b"}
    assert f"{model.metrics()['r2']:.4g}" in texts
    assert sum(MARKUP in text for text in texts) >= 2
