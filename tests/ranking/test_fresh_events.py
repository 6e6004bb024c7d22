"""The same events give the same lists, however they arrive."""

import csv
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from fastapi.testclient import TestClient

import fuserec
from fuserec import FuserecError
from fuserec.cli import main
from fuserec.serving import create_app
from tests.ranking.terms import DAY, shop

SHOP = shop()
REC = replace(SHOP.rec, data=replace(SHOP.rec.data, rejected=None))
SCOPES = [{}, {"include_seen": True}, {"only_seen": True}]
ITEMS = ["i9", "i3", "i9", "i20"]


def moment(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


FIELDS = {
    "time": [moment(SHOP.now + day * DAY) for day in (1, 2, 4, 4)],
    "kind": ["buy", "view", "Buy", "cart"],
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    REC.save(folder := tmp_path_factory.mktemp("model"))
    return folder


@pytest.fixture(scope="module")
def client(model):
    return TestClient(create_app(model), "http://localhost")


def assert_same(rows, table):
    assert [row["item_id"] for row in rows] == table["item_id"].to_pylist()
    assert [float(row["score"]) for row in rows] == pytest.approx(table["score"].to_pylist(), abs=1e-4)


def as_csv(user, events):
    header = ",".join(["user", *events[0]]).replace("kind", "event")
    return "\n".join([header, *(",".join([user, *event.values()]) for event in events)]) + "\n"


@pytest.mark.parametrize("fields", [(), ("time",), ("kind",), ("time", "kind")], ids=str)
@pytest.mark.parametrize("user", ["u1", "new"])
def test_python_the_command_and_the_server_agree(model, client, save, capsys, user, fields):
    events = [{"item": item} | {name: FIELDS[name][n] for name in fields} for n, item in enumerate(ITEMS)]
    command = ["recommend", str(model), "--histories", str(save(as_csv(user, events)))]
    command += [] if "time" in fields else ["--ordered"]
    for flags in SCOPES:
        expected = REC.recommend_from_history(events, user=user, **flags)
        assert len(expected) and expected != REC.recommend(user, **flags)
        main([*command, *(f"--{name.replace('_', '-')}" for name in flags)])
        assert_same(list(csv.DictReader(capsys.readouterr().out.splitlines())), expected)
        question = {"user": None if user == "new" else user, "history": events, **flags}
        assert_same(client.post("/recommend", json=question).json()["items"], expected)


def test_fresh_events_count_as_those_of_the_log_do():
    """With the user's own vector left out, a stranger with the same events has the same scores."""
    model = shop(3, ("plain", "sparse", "bias"))
    own = [event for event in model.events[0] if event.basket < 6]
    seconds = sorted({event.seconds for event in own})
    own = [event._replace(basket=seconds.index(event.seconds)) for event in own]
    own = list(dict.fromkeys(own))
    events = [{"item": f"i{event.item}", "time": event.seconds, "kind": event.kind} for event in own]
    model.events.append(own)
    scores = model.scores(-1)
    for row in model.rec.recommend_from_history(events[::-1], 40, include_seen=True).to_pylist():
        assert row["score"] == pytest.approx(scores[int(row["item_id"][1:])], abs=1e-4)


def test_order_and_repeats_matter():
    lists = [REC.recommend_from_history(items) for items in (["i1", "i2"], ["i2", "i1"], ["i2", "i1", "i2"])]
    assert lists[0] != lists[1] != lists[2] != lists[0]


def test_a_viewed_item_is_new_and_a_bought_one_is_not():
    events = [{"item": "i1", "kind": "view"}, {"item": "i2", "kind": "cart"}, "i3"]
    new = REC.recommend_from_history(events, 40)["item_id"].to_pylist()
    assert len(new) == 39 and "i3" not in new
    assert REC.recommend_from_history(events, only_seen=True)["item_id"].to_pylist() == ["i3"]


def test_an_overlapping_export_adds_no_repeats(save):
    old = [{"item": f"i{e.item}", "time": moment(e.seconds), "kind": e.kind} for e in SHOP.events[1]]
    new = {"item": "i5", "time": FIELDS["time"][0], "kind": "buy"}
    assert REC.recommend_from_history(save(as_csv("u1", old))) == REC.recommend("u1")
    expected = REC.recommend_from_history([new], user="u1")
    assert REC.recommend_from_history(save(as_csv("u1", [*old[-5:], new]))) == expected


@pytest.mark.parametrize(
    ("event", "reason"),
    [
        ({"item": "i1", "time": "yesterday"}, "Write a time as"),
        ({"item": "i1", "time": 1e18}, "Write a time as"),
        ({"item": "i1", "kind": "wish"}, "only view, cart, buy"),
        ({"item": "i1", "kind": ""}, "only view, cart, buy"),
        ({"item": "i1", "when": 1}, "when"),
        ({"kind": "view"}, "item"),
    ],
)
def test_a_bad_event_is_given_its_reason(client, event, reason):
    with pytest.raises(FuserecError, match=reason):
        REC.recommend_from_history([event])
    for path, rest in ("/recommend", {}), ("/explain", {"item": "i2"}):
        answer = client.post(path, json={"history": [event], **rest})
        assert answer.status_code == 422 and reason in answer.json()["detail"]


def test_both_scopes_at_once_are_refused(client):
    both = {"include_seen": True, "only_seen": True}
    with pytest.raises(FuserecError, match="not for both"):
        REC.recommend("u1", **both)
    question = {"user": "u1", **both}
    for answer in (client.get("/recommend", params=question), client.post("/recommend", json=question)):
        assert answer.status_code == 422 and "not for both" in answer.json()["detail"]


def test_history_is_latest_first_also_for_an_item_bought_again(save):
    rec = fuserec.Popular().fit(save("user,item,time\nu,a,2024-01-01\nu,b,2024-01-02\nu,c,2024-01-03\n"))
    rec = fuserec.update(rec, save("user,item,time\nu,a,2024-01-04\n"))
    assert rec.history("u")["item_id"].to_pylist() == [*"acb"]


@pytest.mark.parametrize("later", ["user,item\nu,c\n", "user,item,time\nu,c,\nv,a,2024-01-03\n"])
def test_an_untimed_row_erases_no_time(save, later):
    first = fuserec.Popular().fit(save("user,item,time\nu,b,2024-01-01\nu,a,2024-01-02\nv,c,2024-01-01\n"))
    rec = fuserec.update(first, save(later))
    assert rec.data.times[:2].tolist() == first.data.times[:2].tolist()
    assert rec.history("u")["item_id"].to_pylist() == [*"cab"]
