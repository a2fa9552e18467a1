"""Where the echoes are in a frame, and where the scanline grid lies."""

import math
import operator
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arguments import Pair


@dataclass(frozen=True)
class Region:
    """A rectangle of pixels within which the field is to be found."""

    top: int
    left: int
    height: int
    width: int


@dataclass(frozen=True)
class LinearField:
    """The rectangle of pixels that a linear probe's echoes fill."""

    top: int
    left: int
    height: int
    width: int


@dataclass(frozen=True)
class FanField:
    """The field of a curvilinear or sector probe."""

    apex: Pair  #: (row, column) where the rays meet; it may lie outside the frame.
    radii_mm: Pair  #: From the apex to the probe's face, and to the deepest echo.
    angles_deg: Pair  #: Of the outer rays from straight down, positive towards higher columns.
    region: Region | None = None  #: The fan is cut off outside it.


Geometry: TypeAlias = Region | LinearField | FanField


def _sides(box: Region | LinearField) -> dict[str, Any]:
    sides = {name: operator.index(value) for name, value in asdict(box).items()}
    if box.height < 1 or box.width < 1:
        raise ValueError(f"the geometry's rectangle is empty: {box}")
    return sides


def as_geometry(geometry: Geometry | None) -> _core.Geometry | None:
    """As the extension takes it."""
    if geometry is None:
        return None
    if isinstance(geometry, Region):
        return _core.Geometry(_core.FieldKind.search, **_sides(geometry))
    if isinstance(geometry, LinearField):
        return _core.Geometry(_core.FieldKind.linear, **_sides(geometry))
    if not isinstance(geometry, FanField):
        raise TypeError(f"geometry must be a LinearField, FanField or Region, got {geometry!r}")
    (row, column), (inner, outer) = geometry.apex, geometry.radii_mm
    first, last = map(math.radians, geometry.angles_deg)
    fan = _core.Fan(
        apex_row=row,
        apex_column=column,
        inner_mm=inner,
        outer_mm=outer,
        first_angle=first,
        last_angle=last,
    )
    sides = {} if geometry.region is None else _sides(geometry.region)
    return _core.Geometry(_core.FieldKind.fan, fan=fan, **sides)


class Grid(NamedTuple):
    """The echo area in the frame's pixels, and the size of the scanline grid over the field."""

    top: int
    left: int
    height: int
    width: int
    rows: int
    columns: int
    fan: tuple[float, ...]  #: The apex, the radii and the angles in radians; 0 if linear.
    spacing: Pair

    @classmethod
    def of(cls, fields: tuple[Any, ...]) -> "Grid":
        """From the extension's tuple."""
        top, left, height, width, rows, columns, fan, (row_mm, column_mm) = fields
        return cls(top, left, height, width, rows, columns, tuple(fan), (row_mm, column_mm))

    @property
    def geometry(self) -> LinearField | FanField | None:
        if not self.height or not self.width:
            return None
        row, column, inner, outer, first, last = self.fan
        if not outer:
            return LinearField(*self[:4])
        angles = math.degrees(first), math.degrees(last)
        return FanField((row, column), (inner, outer), angles, Region(*self[:4]))

    def shares(
        self, rows: NDArray[Any], columns: NDArray[Any]
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """How far down and across the field frame positions are, from 0 to 1."""
        positions = np.stack(np.broadcast_arrays(rows, columns), axis=-1).astype(np.float32)
        shares = _core.field_shares(self, positions.reshape(-1, 2)).reshape(positions.shape)
        return shares[..., 0].astype(float), shares[..., 1].astype(float)
