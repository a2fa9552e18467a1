"""One black and one white for a whole recording, where its file states none."""

from collections.abc import Iterable

import numpy as np

from .._arguments import Frame, Pair

_INTEGER_WHITES = (255, *(2**bits - 1 for bits in range(10, 17)))
_FLOAT_OVERSHOOT = 1.5  # Interpolation and noise carry floats past their nominal range.
_FEWEST_OUTLIERS = 4
_PIXELS_TO_AN_OUTLIER = 20_000


def _extremes(frame: Frame) -> Pair:
    """The darkest and brightest values, but for a few dead or hot pixels."""
    values = frame.ravel() if frame.dtype.kind != "f" else frame[np.isfinite(frame)]
    outliers = max(_FEWEST_OUTLIERS, values.size // _PIXELS_TO_AN_OUTLIER)
    if values.size <= 2 * outliers:
        return 0, 0
    ends = [outliers, values.size - 1 - outliers]
    low, high = np.partition(values, ends)[ends].tolist()
    return low, high


def usual_range(frames: Iterable[Frame]) -> Pair | None:
    """The least of the usual ranges that holds these frames, as the segmenter chooses for one."""
    low, high, is_float = 0.0, 0.0, False
    for frame in frames:
        if frame.dtype != np.uint8:
            darkest, brightest = _extremes(frame)
            low, high = min(low, darkest), max(high, brightest)
            is_float |= frame.dtype.kind == "f"
    limits = {1: _FLOAT_OVERSHOOT, 255: 255 * _FLOAT_OVERSHOOT} if is_float else {}
    limits = limits | {white: white + 0.5 for white in _INTEGER_WHITES if white not in limits}
    white = next((white for white, limit in limits.items() if high < limit), None)
    return None if white is None or high <= 0 or low < -white / 2 else (0, white)
