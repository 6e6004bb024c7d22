"""What the default model chooses, and what it leaves alone."""

from dataclasses import replace

import numpy as np
import pytest
from fuserec.blending.blend import Blend

import fuserec
from fuserec import Auto, FuserecError
from fuserec.datasets.synthetic import synthetic
from fuserec.models import HFGCL, auto, caution, choosing
from fuserec.models.base import Learned
from fuserec.models.sparse import Ridge, Walk
from fuserec.ranking import Factors, Scorer
from fuserec.selection.validation import Validation
from fuserec.testing.logs import all_scores, log_of, scattered
from fuserec.training.run import Run

TRAIN, TEST = synthetic(600, 200, 12_000).split(0.2)
QUICK = Auto(dim=32, hfgcl=HFGCL(preset="fast", epochs=4))


@pytest.fixture(scope="module")
def rec():
    return QUICK.fit(TRAIN, device="cpu")


def chosen(rec):
    return Auto(**rec.info["settings"])


def test_it_reports_each_part_and_beats_popularity(rec):
    scores = rec.info["validation"]["scores"]
    assert set(scores) == {"auto", "walk", "ridge", "hfgcl", "popularity"}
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
        return Learned(Scorer(len(data.items), Factors(*vectors)))

    monkeypatch.setattr(HFGCL, "learn", noise)
    data = synthetic(4000, 500, 100_000)
    rec = Auto().fit(data, device="cpu")
    assert chosen(rec).hfgcl is None and rec.scorer.factors is None and not rec.state
    assert sizes and len(data) not in sizes


@pytest.mark.parametrize(("most", "timed"), [(100, False), (100, True), (10_000, False)])
def test_a_large_catalogue_gets_a_finer_last_fit_and_caution_if_it_has_no_times(most, timed, monkeypatch):
    calls = []
    monkeypatch.setattr(choosing, "LARGE_CATALOGUE", most)
    monkeypatch.setattr(choosing.Search, "prefer_caution", lambda search: calls.append(search))
    times = np.random.default_rng(0).permutation(len(TRAIN)) if timed else None
    model = chosen(Auto(walk=None, hfgcl=None).fit(replace(TRAIN, times=times)))
    assert bool(calls) == (most == 100 and not timed)
    assert model.ridge.support == (4096 if most == 100 else 1024)


def test_only_a_large_catalogue_is_pruned(monkeypatch):
    model, sizes = Auto(hfgcl=None), []
    for most in (100, 10_000):
        monkeypatch.setattr(auto, "LARGE_CATALOGUE", most)
        sizes.append(len(model.learn(TRAIN, Run()).scorer.neighbours.weights))
    assert 0 < sizes[0] < 0.9 * sizes[1]


def test_caution_is_taken_only_where_it_costs_little(monkeypatch):
    search = choosing.Search(QUICK, TRAIN, Validation.of(TRAIN, 0), Run(device="cpu"))
    for name, settings in QUICK.resolved(TRAIN).parts.items():
        search.add(name, settings)
    free = search.mixture
    monkeypatch.setattr(caution, "COST", -1)
    search.prefer_caution()
    assert search.mixture is free
    monkeypatch.setattr(caution, "COST", 1)
    search.prefer_caution()
    blend, ridge = search.mixture.blend, search.mixture.parts["ridge"].settings
    assert (ridge.user_power, blend.length_power, blend.ridge.source_power) == (0.9, 1, 0)


def test_what_is_given_is_left_alone():
    given = Auto(hfgcl=None, ridge=Ridge(penalty=77), blend=Blend(popularity=0.3))
    model = chosen(given.fit(TRAIN))
    assert (model.hfgcl, model.ridge.penalty, model.blend) == (None, 77, given.blend)


def test_a_log_too_small_to_validate_gets_every_part():
    rec = QUICK.fit(log_of(scattered(30)), device="cpu")
    assert rec.info["validation"] is None and list(chosen(rec).parts) == ["walk", "ridge", "hfgcl"]


def test_the_smallest_budget_gives_the_walk_alone():
    rec = Auto(time_budget=0.01).fit(TRAIN)
    assert rec.info["validation"] is None and list(chosen(rec).parts) == ["walk"]


@pytest.mark.parametrize("budget", [5, 30, 60, 100])
def test_the_budget_covers_the_search_and_the_last_fit(budget, monkeypatch):
    """On a clock that only moves when a part is learned."""
    clock = [0.0]

    def slow(kind, seconds):
        def weights(self, data, allowed=np.inf, quick=kind.weights):
            if seconds > allowed:
                raise TimeoutError
            clock[0] += seconds
            return quick(self, data)

        monkeypatch.setattr(kind, "weights", weights)

    slow(Walk, 2), slow(Ridge, 20)
    monkeypatch.setattr(choosing.time, "monotonic", lambda: clock[0])
    rec = Auto(hfgcl=None, time_budget=budget).fit(TRAIN)
    assert clock[0] <= budget
    assert ("ridge" in rec.info["validation"]["scores"]) == (budget >= 60)


def test_refusals(monkeypatch):
    with pytest.raises(FuserecError, match="at least one"):
        Auto(walk=None, ridge=None, hfgcl=None).fit(TRAIN)
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(FuserecError, match="--model hfgcl"):
        Auto().fit(TRAIN)
