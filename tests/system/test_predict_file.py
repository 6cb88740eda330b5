"""POST /predict/file, and the stored spellings at prediction time."""

import csv
import gzip
import io
import json
import resource
import threading
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import psutil
import pytest

from tests.support.scoring import evaluated
from tests.support.server import Server, problem
from tests.support.tables import churn_frame, workbook, zipped


def score(server, model, table, **fields):
    reply = server.upload("/predict/file", table, model=model, **fields)
    assert reply.status_code == 200, reply.text
    return list(csv.DictReader(io.StringIO(reply.text, newline="")))


def test_skipping_never_hides_that_the_dates_have_another_order(server):
    table = "on,y\n" + "".join(f"{day:02}/03/2024,{day}.5\n" for day in range(1, 29))
    ref, swapped = server.train(table, model_type="linear")["model"], "on\n03/02/2024\n03/14/2024\n"
    for on_error in ({}, {"on_error": "skip"}):
        reply = server.upload("/predict/file", swapped, model=ref, **on_error)
        assert problem(reply, 422, "day first, 31/01/2024. It is a date in") == "invalid_value"
    rows = score(server, ref, swapped, on_error="skip", date_order="dmy")
    assert [bool(row["prediction"]) for row in rows] == [True, False]

    joined = "on\n" + "25/03/2024\n" * 9 + "03/02/2024\n03/14/2024\n"
    problem(server.upload("/predict/file", joined, model=ref, on_error="skip"), 422, "line 12")
    rows = score(server, ref, "on\n01/02/24\n01/99/24\n31/02/24\n", on_error="skip")
    assert [bool(row["prediction"]) for row in rows] == [True, False, False]
    rows = score(server, ref, "on\n01/02/24\n2024-01-03T10:00+25:00\n", on_error="skip")
    assert [bool(row["prediction"]) for row in rows] == [True, False]


def test_a_model_with_the_year_first_skips_what_is_no_date(server):
    table = "on,y\n" + "".join(f"23/03/{day:02},{day}.5\n" for day in range(1, 29))
    ref = server.train(table, model_type="linear", date_order="ymd")["model"]
    rows = score(server, ref, "on\n23/01/05\n23/02/20\nsoon\n", on_error="skip")
    assert [bool(row["prediction"]) for row in rows] == [True, True, False]


def test_rows_come_back_in_order_with_the_answers_of_predict(server, churn):
    table = churn_frame(50).assign(note="007", prediction="mine").rename(columns={"age": " AGE"})
    table.loc[3, ["plan", "spend"]] = "green", np.nan
    rows = score(server, churn, table, threshold=0.3)
    answer = server.predict(churn, json.loads(table.to_json(orient="records")), threshold=0.3)
    assert list(rows[0]) == [
        *("AGE", "plan", "spend", "churn", "note", "prediction_2"),
        *("prediction", "probability_no", "probability_yes", "warnings"),
    ]
    assert [row["prediction"] for row in rows] == answer["predictions"]
    assert [float(row["probability_yes"]) for row in rows] == pytest.approx(
        [p for _, p in answer["probabilities"]]
    )
    assert {row["note"] for row in rows} == {"007"}
    assert [row["warnings"] for row in rows[2:4]] == ["", "imputed: spend; unseen_category: plan"]


def test_warnings_are_counted_by_column(server, churn):
    table = churn_frame(50).assign(plan="P")
    table.loc[:2, "spend"] = table.loc[7, "age"] = np.nan
    reply = server.upload("/predict/file", table, model=churn)
    assert {x["code"]: x["message"] for x in json.loads(reply.headers["Fitserve-Findings"])} == {
        "imputed": "Missing, and filled in: 3 cells of 'spend', 1 cell of 'age'.",
        "unseen_category": "Never seen in training: 50 cells of 'plan'.",
    }


