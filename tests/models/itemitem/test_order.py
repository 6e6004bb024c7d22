"""The tables that are learned from order, against dense float64 forms made by plain loops."""

import numpy as np
import pytest

from fuserec.data import Events
from fuserec.models.itemitem import directed_overlaps, forward_regression, order, transitions

ITEMS, DECAY = 25, 0.6


def drawn(largest, seed=0):
    """Each user's baskets, with repeats. Some users have one, and some more than the inputs reach."""
    rng = np.random.default_rng(seed)
    chances = rng.dirichlet(np.full(ITEMS, 4))

    def basket():
        return rng.choice(ITEMS, rng.integers(1, largest + 1), replace=False, p=chances).tolist()

    return [[basket() for _ in range(count)] for count in (1, 60, *rng.integers(1, 15, 30))]


@pytest.fixture(params=[1, 12], ids=["one by one", "in baskets"])
def histories(request):
    return drawn(request.param)


def log(histories):
    """The events, and each item's number of users."""
    rows = [
        (u, i, t) for u, baskets in enumerate(histories) for t, basket in enumerate(baskets) for i in basket
    ]
    events = Events.from_columns(len(histories), *np.array(rows).T)
    return events, np.bincount(events.pairs.indices, minlength=ITEMS)


def examples(histories, decay):
    """Inputs and targets, with a row for each basket but a user's first."""
    inputs, targets = [], []
    for baskets in histories:
        for now in range(1, len(baskets)):
            past = [(item, decay ** (now - then - 1)) for then in range(now) for item in baskets[then]]
            items, weights = zip(
                *[one for one in past[-order.MOST_INPUTS :] if one[1] >= order.FAINTEST], strict=True
            )
            inputs.append(np.bincount(items, weights, ITEMS) / np.linalg.norm(weights))
            targets.append(np.bincount(baskets[now], minlength=ITEMS))
    return np.array(inputs), np.array(targets, float)


def dense(table):
    return table.rows.to_scipy(ITEMS, table.weights).toarray()


def dense_regression(histories, penalty):
    x, y = examples(histories, DECAY)
    masses = (x * x).sum(0) + 0.5
    typical = np.exp(masses @ np.log(masses) / masses.sum())
    weights = np.linalg.solve(x.T @ x + np.diag(penalty * np.sqrt(masses * typical)), x.T @ y)
    return weights * (1 - np.eye(ITEMS))


@pytest.mark.parametrize("penalty", [0.3, 6])
def test_with_every_item_in_the_support_the_forward_regression_is_exact(histories, penalty):
    found = forward_regression(*log(histories), DECAY, penalty, ITEMS, ITEMS)
    np.testing.assert_allclose(dense(found), dense_regression(histories, penalty), atol=1e-5)


def test_a_small_support_finds_each_item_s_forerunner():
    rng = np.random.default_rng(0)
    chains = [[[(start + step) % ITEMS] for step in range(4)] for start in rng.integers(ITEMS, size=300)]
    found = dense(forward_regression(*log(chains), DECAY, 1, 3, 8))
    assert found.argmax(0).tolist() == [(item - 1) % ITEMS for item in range(ITEMS)]
    assert np.count_nonzero(found, axis=0).max() <= 3


@pytest.mark.parametrize("k", [3, ITEMS])
def test_directed_overlaps_count_followers_whole_and_forerunners_half(histories, k):
    (x, y), (events, degrees) = examples(histories, DECAY), log(histories)
    whole = (x.T @ y + y.T @ x / 2) * (1 - np.eye(ITEMS)) / np.sqrt(np.outer(degrees, degrees))
    assert_strongest(dense(directed_overlaps(events, degrees, DECAY, k)), whole, k)


@pytest.mark.parametrize("k", [3, ITEMS])
def test_transitions_are_the_shares_of_the_next_basket(histories, k):
    x, y = examples(histories, 0.0)
    counts = x.T @ y
    assert_strongest(dense(transitions(log(histories)[0], ITEMS, k)), counts / counts.sum(1)[:, None], k)


def test_nothing_follows_across_users_or_within_a_basket():
    found = dense(transitions(log([[[0], [1]], [[0], [1]], [[0], [2, 3]], [[4]]])[0], ITEMS, ITEMS))
    assert found[0, :4].tolist() == [0, 0.5, 0.25, 0.25] and not found[1:].any()


def assert_strongest(kept, whole, k):
    """Which of two equal weights is kept is left open."""
    np.testing.assert_allclose(kept, whole * (kept != 0), rtol=1e-5)
    np.testing.assert_allclose(np.sort(kept)[:, -k:], np.sort(whole)[:, -k:], rtol=1e-5)
    assert np.count_nonzero(kept, axis=1).max() <= k
