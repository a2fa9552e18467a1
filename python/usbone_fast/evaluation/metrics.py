"""The scores of one frame. docs/evaluation.md defines each; NaN means that one does not apply."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from .._arguments import Pair
from ..datasets.labels import Label, Mask, contour_points, near_contour
from ..geometry import Grid
from ..surface import Surface

TOLERANCE_MM = 2.0
FINE_TOLERANCE_MM = 0.5
FAILURE_SCORE = 0.01
_DETECTED, _DETECTED_BY_FOREST = 0.5, 0.3  # The probabilities from which the papers count a pixel.
_SLACK = 1 + 1e-6  # A point at exactly the tolerance is within it, whatever the rounding.


class Metric(NamedTuple):
    title: str
    group: str
    is_share: bool = False  #: Whether each frame scores 0 or 1, so that frames can be counted.


METRICS = {
    "f2": Metric("F@2", "surface"),
    "f05": Metric("F@0.5", "surface"),
    "precision2": Metric("Precision@2", "surface"),
    "recall2": Metric("Recall@2", "surface"),
    "error_mm": Metric("Surface error (mm)", "surface"),
    "hd95_found_mm": Metric("95th-percentile distance (mm)", "surface"),
    "failed": Metric("Failed frames", "surface", is_share=True),
    "missed": Metric("Bone frames with no point", "surface", is_share=True),
    "false_surface": Metric("Bone-free frames with a point", "surface", is_share=True),
    "segmentation_recall": Metric("Segmentation recall", "baka"),
    "segmentation_precision": Metric("Segmentation precision", "baka"),
    "segmentation_f": Metric("Segmentation F", "baka"),
    "segmentation_failed": Metric("Segmentation failures", "baka", is_share=True),
    "classification_recall": Metric("Classification recall", "baka"),
    "classification_precision": Metric("Classification precision", "baka"),
    "classification_f": Metric("Classification F", "baka"),
    "f_score": Metric("F-score", "alsinan"),
    "iou": Metric("IoU", "alsinan"),
    "hamming_loss": Metric("Hamming loss", "alsinan"),
    "rand_error": Metric("Rand error", "alsinan"),
    "aed_found_mm": Metric("Average Euclidean distance (mm)", "alsinan"),
    "hd95_mm": Metric("95th-percentile distance, with missed frames (mm)", "missed"),
    "aed_mm": Metric("Average Euclidean distance, with missed frames (mm)", "missed"),
}
#: What is kept of each frame. The last two are not metrics.
COLUMNS = (*METRICS, "time_ms", "trained_on")


class Prediction(NamedTuple):
    """What a method says of one frame."""

    points: NDArray[Any]  #: (n, 2), as (row, column).
    columns_per_point: float  #: The width of a scanline, in the frame's columns.
    detections: Mask  #: The pixels that count for Baka's classification scores.
    mask: Mask  #: Those that count for Alsinan's: a probability of at least 0.5.
    confidence: NDArray[Any] | None = None  #: Of each point, if the method has any.
    grid: Grid | None = None

    @classmethod
    def from_surface(cls, surface: Surface, method: str) -> "Prediction":
        mask, gaps = surface.probability >= _DETECTED, np.abs(np.diff(surface.points[:, 1]))
        return cls(
            points=surface.points,
            columns_per_point=float(np.quantile(gaps, 0.5, method="higher")) if len(gaps) else 1.0,
            detections=surface.probability >= _DETECTED_BY_FOREST if method == "forest" else mask,
            mask=mask,
            confidence=surface.confidence,
            grid=surface.grid,
        )

    @classmethod
    def from_label(cls, label: Label) -> "Prediction":
        return cls(
            points=contour_points(label.contour),
            columns_per_point=1.0,
            detections=label.mask,
            mask=label.mask,
        )


def _count(mask: Mask) -> int:
    return int(np.count_nonzero(mask))


def _harmonic_mean(precision: float, recall: float) -> float:
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def _share(count: float, total: float, other_total: float) -> float:
    """count / total. If that side is empty: 1 if the other side is too, and otherwise 0."""
    return count / total if total else float(not other_total)


def nearest_distances(points: NDArray[Any], targets: NDArray[Any]) -> NDArray[np.float64]:
    if not len(points) or not len(targets):
        return np.full(len(points), np.inf)
    return np.asarray(cKDTree(targets, balanced_tree=False).query(points)[0])


def _mean(values: NDArray[Any]) -> float:
    return float(values.mean()) if len(values) else math.nan


class Truth:
    """A frame's label, prepared once for scoring any number of predictions."""

    def __init__(self, label: Label, spacing: Pair) -> None:
        self._label = label
        self._spacing = spacing
        self._points = contour_points(label.contour)
        self._pixels = tuple(np.floor(self._points + 0.5).astype(int).T)
        self._near = near_contour(label.contour, len(label.mask), spacing, TOLERANCE_MM)

    def score(self, prediction: Prediction) -> dict[str, float]:
        """Every metric of `METRICS`."""
        return (
            self.point_scores(prediction.points, prediction.columns_per_point)
            | self._classification_scores(prediction.detections)
            | self._overlap_scores(prediction.mask)
        )

    def point_scores(self, points: NDArray[Any], columns_per_point: float) -> dict[str, float]:
        found, true = points * np.array(self._spacing), self._points * self._spacing
        found_count, true_count = len(found), len(true)
        to_truth, to_found = nearest_distances(found, true), nearest_distances(true, found)

        def precision_recall(tolerance: float) -> tuple[float, float]:
            limit = tolerance * _SLACK
            right, reached = _count(to_truth <= limit), _count(to_found <= limit)
            return _share(right, found_count, true_count), _share(reached, true_count, found_count)

        precision, recall = precision_recall(TOLERANCE_MM)
        f2 = _harmonic_mean(precision, recall)
        path_recall = min(
            1.0, _share(precision * found_count * columns_per_point, true_count, found_count)
        )
        columns = np.floor(points[:, 1] + 0.5).astype(int)
        shared = ~np.isnan(self._label.contour[columns])

        hd95 = mean_distance = math.nan
        if found_count and true_count:
            hd95 = float(max(np.percentile(to_truth, 95), np.percentile(to_found, 95)))
            mean_distance = _mean(to_truth)
        is_missed = true_count > 0 and found_count == 0
        diagonal = math.hypot(*np.multiply(self._label.mask.shape, self._spacing))
        return {
            "f2": f2,
            "f05": _harmonic_mean(*precision_recall(FINE_TOLERANCE_MM)),
            "precision2": precision,
            "recall2": recall,
            "error_mm": _mean(to_truth[shared]),
            "hd95_found_mm": hd95,
            "hd95_mm": diagonal if is_missed else hd95,
            "failed": float(f2 < FAILURE_SCORE),
            "missed": float(found_count == 0) if true_count else math.nan,
            "false_surface": math.nan if true_count else float(found_count > 0),
            "segmentation_recall": path_recall,
            "segmentation_precision": precision,
            "segmentation_f": _harmonic_mean(precision, path_recall),
            "segmentation_failed": float(min(precision, path_recall) < FAILURE_SCORE),
            "aed_mm": diagonal if is_missed else mean_distance,
            "aed_found_mm": mean_distance,
        }

    def distances(self, points: NDArray[Any]) -> NDArray[np.float64]:
        """From each point to the contour, in millimetres; infinite if there is no bone."""
        return nearest_distances(points * np.array(self._spacing), self._points * self._spacing)

    def _classification_scores(self, detections: Mask) -> dict[str, float]:
        found_count, true_count = _count(detections), len(self._points)
        recall = _share(_count(detections[self._pixels]), true_count, found_count)
        precision = _share(_count(detections & self._near), found_count, true_count)
        return {
            "classification_recall": recall,
            "classification_precision": precision,
            "classification_f": _harmonic_mean(precision, recall),
        }

    def _overlap_scores(self, mask: Mask) -> dict[str, float]:
        hits = _count(mask & self._label.mask)
        wrong = _count(mask ^ self._label.mask)
        size = mask.size
        return {
            "f_score": _share(2 * hits, 2 * hits + wrong, 0),
            "iou": _share(hits, hits + wrong, 0),
            "hamming_loss": wrong / size,
            "rand_error": 2 * wrong * (size - wrong) / max(size * (size - 1), 1),
        }
