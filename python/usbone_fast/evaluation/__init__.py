"""Scoring and comparing models."""

from .comparison import Comparison
from .metrics import METRICS
from .scoring import compare, evaluate, mean_f2

__all__ = ["METRICS", "Comparison", "compare", "evaluate", "mean_f2"]
