"""Bone, and the things that are taken for it, painted into real tissue.

Their echoes look alike on purpose, so that only what lies beneath tells them apart: a clean shadow
under bone, a bright haze under gas, repeats under pleura and needles, and tissue under a cyst.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...._arguments import Floats
from .picture import Canvas, Picture, ramp

_STEEPEST_SLOPE = 1.7  # Steeper bone reflects away from the probe, and is not labelled.


class Beam(NamedTuple):
    """How a probe draws a reflector. Each length is a Gaussian's sigma."""

    axial_mm: float
    lateral_mm: float
    echo_mm: float

    @classmethod
    def of(cls, canvas: Canvas) -> "Beam":
        coarse = canvas.between(0, 1) ** 1.5
        return cls(0.05 + 0.25 * coarse, 0.3 + 0.8 * coarse, 0.24 + 0.55 * coarse)


def _speckle(canvas: Canvas, beam: Beam, contrast: float) -> Floats:
    return np.maximum(1 + contrast * canvas.noise(beam.axial_mm, beam.lateral_mm), 0.1)


def _bell(distance: NDArray[Any]) -> Floats:
    return np.asarray(np.exp(-0.5 * np.minimum(distance * distance, 40)), np.float32)


def _echo(canvas: Canvas, beam: Beam, depth: NDArray[Any]) -> Floats:
    """A line whose peak is about 1, and which fades as it turns away from the probe."""
    cosine = 1 / np.hypot(1, np.gradient(depth, canvas.pitch_mm))
    along = cosine ** canvas.between(0.3, 1.8) * np.exp(0.12 * canvas.wave(canvas.x, 9))
    across = _bell((canvas.y - depth) * (cosine / beam.echo_mm))
    return np.asarray(along * across * _speckle(canvas, beam, 0.13), np.float32)


def _level(canvas: Canvas, picture: Picture, depth: float) -> float:
    """The brightness of the tissue just above `depth`."""
    row = min(max(int(depth / canvas.pitch_mm), 2), canvas.shape[0])
    return max(float(picture.image[max(row - 25, 0) : row].mean()), 0.06)


def _beneath(canvas: Canvas, depth: NDArray[Any], centre: float, half: float) -> Floats:
    """1 under a reflector and 0 elsewhere, with sides that blur with depth."""
    below = canvas.y - depth
    blur = canvas.between(0.8, 3) + canvas.between(0, 0.25) * np.maximum(below, 0)
    return ramp(below, 1) * ramp((half - np.abs(canvas.x - centre)) / blur, 1)


def _arch(canvas: Canvas, centre: float, top: float, half: float) -> Floats:
    across = ((canvas.x - centre) / half).clip(-1, 1)
    drop = min(half, 12) * canvas.between(0, 0.9) * (1 - np.sqrt(1 - 0.97 * across**2))
    tilt = canvas.between(-0.35, 0.35) * min(half, 20) * across
    wave = canvas.between(0, 0.02) * min(half, 30) * canvas.wave(canvas.x, 30)
    return np.asarray(np.maximum(top + drop + tilt + wave, 1), np.float32)


def _bone(
    canvas: Canvas, picture: Picture, beam: Beam, centre: float, top: float, half: float
) -> Picture:
    depth, level = _arch(canvas, centre, top, half), _level(canvas, picture, top)
    brightness = min(max(level * canvas.factor(0.8, 4), 0.12), 0.85)
    # The fainter the echo, the cleaner the shadow must be for it to count as bone.
    clutter = min(brightness / level / 3, 1)
    haze = np.exp(-np.maximum(canvas.y - depth, 0) / canvas.between(0.7, 4.5))
    haze = haze * canvas.between(0, clutter) + canvas.between(0.02, 0.3)
    shadow = picture.image * canvas.between(0, 0.2 * clutter)
    shadow = shadow + level * haze * _speckle(canvas, beam, canvas.between(0.05, 0.3))
    image = picture.image + (shadow - picture.image) * _beneath(canvas, depth, centre, half)
    inside = half - np.abs(canvas.x - centre)
    image = image + brightness * _echo(canvas, beam, depth) * ramp(inside, 1.5)
    facing = np.abs(np.gradient(depth, canvas.pitch_mm)) < _STEEPEST_SLOPE
    contour = np.where(facing, depth / canvas.pitch_mm - 0.5, np.nan)
    return canvas.picture(image, np.where(inside > 0, contour, picture.contour))


def bones(canvas: Canvas, picture: Picture) -> Picture:
    """One bone or a row of them, bright or faint."""
    beam, top = Beam.of(canvas), canvas.depth * canvas.between(0.1, 0.7)
    if canvas.chance(0.65):
        centre = canvas.width * canvas.between(0.1, 0.9)
        return _bone(canvas, picture, beam, centre, top, canvas.factor(4, 45))
    left = canvas.between(-8, 10)
    while left < canvas.width:
        half, own_top = canvas.factor(3, 12), top * canvas.factor(0.8, 1.25)
        picture = _bone(canvas, picture, beam, left + half, own_top, half)
        left += 2 * half + canvas.factor(1.5, 18)
    return picture


