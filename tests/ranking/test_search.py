"""The search is exact, however badly the vectors round."""

import tracemalloc

import numpy as np
import pytest

from fuserec import FuserecError
from fuserec.arrays import Rows
from fuserec.data import Events
from fuserec.ranking import Factors, Histories, Neighbours, Queries, Recommender, Scorer
from fuserec.ranking import top_k as kernels
from fuserec.ranking.rounding import BLOCK
from tests.ranking.reference import FULL, by_bias, case, log


def search(items, users, k, bias=None):
    items, nothing = items.astype(np.float32), Rows.empty(len(users))
    scorer = Scorer(len(items), factors=Factors(items, items), bias=bias)
    return scorer.top_k(Queries(users.astype(np.float32), nothing), k)


HARD = {
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "alike": lambda rng, shape: 1 + 1e-3 * rng.standard_normal(shape),
    "one column dwarfs the rest": lambda rng, shape: rng.random(shape) + 1e3 * (np.arange(shape[1]) == 0),
    "any length": lambda rng, shape: rng.normal(size=shape) * 10 ** rng.uniform(-9, 9, (shape[0], 1)),
    "largest whole sums": lambda rng, shape: rng.choice([-1.0, 1.0], (shape[0], 1)) * np.ones(shape),
    "mostly zero": lambda rng, shape: rng.standard_normal(shape) * (rng.random(shape) < 0.05),
    "tiny": lambda rng, shape: 1e-12 * rng.standard_normal(shape),
}


@pytest.mark.parametrize("dim", [1, 3, 4, 13, 64, 130, 2000])
@pytest.mark.parametrize("kind", HARD)
def test_the_bound_never_drops_a_better_item(kind, dim):
    random = np.random.default_rng(dim)
    items = HARD[kind](random, (3 * BLOCK + 5, dim)).astype(np.float32)
    users = np.vstack([HARD[kind](random, (5, dim)), random.standard_normal((5, dim)), np.zeros(dim)])
    # A list of the whole catalogue is never full, so nothing is dropped from it.
    every, scores = search(items, users, len(items))
    users = users.astype(np.float32).astype(np.float64)
    error = scores - np.take_along_axis(users @ items.T, every, 1)
    assert (abs(error) <= 1e-5 * np.take_along_axis(abs(users) @ abs(items.T), every, 1)).all()
    for k in (1, 7):
        found, best = search(items, users, k)
        np.testing.assert_array_equal(found, every[:, :k])
        np.testing.assert_array_equal(best, scores[:, :k])


@pytest.mark.parametrize("seed", range(20))
def test_ties_go_to_the_lower_item_as_in_a_full_sort(seed):
    random = np.random.default_rng(seed)
    size, k = random.integers(1, 3 * BLOCK), random.integers(1, 40)
    items, users = random.integers(-2, 3, (size, 3)), random.integers(-2, 3, (random.integers(1, 12), 3))
    bias = random.integers(2, size=size).astype(np.float32)
    expected = np.argsort(-(users @ items.T + bias), kind="stable")[:, :k]
    np.testing.assert_array_equal(search(items, users, k, bias)[0], expected)


@pytest.mark.parametrize("users", [kernels.GROUP + step for step in (-1, 0, 1)] + [8 * kernels.GROUP + 3])
def test_a_list_does_not_depend_on_who_shares_its_batch(users):
    rec = case(FULL, users=users, dim=37).rec
    together = rec.rank(Histories.of(rec.data), 5)
    alone = [rec.rank(Histories.of(rec.data, np.array([user])), 5) for user in range(users)]
    np.testing.assert_array_equal(together.items, np.vstack([one.items for one in alone]))
    np.testing.assert_array_equal(together.scores, np.vstack([one.scores for one in alone]))


