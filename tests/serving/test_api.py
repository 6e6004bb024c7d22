import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import httpx2
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from fuserec import FuserecError
from fuserec.ranking import Recommender
from fuserec.serving import create_app, listen, routes, schemas
from fuserec.serving.answers import Answers
from tests.ranking.reference import FULL, by_bias, case, log, titled

REC = titled(case(FULL).rec, [f"Item {n}" for n in range(70)])
HERE = "http://localhost"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    REC.save(folder := tmp_path_factory.mktemp("model"))
    return folder


@pytest.fixture(scope="module")
def client(model):
    with TestClient(create_app(model), HERE) as client:
        yield client


def items(table):
    return table.drop_columns(["user_id", "fallback"]).to_pylist()


def test_recommend(client):
    for user, fallback in (("u2", False), ("new", True)):
        expected = {"user_id": user, "fallback": fallback, "items": items(REC.recommend(user, 3))}
        expected["unknown_items"] = []
        assert client.get("/recommend", params={"user": user, "k": 3}).json() == expected


@pytest.mark.filterwarnings("error::fuserec.ranking.UnknownIdsWarning")
@pytest.mark.parametrize("user", [None, "u2", "new"])
def test_a_history_with_filters(client, user):
    filters = {"allow": ["i1", "i5", "i6", "i7"], "deny": ["i6"], "include_seen": True}
    question = {**filters, "user": user, "history": ["i1", "zz", "i2"], "deny": ["i6", "yy", "zz"]}
    answer = client.post("/recommend", json=question).json()
    assert answer["items"] == items(REC.recommend_from_history(["i1", "i2"], user=user, **filters))
    assert (len(answer["items"]), answer["fallback"], answer["unknown_items"]) == (3, False, ["zz", "yy"])


def test_an_allow_list_with_nothing_known_allows_nothing(client):
    for allow in ([], ["zz"]):
        assert client.post("/recommend", json={"user": "u1", "allow": allow}).json()["items"] == []


def test_a_batch_keeps_its_order(client):
    users = ["u3", "new", "u1", "u3"]
    results = client.post("/batch", json={"users": users, "k": 100, "deny": ["i9"]}).json()["results"]
    assert [one["user_id"] for one in results] == users
    assert [one["items"] for one in results] == [items(REC.recommend(user, 100, deny="i9")) for user in users]
    assert client.post("/batch", json={"users": []}).json()["results"] == []


def test_history_similar_and_explain(client):
    assert client.get("/history?user=u1").json()["items"] == REC.history("u1").to_pylist()
    assert client.get("/similar?item=i1&k=3").json()["items"] == REC.similar_items("i1", 3).to_pylist()
    assert client.get("/similar-users?user=u1").json()["users"] == REC.similar_users("u1").to_pylist()
    who = {"user": "u1", "history": ["i2", "zz"]}
    best = client.post("/recommend", json=who).json()["items"][0]
    why = client.post("/explain", json=who | {"item": best["item_id"]}).json()
    assert why["contributions"] == REC.explain("u1", best["item_id"], history="i2").to_pylist()
    assert why["score"] == pytest.approx(best["score"], abs=1e-5) and why["unknown_items"] == ["zz"]


def test_integer_ids_are_answered_as_text(tmp_path):
    by_bias(log([(1, 5), (2, 2**63 - 1), (2, 5)], integer=True)).save(tmp_path)
    client = TestClient(create_app(tmp_path), HERE)
    assert client.post("/recommend", json={"user": 1}).json()["items"][0]["item_id"] == str(2**63 - 1)
    assert client.get("/similar?item=5").json()["items"][0]["item_id"] == str(2**63 - 1)


def at_once(model, asked):
    async def ask():
        transport = httpx2.ASGITransport(app, raise_app_exceptions=False)
        async with httpx2.AsyncClient(transport=transport, base_url=HERE) as client:
            return await asyncio.gather(*(client.get(f"/recommend?user={user}&k={k}") for user, k in asked))

    app = create_app(model)
    return asyncio.run(asyncio.wait_for(ask(), 60))


