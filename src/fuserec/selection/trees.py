"""The second stage: trees that reorder each shortlist, kept only if they win on other users."""

import numpy as np

from fuserec.arrays import Rows
from fuserec.evaluation import Holdout
from fuserec.ranking import Pipeline, Scorer
from fuserec.ranking.features import STANDARD_SCORE, describe, feature_count
from fuserec.ranking.info import TreeSummary
from fuserec.ranking.pipeline import SHORTLIST
from fuserec.ranking.trees import Trees
from fuserec.selection import boosting
from fuserec.selection.softmax import Shortlists
from fuserec.selection.validation import DEPTH, evenly

FEWEST_USERS, FEWEST_HITS = 2000, 300  # with fewer, trees learn more noise than signal
MOST_VALUES = 6e7  # of the features that trees learn from, which bounds their time and memory
CHECKED = 0.25  # the share of the users who judge the trees


def fit_trees(
    scorer: Scorer, holdout: Holdout, seed: int, seconds: float
) -> tuple[Trees | None, TreeSummary] | None:
    """None if there are too few users to try, or it would take more than these seconds."""
    if len(holdout) < FEWEST_USERS:
        return None
    users = np.unique(holdout.histories.users)
    judges = np.random.default_rng(seed).choice(users, round(CHECKED * len(users)), replace=False)
    is_judge = np.isin(holdout.histories.users, judges)
    check = holdout.take(np.flatnonzero(is_judge))
    trees = _learn(scorer, holdout.take(np.flatnonzero(~is_judge)), seed, seconds / 2)
    if trees is None:
        return None
    before = check.ndcg(check.lists(scorer, DEPTH), DEPTH)
    after = check.ndcg(check.lists(Pipeline(scorer, trees), DEPTH), DEPTH)
    summary: TreeSummary = {"users": len(judges), "before": before, "after": after, "kept": after > before}
    if not summary["kept"]:
        return None, summary
    # Like the tables, trees that have proved themselves then learn from everything.
    return _learn(scorer, holdout, seed, seconds / 2) or trees, summary


def _learn(scorer: Scorer, holdout: Holdout, seed: int, seconds: float) -> Trees | None:
    examples, factor = _examples(scorer, holdout)
    trees = boosting.learn(examples, seed, seconds) if examples.hits.sum() >= FEWEST_HITS else None
    return trees and trees._replace(leaves=trees.leaves / np.float32(factor))


def _examples(scorer: Scorer, holdout: Holdout) -> tuple[boosting.Examples, float]:
    """The shortlists that hold a held-out item, and the factor from standardised scores to log odds."""
    items, scores = scorer.rank(holdout.histories, SHORTLIST, holdout.scope)
    hits = holdout.hits(items)
    useful = evenly(np.flatnonzero(hits.any(1)), MOST_VALUES / SHORTLIST / feature_count(scorer))
    items, scores, hits = items[useful], scores[useful], hits[useful]
    shortlists, listed = Rows.from_padded(items), items >= 0
    features, _ = describe(scorer, holdout.histories.take(useful), shortlists, scores[listed])
    lists = Shortlists(hits.astype(np.float32), listed)
    factor = lists.best_sharpness(np.where(listed, scores, 0)) if len(useful) else 1.0
    logits = factor * features[:, STANDARD_SCORE]
    logits += np.log((hits.sum() + 1) / (np.exp(logits).sum() + 1))
    return boosting.Examples(features, logits, hits[listed]), factor
