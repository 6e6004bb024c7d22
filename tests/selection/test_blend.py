"""A blend against its dense float64 form, and the fitting of its weights."""

import numpy as np
import pytest
from scipy.special import logsumexp

from fuserec.datasets.synthetic import shop
from fuserec.evaluation.metrics import ideal_gains
from fuserec.models.popularity import Popularity, Trend
from fuserec.models.sparse import Ridge
from fuserec.models.walk import Walk
from fuserec.ranking import Factors, Recommender, Weighting
from fuserec.selection.blend import Blend
from fuserec.selection.mixing import Objective, fit_blend
from fuserec.selection.signals import Signal, all_terms, scorers
from fuserec.selection.softmax import Shortlists
from fuserec.selection.validation import DEPTH, Validation
from fuserec.testing.logs import all_scores

WEIGHTINGS = {"": Weighting(), "fading": Weighting(0.95)}


@pytest.fixture(scope="module")
def logs():
    return shop(300, 150, 7000).split(0.1, "time")


@pytest.fixture(scope="module")
def validation(logs):
    return Validation.on(*logs, "time")


@pytest.fixture(scope="module")
def signals(logs):
    data = logs[0]
    vectors = np.random.default_rng(0).standard_normal((2, len(data.items), 8), np.float32)
    tables = {"noise": Factors(*vectors), "ridge": Ridge().table(data), "walk": Walk().table(data)}
    counts = {"popularity": Popularity(), "trend": Trend()}
    found = {name: Signal(data, table, WEIGHTINGS) for name, table in tables.items()}
    return found | {name: Signal.of(part, data, part.table(data)) for name, part in counts.items()}


def drawn(signals, seed):
    rng = np.random.default_rng(seed)

    def values(names):
        return {name: rng.uniform(0.1, 0.5) for name in names}

    return Blend(
        weights={"new": values(all_terms(signals))},
        item_powers=values(["noise", "ridge", "walk"]),
        history_powers=values(["ridge", "walk"]),
    )


def amounts(data, decay):
    """Each item has decay^(baskets since its last event), and each history has length 1."""
    found = np.zeros((len(data.users), len(data.items)))
    users, steps = data.events.rows.owners(), data.events.steps
    since = steps[data.events.rows.indptr[users + 1] - 1] - steps
    np.maximum.at(found, (users, data.events.items), decay**since)
    return found / np.linalg.norm(found, axis=1, keepdims=True)


def dense_scores(signals, blend):
    data, weights = signals["noise"].data, blend.weights["new"]
    r = data.to_scipy().toarray().astype(float)
    degrees, sizes = r.sum(0), r.sum(1, keepdims=True)

    def relative(values):
        return values / np.exp(degrees @ np.log(values) / degrees.sum())

    scores = weights["popularity"] * np.log(relative(degrees)) + weights["trend"] * signals["trend"].table
    for suffix, decay in (("", 1.0), (" fading", 0.95)):
        past = amounts(data, decay)
        items, history = (vectors.astype(float) for vectors in signals["noise"].table[:2])
        users, lengths = past @ history, np.linalg.norm(items, axis=1)
        cosines = (users / np.linalg.norm(users, axis=1)[:, None]) @ (items / lengths[:, None]).T
        scores = (
            scores + weights["noise" + suffix] * cosines * relative(lengths) ** blend.item_powers["noise"]
        )
        for name in ("ridge", "walk"):
            rows, values, _ = signals[name].table
            w = rows.to_scipy(len(degrees), values).toarray().astype(float)
            w /= np.median(np.where(r > 0, -np.inf, r @ w).max(1))
            sums = np.sqrt(sizes) * past @ w * relative(degrees) ** blend.item_powers[name]
            sums /= (sizes / np.exp(np.log(sizes).mean())) ** blend.history_powers[name]
            scores = scores + weights[name + suffix] * sums
    return scores


