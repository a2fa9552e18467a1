"""Segmenting many recordings into one folder of results."""

from .archive import Job, Results, segmented
from .part import Options
from .results import holds_results, read_cloud
from .totals import Totals

__all__ = ["Job", "Options", "Results", "Totals", "holds_results", "read_cloud", "segmented"]
