import sys

import numpy as np
import pyarrow as pa
import pytest

import fuserec
from fuserec.ranking import UnknownIdsWarning, results
from tests.ranking.reference import FULL, by_bias, case, log
from tests.ranking.test_trees import ITEMS, REC, SCOPES


@pytest.mark.parametrize("shape", [FULL, "factors", "dense", "bias+sparse"])
def test_pairs_keep_their_order_and_repeats(shape):
    model, random = case(shape), np.random.default_rng(0)
    pairs = list(zip(random.integers(11, size=300), random.integers(70, size=300), strict=True))
    named = [(f"u{user}", f"i{item}") for user, item in pairs]
    found = model.rec.score(named).to_pydict()
    assert list(zip(found["user_id"], found["item_id"], strict=True)) == named
    np.testing.assert_allclose(found["score"], [model.scores(user)[item] for user, item in pairs], atol=1e-4)


@pytest.mark.parametrize("scope", SCOPES)
def test_a_score_is_that_of_the_whole_list_whatever_else_is_asked(monkeypatch, scope):
    monkeypatch.setattr(results, "ROWS_AT_ONCE", 400)
    lists = REC.recommend(k=ITEMS, **scope)
    for count in (len(lists), 7):
        some = lists.take(np.random.default_rng(0).permutation(len(lists))[:count])
        np.testing.assert_allclose(REC.score(some, **scope)["score"], some["score"], atol=1e-4)


def test_an_unknown_user_gets_the_fallback_and_an_unknown_item_null():
    rec = by_bias(log([(7, 1), (8, 1), (8, 2)], integer=True))
    with pytest.warns(UnknownIdsWarning) as caught:
        found = rec.score([(9, 2), (7, 3), ("7.0", 2)])
    assert found.to_pydict() == {"user_id": [9, 7, 7], "item_id": [2, 3, 2], "score": [0.5, None, 0]}
    assert [str(one.message)[-3:] for one in caught] == ["'9'", "'3'"]
    assert rec.score([]).schema == found.schema


def test_a_dataframe_keeps_long_ids_exact():
    frame = fuserec.to_pandas(pa.table({"item_id": [2**62 + 1, None], "score": [1.0, None]}))
    assert frame["item_id"][0] == 2**62 + 1 and frame.isna().sum().tolist() == [1, 1]


def test_a_dataframe_needs_pandas(monkeypatch):
    lists = REC.recommend()
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(fuserec.FuserecError, match="pip install pandas"):
        fuserec.to_pandas(lists)
