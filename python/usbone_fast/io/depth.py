"""A scale from the picture, for a user who knows the field's depth."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from .._arguments import Frame, Pair
from ..geometry import FanField, Geometry, Region
from ..segmenter import Segmenter
from .recording import grey

#: The field finder needs a spacing, but only for a pixel's shape and to refuse a tiny field.
_TRIAL_SIDE_MM = 40
_WIDE_EDGE = 0.5  # Of a fan's width.
_LIVE_INTERVAL = 30  # Frames between two measurements of a stream.


@lru_cache(1)
def _segmenter() -> Segmenter:
    return Segmenter(threads=1)


def _rows_to_cut(frame: Frame, box: Region) -> int:
    """The height of a fan's rectangle, or less if its echoes end in a straight edge above padding.

    The field finder keeps such rows, as they may be a shadow. A whole fan ends in a narrow tip.
    """
    inside = grey(frame)[box.top : box.top + box.height, box.left : box.left + box.width]
    lit_shares = np.trim_zeros((inside > inside.min()).mean(axis=1), "b")
    return len(lit_shares) if len(lit_shares) and lit_shares[-1] > _WIDE_EDGE else box.height


def _depth_rows(
    frame: Frame, aspect: float, search: Geometry | None = None, levels: Pair | None = None
) -> float:
    """From the probe's face straight down to the end of the field; 0 if there is none."""
    row_mm = float(np.clip(_TRIAL_SIDE_MM / len(frame), 0.02, 0.5))
    surface = _segmenter()(frame, (row_mm, row_mm / aspect), geometry=search, value_range=levels)
    field = surface.geometry
    if field is None or not surface.grid_probability.size:
        return 0
    if not isinstance(field, FanField):
        return field.height
    inner, outer = (radius_mm / row_mm for radius_mm in field.radii_mm)
    if not field.angles_deg[0] < 0 < field.angles_deg[1]:
        return 0  # No ray runs straight down.
    if box := field.region:  # Many screens cut a fan off at the depth that they state.
        top = box.top - 0.5 - field.apex[0]
        inner, outer = max(inner, top), min(outer, top + _rows_to_cut(frame, box))
    return outer - inner


def _spacing(depths: list[float], depth_mm: float, aspect: float) -> Pair:
    """A shadow can hide the end of the field, so the deepest counts, but for one stray frame."""
    found = sorted(depth for depth in depths if depth > 0)
    if not found:
        raise ValueError("no field of echoes is found in it, so a depth gives no scale")
    row_mm = depth_mm / found[-2 if len(found) > 3 else -1]
    return row_mm, row_mm / aspect


def spacing_from_depth(
    frames: Iterable[Frame],
    depth_mm: float,
    aspect: float = 1,
    search: Geometry | None = None,
    value_range: Pair | None = None,
) -> Pair:
    """The (row_mm, column_mm) at which the field that the segmenter finds is `depth_mm` deep.

    `aspect` is a pixel's height over its width.
    """
    depths, shapes = [], set()
    for frame in frames:
        depths.append(_depth_rows(frame, aspect, search, value_range))
        shapes.add(frame.shape[:2])
    if len(shapes) > 1:
        raise ValueError("its frames differ in size, so one depth gives no one scale")
    return _spacing(depths, depth_mm, aspect)


class DepthGauge:
    """As `spacing_from_depth` for a stream, whose first frames may show the probe in the air."""

    def __init__(self) -> None:
        self._shape: tuple[int, ...] = ()
        self._deepest: list[float] = []
        self._count = 0

    def __call__(self, frame: Frame, depth_mm: float, aspect: float) -> Pair:
        if frame.shape != self._shape:
            self._shape, self._deepest = frame.shape, []
        if not any(self._deepest) or self._count % _LIVE_INTERVAL == 0:
            self._deepest = sorted([*self._deepest, _depth_rows(frame, aspect)])[-4:]
        self._count += 1
        return _spacing(self._deepest, depth_mm, aspect)
