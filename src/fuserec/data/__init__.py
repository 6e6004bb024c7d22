"""Interaction logs: reading them, numbering their ids and splitting them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fuserec.data.ids import Id, Ids
    from fuserec.data.interactions import Interactions
    from fuserec.data.reading import read

__all__ = ["Id", "Ids", "Interactions", "read"]

# Names load on first use, so that `--help` can list the options without importing NumPy and Arrow.
_HOMES = {"Id": "ids", "Ids": "ids", "Interactions": "interactions", "read": "reading"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
