"""The Open Inference Protocol and MLflow's format give the answers of /predict."""

import json

import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.support.server import problem
from tests.support.tables import churn_frame, classes_frame

TABLE = churn_frame(6).drop(columns="churn")
KEY = {"Authorization": "Bearer predict-key"}  # `infer` writes to its headers, so it gets a copy


@pytest.fixture
def client(server):
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as client:
        yield client


def tensor(name, values, **options):
    given = triton.InferInput(name, list(values.shape), np_to_triton_dtype(values.dtype))
    return given.set_data_from_numpy(values, **options)


@pytest.mark.parametrize("shape", [(-1,), (-1, 1)])
def test_triton_s_client_with_its_defaults(server, client, churn, shape):
    table = TABLE.assign(spend=[np.nan, *TABLE.spend[1:]])
    expected = server.predict(churn, table.replace(np.nan, None).to_dict("records"), threshold=0.3)
    inputs = [tensor(name, table[name].to_numpy().reshape(shape)) for name in table]
    name, version = churn.split(":")
    for asked in ("", version):
        result = client.infer(
            name, inputs, asked, headers={**KEY}, parameters={"threshold": 0.3}, request_id="7"
        )
        np.testing.assert_allclose(result.as_numpy("predict_proba"), expected["probabilities"])
        assert [label.decode() for label in result.as_numpy("predict")] == expected["predictions"]
    reply = result.get_response()
    assert (reply["id"], reply["model_version"]) == ("7", version)
    assert json.loads(reply["parameters"]["warnings"]) == expected["warnings"]


@pytest.mark.parametrize("rows", [1, 40_000])
@pytest.mark.parametrize("binary", [True, False])
def test_one_matrix(server, client, rows, binary):
    ref = server.train(classes_frame(classes=3), task="classification")["model"]
    x = classes_frame(rows).drop(columns="y").to_numpy(np.float32)
    outputs = [triton.InferRequestedOutput("predict", binary_data=binary)]
    result = client.infer(
        ref, [tensor("input-0", x, binary_data=binary)], outputs=outputs, headers={**KEY}
    )
    assert result.as_numpy("predict").tolist() == server.predict(ref, x.tolist())["predictions"]
    assert result.as_numpy("predict_proba") is None


def test_metadata_and_health(server, client, churn):
    name = churn.split(":")[0]
    assert client.is_server_live() and client.is_server_ready()
    assert client.is_model_ready(name, "1", KEY) and not client.is_model_ready(
        "nobody", headers=KEY
    )
    assert client.get_server_metadata(KEY)["extensions"] == ["binary_tensor_data"]
    found = client.get_model_metadata(name, headers=KEY)
    assert [(each["name"], each["datatype"]) for each in found["inputs"]] == [
        ("age", "FP64"),
        ("plan", "BYTES"),
        ("spend", "FP64"),
    ]
    assert (found["versions"], found["outputs"][1]["shape"]) == (["1"], [-1, 2])
    with pytest.raises(InferenceServerException, match="fitserve key"):
        client.get_model_metadata(name)


def test_a_body_as_mlserver_s_pandas_codec_writes_it(server, churn):
    """benchmarks/mlserver_check.py does this with the real codec."""
    kinds = {"age": "INT64", "plan": "BYTES", "spend": "FP64"}
    inputs = [
        {"name": n, "shape": [6, 1], "datatype": kinds[n], "data": TABLE[n].tolist()} for n in TABLE
    ]
    inputs[1]["parameters"] = {"content_type": "str", "headers": None}
    body = {"id": None, "parameters": {"content_type": "pd"}, "inputs": inputs, "outputs": None}
    outputs = server.post(f"/v2/models/{churn}/infer", json=body).json()["outputs"]
    expected = server.predict(churn, TABLE.to_dict("records"))
    assert outputs[0]["data"] == expected["predictions"]
    assert outputs[1]["data"] == pytest.approx(np.ravel(expected["probabilities"]))


@pytest.mark.parametrize(
    ("given", "mention"),
    [
        ({"shape": [1, 2], "data": [1, 2]}, "takes [N, 3]"),
        ({"shape": [2, 3], "data": [1, 2, 3]}, "shape"),
        ({"shape": [2, 3], "data": [[1, 2], [3, 4, 5, 6]]}, "shape"),
        ({"shape": [1, 3], "data": ["x", "pro", 1]}, "'age'"),
        ({"shape": [1, 3], "parameters": {"binary_data_size": 24}}, "shape"),
        ({"shape": [1], "data": [1], "name": "age"}, "'plan'"),
        ({"shape": [1], "data": [1], "datatype": "FP8"}, "datatypes"),
        ({"shape": [3], "data": [1, 2, 3]}, "takes [N, 3]"),
        ({"data": [1]}, "shape"),
    ],
)
def test_errors_have_the_protocol_s_shape(server, churn, given, mention):
    reply = server.post(
        f"/v2/models/{churn}/infer", json={"inputs": [{"name": "x", "datatype": "FP64"} | given]}
    )
    assert (reply.status_code, list(reply.json())) == (400, ["error"])
    assert mention in reply.json()["error"]
    assert list(server.get("/v2/nothing").json()) == ["error"]


@pytest.mark.parametrize(("name", "mention"), [("predict_proba", "once"), ("odds", "'odds'")])
def test_each_output_is_known_and_asked_for_once(server, churn, name, mention):
    given = {"name": "x", "shape": [1, 3], "datatype": "BYTES", "data": [30, "pro", 1]}
    body = {"inputs": [given], "outputs": [{"name": name}] * 2}
    reply = server.post(f"/v2/models/{churn}/infer", json=body)
    assert reply.status_code == 400 and mention in reply.json()["error"]


