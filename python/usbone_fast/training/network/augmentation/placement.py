"""A labelled frame at another scale, place and angle, with its tissue bent and its bone deeper."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...._arguments import Pair
from .picture import Canvas, Maybe, Picture, compose, warp

_MILD_CHANCE = 0.35
_EDGE_MM = 2.0  # A bone this near to the frame's side is cut off by it.
_SHALLOW_MM = 10.0


class _Window(NamedTuple):
    """The position (y, middle + x) in the source that each pixel of the canvas shows, in mm."""

    source: Picture
    y: NDArray[Any]
    x: NDArray[Any]
    middle: float

    @property
    def span(self) -> float:
        return float(np.ptp(self.x))

    @property
    def bone(self) -> NDArray[np.float64]:
        return (self.source.bone + 0.5) * self.source.pitch_mm

    @property
    def top(self) -> float:
        """The depth of the bone's highest point; without bone, half of the frame's."""
        source = self.source
        rows = np.nanmin(source.contour) if len(source.bone) else len(source.image) / 2
        return float(rows * source.pitch_mm)


def _zoom(canvas: Canvas, window: _Window, factor: Pair) -> _Window:
    zoom = canvas.factor(*factor)
    return window._replace(y=window.y * zoom, x=window.x * zoom)


def _fill_depth(canvas: Canvas, window: _Window, power: Pair) -> _Window:
    """Magnify a source that is shallower than the canvas."""
    zoom = min(float(window.source.size_mm[0]) / canvas.depth, 1) ** canvas.between(*power)
    return _zoom(canvas, window, (zoom, zoom))


def _stretch(canvas: Canvas, window: _Window, factor: Pair) -> _Window:
    return window._replace(x=window.x * canvas.factor(*factor))


def _mirror(canvas: Canvas, window: _Window) -> _Window:
    return window._replace(x=-window.x)


def _pan(canvas: Canvas, window: _Window) -> _Window:
    """Anywhere along the frame; but a narrow window keeps some bone in view."""
    width, span, bone = float(window.source.size_mm[1]), window.span, window.bone
    left = (width - span) * canvas.between(0, 1)
    if len(bone) and span < 0.7 * width:
        left = min(max(bone.mean() - span * canvas.between(0.2, 0.8), 0), width - span)
    return window._replace(middle=float(left + span / 2))


def _cut_to_sliver(canvas: Canvas, window: _Window, kept_mm: Pair) -> _Window:
    """The window's side cuts off all but one end of the bone."""
    if not len(bone := window.bone):
        return window
    inset = canvas.factor(*kept_mm) - window.span / 2
    on_left = bone.mean() < window.source.size_mm[1] / 2
    return window._replace(middle=float(bone[-1] - inset if on_left else bone[0] + inset))


def _keep_at_edge(canvas: Canvas, window: _Window) -> _Window:
    """A bone at the frame's side stays at the window's."""
    width, bone = float(window.source.size_mm[1]), window.bone
    if not len(bone) or min(bone[0], width - bone[-1]) >= _EDGE_MM:
        return window
    half = window.span / 2
    return window._replace(middle=half if bone[0] < _EDGE_MM else width - half)


def _change_cover(canvas: Canvas, window: _Window, factor: Pair) -> _Window:
    """More or less tissue lies over the bone."""
    y, cover = window.y, max(window.top - 3, 0.1)
    thickness = cover * canvas.factor(*factor)
    return window._replace(y=np.where(y < thickness, y * cover / thickness, y - thickness + cover))


def _raise_bone(canvas: Canvas, window: _Window, share_of_depth: Pair) -> _Window:
    """The window starts below the skin."""
    depth = canvas.between(*share_of_depth) * float(window.y.max())
    return window._replace(y=window.y + max(window.top - depth - float(window.y.min()), 0))


def _touch_probe(canvas: Canvas, window: _Window, depth_mm: Pair) -> _Window:
    """A shallow bone lies just under the probe."""
    lift = max(window.top - canvas.between(*depth_mm), 0) if window.top < _SHALLOW_MM else 0
    return window._replace(y=window.y + lift)


def spread_with_depth(canvas: Canvas, x: NDArray[Any]) -> NDArray[Any]:
    """Offsets across the beam, as rays that spread with depth would see them."""
    spread = canvas.between(0.2, 1.1) / max(canvas.depth, 60)
    return np.asarray(x * (1 + spread * (canvas.y - canvas.depth / 2)))


def _fan_out(canvas: Canvas, window: _Window) -> _Window:
    return window._replace(x=spread_with_depth(canvas, window.x))


def _bend(canvas: Canvas, window: _Window, tilt: Pair, wave_mm: Pair, shear: Pair) -> _Window:
    """The skin stays flat against the probe, and what lies deeper tilts and undulates."""
    y, x, top = window.y, window.x, window.top
    bend = canvas.between(*tilt) * x + canvas.between(*wave_mm) * canvas.wave(canvas.x, 45)
    x = x + canvas.between(*shear) * (y - top)
    return window._replace(y=y + bend * np.minimum(y / max(top, 12), 1), x=x)


_PLACE = (
    Maybe(1.0, _fill_depth, {"power": (0, 0.8)}),
    Maybe(1.0, _pan),
    Maybe(0.14, _cut_to_sliver, {"kept_mm": (2, 12)}),
    Maybe(0.6, _keep_at_edge),
    Maybe(0.5, _mirror),
)
_RAISE = (
    Maybe(0.25, _touch_probe, {"depth_mm": (0.3, 3)}),
    Maybe(0.15, _raise_bone, {"share_of_depth": (0.1, 0.6)}),
)
_MILD = (Maybe(1.0, _zoom, {"factor": (0.87, 1.15)}), *_PLACE, *_RAISE)
_STRONG = (
    Maybe(1.0, _zoom, {"factor": (0.66, 1.55)}),
    Maybe(1.0, _stretch, {"factor": (0.7, 1.35)}),
    Maybe(0.06, _stretch, {"factor": (0.25, 0.5)}),  # As a long bone looks along its shaft.
    *_PLACE,
    Maybe(0.5, _change_cover, {"factor": (0.55, 1.9)}),
    *_RAISE,
    Maybe(0.3, _fan_out),
    Maybe(1.0, _bend, {"tilt": (-0.3, 0.3), "wave_mm": (0, 2), "shear": (-0.12, 0.12)}),
)


def varied(canvas: Canvas, source: Picture, extra_zoom: Pair = (1, 1)) -> Picture:
    """A window on the source. `extra_zoom` is a range of source mm for each mm of the canvas."""
    window = _Window(source, canvas.y, canvas.x - np.float32(canvas.width / 2), 0.0)
    transforms = _MILD if canvas.chance(_MILD_CHANCE) else _STRONG
    window = compose(canvas, _zoom(canvas, window, extra_zoom), transforms)
    return warp(source, window.y, window.x + window.middle, canvas.pitch_mm)
