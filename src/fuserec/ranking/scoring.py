"""The scores of given pairs: what each item would have in its user's whole, unfiltered list."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from fuserec.arrays import Floats, Ints, Rows
from fuserec.data import Ids, Interactions
from fuserec.data.arrow import text_array, to_arrow
from fuserec.data.ids import tidy
from fuserec.ranking import requests
from fuserec.ranking.histories import Histories, Scope
from fuserec.ranking.pipeline import SHORTLIST, Pipeline
from fuserec.ranking.results import in_batches, table, take_all
from fuserec.ranking.scorer import Scorer

if TYPE_CHECKING:
    from fuserec.io.pairs import Pairs
    from fuserec.ranking.recommender import Recommender


def score_table(rec: Recommender, pairs: Pairs, scope: Scope) -> pa.Table:
    """A row for each pair, in their order."""
    data = rec.data
    users, items = data.users.find(pairs.users), data.items.find(pairs.items)
    if strangers := requests.unknown(pairs.users, users):
        message = f"Not in the model, so given the scores of popularity: {requests.examples(strangers)}"
        warnings.warn(message, requests.UnknownIdsWarning, stacklevel=3)
    requests.warn_of(requests.unknown(pairs.items, items), "pairs")
    columns = {
        "user_id": _shown(data.users, pairs.users, users),
        "item_id": _shown(data.items, pairs.items, items),
        "score": to_arrow(rec.pair_scores(users, items, scope), items >= 0),
    }
    return table(columns)


def pair_scores(
    data: Interactions, pipeline: Pipeline, fallback: Scorer, users: Ints, items: Ints, scope: Scope
) -> Floats:
    assert fallback.bias is not None
    scores = fallback.bias[items]
    known = np.flatnonzero((users >= 0) & (items >= 0))
    if len(known):
        scores[known] = _known_scores(data, pipeline, users[known], items[known], scope)
    return scores


def _known_scores(data: Interactions, pipeline: Pipeline, users: Ints, items: Ints, scope: Scope) -> Floats:
    in_order = np.sort(users)
    distinct = in_order[np.append(True, in_order[1:] != in_order[:-1])]
    owners, everyone = np.searchsorted(distinct, users), np.arange(len(distinct))
    candidates = Rows.from_pairs(owners, items, len(distinct))
    scores = [
        _candidate_scores(pipeline, histories, candidates.take(everyone[rows]), scope)
        for rows, histories in in_batches(Histories.of(data, distinct), SHORTLIST)
    ]
    return np.concatenate(scores)[candidates.locate(owners, items)]


def _candidate_scores(pipeline: Pipeline, histories: Histories, candidates: Rows, scope: Scope) -> Floats:
    scorer = pipeline.scorer
    scores = scorer.search.scores(scorer.queries(histories, "any"), candidates)
    if pipeline.trees is None:
        return scores
    shortlists, first_scores = scorer.rank(histories, SHORTLIST, scope)
    places = candidates.locate(np.arange(candidates.height)[:, None], shortlists)
    rows = np.flatnonzero((places >= 0).any(1))  # the others need no trees
    if len(rows):
        lifted = first_scores[rows] + pipeline.lifts(
            histories.take(rows), shortlists[rows], first_scores[rows]
        )
        places = places[rows]
        scores[places[places >= 0]] = lifted[places >= 0]
    return scores


def _shown(held: Ids, asked: Ids | list[str], numbers: Ints) -> pa.Array:
    """Integers if the model's ids are, and these all can be."""
    if numbers.min(initial=0) >= 0:
        return take_all(held.as_given, to_arrow(numbers))
    texts = asked.text if isinstance(asked, Ids) else tidy(text_array(asked))
    return Ids(texts, held.integer and Ids(texts).spell_integers()).as_given