def dense_surprise(scores, worth, listed, sharpness):
    loss = 0.0
    for row, wanted, shown in zip(scores, worth, listed, strict=True):
        logits = sharpness * (row[shown] - row[shown].mean()) / row[shown].std()
        loss -= wanted[shown] @ (logits - logsumexp(logits))
    return loss


def slopes(function, point, step=1e-5):
    moves = step * np.eye(point.size).reshape(-1, *point.shape)
    return np.reshape(
        [(function(point + move) - function(point - move)) / (2 * step) for move in moves], point.shape
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_scorer_is_the_stated_sum(signals, seed):
    blend = drawn(signals, seed)
    rec = Recommender(signals["noise"].data, scorers(signals, blend)["new"])
    np.testing.assert_allclose(all_scores(rec), dense_scores(signals, blend), atol=2e-5)


@pytest.mark.parametrize("lengths", [[9] * 5, [9, 2, 5, 3, 8]])
def test_the_surprise_and_its_gradients_are_those_of_a_softmax(lengths):
    rng, listed = np.random.default_rng(0), np.arange(9) < np.array(lengths)[:, None]
    scores, worth = rng.normal(size=(5, 9)), rng.random((5, 9)) * listed
    loss, by_score, by_sharpness = Shortlists(worth, listed).surprise(scores, 0.4)
    assert loss == pytest.approx(dense_surprise(scores, worth, listed, 0.4))
    wanted = slopes(lambda moved: dense_surprise(moved, worth, listed, 0.4), scores)
    np.testing.assert_allclose(by_score, wanted, atol=1e-6)
    assert by_sharpness == pytest.approx(
        slopes(lambda x: dense_surprise(scores, worth, listed, x), np.array(0.4))
    )


@pytest.mark.parametrize("shortest", [30, 3])
def test_the_objective_has_the_loss_and_slopes_of_the_blend_that_it_stands_for(signals, validation, shortest):
    blend, holdout, rng = drawn(signals, 0), validation.holdouts["new"], np.random.default_rng(0)
    scorer = scorers(signals, blend)["new"]
    lists = holdout.lists(scorer, 30)
    lists[np.arange(30) >= rng.integers(shortest, 31, (len(lists), 1))] = -1
    objective = Objective(signals, blend, scorer, holdout, lists, powers=True)
    count, worth = len(objective.names), holdout.hits(lists) / ideal_gains(holdout.relevant, DEPTH)[:, None]
    assert (count, len(objective.powers)) == (8, 5)

    def dense_loss(point):
        powers = {"item_powers": {}, "history_powers": {}}
        for power, move in zip(objective.powers, point[count:-1], strict=True):
            powers[power.field][power.part] = power.value + move
        moved = Blend(weights={"new": dict(zip(objective.names, point[:count], strict=True))}, **powers)
        scores = dense_scores(signals, moved)[holdout.histories.users[:, None], lists]
        return dense_surprise(scores, worth, lists >= 0, point[-1])

    point = np.r_[rng.uniform(0.1, 1, count), rng.uniform(-0.2, 0.2, 5), 0.7]
    loss, *gradients = objective.evaluate(point[:count], point[count:-1], point[-1])
    assert loss == pytest.approx(dense_loss(point), rel=1e-5)
    np.testing.assert_allclose(np.hstack(gradients), slopes(dense_loss, point), atol=1e-3, rtol=1e-3)


def test_fitting_moves_weight_from_noise_to_signal(signals, validation):
    start = Blend(weights={"new": {"noise": 1, "ridge": 0.2, "walk": 0.2, "popularity": 0.01}})
    score, blend = fit_blend(signals, validation.holdout, start)
    weights = blend.weights["new"]
    noise, signal = (
        sum(w for name, w in weights.items() if name.startswith(parts))
        for parts in ("noise", ("ridge", "walk"))
    )
    assert signal > 3 * abs(noise)
    before, after = (validation.score(scorers(signals, one)["new"]) for one in (start, blend))
    assert score == after > 1.5 * before
