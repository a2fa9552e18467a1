"""A segmenter's result as the GPU leaves it."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from ..geometry import FanField, Grid, LinearField
from ..surface import Surface, affine_part
from .arrays import Library
from .kernels import run_plan


class _Result:
    """Views of the parts of one frame's result, in any array library."""

    def __init__(self, plan: _core.Plan, words: Any) -> None:
        count, points, confidence, starts, probability = plan.layout
        self.head = words[:points]
        self.count = words[count : count + 1]
        self.points = words[points:confidence].reshape(-1, 2)
        self.confidence = words[confidence:starts]
        self.starts = words[starts:probability]
        self.probability = words[probability:].reshape(plan.rows, plan.columns)


def host_surface(plan: _core.Plan, words: NDArray[np.float32], shape: tuple[int, int]) -> Surface:
    """Raises ValueError for a frame that was refused."""
    result = _Result(plan, words)
    grid, points, segments, _ = plan.counts(result.head)
    return Surface(
        shape,
        result.points[:points].copy(),
        result.confidence[:points].copy(),
        result.starts[:segments].view(np.int32).tolist(),
        grid,
        result.probability[: grid[4], : grid[5]].copy(),
    )


class DeviceSurface:
    """A `Surface` whose arrays are on the GPU, in the library of the frame.

    The work may still be under way. `padded_points`, `padded_confidence` and `count` can be used
    at once on the frame's stream. Anything else first waits for that stream, and raises
    ValueError if the frame was refused.
    """

    def __init__(
        self,
        library: Library,
        stream: Any,
        plan: _core.Plan,
        results: Any,
        index: int,
        shape: tuple[int, int],
    ) -> None:
        self.shape = shape
        self._library, self._stream, self._plan = library, stream, plan
        self._results, self._index = results, index

    @cached_property
    def _result(self) -> _Result:
        return _Result(self._plan, self._results[self._index])

    @cached_property
    def _counts(self) -> tuple[tuple[Any, ...], int, int, bool]:
        self._stream.synchronize()
        return self._plan.counts(self._library.to_host(self._result.head))

    @property
    def padded_points(self) -> Any:
        """Room for a point on every scanline; only the first `count` mean anything."""
        return self._result.points

    @property
    def padded_confidence(self) -> Any:
        return self._result.confidence

    @property
    def count(self) -> Any:
        """The number of points, as one int32 on the GPU. It is 0 for a frame that was refused."""
        return self._result.count.view(self._library.library.int32)

    @property
    def points(self) -> Any:
        return self._result.points[: self._counts[1]]

    @property
    def confidence(self) -> Any:
        return self._result.confidence[: self._counts[1]]

    @property
    def grid(self) -> Grid:
        return Grid.of(self._counts[0])

    @property
    def geometry(self) -> LinearField | FanField | None:
        return self.grid.geometry

    @property
    def grid_probability(self) -> Any:
        return self._result.probability[: self.grid.rows, : self.grid.columns]

    @property
    def segments(self) -> list[Any]:
        _, count, segments, _ = self._counts
        starts = self._library.to_host(self._result.starts)[:segments].view(np.int32).tolist()
        return [self.points[a:b] for a, b in zip(starts, [*starts[1:], count], strict=False)]

    @cached_property
    def probability(self) -> Any:
        zeros = self._library.new(self.shape, zeros=True)
        if not self.grid.rows:
            return zeros
        inputs = [self.grid_probability]
        return run_plan(
            self._library, inputs, zeros, "probability_in_frame", *self.shape, self.grid
        )

    def to_world(self, image_to_world: ArrayLike) -> Any:
        linear, offset = map(self._library.from_host, affine_part(image_to_world))
        return self._library.convert(self.points, "float64") @ linear + offset

    def to_host(self) -> Surface:
        """A plain `Surface`, with NumPy arrays."""
        self._stream.synchronize()
        return host_surface(
            self._plan, self._library.to_host(self._results[self._index]), self.shape
        )

    def __repr__(self) -> str:
        return f"<DeviceSurface: {self._counts[1]} points in {self._counts[2]} segments>"
