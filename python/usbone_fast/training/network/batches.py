"""Training batches: random windows on the scanline grid, with their local phase and targets."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import gaussian_filter

from ... import kernels
from ..._arguments import Floats
from ...datasets.labels import Contour, near_contour
from ...parameters import FeatureParameters
from .. import scenes
from ..job import Job, Scene, View
from .options import NetworkOptions

_SLIVERS = 0.2  # The share of upright windows that show only one end of the bone.
_OVERSAMPLING = 2  # Targets are drawn this much finer than the grid, then averaged.


class _Sample(NamedTuple):
    image: NDArray[np.uint8]
    target: NDArray[np.uint8]
    contour: Contour


class Batch(NamedTuple):
    """Each is (batch, 1, rows, columns), in [0, 1]."""

    image: Floats
    phase: Floats
    target: Floats


#: Gives the batch of a step.
BatchSource: TypeAlias = Callable[[int], Batch]


def require_bone(job: Job, frames_have_bone: Iterable[bool]) -> None:
    if not any(frames_have_bone):
        raise ValueError(f"{job.dataset.name} has no frame with a labelled bone")


def stack(windows: list[tuple[Floats, Floats]], options: NetworkOptions, with_phase: bool) -> Batch:
    """A batch from images and their targets."""
    images, targets = (np.stack(part)[:, None] for part in zip(*windows, strict=True))
    phases = np.zeros_like(images)
    if with_phase:
        settings = options.phase._asdict()
        for image, phase in zip(images, phases, strict=True):
            phase[0] = kernels.local_phase(image[0], options.pitch_mm, threads=1, **settings)
    return Batch(images, phases, targets)


def _target(view: View, options: NetworkOptions) -> NDArray[np.uint8]:
    """A band around the true contour, so that thin and thick labels teach the same."""
    rows, columns = view.grid.rows * _OVERSAMPLING, view.grid.columns * _OVERSAMPLING
    contour, step = view.contour(rows, columns), options.pitch_mm / _OVERSAMPLING
    band = near_contour(contour, rows, (step, step), options.band_mm / 2) & ~np.isnan(contour)
    return np.asarray(Image.fromarray(band * np.uint8(255)).reduce(_OVERSAMPLING))


def _window(
    shape: tuple[int, ...], contour: Contour, options: NetworkOptions, random: np.random.Generator
) -> NDArray[np.float64]:
    """A 2x3 map from a window's (x, y, 1) to the frame's (x, y)."""
    side, full = options.window_px, options.augment == "full"
    # Half of the windows stay upright and flush with a corner, as a whole frame would be.
    upright = options.augment == "none" or (full and random.random() < 0.5)
    angle = 0.0 if upright else random.uniform(-0.2, 0.2)
    zoom = (
        np.exp(random.uniform(-0.3, 0.2) + random.uniform(-0.12, 0.12, 2)) if full else np.ones(2)
    )
    flip = -1 if full and random.random() < 0.5 else 1
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = zoom[:, None] * turn * (flip, 1)
    span = zoom * side
    slack = np.array(shape[::-1]) - span
    corner = np.array([slack[0] * random.random(), max(slack[1], 0) * random.random() ** 3])
    if upright and len(bone := np.flatnonzero(~np.isnan(contour))):
        on_left = bone.mean() < shape[1] / 2
        corner[:] = 0 if on_left else slack[0], 0
        if full and random.random() < _SLIVERS:  # Cut off all but one end of the bone.
            kept = random.uniform(2.5, 12) / options.pitch_mm
            corner[0] = (
                max(bone[-1] - kept, 0) if on_left else min(bone[0] + kept, shape[1]) - span[0]
            )
    return np.column_stack([linear, corner + span / 2 - linear @ (side / 2, side / 2)])


def _warp(
    image: NDArray[np.uint8], window: NDArray[np.float64], side: int, below: bool
) -> NDArray[np.float32]:
    """The image is mirrored past its sides and, if `below`, past its bottom. The rest is black."""
    corners = window @ np.array([[0, side, 0, side], [0, 0, side, side], [1, 1, 1, 1]])
    left = int(max(-corners[0].min(), 0)) + 2
    right, bottom = np.maximum(corners.max(axis=1) - image.shape[::-1], 0).astype(int) + 2
    padded = np.pad(image, [(0, bottom * below), (left, right)], "symmetric")
    shifted = window + np.array([[0, 0, left], [0, 0, 0]])
    warped = Image.fromarray(padded).transform(
        (side, side), Image.Transform.AFFINE, shifted.ravel().tolist(), Image.Resampling.BILINEAR
    )
    return np.asarray(warped, np.float32) / np.float32(255)


def _vary_brightness(image: Floats, random: np.random.Generator) -> Floats:
    """Another scanner's smoothing, dynamic range, gain, depth gain and noise."""
    if random.random() < 0.25:
        image = gaussian_filter(image, random.uniform(0.3, (1.0, 1.6)))
    depth_gain = np.exp(np.linspace(-1, 1, len(image))[:, None] * random.normal(0, 0.2))
    gamma = np.exp(random.uniform(-0.5, 0.45))
    gain = np.exp(random.uniform(-0.55, 0.55)) * 0.45 ** (1 - gamma)
    varied = image ** np.float32(gamma) * (depth_gain * gain).astype(np.float32)
    if random.random() < 0.3:
        varied += random.standard_normal(image.shape, np.float32) * random.uniform(0, 0.03)
    return np.asarray(varied + random.uniform(-0.04, 0.04), np.float32).clip(0, 1)


