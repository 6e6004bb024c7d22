"""From anyone's lists for a holdout's users to the figures that `evaluate` gives."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fuserec import progress
from fuserec.arrays import Ints, Mask
from fuserec.errors import FuserecError
from fuserec.evaluation.holdout import Holdout
from fuserec.evaluation.metrics import PerUser, metrics
from fuserec.evaluation.statistics import heavy_from, interval

CELLS_AT_ONCE = 1 << 18  # users times k

PARTS = {"light": "light users", "heavy": "heavy users", "new_items": "new items", "among_new": "among new"}
"""The endings of the figures for some users or items alone, and what a table calls them."""

Figures = dict[str, float]
Scores = dict[str, PerUser]


class Source(NamedTuple):
    """Where lists come from."""

    lists: Callable[[Ints, int], Ints]
    """Gives those of some of the holdout's users, to a depth, padded with -1."""
    longest: int


class Hits(NamedTuple):
    """Which entries of some lists are test items. Every figure but coverage follows from this."""

    found: Mask
    relevant: Ints
    """How many test items each user has."""
    new_found: Mask
    new_relevant: Ints
    """The same two for the test items that have no training event."""
    degrees: Ints
    """How many items each user has had before."""

    @classmethod
    def of(cls, holdout: Holdout, lists: Ints) -> "Hits":
        new = holdout.new_items
        assert new is not None
        new_found = new.contains(np.arange(len(holdout))[:, None], lists)
        found = holdout.hits(lists) | new_found
        return cls(found, holdout.relevant, new_found, new.sizes, holdout.histories.past.sizes)

    def scores(self, ks: Sequence[int]) -> Scores:
        """Each user's value of every metric."""
        return {name: values for k in ks for name, values in metrics(self.found, self.relevant, k).items()}

    def new_scores(self, ks: Sequence[int]) -> Scores:
        """The same on new items alone, for the users who have any among their test items."""
        users = self.new_relevant > 0
        if not users.any():
            return {}
        return self._replace(found=self.new_found[users], relevant=self.new_relevant[users]).scores(ks)


def measure(holdout: Holdout, source: Source, ks: Sequence[int], trained: Mask) -> Figures:
    """Every figure of some lists.

    Args:
        holdout: The users, and their test items.
        source: Their lists.
        ks: The lengths to score.
        trained: Whether each item has a training event. With none, the figures that need them are left out.
    """
    check_scorable(holdout)
    covered = {k: np.zeros(len(trained) + 1, bool) for k in ks}  # the spare last place takes any other item
    scores, new_scores, degrees = [], [], []
    for lists, hits in _chunks(holdout, source, max(ks)):
        for k, marks in covered.items():
            marks[np.minimum(lists[:, :k], len(trained))] = True
        scores.append(hits.scores(ks))
        new_scores.append(hits.new_scores(ks))
        degrees.append(hits.degrees)
    figures = summarise(_joined(scores), np.concatenate(degrees))
    if not trained.any():
        return figures
    figures |= {f"coverage@{k}": float(marks[:-1][trained].mean()) for k, marks in covered.items()}
    assert holdout.new_items is not None
    figures["new_item_pairs"] = len(holdout.new_items.indices)
    figures["new_item_users"] = int(np.count_nonzero(holdout.new_items.sizes))
    return figures | means(_joined(new_scores), "_new_items")


def measure_among_new(holdout: Holdout, source: Source, ks: Sequence[int]) -> Figures:
    """The figures of lists of new items alone. The arguments are those of `measure`."""
    scores = [hits.new_scores(ks) for _, hits in _chunks(holdout, source, max(ks))]
    return means(_joined(scores), "_among_new")


def summarise(scores: Scores, degrees: Ints) -> Figures:
    """Each metric's mean, its interval, and its means for light and for heavy users.

    Args:
        scores: Each user's value of every metric.
        degrees: How many items each has had before.
    """
    figures = means(scores)
    for name, values in scores.items():
        figures[f"{name}_low"], figures[f"{name}_high"] = interval(values)
    cut = heavy_from(degrees)
    if cut is None:
        return figures
    for group, users in (("light", degrees < cut), ("heavy", degrees >= cut)):
        figures |= means({name: values[users] for name, values in scores.items()}, f"_{group}")
        figures[f"{group}_users"] = int(users.sum())
    return figures | {"heavy_from": cut}


def means(scores: Scores, ending: str = "") -> Figures:
    """The mean of each of the `scores`, under its name with this `ending`."""
    return {name + ending: float(values.mean()) for name, values in scores.items()}


def check_scorable(holdout: Holdout) -> None:
    """Refuse a `holdout` that has no users."""
    if not len(holdout):
        raise FuserecError(
            f"Nobody can be scored: {holdout.counts['unknown_users']:,} test users have no history, "
            f"and {holdout.counts['seen_pairs']:,} test pairs are in their users' histories."
        )


def _chunks(holdout: Holdout, source: Source, depth: int) -> Iterator[tuple[Ints, Hits]]:
    size = max(CELLS_AT_ONCE // min(depth, source.longest), 1)
    with progress.bar("Evaluating", len(holdout), " users") as bar:
        for first in range(0, len(holdout), size):
            rows = np.arange(first, min(first + size, len(holdout)))
            lists = source.lists(rows, depth)
            yield lists, Hits.of(holdout.take(rows), lists)
            bar.update(len(rows))


def _joined(chunks: list[Scores]) -> Scores:
    filled = [chunk for chunk in chunks if chunk]
    return {name: np.concatenate([chunk[name] for chunk in filled]) for name in next(iter(filled), {})}
