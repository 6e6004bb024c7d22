"""How good some lists are, over the whole catalogue."""

from fuserec.evaluation.evaluating import evaluate, evaluate_lists
from fuserec.evaluation.holdout import Holdout

__all__ = ["Holdout", "evaluate", "evaluate_lists"]
