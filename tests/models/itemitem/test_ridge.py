"""The sparse regression against its dense float64 form."""

import numpy as np
import pytest

from fuserec.models.itemitem import local_ease, thinned
from fuserec.testing.logs import log_of, planted


def dense_ease(r, penalty, user_power):
    sizes, degrees = r.sum(1), r.sum(0)
    users = sizes**-user_power / (sizes ** (1 - user_power)).sum() * sizes.sum()
    typical = np.exp(degrees @ np.log(degrees) / degrees.sum())
    inverse = np.linalg.inv(r.T @ (users[:, None] * r) + np.diag(penalty * np.sqrt(degrees * typical)))
    return np.eye(len(degrees)) - inverse / inverse.diagonal()


def solved(data, *settings):
    found = local_ease(data.pairs, len(data.items), *settings)
    return found.rows.to_scipy(len(data.items), found.weights).toarray()


@pytest.mark.parametrize("seed", range(5))
def test_with_every_item_in_the_support_it_is_exact(seed):
    rng = np.random.default_rng(seed)
    data = log_of(rng.random((60, 45)) < rng.random(45) ** 3)
    settings = rng.uniform(0.3, 10), rng.uniform(0, 1)
    wanted = dense_ease(data.to_scipy().toarray().astype(float), *settings)
    np.testing.assert_allclose(solved(data, *settings, 100, 100), wanted, atol=1e-6)


def test_each_item_keeps_the_weights_that_matter_most():
    data = planted()
    r = data.to_scipy().toarray().astype(float)
    whole, kept = dense_ease(r, 2, 0.5), solved(data, 2, 0.5, 5, 1000)
    roots = np.sqrt(r.sum(0))[:, None]
    assert (np.count_nonzero(kept, axis=0) == 5).all()
    largest = (np.sort(np.abs(weights) * roots, axis=0)[-5:] for weights in (kept, whole))
    np.testing.assert_allclose(*largest, rtol=1e-4)


def test_a_small_support_finds_nearly_all_of_the_weights():
    data = planted()
    whole = dense_ease(data.to_scipy().toarray().astype(float), 2, 0.5)
    assert np.linalg.norm(solved(data, 2, 0.5, 96, 96) - whole) < 0.15 * np.linalg.norm(whole)


def test_a_solve_that_would_overrun_stops_early():
    with pytest.raises(TimeoutError):
        solved(planted(), 2, 0.5, 10, 40, 0.0)


def test_thinning_samples_long_histories_and_leaves_the_rest():
    data = log_of(np.arange(1000) < np.array([3, 1000, 50])[:, None])
    kept = thinned(data.pairs, 100)
    assert kept.sizes[[0, 2]].tolist() == [3, 50] and 70 < kept.sizes[1] < 130
    assert data.pairs.contains(kept.owners(), kept.indices).all()


def test_thinning_to_a_total_keeps_whole_users():
    kept = thinned(log_of(np.ones((1000, 4))).pairs, 100, total=1000)
    assert set(kept.sizes) == {4} and 200 < kept.height < 300
