"""Running models over a dataset, a frame at a time."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._arguments import SpacingLike, as_threads
from .._parallel import ordered_map
from .._progress import progress_bar
from ..datasets import Dataset, DatasetLike, fingerprint
from ..datasets.classes import Choice, ClassesLike
from ..datasets.marks import Filled
from ..datasets.paths import raise_all
from ..model import Model, ModelLike, PathLike
from .calibration import TENTHS, tally
from .comparison import Comparison
from .metrics import COLUMNS, Truth
from .predictors import MaskPredictor, ModelPredictor, Predictor, make_names_unique
from .results import Part
from .statistics import Values


def score(predictors: Sequence[Predictor], dataset: Dataset, threads: int, progress: bool) -> Part:
    """Each frame is read once, scored for all predictors, and let go."""
    values = np.empty((len(predictors), len(dataset), len(COLUMNS)))
    total = np.zeros((len(predictors), 3, len(TENTHS) + 1))
    check_seen = any(predictor.fingerprints for predictor in predictors)

    def one(index: int) -> Values | str:
        """The frame's tallies, or its fault."""
        example, tallies = dataset.examples[index], np.zeros_like(total)
        try:
            frame, label = example.load()
            truth = Truth(label, example.spacing)
            digest = fingerprint(frame) if check_seen else ""
            for model, predictor in enumerate(predictors):
                prediction, milliseconds = predictor(example, frame)
                row = truth.score(prediction)
                row |= {"time_ms": milliseconds, "trained_on": digest in predictor.fingerprints}
                values[model, index] = [row[column] for column in COLUMNS]
                if prediction.confidence is not None:
                    distances = truth.distances(prediction.points)
                    tallies[model] = tally(prediction.confidence, distances)
        except ValueError as error:
            return f"{example.place}: {error}"
        return tallies

    faults = []
    with progress_bar("Scoring", len(dataset), progress) as advance:
        for result in ordered_map(one, range(len(dataset)), threads):
            if isinstance(result, str):
                faults.append(result)
            else:
                total += result
            advance(1)
    raise_all(dataset.name, faults)
    return Part(dataset, predictors, values, total)


def compare(
    models: Iterable[ModelLike],
    manifest: DatasetLike,
    *,
    masks: Iterable[PathLike] = (),
    masks_classes: ClassesLike = (),
    masks_filled: Filled | None = None,
    spacing: SpacingLike | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Comparison:
    """Score several models on the same frames.

    Parameters
    ----------
    models
        Names of bundled models, paths of model files, or `Model` objects.
    manifest
        A manifest's path, a folder of images and labels, or a `Dataset`.
    masks
        Folders of masks that other tools predicted, named like the images.
    masks_classes, masks_filled
        For those masks, what `classes` and `filled` are for a `Dataset`.
    spacing
        Millimetres per pixel, for frames whose manifest gives none.
    """
    if isinstance(models, str | bytes) or isinstance(masks, str):
        raise TypeError("models and masks must be lists; evaluate scores a single model")
    predictors: list[Predictor] = [ModelPredictor(model) for model in models]
    dataset = Dataset.open(manifest, spacing)
    choice = Choice.of(masks_classes, masks_filled, "--masks-class")
    predictors += [MaskPredictor(Path(folder), dataset, choice) for folder in masks]
    if not predictors:
        raise ValueError("there is nothing to score: give a model or a folder of masks")
    make_names_unique(predictors)
    return Comparison([score(predictors, dataset, as_threads(threads), progress)])


def evaluate(
    model: ModelLike,
    manifest: DatasetLike,
    *,
    spacing: SpacingLike | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Score one model. The arguments are those of `compare`.

    Returns
    -------
    The mean of each metric over the frames (`f2`, `f05`, `error_mm`, `failed`, ...), with `ci95`,
    `subjects` and `notes`; docs/evaluation.md lists all. What does not apply is None.
    """
    comparison = compare([model], manifest, spacing=spacing, threads=threads, progress=progress)
    return comparison.summary()[comparison.names[0]]


def mean_f2(model: Model, dataset: Dataset, threads: int) -> float:
    return float(compare([model], dataset, threads=threads).column("f2").mean())
