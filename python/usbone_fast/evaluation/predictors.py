"""What can be scored: a model of this library, or another tool's masks."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Protocol

import numpy as np

from .._arguments import Frame
from ..datasets import Dataset, Example
from ..datasets.classes import Choice
from ..datasets.folders import LabelFolder, list_files
from ..datasets.formats import LabelReader
from ..datasets.gathering import read_labels
from ..datasets.labels import load_label
from ..datasets.marks import Drawing
from ..datasets.scans import ClipFrame, Scan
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
    """Labels that another tool saved in a folder. A frame without one counts as having no bone."""

    def __init__(self, folder: Path, dataset: Dataset, choice: Choice) -> None:
        self.name = str(folder)
        self.fingerprints: Collection[str] = ()
        scans, reader = _scans(dataset), LabelReader()
        files = LabelFolder(list(scans), folder, list_files(folder), reader, choice)
        self.notes = files.notes
        found: dict[str, Drawing] = {}
        for scan, examples in scans.items():
            spacing = next(iter(examples.values())).spacing
            drawings = read_labels(reader, files.files(scan), scan, spacing)
            if None in drawings:
                raise ValueError(f"{folder} has one mask for {scan.name}, and needs each frame's")
            found |= {each.name: drawings[n] for n, each in examples.items() if n in drawings}
        if not found:
            raise ValueError(f"no file in {folder} is named like an image of {dataset.name}")
        if absent := sum(example.name not in found for example in dataset):
            self.notes.append(
                f"{folder} has no mask for {absent} of {len(dataset)} frames; "
                "they count as frames in which it found no bone."
            )
        chosen = files.choice.apply(list(found.values()), folder, self.notes)
        self._drawings = dict(zip(found, chosen, strict=True))

    def __call__(self, example: Example, frame: Frame) -> tuple[Prediction, float]:
        drawing = self._drawings.get(example.name, Drawing())
        try:
            label = load_label(drawing, frame.shape[:2], example.spacing)
        except ValueError as error:
            cause = str(error).replace("--filled", "--masks-filled")
            raise ValueError(f"in {self.name}, {cause}") from error
        return Prediction.from_label(label), np.nan


def _scans(dataset: Dataset) -> dict[Scan, dict[int, Example]]:
    """The examples of each picture or clip, by frame."""
    scans: dict[Scan, dict[int, Example]] = defaultdict(dict)
    for example in {example.name: example for example in dataset}.values():
        if isinstance(example.image, ClipFrame):
            scans[example.image.scan][example.image.number] = example
        else:  # An array is paired as a picture of its name would be.
            path = example.image if isinstance(example.image, Path) else Path(f"{example.name}.png")
            scans[Scan(path, example.name)][0] = example
    return scans


def make_names_unique(predictors: Iterable[Predictor]) -> None:
    taken: set[str] = set()
    for predictor in predictors:
        name, copy = predictor.name, 1
        while predictor.name in taken:
            copy += 1
            predictor.name = f"{name} ({copy})"
        taken.add(predictor.name)
