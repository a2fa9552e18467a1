"""A segmenter's result as the GPU leaves it."""

from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

from numpy.typing import ArrayLike

from .. import _core
from ..geometry import FanField, Grid, LinearField
from ..surface import Surface, affine_part
from .arrays import Library, release_borrowed
from .kernels import run_plan


class _Parts:
    """Views of the parts of one frame's result, in any array library."""

    def __init__(self, plan: _core.Plan, words: Any) -> None:
        at = plan.layout
        self.words = words
        self.count = words[at.count : at.count + 1]
        self.points = words[at.points : at.confidence].reshape(-1, 2)
        self.confidence = words[at.confidence : at.segment_starts]
        self.probability = words[at.probability :].reshape(plan.rows, plan.columns)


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
    def _result(self) -> _Parts:
        return _Parts(self._plan, self._results[self._index])

    def _decode(self, words: Any) -> Surface:
        self._stream.synchronize()
        release_borrowed()
        return Surface(self.shape, *self._plan.decode(self._library.to_host(words)))

    @cached_property
    def _outline(self) -> Surface:
        """On the host, but without the probability, which is most of the result."""
        return self._decode(self._result.words[: self._plan.layout.probability])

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
        return self._result.points[: len(self._outline.points)]

    @property
    def confidence(self) -> Any:
        return self._result.confidence[: len(self._outline.points)]

    @property
    def grid(self) -> Grid:
        return self._outline.grid

    @property
    def geometry(self) -> LinearField | FanField | None:
        return self.grid.geometry

    @property
    def grid_probability(self) -> Any:
        return self._result.probability[: self.grid.rows, : self.grid.columns]

    @property
    def segments(self) -> list[Any]:
        ends = accumulate(map(len, self._outline.segments), initial=0)
        return [self.points[start:end] for start, end in pairwise(ends)]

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
        return self._decode(self._result.words)

    def __repr__(self) -> str:
        return repr(self._outline).replace("Surface", "DeviceSurface")
