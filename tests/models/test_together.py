import numpy as np
import pyarrow as pa
import pytest

import fuserec
from fuserec.data.baskets import Baskets
from fuserec.models import together
from fuserec.testing.logs import DAY, START

HELD = np.random.default_rng(0).random((60, 15)) < 0.3
HELD[:, :2] |= HELD.sum(1, keepdims=True) < 2


def baskets_of(held):
    """Basket n is on day n."""
    days, items = held.nonzero()
    return Baskets.of(
        fuserec.read(pa.table({"user": days % 7, "item": items, "time": START + days * DAY}))
    ).log


def dense(table):
    return table.rows.to_scipy(table.rows.height, table.weights).toarray()


@pytest.mark.parametrize(
    ("part", "lifetime"), [(together.Together(), np.inf), (together.RecentlyTogether(), 0.1)]
)
def test_the_table_is_the_dense_formula(part, lifetime):
    worth = np.exp(-np.linspace(1, 0, len(HELD)) / lifetime)
    worth /= worth.mean()
    shared = HELD.T @ (HELD * (worth * HELD.sum(1) ** -together.SIZE_POWER)[:, None])
    np.fill_diagonal(shared, 0)
    masses = worth @ HELD + together.SMOOTHING
    expected = shared * np.outer(masses**-together.SOURCE_POWER, masses**-together.TARGET_POWER)
    np.testing.assert_allclose(dense(part.table(baskets_of(HELD))), expected, rtol=1e-4)


def test_a_huge_basket_adds_few_weights():
    held = np.zeros((2, 10_000), bool)
    held[0], held[1, :2] = True, True
    table = together.Together().table(baskets_of(held))
    assert table.rows.sizes.max() <= 200
    assert np.count_nonzero(table.rows.sizes) < 2 * together.LARGEST_BASKET
    assert 1 in table.rows.row(0)


def test_baskets_that_have_faded_to_nothing_are_safe():
    assert np.isfinite(together.RecentlyTogether(lifetime=1e-6).table(baskets_of(HELD)).weights).all()
