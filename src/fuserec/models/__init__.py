"""A file for each paper or part. Importing them needs no torch."""

from fuserec.models.base import Model
from fuserec.models.bigcf import BIGCF
from fuserec.models.cgcl import CGCL
from fuserec.models.hfgcl import HFGCL
from fuserec.models.lightccf import LightCCF
from fuserec.models.lightgcn import MF, LightGCN
from fuserec.models.ncl import NCL
from fuserec.models.neighbours import EASE, ItemKNN, RP3beta
from fuserec.models.popular import Popular
from fuserec.models.recdcl import RecDCL
from fuserec.models.rules import Frequent, NextItem, Recent
from fuserec.models.sgl import SGL
from fuserec.models.simgcl import SimGCL, XSimGCL
from fuserec.models.trained import Trained
from fuserec.models.updating import update
from fuserec.models.vgcl import VGCL

__all__ = [
    "BIGCF", "CGCL", "EASE", "HFGCL", "MF", "NCL", "SGL", "VGCL", "Frequent", "ItemKNN", "LightCCF",
    "LightGCN", "Model", "NextItem", "Popular", "RP3beta", "RecDCL", "Recent", "SimGCL", "Trained", "XSimGCL",
    "update",
]  # fmt: skip
