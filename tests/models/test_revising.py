"""What an update of the default model revises, and what it leaves alone."""

from dataclasses import replace

import numpy as np
import pytest
from fuserec.blending.blend import Blend, Term

import fuserec
from fuserec import Auto
from fuserec.datasets.synthetic import synthetic
from fuserec.models import HFGCL, caution, choosing, revising
from fuserec.models.sparse import Ridge
from fuserec.training.run import Run

LOG, TEST = synthetic(1500, 200, 40_000).split(0.2)
OLD, NEW = LOG.split(0.1)
BRIEF = HFGCL(preset="fast", dim=32, epochs=2, spectral_rounds=4)


def settings(rec):
    return Auto(**rec.info["settings"])


def spoiled(rec, **changes):
    """As if the first fit had chosen badly."""
    return replace(
        rec, info=rec.info | {"settings": settings(rec).with_settings(**changes).model_dump(mode="json")}
    )


@pytest.fixture(scope="module")
def rec():
    return Auto(hfgcl=None, walk=None).fit(OLD)


def test_weights_and_penalty_move_towards_what_the_new_pairs_favour(rec, monkeypatch):
    poor = spoiled(rec, ridge=Ridge(penalty=0.3), blend=Blend(popularity=-0.3))
    updated = fuserec.update(poor, NEW)
    assert settings(updated).blend.popularity > -0.3 and settings(updated).ridge.penalty > 0.3
    monkeypatch.setattr(revising, "revised", lambda model, *_: model)
    revised, kept = (fuserec.evaluate(one, TEST)["ndcg@20"] for one in (updated, fuserec.update(poor, NEW)))
    assert revised > 1.02 * kept


def test_fewer_pairs_move_them_less_and_a_handful_not_at_all(rec):
    poor, draws = spoiled(rec, blend=Blend(popularity=-0.3)), np.random.default_rng(0).random(len(NEW))
    updates = (fuserec.update(poor, NEW.select(draws < share)) for share in (0.01, 0.2, 1))
    handful, few, many = (settings(one).blend.popularity + 0.3 for one in updates)
    assert handful == 0 < few < many / 3


def test_what_was_given_stays():
    given, poor = Auto(hfgcl=None, walk=None, ridge=Ridge(penalty=77)), Blend(popularity=-0.3)
    fixed = given.with_settings(blend=poor).fit(OLD)
    assert settings(fuserec.update(fixed, NEW)) == settings(fixed)
    after = settings(fuserec.update(spoiled(given.fit(OLD), blend=poor), NEW))
    assert after.ridge.penalty == 77 and after.blend != poor


def test_a_cautious_blend_stays_cautious(monkeypatch):
    monkeypatch.setattr(choosing, "LARGE_CATALOGUE", 100)
    monkeypatch.setattr(choosing.Search, "add", every_part)
    monkeypatch.setattr(caution, "COST", 1)
    first = Auto(hfgcl=BRIEF).fit(OLD, device="cpu")
    before, after = settings(first), settings(fuserec.update(first, NEW, device="cpu"))
    assert first.info["validation"]["cautious"] and after.blend != before.blend
    assert (after.blend.length_power, after.blend.ridge.source_power) == (1, 0)
    assert before.ridge.support == 4096 and after.ridge == before.ridge.with_settings(support=2048)


def every_part(search, name, part):
    search.mixture = search.mix({**search.mixture.parts, name: search.learn(name, part)}, Blend(), 0)
    search.alone[name] = search.mixture


def test_the_vectors_that_are_validated_are_those_that_were_trained():
    fitted = BRIEF.fit(OLD, device="cpu")
    found = BRIEF.resolved(OLD).factors(fitted, Run(device="cpu"))
    np.testing.assert_allclose(found.items / BRIEF.carried, fitted.scorer.factors.items, atol=1e-6)


def test_a_weight_moves_in_its_logarithm():
    start, end = Blend(popularity=0, walk=Term(weight=1)), Blend(popularity=1, walk=Term(weight=16))
    moved = revising._towards(start, end, 0.25)
    assert (moved.popularity, moved.walk.weight) == (0.25, 2)
