"""The closed forms that the item-item models and parts share. Nothing here needs torch."""

from fuserec.models.itemitem.order import directed_counts, directed_overlaps, forward_regression, transitions
from fuserec.models.itemitem.overlap import overlaps, strongest_products, thinned
from fuserec.models.itemitem.ridge import ease, local_ease
from fuserec.models.itemitem.subspace import right_singular_vectors

__all__ = [
    "directed_counts",
    "directed_overlaps",
    "ease",
    "forward_regression",
    "local_ease",
    "overlaps",
    "right_singular_vectors",
    "strongest_products",
    "thinned",
    "transitions",
]
