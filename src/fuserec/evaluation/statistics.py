"""How sure a mean over users is, and which users are the heavy ones."""

import numpy as np

from fuserec.arrays import Ints
from fuserec.evaluation.metrics import PerUser

TAIL = 0.025  # on each side of an interval


def interval(values: PerUser, least: float = 0.0) -> tuple[float, float]:
    """The 95% confidence interval of a mean over users, by Student's t.

    Args:
        values: One for each user, from `least` to 1.
        least: The lowest that a value can be.
    """
    from scipy.special import stdtrit

    mean, count = float(values.mean()), len(values)
    if np.ptp(values) < 1e-12:
        # No spread is no certainty: this share of all users could differ, and none of them be among these.
        unseen = 1 - TAIL ** (1 / count)
        return mean - unseen * (mean - least), mean + unseen * (1 - mean)
    margin = float(stdtrit(count - 1, 1 - TAIL) * values.std(ddof=1) / count**0.5)
    return max(mean - margin, least), min(mean + margin, 1.0)


def heavy_from(degrees: Ints) -> int | None:
    """The fewest past items of a heavy user: the cut that comes nearest to halving the users.

    Args:
        degrees: Each user's number of past items. If all are equal, there is no cut.
    """
    sizes, counts = np.unique(degrees, return_counts=True)
    if len(sizes) < 2:
        return None
    return int(sizes[1 + np.abs(counts.cumsum()[:-1] - len(degrees) / 2).argmin()])
