"""The pixels of a mask: which classes they hold, and whether they form a band or a region."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arguments import Pair
from .marks import Drawing, Mask, Painted

WHITE = "255"  #: The class of a mask whose own values do not name one.

_MAX_CLASSES = 32  # More values than this are shades.
_MAX_CLASS_ID = 16  # Values up to this are never shades.
_NOISE = 0.03  # Of the peak. Bright values this close together are one value, compressed.
_SAME_SHADE = 0.16  # Of the peak. Blurred strokes this close together are one class.
_FAINT = 0.2  # Of the peak. JPEG's ringing is darker.
_MIN_STROKE_PX = 20
_MIN_FRINGE_SHARE = 0.9

MAX_BAND_MM = 4.0
_MAX_BAND_HEIGHT_MM = 8.0  # In most columns. A steep band is higher than it is thick.
_MIN_REGION_PX = 6  # However coarse the pixels, anything thinner is a stroke.
_MAX_KNOT_MM = 2.0  # Where two strokes meet, a band may be thicker over so short a stretch.
_MIN_CLOSED_MM = 1.0  # A flatter closed line is as good as a band.
_MIN_CLOSED_PX = 25  # A shorter edge may be straight by chance.
_CHORD_PX = 1.5  # How far a drawn straight line strays from a true one.


def _visible(pixels: NDArray[Any]) -> NDArray[Any]:
    """(H, W, 1 or 3) from RGBA, with black for what is transparent."""
    colour, alpha = pixels[..., :3], pixels[..., 3:]
    if alpha.min() == alpha.max():
        return colour
    opaque = alpha[..., 0] > alpha.max() / 2
    strokes = colour[opaque]
    # Under the strokes there may be nothing, or the scan itself.
    if not strokes.any() or len(np.unique(strokes.sum(axis=1))) > _MAX_CLASSES:
        return alpha
    shown = colour * opaque[..., None]
    black = opaque & ~colour.any(axis=2)
    if np.count_nonzero(black) < np.count_nonzero(~opaque):  # Ink, and not the background.
        shown[black] = 1
    return np.asarray(shown)


def _channels(pixels: NDArray[Any]) -> NDArray[Any]:
    """(H, W, 1) for grey, and (H, W, 3) for colour."""
    if pixels.dtype.kind not in "buif" or pixels.ndim not in (2, 3):
        raise ValueError(f"a mask must be an image, got {pixels.dtype} of shape {pixels.shape}")
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise ValueError("the mask contains NaN or infinite values")
    pixels = np.atleast_3d(pixels)
    if pixels.shape[2] == 4:
        pixels = _visible(pixels)
    is_grey = pixels.shape[2] == 1 or (pixels == pixels[..., :1]).all()
    return pixels[..., :1] if is_grey else pixels


def _name(value: NDArray[Any]) -> str:
    return ",".join(f"{channel:.0f}" for channel in value[: 1 if np.ptp(value) == 0 else None])


def _values(pixels: NDArray[Any]) -> dict[str, Mask] | None:
    """Where each value lies, but for the background's; None if they are too many for classes."""
    if pixels.shape[2] == 1:  # Nearly every mask is black and one grey.
        mask = pixels[..., 0] == pixels.max()
        if pixels.max() > 0 and np.count_nonzero(mask) == np.count_nonzero(pixels):
            return {_name(pixels.max(axis=(0, 1))): mask}
    brightness = pixels.sum(axis=2)
    background = pixels.reshape(-1, pixels.shape[2])[brightness.argmin()]
    if (brightness == 0).any() or brightness.min() == brightness.max():
        background = np.zeros_like(background)
    left = (pixels != background).any(axis=2)
    masks: dict[str, Mask] = {}
    while left.any():
        if len(masks) == _MAX_CLASSES:
            return None
        value = pixels.reshape(-1, pixels.shape[2])[left.argmax()]
        masks[_name(value)] = mask = (pixels == value).all(axis=2)
        left &= ~mask
    return masks


def _are_shades(masks: dict[str, Mask], pixels: NDArray[Any]) -> bool:
    """Whether several values come from smoothing or compressing, rather than from classes."""
    from scipy import ndimage

    brightness = pixels.max(axis=2)
    peak = float(brightness.max())
    if peak <= _MAX_CLASS_ID:
        return False
    values = np.array([pixels[mask][0] for mask in masks.values()], np.float64)
    bright = values[values.max(axis=1) > peak / 2]
    alike = np.abs(bright[:, None] - bright).max(axis=2) <= _NOISE * peak
    if len(values) > 2 and np.count_nonzero(alike) > len(bright):
        return True
    lower, higher = ndimage.minimum_filter(brightness, 3), ndimage.maximum_filter(brightness, 3)
    on_slope = (lower < brightness) & (brightness < higher)
    fringes = [
        on_slope[mask].mean() >= _MIN_FRINGE_SHARE and value.max() > _MAX_CLASS_ID
        for mask, value in zip(masks.values(), values, strict=True)
    ]
    return sum(fringes) == len(masks) - 1


