"""The routes around training: forms, jobs, datasets, models and the OpenAPI document."""

import re

import pytest

from tests.support.server import problem
from tests.support.tables import churn_frame


def test_a_job_can_be_followed_to_its_model(server):
    reply = server.submit(churn_frame(), "churn", wait="", name="", filename="../../My data.csv")
    assert (reply.status_code, reply.json()["model"]) == (202, None)
    job = server.json(reply.headers["Location"], wait=60)
    assert (job["status"], job["progress"], job["error"]) == ("succeeded", 1, None)
    assert re.fullmatch(r"My-data-\w{6}:1", job["model"])
    assert server.json(f"/datasets/{job['dataset_id']}")["filename"] == "My data.csv"
    problem(server.post(f"/jobs/{job['id']}/cancel"), 409, "succeeded")


@pytest.mark.parametrize(
    ("fields", "mention"),
    [
        ({"name": "../x"}, "'name'"),
        ({"test_sise": 0.3}, "Did you mean 'test_size'"),
        ({"test_size": 1}, "'test_size'"),
        ({"model_type": "logistc"}, "Did you mean 'logistic'"),
        ({"hyperparameters": "{C: 1}"}, "valid JSON"),
        ({"hyperparameters": '{"c": 1}'}, "Did you mean 'C'"),
        ({"hyperparameters": '{"C": NaN}'}, "NaN"),
        ({"target": ""}, "'target' is required"),
        ({"target": "chrun"}, "Did you mean 'churn'"),
        ({"wait": 301}, "'wait'"),
    ],
)
def test_bad_forms_leave_nothing_behind(server, fields, mention):
    before = server.files("datasets")
    problem(server.submit(churn_frame(), **{"target": "churn"} | fields), 422, mention)
    assert server.files("datasets") == before


def test_bodies_that_are_no_form(server):
    whole = server.client.build_request(
        "POST", "/datasets", files={"file": ("t", b"a,b\n1,2\n3,4\n")}
    )
    headers, before = {"content-type": whole.headers["content-type"]}, server.files("datasets")
    problem(server.post("/datasets", content=whole.read()[:-44], headers=headers), 422, "cut short")
    problem(server.post("/datasets", content=b"nonsense", headers=headers), 422, "form")
    problem(server.post("/datasets", files=[("file", b"1"), ("file", b"2")]), 422, "one table")
    problem(server.upload("/datasets", "a,b", na_values="x" * 2**22), 413)
    assert server.files("datasets") == before
    problem(server.post("/train", json={"target": "y"}), 422, "'file'")
    problem(
        server.post("/train", content="x", headers={"content-type": "multipart/form-data"}), 422
    )


@pytest.mark.parametrize("features", ["age, plan", '["age", "plan"]', ["age", "plan"]])
def test_list_fields(server, features):
    card = server.json(
        f"/models/{server.train(churn_frame(), 'churn', features=features)['model']}"
    )
    assert [feature["name"] for feature in card["features"]] == ["age", "plan"]


def test_versions(server):
    table = churn_frame()
    first = server.train(table, "churn", name="versions", positive_class="no")
    assert server.predict("versions", [])["model"] == "versions:1"
    second = server.train(table, "churn", name="versions")
    assert (second["model"], second["summary"]["positive_class"]) == ("versions:2", "no")
    assert server.predict("versions", [])["model"] == "versions:2"
    problem(server.delete("/models/versions"), 422, "versions:2")
    files = len(server.files("models"))
    assert server.delete("/models/versions:2").status_code == 204
    assert len(server.files("models")) == files - 1
    problem(server.get(f"/datasets/{second['dataset_id']}"), 404)
    problem(server.post("/predict", json={"model": "versions:2", "rows": []}), 404)
    assert server.predict("versions", [])["model"] == first["model"]
    assert server.train(table, "churn", name="versions")["model"] == "versions:3"
    page = server.json("/models", name="versions", limit=1)
    last = server.json("/models", name="versions", limit=1, cursor=page["next"])
    assert [each["ref"] for each in page["items"] + last["items"]] == ["versions:3", "versions:1"]
    assert last["next"] is None


