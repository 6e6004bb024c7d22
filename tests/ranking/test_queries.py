from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from fuserec import FuserecError
from fuserec.ranking import UnknownIdsWarning, results
from tests.ranking.reference import SHAPES, assert_best, by_bias, case, log, titled


def names(numbers):
    return None if numbers is None else [f"i{number}" for number in numbers]


def rows_of(table, user):
    return [row for row in table.to_pylist() if row["user_id"] == user]


@pytest.mark.parametrize("shape", SHAPES)
def test_any_filters_leave_exactly_the_best_eligible_items(shape):
    for seed in range(8):
        random = np.random.default_rng(seed)
        size, k = random.integers(2, 150), random.choice([1, 5, 200])
        model = case(shape, seed, random.integers(1, 10), size, random.integers(1, 20))
        allow, deny = (
            random.integers(size, size=random.integers(size)) if seed & bit else None for bit in (1, 2)
        )
        include_seen = bool(seed & 4)
        table = model.rec.recommend(k=k, allow=names(allow), deny=names(deny), include_seen=include_seen)
        eligible = set(range(size) if allow is None else allow) - set(() if deny is None else deny)
        for user in range(len(model.seen)):
            left = eligible if include_seen else eligible - model.past(user)
            assert_best(rows_of(table, f"u{user}"), model.scores(user), left, k)
        assert not any(table["fallback"].to_pylist())


@pytest.mark.parametrize("shape", SHAPES)
def test_a_history_counts_at_once(shape):
    model, fresh, every = case(shape), {3, 40, 41}, set(range(70))
    stranger = model.rec.recommend_from_history(names([41, 3, 40, 3]), 5).to_pylist()
    assert_best(stranger, model.scores(None, fresh), every - fresh, 5)
    both = fresh | model.past(2)
    known = model.rec.recommend_from_history(names(fresh), 5, user="u2").to_pylist()
    assert_best(known, model.scores(2, both), every - both, 5)
    table = model.rec.recommend_from_history(log("new:i3,i40,i41 u2:i3,i40,i41"), 5)
    assert rows_of(table, "u2") == known
    assert rows_of(table, "new") == [row | {"user_id": "new"} for row in stranger]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("user", "fresh"), [(4, []), (4, [1, 9]), (None, [1, 9])])
def test_an_explanation_adds_up_to_the_score(shape, user, fresh):
    model = case(shape)
    past = set(fresh) | (set() if user is None else model.past(user))
    for item, score in list(enumerate(model.scores(user, past)))[::9]:
        rows = model.rec.explain(user and f"u{user}", f"i{item}", history=names(fresh)).to_pylist()
        sizes = [row["contribution"] for row in rows]
        assert sum(sizes) == pytest.approx(score, abs=1e-4)
        assert sizes == sorted(sizes, reverse=True)
        named = {row["item_id"] for row in rows if row["reason"] == "past item"}
        assert named == (set() if shape == "bias" else set(names(past)))


@pytest.mark.parametrize("shape", ["factors+sparse", "factors+dense"])
def test_each_past_item_gets_its_own_share(shape):
    model = case(shape)
    a, count = model.arrays, len(model.past(0))
    for row in model.rec.explain("u0", "i7").to_pylist():
        past = int(row["item_id"][1:])
        share = a["history"][past] @ a["items"][7] / count**0.5 + a["weights"][past, 7] / count**0.3
        assert row["contribution"] == pytest.approx(share, abs=1e-5)


@pytest.mark.parametrize("shape", ["factors+own+unit+bias", "factors", "dense", "bias"])
def test_similar_items_and_users_are_the_nearest_by_cosine(shape):
    model = case(shape)
    items, users = model.seen.T * 1.0, model.seen * 1.0
    if "factors" in shape:
        items, users = model.arrays["items"], np.array([model.vector(u, model.past(u)) for u in range(11)])
    for similar, vectors, key in (
        (model.rec.similar_items, items, "item_id"),
        (model.rec.similar_users, users, "user_id"),
    ):
        units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        cosines = units @ units[3]
        others = set(range(len(units)) if "factors" in shape else np.flatnonzero(cosines)) - {3}
        for k in (4, 100):
            assert_best(similar(f"{key[0]}3", k).to_pylist(), cosines, others, k, key)


