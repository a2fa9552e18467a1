"""The report's pictures: which frames to show, zoomed on their bone."""

import io
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .._arguments import Pair
from ..datasets.labels import contour_points
from ..drawing import overlay
from ..plotting import data_uri
from .results import Results
from .tables import number

_WORST, _MEDIAN = 8, 4
_SIZE_PX = np.array([420, 560])  # Rows and columns.
_MARGIN_MM = 6.0
_MIN_HEIGHT_MM = 21.0


class Picture(NamedTuple):
    name: str
    caption: str
    uri: str


def worst_frames(results: Results, model: int) -> list[int]:
    """Neighbouring frames fail alike, so each clip's worst comes before any clip's second worst."""
    scores, taken = results.column("f2")[model], Counter[tuple[str, str]]()
    ranked = []
    for index in np.argsort(scores, kind="stable").tolist():
        clip = results.examples[index].clip
        # A faultless frame shows nothing that is wrong, whichever clip it is from.
        ranked.append((scores[index] == 1, taken[clip], scores[index], index))
        taken[clip] += 1
    return sorted((index for *_, index in sorted(ranked)[:_WORST]), key=lambda i: scores[i])


def zoom_box(points: NDArray[Any], shape: tuple[int, ...], spacing: Pair) -> NDArray[np.float64]:
    """The (row, column) of two corners around the points, in the picture's proportions.

    Without points, it holds the whole frame. It leaves the frame only where it must.
    """
    frame_mm = np.multiply(shape[:2], spacing)
    low, high = np.zeros(2), frame_mm
    if len(points):
        low = np.maximum(low, points.min(axis=0) * spacing - _MARGIN_MM)
        high = np.minimum(high, points.max(axis=0) * spacing + _MARGIN_MM)
    size = _SIZE_PX * max(*((high - low) / _SIZE_PX), _MIN_HEIGHT_MM / _SIZE_PX[0])
    room = frame_mm - size
    start = np.where(room < 0, room / 2, np.clip((low + high - size) / 2, 0, np.abs(room)))
    return np.asarray(np.array([start, start + size]) / spacing)


def _caption(results: Results, model: int, index: int, width_mm: float) -> str:
    def score(metric: str) -> float:
        return float(results.column(metric)[model, index])

    if score("missed") == 1:
        finding = "bone missed"
    elif score("false_surface") == 1:
        finding = "points where there is no bone"
    elif score("false_surface") == 0:
        finding = "rightly empty"
    else:
        finding = f"precision {score('precision2'):.2f}, recall {score('recall2'):.2f}"
    return f"F@2 {number(score('f2'))}: {finding}. {width_mm:.0f}\N{NO-BREAK SPACE}mm across."


def _picture(results: Results, model: int, index: int) -> Picture:
    example = results.examples[index]
    frame, label = example.load()
    prediction, _ = results.parts[results.splits[index]].predictors[model](example, frame)
    truth = contour_points(label.contour)
    start, end = zoom_box(np.vstack([truth, prediction.points]), frame.shape, example.spacing)
    # The marks are drawn after zooming, so that they stay thin and the echo shows beside them.
    plain = overlay(frame, np.empty((0, 2)), grid=prediction.grid).convert("L")
    zoomed = plain.transform(
        tuple(_SIZE_PX[::-1].tolist()),
        Image.Transform.EXTENT,
        (*start[::-1], *end[::-1]),
        Image.Resampling.BICUBIC,
    )
    found, true = (
        (points + 0.5 - start) / (end - start) * _SIZE_PX - 0.5
        for points in (prediction.points, truth)
    )
    image = overlay(np.asarray(zoomed), found, true, confidence=prediction.confidence)
    buffer = io.BytesIO()
    image.convert("RGB").save(buffer, "JPEG", quality=85, subsampling=0)
    caption = _caption(results, model, index, width_mm=(end - start)[1] * example.spacing[1])
    return Picture(example.name, caption, data_uri(buffer.getvalue(), "jpeg"))


def gallery(results: Results, model: int) -> dict[str, list[Picture]]:
    order = np.argsort(results.column("f2")[model], kind="stable")
    middle = max(0, (len(order) - _MEDIAN) // 2)
    chosen = {
        "Worst frames, from different clips": worst_frames(results, model),
        "Median frames": order[middle : middle + _MEDIAN].tolist(),
    }
    # In the dataset's order, since going back in a clip decodes it anew.
    indices = sorted({index for each in chosen.values() for index in each})
    pictures = {index: _picture(results, model, index) for index in indices}
    return {title: [pictures[index] for index in each] for title, each in chosen.items()}