def _blurred(pixels: NDArray[Any]) -> Mask:
    """The strokes of a mask with soft edges, if they all have one shade."""
    from scipy import ndimage

    brightness = pixels.max(axis=2)
    peak, floor = float(brightness.max()), float(np.median(brightness))
    strokes, _ = ndimage.label(brightness > floor + _FAINT * (peak - floor), np.ones((3, 3)))
    shades = []
    for number, box in enumerate(ndimage.find_objects(strokes), start=1):
        stroke = pixels[box][strokes[box] == number]
        if len(stroke) >= _MIN_STROKE_PX:
            core = stroke[stroke.max(axis=1) >= 0.75 * stroke.max()]
            shades.append(np.median(core, axis=0))
    if shades and np.ptp(shades, axis=0).max() > _SAME_SHADE * peak:
        channel = np.array(shades)[:, np.ptp(shades, axis=0).argmax()]
        first, second = _name(shades[channel.argmin()]), _name(shades[channel.argmax()])
        raise ValueError(
            f"the mask has blurred strokes of several values, such as {first} and {second}; "
            "save it as a PNG with one exact value for each class"
        )
    return np.asarray(brightness > peak / 2)


def split_classes(pixels: NDArray[Any]) -> Drawing:
    """A mark for each class of a mask, named by its value, such as "2", or colour, "255,0,204"."""
    pixels = _channels(pixels)
    rows, columns = pixels.shape[:2]
    masks: dict[str, Mask] | None
    if pixels.dtype.kind == "b":
        masks = {WHITE: np.asarray(pixels.any(axis=2))}
    elif pixels.dtype.kind == "f" and (pixels % 1).any():  # A probability.
        masks = {WHITE: pixels.max(axis=2) > max(float(pixels.max()), 1) / 2}
    else:
        masks = _values(pixels)
        if masks is None or (len(masks) > 1 and _are_shades(masks, pixels)):
            masks = {WHITE: _blurred(pixels)}
    marks = (Painted.of(name, mask) for name, mask in masks.items() if mask.any())
    return Drawing(tuple(marks), (rows, columns))


def topmost_runs(mask: Mask) -> NDArray[np.float64]:
    """(2, W): the first and the last row of the topmost run in each column, or NaN."""
    runs = np.full((2, mask.shape[1]), np.nan)
    rows = np.flatnonzero(mask.any(axis=1))
    if len(rows):
        band = mask[rows[0] : rows[-1] + 1]
        columns = np.flatnonzero(band.any(axis=0))
        lines = np.zeros((len(columns), len(band) + 1), np.bool_)
        lines[:, :-1] = band.T[columns]
        runs[0, columns] = rows[0] + lines.argmax(axis=1)
        runs[1, columns] = rows[0] + (lines[:, :-1] > lines[:, 1:]).argmax(axis=1)
    return runs


def _is_closed_line(top: NDArray[np.float64], bottom: NDArray[np.float64]) -> bool:
    """Whether, in nearly every column, an edge lies on the straight line between the two ends."""
    chord = np.linspace((top[0] + bottom[0]) / 2, (top[-1] + bottom[-1]) / 2, len(top))
    slack = _CHORD_PX + abs(chord[-1] - chord[0]) / len(chord)
    on_chord = np.minimum(np.abs(top - chord), np.abs(bottom - chord)) <= slack
    is_pinched = max(bottom[0] - top[0], bottom[-1] - top[-1]) < (bottom - top).max() / 2
    return bool(is_pinched and on_chord.mean() >= 0.95)


def _thick_stretch_mm(mask: Mask, spacing: Pair) -> float:
    """The width of the columns in which a mask is thicker than a band, measured across it."""
    from scipy import ndimage

    depths = ndimage.distance_transform_edt(np.pad(mask, 1), spacing).max(axis=0)
    # Distances run between pixel centres, so a band is one pixel thinner than twice its deepest.
    return int(np.count_nonzero(2 * depths - min(spacing) > MAX_BAND_MM)) * spacing[1]


def why_no_band(mask: Mask, runs: NDArray[np.float64], spacing: Pair) -> str | None:
    """What shows that a mask is a filled region, whose middle may lie far below the surface."""
    columns = np.flatnonzero(~np.isnan(runs[0]))
    top, bottom = runs[:, columns]
    heights = bottom - top + 1
    if heights.max(initial=0) < _MIN_REGION_PX:
        return None
    heights_mm = heights * spacing[0]
    for piece in np.split(np.arange(len(columns)), np.flatnonzero(np.diff(columns) > 1) + 1):
        is_deep = (
            heights[piece].max() >= _MIN_REGION_PX and heights_mm[piece].max() > _MIN_CLOSED_MM
        )
        if is_deep and len(piece) >= _MIN_CLOSED_PX and _is_closed_line(top[piece], bottom[piece]):
            return "a line closed into a filled polygon"
    if heights_mm.max() <= MAX_BAND_MM:
        return None
    box = mask[int(top.min()) : int(bottom.max()) + 1, columns[0] : columns[-1] + 1]
    if (
        np.median(heights_mm) > _MAX_BAND_HEIGHT_MM
        or _thick_stretch_mm(box, spacing) > _MAX_KNOT_MM
    ):
        return f"a filled region, over {MAX_BAND_MM:g} mm thick"
    return None
