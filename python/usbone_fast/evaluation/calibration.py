"""Whether confidence means what it says: the chance that a point lies within 1 mm of the bone."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._arguments import SpacingLike, as_threads
from .._parallel import ordered_map
from ..datasets import Dataset, DatasetLike, Example
from ..datasets.labels import contour_points
from ..model import Model, ModelLike
from ..segmenter import Segmenter
from .metrics import nearest_distances

TOLERANCE_MM = 1.0
MIN_POINTS = 1000
TENTHS = np.arange(1, 10) / 10
_KNOTS = 12


class TooFewPointsError(ValueError):
    """A model found too little in a dataset to be calibrated on it."""


class Reliability(NamedTuple):
    """One entry for each tenth of the range of confidence that holds a point."""

    confidence: NDArray[np.float64]  #: The points' mean.
    within: NDArray[np.float64]  #: The share of them that lie within 1 mm of the true contour.
    points: NDArray[np.int64]

    @classmethod
    def of(cls, tallied: NDArray[np.float64]) -> "Reliability":
        confidence, right, points = tallied[:, tallied[2] > 0]
        return cls(confidence / points, right / points, points.astype(np.int64))

    @property
    def error(self) -> float:
        """The expected calibration error: the mean gap between the two. NaN without points."""
        gaps = np.abs(self.confidence - self.within)
        return float(np.average(gaps, weights=self.points)) if len(gaps) else np.nan


def _points(model: Model, dataset: Dataset, threads: int | None) -> NDArray[np.float64]:
    """Two rows: each point's confidence, and its distance from the true contour."""
    segmenter = Segmenter(model, threads=1)

    def one(example: Example) -> NDArray[np.float64]:
        frame, label = example.load()
        surface, step = segmenter(frame, example.spacing), np.array(example.spacing)
        distances = nearest_distances(surface.points * step, contour_points(label.contour) * step)
        return np.array([surface.confidence, distances], np.float64)

    return np.hstack(list(ordered_map(one, dataset, as_threads(threads))))


def tally(
    confidence: NDArray[Any], distances: NDArray[Any], edges: NDArray[np.float64] = TENTHS
) -> NDArray[np.float64]:
    """For each bin (columns), its points' summed confidence, how many are right, and how many.

    Tallies of several frames add up.
    """
    bins = np.digitize(confidence, edges)
    weights = (confidence, distances <= TOLERANCE_MM, None)
    return np.array([np.bincount(bins, each, len(edges) + 1) for each in weights], np.float64)


def reliability(
    model: ModelLike,
    manifest: DatasetLike,
    *,
    spacing: SpacingLike | None = None,
    threads: int | None = None,
) -> Reliability:
    """How often a model's points are right, by their confidence."""
    confidence, distances = _points(Model(model), Dataset.open(manifest, spacing), threads)
    return Reliability.of(tally(confidence, distances))


def calibrate(
    model: ModelLike,
    manifest: DatasetLike,
    *,
    spacing: SpacingLike | None = None,
    threads: int | None = None,
) -> Model:
    """A copy of a model whose confidence is calibrated on frames that it was not trained on.

    Its points stay the same. Raises ValueError if it finds fewer than 1,000.
    """
    from sklearn.isotonic import isotonic_regression

    raw, dataset = Model(model).with_calibration(None), Dataset.open(manifest, spacing)
    confidence, distances = _points(raw, dataset, threads)
    if (count := len(confidence)) < MIN_POINTS:
        raise TooFewPointsError(
            f"calibrating needs {MIN_POINTS} points, and the model finds {count} in {dataset.name}"
        )
    # Narrower bins at the low end, where the share changes fastest.
    edges = np.quantile(confidence, (np.arange(1, _KNOTS) / _KNOTS) ** 2)
    bins = Reliability.of(tally(confidence, distances, edges))
    shares = (bins.within * bins.points + 1) / (bins.points + 2)  # Never quite certain.
    shares = isotonic_regression(shares, sample_weight=bins.points)
    knots = {0.0: 0.0} | {
        round(float(p), 5): round(float(share), 5)
        for p, share in zip(bins.confidence, shares, strict=True)
    }
    return raw.with_calibration(list(knots.items()))
