"""Simulated B-mode frames of a limb, with the exact position of the bone.

Random scatterers and smooth reflectors are blurred by a point-spread function, attenuated,
shadowed by the bone, and log-compressed. docs/methods.md describes the model.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter, gaussian_filter1d, map_coordinates

from . import _core
from ._arguments import Pair, SpacingLike, as_spacing
from .geometry import FanField, Grid, as_geometry

__all__ = ["Simulation", "simulate", "sweep"]

_Field: TypeAlias = NDArray[np.floating[Any]]

_AXIAL_MM = 0.06  # The point-spread function's sigmas.
_LATERAL_MM = (0.2, 0.4)  # At the probe, and 50 mm deep.
_LOOKS = 4  # Scanners average a few views, which softens the speckle.
_STEEPEST = np.radians(62)  # Steeper bone reflects away from the probe, and is not labelled.


@dataclass(frozen=True)
class Simulation:
    """One simulated frame and its truth."""

    frame: NDArray[np.uint8]  #: (H, W).
    contour: NDArray[np.float64]  #: (W,): the row of the centre of the bone's echo, or NaN.
    spacing: Pair  #: (row_mm, column_mm).

    @property
    def points(self) -> _Field:
        """(n, 2): the contour as (row, column), as in `Surface.points`."""
        from .datasets.labels import contour_points

        return contour_points(self.contour)

    @property
    def label(self) -> NDArray[np.bool_]:
        """(H, W): a band of 1 mm around the contour, for training and evaluation."""
        from .datasets.labels import contour_band

        return contour_band(self.contour, len(self.frame), self.spacing)


class _Limb:
    """The anatomy of one seed, as seen at one position along it. Lengths are in mm."""

    def __init__(
        self, seed: int, shape: tuple[int, int], spacing: Pair, position_mm: float
    ) -> None:
        self.random = np.random.default_rng(seed)
        self.spacing, self.position = spacing, position_mm
        self.y = np.arange(shape[0])[:, None] * spacing[0]
        self.x = np.arange(shape[1]) * spacing[1]
        self.depth, self.width = np.multiply(shape, spacing)

    def wave(self, amplitude: float, wavelength: float) -> _Field:
        """A smooth random function of x, which drifts as the probe moves."""
        pace, phase, drift = self.random.uniform((0.5, 0, -0.08), (1.6, 7, 0.08), (4, 3)).T[
            ..., None
        ]
        waves = np.sin(2 * np.pi * pace * self.x / wavelength + phase + drift * self.position)
        return np.asarray(amplitude * waves.sum(axis=0) / np.sqrt(2))

    def texture(self, grain: Pair, along: _Field) -> _Field:
        """Smooth noise of unit variance, with sigmas `grain`, that follows the curves `along`."""
        shape = (int(1.5 * self.depth / grain[0]) + 9, int(self.width / grain[1]) + 9)
        first, second = gaussian_filter(
            self.random.normal(size=(2, *shape)), (0, 1, 1), mode="wrap"
        )
        noise = first * np.cos(self.position / 9) + second * np.sin(self.position / 9)
        at = np.broadcast_arrays(along / grain[0], self.x / grain[1])
        return np.asarray(map_coordinates(noise / noise.std(), at, order=1, mode="grid-wrap"))

    def bone(self) -> tuple[_Field, _Field]:
        """The depth of the bone's top, continued past its sides, and where the bone is."""
        uniform = self.random.uniform
        top = self.depth * uniform(0.3, 0.55) + 1.5 * np.sin(self.position / 11)
        centre = self.width * (uniform(0.38, 0.62) + 0.08 * np.sin(self.position / 14))
        radius = min(uniform(9, 14), 0.45 * self.width)
        across = (self.x - centre) / radius
        arch = radius * uniform(0.6, 1.0) * (1 - np.sqrt(np.maximum(1 - across**2, 0)))
        tilt = uniform(-0.25, 0.25) * radius * across.clip(-1, 1)
        return top + arch + tilt + self.wave(0.2, 18), np.abs(across) < 1

    def reflector(self, depth: _Field, thickness: float, directivity: float) -> _Field:
        """The echo of a thin layer, which weakens as it turns away from the probe."""
        cosine = 1 / np.hypot(1, np.gradient(depth, self.spacing[1]))
        return np.asarray(
            np.exp(-0.5 * ((self.y - depth) * cosine / thickness) ** 2) * cosine**directivity
        )


