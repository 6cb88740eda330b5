"""The page and Swagger UI, in real Chromium."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.machine import program
from tests.support.server import KEY, Server
from tests.support.tables import churn_frame

MARKUP = "<img src=x onerror=alert(1)>"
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
    """Fails the test on a console error or an outside request. A test may clear expected ones."""
    page = browser.new_page()
    page.errors = []
    page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    outside = re.compile(r"^https?://(?!127\.0\.0\.1:)")
    page.route(outside, lambda route: (page.errors.append(route.request.url), route.abort()))
    yield page
    page.close()
    assert page.errors == []


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("page"), "--no-auth", root_path="/under") as server:
        yield server


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def drop(page, text):
    script = "t => { const d = new DataTransfer(); d.items.add(new File([t], 'a.csv')); return d }"
    page.locator(".drop").dispatch_event(
        "drop", {"dataTransfer": page.evaluate_handle(script, text)}
    )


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
    page.get_by_label("Model type").select_option("logistic")
    page.locator("[name=C]").fill("3")
    page.locator("[name=name]").fill("dropped")
    button(page, "Train").click()
    expect(page.locator("h1")).to_have_text("dropped:1")
    card = local.json("/models/dropped")
    assert (card["features"][0]["type"], card["hyperparameters"]["C"]) == ("category", 3)
    expect(page.locator(".scores")).to_contain_text(f"{card['summary']['auc']:.3f}")
    expect(page.locator("img.plot")).to_have_count(len(card["plots"]))
    expect(page.get_by_role("region", name="Coefficients")).to_contain_text(MARKUP)

    page.get_by_role("slider").focus()
    for _ in range(2):
        page.keyboard.press("PageDown")
    matrix = local.json("/metrics", model="dropped", threshold=0.3)["confusion_matrix"]
    cells = page.get_by_role("region", name="Confusion matrix").locator("td")
    expect(cells).to_have_text([str(count) for row in matrix for count in row])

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

    button(page, "Save as a new version").click()
    expect(page.locator("h1")).to_have_text("dropped:2")
    button(page, "Point it here").click()
    expect(page.locator("h1 .tag")).to_have_text("prod")
    assert local.predict("dropped:prod", [])["threshold"] == 0.3
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.get_by_role("link", name="Models").click()
    for version in (1, 2):
        page.get_by_label(f"Compare dropped:{version}").check()
    button(page, "Compare the ticked models").click()
    expect(page.locator("tr", has_text="Threshold").locator("td")).to_have_text(["0.5", "0.3"])


def test_a_text_can_be_tried(page, local):
    moods = ["awful", "great"] * 30
    reviews = [f"it was {mood} on day {day}" for day, mood in enumerate(moods)]
    ref = local.train(pd.DataFrame({"review": reviews, "y": moods}), model_type="logistic")["model"]
    page.goto(f"{local.url}/under/#/models/{ref}")
    for mood in moods[:2]:
        page.get_by_role("textbox", name="review").fill(f"Just\n{mood}!")
        button(page, "Predict").click()
        expect(page.locator(".answer")).to_have_text(f"y: {mood}")


def test_the_live_curve_and_cancel(page, local):
    page.goto(f"{local.url}/under/")
    button(page, "Iris").click()
    page.get_by_label("Model type").select_option("mlp")
    page.locator("[name=epochs]").fill("100000")
    button(page, "Train").click()
    expect(page.locator(".curve polyline")).to_have_count(2)
    button(page, "Cancel").click()
    expect(page.get_by_text("The job was cancelled.")).to_be_visible()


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
    expect(page.locator("main").get_by_role("alert")).to_contain_text("no model 'nobody'")
    page.errors[:] = [
        each for each in page.errors if not re.search("status of (401|404|422)", each)
    ]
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
