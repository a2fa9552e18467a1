"""One black and one white for a whole recording, where its file states none."""

from collections.abc import Iterable

import numpy as np

from .._arguments import Frame, Pair

_INTEGER_WHITES = (255, *(2**bits - 1 for bits in range(10, 17)))
_FLOAT_OVERSHOOT = 1.5  # Interpolation and noise carry floats past their nominal range.
_FEWEST_OUTLIERS = 4
_PIXELS_TO_AN_OUTLIER = 20_000


def _brightest(values: Frame) -> float:
    """But for a few hot pixels."""
    outliers = max(_FEWEST_OUTLIERS, values.size // _PIXELS_TO_AN_OUTLIER)
    rank = values.size - 1 - outliers
    return float(np.partition(values, rank)[rank]) if rank > 0 else 0


def _white(brightest: float, is_float: bool) -> int | None:
    if is_float and brightest <= 255 * _FLOAT_OVERSHOOT:
        return 1 if brightest <= _FLOAT_OVERSHOOT else 255
    return next((white for white in _INTEGER_WHITES if brightest < white + 0.5), None)


def usual_range(frames: Iterable[Frame]) -> Pair | None:
    """The least of the usual ranges that holds these frames, as the segmenter chooses for one."""
    darkest, white = 0.0, 0
    for frame in (frame for frame in frames if frame.dtype != np.uint8):
        is_float = frame.dtype.kind == "f"
        values = frame[np.isfinite(frame)] if is_float else frame.ravel()
        if values.max(initial=0) > white:
            if (needed := _white(_brightest(values), is_float)) is None:
                return None
            white = max(white, needed)
        if values.min(initial=0) < darkest:
            darkest = min(darkest, -_brightest(-values.astype(float)))
    return (0, white) if white and darkest >= -white / 2 else None


def widened(so_far: Pair | None, frame: Frame) -> Pair | None:
    """A stream's range after one more frame. Its white never falls, or the bone would blink."""
    if frame.dtype == np.uint8:
        return None
    if so_far and not frame.max() > so_far[1]:
        return so_far
    return max(filter(None, [so_far, usual_range([frame])]), default=None)


def range_note(levels: Pair, source: str) -> str:
    return f"Black is {levels[0]:g} and white is {levels[1]:g}, from {source}."
