"""Interaction logs: reading them, numbering their ids and splitting them."""

from fuserec.data.ids import Id, Ids
from fuserec.data.interactions import Interactions
from fuserec.data.reading import read

__all__ = ["Id", "Ids", "Interactions", "read"]
