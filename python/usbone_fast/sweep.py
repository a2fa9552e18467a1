"""The bone that a tracked probe has seen."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arguments import Floats, Pair
from .geometry import FanField
from .mesh import Doubles, Mesh, as_matrix, as_points
from .surface import Surface

# As usbone::SweepPoint lies in memory.
_RECORD = np.dtype(
    [
        ("position", "f8", 3),
        ("direction", "f8", 3),
        ("travel", "f8", 3),
        ("confidence", "f8"),
        ("views", "i8"),
        ("frame", "i8"),
    ]
)


def _posed(
    surface: Surface, image_to_world: ArrayLike
) -> tuple[Floats, Floats, Pair | None, Doubles]:
    """A frame as the extension takes it."""
    if not hasattr(surface, "to_host"):
        raise TypeError(f"surface must be a Surface, got {type(surface).__name__}")
    surface = surface.to_host()
    field = surface.geometry
    return (
        np.ascontiguousarray(surface.points, np.float32),
        np.ascontiguousarray(surface.confidence, np.float32),
        field.apex if isinstance(field, FanField) else None,
        as_matrix("image_to_world", image_to_world),
    )


def beam_directions(surface: Surface, image_to_world: ArrayLike) -> Doubles:
    """(n, 3) unit vectors, in the world, along the beam through each of a surface's points."""
    return _core.beam_directions(*_posed(surface, image_to_world))


class Sweep:
    """Gathers posed surfaces into one point for each square millimetre or so of bone.

    Echoes from one place are merged, so memory follows the area scanned and not the time. One
    thread may add frames while others read, mesh or register the sweep. Each of those sees it as
    it was at that moment: use `copy` where several must agree.
    """

    def __init__(self) -> None:
        self._native = _core.Sweep()

    def add(self, surface: Surface, image_to_world: ArrayLike) -> None:
        """Add a frame, with the 4x4 matrix that takes its (column, row, 0, 1) to millimetres.

        A pose with NaN in it, as when the tracker loses the probe, is counted and skipped.
        """
        self._native.add(*_posed(surface, image_to_world))

    def add_points(self, points: ArrayLike, confidence: ArrayLike, directions: ArrayLike) -> None:
        """Add one frame whose (n, 3) points are already in millimetres.

        `confidence` and the beam's `directions` are given for each point, or once for all.
        """
        positions = as_points("points", points)
        echoes = np.empty((len(positions), 7))
        echoes[:, :3] = positions
        if np.shape(directions) not in ((3,), positions.shape):
            raise ValueError(
                f"directions must have the shape (3,) or {positions.shape}, "
                f"got {np.shape(directions)}"
            )
        if np.shape(confidence) not in ((), (len(positions),)):
            raise ValueError(
                f"confidence must be one number or {len(positions)}, got {np.shape(confidence)}"
            )
        echoes[:, 3:6], echoes[:, 6] = directions, confidence
        self._native.add_echoes(echoes)

    def clear(self) -> None:
        self._native.clear()

    def copy(self) -> "Sweep":
        """An independent snapshot. It takes well under a millisecond for a bone."""
        snapshot = Sweep()
        snapshot._native = _core.Sweep(self._native)
        return snapshot

    def mesh(self) -> Mesh:
        """The open surface that was seen, wound to face the probe; empty if there is none yet."""
        native = self.copy()._native.mesh()
        return Mesh(native.vertices(), native.faces())

    def _field(self, name: str) -> NDArray[Any]:
        return np.frombuffer(self._native.records(), _RECORD)[name].copy()

    @property
    def points(self) -> Doubles:
        """(n, 3) millimetres."""
        return self._field("position")

    @property
    def confidence(self) -> Doubles:
        """(n,) in [0, 1]."""
        return self._field("confidence")

    @property
    def directions(self) -> Doubles:
        """(n, 3) unit vectors along the beam, away from the probe."""
        return self._field("direction")

    @property
    def first_frames(self) -> NDArray[np.int64]:
        """(n,): the first frame that saw each point, counting skipped frames too."""
        return self._field("frame")

    @property
    def frames(self) -> int:
        """How many frames were added, with or without bone."""
        return self._native.frames

    @property
    def skipped(self) -> int:
        """How many frames had no pose."""
        return self._native.skipped

    def __len__(self) -> int:
        return len(self._native)

    def __getstate__(self) -> tuple[bytes, int, int]:
        native = self.copy()._native
        return native.records(), native.frames, native.skipped

    def __setstate__(self, state: tuple[bytes, int, int]) -> None:
        records, frames, skipped = state
        self._native = _core.Sweep(np.frombuffer(records, np.uint8), frames, skipped)

    def _repr_png_(self) -> bytes | None:
        from .views import Dots, picture

        still = self.copy()
        dots = Dots(still.points, still.confidence, "Confidence", 1)
        return picture(repr(still), dots=dots) if len(still) else None

    def __repr__(self) -> str:
        skipped = f", {self.skipped:,} skipped" if self.skipped else ""
        return f"<Sweep: {len(self):,} points from {self.frames:,} frames{skipped}>"
