"""The page's flows, in a real browser."""

import shutil
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.serving.shop import BRANDS, NEW, SHOP, item, title, user

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
ELEMENTS_IN_TEXT = "img, body script, i, bdi b"
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH")


@pytest.fixture(scope="module")
def tab(start_server, tmp_path_factory):
    SHOP.save(folder := tmp_path_factory.mktemp("model"))
    _, url = start_server(folder, "--token", "secret")
    # As in a user's browser, Back may restore a page from memory.
    options = {"executable_path": CHROMIUM, "ignore_default_args": ["--disable-back-forward-cache"]}
    with sync_playwright() as playwright, playwright.chromium.launch(**options) as browser:
        yield browser.new_page(base_url=url, http_credentials={"username": "", "password": "secret"}), url


@pytest.fixture
def page(tab):
    page, url = tab
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    yield page
    assert all(address.startswith(f"{url}/") for address in fetched)
    assert page.locator(ELEMENTS_IN_TEXT).count() == 0


def visit(page, **state):
    page.goto("/?" + urlencode(state, doseq=True))


def follow(scope, name):
    scope.get_by_role("link", name=name).first.click()


def search(page, label, words):
    page.get_by_label(label).fill(words)
    page.get_by_label(label).press("Enter")


def expect_list(page, names):
    names = names if isinstance(names, list) else names["title"].to_pylist()
    expect(page.locator("#list .name")).to_have_text(names)
    assert page.locator(ELEMENTS_IN_TEXT).count() == 0


def test_a_customer_is_found_by_what_they_had_and_has_every_list(page):
    buyers = [user(n) for n in range(14) if title(12) in SHOP.history(user(n))["title"].to_pylist()]
    visit(page)
    expect_list(page, SHOP.recommend("a stranger"))
    follow(page, "Choose a customer")
    search(page, "Find a customer", "hanging red")
    expect_list(page, buyers[::-1])
    follow(page.locator("#list"), "Choose")
    expect_list(page, SHOP.recommend(buyers[-1]))
    for name, expected in {
        "Next": SHOP.recommend(buyers[-1], include_seen=True),
        "Buy again": SHOP.recommend(buyers[-1], only_seen=True),
        "History": SHOP.history(buyers[-1])[:10],
        "New in": SHOP.recommend(buyers[-1], allow=map(item, NEW)),
    }.items():
        follow(page.get_by_role("navigation"), name)
        expect_list(page, expected)
    expect(page.locator("#list .new")).to_have_count(len(NEW))


def test_the_reasons_for_an_item_add_up_to_its_score(page):
    visit(page, user=user(3))
    [best] = SHOP.recommend(user(3), 1).to_pylist()
    shares = SHOP.explain(user(3), best["item_id"]).drop_null()
    page.locator("summary").first.click()
    lines = page.locator("#row1 table")
    expect(lines.locator("bdi").first).to_have_text(shares["title"][0].as_py())
    *sizes, total = (
        float(one.replace("−", "-")) for one in lines.locator("td:first-child").all_inner_texts()
    )
    assert [sum(sizes), total] == pytest.approx([best["score"]] * 2, abs=0.005)


def test_back_and_forward_show_what_the_address_says(page):
    visit(page, user=user(1))
    visit(page, user=user(2), show="search", find="no.1")
    search(page, "Search items", "heart")
    expect(page.locator("h1")).to_contain_text("heart")
    page.go_back(wait_until="commit")
    expect(page.locator("h1")).to_contain_text("no.1")
    expect(page.get_by_label("Search items")).to_have_value("no.1")
    for step, number in ((page.go_back, 1), (page.go_forward, 2), (page.go_back, 1)):
        step(wait_until="commit")
        expect(page.locator("#customer b")).to_have_text(user(number))
    expect_list(page, SHOP.recommend(user(1)))


def test_a_search_finds_words_in_any_order_and_has_more_pages(page):
    visit(page)
    search(page, "Search items", "heart red")
    expect_list(page, [title(12), title(13)])
    search(page, "Search items", "thing")
    expect(page.locator("#pages")).to_contain_text("1–10 of 66")
    first = page.locator("#list .name").all_inner_texts()
    follow(page, "More")
    expect(page.locator("#pages")).to_contain_text("11–20 of 66")
    assert not set(first) & set(page.locator("#list .name").all_inner_texts())


def test_a_cart_says_whose_history_it_uses(page):
    visit(page, user=user(3), show="search", find="heart")
    for count in (1, 2):
        follow(page, "Add to cart")
        expect(page.get_by_role("link", name="Remove")).to_have_count(count)
    cart = page.locator("#list .id").all_inner_texts()
    follow(page, "Cart (2)")
    expect(page.locator("#note")).to_contain_text(f"history of customer {user(3)}")
    expect_list(page, SHOP.complete(cart, user=user(3)))
    follow(page, "Use the cart alone")
    expect_list(page, SHOP.complete(cart))
    follow(page.locator("#cart"), "Remove")
    expect_list(page, SHOP.complete(cart[1:]))


def test_filters_hold_from_list_to_list_until_they_are_cleared(page):
    visit(page, user=user(3))
    follow(page.locator("#filters"), BRANDS[1])
    where = [f"brand={BRANDS[1]}"]
    expect_list(page, SHOP.recommend(user(3), where=where))
    page.get_by_label("Column").select_option("price")
    page.get_by_label("Comparison").select_option("under")
    search(page, "Value", "30")
    where.append("price<30")
    expect_list(page, best := SHOP.recommend(user(3), where=where))
    expect(page.locator("#row1 .chip").first).to_have_text(BRANDS[1])
    follow(page.locator("#list"), "Similar")
    first = best["item_id"][0].as_py()
    expect_list(page, SHOP.similar_items(first, where=where))
    follow(page, "Clear the filters")
    follow(page, "At most 2 of each")
    expect_list(page, SHOP.similar_items(first, max_per={"brand": 2}))


@pytest.mark.parametrize(
    ("address", "status", "message"),
    [
        ("/?user=<img>", 200, "is not in the model"),
        ("/?cart=<script>", 200, "left out of the cart: <script>"),
        ("/?where=<b>=1", 422, "no column"),
        ("/?show=similar&item=<img>", 404, "The model has no item '<img>'."),
        ("/?page=0", 422, "problem with “page”"),
        ("/absent", 404, "There is no page at this address."),
    ],
)
def test_a_problem_is_said_in_plain_words(page, address, status, message):
    assert page.goto(address).status == status
    expect(page.locator("[role=alert], [role=status]")).to_contain_text(message)


def test_nothing_is_wider_than_a_phone(page):
    page.set_viewport_size({"width": 320, "height": 640})
    state = {"user": user(3), "cart": item(15), "item": item(15), "max_per": "brand=2"}
    for show in ("for-you", "cart", "similar", "search", "customers"):
        visit(page, show=show, **state)
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        assert page.locator("#list .about").first.bounding_box()["width"] > 200