def test_requests_that_share_a_pass_get_their_own_answers(model, monkeypatch):
    asked = [(f"u{n % 13}", 1 + n % 2) for n in range(60)]
    expected, passes, rank = [items(REC.recommend(*one)) for one in asked], [], Recommender.rank
    monkeypatch.setattr(Recommender, "rank", lambda *given: passes.append(1) or rank(*given))
    assert [answer.json()["items"] for answer in at_once(model, asked)] == expected
    assert len(passes) < 10


@pytest.mark.parametrize(
    "query",
    [
        "user=u%31&k=2",
        "k=1&user=u1&user=u2&k=3",
        "user=",
        "user",
        "user=%ff+é;k=2",
        "user=u1&k=+2&&",
        "user=u1&allow=i1&allow=i2&allow=i3&deny=i2&deny=zz",
        "user=u1&allow=",
    ],
)
def test_the_fast_path_answers_as_the_route_does(client, query):
    long_way = TestClient(FastAPI(routes=client.app.routes), HERE).get(f"/recommend?{query}")
    assert long_way.is_success and client.get(f"/recommend?{query}").content == long_way.content


def test_a_pass_that_fails_leaves_nobody_waiting(model, monkeypatch):
    rank = Recommender.rank
    monkeypatch.setattr(Recommender, "rank", lambda *given: 1 / 0 if given[2] == 2 else rank(*given))
    assert [one.status_code for one in at_once(model, [("u1", 2), ("u2", 2), ("u1", 3)])] == [500, 500, 200]


@pytest.mark.parametrize(
    ("path", "body", "status", "reason"),
    [
        ("/recommend", None, 422, "user: Field required"),
        ("/recommend?user=u1&k=0", None, 422, "k: Input should be greater"),
        ("/recommend?user=u1&k=1001", None, 422, "1000"),
        ("/recommend?user=u1&denied=i1", None, 422, "denied"),
        ("/recommend?user=u1&where=brand=Acme", None, 422, "no catalogue"),
        ("/complete?item=i1", None, 422, "cannot complete carts"),
        ("/similar?item=i1&only_seen=true", None, 422, "only_seen"),
        ("/similar?item=zz", None, 404, "no item 'zz'"),
        ("/history?user=zz", None, 404, "no user 'zz'"),
        ("/explain", '{"item": "i1"}', 404, "no known item"),
        ("/recommend", '{"denied": ["i1"]}', 422, "denied"),
        ("/recommend", '{"k": NaN}', 422, "body.k"),
        ("/recommend", '{"user": "\\ud800"}', 422, "body.user"),
        ("/recommend", '{"\\ud800": 1}', 422, "body"),
        ("/recommend", '{"history": "i1"}', 422, "valid list"),
        ("/recommend", "{", 422, "JSON"),
        pytest.param("/recommend", "[" * 100_000, 400, "parsing", id="deep"),
        pytest.param("/recommend", f'{{"history": {[1] * 10_001}}}', 422, "10000", id="long history"),
        pytest.param("/batch", f'{{"users": {[1] * 1001}}}', 422, "1000", id="many users"),
        pytest.param("/batch", f'{{"users": {[1] * 101}, "k": 1000}}', 422, "100000", id="many rows"),
    ],
)
def test_a_bad_request_is_given_its_reason(client, path, body, status, reason):
    headers = {"content-type": "application/json"}
    answer = client.request("POST" if body else "GET", path, content=body, headers=headers)
    assert answer.status_code == status and reason in answer.json()["detail"]


def test_a_body_that_is_not_marked_as_json_is_told_so(client):
    answer = client.post("/recommend", data={'{"user": "u1"}': ""})
    assert answer.status_code == 422 and "Content-Type" in answer.json()["detail"]


