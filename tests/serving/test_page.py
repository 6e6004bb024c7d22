import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

from fuserec.data import Ids
from fuserec.data.arrow import text_array
from tests.ranking.reference import case, titled

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH")

MARKUP = "\"'><img src=x>&a=#{{7}}"
REC = titled(
    case("factors+sparse").rec, [f"Title {n}. <script>document.write(1)</script>" for n in range(70)]
)
REC = replace(
    REC,
    data=replace(
        REC.data,
        users=Ids(text_array(f"u{n}{MARKUP}" for n in range(11))),
        items=Ids(text_array(f"i{n}{MARKUP}" for n in range(70))),
    ),
)


@pytest.fixture(scope="module")
def tab(start_server, tmp_path_factory):
    REC.save(folder := tmp_path_factory.mktemp("model"))
    _, url = start_server(folder, "--token", "secret")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        yield browser.new_page(base_url=url, http_credentials={"username": "", "password": "secret"}), url


@pytest.fixture
def page(tab):
    page, url = tab
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto("/")
    yield page
    assert all(address.startswith(f"{url}/") for address in fetched)
    assert page.locator("img, script").count() == 0


def expect_titles(page, where, table):
    expect(page.locator(f"#{where} li > div > bdi")).to_have_text(table["title"].to_pylist())


def test_a_user_is_shown_with_history_recommendations_and_reasons(page):
    user = f"u3{MARKUP}"
    expect(page.get_by_role("heading", name="Most popular")).to_be_visible()
    page.get_by_label("User id").fill(user)
    page.get_by_role("button", name="Show").click()
    expect_titles(page, "history", REC.history(user))
    expect_titles(page, "recommendations", REC.recommend(user))
    why = REC.explain(user, REC.recommend(user)["item_id"][0].as_py())
    expect(page.locator(".reasons bdi").first).to_have_text(why["title"][0].as_py())
    expect(page.get_by_label("User id")).to_have_value(user)


def test_a_basket_is_built_by_searching(page):
    for words in ("title 12.", "I40"):
        page.get_by_label("Item title or id").fill(words)
        page.get_by_role("button", name="Find").click()
        expect(page.locator("#found li")).to_contain_text([words], ignore_case=True)
        expect(page.locator("#found li")).to_have_count(1)
        page.locator("#found").get_by_role("link", name="Add").click()
    expect_titles(page, "recommendations", REC.recommend_from_history([f"i12{MARKUP}", f"i40{MARKUP}"]))
    page.get_by_role("link", name="Remove").first.click()
    expect_titles(page, "recommendations", REC.recommend_from_history(f"i40{MARKUP}"))


def test_what_the_model_lacks_is_said(page):
    page.goto("/?user=<img>&basket=<script>&find=nothing")
    expect(page.get_by_role("status")).to_have_text(
        ["The model has no user <img>.", "Not in the model, and ignored: <script>"]
    )
    expect(page.locator("#found")).to_have_text("No item matches.")
