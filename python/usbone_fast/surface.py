"""The result of segmenting one frame."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arguments import Floats, as_frame, as_value_range
from .geometry import FanField, Grid, LinearField

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def is_affine(matrices: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Whether 4x4 matrices end with 0 0 0 1, to the rounding of a file."""
    return np.asarray((np.abs(matrices[..., 3, :] - (0, 0, 0, 1)) <= 1e-4).all(axis=-1))


def affine_part(image_to_world: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The (2, 3) matrix and the offset that take (row, column) to the world."""
    matrix = np.asarray(image_to_world, dtype=np.float64)
    if matrix.shape != (4, 4):
        raise ValueError(f"image_to_world must be a 4x4 matrix, got shape {matrix.shape}")
    if not np.isfinite(matrix).all():
        raise ValueError("image_to_world contains NaN or infinite values")
    if not is_affine(matrix):
        raise ValueError(
            f"image_to_world must end with the row 0 0 0 1, got {matrix[3]}; is it transposed?"
        )
    return matrix[:3, 1::-1].T.copy(), matrix[:3, 3].copy()


class Surface:
    """The bone in one frame.

    Attributes
    ----------
    points
        (n, 2) float32 (row, column) in the frame, left to right: the centre of the bone's echo
        on each scanline that meets bone. n is 0 where there is none.
    confidence
        (n,) float32 in [0, 1]. For a calibrated model, such as the default, the chance that the
        point lies within 1 mm of the bone; for others, the probability map at the point.
    shape
        The frame's rows and columns.
    grid
        Where the scanline grid lies in the frame; without rows if nothing was worth searching.
    grid_probability
        The probability of bone on that grid.
    """

    def __init__(
        self,
        shape: tuple[int, int],
        points: Floats,
        confidence: Floats,
        segment_starts: list[int],
        grid: tuple[Any, ...],
        grid_probability: Floats,
    ) -> None:
        self.shape = shape
        self.points = points
        self.confidence = confidence
        self._grid = grid
        self.grid_probability = grid_probability
        self._segment_starts = segment_starts

    @cached_property
    def grid(self) -> Grid:
        return Grid.of(self._grid)

    @property
    def geometry(self) -> LinearField | FanField | None:
        """The field that was given or found; None for a blank frame."""
        return self.grid.geometry

    @property
    def segments(self) -> list[Floats]:
        """The points as unbroken polylines."""
        return np.split(self.points, self._segment_starts)[1:]

    @cached_property
    def probability(self) -> Floats:
        """(H, W) float32 in [0, 1], resampled to the frame on first use."""
        return _core.probability_in_frame(self.grid_probability, self.grid, *self.shape)

    def confident(self, min_confidence: float) -> "Surface":
        """Only the points with at least this confidence. A polyline breaks at each gap."""
        kept = self.confidence >= min_confidence
        if kept.all():
            return self
        starts = ~np.roll(kept, 1)
        starts[self._segment_starts] = True
        surface = copy.copy(self)
        surface.points, surface.confidence = self.points[kept], self.confidence[kept]
        surface._segment_starts = np.flatnonzero(starts[kept]).tolist()
        return surface

    def to_world(self, image_to_world: ArrayLike) -> NDArray[np.float64]:
        """The points as (n, 3) millimetres, by a 4x4 matrix that takes (column, row, 0, 1)."""
        linear, offset = affine_part(image_to_world)
        return self.points @ linear + offset

    def to_host(self) -> "Surface":
        """Itself. A surface on the GPU has this too, and gives a copy in NumPy arrays."""
        return self

    def plot(
        self,
        frame: ArrayLike,
        ax: "Axes | None" = None,
        *,
        value_range: Sequence[float] | None = None,
    ) -> "Axes":
        """Draw the points on their frame, coloured by confidence, and return Matplotlib's axes.

        The axes count pixels. Without `ax`, pyplot makes a new figure.
        """
        from .plotting import draw_surface

        grey = _core.to_grey(as_frame(frame), as_value_range(value_range))
        if grey.shape != tuple(self.shape):
            raise ValueError(f"frame must have the surface's shape {self.shape}, got {grey.shape}")
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.figure(layout="constrained").add_subplot()
        spacing = self.grid.spacing if self.grid.rows else (1.0, 1.0)
        draw_surface(ax, grey, self.points, self.confidence, spacing)
        return ax

    def _repr_png_(self) -> bytes:
        """For notebooks. A surface keeps no frame, so it is drawn on its probability map."""
        from matplotlib.figure import Figure

        from .plotting import png

        figure = Figure(figsize=(4.5, 4))
        axes = self.plot(self.probability, figure.add_subplot(), value_range=(0, 1))
        axes.set_title(f"{len(self.points)} points, on the probability of bone", fontsize="medium")
        return png(figure)

    def __repr__(self) -> str:
        return f"<Surface: {len(self.points)} points in {len(self._segment_starts)} segments>"