def test_a_body_over_the_limit_is_refused_with_or_without_a_length(client):
    body, headers = b"{}".ljust(schemas.MOST_BYTES), {"content-type": "application/json"}
    for content, status in ((body, 200), (body + b" ", 413), (iter([body, b" "]), 413)):
        assert client.post("/recommend", content=content, headers=headers).status_code == status


def test_without_a_token_only_the_names_of_this_machine_are_answered(client):
    for host, status in (("127.0.0.1:80", 200), ("[::1]:80", 200), ("localhost.example", 400)):
        assert client.get("/history?user=u1", headers={"host": host}).status_code == status


def test_a_token_guards_every_route_but_health(model):
    app = create_app(model, token="sésame")
    client = TestClient(app, "http://shop.example")
    for route in app.routes:
        for wrong in (b"", b"Bearer", b"Bearer s", b"Basic x", b"Basic \xff", "sésame".encode()):
            answer = client.request(min(route.methods), route.path, headers={"authorization": wrong})
            assert answer.status_code == (200 if route.path == "/health" else 401)
    assert client.get("/history?user=u1", headers={"authorization": "Bearer sésame".encode()}).is_success
    assert client.get("/", auth=("anyone", "sésame")).is_success
    assert client.get("/openapi.json", auth=("", "sésame")).json()["security"] == [{"token": []}]


def test_metrics_count_by_route_and_status(model):
    client = TestClient(create_app(model), HERE)
    for path in ("/recommend?user=u1", "/recommend?user=u2", "/similar?item=zz", "/a", "/b"):
        client.get(path)
    samples = [
        s for family in text_string_to_metric_families(client.get("/metrics").text) for s in family.samples
    ]
    counts = {tuple(s.labels.values()): s.value for s in samples if s.name == "fuserec_request_seconds_count"}
    assert counts == {("/recommend", "200"): 2, ("/similar", "404"): 1, ("other", "404"): 2}


def test_a_token_from_a_secrets_file_loses_its_newline(model):
    client = TestClient(create_app(model, token="secret\n"))
    assert client.get("/history?user=u1", headers={"authorization": "Bearer secret"}).is_success
    assert client.get("/history?user=u1", auth=("", "secret\n")).is_success
    assert client.get("/history?user=u1").status_code == 401


def test_a_token_of_only_whitespace_is_refused(model):
    with pytest.raises(FuserecError, match="whitespace"):
        create_app(model, token=" \n")
    with pytest.raises(FuserecError, match="whitespace"):
        listen("127.0.0.1", 0, "\n")


def test_the_guard_knows_its_paths_under_a_prefix(model):
    client = TestClient(create_app(model, token="secret"), root_path="/shop")
    assert client.get("/shop/health").is_success
    assert client.get("/shop/").headers["www-authenticate"].startswith("Basic")
    for path in ("/shop/recommend?user=u1", "/shop/openapi.json"):
        assert client.get(path).status_code == 401
        assert client.get(path, auth=("", "secret")).is_success
    assert client.get("/shop/openapi.json", auth=("", "secret")).json()["security"] == [{"token": []}]


def test_a_batch_is_encoded_a_list_at_a_time(client, monkeypatch):
    """Nothing else runs during one call of the encoder, not even a health check."""
    encoder = Mock(wraps=routes.to_json)
    monkeypatch.setattr(routes, "to_json", encoder)
    answer = client.post("/batch", json={"users": ["u1"] * 50, "deny": ["zz"]}).json()
    assert len(answer["results"]) == 50 and answer["unknown_items"] == ["zz"]
    assert max(str(call).count("item_id") for call in encoder.call_args_list) == 10


def test_batches_share_one_thread(client, monkeypatch):
    """The event loop would wait for the interpreter behind each of many."""
    threads = set()

    def batch(*_):
        threads.add(threading.get_ident())
        time.sleep(0.1)  # so that the requests overlap
        return {"results": [], "unknown_items": []}

    monkeypatch.setattr(Answers, "batch", batch)
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: client.post("/batch", json={"users": []}).is_success, range(4)))
    assert len(threads) == 1
