"""3D Slicer's markups, `.mrk.json`, whose points are in millimetres of the patient's space."""

from collections import defaultdict
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ..._arguments import Pair
from ...io.images import IMAGE_SUFFIXES
from ..marks import UNNAMED, Curve, Drawing, Drawings, Mark, Points, Polygon, Unusable, as_points
from ..scans import Scan
from .documents import Document, read_document
from .space import RAS_TO_LPS, Layout, layout

_CORNER = 1 / 3  # Of an image's sides. No surface lies wholly in so small a corner.
_MAX_TILT = 0.5  # In frames.


class _Point(Document):
    position: tuple[float, float, float] | Literal[""] = ""
    position_status: Literal["defined", "undefined", "preview", "missing"] = "defined"


class _Markup(Document):
    type: str
    name: str = UNNAMED
    coordinate_system: Literal["LPS", "RAS"] = "LPS"
    coordinate_units: str | list[str] = "mm"
    control_points: tuple[_Point, ...] = ()

    def positions(self) -> NDArray[np.float64]:
        """(n, 4): homogeneous, in millimetres and LPS."""
        units = self.coordinate_units
        scale = 0.001 if (units if isinstance(units, str) else units[0]) == "um" else 1.0
        placed = [p.position for p in self.control_points if p.position_status == "defined"]
        points = np.reshape([point for point in placed if point != ""], (-1, 3)) * scale
        points = np.column_stack([points, np.ones(len(points))])
        return points @ RAS_TO_LPS if self.coordinate_system == "RAS" else points


class _File(Document):
    markups: list[_Markup]


def _layout(scan: Scan, spacing: Pair, positions: NDArray[np.float64]) -> Layout:
    """A file with no geometry may have had its true spacing in Slicer, which is not saved."""
    usual = layout(scan)
    usual_mm, true_mm = np.diag(usual.affine)[:2], np.array(spacing[::-1])
    fits_true = (positions[:, :2] <= true_mm * scan.shape[::-1]).all()
    if usual.is_stated or not fits_true or np.allclose(usual_mm, true_mm, rtol=1e-3):
        return usual
    is_picture = scan.path.suffix.lower() in IMAGE_SUFFIXES
    is_in_corner = (true_mm <= _CORNER * usual_mm).all()
    if is_picture and not is_in_corner:
        return usual
    if not is_picture and is_in_corner and scan.spacing():  # Slicer found the DICOM file's scale.
        return usual._replace(affine=np.diag([*true_mm, 1, 1]))
    raise ValueError(
        f"it is unclear whether its points count pixels of {scan.name} or millimetres; "
        "save the image from Slicer as NRRD, and use that file"
    )


def _mark(markup: _Markup, points: Points) -> Mark:
    if markup.type in ("Curve", "Line"):
        return Curve(markup.name, points, smooth=True)
    if markup.type == "ClosedCurve":
        return Polygon(markup.name, points)
    return Unusable(markup.name, "point list" if markup.type == "Fiducial" else markup.type)


def read(path: Path, scan: Scan, spacing: Pair) -> Drawings:
    file = read_document(path, _File, key="markups")
    placed = [(markup, points) for markup in file.markups if len(points := markup.positions())]
    if not placed:
        return {None: Drawing()}
    where = _layout(scan, spacing, np.vstack([points for _, points in placed]))
    frames: dict[int, list[Mark]] = defaultdict(list)
    for markup, points in placed:
        columns, rows, depths, _ = np.linalg.solve(where.affine, points.T)
        if np.ptp(depths) > _MAX_TILT or not 0 <= round(depths.mean()) < scan.count:
            raise ValueError(f"a curve does not lie in the plane of a frame of {scan.name}")
        mark = _mark(markup, as_points(np.column_stack([rows, columns])))
        frames[round(depths.mean())].append(mark)
    if frames.keys() == {0} and not where.is_stack:
        return {None: Drawing(tuple(frames[0]))}
    return {frame: Drawing(tuple(marks)) for frame, marks in frames.items()}
