"""A frame on the scanline grid with its contour, and the warps that move both together."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from torch.nn import functional

from ...._arguments import Floats, Pair
from ....datasets.labels import Contour
from ...job import MAX_JUMP_MM

T = TypeVar("T")

_NOISE_SIDE = 512


@cache
def _noise_sheet(axial: int, lateral: int) -> Floats:
    """Noise of unit variance, whose grain is given in halves of a pixel."""
    white = np.random.default_rng([axial, lateral]).standard_normal((_NOISE_SIDE,) * 2, np.float32)
    noise = gaussian_filter(white, (axial / 2, lateral / 2), mode="wrap")
    return np.asarray(noise / noise.std())


class Picture(NamedTuple):
    image: NDArray[Any]  #: In [0, 1], or as bytes while it is kept for later.
    contour: Contour
    pitch_mm: float

    @property
    def size_mm(self) -> NDArray[np.float64]:
        return np.multiply(self.image.shape, self.pitch_mm)

    @property
    def bone(self) -> NDArray[np.intp]:
        """The columns that have bone."""
        return np.flatnonzero(~np.isnan(self.contour))

    def joined(self) -> Contour:
        """The contour, with a gap wherever it jumps from one bone to another."""
        jumps = np.abs(np.diff(self.contour, append=np.nan)) * self.pitch_mm > MAX_JUMP_MM
        return np.where(jumps, np.nan, self.contour)


class Canvas:
    """The grid of one window, and random functions on it. Lengths are in mm."""

    def __init__(
        self, shape: tuple[int, int], pitch_mm: float, random: np.random.Generator
    ) -> None:
        self.shape, self.pitch_mm, self.random = shape, pitch_mm, random
        self.y = (np.arange(shape[0], dtype=np.float32)[:, None] + 0.5) * np.float32(pitch_mm)
        self.x = (np.arange(shape[1], dtype=np.float32) + 0.5) * np.float32(pitch_mm)
        self.depth, self.width = shape[0] * pitch_mm, shape[1] * pitch_mm

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.random.random()

    def factor(self, low: float, high: float) -> float:
        """Evenly spread on a logarithmic scale."""
        return float(low * (high / low) ** self.random.random())

    def pick(self, choices: Sequence[T]) -> T:
        return choices[int(self.random.integers(len(choices)))]

    def noise(self, axial_mm: float, lateral_mm: float) -> Floats:
        """Noise of unit variance, with this grain."""
        sheet = _noise_sheet(
            *(min(round(2 * mm / self.pitch_mm), 12) for mm in (axial_mm, lateral_mm))
        )
        rows, columns = (np.arange(side) + self.random.integers(_NOISE_SIDE) for side in self.shape)
        return sheet.take(rows, 0, mode="wrap").take(columns, 1, mode="wrap")

    def wave(self, along: Floats, wavelength: float) -> Floats:
        """A smooth random function of unit variance."""
        first, second = (
            np.sin(along * (2 * np.pi / wavelength * pace) + self.between(0, 7))
            for pace in (self.between(0.5, 1), self.between(1, 1.8))
        )
        return np.asarray(first + second, np.float32)

    def picture(self, image: NDArray[Any], contour: Contour | None = None) -> Picture:
        if contour is None:
            contour = np.full(self.shape[1], np.nan)
        return Picture(np.asarray(image, np.float32), contour, self.pitch_mm)


class Maybe(NamedTuple):
    """A transform, its chance, and the ranges that it draws from."""

    chance: float
    transform: Callable[..., Any]
    ranges: Mapping[str, Pair] = {}


def compose(canvas: Canvas, value: T, transforms: Sequence[Maybe]) -> T:
    for chance, transform, ranges in transforms:
        if canvas.chance(chance):
            value = transform(canvas, value, **ranges)
    return value


def ramp(distance: NDArray[Any], width: float) -> Floats:
    """From 0 to 1, over `width` around the place where `distance` turns positive."""
    return np.asarray((distance / width + 0.5).clip(0, 1), np.float32)


def _fold(at: NDArray[Any], low: float, high: float) -> NDArray[Any]:
    """Positions mirrored back into [low, high]."""
    turns = (at - low) / (2 * (high - low))
    return np.asarray(low + 2 * (high - low) * np.abs(turns - np.rint(turns)))


def warp(source: Picture, y: NDArray[Any], x: NDArray[Any], pitch_mm: float) -> Picture:
    """The picture that shows, at each pixel, the source's position (y, x) in mm.

    Past its sides the source is mirrored. Past its bottom, only what lies well under the bone is.
    """
    depth, width = map(float, source.size_mm)
    y, x = np.broadcast_arrays(y, _fold(x, 0, width))
    contour = np.full(y.shape[1], np.nan)
    floor = 0.6 * depth
    if len(source.bone):
        surface = (source.joined() + 0.5) * source.pitch_mm
        floor = min(max(floor, float(np.nanmax(source.contour)) * source.pitch_mm + 6), depth - 1)
        under = y - np.interp(x / source.pitch_mm - 0.5, np.arange(len(surface)), surface)
        crosses = (under[:-1] <= 0) & (under[1:] > 0)
        columns = np.flatnonzero(crosses.any(axis=0))
        rows = crosses.argmax(axis=0)[columns]
        above, below = under[rows, columns], under[rows + 1, columns]
        contour[columns] = rows - above / (below - above)
    if y.max() > depth:
        y = np.where(y > depth, _fold(y, floor, depth), y)

    at = np.stack([x * (2 / width) - 1, y * (2 / depth) - 1], axis=-1, dtype=np.float32)
    image = source.image.astype(np.float32)
    sampled = functional.grid_sample(
        torch.from_numpy(image)[None, None],
        torch.from_numpy(at)[None],
        padding_mode="reflection",
        align_corners=False,
    )[0, 0].numpy()
    return Picture(sampled / 255 if source.image.dtype == np.uint8 else sampled, contour, pitch_mm)
