"""Labels: whatever was drawn on a frame, reduced to one true contour."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._arguments import Pair
from .marks import UNNAMED, Curve, Drawing, Painted, Points, Polygon, Shape, Unusable, as_points
from .marks import Mask as Mask
from .masks import split_classes, topmost_runs, why_no_band

Contour: TypeAlias = NDArray[np.float64]

BAND_MM = 1.0
_MARGIN = 0.05  # Of the image's size. Tools let a line end a little outside it.


class Label(NamedTuple):
    mask: Mask
    contour: Contour  #: The bone's row in each column, or NaN.


@dataclass(frozen=True, init=False)
class ControlPoints:
    """A label of curves, each given as (n, 2) points (row, column) that a spline joins in order."""

    curves: tuple[Points, ...]

    def __init__(self, *curves: ArrayLike) -> None:
        object.__setattr__(self, "curves", tuple(map(as_points, curves)))


LabelSource: TypeAlias = Drawing | NDArray[Any] | ControlPoints


def contour_points(contour: Contour) -> Points:
    """(n, 2), as (row, column)."""
    columns = np.flatnonzero(~np.isnan(contour))
    return np.column_stack([contour[columns], columns])


def contour_band(contour: Contour, rows: int, spacing: Pair) -> Mask:
    """The mask of a contour that has none: a band of `BAND_MM` in each column."""
    reach = max(BAND_MM / 2 / spacing[0], 0.5)
    return np.asarray(np.abs(np.arange(rows)[:, None] - contour) <= reach)


def near_contour(contour: Contour, rows: int, spacing: Pair, radius: float) -> Mask:
    """Which pixels lie within `radius` of a contour."""
    return _core.near_contour(contour, rows, spacing, radius).view(np.bool_)


def _check_inside(points: Points, shape: Shape) -> None:
    margin = np.maximum(_MARGIN * np.array(shape), 1)
    if (points < -margin).any() or (points > shape + margin).any():
        raise ValueError(f"a control point lies outside the {shape[0]} x {shape[1]} image")


def _curve_contour(curve: Curve, shape: Shape) -> Contour:
    """The topmost place where a curve crosses each column."""
    from scipy.interpolate import CubicSpline, make_interp_spline

    _check_inside(curve.points, shape)
    chords = np.hypot(*np.diff(curve.points, axis=0).T)
    if not chords.any():
        raise ValueError("a curve needs at least two different control points")
    knots = np.concatenate([[0], np.cumsum(chords[chords > 0])])
    points = curve.points[np.concatenate([[True], chords > 0])]
    # Steps well under a pixel, so that each crosses at most one column.
    steps = np.linspace(0, knots[-1], 4 * int(knots[-1]) + 2)
    if curve.smooth:
        y, x = CubicSpline(knots, points, bc_type="natural")(steps).T
    else:
        y, x = make_interp_spline(knots, points, k=1)(np.union1d(steps, knots)).T
    column = np.round((x[:-1] + x[1:]) / 2)
    crosses = ((x[:-1] - column) * (x[1:] - column) <= 1e-9) & (x[:-1] != x[1:])
    at = np.flatnonzero(crosses & (column >= 0) & (column < shape[1]))
    row = y[at] + (column[at] - x[at]) / (x[at + 1] - x[at]) * (y[at + 1] - y[at])
    contour = np.full(shape[1], np.nan)
    np.fmin.at(contour, column[at].astype(int), row.clip(0, shape[0] - 1))
    return contour


def _polygon_mask(polygon: Polygon, shape: Shape) -> Mask:
    from PIL import Image, ImageDraw

    _check_inside(polygon.points, shape)
    if len(polygon.points) < 3:
        raise ValueError("a polygon needs at least three points")
    picture = Image.new("1", shape[::-1])
    corners = np.floor(polygon.points[:, ::-1] + 0.5)
    ImageDraw.Draw(picture).polygon(corners.ravel().tolist(), fill=1)
    return np.asarray(picture.convert("L")) > 0


def _area_label(area: Mask, drawing: Drawing, spacing: Pair) -> Label:
    if np.count_nonzero(area) > area.size / 2 and (not drawing.filled or area[0].mean() > 0.5):
        raise ValueError(
            "most of the label is white; only the bone's surface should be, on black, "
            "unless --filled top says that the bone is filled in"
        )
    runs = topmost_runs(area)
    if drawing.filled == "top":
        return Label(contour_band(runs[0], len(area), spacing), runs[0])
    if drawing.filled is None and (what := why_no_band(area, runs, spacing)):
        raise ValueError(
            f"the label is {what}, where a thin band is expected; pass --filled top if the bone "
            "was filled in from its surface down, or --filled centre if its echo was outlined"
        )
    return Label(area, runs.mean(axis=0))


def as_drawing(source: LabelSource) -> Drawing:
    if isinstance(source, ControlPoints):
        return Drawing(tuple(Curve(UNNAMED, points, smooth=True) for points in source.curves))
    return source if isinstance(source, Drawing) else split_classes(source)


def load_label(source: LabelSource, shape: Shape, spacing: Pair) -> Label:
    """The label of a frame of `shape`, from all its marks. Raises ValueError if they do not fit."""
    drawing = as_drawing(source)
    if drawing.shape not in (None, tuple(shape)):
        raise ValueError(
            "the label has {} x {} pixels, but the image has {} x {}".format(
                *drawing.shape or (), *shape
            )
        )
    area, lines = np.zeros(shape, np.bool_), np.full(shape[1], np.nan)
    for mark in drawing.marks:
        match mark:
            case Curve():
                lines = np.fmin(lines, _curve_contour(mark, shape))
            case Polygon():
                area |= _polygon_mask(mark, shape)
            case Painted():
                area |= mark.mask()
            case Unusable():
                raise ValueError(f"its {mark.kind} marks no surface; draw a line along the bone")
    mask, contour = _area_label(area, drawing, spacing)
    if np.isnan(lines).all():
        return Label(mask, contour)
    return Label(mask | contour_band(lines, shape[0], spacing), np.fmin(contour, lines))
