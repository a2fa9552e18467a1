"""What was drawn on a frame, whichever tool saved it. Points are (row, column) pixel centres."""

import zlib
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Mask: TypeAlias = NDArray[np.bool_]
Points: TypeAlias = NDArray[np.float64]
Shape: TypeAlias = tuple[int, int]
#: Where the surface lies in a filled region.
Filled: TypeAlias = Literal["top", "centre"]

UNNAMED = ""  #: The class of a mark whose format has no classes.


def as_points(points: ArrayLike) -> Points:
    array = np.asarray(points, dtype=np.float64)
    if array.ndim != 2 or array.shape[1] != 2:
        raise ValueError(f"a curve must be (n, 2) points, got shape {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError("a curve's points must be finite")
    return array


def from_canvas(points: ArrayLike) -> Points:
    """From (x, y) measured from the picture's corner, as labelme and CVAT do."""
    return as_points(points)[:, ::-1] - 0.5


def to_canvas(points: Points) -> Points:
    return points[:, ::-1] + 0.5


class Curve(NamedTuple):
    """A line along the surface."""

    name: str
    points: Points
    smooth: bool = False  #: Whether a spline joins the points, or straight lines.


class Polygon(NamedTuple):
    """An outline, which counts as the pixels within it."""

    name: str
    points: Points


class Painted(NamedTuple):
    """Pixels, compressed so that the labels of a whole dataset fit in memory."""

    name: str
    shape: Shape
    packed: bytes

    @classmethod
    def of(cls, name: str, mask: Mask) -> "Painted":
        rows, columns = mask.shape
        return cls(name, (rows, columns), zlib.compress(np.packbits(mask).data, level=1))

    @classmethod
    def placed(cls, name: str, patch: Mask, corner: Shape, shape: Shape) -> "Painted":
        """From a part of the frame whose first pixel lies at `corner`."""
        top, left = corner
        mask = np.zeros(shape, np.bool_)
        window = mask[top : top + patch.shape[0], left : left + patch.shape[1]]
        if min(corner) < 0 or window.shape != patch.shape:
            raise ValueError(f"a mask reaches outside the {shape[0]} x {shape[1]} image")
        window[:] = patch
        return cls.of(name, mask)

    def mask(self) -> Mask:
        bits = np.frombuffer(zlib.decompress(self.packed), np.uint8)
        count = self.shape[0] * self.shape[1]
        return np.unpackbits(bits, count=count).reshape(self.shape).view(np.bool_)


class Unusable(NamedTuple):
    """A box, a circle or a lone point. It is an error only in the class that is bone."""

    name: str
    kind: str


Mark: TypeAlias = Curve | Polygon | Painted | Unusable


@dataclass(frozen=True, slots=True)
class Drawing:
    """The marks on one frame."""

    marks: tuple[Mark, ...] = ()
    shape: Shape | None = None  #: Of the frame that they were drawn on, if the file says.
    checked: bool = True  #: False if nothing shows that a person looked at the frame.
    filled: Filled | None = None  #: None refuses a filled region.


#: One file's drawings by frame. The key is None if it has one, and does not say on which frame.
Drawings: TypeAlias = dict[int | None, Drawing]


def merge(first: Drawing, second: Drawing) -> Drawing:
    """Two files' drawings of one frame. What nobody checked adds nothing."""
    if first.checked != second.checked:
        return first if first.checked else second
    if first.shape and second.shape and first.shape != second.shape:
        raise ValueError("its labels were drawn on images of different sizes")
    return Drawing(first.marks + second.marks, first.shape or second.shape, first.checked)
