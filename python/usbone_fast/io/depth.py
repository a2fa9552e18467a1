"""A scale from the picture, for a user who knows the field's depth."""

from collections.abc import Iterable

from .._arguments import Frame, Pair
from ..geometry import FanField, Geometry
from ..segmenter import Segmenter


def _depth_px(
    segmenter: Segmenter, frame: Frame, spacing: Pair, search: Geometry | None, levels: Pair | None
) -> float:
    """From the probe's face to the deepest echo, in rows; 0 if the frame is blank."""
    field = segmenter(frame, spacing, geometry=search, value_range=levels).geometry
    if isinstance(field, FanField):
        inner_mm, outer_mm = field.radii_mm
        return (outer_mm - inner_mm) / spacing[0]
    return field.height if field else 0


def spacing_from_depth(
    frames: Iterable[Frame],
    depth_mm: float,
    aspect: float = 1,
    search: Geometry | None = None,
    value_range: Pair | None = None,
) -> Pair:
    """The (row_mm, column_mm) at which the field that the segmenter finds is `depth_mm` deep.

    `aspect` is a pixel's height over its width.
    """
    segmenter, depths = Segmenter(threads=1), [0.0]
    for frame in frames:
        trial_mm = depth_mm / len(frame)
        depths.append(
            _depth_px(segmenter, frame, (trial_mm, trial_mm / aspect), search, value_range)
        )
    if not max(depths):
        raise ValueError("no field of echoes is found in it, so a depth gives no scale")
    row_mm = depth_mm / max(depths)
    return row_mm, row_mm / aspect
