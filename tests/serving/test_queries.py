"""Each route of a query, under each filter, against the query in Python."""

import asyncio
from dataclasses import replace
from unittest.mock import Mock

import httpx2
import pytest
from fastapi.testclient import TestClient

from fuserec.ranking import Recommender, UnknownIdsWarning
from fuserec.serving import create_app
from tests.serving.shop import BRANDS, SHOP, item, user

pytestmark = pytest.mark.filterwarnings("error::fuserec.ranking.UnknownIdsWarning")

HERE = "http://localhost"
ANN, BOB, CART = user(1), user(2), [item(3), item(4)]
FILTERS = {
    "none": {},
    "allow": {"allow": [item(n) for n in range(20, 30)]},
    "deny": {"deny": [item(n) for n in range(40)]},
    "where": {"where": [f"brand={BRANDS[0]}", f"brand={BRANDS[1]}", "price<40"]},
    "max_per": {"max_per": {"brand": 1}},
}
OF_USERS = {
    "deny_pairs": {"deny_pairs": [[ANN, item(n)] for n in range(50)]},
    "only_seen": {"only_seen": True},
    "include_seen": {"include_seen": True, "where": ["price>30"], "max_per": {"brand": 2}},
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    SHOP.save(folder := tmp_path_factory.mktemp("model"))
    return folder


@pytest.fixture(scope="module")
def client(model):
    return TestClient(create_app(model), HERE)


def rows(table):
    return table.select(["item_id", "score", "rank", "title"]).to_pylist()


def lists(client, path, filters, **fields):
    return [one["items"] for one in client.post(path, json=fields | filters).json()["results"]]


def assert_answers(client, path, filters, expected, **fields):
    """By POST, and by GET where it has the filter."""
    assert client.post(path, json=fields | filters).json()["items"] == rows(expected)
    if "deny_pairs" not in filters:
        query = {"item" if name == "items" else name: value for name, value in (fields | filters).items()}
        query["max_per"] = [f"{name}={most}" for name, most in filters.get("max_per", {}).items()]
        assert client.get(path, params=query).json()["items"] == rows(expected)


@pytest.mark.parametrize("name", [*FILTERS, *OF_USERS])
def test_recommend(client, name):
    filters, users = (FILTERS | OF_USERS)[name], [ANN, "a stranger", BOB]
    expected = [SHOP.recommend(one, **filters) for one in users]
    assert_answers(client, "/recommend", filters, expected[0], user=ANN)
    assert lists(client, "/batch", filters, users=users) == list(map(rows, expected))


@pytest.mark.parametrize("name", [*FILTERS, *OF_USERS])
def test_complete(client, name):
    filters = (FILTERS | OF_USERS)[name]
    carts = [{"items": CART, "user": ANN}, {"items": CART}, {"items": [], "user": BOB}, {"items": []}]
    expected = [SHOP.complete(**cart, **filters) for cart in carts]
    for cart, one in zip(carts[:2], expected, strict=False):
        assert_answers(client, "/complete", filters, one, **cart)
    assert lists(client, "/batch/complete", filters, baskets=carts) == list(map(rows, expected))


@pytest.mark.parametrize("name", FILTERS)
def test_similar(client, name):
    filters = FILTERS[name]
    first, second = (SHOP.similar_items(one, **filters) for one in CART)
    assert_answers(client, "/similar", filters, first, item=CART[0])
    found = lists(client, "/batch/similar", filters, items=[CART[1], "absent", *CART])
    assert found == [rows(second), [], rows(first), rows(second)]


@pytest.mark.parametrize("repeats", [1, 100])
def test_score(client, repeats):
    pairs = [[BOB, item(7)], ["a stranger", item(7)], [ANN, "absent"], [ANN, item(2)]] * repeats
    with pytest.warns(UnknownIdsWarning):
        expected = SHOP.score(pairs).to_pylist()
    answer = client.post("/score", json={"pairs": pairs}).json()
    assert answer == {"results": expected, "unknown_items": ["absent"], "unknown_users": ["a stranger"]}


@pytest.mark.parametrize(
    ("path", "field"), [("/batch/similar", "items"), ("/batch/complete", "baskets"), ("/score", "pairs")]
)
def test_an_empty_batch_has_no_results(client, path, field):
    assert client.post(path, json={field: []}).json()["results"] == []


def test_an_unknown_item_is_reported_even_if_a_file_has_its_name(client, tmp_path):
    (file := tmp_path / "carts.csv").write_text("basket,item\n1,2\n")
    question = {"items": [str(file)], "deny": ["x"], "deny_pairs": [[ANN, "y"]]}
    answer = client.post("/complete", json=question).json()
    assert answer["fallback"] and answer["unknown_items"] == [str(file), "x", "y"]


@pytest.mark.parametrize(
    ("path", "body", "reason"),
    [
        ("/recommend?user=u&where=colour=red", None, "no column 'colour'"),
        ("/recommend?user=u&where=price<cheap", None, "not one"),
        ("/recommend?user=u&max_per=brand", None, "brand=2"),
        ("/complete?item=i&where=brand", None, "brand=Acme"),
        ("/complete", None, "item: Field required"),
        ("/similar", {"item": item(1), "where": ["brand=Acne"]}, "No item has the value 'Acne'"),
        ("/batch/similar", {"items": [], "max_per": {"colour": 1}}, "no column 'colour'"),
        ("/batch/similar", {"items": [1] * 101, "k": 1000}, "100000"),
        ("/batch/complete", {"baskets": [{"items": []}] * 101, "k": 1000}, "100000"),
        ("/batch/complete", {"baskets": [["a"]]}, "baskets.0"),
        ("/batch", {"users": [], "max_per": {"brand": 0}}, "greater than or equal to 1"),
        ("/batch", {"users": [], "deny_pairs": "mailed.csv"}, "valid list"),
        ("/score", {"pairs": [["ann"]]}, "at least 2"),
        ("/score", {"pairs": [[1, 2]] * 50_001}, "50000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_filter_or_batch_is_given_its_reason(client, path, body, reason):
    answer = client.request("POST" if body else "GET", path, json=body)
    assert answer.status_code == 422 and reason in answer.json()["detail"]


def test_requests_share_a_pass_only_if_their_filters_are_the_same(model, monkeypatch):
    async def ask():
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url=HERE) as client:
            return await asyncio.gather(*(client.get("/recommend", params=one) for one in asked))

    app = create_app(model)
    asked = [{"user": user(n), "where": f"price>{30 + n % 2 * 20}"} for n in range(10)]
    expected = [rows(SHOP.recommend(one["user"], where=one["where"])) for one in asked]
    rank = Mock(wraps=Recommender.rank)
    monkeypatch.setattr(Recommender, "rank", lambda *given: rank(*given))
    assert [answer.json()["items"] for answer in asyncio.run(ask())] == expected
    assert rank.call_count == 2


def test_without_baskets_the_page_says_that_a_cart_is_taken_as_a_history(tmp_path):
    replace(SHOP, pipelines={}).save(tmp_path)
    page = TestClient(create_app(tmp_path), HERE).get("/", params={"show": "cart", "cart": CART}).text
    best = SHOP.recommend_from_history(CART, 1)["title"][0].as_py().split(" <")[0]
    assert "not learned from baskets" in page and best in page.split('id="row1"')[1].split('id="row2"')[0]
