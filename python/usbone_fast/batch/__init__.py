"""Segmenting many recordings into one folder of results."""

from .archive import outputs, run
from .part import Options, Totals
from .sources import find_sources

__all__ = ["Options", "Totals", "find_sources", "outputs", "run"]
