"""A fitted model: its scores, its queries and its file. Nothing here needs torch."""

from fuserec.ranking.asking import UnknownIdsWarning
from fuserec.ranking.export import PartialExportWarning
from fuserec.ranking.recommender import Lists, Recommender, load, popularity
from fuserec.ranking.scorer import Factors, Neighbours, Queries, Ranker, Scorer

__all__ = [
    "Factors",
    "Lists",
    "Neighbours",
    "PartialExportWarning",
    "Queries",
    "Ranker",
    "Recommender",
    "Scorer",
    "UnknownIdsWarning",
    "load",
    "popularity",
]
