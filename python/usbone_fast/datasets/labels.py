"""Labels: masks, thin lines and control points, each reduced to one true contour."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._arguments import Pair
from ..io.images import read_image
from ..io.tables import parse_number, read_table

Mask: TypeAlias = NDArray[np.bool_]
Contour: TypeAlias = NDArray[np.float64]

POINT_SUFFIXES = frozenset({".csv", ".tsv", ".txt"})
BAND_MM = 1.0
_MAX_CLASS_ID = 16


class Label(NamedTuple):
    mask: Mask
    contour: Contour  #: The bone's row in each column, or NaN.


@dataclass(frozen=True, init=False)
class ControlPoints:
    """A label of curves, each given as (n, 2) points (row, column) that a spline joins in order."""

    curves: tuple[NDArray[np.float64], ...]

    def __init__(self, *curves: ArrayLike) -> None:
        arrays = tuple(np.asarray(curve, dtype=np.float64) for curve in curves)
        for array in arrays:
            if array.ndim != 2 or array.shape[1] != 2 or not np.isfinite(array).all():
                raise ValueError(f"a curve must be (n, 2) finite points, got shape {array.shape}")
        object.__setattr__(self, "curves", arrays)


LabelSource: TypeAlias = Path | NDArray[Any] | ControlPoints


def mask_contour(mask: Mask) -> Contour:
    """The centre of the topmost run of a mask in each column, or NaN."""
    contour = np.full(mask.shape[1], np.nan)
    rows = np.flatnonzero(mask.any(axis=1))
    if len(rows):
        band = mask[rows[0] : rows[-1] + 1]
        columns = np.flatnonzero(band.any(axis=0))
        lines = np.zeros((len(columns), len(band) + 1), np.bool_)
        lines[:, :-1] = band.T[columns]
        first = lines.argmax(axis=1)
        last = (lines[:, :-1] > lines[:, 1:]).argmax(axis=1)
        contour[columns] = rows[0] + (first + last) / 2
    return contour


def contour_points(contour: Contour) -> NDArray[np.float64]:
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


def _binarise(image: NDArray[Any]) -> Mask:
    if image.dtype.kind not in "buif" or image.ndim not in (2, 3):
        raise ValueError(f"a mask must be an image, got {image.dtype} of shape {image.shape}")
    if image.ndim == 3:
        opaque = image[..., 3] > 0 if image.shape[2] == 4 else True
        image = image[..., :3].max(axis=2) * opaque
    peak = float(image.max(initial=0))
    if not np.isfinite(peak):
        raise ValueError("the mask contains NaN or infinite values")
    # Small integers are class numbers; otherwise half the peak also cuts off JPEG ringing.
    if image.dtype.kind == "f":
        return np.asarray(image > max(peak, 1) / 2)
    return np.asarray(image > (0 if peak <= _MAX_CLASS_ID else int(peak) // 2))


def _read_control_points(path: Path) -> ControlPoints:
    rows = read_table(
        path, lambda names: {"row", "column"} <= names or {"x", "y"} <= names, "row,column or x,y"
    )
    curves: dict[str, list[list[float]]] = {}
    for row in rows:
        names = ("row", "column") if {"row", "column"} <= row.cells.keys() else ("y", "x")
        try:
            if row.fault:
                raise ValueError(row.fault)
            point = [parse_number(row.cells[name], name) for name in names]
        except ValueError as error:
            raise ValueError(f"{path}, row {row.number}: {error}") from error
        curves.setdefault(row.cells.get("curve", "").casefold(), []).append(point)
    return ControlPoints(*curves.values())


def _spline_contour(points: NDArray[np.float64], shape: tuple[int, int]) -> Contour:
    """Where a natural cubic spline through `points` first crosses each column."""
    from scipy.interpolate import CubicSpline

    if (points < -1).any() or (points > shape).any():
        raise ValueError(f"a control point lies outside the {shape[0]} x {shape[1]} image")
    chords = np.hypot(*np.diff(points, axis=0).T)
    if not chords.any():
        raise ValueError("a curve needs at least two different control points")
    knots = np.concatenate([[0], np.cumsum(chords[chords > 0])])
    spline = CubicSpline(knots, points[np.concatenate([[True], chords > 0])], bc_type="natural")
    # Steps well under a pixel, so that each crosses at most one column.
    y, x = spline(np.linspace(0, knots[-1], 4 * int(knots[-1]) + 2)).T
    column = np.round((x[:-1] + x[1:]) / 2)
    crosses = ((x[:-1] - column) * (x[1:] - column) <= 1e-9) & (x[:-1] != x[1:])
    at = np.flatnonzero(crosses & (column >= 0) & (column < shape[1]))
    row = y[at] + (column[at] - x[at]) / (x[at + 1] - x[at]) * (y[at + 1] - y[at])
    contour = np.full(shape[1], np.nan)
    np.fmin.at(contour, column[at].astype(int), row.clip(0, shape[0] - 1))
    return contour


def load_label(source: LabelSource, shape: tuple[int, int], spacing: Pair) -> Label:
    """The label of a frame of `shape`. Raises ValueError if it does not fit."""
    if isinstance(source, Path):
        is_points = source.suffix.lower() in POINT_SUFFIXES
        source = _read_control_points(source) if is_points else read_image(source)
    if isinstance(source, ControlPoints):
        contour = np.full(shape[1], np.nan)
        for curve in source.curves:
            contour = np.fmin(contour, _spline_contour(curve, shape))
        return Label(contour_band(contour, shape[0], spacing), contour)
    mask = _binarise(source)
    if mask.shape != shape:
        raise ValueError(
            f"the mask has {mask.shape[0]} x {mask.shape[1]} pixels, "
            f"but the image has {shape[0]} x {shape[1]}"
        )
    return Label(mask, mask_contour(mask))
