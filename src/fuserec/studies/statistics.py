"""Paired tests over users, and groups of users."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from fuserec.arrays import Ints, Mask
from fuserec.evaluation.metrics import PerUser


def paired(ours: PerUser, theirs: PerUser) -> float:
    """The two-sided p of a paired t-test. With no spread among the differences, there is nothing to test.

    Args:
        ours: Each user's score under one model.
        theirs: The same users' under another.
    """
    return float(stats.ttest_rel(ours, theirs).pvalue) if np.ptp(ours - theirs) > 1e-12 else 1.0


def holm(values: Sequence[float]) -> list[float]:
    """Holm's correction of the p `values`, which bounds the chance of any false finding among them."""
    order = np.argsort(values)
    raised = np.maximum.accumulate(np.take(values, order) * np.arange(len(values), 0, -1))
    return [float(p) for p in np.minimum(raised, 1)[np.argsort(order)]]


def sparsity_groups(degrees: Ints) -> dict[str, Mask]:
    """Three groups with shares of the interactions as equal as can be, if equal users stay together.

    Args:
        degrees: Each user's number of training items.
    """
    sizes, counts = np.unique(degrees, return_counts=True)
    shares = np.cumsum(sizes.astype(np.int64) * counts) / degrees.sum()
    limits = [sizes[np.abs(shares - third).argmin()] for third in (1 / 3, 2 / 3)]
    places = np.searchsorted(limits, degrees)
    groups = {}
    for place, name in enumerate(("sparse", "common", "popular")):
        members = places == place
        if members.any():
            groups[f"{name} ({degrees[members].min()}-{degrees[members].max()})"] = members
    return groups
