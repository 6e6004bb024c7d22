"""The second stage: its kernel, its lists and its file."""

import json
import subprocess
import sys
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from fuserec import FuserecError, files, load
from fuserec.ranking import Pipeline, storage
from fuserec.ranking.features import feature_count
from fuserec.ranking.pipeline import SHORTLIST
from fuserec.selection.boosting import as_arrays
from tests.ranking.terms import random_trees, shop

ITEMS = SHORTLIST + 60
SCOPES = [{}, {"include_seen": True}, {"only_seen": True}]
FIRST = shop(items=ITEMS).rec
TREES = random_trees(feature_count(FIRST.scorer))
REC = replace(FIRST, pipelines=dict.fromkeys(("new", "any", "seen"), Pipeline(FIRST.scorer, TREES)))

# In a process of its own, since LightGBM and torch may crash in one.
LIGHTGBM = """
import json, sys
sys.modules.update(dict.fromkeys(["pandas", "sklearn", "matplotlib", "pyarrow", "dask", "polars"]))
import lightgbm, numpy as np
rows, results = np.load(sys.argv[1]), []
labels = rows[:, 0] * rows[:, 1] + np.sin(rows[:, 2]) + (rows[:, 3] > 0)
for leaves, least in (15, 5), (2, 5), (15, 150), (15, 10_000):
    settings = {"num_leaves": leaves, "min_data_in_leaf": least, "use_missing": False, "verbosity": -1}
    settings |= {"feature_pre_filter": False, "num_threads": 1}
    booster = lightgbm.train(settings, lightgbm.Dataset(rows, labels), 20)
    roots = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
    results.append([roots, booster.predict(rows, num_threads=1).tolist()])
print(json.dumps(results))
"""


def items_of(table):
    return table["item_id"].to_pylist()


def test_the_kernel_predicts_what_lightgbm_does(tmp_path):
    random = np.random.default_rng(0)
    rows = random.standard_normal((701, 4), np.float32)
    rows[:, 1] = random.integers(-2, 3, 701)
    rows[:, 3] = np.where(rows[:, 3] > 0, np.nextafter(np.float32(1), 2), 1) * random.integers(2, size=701)
    np.save(tmp_path / "rows.npy", rows)
    results = json.loads(subprocess.check_output([sys.executable, "-c", LIGHTGBM, tmp_path / "rows.npy"]))
    sizes = [str(roots[0]).count("leaf_value") for roots, _ in results]
    assert sizes[:2] == [15, 2] and 2 < sizes[2] < 15 and sizes[3] == 1
    for (roots, expected), size in zip(results, sizes, strict=True):
        trees = as_arrays(roots, 14 if size > 2 else size - 1)
        for some in (trees, as_arrays(roots, 14)):
            assert some.fits(4)
            np.testing.assert_allclose(some.predict(rows), expected, atol=1e-5)


@pytest.mark.parametrize("flags", SCOPES)
@pytest.mark.parametrize("user", ["u0", "u6"])
def test_any_k_gives_a_prefix_of_one_falling_order(user, flags):
    whole, first = (rec.recommend(user, 10**6, **flags) for rec in (REC, FIRST))
    assert all(a >= b for a, b in pairwise(whole["score"].to_pylist()))
    assert set(items_of(whole)[:SHORTLIST]) == set(items_of(first)[:SHORTLIST])
    assert whole[SHORTLIST:] == first[SHORTLIST:]
    assert len(whole) < 10 or items_of(whole) != items_of(first)
    for k in (1, 10, SHORTLIST - 1, SHORTLIST, SHORTLIST + 1):
        assert REC.recommend(user, k, **flags) == whole[:k]


def test_a_list_does_not_depend_on_who_shares_its_batch():
    users = ["u1", "stranger", "u6", "u2"]
    alone = [row for user in users for row in REC.recommend(user).to_pylist()]
    assert REC.recommend(users).to_pylist() == alone
    assert len(REC.recommend([])) == len(REC.recommend("u1", allow=[])) == 0


def test_filters_apply_before_the_shortlist():
    order = items_of(FIRST.recommend("u0", ITEMS))
    best, rest = order[:SHORTLIST], order[SHORTLIST:]
    found = REC.recommend("u0", ITEMS, deny=best)
    assert sorted(items_of(found)) == sorted(rest) and items_of(found) != rest
    assert REC.recommend("u0", 5, allow=rest) == found[:5]


