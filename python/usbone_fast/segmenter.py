"""Frames in, bone surfaces out."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arguments import (
    Settings,
    SpacingLike,
    as_device,
    as_frame,
    as_spacing,
    as_threads,
    as_value_range,
    on_gpu,
)
from ._parallel import ObjectPool, ordered_map
from .geometry import Geometry, as_geometry
from .model import Model, ModelLike
from .surface import Surface

if TYPE_CHECKING:
    from .gpu.segmenter import GpuSegmenter


def _segment(engines: ObjectPool[_core.Segmenter], settings: Settings, frame: ArrayLike) -> Surface:
    pixels = as_frame(frame)
    engine = engines.take()
    try:
        return Surface(pixels.shape[:2], *engine.segment(pixels, *settings))
    finally:
        engines.put_back(engine)


class Segmenter:
    """Finds the bone surface in B-mode frames.

    A segmenter may be shared between threads, pickled, and used after `fork`.

    Parameters
    ----------
    model
        "default", the name of a bundled model, a model file's path, or a `Model`.
    threads
        How many threads to use; all cores by default. It never changes a result.
    device
        Where frames in host memory go: "cpu", "cuda" or "cuda:N". A frame that is on a GPU is
        always segmented there, and its surface stays there (docs/gpu.md).
    """

    def __init__(
        self, model: ModelLike = "default", threads: int | None = None, device: str = "cpu"
    ) -> None:
        self.device = device
        self._gpu_number = as_device(device)
        if self._gpu_number is not None:
            from .gpu.backends import backend

            backend(self._gpu_number)
        self.model = Model(model)
        self.threads = as_threads(threads)
        self._threads_asked = threads
        self._engines = ObjectPool(partial(_core.Segmenter, self.model.native, self.threads))
        self._engines.put_back(self._engines.take())
        self._lone_engines = (
            self._engines
            if self.threads == 1
            else ObjectPool(partial(_core.Segmenter, self.model.native, 1))
        )

    @cached_property
    def _gpu(self) -> "GpuSegmenter":
        from .gpu.segmenter import GpuSegmenter

        return GpuSegmenter(self.model)

    def __call__(
        self,
        frame: ArrayLike,
        spacing: SpacingLike | None = None,
        *,
        geometry: Geometry | None = None,
        value_range: Sequence[float] | None = None,
    ) -> Surface:
        """Segment one frame, on all of the segmenter's threads.

        Parameters
        ----------
        frame
            (H, W) grey, or (H, W, 3 or 4) RGB(A), of any real type, with the probe at the top.
        spacing
            Millimetres per pixel, or (row_mm, column_mm). Required.
        geometry
            A `LinearField` or `FanField`, or a `Region` to search. By default it is found.
        value_range
            (black, white). By default black is 0, and white is 255 for uint8. For other types it
            is the first of 1 (floats only), 255 and the largest 10- to 16-bit values that holds
            the brightest pixel.
        """
        settings = Settings(as_spacing(spacing), as_value_range(value_range), as_geometry(geometry))
        if on_gpu(frame):
            return cast(Surface, self._gpu.on_frames([frame], settings)[0])
        if self._gpu_number is not None:
            (surface,) = self._gpu.from_host([frame], self._gpu_number, settings)
            return surface
        return _segment(self._engines, settings, frame)

    def map(
        self,
        frames: Iterable[ArrayLike],
        spacing: SpacingLike | None = None,
        *,
        geometry: Geometry | None = None,
        value_range: Sequence[float] | None = None,
    ) -> list[Surface]:
        """Segment many frames, one on each thread or in batches on a GPU, keeping their order."""
        return list(self.imap(frames, spacing, geometry=geometry, value_range=value_range))

    def imap(
        self,
        frames: Iterable[ArrayLike],
        spacing: SpacingLike | None = None,
        *,
        geometry: Geometry | None = None,
        value_range: Sequence[float] | None = None,
    ) -> Iterator[Surface]:
        """As `map`, but lazily: memory does not grow with the number of frames."""
        settings = Settings(as_spacing(spacing), as_value_range(value_range), as_geometry(geometry))
        shape = tuple(getattr(frames, "shape", ()))
        if len(shape) == 3 and shape[2] in (3, 4):
            raise ValueError(f"frames has shape {shape}, which is one colour frame")
        if on_gpu(frames):
            return iter(cast(list[Surface], self._gpu.on_stack(frames, settings)))
        if isinstance(frames, list | tuple) and frames and all(map(on_gpu, frames)):
            return cast(Iterator[Surface], self._gpu.on_list(frames, settings))
        is_held = isinstance(frames, list | tuple | np.ndarray)
        rest = iter(frames)
        first = list(islice(rest, 1))
        frames = chain(first, rest)
        if any(map(on_gpu, first)):  # One at a time, since their source may refill one buffer.
            return (
                self(frame, spacing, geometry=geometry, value_range=value_range) for frame in frames
            )
        if not is_held and (self.threads > 1 or self._gpu_number is not None):
            # A frame grabber may refill one buffer while its last frame is still in work.
            frames = (as_frame(frame).copy() for frame in frames)
        if self._gpu_number is not None:
            return self._gpu.from_host(frames, self._gpu_number, settings)
        return ordered_map(partial(_segment, self._lone_engines, settings), frames, self.threads)

    def __reduce__(self) -> tuple[Any, ...]:
        return Segmenter, (self.model, self._threads_asked, self.device)

    def __repr__(self) -> str:
        return (
            f"Segmenter(model={self.model.name!r}, threads={self.threads}, device={self.device!r})"
        )
