"""Running models over a dataset, a frame at a time."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._arguments import SpacingLike, as_threads
from .._parallel import ordered_map
from .._progress import progress_bar
from ..datasets import Dataset, DatasetLike, fingerprint
from ..datasets.classes import Choice
from ..datasets.paths import raise_all
from ..model import Model, ModelLike, PathLike
from .comparison import Comparison, Part
from .metrics import COLUMNS, Truth
from .predictors import MaskPredictor, ModelPredictor, Predictor, make_names_unique


def score(predictors: Sequence[Predictor], dataset: Dataset, threads: int, progress: bool) -> Part:
    """Each frame is read once, scored for all predictors, and let go."""
    values = np.empty((len(predictors), len(dataset), len(COLUMNS)))
    check_seen = any(predictor.fingerprints for predictor in predictors)

    def one(index: int) -> str | None:
        example = dataset.examples[index]
        try:
            frame, label = example.load()
            truth = Truth(label, example.spacing)
            digest = fingerprint(frame) if check_seen else ""
            for predictor, table in zip(predictors, values, strict=True):
                prediction, milliseconds = predictor(example, frame)
                row = truth.score(prediction)
                row |= {"time_ms": milliseconds, "trained_on": digest in predictor.fingerprints}
                table[index] = [row[column] for column in COLUMNS]
        except ValueError as error:
            return f"{example.place}: {error}"
        return None

    faults = []
    with progress_bar("Scoring", len(dataset), progress) as advance:
        for fault in ordered_map(one, range(len(dataset)), threads):
            faults += [fault] if fault else []
            advance(1)
    raise_all(dataset.name, faults)
    return Part(dataset, predictors, values)


def compare(
    models: Iterable[ModelLike],
    manifest: DatasetLike,
    *,
    masks: Iterable[PathLike] = (),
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
        A manifest's path, a folder that holds `images` and `labels`, or a `Dataset`.
    masks
        Folders of masks that other tools predicted, named like the images.
    spacing
        Millimetres per pixel, for frames whose manifest gives none.
    """
    if isinstance(models, str | bytes) or isinstance(masks, str):
        raise TypeError("models and masks must be lists; evaluate scores a single model")
    predictors: list[Predictor] = [ModelPredictor(model) for model in models]
    dataset = Dataset.open(manifest, spacing)
    predictors += [MaskPredictor(Path(folder), dataset, Choice()) for folder in masks]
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