def test_a_list_is_as_short_as_what_is_left():
    rec = by_bias(log("u:a,b all:a,b,c"), a=5, b=4, c=-1)
    assert rec.recommend(["all", "u"], 10).to_pylist() == [
        {"user_id": "u", "item_id": "c", "score": -1.0, "rank": 1, "fallback": False}
    ]
    for empty in (rec.recommend("all"), rec.recommend([]), rec.recommend("u", allow=[])):
        assert empty.num_rows == 0 and empty.schema == rec.recommend("u").schema


def test_an_unknown_user_gets_one_marked_popular_list():
    rec = by_bias(log("u:a,b,c v:b,c w:c x:d"), a=9)
    table = rec.recommend(["new", "u", "other"], 3)
    assert table["user_id"].to_pylist() == ["new"] * 3 + ["u"] + ["other"] * 3
    assert table["item_id"].to_pylist() == [*"cba", "d", *"cba"]
    assert table["fallback"].to_pylist() == [True] * 3 + [False] + [True] * 3
    assert rec.recommend("new", 3, allow=[*"acd"], deny="c")["item_id"].to_pylist() == ["a", "d"]
    assert rec.recommend_from_history([], 3)["item_id"].to_pylist() == [*"cba"]


def test_unknown_items_are_ignored_and_named():
    rec = case().rec
    with pytest.warns(UnknownIdsWarning, match="1 unknown item in the history: 'zz'"):
        assert rec.recommend_from_history(["i1", "zz", "zz"]) == rec.recommend_from_history("i1")
    with pytest.warns(UnknownIdsWarning, match="histories: 'zz'"):
        assert all(rec.recommend_from_history(log("new:zz"))["fallback"].to_pylist())
    with pytest.warns(UnknownIdsWarning, match="allow list: 'zz'"):
        assert rec.recommend("u1", allow="zz").num_rows == 0


def test_ids_come_back_as_they_were_given():
    rec = by_bias(log([(7, 1), (8, 2), (8, 2**63 - 1)], integer=True))
    for asked in (7, "7", 7.0, np.array([7]), pa.array([7])):
        assert rec.recommend(asked).select([0, 1]).to_pydict() == {
            "user_id": [7, 7],
            "item_id": [2, 2**63 - 1],
        }
    assert rec.recommend([9, 7], 1)["user_id"].to_pylist() == [9, 7]
    assert rec.recommend(["x", 7], 1)["user_id"].to_pylist() == ["x", "7"]
    rec = by_bias(log([("007", "é"), ("7", "日本"), ("7", "007")]))
    table = rec.recommend(["007", "7"])
    table.validate(full=True)
    assert table["item_id"].to_pylist() == ["007", "日本", "é"]


@pytest.mark.parametrize("titles", [["A", "B", ""], ["", "", ""], ["A", None, "C"]])
def test_titles_follow_their_items(titles):
    rec = by_bias(log("u:a v:b,c"), c=1)
    rec = replace(rec, data=replace(rec.data, titles=pa.array(titles)))
    assert rec.recommend("u")["title"].to_pylist() == [titles[2], titles[1]]
    assert rec.similar_items("b")["title"].to_pylist() == [titles[2]]
    assert rec.explain("u", "c")["title"].to_pylist() == [None]


def test_history_is_latest_first():
    rec = titled(by_bias(log("u:a,b,c", times=[2, 3, 1])), "ABC")
    assert rec.history("u").to_pydict() == {"item_id": [*"bac"], "title": [*"BAC"]}


def test_a_stream_holds_the_same_rows_in_bounded_tables(monkeypatch):
    rec = case().rec
    for users in (None, ["u3", "new", *["u1"] * 7], log("a:i1 b:i2 c:i3 d:i4 u1:i5")):
        whole = rec.recommend(users, 5)
        with monkeypatch.context() as patch:
            patch.setattr(results, "ROWS_AT_ONCE", 10)
            tables = list(rec.stream(users, 5))
        assert max(map(len, tables)) == 10 and pa.concat_tables(tables) == whole


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda rec: rec.recommend("u1", 0), "k must be"),
        (lambda rec: rec.recommend("u1", 2.5), "k must be"),
        (lambda rec: rec.similar_items("zz"), "no item 'zz'"),
        (lambda rec: rec.similar_users("zz"), "no user 'zz'"),
        (lambda rec: rec.explain("zz", "i1"), "no user 'zz'"),
        (lambda rec: rec.explain("u1", "zz"), "no item 'zz'"),
        (lambda rec: rec.recommend_from_history({"u1": ["i1"]}), "fuserec.read"),
        (lambda rec: rec.recommend_from_history(pa.table({"item": ["i1"]})), "column"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(FuserecError, match=message):
        call(case().rec)