@pytest.mark.parametrize("flags", SCOPES)
def test_an_explanation_adds_up_with_the_reranking(flags):
    first = {row["item_id"]: row["score"] for row in FIRST.recommend("u0", ITEMS, **flags).to_pylist()}
    for row in REC.recommend("u0", ITEMS, **flags).to_pylist()[::40]:
        shares = REC.explain("u0", row["item_id"], **flags).to_pylist()
        [lift] = [share["contribution"] for share in shares if share["reason"] == "reranking"]
        assert lift == pytest.approx(row["score"] - first[row["item_id"]], abs=1e-4)
        assert sum(share["contribution"] for share in shares) == pytest.approx(row["score"], abs=1e-4)


@pytest.fixture
def saved(tmp_path):
    REC.save(tmp_path)
    return tmp_path / storage.FILE


SERVE = """
import gc, json, sys
from fastapi.testclient import TestClient
from numba.core.dispatcher import Dispatcher
from fuserec.serving import create_app

def compiled():
    return {(str(one), *one.signatures) for one in gc.get_objects() if issubclass(type(one), Dispatcher)}

client = TestClient(create_app(sys.argv[1]), "http://localhost")
before, history = compiled(), ["i1", {"item": "i2", "kind": "view", "time": 5}]
for flags in {}, {"include_seen": True}, {"only_seen": True}:
    for who in {"user": "u1"}, {"history": history}, {"user": "u1", "history": history}:
        client.post("/recommend", json=flags | who | {"deny": ["i3"]}).raise_for_status()
        client.post("/explain", json=flags | who | {"item": "i3"}).raise_for_status()
    client.post("/batch", json=flags | {"users": ["u1", "u2", "stranger"]}).raise_for_status()
for path in "/similar?item=i1", "/similar-users?user=u1", "/?user=u1", "/recommend?user=u1":
    answer = client.get(path).raise_for_status()
libraries = [name for name in ("lightgbm", "torch") if name in sys.modules]
print(json.dumps([answer.json()["items"], libraries, [one[0] for one in compiled() - before]]))
"""


def test_a_server_needs_no_library_and_has_every_kernel_before_its_first_request(saved):
    items, libraries, late = json.loads(subprocess.check_output([sys.executable, "-c", SERVE, saved.parent]))
    assert items == REC.recommend("u1").drop_columns(["user_id", "fallback"]).to_pylist()
    assert (libraries, late) == ([], [])


def assert_refused(saved, arrays, header):
    files.write_arrays(saved, arrays, header)
    with pytest.raises(FuserecError, match="damaged"):
        load(saved.parent)


@pytest.mark.parametrize(
    "change",
    [lambda a: a[: len(a) // 2], lambda a: a[:0], lambda a: a.astype(np.float64), lambda a: a[None]],
    ids=["half", "empty", "other type", "other shape"],
)
def test_arrays_that_do_not_fit_never_reach_a_kernel(saved, change):
    arrays, header = files.read_arrays(saved)
    for name in arrays.keys() - {"tables.dense.indices"}:  # with none, it is still a whole table
        assert_refused(saved, arrays | {name: change(arrays[name])}, header)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("trees.new.features", feature_count(FIRST.scorer)),
        ("trees.new.features", -1),
        ("trees.any.left", 7),
        ("trees.any.right", 2),  # itself
        ("trees.seen.leaves", np.nan),
        ("log.kinds", 3),
        ("log.kinds", -1),
        ("log.baskets", 1000),
        ("log.baskets", -2),
        ("rejected.indices", 1000),
        ("tables.thin.indices", ITEMS),
        ("tables.thin.indptr", 10**6),
    ],
)
def test_values_out_of_range_never_reach_a_kernel(saved, name, value):
    arrays, header = files.read_arrays(saved)
    arrays[name].flat[-1] = value
    assert_refused(saved, arrays, header)


@pytest.mark.parametrize(
    "change",
    [
        {"table": "absent"},
        {"weight": float("nan")},
        {"weight": "1"},
        {"weighting": {"decay": 2}},
        {"weighting": {"lifetime": 0}},
        {"weighting": {"form": "other"}},
        {"weighting": {"kind": []}},
        {"weighting": {"other": 1}},
    ],
    ids=str,
)
def test_a_damaged_term_never_reaches_a_kernel(saved, change):
    arrays, header = files.read_arrays(saved)
    header["lists"]["any"][0] |= change
    assert_refused(saved, arrays, header)
