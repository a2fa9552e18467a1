"""Real tissue and real bones, cut from labelled frames and put together again."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter1d

from ...._arguments import Floats
from ... import scenes
from ...job import Scene
from .picture import Canvas, Picture, ramp, warp

_MIN_TISSUE_MM = 7.0


def tissue_around(source: Picture, side_mm: float) -> list[Picture]:
    """The parts above the bone, and over `side_mm` beside it."""
    pitch = source.pitch_mm
    scene = Scene(source.image, source.contour, (pitch, pitch))
    crops = scenes.tissue_around(scene, round(side_mm / pitch), _MIN_TISSUE_MM)
    return [Picture(crop, np.full(crop.shape[1], np.nan), pitch) for crop in crops]


def tissue(canvas: Canvas, pieces: Sequence[Picture]) -> Picture:
    """Real tissue with no bone: one piece, and more under it until the window is full."""
    image, top = np.zeros(canvas.shape, np.float32), 0.0
    zoom = canvas.factor(0.6, 1.3)
    while top < canvas.depth:
        piece = canvas.pick(pieces)
        depth, width = map(float, piece.size_mm)
        first = int(max(top - 4, 0) / canvas.pitch_mm)
        y, across = canvas.y[first:], zoom * canvas.factor(0.6, 1.2)
        x = canvas.x * across + (width - across * canvas.width) * canvas.between(0, 1)
        if top == 0:
            stretch = min(zoom, max(depth / canvas.depth, 0.6 * zoom))
            image = warp(piece, y * stretch, x, canvas.pitch_mm).image
            top = depth / stretch
            continue
        skin = 0.25 * depth
        y = y - top + canvas.between(0, 1.2) * canvas.wave(canvas.x, 40)
        layer = warp(piece, skin + y * zoom, x, canvas.pitch_mm).image
        image[first:] += (layer - image[first:]) * ramp(y + 1, 3)
        top += (depth - skin) / zoom
    return canvas.picture(image)


def fading(canvas: Canvas, level: Any) -> Floats:
    """Little sound comes back from below a spine, even between its bones."""
    floor = canvas.factor(0.1, 1) if canvas.chance(0.75) else 1.0
    beyond = canvas.y - level - canvas.between(0, 12)
    return 1 - (1 - floor) * ramp(beyond, canvas.between(8, 30))


def mosaic(canvas: Canvas, frames: Sequence[Picture], pieces: Sequence[Picture]) -> Picture:
    """Several real bones, made short and deep, side by side under one cover of real tissue."""
    image, contour, _ = tissue(canvas, pieces)
    level, pitch = canvas.depth * canvas.between(0.25, 0.65), canvas.pitch_mm
    image = image * np.sqrt(fading(canvas, level))
    scatter = canvas.factor(1, 0.2 * canvas.depth)
    place = canvas.between(-8, 12)
    while place < canvas.width - 3:
        source, length = canvas.pick(frames), canvas.factor(7, 26)
        bone = source.bone
        across = min((bone[-1] - bone[0] + 1) * source.pitch_mm / length, canvas.between(1, 2.2))
        if across < 0.5:
            place += 1
            continue
        columns = slice(int(max(place - 4, 0) / pitch), int(max(place + length + 4, 1) / pitch))
        x = canvas.x[columns] - (place + length / 2)
        top, down = max(level + scatter * canvas.between(-1, 1), 5), canvas.factor(0.7, 1.3)
        y = canvas.y - top - canvas.between(-0.5, 0.5) * x
        # The bone's own height shrinks with its length, or its flanks would be cliffs.
        tip, base = (float(f(source.contour)) * source.pitch_mm for f in (np.nanmin, np.nanmax))
        middle = float(bone[0] + bone[-1] + 1) / 2 * source.pitch_mm
        along = middle + x * (across if canvas.chance(0.5) else -across)
        own = np.interp(
            along, (bone + 0.5) * source.pitch_mm, source.contour[bone] * source.pitch_mm
        )
        flatten = (
            canvas.between(0, 0.9)
            * min(1.5 * (base - tip) / length, 1)
            * (own - tip).astype(np.float32)
        )
        part = warp(source, tip + y * down + flatten, along, pitch)
        cover = min(canvas.between(2.5, 8), max(tip / down, 2))
        weight = ramp(length / 2 + 2 - np.abs(x), 4) * ramp(y + cover, 3)
        window = image[:, columns]
        above = (y < 0) & (y > -cover)
        gain = 1.0
        if above.any():  # The two tissues meet at about one brightness.
            gain = (
                float(
                    np.clip(
                        (window[above].mean() + 0.02) / (part.image[above].mean() + 0.02), 0.5, 1.6
                    )
                )
                ** 0.7
            )
        window += (part.image * gain - window) * weight
        contour[columns] = np.where(np.abs(x) < length / 2, part.contour, contour[columns])
        place += length + 4 + canvas.factor(1, 22)
    if canvas.chance(0.6):  # The beam widens with depth, and the shadows blur into each other.
        wide = uniform_filter1d(image, max(round(canvas.between(3, 14) / pitch), 1), axis=1)
        floor = float(np.nanmax(contour, initial=0)) * pitch
        image += (wide - image) * ramp(canvas.y - floor - 9, 14) * canvas.between(0.4, 0.9)
    return canvas.picture(image.clip(0, 1), contour)


def spliced(canvas: Canvas, left: Picture, right: Picture) -> Picture:
    """Scanlines from two pictures. They meet where neither has bone, if there is such a place."""
    bone = uniform_filter1d(np.float32(np.isfinite(left.contour) | np.isfinite(right.contour)), 21)
    middle = np.abs(canvas.x - canvas.width / 2) < canvas.width / 4
    if not len(free := canvas.x[middle & (bone < 1e-3)]):
        return left
    share = ramp(canvas.x - free[canvas.random.integers(len(free))], 6)
    gain = np.clip((left.image.mean() + 0.02) / (right.image.mean() + 0.02), 0.5, 2)
    image = left.image + (gain * right.image - left.image) * share
    return canvas.picture(image.clip(0, 1), np.where(share < 0.5, left.contour, right.contour))