class Batches:
    """The batch of each step, which depends on nothing but the seed and the step."""

    def __init__(self, job: Job, options: NetworkOptions, with_phase: bool) -> None:
        def take(number: int, view: View, random: np.random.Generator) -> _Sample:
            image = np.round(view.sampler.image()).astype(np.uint8)
            return _Sample(image, _target(view, options), view.contour(*image.shape))

        self._job, self._options, self._with_phase = job, options, with_phase
        self._samples = list(
            job.visit(
                "Reading frames",
                options.pitch_mm,
                FeatureParameters(),
                take,
                max_rows=options.max_rows,
            )
        )
        if options.augment == "full":
            # A sliver of bone at the frame's edge is rare and hard, so it is shown more often.
            lengths = [
                np.isfinite(sample.contour).sum() * options.pitch_mm for sample in self._samples
            ]
            self._samples += 3 * [
                s for s, mm in zip(self._samples, lengths, strict=True) if 0 < mm < 10
            ]
        require_bone(job, (bool(sample.target.any()) for sample in self._samples))

    def _one(self, sample: _Sample, random: np.random.Generator) -> tuple[Floats, Floats]:
        options, side = self._options, self._options.window_px
        image, target, contour = sample
        if random.random() < options.bone_free:
            scene = Scene(image, contour, (options.pitch_mm, options.pitch_mm))
            image, contour, _ = scenes.bone_free(scene, random)
            target = np.zeros_like(image)
        window = _window(image.shape, contour, options, random)
        # Mirroring at the bottom must not show the bone again, upside down.
        overhang = max(0, int((window @ (side / 2, side, 1))[1] + side / 8) - len(image))
        below = not target[max(0, len(image) - overhang) :].any()
        frame = _warp(image, window, side, below)
        if options.augment == "full":
            frame = _vary_brightness(frame, random)
        return frame, _warp(target, window, side, below)

    def __call__(self, step: int) -> Batch:
        count, size = len(self._samples), self._options.batch
        windows = []
        for position in range(step * size, (step + 1) * size):
            epoch, place = divmod(position, count)
            sample = self._samples[self._job.random(epoch).permutation(count)[place]]
            windows.append(self._one(sample, self._job.random(epoch, place, 0)))
        return stack(windows, self._options, self._with_phase)
