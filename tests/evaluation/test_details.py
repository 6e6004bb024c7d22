"""Intervals, light and heavy users, users who were not in training, and new items."""

import json

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

import fuserec
from fuserec import FuserecError, evaluate
from fuserec.cli import main
from fuserec.datasets.synthetic import synthetic
from fuserec.evaluation import figures
from fuserec.evaluation.statistics import heavy_from, interval
from fuserec.io.reading import as_log
from tests.ranking.reference import by_bias, log


def test_the_interval_is_that_of_students_t():
    values = np.random.default_rng(0).beta(1, 4, 25)
    assert interval(values) == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))
    assert interval(np.array([0.0, 1.0])) == (0, 1)


@pytest.mark.parametrize("count", [1, 100])
def test_no_hit_at_all_is_no_proof_of_zero(count):
    assert interval(np.zeros(count)) == pytest.approx(tuple(stats.binomtest(0, count).proportion_ci()))


@pytest.mark.parametrize(
    ("degrees", "cut"), [([1, 2, 3, 4], 3), ([1, 1, 1, 9], 9), ([1, 5, 5, 5], 5), ([2, 2], None)]
)
def test_heavy_users_are_about_half_and_equals_stay_together(degrees, cut):
    assert heavy_from(np.array(degrees)) == cut


@pytest.mark.parametrize("cells", [1, 1000])
def test_each_group_is_scored_as_if_it_were_the_whole_test(cells, monkeypatch):
    monkeypatch.setattr(figures, "CELLS_AT_ONCE", cells)
    rec = by_bias(log("u:a v:a w:a,b x:a,b,c y:d,e"), d=2, e=1)
    result = evaluate(rec, log("u:d v:b w:d,fresh x:d"), 1)
    assert (result["heavy_from"], result["light_users"], result["heavy_users"]) == (2, 2, 2)
    assert (result["recall@1_light"], result["recall@1_heavy"]) == (0.5, 0.75)
    assert (result["recall@1_low"], result["recall@1_high"]) == interval(np.array([1, 0, 0.5, 1]))
    assert (result["new_item_pairs"], result["new_item_users"], result["recall@1_new_items"]) == (1, 1, 0)


def test_users_who_were_not_in_training_are_scored_from_their_histories():
    data = synthetic(200, 120, 3000, genres=4)
    is_new = data.events.rows.owners() % 4 == 0
    histories, test = data.select(is_new).split(0.3)
    rec = fuserec.ItemKNN(preset="paper").fit(data.select(~is_new))
    with pytest.raises(FuserecError, match="Nobody can be scored"):
        evaluate(rec, test)
    result = evaluate(rec, test, histories=histories)
    lists = rec.recommend_from_history(histories, 20)
    expected = fuserec.evaluate_lists(lists, test, train=histories)
    names = [name for name in result if name.startswith(("ndcg", "recall")) and "new" not in name]
    assert [result[name] for name in names] == [expected[name] for name in names]
    assert result["users"] == len(test.users) and result["ndcg@20"] > 0.1


def test_a_history_adds_to_a_known_users_and_its_items_are_seen(save, tmp_path, capsys):
    by_bias(log("u:a v:b w:c,d"), a=4, b=3, c=2, d=1).save(tmp_path / "model")
    histories = save("user,item\nu,b\nnew,fresh\n", "histories.csv")
    test = save("user,item\nu,a\nu,b\nu,c\nv,a\nnew,fresh\nnew,a\n")
    main(["evaluate", str(tmp_path / "model"), str(test), "--histories", str(histories), "-k", "1", "--json"])
    result = json.loads(capsys.readouterr().out)
    assert [result[name] for name in ("users", "unknown_users", "seen_pairs", "recall@1")] == [2, 1, 3, 1]


def test_a_catalogue_changes_no_headline_figure_of_a_model_that_ignores_it():
    train, test = synthetic(100, 80, 1500, genres=4).split(0.3)
    train = train.select(train.events.items % 5 > 0)
    ids = test.items.take(np.arange(len(test.items) - 10))  # so some test items are still unknown
    items = pa.table({"item": ids, "price": np.arange(len(ids)) / 2})
    bare, stocked = (
        evaluate(fuserec.ItemKNN(preset="paper").fit(train, items=one), test, 3) for one in (None, items)
    )
    assert 0 < stocked.pop("unknown_items") < bare.pop("unknown_items")
    assert bare == {name: value for name, value in stocked.items() if "among_new" not in name}
    assert bare["new_item_pairs"] > 20 and bare["recall@3_new_items"] == 0


def test_new_items_are_scored_in_the_usual_list_and_among_themselves():
    data = as_log(log("u:a v:a w:b,c"), items=pa.table({"item": list("abcxyz"), "price": range(6)}))
    result = evaluate(by_bias(data, b=5, x=4, c=3, y=2), log("u:b,y v:x,unlisted w:a"), 2)
    assert (result["new_item_pairs"], result["new_item_users"], result["unknown_items"]) == (3, 2, 1)
    assert result["recall@2"] == pytest.approx((1 / 2 + 1 / 2 + 0) / 3)
    assert (result["recall@2_new_items"], result["recall@2_among_new"]) == ((0 + 1 / 2) / 2, (1 + 1 / 2) / 2)
