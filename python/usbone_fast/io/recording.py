"""What every reader returns."""

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import overload

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._arguments import Frame, Pair, as_frame
from ..geometry import Geometry
from .placement import Placement, known_pair

_SAMPLES = 32
_LUMA = np.array([0.299, 0.587, 0.114])  # ITU-R BT.601.


def failure(path: Path, error: Exception) -> ValueError:
    return ValueError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}")


def grey(pixels: Frame) -> Frame:
    """Colour as luma of the same type, so that one white can serve all frames; grey as it is."""
    if pixels.ndim == 2:
        return pixels
    if pixels.dtype == np.uint8:
        return _core.to_grey(as_frame(pixels), None)
    luma = pixels[..., :3] @ _LUMA if pixels.shape[2] > 1 else pixels[..., 0]
    return np.asarray(luma if pixels.dtype.kind == "f" else luma.round(), pixels.dtype)


class Frames(Sequence[Frame]):
    """(H, W) arrays that are decoded when asked for. Reading them in order is cheapest.

    `stream(start)` yields the frames from `start` on. A damaged frame raises ValueError.
    `is_deep` says that they may be of another type than uint8, and `can_seek` that starting late
    costs no more than starting at 0.
    """

    def __init__(
        self,
        path: Path,
        count: int,
        stream: Callable[[int], Iterator[Frame]],
        *,
        is_deep: bool = False,
        can_seek: bool = True,
    ) -> None:
        self._path, self._count, self._stream = path, count, stream
        self.is_deep, self._can_seek = is_deep, can_seek
        self._cursors: dict[int, Iterator[Frame]] = {}

    def _checked(self, start: int) -> Iterator[Frame]:
        try:
            for frame in islice(self._stream(start), self._count - start):
                start += 1
                yield grey(frame)
            if start < self._count:
                raise ValueError(f"it is truncated: it ends after {start} of {self._count} frames")
        # Decoders report damage with many exception types.
        except Exception as error:
            raise failure(self._path, error) from error

    def samples(self, most: int = _SAMPLES) -> Iterator[Frame]:
        """A few frames from first to last. Damage ends them, and is left for reading to report."""
        chosen = set(np.linspace(0, self._count - 1, min(most, self._count)).round().astype(int))
        with suppress(ValueError):
            if self._can_seek:
                yield from (self[index] for index in sorted(chosen))
            else:
                yield from (frame for index, frame in enumerate(self) if index in chosen)
        self._cursors = {}

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Frame]:
        return self._checked(0)

    @overload
    def __getitem__(self, index: int) -> Frame: ...
    @overload
    def __getitem__(self, index: slice) -> list[Frame]: ...
    def __getitem__(self, index: int | slice) -> Frame | list[Frame]:
        if isinstance(index, slice):
            return [self[i] for i in range(self._count)[index]]
        index = range(self._count)[operator.index(index)]
        cursor = self._cursors.pop(index, None) or self._checked(index)
        frame = next(cursor)
        self._cursors = {index + 1: cursor} if index + 1 < self._count else {}
        return frame


@dataclass
class Recording:
    """Frames, and what their file says about them. What it does not say is None."""

    frames: Frames
    #: (row_mm, column_mm), if all frames share it. Where it varies, `spacings` has each frame's.
    spacing: Pair | None = None
    spacing_source: str | None = None  #: Where the spacing came from, in words.
    #: (frames, 4, 4), from (column, row, 0, 1) to millimetres; NaN where a pose is invalid.
    poses: NDArray[np.float64] | None = None
    timestamps: NDArray[np.float64] | None = None  #: Seconds, from any origin.
    geometry: Geometry | None = None
    value_range: Pair | None = None  #: (black, white), the same for all frames.
    valid: NDArray[np.bool_] | None = None  #: False for frames that hold no image.
    notes: list[str] = field(default_factory=list)  #: What a user should know, as sentences.
    #: (frames, 2), as `spacing`; NaN for a frame that has none.
    spacings: NDArray[np.float64] | None = None
    space: str | None = None  #: The coordinate frame of `poses`, such as "Reference".
    pose_source: str | None = None  #: Where the poses came from, in words.
    no_scale: str | None = None  #: If no frame has a spacing: why, and what to give.
    value_range_source: str | None = None  #: In words; None for plain 8-bit pixels.

    def placement(self, index: int) -> Placement:
        """Where the pixels of one frame are."""
        spacing = self.spacing
        if spacing is None and self.spacings is not None:
            spacing = known_pair(self.spacings[index])
        return Placement.of(
            spacing,
            None if self.poses is None else self.poses[index],
            space=self.space,
            spacing_source=self.spacing_source,
            pose_source=self.pose_source,
            reason=self.no_scale,
        )

    @property
    def rate(self) -> float:
        """Frames a second at which to play it: its own, within 1 to 120, or else 20."""
        steps = np.diff(self.timestamps) if self.timestamps is not None else np.empty(0)
        steps = steps[steps > 0]
        return float(np.clip(1 / np.median(steps), 1, 120)) if len(steps) else 20.0


def check_sides(rows: int, columns: int) -> None:
    if not 1 <= min(rows, columns) <= max(rows, columns) <= _core.MAX_SIDE:
        raise ValueError(
            f"it has {rows} x {columns} pixels; the limit is 1 to {_core.MAX_SIDE} a side"
        )


def scale_text(recording: Recording) -> str:
    """The spacing of a recording that has any, and where it came from."""
    if recording.spacing is None and recording.spacings is not None:
        finest, coarsest = np.nanmin(recording.spacings), np.nanmax(recording.spacings)
        sizes = f"varies from {finest:.4g} to {coarsest:.4g}"
    else:
        sizes = " x ".join(f"{step:.4g}" for step in recording.spacing or ())
    return f"{sizes} mm per pixel, from {recording.spacing_source}"
