from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from fuserec import FuserecError
from fuserec.data.catalogue import Catalogue
from fuserec.ranking import (
    Factors,
    Neighbours,
    Pipeline,
    Recommender,
    Scorer,
    Term,
    UnknownIdsWarning,
    Weighting,
    results,
)
from tests.ranking.reference import FULL, assert_best, case, log
from tests.ranking.test_attributes import with_columns


def test_every_table_counts_by_the_weights_of_its_terms():
    model = case(FULL)
    terms = [Term("factors", weight=0.5), Term("neighbours", weight=2), Term("bias", weight=9)]
    terms.append(Term("neighbours", Weighting(decay=0.5), 1))
    rec, a = replace(model.rec, scorer=model.rec.scorer.with_terms(terms)), model.arrays
    scores = 0.5 * a["items"] @ a["history"][3] / np.linalg.norm(a["history"][3]) + 3 * a["weights"][3]
    assert_best(rec.similar_items("i3", 100).to_pylist(), scores, set(range(70)) - {3}, 100)
    rec = replace(rec, pipelines={"cart": Pipeline(rec.scorer.with_terms([Term("neighbours")]))})
    assert_best(rec.similar_items("i3").to_pylist(), scores + a["weights"][3], set(range(70)) - {3}, 10)


@pytest.mark.parametrize("shape", [FULL, "factors", "dense"])
def test_many_items_get_the_lists_that_each_gets_alone(monkeypatch, shape):
    rec = with_columns(case(shape).rec, shelf=("number", np.arange(70) % 5.0))
    filters = {"where": "shelf>0", "max_per": "shelf=1", "deny": ["i1", "i2"]}
    monkeypatch.setattr(results, "ROWS_AT_ONCE", 100)
    everything = rec.similar_items(k=6, **filters)
    assert everything.column_names == ["source_id", "item_id", "score", "rank"]
    for item in ("i0", "i2", "i69"):
        alone = rec.similar_items(item, 6, **filters).to_pylist()
        assert [{"source_id": item} | row for row in alone] == rec.similar_items(
            [item], 6, **filters
        ).to_pylist()
        assert [row["item_id"] for row in everything.to_pylist() if row["source_id"] == item] == [
            row["item_id"] for row in alone
        ]
        best = {}
        for row in rec.similar_items(item, 70, deny=["i1", "i2"]).to_pylist():
            best.setdefault(int(row["item_id"][1:]) % 5, row["item_id"])
        assert [row["item_id"] for row in alone] == [item for shelf, item in best.items() if shelf]


def test_an_item_is_placed_by_whichever_table_has_it():
    tastes = np.array([[1, 0], [1, 0.1], [0, 0], [0, 0]], np.float32)
    words = np.zeros((4, 4), np.float32)
    words[2, :2] = 0.2, 0.9
    scorer = Scorer(4, tastes=Factors(tastes, tastes, unit=True), words=Neighbours.dense(words))
    rec = Recommender(log("u:a,b,c,d"), scorer.with_terms([Term("tastes")]))
    assert rec.similar_items("c", 2)["item_id"].to_pylist() == ["b", "a"]
    assert rec.similar_items("d").num_rows == 0


def test_unknown_items_among_many_are_named_and_skipped():
    rec = case().rec
    with pytest.warns(UnknownIdsWarning, match="'zz'"):
        assert rec.similar_items(["zz", "i1"]) == rec.similar_items(pa.array(["i1"]))
    assert rec.similar_items([]).num_rows == 0
    with pytest.raises(FuserecError, match="no filter 'only_seen'"):
        rec.similar_items("i1", only_seen=True)


def test_a_new_item_is_no_more_alike_for_its_stretched_vector():
    data = log("u:a,b").with_catalogue(Catalogue(log("u:a,b,c").items, {}))
    units = np.array([[1, 0], [0.8, 0.6], [0.6, 0.8]], np.float32)
    content = Factors(units * np.float32([[1], [1], [5]]), units)
    rec = Recommender(data, Scorer(3, content=content, words=Neighbours.dense(np.zeros((3, 3)))))
    assert rec.similar_items("a")["score"].to_pylist() == pytest.approx([0.8, 0.6])
    assert rec.recommend("u")["score"][0].as_py() > 5
