"""The default model: which parts, in what order, on what budget."""

from fuserec.auto.model import Auto

__all__ = ["Auto"]