def test_parquet_keeps_types(server, churn):
    given = pl.DataFrame({"age": [30], "plan": ["pro"], "spend": [1.5], "tags": [[1, 2]]})
    given.write_parquet(file := io.BytesIO())
    reply = server.upload("/predict/file", file.getvalue(), model=churn, format="parquet")
    assert pl.read_parquet(reply.content)[:, :4].equals(given)
    accept = {"Accept": "application/vnd.apache.parquet"}
    reply = server.upload(
        "/predict/file", "age;plan;spend\n30;=1;1,5\n\n", model=churn, headers=accept
    )
    assert pl.read_parquet(reply.content).row(0)[:3] == (30, "=1", 1.5)
    assert (
        json.loads(reply.headers["Fitserve-Findings"])[0]["message"]
        == "Dropped 1 blank row, on line 3."
    )
    assert reply.headers["Fitserve-Model"] == churn


def test_formulas_stay_text(server):
    ref = server.train(churn_frame().replace({"yes": "=YES()"}), "churn", threshold=0)["model"]
    notes = ["=1+1", "@x", "+cmd|x", "-2+3", " =A1", "-3.5", "+1e-3", "-3,5 €", "a=b"]
    rows = score(server, ref, churn_frame(len(notes)).assign(**{"=name": notes}))
    assert [row["'=name"] for row in rows] == [f"'{note}" for note in notes[:5]] + notes[5:]
    assert rows[0]["prediction"] == "'=YES()"
    wide = pd.DataFrame({f"note{i}": np.roll(["a", "-1", "=A1"] * 400, i) for i in range(40)})
    scored = pd.DataFrame(score(server, ref, churn_frame(1200).join(wide)))
    assert scored[wide.columns].equals(wide.replace("=A1", "'=A1"))


def test_a_late_bad_row_fails_the_whole_request(server, churn):
    table = "age,plan,spend\n" + "30,pro,1.5\n" * 900_000 + "thirty,pro,1\n"
    problem(
        server.upload("/predict/file", table, model=churn), 422, "'age'", "line 900002", "'thirty'"
    )


def test_stored_spellings_rule_a_small_batch(server):
    days = pd.date_range("2024-01-01", periods=60, freq="5D")
    amounts, codes = np.arange(60) * 100.5, ["01", "02", "10"] * 20
    table = pd.DataFrame({"on": days.strftime("%d/%m/%Y"), "sum": amounts, "code": codes})
    table = table.assign(y=amounts + days.month * 50).sample(frac=1, random_state=0)
    ref = server.train(table.to_csv(sep=";", decimal=",", index=False), na_values="-1")["model"]
    clean = server.predict(ref, [["2024-02-01", 1234, "10"], ["2024-02-01", None, "10"]])
    spelled = [{"ON": "01/02/2024", "sum ": "1.234,0", "code": 10}, ["1 Feb 2024", -1.0, "10"]]
    assert server.predict(ref, spelled) == clean
    either = {"model": ref, "rows": [["2024-02-01", "1.234", "10"]]}
    problem(server.post("/predict", json=either), 422, "'sum'", "thousands mark")
    for cell in ("1.234", '"1,234"'):
        text = f"on,sum,code\n01/02/2024,{cell},10\n"
        problem(server.upload("/predict/file", text, model=ref), 422, "decimal")
    rows = score(server, ref, "on;sum;code\n01/02/2024;1.234;10\n01/02/2024;-1;10\n")
    assert [float(row["prediction"]) for row in rows] == pytest.approx(clean["predictions"])
    problem(
        server.upload("/predict/file", "on,sum,code\n02/13/2024,1,10\n", model=ref),
        422,
        "date_order",
    )
    terms = {each["term"] for each in server.json(f"/models/{ref}/coefficients")["terms"]}
    assert {"on", "on.month=March", "on.weekday=Monday", "code=01"} <= terms


def test_one_column_needs_no_delimiter(server):
    ref = server.train(churn_frame().replace("pro", "New York, NY"), "churn", features="plan")[
        "model"
    ]
    rows = score(server, ref, "plan\nNew York, NY\nNew York, NY\n")
    assert [(row["plan"], row["warnings"]) for row in rows] == [("New York, NY", "")] * 2


def test_unnamed_columns_cannot_shift(server):
    table = churn_frame()[["churn", "age", "spend"]].assign(extra=1)
    ref = server.train(table.to_csv(index=False, header=False), "column_1", exclude="column_4")[
        "model"
    ]
    problem(server.upload("/predict/file", "30,1.5,1\n", model=ref), 422, "column_names")
    named = score(server, ref, "30,1.5\n", column_names="column_2,column_3")
    assert named[0]["probability_no"] == score(server, ref, "?,30,1.5,1\n")[0]["probability_no"]


