"""Logs of events in memory: their ids, their pairs and their splits. No file format is known here."""

from fuserec.data.catalogue import Catalogue
from fuserec.data.events import Events, Kinds
from fuserec.data.ids import Id, Ids
from fuserec.data.interactions import Interactions

__all__ = ["Catalogue", "Events", "Id", "Ids", "Interactions", "Kinds"]