def test_mlflow_s_layouts(server, churn):
    table, path = TABLE.assign(spend=[np.nan, *TABLE.spend[1:]]), f"/models/{churn}/invocations"
    expected = server.predict(churn, table.replace(np.nan, None).to_dict("records"), threshold=0.3)
    for layout in (
        {"dataframe_split": table.iloc[:, ::-1].to_dict("split")},
        {"dataframe_records": table.to_dict("records")},
        {"instances": table.to_numpy().tolist()},
        {"inputs": table.to_dict("list")},
        {"inputs": table.to_numpy().tolist()},
    ):
        found = server.post(
            path, content=json.dumps(layout | {"params": {"threshold": 0.3}})
        ).json()
        assert (found["predictions"], found["warnings"]) == (
            expected["predictions"],
            expected["warnings"],
        )
        np.testing.assert_allclose(found["probabilities"], expected["probabilities"])
    found = server.post(
        path, content=table.to_csv(index=False), headers={"Content-Type": "text/csv"}
    ).json()
    np.testing.assert_allclose(found["probabilities"], expected["probabilities"])
    problem(server.post(path, json={}), 422, "exactly one")
    problem(
        server.post(path, json={"dataframe_split": {"columns": ["a"], "data": [[1, 2]]}}),
        422,
        "Row 0",
    )
    problem(server.post(path, json={"inputs": [], "params": {"treshold": 1}}), 422, "treshold")


def test_every_csv_row_gets_an_answer(server, churn):
    body = "age,plan,spend\n,,\n1,pro,1\n1,pro,1\n1,pro,1\n\n3,Total,3\n"
    reply = server.post(
        f"/models/{churn}/invocations", content=body, headers={"Content-Type": "text/csv"}
    )
    assert len(reply.json()["predictions"]) == 5


@pytest.mark.parametrize("packing", ["gzip", "deflate"])
def test_triton_s_compression_and_classification(server, client, churn, packing):
    inputs = [tensor(name, TABLE[name].to_numpy()) for name in TABLE]
    result = client.infer(churn, inputs, headers={**KEY}, request_compression_algorithm=packing)
    expected = server.predict(churn, TABLE.to_dict("records"))["probabilities"]
    np.testing.assert_allclose(result.as_numpy("predict_proba"), expected)
    top = triton.InferRequestedOutput("predict_proba", class_count=1)
    with pytest.raises(InferenceServerException, match=r"400.*classification"):
        client.infer(churn, inputs, outputs=[top], headers={**KEY})


def test_mlflow_s_probe_tables_and_tensors(server, churn):
    assert server.get(f"/models/{churn}/ping", headers=KEY).is_success
    problem(server.get("/models/none/ping"), 404)
    expected = server.predict(churn, TABLE.to_dict("records"))["probabilities"]
    unnamed, parquet = TABLE.set_axis(range(3), axis=1), "application/vnd.apache.parquet"
    for kind, body in (
        (parquet, TABLE.to_parquet()),
        (parquet, unnamed.to_parquet()),
        ("text/csv", unnamed.to_csv(index=False)),
        ("", json.dumps({"dataframe_split": unnamed.to_dict("split")})),
        ("", json.dumps({"dataframe_records": unnamed.to_dict("records")})),
        ("", json.dumps({"inputs": unnamed.to_dict("list")})),
        ("", json.dumps({"inputs": {name: TABLE[[name]].to_numpy().tolist() for name in TABLE}})),
    ):
        headers = {"Content-Type": kind or "application/json"}
        reply = server.post(f"/models/{churn}/invocations", content=body, headers=headers)
        assert reply.is_success, (body, reply.text)
        np.testing.assert_allclose(reply.json()["probabilities"], expected)


def test_a_level_that_is_spelled_with_nan_stays_itself(server):
    table = churn_frame().replace({"pro": "NaN bread"})
    ref, rows = server.train(table, "churn")["model"], [[30, "NaN bread", 1], [np.nan, "team", 1]]
    reply = server.post(f"/models/{ref}/invocations", content=json.dumps({"inputs": rows}))
    assert reply.json() == server.predict(ref, [rows[0], [None, "team", 1]])


@pytest.mark.parametrize("bad", [np.inf, 1e200])
def test_a_binary_matrix_is_checked_as_any_other_rows_are(server, client, bad):
    ref = server.train(classes_frame())["model"]
    x = np.array([[1, np.nan, 2, 3], [1, 2, 3, 4]])
    found = client.infer(ref, [tensor("x", x)], headers={**KEY}).as_numpy("predict_proba")
    assert found.tolist() == server.predict(ref, [[1, None, 2, 3], [1, 2, 3, 4]])["probabilities"]
    x[1, 2] = bad
    with pytest.raises(InferenceServerException, match="Row 1, column 'x2'"):
        client.infer(ref, [tensor("x", x)], headers={**KEY})
    reply = server.post(
        f"/v2/models/{ref}/infer", headers={"Inference-Header-Content-Length": "-1"}
    )
    assert reply.status_code == 400 and "Inference-Header-Content-Length" in reply.json()["error"]


def test_a_threshold_of_nan_is_refused(server, churn):
    body = '{"inputs": [[30, "pro", 1]], "params": {"threshold": NaN}}'
    problem(server.post(f"/models/{churn}/invocations", content=body), 422, "params")
