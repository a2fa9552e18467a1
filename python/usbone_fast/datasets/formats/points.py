"""Tables of points: our own control points, and the shapes that napari saves."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from ...io.tables import Row, parse_number, read_table
from ..marks import UNNAMED, Curve, Drawing, Drawings, Mark, Polygon, Unusable

_NAPARI_AXES = ("axis_0", "axis_1")
_AXES = (("row", "column"), ("y", "x"), _NAPARI_AXES)


def _numbers(path: Path, row: Row, names: tuple[str, ...]) -> list[float]:
    try:
        if row.fault:
            raise ValueError(row.fault)
        return [parse_number(row.cells[name], name) for name in names]
    except ValueError as error:
        raise ValueError(f"{path}, row {row.number}: {error}") from error


def _control_points(path: Path, rows: list[Row], names: tuple[str, ...]) -> Drawing:
    curves = defaultdict(list)
    for row in rows:
        curves[row.cells.get("curve", "").casefold()].append(_numbers(path, row, names))
    return Drawing(tuple(Curve(UNNAMED, np.array(each), smooth=True) for each in curves.values()))


def _napari_shapes(path: Path, rows: list[Row]) -> Drawings:
    """Its axes are the array's, (frame,) row and column, and pixel centres are whole numbers."""
    names = tuple(sorted(name for name in rows[0].cells if name.startswith("axis_")))
    if not {"index", "shape_type"} <= rows[0].cells.keys():
        raise ValueError("it is a napari points layer; draw paths in a shapes layer instead")
    if len(names) > 3:
        raise ValueError(f"its shapes have {len(names)} axes, where a clip has 3")
    shapes = defaultdict(list)
    for row in rows:
        key = row.cells["index"], row.cells["shape_type"].casefold()
        shapes[key].append(_numbers(path, row, names))
    frames: dict[int | None, list[Mark]] = defaultdict(list)
    for (index, kind), vertices in shapes.items():
        depths, points = np.hsplit(np.array(vertices), [-2])
        if len(np.unique(depths.round())) > 1:
            raise ValueError(f"its shape {index} lies in several frames")
        marks = frames[round(depths[0, 0]) if depths.size else None]
        if kind in ("path", "line", "polyline"):
            marks.append(Curve(UNNAMED, points))
        else:
            marks.append(Polygon(UNNAMED, points) if kind == "polygon" else Unusable(UNNAMED, kind))
    return {frame: Drawing(tuple(marks)) for frame, marks in frames.items()}


def read(path: Path, is_clip: bool) -> Drawings:
    rows = read_table(
        path,
        lambda names: any(names.issuperset(axes) for axes in _AXES),
        "row,column or x,y, or those of napari's shapes; a table in any other format is not read",
    )
    if not rows:
        return {None: Drawing()}
    names = next(axes for axes in _AXES if rows[0].cells.keys() >= set(axes))
    if names == _NAPARI_AXES:
        return _napari_shapes(path, rows)
    if not is_clip or "frame" not in rows[0].cells:
        return {None: _control_points(path, rows, names)}
    frames = defaultdict(list)
    for row in rows:
        frames[round(_numbers(path, row, ("frame",))[0])].append(row)
    return {frame: _control_points(path, each, names) for frame, each in frames.items()}
