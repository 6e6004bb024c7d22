"""Top-K recommendations from an interaction log."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fuserec.version import __version__ as __version__

if TYPE_CHECKING:
    from fuserec.auto import Auto as Auto
    from fuserec.data import Interactions as Interactions
    from fuserec.errors import FuserecError as FuserecError
    from fuserec.evaluation import evaluate as evaluate
    from fuserec.evaluation import evaluate_lists as evaluate_lists
    from fuserec.files import lock as lock
    from fuserec.io.frames import to_pandas as to_pandas
    from fuserec.io.reading import read as read
    from fuserec.models import *  # noqa: F403
    from fuserec.ranking import Recommender as Recommender
    from fuserec.ranking import load as load
    from fuserec.ranking.forgetting import forget as forget
    from fuserec.selection.part import Part as Part
    from fuserec.selection.tuning import tune as tune
    from fuserec.studies import compare as compare
    from fuserec.studies import report as report
    from fuserec.studies import study as study

# Names load on first use, so that a program pays only for the part it needs.
_HOMES = {
    "Auto": "auto",
    "Part": "selection.part",
    "FuserecError": "errors",
    "Interactions": "data",
    "read": "io.reading",
    "Recommender": "ranking",
    "load": "ranking",
    "forget": "ranking.forgetting",
    "to_pandas": "io.frames",
    "lock": "files",
    "evaluate": "evaluation",
    "evaluate_lists": "evaluation",
    "update": "models",
    "tune": "selection.tuning",
    "compare": "studies",
    "study": "studies",
    "report": "studies",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"fuserec.{_HOMES[name]}"), name)
    if name[:1].isupper() and name in _model_classes():
        return getattr(import_module("fuserec.models"), name)
    raise AttributeError(f"module 'fuserec' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES, *_model_classes()]


def _model_classes() -> list[str]:
    return [name for name in import_module("fuserec.models").__all__ if name[0].isupper()]
