"""One table as people and spreadsheets save it, and real tables with their mess, over HTTP."""

import gzip
import io
import json

import numpy as np
import pandas as pd
import pytest

from tests.support.machine import shared
from tests.support.scoring import evaluated
from tests.support.server import problem
from tests.support.tables import codes, read

REFUSED = {
    "markdown-fence.csv": "Line 63",
    "dirty-cell.csv": "'income'",
    "infinity-value.csv": "'income'",
    "header-only.csv": "no data rows",
    "empty-file.csv": "no data rows",
}
OPTIONS = {"date-serial.csv": {"column_types": '{"opened": "date"}'}}


def original():
    return pd.read_csv(shared("saved-as/original.csv"), parse_dates=["opened"])


def scored(server, model, table, **fields):
    reply = server.upload("/predict/file", table, model=model, **fields)
    assert reply.status_code == 200, reply.text
    rows = pd.read_csv(io.BytesIO(reply.content))
    return rows[rows.warnings != "blank_row"].probability_yes


def check_same(server, table, reference, exclude="", **options):
    """Both as the file that trains, and as the file that is scored."""
    base = server.train(reference, "churn")["model"]
    own = server.train(table, "churn", exclude=exclude, **options)["model"]
    expected = scored(server, base, reference)
    for model, file, fields in ((own, reference, {}), (base, table, options), (own, table, {})):
        np.testing.assert_allclose(scored(server, model, file, **fields), expected, atol=1e-9)


def test_every_saved_form(server, subtests):
    index = pd.read_csv(shared("saved-as/index.tsv"), sep="\t").fillna("original.csv")
    base = server.train(shared("saved-as/original.csv"), "churn")["model"]
    for name, reference, expected, _ in index.itertuples(index=False):
        table = shared(f"saved-as/{name}")
        with subtests.test(name):
            if name in REFUSED:
                problem(server.submit(table, "churn"), 422, REFUSED[name])
                problem(server.upload("/predict/file", table, model=base), 422, REFUSED[name])
            elif expected.startswith("same result"):
                extra = pd.read_csv(table).columns[-1] if name == "extra-column.csv" else ""
                reference = shared(f"saved-as/{reference}")
                check_same(server, table, reference, extra, **OPTIONS.get(name, {}))
            else:
                assert len(scored(server, server.train(table, "churn")["model"], table)) == 60
    missing = server.upload("/predict/file", shared("saved-as/missing-column.csv"), model=base)
    problem(missing, 422, "'city'")


def saved(write):
    write(original(), file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "write",
    [
        lambda table, file: table.to_excel(
            file, engine="xlsxwriter", index=False, startrow=2, startcol=1
        ),
        lambda table, file: table.to_excel(file, engine="odf", index=False),
        lambda table, file: table.to_json(file, orient="records", date_format="iso", indent=2),
        lambda table, file: table.to_json(file, orient="records", date_format="iso", lines=True),
        lambda table, file: file.write(gzip.compress(table.to_csv(index=False).encode())),
        lambda table, file: table.to_csv(file, index=False, sep="\t", encoding="utf-16"),
        lambda table, file: table.to_csv(file, index=False, quoting=1, encoding="utf-8-sig"),
        lambda table, file: file.write(table.to_string(index=False).encode()),
    ],
    ids=["xlsx", "ods", "json", "jsonl", "gzip", "utf-16", "bom", "aligned"],
)
def test_other_formats(server, write):
    check_same(server, saved(write), shared("saved-as/original.csv"))


def test_csv_spectrum():
    files = sorted(shared("csv-spectrum").glob("*.csv"))
    for file in files:
        expected = json.loads(file.with_suffix(".json").read_text())
        preview = read(file, column_types=dict.fromkeys(expected[0], "text")).describe()["preview"]
        assert [{name: cell or "" for name, cell in row.items()} for row in preview] == expected
    assert len(files) == 11


AIR = "CO(GT)", 7674, "r2", 0.886, {"na_values": "-200", "split_by": "none"}


@pytest.mark.parametrize(
    ("file", "target", "rows", "score", "listed", "fields"),
    [
        ("titanic_train.csv", "Survived", 891, "auc", 0.847, {}),
        ("Telco-Customer-Churn.csv", "Churn", 7043, "auc", 0.845, {}),
        ("bank.csv", "y", 4521, "auc", 0.889, {}),
        ("adult.data", "column_15", 32561, "auc", 0.907, {}),
        ("german.data", "column_21", 1000, "auc", 0.791, {}),
        ("penguins_raw.csv", "Species", 344, "accuracy", 0.997, {}),
        ("winequality-red.csv", "quality", 1599, "r2", 0.341, {"task": "regression"}),
        ("auto-mpg.data", "column_1", 398, "r2", 0.813, {}),
        ("ames_train.csv", "SalePrice", 1460, "r2", 0.810, {}),
        ("AirQualityUCI.csv", *AIR),
        ("AirQualityUCI.xlsx", *AIR),
        (
            "Concrete_Data.xls",
            "Concrete compressive strength(MPa, megapascals)",
            1030,
            "r2",
            0.605,
            {},
        ),
        ("ucla_binary.csv", "admit", 400, "auc", 0.5, {}),
        ("ucla_binary_mixed_cr.csv", "admit", 400, "auc", 0.5, {}),
    ],
)
def test_real_tables(server, file, target, rows, score, listed, fields):
    table = shared(f"real/{file}")
    assert "not_converged" not in codes(server.train(table, target, **fields)["findings"])
    ref = server.train(table, target, test_size=0, cv=5, **fields)["model"]
    metrics = server.json("/metrics", model=ref)
    print(file, metrics["cv"][score]["mean"])
    assert metrics["rows"]["train"] == rows
    assert metrics["cv"][score]["mean"] >= listed - 0.02
    assert evaluated(server, ref, table)[score] == pytest.approx(metrics[score])
