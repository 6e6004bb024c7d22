"""What the default model chooses, and what it leaves alone."""

import time

import numpy as np
import pytest

import fuserec
from fuserec import Auto, FuserecError
from fuserec.auto import pruning
from fuserec.datasets.synthetic import shop, synthetic
from fuserec.models import HFGCL, sparse, spectral
from fuserec.models.base import Learned
from fuserec.models.sparse import Ridge
from fuserec.ranking import Factors, Scorer
from fuserec.selection.blend import Blend
from fuserec.selection.part import Cost
from fuserec.testing.logs import all_scores, log_of, scattered

TRAIN, TEST = synthetic(600, 200, 12_000).split(0.2)
QUICK = Auto(dim=32, trees=False, hfgcl=HFGCL(preset="fast", epochs=4))


@pytest.fixture(scope="module")
def rec():
    return QUICK.fit(TRAIN, device="cpu")


def chosen(rec):
    return Auto(**rec.info["settings"])


def costly(model):
    return [name for name, part in model.parts.items() if part.cost]


def test_it_reports_each_part_and_beats_popularity(rec):
    scores = rec.info["validation"]["scores"]
    assert set(scores) == {"auto", "walk", "ridge", "spectral", "hfgcl", "popularity"}
    assert scores["auto"] == max(scores.values())
    ours, popular = (fuserec.evaluate(one, TEST)["ndcg@20"] for one in (rec, fuserec.Popular().fit(TRAIN)))
    assert ours > 1.5 * popular


def test_the_saved_settings_give_the_same_model(rec):
    again = chosen(rec).fit(TRAIN, device="cpu")
    np.testing.assert_array_equal(all_scores(again), all_scores(rec))


def test_a_part_that_earns_no_weight_is_not_trained_again_or_stored(monkeypatch):
    sizes = []

    def noise(self, data, run, previous=None):
        sizes.append(len(data))
        vectors = np.random.default_rng(0).standard_normal((2, len(data.items), 4), np.float32)
        return Learned(Scorer(len(data.items), factors=Factors(*vectors)))

    monkeypatch.setattr(HFGCL, "learn", noise)
    data = synthetic(4000, 500, 100_000)
    rec = Auto(trees=False, spectral=None).fit(data, device="cpu")
    assert chosen(rec).hfgcl is None and not rec.scorer.factors and not rec.state
    assert sizes and len(data) not in sizes


@pytest.mark.parametrize(("most", "stage"), [(100, "fit"), (10_000, "trial")])
def test_a_large_catalogue_gets_a_finer_last_fit(most, stage, monkeypatch):
    monkeypatch.setattr(sparse, "LARGE_CATALOGUE", most)
    assert chosen(Auto(walk=None, hfgcl=None, trees=False).fit(TRAIN)).ridge.support == sparse.SUPPORTS[stage]


def test_only_a_large_catalogue_is_pruned(monkeypatch):
    model, sizes = Auto(blend=Blend(weights={"new": {"ridge": 1}}), ridge=Ridge(penalty=6)), []
    for most in (100, 10_000):
        monkeypatch.setattr(pruning, "LARGE_CATALOGUE", most)
        sizes.append(len(model.fit(TRAIN).scorer.neighbours["ridge"].weights))
    assert 0 < sizes[0] < 0.9 * sizes[1]


def test_a_huge_catalogue_goes_without_regressions_unless_nothing_else_is_left(monkeypatch):
    monkeypatch.setattr(sparse, "MOST_ITEMS", 100)
    monkeypatch.setattr(spectral, "LARGE_CATALOGUE", 100)
    assert costly(Auto(hfgcl=None).resolved(TRAIN)) == ["walk"]
    assert costly(Auto(hfgcl=None, ridge=Ridge()).resolved(TRAIN)) == ["walk", "ridge"]
    assert costly(chosen(Auto(walk=None, spectral=None, hfgcl=None, trees=False).fit(TRAIN))) == ["ridge"]


def test_what_is_given_is_left_alone():
    given = Auto(
        hfgcl=None, ridge=Ridge(penalty=77), blend=Blend(weights={"new": {"ridge": 1, "popularity": 0.3}})
    )
    model = chosen(given.fit(TRAIN))
    assert (model.hfgcl, model.ridge.penalty, model.blend) == (None, 77, given.blend)


def test_a_log_too_small_to_validate_gets_every_part():
    rec = QUICK.fit(log_of(scattered(30)), device="cpu")
    assert rec.info["validation"] is None and costly(chosen(rec)) == ["walk", "ridge", "spectral", "hfgcl"]


def test_the_smallest_budget_gives_the_walk_alone():
    rec = Auto(time_budget=0.01).fit(TRAIN)
    assert rec.info["validation"] is None and costly(chosen(rec)) == ["walk"]


@pytest.fixture
def clock(monkeypatch):
    """One that only moves when a part is learned: by 20 seconds for a regression, and 2 for any other."""
    now = [0.0]

    def slow(kind, seconds):
        def table(self, data, allowed=np.inf, quick=kind.table):
            if seconds > allowed:
                raise TimeoutError
            now[0] += seconds
            return quick(self, data)

        monkeypatch.setattr(kind, "table", table)

    slow(sparse.Regression, 20)
    for part in Auto(hfgcl=None).parts.values():
        if part.cost and not isinstance(part, sparse.Regression):
            slow(type(part), 2)
            monkeypatch.setattr(type(part), "cost", Cost(2))  # it cannot stop half-way, so it must say
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    return now


@pytest.mark.parametrize("budget", [5, 30, 60, 100])
def test_the_budget_covers_the_search_and_the_last_fit(budget, clock):
    rec = Auto(hfgcl=None, trees=False, time_budget=budget).fit(TRAIN)
    assert 0 < clock[0] <= budget
    assert ("ridge" in rec.info["validation"]["scores"]) == (budget >= 60)


@pytest.mark.parametrize("budget", [5, 30, 100, 1000])
def test_the_budget_holds_on_a_log_of_events_and_leaves_all_three_lists(budget, clock):
    rec = Auto(hfgcl=None, trees=False, time_budget=budget).fit(shop(400, 150, 10_000))
    assert 0 < clock[0] <= budget
    assert set(rec.pipelines) == {"new", "any", "seen", "cart", "user cart"}
    if budget != 100:
        assert ("forward" in rec.info["validation"]["scores"]) == (budget > 100)


def test_a_model_with_no_part_is_refused():
    with pytest.raises(FuserecError, match="at least one"):
        Auto(walk=None, ridge=None, spectral=None, hfgcl=None).fit(TRAIN)


def test_with_no_validation_popularity_only_breaks_ties():
    weights = Auto(time_budget=0.01).fit(TRAIN).info["settings"]["blend"]["weights"]["new"]
    assert 0 < weights["popularity"] < weights["walk"] / 100
