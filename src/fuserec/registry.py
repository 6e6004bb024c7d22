"""Models by name. Each class enters itself here, wherever it is defined."""

from importlib import import_module
from typing import Any

from fuserec.errors import FuserecError

PACKAGES = "fuserec.auto", "fuserec.models"  # where the built-in ones are

ModelClass = type[Any]
"""A subclass of `Model`, whose module imports this one and so cannot be named here."""

_MODELS: dict[str, ModelClass] = {}
_CLASSES: set[type] = set()


def register(model: type, name: str | None) -> None:
    """Enter a subclass of `Model`. One with no name of its own is found only as `module:Class`."""
    _CLASSES.add(model)
    if name is not None:
        _MODELS[name] = model


def models() -> dict[str, ModelClass]:
    """The class of every model that has a name, including any defined outside this package."""
    for package in PACKAGES:
        import_module(package)
    return _MODELS


def named(name: str) -> ModelClass:
    """A model's class by its name, or one defined elsewhere as `module:Class`."""
    module, colon, attribute = name.partition(":")
    try:
        found = getattr(import_module(module), attribute, None) if colon else models().get(name.lower())
    except (ImportError, ValueError, TypeError) as error:
        raise FuserecError(f"Cannot load the model {name}: {error}.") from None
    if not (isinstance(found, type) and found in _CLASSES):
        raise FuserecError(f"There is no model {name!r}. Choose from: {', '.join(sorted(models()))}.")
    return found