def _tissue(limb: _Limb, surface: _Field) -> _Field:
    """The echo strength of skin, fat, muscle and fascia, which drape over `surface`."""
    uniform = limb.random.uniform
    drape = gaussian_filter1d(surface - surface.mean(), 4 / limb.spacing[1], mode="nearest")
    layers = limb.y - (0.55 * drape + limb.wave(1.2, 45)) * np.minimum(limb.y / surface.mean(), 1)
    fibres = sum(np.exp(0.9 * limb.texture(g, layers) - 1) for g in ((0.12, 0.6), (0.25, 1.3)))
    patches = limb.texture((2.5, 5.0), layers)
    strength = (0.35 + uniform(0.45, 0.8) * fibres) * np.exp(0.35 * patches)
    fat = uniform(2.5, 6) + limb.wave(0.5, 40)
    strength *= np.where(limb.y < fat, 0.8, 1) + 1.5 * np.exp(-((limb.y / 1.1) ** 2))
    sheets = [fat, fat + uniform(0.7, 1.6) + limb.wave(0.3, 25)]
    for share in uniform(0.35, 0.8, 2):
        slant = uniform(-0.12, 0.12) * (limb.x - limb.width / 2)
        sheets.append(share * (surface.min() + 0.6 * drape) + slant + limb.wave(0.6, 35))
    sheets.append(limb.depth * uniform(0.55, 0.9) + limb.wave(1.5, 50))
    for sheet in sheets:
        presence = np.maximum(uniform(0.3, 1) + limb.wave(0.45, 22), 0)
        presence = presence * np.exp(0.35 * limb.texture((0.3, 0.8), limb.y))
        strength += 4 * presence * limb.reflector(sheet, uniform(0.12, 0.25), 4)
    return np.asarray(strength)


def _speckle(limb: _Limb, strength: _Field, random: np.random.Generator) -> _Field:
    """The envelope of scatterers of this strength, through a beam that widens with depth."""
    scatterers = random.standard_normal((2 * _LOOKS, *strength.shape), np.float32)
    field = scatterers * strength.astype(np.float32)
    powers = []
    for lateral in _LATERAL_MM:
        sigmas = np.divide((_AXIAL_MM, lateral), limb.spacing)
        power = (gaussian_filter(field, (0, *sigmas), truncate=3) ** 2).mean(axis=0)
        powers.append(power * np.maximum(2 * np.sqrt(np.pi) * sigmas, 1).prod())
    deep = np.minimum(limb.y / 50, 1)
    return np.asarray(np.sqrt((1 - deep) * powers[0] + deep * powers[1]))


def _scan_convert(
    fan: FanField, shape: tuple[int, int], spacing: Pair, linear: Callable[..., Simulation]
) -> Simulation:
    """Simulate the rays side by side, and then spread them out."""
    fields = as_geometry(fan)
    assert fields is not None
    row, column, inner, outer, first, last = fields[-1]
    if not (0 <= inner < outer and -np.pi / 2 < first < last < np.pi / 2):
        raise ValueError(f"the fan's radii and angles must increase, within 90 degrees; got {fan}")
    step = min(spacing)
    size = round((outer - inner) / step), round((last - first) * (inner + outer) / 2 / step)
    rays = linear(shape=size, spacing=step)
    down, across = Grid(0, 0, *shape, *size, fields[-1], spacing).shares(*np.indices(shape))
    inside = (down >= 0) & (down <= 1) & (across >= 0) & (across <= 1)
    at = down * size[0] - 0.5, across * size[1] - 0.5
    frame = map_coordinates(rays.frame, at, order=1, mode="nearest") * inside

    contour = np.full(shape[1], np.nan)
    if len(rays.points):
        depth, ray = ((rays.points + 0.5) / size).T
        radius, angle = inner + depth * (outer - inner), first + ray * (last - first)
        y, x = (
            row + radius * np.cos(angle) / spacing[0],
            column + radius * np.sin(angle) / spacing[1],
        )
        onward = x >= np.maximum.accumulate(x)  # A column holds only one row.
        contour = np.interp(np.arange(shape[1]), x[onward], y[onward], left=np.nan, right=np.nan)
    return Simulation(
        frame, np.where((contour >= 0) & (contour <= shape[0] - 1), contour, np.nan), spacing
    )


