"""Item-item weights in closed form. Nothing here needs torch."""

from fuserec.itemitem.overlap import overlaps, thinned
from fuserec.itemitem.pruning import pruned
from fuserec.itemitem.ridge import ease, local_ease

__all__ = ["ease", "local_ease", "overlaps", "pruned", "thinned"]