def test_a_dataset_serves_many_jobs(server):
    reply = server.upload("/datasets", churn_frame(50))
    dataset = reply.json()
    assert (reply.status_code, dataset["rows"]) == (201, 50)
    assert [c["type"] for c in dataset["columns"]] == ["number", "category", "number", "category"]
    assert dataset["preview"] == churn_frame(50)[:20].to_dict("records")
    assert server.json("/datasets", limit=1)["items"][0]["id"] == dataset["id"]
    asked = {"dataset_id": dataset["id"], "target": "churn", "wait": 60}
    problem(server.post("/jobs", json=asked | {"target": "none"}), 422, "'none'")
    problem(server.post("/jobs", json=asked | {"header": True}), 422, "'header'")
    ref = server.post("/jobs", json=asked).json()["model"]
    assert server.delete(f"/datasets/{dataset['id']}").status_code == 204
    problem(server.post("/jobs", json=asked), 404, dataset["id"])
    assert server.predict(ref, [[30, "pro", 50]])["model"] == ref


def test_a_dataset_is_read_again_without_an_upload(server):
    table = "x,y\n" + "".join(f"{i % 7},{2 * i}\n" for i in range(1, 30))
    first = server.upload("/datasets", table, na_values="1").json()
    path = f"/datasets/{first['id']}"
    reply = server.post(f"{path}/reread", json={"column_types": {"x": "category"}})
    again = reply.json()
    assert (reply.status_code, again["options"]) == (201, {"column_types": {"x": "category"}})
    sent = server.upload("/datasets", table, column_types='{"x": "category"}').json()
    assert again | {key: sent[key] for key in ("id", "created_at")} == sent
    assert server.json(path) == first

    files = server.files("datasets")
    problem(server.post(f"{path}/reread", json={"column_types": {"z": "date"}}), 422, "'z'")
    problem(server.post(f"{path}/reread", json={"na_value": ["1"]}), 422, "na_values")
    assert server.files("datasets") == files
    server.delete(path)
    problem(server.post(f"{path}/reread", json={}), 404)
    asked = {"dataset_id": again["id"], "target": "y", "model_type": "linear", "wait": 60}
    card = server.json(f"/models/{server.post('/jobs', json=asked).json()['model']}")
    assert card["features"][0]["type"] == "category"


def test_an_unreadable_dataset_is_not_kept(server):
    before = server.files("datasets")
    problem(server.upload("/datasets", "a,b\n"), 422, "no data rows")
    assert server.files("datasets") == before


@pytest.mark.parametrize("path", ["/jobs/x", "/datasets/%00", "/models/x:99999999999", "/nothing"])
def test_unknown_things(server, path):
    problem(server.get(path), 404)


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: data.replace(b"age", b"ago")]
)
def test_a_damaged_model_is_never_loaded(server, churn, damage):
    before = set(server.files("models"))
    ref = server.train(churn_frame(), "churn")["model"]
    (file,) = set(server.files("models")) - before
    file.write_bytes(damage(file.read_bytes()))
    reply = server.post("/predict", json={"model": ref, "rows": []})
    assert problem(reply, 500, "not as it was saved") == "damaged_model"
    problem(server.get(f"/models/{ref}/artifact"), 500)
    assert server.predict(churn, [])["model"] == churn
    assert server.delete(f"/models/{ref}").status_code == 204


def test_the_docs_work_offline(server):
    page = server.get("/docs").text
    links = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert links
    assert all(link.startswith("/") and server.get(link).is_success for link in links)
    document = server.json("/openapi.json")
    schemas = document["components"]["schemas"]
    assert set(re.findall(r"#/components/schemas/(\w+)", str(document))) <= set(schemas)
    for schema in (each for each in schemas.values() if "x-model-type" in each):
        assert all(field.get("description") for field in schema["properties"].values())