def chest(canvas: Canvas, picture: Picture) -> Picture:
    """The pleura, with the chest wall repeated beneath it, and mostly with ribs above it.

    Near the breastbone, ribs let enough sound through for the pleura to show in their shadows.
    """
    beam, top = Beam.of(canvas), min(canvas.factor(8, 30), 0.6 * canvas.depth)
    across = 2 * canvas.x / canvas.width - 1
    depth = top * (1 + canvas.between(-0.15, 0.15) * across + canvas.between(0, 0.3) * across**2)
    depth = depth + canvas.between(0, 0.5) * canvas.wave(canvas.x, 30)
    level = _level(canvas, picture, top)
    brightness = min(max(level * canvas.factor(1.3, 4), 0.25), 0.8)
    pleura = brightness * _echo(canvas, beam, depth)
    wall = picture.image + pleura

    below = np.maximum(canvas.y - depth, 0)
    rows = ((canvas.y - 2) % depth + 2) / canvas.pitch_mm
    repeats = np.take_along_axis(wall, rows.astype(int).clip(0, len(wall) - 1), 0)
    repeats = repeats * canvas.between(0.4, 0.8) ** (below / depth) * canvas.between(0.3, 0.9)
    haze = level * canvas.between(0.7, 1.5) * np.exp(-below / canvas.factor(10, 70))
    haze = haze * np.exp(canvas.between(0, 0.35) * canvas.wave(canvas.x, 35))
    for _ in range(canvas.random.integers(4) * canvas.chance(0.4)):  # B-lines.
        line = _bell((canvas.x - canvas.between(0, canvas.width)) / canvas.factor(0.6, 4))
        haze = haze + brightness * canvas.between(0.15, 0.6) * line * np.exp(-below / 60)
    lung = np.hypot(repeats, haze * _speckle(canvas, beam, canvas.between(0.12, 0.3)))
    picture = canvas.picture(wall + (lung - wall) * ramp(below - 2 * beam.echo_mm, 1))

    centre = canvas.between(-5, 25) if canvas.chance(0.75) else canvas.width
    while centre < canvas.width:
        half = canvas.between(4, 9)
        above = float(np.interp(centre, canvas.x, depth)) - canvas.between(2.5, 7.5)
        picture = _bone(canvas, picture, beam, centre, above, half)
        centre += 2 * half + canvas.between(5, 25)
    through = canvas.between(0.5, 1.2) * canvas.chance(0.4)
    return picture._replace(image=np.maximum(picture.image, through * pleura))


def gas(canvas: Canvas, picture: Picture) -> Picture:
    """A ragged echo that runs on into a streaky haze: a dirty shadow."""
    beam, top = Beam.of(canvas), canvas.depth * canvas.between(0.15, 0.65)
    centre, half = canvas.width * canvas.between(0.1, 0.9), canvas.factor(3, 20)
    depth = _arch(canvas, centre, top, half) + canvas.between(0.1, 0.7) * canvas.noise(2, 1.2)[0]
    brightness = min(max(_level(canvas, picture, top) * canvas.factor(1.6, 4), 0.25), 0.9)
    streaks = np.exp(0.3 * canvas.noise(2, canvas.between(0.6, 2))[0])
    haze = np.exp(-np.maximum(canvas.y - depth, 0) / (canvas.between(8, 25) * streaks))
    haze = brightness * canvas.between(0.65, 0.95) * haze * _speckle(canvas, beam, 0.18)
    image = picture.image + (haze - picture.image) * _beneath(canvas, depth, centre, half)
    echo = _echo(canvas, beam, depth) * ramp(half - np.abs(canvas.x - centre), 2)
    return picture._replace(image=np.maximum(image, brightness * echo))


def _room_mm(canvas: Canvas, picture: Picture) -> float:
    """The depth down to which there is only soft tissue."""
    return float(np.nanmin(picture.contour * canvas.pitch_mm, initial=canvas.depth))


def fascia(canvas: Canvas, picture: Picture) -> Picture:
    """A bright sheet, often at a side, over darker muscle whose texture still shows."""
    beam, room = Beam.of(canvas), _room_mm(canvas, picture)
    if room < 12:
        return picture
    centre = canvas.width * (canvas.chance(0.5) if canvas.chance(0.3) else canvas.between(0, 1))
    top, half = canvas.between(2, 0.7 * room), canvas.factor(4, 40)
    depth = _arch(canvas, centre, top, half)
    beneath = _beneath(canvas, depth, centre, half)
    beneath = beneath * ramp(top + canvas.factor(5, 100) - canvas.y, 4)
    brightness = min(_level(canvas, picture, top) * canvas.factor(0.4, 2.5), 0.6)
    echo = _echo(canvas, beam, depth) * ramp(half - np.abs(canvas.x - centre), 4)
    image = picture.image * (1 - canvas.between(0, 0.5) * beneath) + brightness * echo
    return picture._replace(image=image)


