"""What an update of the default model revises, and what it leaves alone."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import pytest
from pydantic import Field

import fuserec
from fuserec import Auto
from fuserec.datasets.synthetic import synthetic
from fuserec.models import HFGCL, sparse
from fuserec.models.sparse import Ridge
from fuserec.selection import revision
from fuserec.selection.blend import Blend
from fuserec.selection.validation import Validation
from fuserec.training.run import Run

LOG, TEST = synthetic(1500, 200, 40_000).split(0.2)
OLD, NEW = LOG.split(0.1)
BRIEF = HFGCL(preset="fast", dim=32, epochs=2, spectral_rounds=4)
RIDGE = Auto(hfgcl=None, walk=None, trees=False)
POOR = Blend(weights={"new": {"popularity": 2.0, "ridge": 1.0}})


def popularity(rec):
    return settings(rec).blend.weights["new"]["popularity"]


def settings(rec):
    return Auto(**rec.info["settings"])


def spoiled(rec, **changes):
    """As if the first fit had chosen badly."""
    return replace(
        rec, info=rec.info | {"settings": settings(rec).with_settings(**changes).model_dump(mode="json")}
    )


@pytest.fixture(scope="module")
def rec():
    return RIDGE.fit(OLD)


def test_weights_and_penalty_move_towards_what_the_new_pairs_favour(rec, monkeypatch):
    poor = spoiled(rec, ridge=Ridge(penalty=0.3), blend=POOR)
    updated = fuserec.update(poor, NEW)
    assert popularity(updated) < 2 and settings(updated).ridge.penalty > 0.3
    monkeypatch.setattr(Auto, "revised", lambda model, *_: model)
    revised, kept = (fuserec.evaluate(one, TEST)["ndcg@20"] for one in (updated, fuserec.update(poor, NEW)))
    assert revised > 1.02 * kept


def test_fewer_pairs_move_them_less_and_a_handful_not_at_all(rec):
    poor, draws = spoiled(rec, blend=POOR), np.random.default_rng(0).random(len(NEW))
    updates = (fuserec.update(poor, NEW.select(draws < share)) for share in (0.01, 0.2, 1))
    handful, few, many = (2 - popularity(one) for one in updates)
    assert handful == 0 < few < many / 3


def test_what_was_given_stays():
    given, poor = RIDGE.with_settings(ridge=Ridge(penalty=77)), POOR
    fixed = given.with_settings(blend=poor).fit(OLD)
    assert settings(fuserec.update(fixed, NEW)) == settings(fixed)
    after = settings(fuserec.update(spoiled(given.fit(OLD), blend=poor), NEW))
    assert after.ridge.penalty == 77 and after.blend != poor


def test_an_update_of_a_large_catalogue_is_coarser_than_its_fit(monkeypatch):
    monkeypatch.setattr(sparse, "LARGE_CATALOGUE", 100)
    first = RIDGE.fit(OLD)
    supports = [settings(one).ridge.support for one in (first, fuserec.update(first, NEW))]
    assert supports == [sparse.SUPPORTS["fit"], sparse.SUPPORTS["update"]]


def test_the_vectors_that_are_validated_are_those_that_were_trained():
    fitted = BRIEF.fit(OLD, device="cpu")
    found = BRIEF.resolved(OLD).previous_table(fitted, Run(device="cpu"))
    np.testing.assert_allclose(found.items / BRIEF.carried, fitted.scorer.factors["factors"].items, atol=1e-6)


def test_weights_move_by_their_share_and_a_list_keeps_its_terms():
    moved = revision._towards(
        {"popularity": 0, "walk": 1, "trend": 3}, {"popularity": 1, "walk": -3, "ridge": 9}, 0.25
    )
    assert moved == {"popularity": 0.25, "walk": 0, "trend": 3}


class Limited(Ridge):
    ladders: ClassVar = {"user_power": (0.25, 0.5, 0.75)}

    user_power: float = Field(0.5, ge=0, le=1)


def test_a_setting_with_limits_is_probed_within_them():
    validation = Validation.on(OLD, NEW, "time")
    value, _ = revision.probe_setting("ridge", Limited(), "user_power", {}, validation, Blend(), 1)
    assert value in (0.25, 0.75)
