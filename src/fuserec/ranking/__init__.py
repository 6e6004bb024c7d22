"""A fitted model: its scores, its queries and its file. Nothing here needs torch."""

from fuserec.ranking.recommender import Recommender, UnknownIdsWarning, load
from fuserec.ranking.scorer import Factors, Neighbours, Queries, Ranker, Scorer

__all__ = [
    "Factors",
    "Neighbours",
    "Queries",
    "Ranker",
    "Recommender",
    "Scorer",
    "UnknownIdsWarning",
    "load",
]
