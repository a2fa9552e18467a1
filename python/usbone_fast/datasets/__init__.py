"""Labelled frames, for training and evaluation."""

from .dataset import Dataset, DatasetLike
from .example import Example, fingerprint
from .labels import ControlPoints, Label

__all__ = ["ControlPoints", "Dataset", "DatasetLike", "Example", "Label", "fingerprint"]
