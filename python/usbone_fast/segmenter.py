"""Frames in, bone surfaces out."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arguments import Pair, SpacingLike, as_frame, as_spacing, as_threads, as_value_range
from ._parallel import Shelf, ordered_map
from .model import Model, ModelLike
from .surface import Surface


def _segment(
    engines: Shelf[_core.Segmenter], spacing: Pair, value_range: Pair | None, frame: ArrayLike
) -> Surface:
    pixels = as_frame(frame)
    engine = engines.take()
    try:
        return Surface(pixels.shape[:2], *engine.segment(pixels, spacing, value_range))
    finally:
        engines.put_back(engine)


class Segmenter:
    """Finds the bone surface in B-mode frames from a linear probe.

    A segmenter may be shared between threads, pickled, and used after `fork`.

    Parameters
    ----------
    model
        "default", the name of a bundled model, a model file's path, or a `Model`.
    threads
        How many threads to use; all cores by default. It never changes a result.
    """

    def __init__(self, model: ModelLike = "default", threads: int | None = None) -> None:
        self.model = Model(model)
        self.threads = as_threads(threads)
        self._threads_asked = threads
        self._engines = Shelf(partial(_core.Segmenter, self.model.native, self.threads))
        self._engines.put_back(self._engines.take())
        self._lone_engines = (
            self._engines
            if self.threads == 1
            else Shelf(partial(_core.Segmenter, self.model.native, 1))
        )

    def __call__(
        self,
        frame: ArrayLike,
        spacing: SpacingLike | None = None,
        *,
        value_range: Sequence[float] | None = None,
    ) -> Surface:
        """Segment one frame, on all of the segmenter's threads.

        Parameters
        ----------
        frame
            (H, W) grey, or (H, W, 3 or 4) RGB(A), of any real type, with the probe at the top.
        spacing
            Millimetres per pixel, or (row_mm, column_mm). Required.
        value_range
            (black, white). By default black is 0, and white is 255 for uint8. For other types it
            is the first of 1 (floats only), 255 and the largest 10- to 16-bit values that holds
            the brightest pixel.
        """
        return _segment(self._engines, as_spacing(spacing), as_value_range(value_range), frame)

    def map(
        self,
        frames: Iterable[ArrayLike],
        spacing: SpacingLike | None = None,
        *,
        value_range: Sequence[float] | None = None,
    ) -> list[Surface]:
        """Segment many frames, one on each thread, and return their surfaces in order."""
        return list(self.imap(frames, spacing, value_range=value_range))

    def imap(
        self,
        frames: Iterable[ArrayLike],
        spacing: SpacingLike | None = None,
        *,
        value_range: Sequence[float] | None = None,
    ) -> Iterator[Surface]:
        """As `map`, but lazily: memory does not grow with the number of frames."""
        if isinstance(frames, np.ndarray) and frames.ndim == 3 and frames.shape[2] in (3, 4):
            raise ValueError(f"frames has shape {frames.shape}, which is one colour frame")
        if self.threads > 1 and not isinstance(frames, list | tuple | np.ndarray):
            # A frame grabber may refill one buffer while its last frame is still in work.
            frames = (as_frame(frame).copy() for frame in frames)
        one = partial(
            _segment, self._lone_engines, as_spacing(spacing), as_value_range(value_range)
        )
        return ordered_map(one, frames, self.threads)

    def __reduce__(self) -> tuple[Any, ...]:
        return Segmenter, (self.model, self._threads_asked)

    def __repr__(self) -> str:
        return f"Segmenter(model={self.model.name!r}, threads={self.threads})"
