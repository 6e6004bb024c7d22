"""How good a model's lists are, over the whole catalogue."""

from fuserec.evaluation.holdout import Holdout, evaluate

__all__ = ["Holdout", "evaluate"]
