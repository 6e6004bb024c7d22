"""The models. Each holds settings, and its `fit` returns a `Recommender`. Importing them needs no torch."""

from importlib import import_module

from fuserec.errors import FuserecError
from fuserec.models.auto import Auto
from fuserec.models.base import MODELS, Model
from fuserec.models.bigcf import BIGCF
from fuserec.models.cgcl import CGCL
from fuserec.models.hfgcl import HFGCL
from fuserec.models.lightccf import LightCCF
from fuserec.models.lightgcn import MF, LightGCN
from fuserec.models.ncl import NCL
from fuserec.models.neighbours import EASE, ItemKNN, RP3beta
from fuserec.models.popular import Popular
from fuserec.models.recdcl import RecDCL
from fuserec.models.sgl import SGL
from fuserec.models.simgcl import SimGCL, XSimGCL
from fuserec.models.trained import Trained
from fuserec.models.updating import update
from fuserec.models.vgcl import VGCL

__all__ = [
    "BIGCF", "CGCL", "EASE", "HFGCL", "MF", "MODELS", "NCL", "SGL", "VGCL", "Auto", "ItemKNN", "LightCCF",
    "LightGCN", "Model", "Popular", "RP3beta", "RecDCL", "SimGCL", "Trained", "XSimGCL", "named", "update",
]  # fmt: skip


def named(name: str) -> type[Model]:
    """A model by its name, or one defined elsewhere as `module:Class`."""
    module, colon, attribute = name.partition(":")
    try:
        found = getattr(import_module(module), attribute, None) if colon else MODELS.get(name.lower())
    except (ImportError, ValueError, TypeError) as error:
        raise FuserecError(f"Cannot load the model {name}: {error}.") from None
    if not (isinstance(found, type) and issubclass(found, Model)):
        raise FuserecError(f"There is no model {name!r}. Choose from: {', '.join(sorted(MODELS))}.")
    return found
