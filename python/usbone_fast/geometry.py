"""Where the echoes are in a frame, and where the scanline grid lies."""

import math
import operator
from dataclasses import astuple, dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._arguments import Pair

_NO_FAN: tuple[float, ...] = (0.0,) * 6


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


def as_geometry(geometry: Geometry | None) -> tuple[Any, ...] | None:
    """As the extension takes it."""
    if geometry is None:
        return None
    if not isinstance(geometry, Geometry):
        raise TypeError(f"geometry must be a LinearField, FanField or Region, got {geometry!r}")
    kind, box, fan = int(isinstance(geometry, LinearField)), geometry, _NO_FAN
    if isinstance(geometry, FanField):
        fan = (*geometry.apex, *geometry.radii_mm, *map(math.radians, geometry.angles_deg))
        if geometry.region is None:
            return 2, 0, 0, 0, 0, fan
        kind, box = 2, geometry.region
    top, left, height, width = map(operator.index, astuple(box))
    if height < 1 or width < 1:
        raise ValueError(f"the geometry's rectangle is empty: {box}")
    return kind, top, left, height, width, fan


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
        row, column, inner, outer, first, last = self.fan
        if not outer:
            return (rows - self.top + 0.5) / self.height, (columns - self.left + 0.5) / self.width
        down, across = (rows - row) * self.spacing[0], (columns - column) * self.spacing[1]
        depth = (np.hypot(down, across) - inner) / (outer - inner)
        return depth, (np.arctan2(across, down) - first) / (last - first)