def cyst(canvas: Canvas, picture: Picture) -> Picture:
    """A cyst or a vessel: a bright roof over darkness, and then a floor and brighter tissue."""
    beam, room = Beam.of(canvas), _room_mm(canvas, picture)
    if room < 12:
        return picture
    radius = canvas.factor(1.5, max(min(15, 0.3 * room), 1.6))
    half = radius * (canvas.factor(0.9, 2.2) if canvas.chance(0.8) else 25)
    middle = canvas.between(radius + 2, room - radius - 4)
    centre, level = canvas.width * canvas.between(0.05, 0.95), _level(canvas, picture, middle)
    x = (canvas.x - centre) / half
    y = (canvas.y - middle - canvas.between(-0.12, 0.12) * (canvas.x - centre)) / radius
    distance = (
        np.hypot(x, y) * (1 + canvas.between(0, 0.06) * canvas.wave(canvas.x, 4 * radius)) + 1e-6
    )
    outside = (distance - 1) * radius

    behind = ramp((1 - np.abs(x)) * half, 3) * ramp(y * radius, 2)
    behind = behind * np.exp(-np.maximum(y, 0) * radius / canvas.factor(25, 200))
    if len(picture.bone):  # A bone's shadow stays dark.
        behind = behind * (canvas.y < room)
    lit = np.maximum(picture.image, 0.6 * level * _speckle(canvas, beam, 0.3))
    image = picture.image + (lit * canvas.between(1, 1.7) - picture.image) * behind
    edges = _bell((np.abs(x) - 1) * half / canvas.between(0.5, 1.5)) * ramp(y * radius, 2)
    image = image * (1 - canvas.between(0, 0.6) * edges)
    fluid = picture.image * canvas.between(0, 0.6) ** 2 + level * canvas.between(0, 0.15)
    image = fluid + (image - fluid) * ramp(outside, 0.8)
    wall = _bell(outside / beam.echo_mm) * (y / distance) ** 2 * _speckle(canvas, beam, 0.15)
    return picture._replace(image=image + min(level * canvas.between(0.3, 2.5), 0.6) * wall)


def mass(canvas: Canvas, picture: Picture) -> Picture:
    """A dark lump or a scar, which casts a shadow but has no echo on top of it."""
    top, centre = canvas.depth * canvas.between(0.1, 0.6), canvas.width * canvas.between(0, 1)
    half = canvas.factor(2, 12)
    depth = _arch(canvas, centre, top, half) + canvas.between(0.5, 1.5) * canvas.wave(canvas.x, 7)
    onset = ramp(canvas.y - depth - 2, canvas.between(4, 12))
    darkness = canvas.between(0.4, 0.92) * onset * _beneath(canvas, depth, centre, half)
    return picture._replace(image=picture.image * (1 - darkness))


def needle(canvas: Canvas, picture: Picture) -> Picture:
    """A straight line from the side, with close repeats and the tissue still visible below."""
    beam, room = Beam.of(canvas), _room_mm(canvas, picture)
    along = canvas.x if canvas.chance(0.5) else canvas.x[::-1]
    depth = canvas.between(0, 0.4) * room + canvas.between(0.03, 0.8) * along
    reach = ramp(canvas.width * canvas.between(0.3, 0.9) - along, 1) * ramp(room - 5 - depth, 1)
    gap, fade = canvas.between(0.8, 2), canvas.between(0.2, 0.75)
    below = np.maximum(canvas.y - depth + gap / 2, 0)
    lines = _bell((below % gap - gap / 2) / min(beam.echo_mm, 0.35)) * (below > 0)
    repeats = lines * fade ** (below // gap) * _speckle(canvas, beam, 0.1)
    image = picture.image * (1 - canvas.between(0, 0.35) * reach * ramp(below - 1, 1))
    return picture._replace(image=image + canvas.between(0.25, 0.7) * reach * repeats)


def dimmed(canvas: Canvas, picture: Picture) -> Picture:
    """A real bone whose echo is faint, as when the probe is tilted. Its shadow stays."""
    if not len(bone := picture.bone):
        return picture
    depth = np.interp(canvas.x, canvas.x[bone], picture.contour[bone]) * canvas.pitch_mm
    level = _level(canvas, picture, float(np.median(depth[bone])) - 2)
    excess = np.maximum(picture.image - level, 0) * ramp(canvas.y - depth + 2.5, 2)
    return picture._replace(image=picture.image - canvas.between(0.4, 0.8) * excess)
