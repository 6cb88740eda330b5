"""The page and Swagger UI, in real Chromium."""

import json
import os
import re
import subprocess

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.machine import program, until
from tests.support.server import KEY, Server, slow_job
from tests.support.tables import as_bytes, churn_frame

MARKUP = "<img src=x onerror=alert(1)>"
PHONE = {"width": 360, "height": 640}
QUIET = [
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def page(browser):
    """Fails the test on a console error or an outside request. Refusals are the page's to show."""
    page = browser.new_page(permissions=["clipboard-read", "clipboard-write"])
    page.on("dialog", lambda dialog: dialog.accept())
    page.errors = []
    page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    outside = re.compile(r"^https?://(?!127\.0\.0\.1:)")
    page.route(outside, lambda route: (page.errors.append(route.request.url), route.abort()))
    yield page
    page.close()
    assert [each for each in page.errors if not re.search("status of 4", each)] == []


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    with Server(folder, "--no-auth", root_path="/under") as server:
        yield server


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def field(page, name):
    return page.locator(f"[name={name}]:visible")


def unfold(page, *summaries):
    for summary in summaries:
        page.get_by_text(summary, exact=True).locator("visible=true").click()


def visit(page, server, view=""):
    page.goto(f"{server.url}/under/#/{view}")


def tab(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def drop(page, table, name="a.csv"):
    script = "([t, n]) => { const d = new DataTransfer(); d.items.add(new File([t], n)); return d }"
    files = page.evaluate_handle(script, [as_bytes(table).decode(), name])
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": files})


def choose(page, table, name="a.csv", model_type=None):
    drop(page, table, name)
    expect(page.get_by_role("heading", name=name)).to_be_visible()
    if model_type:
        unfold(page, "Model and settings")
        page.get_by_label("Model type").select_option(model_type)


def trained(page, server):
    """The card of the model that the page arrives at."""
    expect(page.locator("h1")).to_have_text(re.compile(r"^\S+:\d+$"))
    return server.json(f"/models/{page.locator('h1').inner_text()}")


def give_file(page, label, table):
    file = {"name": "new.csv", "mimeType": "text/csv", "buffer": as_bytes(table)}
    page.get_by_label(label).set_input_files(file)


def hold(page, pattern):
    """Keeps these requests waiting, as a busy server would. Gives the list of them."""
    held = []
    page.route(re.compile(pattern), lambda route: held.append(route))
    return held


def first_of(page, held):
    until(lambda: page.wait_for_timeout(10) or held)
    return held[0]


def expect_blamed(page, name, words):
    expect(field(page, name)).to_be_focused()
    error = page.locator(f"label:has([name={name}]) .error")
    expect(error).to_contain_text(words)
    expect(error).to_be_in_viewport()


def fits_a_phone(page):
    page.set_viewport_size(PHONE)
    return page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def start_slow_job(server):
    """It takes the only worker."""
    path = f"/jobs/{server.submit(**slow_job()).json()['id']}"
    until(lambda: server.json(path)["stage"] == "fitting")
    return path


def line_frame(rows=120):
    x = np.random.default_rng(0).uniform(1, 2, rows).round(3)
    return pd.DataFrame({"x": x, "floor": np.arange(rows) % 2, "y": (3 * x + np.sin(99 * x) / 9)})


def test_from_a_dropped_file_to_a_prediction(page, local, tmp_path):
    page.goto(f"{local.url}/under")
    page.get_by_role("link", name="Models").click()
    expect(page.get_by_text("No models yet")).to_be_visible()
    page.get_by_role("link", name="Train a model").click()
    table = churn_frame().rename(columns={"spend": MARKUP})
    table.insert(0, "floor", [1, 2] * 200)
    drop(page, table.to_csv(index=False))
    with page.expect_response(lambda reply: reply.request.method == "DELETE"):
        page.get_by_label("Type of floor").select_option("category")
    unfold(page, "Model and settings")
    page.get_by_label("Model type").select_option("logistic")
    page.locator("[name=C]").fill("3")
    page.locator("[name=name]").fill("dropped")
    button(page, "Train").click()
    expect(page.locator("h1")).to_have_text("dropped:1")
    card = local.json("/models/dropped")
    assert (card["features"][0]["type"], card["hyperparameters"]["C"]) == ("category", 3)
    expect(page.locator(".scores")).to_contain_text(f"{card['summary']['auc']:.3f}")
    page.locator(".drawing").first.scroll_into_view_if_needed()
    expect(page.get_by_alt_text("The roc plot")).to_be_visible()
    expect(page.get_by_role("region", name="Coefficients")).to_contain_text(MARKUP)

    page.get_by_role("slider").focus()
    for _ in range(2):
        page.keyboard.press("PageDown")
    matrix = local.json("/metrics", model="dropped", threshold=0.3)["confusion_matrix"]
    cells = page.get_by_role("region", name="Confusion matrix").locator("td")
    expect(cells).to_have_text([str(count) for row in matrix for count in row])

    tab(page, "Use")
    page.get_by_label("age", exact=True).fill("19")
    button(page, "Predict").click()
    answer = local.predict("dropped", [card["example"]["rows"][0] | {"age": 19}])
    expect(page.locator(".answer + p")).to_contain_text(
        f"“yes”: {answer['probabilities'][0][1]:.1%}"
    )
    expect(page.get_by_role("region", name="Explanation").locator("tbody th").first).to_have_text(
        "age"
    )

    table.to_csv(tmp_path / "new.csv", index=False)
    page.get_by_label("A table with").set_input_files(tmp_path / "new.csv")
    with page.expect_download() as download:
        button(page, "Score").click()
    assert len(pd.read_csv(download.value.path()).prediction) == 400

    tab(page, "Quality")
    button(page, "Save as a new version").click()
    expect(page.locator("h1")).to_have_text("dropped:2")
    tab(page, "Release")
    button(page, "Point it here").click()
    expect(page.locator("h1 .tag")).to_have_text("prod")
    assert local.predict("dropped:prod", [])["threshold"] == 0.3
    assert fits_a_phone(page)

    page.get_by_role("link", name="Models").click()
    unfold(page, "1 more version")
    for version in (1, 2):
        page.get_by_label(f"Compare dropped:{version}").check()
    button(page, "Compare the 2 ticked").click()
    expect(page.locator("tr", has_text="Threshold").locator("td")).to_have_text(["0.5", "0.3"])


def test_a_text_can_be_tried(page, local):
    moods = ["awful", "great"] * 30
    reviews = [f"it was {mood} on day {day}" for day, mood in enumerate(moods)]
    ref = local.train(pd.DataFrame({"review": reviews, "y": moods}), model_type="logistic")["model"]
    visit(page, local, f"models/{ref}/use")
    for mood in moods[:2]:
        page.get_by_role("textbox", name="review").fill(f"Just\n{mood}!")
        button(page, "Predict").click()
        expect(page.locator(".answer")).to_have_text(f"y: {mood}")


def test_the_live_curve_and_cancel(page, local):
    page.goto(f"{local.url}/under/")
    button(page, "Iris").click()
    unfold(page, "Model and settings")
    page.get_by_label("Model type").select_option("mlp")
    page.locator("[name=epochs]").fill("100000")
    button(page, "Train").click()
    expect(page.locator(".curve polyline")).to_have_count(2)
    button(page, "Cancel").click()
    expect(page.get_by_text("The job was cancelled.")).to_be_visible()
    tab(page, "Train again")
    expect(field(page, "epochs")).to_have_value("100000")


def test_a_newcomer_needs_only_the_first_screen(page, local):
    page.set_viewport_size(PHONE)
    visit(page, local)
    choose(page, line_frame())
    for control in (page.locator(".drop"), field(page, "target"), button(page, "Train")):
        expect(control).to_be_in_viewport(ratio=1)
    button(page, "Train").click()
    card = trained(page, local)
    rows = page.get_by_role("region", name="Candidates").locator("tbody tr")
    expect(rows).to_have_count(len(card["candidates"]))
    expect(rows.filter(has_text="chosen")).to_contain_text(card["model_type"])
    assert fits_a_phone(page)


def test_what_is_typed_is_used_and_kept(page, local):
    table = line_frame()
    table.loc[:9, "x"] = -200
    visit(page, local)
    choose(page, table, model_type="linear")
    field(page, "name").fill("typed")
    unfold(page, "Read options")
    field(page, "na_values").fill("-200")
    page.reload()
    button(page, "Train").click()
    card = trained(page, local)
    assert (card["ref"], card["model_type"]) == ("typed:1", "linear")
    assert local.json(f"/datasets/{card['dataset_id']}")["columns"][0]["missing"] == 10
    unfold(page, "Show the effects")
    page.locator("details[open] .drawing").scroll_into_view_if_needed()
    expect(page.get_by_alt_text("The effects plot")).to_be_visible()
    page.go_back()
    expect(field(page, "name")).to_have_value("typed")
    expect(field(page, "na_values")).to_have_value("-200")


def test_errors_stand_beside_their_fields(page, local):
    visit(page, local)
    choose(page, churn_frame(), model_type="logistic")
    field(page, "C").fill("0")
    field(page, "name").fill("My model")
    button(page, "Train").click()
    expect_blamed(page, "name", "no spaces")
    field(page, "name").fill("")
    button(page, "Train").click()
    expect_blamed(page, "C", "equal to 1e-100.")
    unfold(page, "Read options")
    field(page, "na_values").fill("none")
    field(page, "encoding").fill("klingon")
    button(page, "Read again").click()
    expect_blamed(page, "encoding", "no text encoding")
    expect(field(page, "na_values")).to_have_value("none")
    expect(field(page, "C")).to_have_value("0")


def test_a_busy_server_s_questions_come_back_to_the_form(page, local):
    table = line_frame().assign(y=lambda rows: rows.y.round().astype(int))
    table.loc[:9, "x"] = -999
    visit(page, local)
    choose(page, table)
    unfold(page, "Model and settings")
    field(page, "name").fill("wine")
    slow = start_slow_job(local)
    button(page, "Train").click()
    expect(page.get_by_text("Waiting for a free worker")).to_be_visible()
    local.post(f"{slow}/cancel")
    button(page, "-999 means missing").click()
    expect(button(page, "Predict classes")).to_be_in_viewport()
    button(page, "Predict a number").click()
    card = trained(page, local)
    assert (card["ref"], card["task"]) == ("wine:1", "regression")
    assert local.json(f"/datasets/{card['dataset_id']}")["options"] == {"na_values": ["-999"]}


def test_a_stored_table_is_retyped_and_renamed_without_an_upload(page, local):
    stored = local.upload("/datasets", line_frame(), "stored.csv").json()
    uploads = hold(page, "/datasets$")
    visit(page, local)
    unfold(page, "Tables on the server")
    button(page.locator("tr", has_text="stored.csv"), "Use").click()
    field(page, "target").select_option("x")
    page.get_by_label("Type of floor").select_option("category")
    expect(page.get_by_label("Type of floor")).to_be_focused()
    unfold(page, "Read options")
    field(page, "column_names").fill("a, b, c")
    button(page, "Read again").click()
    expect(page.get_by_label("Type of b")).to_have_value("category")
    expect(field(page, "target")).to_have_value("a")
    assert (uploads, local.json(f"/datasets/{stored['id']}")) == ([], stored)


def test_the_last_table_chosen_wins(page, local):
    visit(page, local)
    held = hold(page, "/datasets$")
    drop(page, churn_frame(), "large.csv")
    large = first_of(page, held)
    with page.expect_event("requestfailed", lambda request: request == large.request):
        button(page, "Iris").click()
    until(lambda: page.wait_for_timeout(10) or len(held) == 2)
    held[1].continue_()
    expect(field(page, "target")).to_have_value("species")
    page.unroute(re.compile("/datasets$"))

    slow = start_slow_job(local)
    button(page, "Train").click()
    expect(page.get_by_text("Waiting for a free worker")).to_be_visible()
    waiting = page.url.rpartition("#")[2]
    page.go_back()
    choose(page, line_frame(), "b.csv")
    expect(field(page, "target")).to_have_value("y")
    expect(page.get_by_role("alert")).to_have_count(0)
    for job in (waiting, slow):
        assert local.post(f"{job}/cancel").json()["status"] == "cancelled"


def test_numbers_are_sent_as_numbers(page, local):
    text = line_frame().to_csv(index=False, sep=";", decimal=",")
    ref = local.train(text, model_type="linear")["model"]
    visit(page, local, f"models/{ref}/use")
    [row] = local.json(f"/models/{ref}")["example"]["rows"]
    for typed, x in (("1.262", 1.262), ("1,5", 1.5)):
        page.get_by_label("x", exact=True).fill(typed)
        expect(page.locator(".answer")).to_have_count(0)
        button(page, "Predict").click()
        [expected] = local.predict(ref, [row | {"x": x}])["predictions"]
        expect(page.locator(".answer")).to_have_text(f"y: {expected:.3f}")


@pytest.fixture(scope="module")
def leaving(local):
    return local.train(churn_frame(), "churn", name="leaving")["model"]


def test_old_figures_look_old_and_the_plot_follows(page, local, leaving):
    plots, figures = hold(page, "/plots/"), hold(page, r"/metrics\?threshold")
    visit(page, local, f"models/{leaving}")
    expect(page.locator(".scores")).to_be_visible()
    first_of(page, plots)
    assert not any(re.search("confusion|features|effects", x.request.url) for x in plots)
    page.get_by_role("slider").fill("0.2")
    results = page.locator(".panel", has=page.get_by_role("region", name="Confusion matrix"))
    expect(results).to_have_attribute("aria-busy", "true")
    results.scroll_into_view_if_needed()
    with page.expect_request(re.compile(r"confusion\.svg\?threshold=0\.2")):
        first_of(page, figures).continue_()
    expect(results).not_to_have_attribute("aria-busy", "true")
    page.unroute_all(behavior="ignoreErrors")


def test_a_mended_file_is_asked_for_and_its_warnings_are_counted(page, local, leaving, tmp_path):
    path = tmp_path / "new.csv"
    path.write_text("age,plan,spend\nold,P,3\n")
    os.utime(path, (1e9, 1e9))
    visit(page, local, f"models/{leaving}/use")
    page.get_by_label("A table with").set_input_files(path)
    button(page, "Score").click()
    expect(page.get_by_role("alert")).to_contain_text("'old'")
    path.write_text("age,plan,spend\n30,P,50\n40,B,50\n")
    button(page, "Score").click()
    expect_blamed(page, "file", "Choose it again")
    page.get_by_label("A table with").set_input_files(path)
    button(page, "Score").click()
    expect(page.locator(".findings .alarm")).to_contain_text(re.compile("2.*'plan'|'plan'.*2"))
    assert fits_a_phone(page)


def test_drift_and_live_scores(page, local):
    ref = local.train(churn_frame(), "churn")["model"]
    visit(page, local, f"models/{ref}/monitor")
    expect(page.get_by_text("answered no rows")).to_be_visible()
    expect(page.get_by_text("has an outcome yet")).to_be_visible()
    month = churn_frame(seed=1).assign(visit=range(400))
    served = month.assign(spend=month.spend * 3)
    local.upload("/predict/file", served, model=ref, id_column="visit").raise_for_status()
    unfold(page, "Add outcomes")
    give_file(page, "A table with ids", month)
    field(page, "id_column").fill("visit")
    button(page, "Add").click()
    expect(page.get_by_text("400 outcomes matched")).to_be_visible()
    live = local.json("/metrics", model=ref, on="live")
    expect(page.locator(".scores dd").first).to_contain_text(f"{live['auc']:.3f}")
    expect(page.locator(".alarm").first).to_contain_text("spend. ")
    unfold(page, "Check a file instead")
    give_file(page, "A table to check", month)
    button(page, "Check").click()
    expect(page.locator(".answer")).to_have_text(["The rows have drifted", "No drift found"])
    assert fits_a_phone(page)


def test_retrain_compare_and_release(page, local):
    local.train(churn_frame(), "churn", name="life", features="spend")
    local.train(churn_frame(), "churn", name="life")
    local.put("/models/life/aliases/prod", json={"version": 1})
    visit(page, local, "models/life:2/release")
    give_file(page, "New rows", churn_frame(seed=2))
    button(page, "Retrain").click()
    expect(page.locator("h1")).to_have_text("life:3")
    assert local.json("/models/life:3")["rows"]["train"] == 640

    tab(page, "Release")
    button(page, "Compare").click()
    expect(page.locator(".answer")).to_have_text("life:3 is better")
    fair = local.post("/compare", data={"a": "life:1", "b": "life:3"}).json()
    expect(page.locator(".scores")).to_contain_text(f"+{fair['difference']:.3f}")
    assert fits_a_phone(page)

    page.go_back()
    button(page, "Point it here").click()
    expect(page.get_by_role("alert")).to_contain_text("needs 'age', 'plan'")
    assert local.json("/models/life:prod")["version"] == 1
    button(page, "Move it anyway").click()
    expect(page.locator("h1 .tag")).to_have_text("prod")
    unfold(page, "History")
    moves = page.get_by_role("region", name="History of prod").locator("td")
    expect(moves).to_have_text(["1", "3forced", "–", "1"])
    button(page, "Go back to version 1").click()
    expect(page.locator("h1 .tag")).to_have_count(0)
    field(page, "alias").fill("prdo")
    button(page, "Point it here").click()
    button(page, "Remove prdo").click()
    expect(button(page, "Remove prdo")).to_have_count(0)
    aliases = [card["aliases"] for card in local.json("/models", name="life")["items"]]
    assert aliases == [[], [], ["prod"]]


def test_many_models_on_a_phone(page, local):
    name = "a-name-that-is-far-too-long-for-one-line-of-a-phone"
    local.train(churn_frame(), "churn", name=name, test_size=0)
    local.put(f"/models/{name}/aliases/canary", json={"version": 1})
    for _ in range(59):
        local.post(f"/models/{name}/versions", json={"threshold": 0.4})
    page.set_viewport_size(PHONE)
    visit(page, local, "models")
    page.get_by_label("Search").fill("far-too")
    page.reload()
    expect(page.locator(".entry")).to_have_count(1)
    expect(page.locator(".version:visible a")).to_have_text([f"{name}:60", f"{name}:1"])
    expect(page.get_by_text("canary")).to_be_in_viewport(ratio=1)
    expect(page.locator(".version").first).to_contain_text("on training rows")
    expect(page.get_by_text("58 more versions")).to_be_visible()
    assert fits_a_phone(page)


def test_a_job_is_followed_through_a_restart(page, local):
    slow = start_slow_job(local)
    visit(page, local, slow.lstrip("/"))
    expect(page.get_by_role("status")).to_have_text("Fitting")
    local.stop()
    try:
        expect(page.get_by_role("status")).to_contain_text("Reconnecting")
    finally:
        local.start()
    local.post(f"{slow}/cancel")
    expect(page.get_by_text("The job was cancelled.")).to_be_visible()
    page.errors[:] = [each for each in page.errors if not re.search("net::|status of 503", each)]


def open_with_key(page, server, view):
    page.goto(f"{server.url}/#/{view}")
    page.get_by_label("API key").fill(KEY)
    page.keyboard.press("Enter")


def test_the_copied_line_works_in_a_clean_shell(page, server):
    awkward = "it's $HOME `id` \\n"
    table = churn_frame().replace({"plan": {"team": awkward}})
    ref = server.train(table, "churn")["model"]
    open_with_key(page, server, f"models/{ref}/use")
    page.get_by_label("age", exact=True).fill("19")
    field(page, "column-1").select_option(awkward)
    button(page, "Copy").click()
    expect(page.get_by_text("Copied.")).to_be_visible()
    line = page.evaluate("navigator.clipboard.readText()")

    def paste(text):
        clean = {"PATH": os.defpath}
        return subprocess.run(["sh"], input=text, env=clean, capture_output=True, text=True)

    assert KEY not in line
    assert "export FITSERVE_KEY=" in paste(line).stderr
    row = server.json(f"/models/{ref}")["example"]["rows"][0] | {"age": 19, "plan": awkward}
    answer = json.loads(paste(f"export FITSERVE_KEY={KEY}\n{line}").stdout)
    expected = server.predict(ref, [row])
    assert answer["warnings"] == []
    assert answer["probabilities"][0] == pytest.approx(expected["probabilities"][0])


def test_exports_are_downloaded_with_the_key(page, server, churn):
    open_with_key(page, server, f"models/{churn}/use")
    field(page, "dialect").select_option("sqlite")
    field(page, "table").fill("my customers")
    routes = {
        "Download for Python": "artifact",
        "Download ONNX": "export.onnx",
        "Download SQL": "export.sql?dialect=sqlite&table=my customers",
    }
    for label, route in routes.items():
        with page.expect_download() as download:
            page.get_by_text(label).click()
        assert download.value.path().read_bytes() == server.get(f"/models/{churn}/{route}").content


def test_the_key_is_asked_for_and_errors_are_shown(page, server):
    page.goto(server.url)
    for key in ("wrong", KEY):
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")
        if key != KEY:
            expect(page.get_by_text("That key isn't valid.")).to_be_visible()
    drop(page, "a,b\n1,2\n3,4\n5\n")
    expect(page.locator("main").get_by_role("alert")).to_contain_text("Line 4")
    page.goto(f"{server.url}/#/models/nobody")
    expect(page.locator("main").get_by_role("alert")).to_contain_text("'nobody'. It may have been")
    assert "default-src 'none'" in server.get("/").headers["Content-Security-Policy"]


def test_swagger_trains_with_only_file_and_target(page, server, churn, tmp_path):
    churn_frame().to_csv(tmp_path / "churn.csv", index=False)
    page.goto(f"{server.url}/docs")
    page.locator(".btn.authorize").click()
    page.locator(".modal-ux input").fill(KEY)
    page.locator(".modal-ux .authorize").click()
    page.locator(".close-modal").click()
    route = page.locator("#operations-Training-train")
    route.locator(".opblock-summary-control").click()
    button(route, "Try it out").click()
    route.locator("input[type=file]").set_input_files(tmp_path / "churn.csv")
    route.locator("tr[data-property-name=target] input").fill("churn")
    page.wait_for_timeout(600)  # Swagger UI debounces its inputs
    with page.expect_response("**/train") as reply:
        button(route, "Execute").click()
    assert reply.value.status == 202, reply.value.text()
    card = server.json(f"/models/{server.json(reply.value.headers['location'], wait=60)['model']}")
    assert card["options"] == server.json(f"/models/{churn}")["options"]
