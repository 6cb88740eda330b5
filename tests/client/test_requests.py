"""What the client sends, and when it sends it again."""

import re
from contextlib import suppress
from types import SimpleNamespace

import httpx
import pytest

import fitserve
from app.scoring.forms import EvaluateForm, PredictFileForm
from app.tables.options import ReadOptions
from app.training.spec import TrainSpec
from fitserve import options
from tests.support.machine import ROOT

FILE = ROOT / "examples/step.csv"
REPLY = {"id": "1", "status": "succeeded", "model": "m:1", "ref": "m:1", "items": [], "next": None}
FOR_OTHERS = r"^/v2|/invocations$|/ping$|^/models/\{ref\}/metrics$"  # the last is /metrics again


def mocked(*script):
    """A client whose server does as the script says, and then succeeds; and what it was sent."""
    sent, script = [], list(script)

    def answer(request):
        sent.append(request)
        if not script:
            headers = {"Fitserve-Findings": "[]", "Fitserve-Model": "m:1"}
            return httpx.Response(200, json=REPLY, headers=headers)
        if isinstance(step := script.pop(0), Exception):
            raise step
        return step

    return fitserve.Client("http://127.0.0.1", "k", transport=httpx.MockTransport(answer)), sent


def refusal(status, pause="7"):
    headers = {"Content-Type": "application/problem+json", "Retry-After": pause}
    return httpx.Response(
        status, headers=headers, json={"status": status, "code": "c", "detail": ""}
    )


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    monkeypatch.setattr("fitserve.connection.time", SimpleNamespace(sleep=(taken := []).append))
    return taken


def test_every_route_has_a_method(server, tmp_path):
    client, sent = mocked()
    model, job = client.model("m"), client.submit(FILE, "y")
    plain = "card metrics coefficients effects diagnostics history thresholds drift retrain delete"
    calls = [
        *((getattr(model, name),) for name in plain.split()),
        *((x, FILE) for x in (model.evaluate, model.drift, client.upload)),
        *((x, "1") for x in (client.job, client.dataset, client.reread, client.delete_dataset)),
        *((x, tmp_path / "saved") for x in (model.download, model.export_onnx)),
        *((x,) for x in (client.health, client.ready, client.prometheus, job.cancel)),
        (model.export_sql,),
        (model.plot, "roc"),
        (model.with_threshold, 0.3),
        (model.add_outcomes, [1], [2]),
        (model.predict_rows, [[1]]),
        (model.predict_file, FILE, tmp_path / "scored"),
        (client.submit_stored, "1", "y"),
        (client.compare, "a", "b"),
        (client.set_alias, "m:prod", 1),
        (client.delete_alias, "m:prod"),
        *((list, x) for x in (client.models(), client.jobs(), client.datasets())),
        (list, client.alias_history("m:prod")),
    ]
    for method, *arguments in calls:
        method(*arguments)
    with suppress(fitserve.Unreachable):
        list(job.events())
    asked = "\n".join(f"{request.method} {request.url.path}" for request in sent)
    routes = [
        f"{method.upper()} {path}"
        for path, methods in server.json("/openapi.json")["paths"].items()
        for method in methods
        if not re.search(FOR_OTHERS, path)
    ]
    assert len(routes) > 30
    patterns = {route: re.sub(r"\{\w+\}", r"[^/\\n]+", f"(?m)^{route}$") for route in routes}
    assert [route for route in routes if not re.search(patterns[route], asked)] == []


def test_the_keywords_are_the_servers_fields():
    reading = ReadOptions.model_fields.keys()
    assert options.ReadOptions.__optional_keys__ == reading
    assert options.TrainOptions.__optional_keys__ | {"target"} == {
        *reading,
        *TrainSpec.model_fields,
    }
    assert options.EvaluateOptions.__optional_keys__ == EvaluateForm.model_fields.keys()
    predicting = options.PredictOptions.__optional_keys__ | {"model", "format"}
    assert predicting == PredictFileForm.model_fields.keys()


def test_a_job_is_sent_again_whole_under_one_key(pauses):
    client, sent = mocked(refusal(429), httpx.ReadError("lost"), refusal(503, "2"))
    assert client.train(FILE, "y").ref == "m:1"
    assert len(sent) == 4 and all(FILE.read_bytes() in request.content for request in sent)
    assert 7 <= pauses[0] < 9 and 2 <= pauses[2] < 3
    client.train(FILE, "y")
    keys = [request.headers["Idempotency-Key"] for request in sent]
    assert len(set(keys[:4])) == 1 and keys[4] != keys[0]


@pytest.mark.parametrize(
    ("call", "repeats"),
    [
        (lambda client: client.model("m").card(), {"unsent", "busy", "down", "lost", "proxy"}),
        (lambda client: client.model("m").predict_rows([[1]]), {"unsent", "busy", "down"}),
        (lambda client: client.model("m").with_threshold(0.3), {"unsent", "busy"}),
        (lambda client: client.upload(FILE), {"unsent", "busy"}),
        (lambda client: client.set_alias("m:prod", 1), {"unsent", "busy"}),
    ],
)
def test_only_what_is_safe_is_repeated(call, repeats):
    failures = {
        "unsent": (httpx.ConnectError("refused"), fitserve.Unreachable),
        "lost": (httpx.ReadError("lost"), fitserve.Unreachable),
        "busy": (refusal(429), fitserve.Busy),
        "busy for long": (refusal(429, "3600"), fitserve.Busy),
        "down": (refusal(503), fitserve.Unavailable),
        "proxy": (httpx.Response(504, text="<html>"), fitserve.Unavailable),
        "wrong": (refusal(409), fitserve.Conflict),
    }
    for name, (failure, error) in failures.items():
        client, sent = mocked(*[failure] * 9)
        with pytest.raises(error):
            call(client)
        assert len(sent) == (4 if name in repeats else 1), name


def test_a_listing_follows_its_pages():
    pages = {"items": [1], "next": "c"}, {"items": [2], "next": None}
    client, sent = mocked(*(httpx.Response(200, json=page) for page in pages))
    assert list(client.models("m")) == [1, 2]
    assert dict(sent[1].url.params) == {"name": "m", "cursor": "c"}


@pytest.mark.parametrize("ref", ["m/aliases/prod", "..", ""])
def test_a_name_leads_to_no_other_route(ref):
    with pytest.raises(fitserve.Invalid):
        mocked()[0].model(ref).delete()