@pytest.mark.parametrize("seed", range(10))
def test_users_who_finish_at_different_places_keep_their_own_lists(seed):
    random, size = np.random.default_rng(seed), 40 * BLOCK
    items = random.integers(-3, 4, (size, 4)) * random.integers(1, 9, (size, 1))
    users = random.integers(-3, 4, (kernels.GROUP + 7, 4)) * random.integers(0, 9, (kernels.GROUP + 7, 1))
    bias = random.integers(-40, 40, size).astype(np.float32) * (seed % 3)
    expected = np.argsort(-(users @ items.T + bias), kind="stable")[:, :10]
    np.testing.assert_array_equal(search(items, users, 10, bias)[0], expected)


def test_the_best_items_may_be_the_first_ones():
    assert search(-np.arange(100.0)[:, None], np.ones((1, 1)), 5)[0].tolist() == [[0, 1, 2, 3, 4]]


def test_large_scores_are_not_squashed():
    rec = by_bias(log("u:x v:a,b,c"), a=17, b=30, c=100)
    assert rec.recommend("u")["item_id"].to_pylist() == ["c", "b", "a"]


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e30])
def test_numbers_that_would_give_no_finite_score_are_refused(value):
    vectors = np.array([[1], [value]], np.float32)
    with pytest.raises(FuserecError, match="not finite"):
        Recommender(log("u:a,b"), Scorer(2, factors=Factors(vectors, vectors)))


def test_memory_follows_the_lists_and_not_users_times_items():
    size = 200_000
    vectors = np.random.default_rng(0).standard_normal((size, 4), np.float32)
    scorer, users = Scorer(size, factors=Factors(vectors, vectors)), np.arange(10_000)
    queries = scorer.queries(Histories(Events(Rows.from_sizes(np.ones_like(users), users)), users, users))
    scorer.top_k(queries.take(users[:1]), 1)
    tracemalloc.start()
    items, _ = scorer.top_k(queries, 10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert items.shape == (10_000, 10) and (items >= 0).all() and (items != users[:, None]).all()
    assert peak < 8 << 20


@pytest.mark.parametrize("seed", range(24))
def test_item_item_scores_lift_and_lower_any_item_as_in_a_full_sort(seed):
    """In whole numbers, so that ties are exact and many. Rows may outweigh the vectors."""
    random, size, count = np.random.default_rng(seed), 3 * BLOCK + seed, 9
    items, users = random.integers(-3, 4, (size, 3)), random.integers(-3, 4, (count, 3))
    kept = random.random((size, size)) < random.random((size, 1)) ** 3
    weights = random.integers(-2, 1 + seed % 3, kept.shape) * kept * [1, 20][seed // 3 % 2]
    seen, allowed = random.random((count, size)) < 0.02, random.random(size) < [2, 0.5, 0.03][seed // 8]
    bias, history = random.integers(3, size=size), Rows.from_pairs(*seen.nonzero(), count)
    factors = Factors(*[items.astype(np.float32)] * 2) if seed % 4 else None
    neighbours = Neighbours(Rows.from_pairs(*kept.nonzero(), size), weights[kept].astype(np.float32))
    scorer = Scorer(size, factors=factors, bias=bias.astype(np.float32), neighbours=neighbours)
    scores = np.where(allowed & ~seen, users @ items.T * bool(factors) + bias + seen @ weights, -np.inf)
    expected = np.argsort(-scores, kind="stable")[:, :15]
    best = np.take_along_axis(scores, expected, 1)
    vectors = users[:, : 3 * bool(factors)].astype(np.float32)
    queries = Queries(vectors, history, history, np.ones(len(history.indices), np.float32))
    found = scorer.top_k(queries, 15, allowed)
    np.testing.assert_array_equal(found, [np.where(best > -np.inf, expected, -1), best])


def test_excluded_items_that_share_a_mark_are_told_apart():
    size = 2 * kernels.MARKS
    vectors = (np.arange(size) % kernels.MARKS).astype(np.float32)[:, None]
    excluded = Rows.from_sizes(np.array([1, 1]), np.array([kernels.MARKS - 1, size - 1]))
    scorer = Scorer(size, factors=Factors(vectors, vectors))
    found = scorer.top_k(Queries(np.ones((2, 1), np.float32), excluded), 1)
    assert found[0].tolist() == [[size - 1], [kernels.MARKS - 1]]