def simulate(
    seed: int = 0,
    *,
    shape: tuple[int, int] = (512, 512),
    spacing: SpacingLike = 0.1,
    bone: bool = True,
    position_mm: float = 0.0,
    fan: FanField | None = None,
) -> Simulation:
    """Simulate a frame across a limb.

    Parameters
    ----------
    seed
        Chooses the anatomy and the scanner's settings.
    shape, spacing
        Rows and columns, and millimetres per pixel.
    bone
        False leaves only soft tissue, with its bright fascia.
    position_mm
        How far along the limb the probe is. The anatomy changes smoothly with it.
    fan
        The field of a curvilinear or sector probe. By default the probe is linear.
    """
    step = as_spacing(spacing)
    _core.check_spacing(step)
    if len(shape) != 2 or not all(16 <= side <= _core.MAX_SIDE for side in shape):
        raise ValueError(f"shape must be two sizes between 16 and {_core.MAX_SIDE}, got {shape}")
    if np.multiply(shape, step).max() > _core.MAX_SPAN_MM:
        raise ValueError(f"the frame must span at most {_core.MAX_SPAN_MM:g} mm")
    if fan is not None:
        return _scan_convert(
            fan, shape, step, partial(simulate, seed, bone=bone, position_mm=position_mm)
        )
    limb = _Limb(seed, shape, step, position_mm)
    uniform = limb.random.uniform
    surface, covered = limb.bone()
    covered = covered * bone
    strength = _tissue(limb, surface)

    beneath = np.maximum(limb.y - surface, 0)
    blocked = covered * (1 - np.exp(-beneath / 0.5))
    sharp, soft = (gaussian_filter1d(blocked, mm / step[1], mode="nearest") for mm in (0.7, 3.5))
    shadow = soft + (sharp - soft) * np.exp(-np.maximum(limb.y - surface.min(), 0) / 7)
    # Sound that rings in the cortex shows as a haze that fades below it.
    haze = uniform(1.0, 1.8) * np.exp(-beneath / uniform(3, 6)) + uniform(0.12, 0.3)
    haze *= np.exp(0.25 * limb.texture((2.0, 1.5), limb.y))
    strength = strength * (1 - shadow) + haze * shadow
    echo = uniform(6, 10) * np.exp(limb.wave(0.15, 9)) * limb.reflector(surface, 0.3, 1.5)
    strength += covered * echo
    # Attenuation, in nepers per mm, that the depth gain does not make up for.
    strength *= np.exp(-uniform(0.012, 0.022) * limb.y)

    knee, gain = uniform(1.6, 2.2), uniform(105, 130)
    noise = np.random.default_rng([seed, round(abs(position_mm) * 1000)])
    envelope = np.hypot(_speckle(limb, strength, noise), noise.rayleigh(0.03, shape))
    frame = np.round(gain * np.log1p(envelope / knee)).clip(0, 255).astype(np.uint8)
    visible = np.abs(np.gradient(surface, step[1])) < np.tan(_STEEPEST)
    visible &= (surface >= 0) & (surface <= limb.y[-1, 0])
    return Simulation(frame, np.where(covered & visible, surface / step[0], np.nan), step)


def sweep(frames: int = 30, seed: int = 0, step_mm: float = 1.0) -> Iterator[Simulation]:
    """Frames of one limb, as the probe slides along it."""
    return (simulate(seed, position_mm=i * step_mm) for i in range(frames))
