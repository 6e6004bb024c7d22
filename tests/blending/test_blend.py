"""A blend against its dense float64 form, and the fitting of its weights."""

from dataclasses import replace

import numpy as np
import pytest
from fuserec.blending.blend import Blend, Term
from fuserec.blending.parts import Parts
from fuserec.blending.shortlist import Shortlist, _surprise

from fuserec.datasets.synthetic import synthetic
from fuserec.models.sparse import Ridge, Walk
from fuserec.ranking import Factors, Recommender
from fuserec.selection.validation import Validation
from fuserec.testing.logs import all_scores, log_of


def timed(data, times=None):
    return replace(data, times=np.random.default_rng(0).permutation(len(data)) if times is None else times)


@pytest.fixture(scope="module")
def validation():
    return Validation.of(timed(synthetic(300, 150, 6000)), 0)


@pytest.fixture(scope="module")
def parts(validation):
    data = validation.train
    vectors = np.random.default_rng(0).standard_normal((2, len(data.items), 8), np.float32)
    return Parts(data, Factors(*vectors), {"ridge": Ridge().weights(data), "walk": Walk().weights(data)})


def drawn(seed):
    values = np.random.default_rng(seed).uniform(0.1, 0.5, 10).tolist()
    terms = [Term(**dict(zip(Term.model_fields, values[at:], strict=False))) for at in (4, 7)]
    return Blend(**dict(zip(Blend.model_fields, values[:4] + terms, strict=True)))


def dense_scores(parts, blend):
    data, (items, history, *_) = parts.data, parts.factors
    r = data.to_scipy().toarray().astype(float)
    degrees, sizes, lengths = r.sum(0), r.sum(1), np.linalg.norm(items.astype(float), axis=1)

    def relative(values):
        return values / np.exp(degrees @ np.log(values) / degrees.sum())

    users = r @ history
    scores = (users / np.linalg.norm(users, axis=1)[:, None]) @ (items / lengths[:, None]).T
    scores *= relative(lengths) ** blend.length_power
    for name, (rows, weights, _) in parts.neighbours.items():
        term, w = blend.term(name), rows.to_scipy(len(degrees), weights).toarray().astype(float)
        w /= np.median(np.where(r > 0, -np.inf, r @ w).max(1))
        sums = r * relative(degrees) ** term.source_power @ w * relative(degrees) ** term.target_power
        scores += term.weight * sums / (sizes / np.exp(np.log(sizes).mean()))[:, None] ** blend.history_power
    latest = np.sort(data.times)[int(0.9 * (len(data) - 1))]
    recent = np.bincount(data.pairs.indices, data.times >= latest)
    trend = np.log((recent + 1) / (0.1 * degrees + 1))
    return scores + blend.popularity * np.log(relative(degrees)) + blend.trend * trend


@pytest.mark.parametrize("seed", range(3))
def test_the_scorer_is_the_stated_sum(parts, seed):
    rec = Recommender(parts.data, parts.scorer(drawn(seed)))
    np.testing.assert_allclose(all_scores(rec), dense_scores(parts, drawn(seed)), atol=2e-5)


def test_a_shortlist_has_the_scorer_s_values_and_slopes(parts, validation):
    blend, holdout = drawn(0), validation.holdout
    lists = holdout.lists(parts.scorer(blend), 30)
    shortlist = Shortlist(parts, holdout, lists, blend, timed=True)
    useful = holdout.hits(lists).any(1)
    listed = holdout.users[useful, None], lists[useful]
    scores, slopes = shortlist.scores(shortlist.weights)
    np.testing.assert_allclose(scores, dense_scores(parts, blend)[listed], atol=2e-5)
    assert len(shortlist.weights) == 10
    for key, value in shortlist.weights.items():
        above, below = (shortlist._blend(shortlist.weights | {key: value + by}) for by in (0.02, -0.02))
        slope = (dense_scores(parts, above) - dense_scores(parts, below))[listed] / 0.04
        np.testing.assert_allclose(slopes[key], slope, atol=2e-3, rtol=0.02)


def test_the_likelihood_s_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    scores, worth, move = rng.normal(size=(5, 9)), rng.random((5, 9)), rng.normal(size=(5, 9)) * 1e-6
    loss, by_score, by_sharpness = _surprise(scores, worth, 0.4)
    assert _surprise(scores + move, worth, 0.4)[0] - loss == pytest.approx((by_score * move).sum(), rel=1e-4)
    assert _surprise(scores, worth, 0.4 + 1e-6)[0] - loss == pytest.approx(by_sharpness * 1e-6, rel=1e-4)


def test_fitting_moves_weight_from_noise_to_signal(parts, validation):
    start = Blend(ridge=Term(weight=0.2), walk=Term(weight=0.2))
    score, blend = validation.blend(parts, start)
    assert blend.ridge.weight + blend.walk.weight > 1
    assert score == validation.score(parts.scorer(blend)) > 1.5 * validation.score(parts.scorer(start))


def test_validation_goes_by_time_where_it_can():
    data = synthetic(300, 150, 6000)
    by_time = Validation.of(timed(data), 0)
    assert by_time.by == "time" and by_time.train.times.max() < 0.9 * len(data)
    # Where each user comes once and never returns, the latest tenth has nobody to score.
    assert Validation.of(timed(data, np.arange(len(data))), 0).by == "last"
    assert Validation.of(data, 0).by == Validation.of(timed(data, np.zeros(len(data), int)), 0).by == "random"
    assert Validation.of(log_of(np.ones((10, 10))), 0) is None
