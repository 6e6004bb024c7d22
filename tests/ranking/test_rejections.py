"""What a user rated too low, or said no to, is never listed for them."""

import csv

import pytest
from fastapi.testclient import TestClient

import fuserec
from fuserec.cli import main
from fuserec.serving import create_app

LIKES = "101:501,502,503 102:501,504,505 103:501,503,504 104:501,502,505"
REFUSALS = "101:504,505 102:502,503 103:502,505 hater:501,599"
EVERY = {"501", "502", "503", "504", "505"}
SCOPES = [{}, {"include_seen": True}, {"only_seen": True}]

pytestmark = pytest.mark.filterwarnings("ignore::fuserec.ranking.UnknownIdsWarning")


def as_sets(text):
    return {user: set(items.split(",")) for user, items in (entry.split(":") for entry in text.split())}


@pytest.fixture(params=["marked", "rated", "rated with times"])
def write(request, save):
    """Writes a log of likes and then refusals, on some day."""

    def write(likes="", refusals="", day=1, name="later.csv"):
        column, yes, no = ("liked", 1, -1) if request.param == "marked" else ("rating", 5, 2)
        timed = "times" in request.param and day is not None
        lines = [f"user_id,item_id,{column}" + ",time" * timed]
        for text, value in (likes, yes), (refusals, no):
            time = f",2024-01-{day:02}" if timed else ""
            for user, items in as_sets(text).items():
                lines += [f"{user},{item},{value}{time}" for item in sorted(items)]
        return save("\n".join(lines) + "\n", name)

    write.options = {} if request.param == "marked" else {"min_rating": 4}
    return write


@pytest.fixture
def rec(write, tmp_path):
    data = fuserec.read(write(LIKES, REFUSALS, name="first.csv"), **write.options)
    fuserec.ItemKNN().fit(data).save(tmp_path / "model")
    return fuserec.load(tmp_path / "model")


def listed(table):
    return set(table["item_id"].to_pylist())


def anything(rec, user):
    return listed(rec.recommend(user, include_seen=True))


@pytest.mark.parametrize("flags", SCOPES, ids=str)
def test_no_query_lists_one(rec, write, tmp_path, capsys, flags):
    client, model = TestClient(create_app(tmp_path / "model"), "http://localhost"), str(tmp_path / "model")
    options = [f"--{name.replace('_', '-')}" for name in flags]
    everyone = rec.recommend(**flags).to_pylist()
    for user in ("101", "102", "104", "hater", "stranger"):
        liked, refused = (as_sets(text).get(user, set()) for text in (LIKES, REFUSALS))
        expected = (liked if "only_seen" in flags else EVERY if flags else EVERY - liked) - refused
        assert listed(rec.recommend(user, **flags)) == expected
        assert listed(rec.recommend(user, allow=sorted(EVERY), **flags)) == expected
        assert listed(rec.recommend_from_history([], user=user, **flags)) == expected
        assert not liked or {row["item_id"] for row in everyone if row["user_id"] == user} == expected
        for answer in (
            client.get("/recommend", params={"user": user, **flags}).json(),
            client.post("/recommend", json={"user": user, **flags}).json(),
            client.post("/batch", json={"users": ["103", user], **flags}).json()["results"][1],
        ):
            assert {row["item_id"] for row in answer["items"]} == expected
        main(["recommend", model, user, *options])
        assert {row["item_id"] for row in csv.DictReader(capsys.readouterr().out.splitlines())} == expected


def test_histories_keep_the_old_ones_and_bring_their_own(rec, write, tmp_path, capsys):
    later = write("new:501 hater:502", "new:502 101:501 grump:501,503", day=2)
    main(["recommend", str(tmp_path / "model"), "--histories", str(later), "--include-seen"])
    printed = list(csv.DictReader(capsys.readouterr().out.splitlines()))
    expected = as_sets("new:501,503,504,505 hater:502,503,504,505 101:502,503 grump:502,504,505")
    for rows in (printed, rec.recommend_from_history(later, include_seen=True).to_pylist()):
        assert {
            user: {row["item_id"] for row in rows if row["user_id"] == user} for user in expected
        } == expected


def test_a_fresh_dislike_is_one(rec):
    dislike = {"item": "503", "kind": "Dislike"}
    assert listed(rec.recommend_from_history([dislike])) == EVERY - {"503"}
    assert listed(rec.recommend_from_history([dislike], user="104")) == {"504"}
    assert listed(rec.recommend_from_history(["503", dislike], include_seen=True)) == EVERY - {"503"}
    assert listed(rec.recommend_from_history([dislike, "503"], include_seen=True)) == EVERY


def test_evaluation_spends_no_place_on_one(rec, write):
    rec = fuserec.update(rec, write("104:506", day=2))  # the only item that is left for 101
    assert fuserec.evaluate(rec, write("101:506", day=3), 1)["recall@1"] == 1
    assert fuserec.evaluate(rec, write("101:506", day=3), 4, include_seen=True)["coverage@4"] == 4 / 6


def test_one_holds_for_an_item_and_a_user_that_only_an_update_brings(rec, write, tmp_path):
    fuserec.update(rec, write("104:599", day=2)).save(tmp_path / "model")
    rec = fuserec.load(tmp_path / "model")
    assert anything(rec, "hater") == EVERY - {"501"} and "599" in anything(rec, "101")
    assert anything(fuserec.update(rec, write("hater:502", day=3)), "hater") == EVERY - {"501"}


@pytest.mark.parametrize("timed", [True, False])
def test_the_last_word_counts(rec, write, timed):
    like = write("101:504", day=2 if timed else None)
    assert listed(rec.recommend_from_history(like, include_seen=True)) == EVERY - {"505"}
    assert listed(rec.recommend_from_history(["504"], user="101", include_seen=True)) == EVERY - {"505"}
    rec = fuserec.update(rec, like)
    assert anything(rec, "101") == EVERY - {"505"}
    rec = fuserec.update(rec, write("104:503", day=3))
    refusal = write("", "101:504 104:503", day=4 if timed else None)
    rec = fuserec.update(rec, refusal)
    assert anything(rec, "101") == EVERY - {"504", "505"}
    assert listed(rec.recommend("104", only_seen=True)) == {"501", "502", "505"}
    assert fuserec.update(rec, refusal) is rec


def test_an_earlier_like_or_a_later_view_undoes_none(save):
    lines = "user,item,event,time\nu,a,buy,2024-01-01\nv,b,buy,2024-01-01\nu,b,dislike,2024-01-05\n"
    rec = fuserec.Popular().fit(save(lines + "u,b,view,2024-01-06\n"))
    for event in ({"item": "b", "time": "2024-01-04"}, {"item": "b", "kind": "view"}):
        assert listed(rec.recommend_from_history([event], user="u", include_seen=True)) == {"a"}
    earlier = save("user,item,event,time\nu,b,buy,2024-01-04\n")
    assert anything(fuserec.update(rec, earlier), "u") == {"a"}