def peak_memory(server, work):
    """The most that any of the server's processes held during the work."""
    root, peak, done = psutil.Process(server.process.pid), [0], threading.Event()

    def watch():
        while not done.wait(0.02):
            peak.extend(each.memory_info().rss for each in [root, *root.children()])

    (watcher := threading.Thread(target=watch)).start()
    try:
        work()
    finally:
        done.set()
        watcher.join()
    return max(peak)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux to cap memory")
def test_memory_stays_bounded_under_a_cap(tmp_path):
    with Server(tmp_path, max_unpacked_mb=200) as server:
        ref = server.train(churn_frame(), "churn")["model"]
        score(server, ref, churn_frame(5))
        for process in [server.process, *server.workers()]:
            resource.prlimit(process.pid, resource.RLIMIT_DATA, (2**31, 2**31))
        for bomb in (
            gzip.compress(b"1,2\n" * 2**22) * 500,
            zipped("xl/worksheets/sheet1.xml", b" " * 2**28),
            workbook(a={"A1": ["x"], "XFD1048576": [1]}),
        ):
            problem(server.upload("/datasets", bomb), 413, "FITSERVE_MAX_UNPACKED_MB")
        header, body = (
            churn_frame(1000)
            .assign(note="a few words")
            .to_csv(index=False)
            .encode()
            .split(b"\n", 1)
        )

        def scoring(thousands, format):
            reply = server.upload(
                "/predict/file", header + b"\n" + body * thousands, model=ref, format=format
            )
            read = pl.scan_csv if format == "csv" else pl.scan_parquet
            assert read(reply.content).select(pl.len()).collect().item() == 1000 * thousands

        for format in ("csv", "parquet"):
            small, large = (peak_memory(server, partial(scoring, n, format)) for n in (500, 5000))
            print(format, small / 2**20, large / 2**20)
            assert large < 1.35 * small


def test_one_slip_rescales_no_column(server, churn):
    table = 'age,plan,spend\n30,pro,"1,200"\n'
    assert score(server, churn, table)[0]["prediction"] == "yes"
    for slip in ('32,pro,"12,00"\n', '"30,5",pro,1\n'):
        problem(server.upload("/predict/file", table + slip, model=churn), 422, "Set decimal")


def test_a_bare_number_is_no_percentage(server):
    table = churn_frame().assign(age=lambda t: t.age.astype(str) + "%")
    ref = server.train(table, "churn", features="age")["model"]
    assert server.predict(ref, [["12%"]]) == server.predict(ref, [[0.12]])
    problem(server.post("/predict", json={"model": ref, "rows": [[12]]}), 422, "0.12")
    problem(server.upload("/predict/file", "age\n12\n", model=ref), 422, "0.12")


def test_the_training_file_can_be_evaluated(server):
    table = (
        churn_frame().replace({"yes": "1,0", "no": "0,0"}).to_csv(sep=";", decimal=",", index=False)
    )
    job = server.train(table + "30;pro;1;-\n", "churn", test_size=0)
    found = evaluated(server, job["model"], table + "30;pro;1;-\n")
    assert found["auc"] == job["summary"]["auc"]


def test_commas_are_found_behind_quotes_and_doubted_among_semicolons(server):
    line = pd.DataFrame({"x": np.arange(30) / 4, "z": np.arange(30) % 3, "y": np.arange(30) / 2})
    ref = server.train(line, target="y", model_type="linear", test_size=0)["model"]
    for text in ("x,z\n1.5,1\n", 'x,z\n"1,5",1\n', "x;z\n1,5;1\n"):
        reply = server.upload("/predict/file", text, model=ref)
        assert float(reply.text.splitlines()[1].split(",")[-2]) == pytest.approx(3)
    for text in ("x;z\n1,500;1\n", "x;z\n950;1\n1.500;1\n"):
        problem(server.upload("/predict/file", text, model=ref), 422, "Set decimal")
    rows = score(server, ref, "x;z\n1.500;1\n2.5;1\n")
    assert [float(row["prediction"]) for row in rows] == pytest.approx([3, 5])
