"""What can be scored: a model of this library, or another tool's masks."""

import time
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Protocol

import numpy as np

from .._arguments import Frame
from ..datasets import Dataset, Example
from ..datasets.labels import POINT_SUFFIXES, load_label
from ..datasets.paths import PairingFolder, UnpairedError
from ..io.images import IMAGE_SUFFIXES
from ..model import ModelLike
from ..segmenter import Segmenter
from .metrics import Prediction


class Predictor(Protocol):
    name: str
    #: The digests of the frames that it was trained on, as far as they are known.
    fingerprints: Collection[str]
    notes: list[str]

    def __call__(self, example: Example, frame: Frame) -> tuple[Prediction, float]:
        """Returns the prediction, and the milliseconds that it took or NaN."""


class ModelPredictor:
    def __init__(self, model: ModelLike) -> None:
        self._segmenter = Segmenter(model, threads=1)
        self.name = self._segmenter.model.name
        self.fingerprints: Collection[str] = self._segmenter.model.fingerprints
        self.notes: list[str] = []

    def __call__(self, example: Example, frame: Frame) -> tuple[Prediction, float]:
        start = time.perf_counter()
        surface = self._segmenter(frame, example.spacing)
        milliseconds = 1000 * (time.perf_counter() - start)
        return Prediction.from_surface(surface, self._segmenter.model.method), milliseconds


class MaskPredictor:
    """Masks in a folder, named like the images. A frame without one counts as having no bone."""

    def __init__(self, folder: Path, dataset: Dataset) -> None:
        self._files = PairingFolder(folder, IMAGE_SUFFIXES | POINT_SUFFIXES)
        self.name = str(folder)
        self.fingerprints: Collection[str] = ()
        self.notes: list[str] = []
        owners: dict[Path, str] = {}
        absent = 0
        for example in dataset:
            if (path := self._find(example)) is None:
                absent += 1
            elif (owner := owners.setdefault(path, example.name)) != example.name:
                raise ValueError(f"{path} matches both {owner} and {example.name}; use subfolders")
        if not owners:
            raise ValueError(f"no file in {folder} is named like an image of {dataset.name}")
        if absent:
            self.notes.append(
                f"{folder} has no mask for {absent} of {len(dataset)} frames; "
                "they count as frames in which it found no bone."
            )

    def _find(self, example: Example) -> Path | None:
        try:
            return self._files.find(example.name)
        except UnpairedError:
            return None

    def __call__(self, example: Example, frame: Frame) -> tuple[Prediction, float]:
        source = self._find(example) or np.zeros(frame.shape[:2], np.bool_)
        return Prediction.from_label(load_label(source, frame.shape[:2], example.spacing)), np.nan


def make_names_unique(predictors: Iterable[Predictor]) -> None:
    taken: set[str] = set()
    for predictor in predictors:
        name, copy = predictor.name, 1
        while predictor.name in taken:
            copy += 1
            predictor.name = f"{name} ({copy})"
        taken.add(predictor.name)
