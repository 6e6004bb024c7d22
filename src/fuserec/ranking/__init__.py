"""A fitted model: its scores, its queries and its file. Nothing here needs torch or a tree library."""

from fuserec.ranking.constraints import Constraints
from fuserec.ranking.export import PartialExportWarning
from fuserec.ranking.filters import Filters
from fuserec.ranking.histories import Histories, Scope
from fuserec.ranking.pipeline import Pipeline
from fuserec.ranking.recommender import Lists, Recommender, load
from fuserec.ranking.requests import UnknownIdsWarning
from fuserec.ranking.scorer import Ranker, Scorer, Term
from fuserec.ranking.search import Queries
from fuserec.ranking.tables import Factors, Neighbours, Table
from fuserec.ranking.weighting import Weighting

__all__ = [
    "Constraints",
    "Factors",
    "Filters",
    "Histories",
    "Lists",
    "Neighbours",
    "PartialExportWarning",
    "Pipeline",
    "Queries",
    "Ranker",
    "Recommender",
    "Scope",
    "Scorer",
    "Table",
    "Term",
    "UnknownIdsWarning",
    "Weighting",
    "load",
]
