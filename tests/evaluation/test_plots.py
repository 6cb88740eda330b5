"""GET /models/{ref}/plots/{kind}."""

import io
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tests.support.server import problem
from tests.support.tables import churn_frame

MARKUP, MATH = "<img src=x onerror=alert(1)>", "$x^$"
FOR_CLASSES = ["roc", "pr", "confusion", "calibration"]


def texts(server, ref, kind, **parameters):
    reply = server.get(f"/models/{ref}/plots/{kind}.svg", params=parameters)
    assert (reply.status_code, reply.headers["content-type"]) == (200, "image/svg+xml"), reply.text
    tree = ElementTree.fromstring(reply.content)
    assert not [each for each in tree.iter() if each.tag.endswith(("img", "script"))]
    return [each.text for each in tree.iter("{http://www.w3.org/2000/svg}text")]


@pytest.mark.parametrize(
    ("target", "fields", "kinds"),
    [
        ("churn", {"hyperparameters": '{"penalty": "none"}'}, [*FOR_CLASSES, "coefficients"]),
        ("plan", {"model_type": "mlp"}, [*FOR_CLASSES, "learning"]),
        ("spend", {"model_type": "trees"}, ["residuals", "learning"]),
        ("spend", {"model_type": "additive"}, ["residuals"]),
        ("plan", {"model_type": "svm"}, [*FOR_CLASSES, "coefficients"]),
        (
            "spend",
            {"hyperparameters": '{"epochs": 1}', "test_size": 0},
            ["residuals", "learning", "coefficients"],
        ),
    ],
)
def test_every_plot_that_applies_is_drawn(server, target, fields, kinds):
    table = churn_frame().assign(joined=pd.date_range("2020-01-01", periods=400), same=1)
    table.loc[::9, "age"] = np.nan
    ref = server.train(table, target, **fields)["model"]
    has_effects = "coefficients" in kinds or fields.get("model_type") == "additive"
    kinds = [*kinds, "features", *["effects"] * has_effects, "drift"]
    assert server.json(f"/models/{ref}")["plots"] == kinds
    for kind in kinds:
        assert texts(server, ref, kind)
        picture = np.array(
            Image.open(io.BytesIO(server.get(f"/models/{ref}/plots/{kind}.png").content))
        )
        assert picture.std() > 10
    for kind in {"roc", "residuals", "learning", "coefficients", "effects", "pie"} - set(kinds):
        problem(server.get(f"/models/{ref}/plots/{kind}.png"), 404, f"'{kind}'", "because")


def test_plots_show_the_model_s_figures(server, churn):
    metrics = server.json("/metrics", model=churn, threshold=0.2)
    assert {f"ROC on held-out rows: AUC {metrics['auc']:.3f}", "chance"} <= set(
        texts(server, churn, "roc")
    )
    cells = [text for text in texts(server, churn, "confusion", threshold=0.2) if text.isdigit()]
    assert cells == [str(count) for row in metrics["confusion_matrix"] for count in row]
    best = server.json(f"/models/{churn}/diagnostics")["single_feature"][0]
    assert f"age: AUC {best['auc']:.3f}" in texts(server, churn, "features")


def test_users_text_stays_text(server):
    table = (
        churn_frame()
        .rename(columns={"age": MATH, "spend": MARKUP})
        .replace({"pro": "_\x07<b>", "team": "$\\a$"})
    )
    ref = server.train(table, "plan")["model"]
    assert any(text.startswith("_ <b>:") for text in texts(server, ref, "roc"))
    for kind in ("features", "coefficients", "effects"):
        shown = " ".join(texts(server, ref, kind))
        assert MATH in shown and "<img src=x" in shown
        assert server.get(f"/models/{ref}/plots/{kind}.png").is_success
