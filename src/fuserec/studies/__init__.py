"""Several models on one split: `compare`, the paper's studies and their report."""

from fuserec.studies.comparing import compare, report, study
from fuserec.studies.tables import Table

__all__ = ["Table", "compare", "report", "study"]
