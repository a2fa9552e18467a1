"""Training batches for scanners and anatomy beyond the labelled frames; see docs/methods.md.

Lengths are in mm at the model's finest pitch. A frame that is deeper than `max_rows` allows appears
shrunk, as it does on the model's grid.
"""

from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from ...._arguments import Floats
from ....geometry import FanField
from ....parameters import FeatureParameters
from ...job import Job, View
from ..batches import Batch, require_bone, stack
from ..options import NetworkOptions
from . import placement, reflectors, scanner, simulated, tissue
from .picture import Canvas, Maybe, Picture, compose, ramp

_SOURCE_PITCH = 0.75  # Of the model's, so that a warped frame is as sharp as a resampled one.
_MOST_SIMULATED = 2500  # Scenes, each made once and shown many times.
_WINDOWS_PER_SIMULATED = 80
_MIN_SHADOW_MM = 3.5  # Nearer to the bottom, bone cannot be told from fascia.
_SMALL_MM = 25  # A window with a side under this shows little of any shadow.
_DEEP_MM = 55  # A window deeper than this is mostly given the frames of curvilinear probes.
_DEEPEST_LINEAR_MM = 77  # A deeper rectangle is taken for the scanlines of a curvilinear probe.
_CURVILINEAR_ZOOM = (1.1, 1.35)  # Their frames are shown smaller, so that more of a shadow fits.
#: Depth and width. Steps take them in turn, since a batch has one shape.
_WINDOWS_MM = (
    *((51, 51), (77, 53), (40, 39), (58, 62), (17, 51), (51, 44), (67, 58), (29, 29)),
    *((53, 50), (77, 43), (50, 13), (62, 67), (45, 52), (24, 47), (58, 53), (48, 48)),
)
#: What is added to a labelled frame from a linear probe.
_AROUND_BONE = (
    Maybe(0.12, reflectors.dimmed),
    Maybe(0.08, reflectors.fascia),
    Maybe(0.06, reflectors.cyst),
    Maybe(0.02, reflectors.needle),
)


class _Frame(NamedTuple):
    picture: Picture
    subject: str
    source: int
    curvilinear: bool


def _target(picture: Picture, band_mm: float) -> Floats:
    """A band across the contour, as thick on a flank as on a crest."""
    contour, rows = picture.joined(), len(picture.image)
    steps = np.diff(contour, prepend=np.nan, append=np.nan)
    slope = np.nan_to_num(np.fmin(np.abs(steps[:-1]), np.abs(steps[1:]))).clip(0, 3)
    seen = picture.contour < rows - _MIN_SHADOW_MM / picture.pitch_mm
    offset = np.abs(np.arange(rows)[:, None] - np.where(seen, picture.contour, -1e3))
    half = band_mm / 2 / picture.pitch_mm * np.hypot(1, slope)
    return np.asarray((half + 0.5 - offset).clip(0, 1), np.float32)


def _weights(frames: list[_Frame], shares: tuple[float, ...]) -> Floats:
    """Each source gets its share, or by default one that grows as the root of its size."""
    # Neighbouring frames are alike, so a subject with many counts for less than their number.
    counts = Counter((frame.source, frame.subject) for frame in frames)
    weights = np.array([counts[frame.source, frame.subject] ** -0.4 for frame in frames])
    lengths = np.array([len(frame.picture.bone) * frame.picture.pitch_mm for frame in frames])
    weights[(lengths > 0) & (lengths < 10) & [not frame.curvilinear for frame in frames]] *= 4
    sources = np.array([frame.source for frame in frames])
    wanted = np.array(shares) if shares else np.sqrt(np.bincount(sources))
    return np.asarray(weights * wanted[sources] / np.bincount(sources, weights)[sources])


class VariedBatches:
    """The batch of each step, which depends on nothing but the seed and the step."""

    def __init__(self, job: Job, options: NetworkOptions, with_phase: bool) -> None:
        pitch = max(_SOURCE_PITCH * options.pitch_mm, 0.05)
        max_rows = round(options.max_rows * options.pitch_mm / pitch)

        def take(number: int, view: View, random: np.random.Generator) -> _Frame:
            image = np.round(view.sampler.image()).astype(np.uint8)
            picture = Picture(image, view.contour(*image.shape), pitch)
            is_deep = view.grid.height * view.grid.spacing[0] > _DEEPEST_LINEAR_MM
            curvilinear = is_deep or isinstance(view.grid.geometry, FanField)
            subject = job.dataset.examples[number].subject
            return _Frame(picture, subject, job.sources[number], curvilinear)

        self._job, self._options, self._with_phase = job, options, with_phase
        visit = job.visit("Reading frames", pitch, FeatureParameters(), take, max_rows=max_rows)
        self._frames = frames = list(visit)
        require_bone(job, (len(frame.picture.bone) > 0 for frame in frames))
        weights = _weights(frames, options.shares)
        curvilinear = np.array([frame.curvilinear for frame in frames])
        self._chances = {
            "small": np.cumsum(weights * np.where(curvilinear, 0.02, 1)),
            "usual": np.cumsum(weights * np.where(curvilinear, 0.3, 1)),
            "deep": np.cumsum(weights * np.where(curvilinear, 1, 0.15)),
        }
        # A fan's texture is stretched with depth, so only linear frames are cut up and combined.
        linear = [frame.picture for frame in frames if not frame.curvilinear]
        self._bones = [picture for picture in linear if len(picture.bone) * pitch > 8]
        self._strips = [piece for frame in linear for piece in tissue.tissue_around(frame, 4)]
        pieces = [piece for frame in linear for piece in tissue.tissue_around(frame, 6)]
        self._layers = [piece for piece in pieces if piece.size_mm[1] > _SMALL_MM] or pieces
        windows = options.steps * options.batch
        self._scenes = min(windows // _WINDOWS_PER_SIMULATED + 1, _MOST_SIMULATED)
        self._scene = cache(self._simulate)

    def _simulate(self, number: int) -> Picture:
        random, options = self._job.random(number, 0, 0), self._options
        depth, width = random.uniform((45, 50), (125, 90))
        pitch = max(options.pitch_mm, depth / (options.max_rows or np.inf))
        canvas = Canvas((int(depth / pitch), int(width / options.pitch_mm)), pitch, random)
        anatomy = random.choice(["spine", "limb", "shaft"], p=(0.8, 0.08, 0.12))
        scene = simulated.simulated(canvas, self._layers, anatomy)
        return scene._replace(pitch_mm=options.pitch_mm)

    def simulated(self, canvas: Canvas) -> Picture:
        scene = self._scene(int(canvas.random.integers(self._scenes)))
        return scanner.vary(canvas, simulated.cropped(canvas, scene))

    def _tissue(self, canvas: Canvas) -> Picture:
        """Something with no bone in it."""
        pieces = self._strips if canvas.width < _SMALL_MM else self._layers
        if not pieces or canvas.chance(0.12):
            return scanner.plain_speckle(canvas)
        return tissue.tissue(canvas, pieces)

    def bone_free(self, canvas: Canvas) -> Picture:
        picture = scanner.in_the_air(canvas) if canvas.chance(0.06) else self._tissue(canvas)
        if canvas.chance(0.2):  # The echoes end, at once or slowly, with no bone to stop them.
            floor = canvas.depth * canvas.between(0.25, 0.9)
            above = ramp(floor - canvas.y, canvas.factor(0.1, 40))
            picture = picture._replace(image=picture.image * above)
        return scanner.vary(canvas, picture)

    def painted(self, canvas: Canvas) -> Picture:
        r = reflectors
        paint = canvas.pick(
            (*[r.bones] * 4, *[r.cyst, r.chest] * 3, *[r.fascia] * 2, r.gas, r.mass, r.needle)
        )
        if min(canvas.depth, canvas.width) < _SMALL_MM:
            paint = canvas.pick((r.bones, r.cyst))
        return scanner.vary(canvas, paint(canvas, self._tissue(canvas)))

    def mosaic(self, canvas: Canvas) -> Picture:
        if not self._bones or not self._layers:
            return self.simulated(canvas)
        return scanner.vary(canvas, tissue.mosaic(canvas, self._bones, self._layers))

    def _draw(self, canvas: Canvas) -> _Frame:
        chances = self._chances[_size(canvas)]
        return self._frames[np.searchsorted(chances[:-1], canvas.between(0, chances[-1]))]

    def labelled(self, canvas: Canvas) -> Picture:
        low, high = self._options.extra_zoom
        frame = self._draw(canvas)
        if not frame.curvilinear:
            picture = placement.varied(canvas, frame.picture, (low, high))
            return scanner.vary(canvas, compose(canvas, picture, _AROUND_BONE))
        low, high = low * _CURVILINEAR_ZOOM[0], high * _CURVILINEAR_ZOOM[1]
        picture = placement.varied(canvas, frame.picture, (low, high))
        if canvas.chance(0.4) and (other := self._draw(canvas)).source == frame.source:
            right = placement.varied(canvas, other.picture, (low, high))
            picture = tissue.spliced(canvas, picture, right)
        return scanner.vary(canvas, picture, scanner.MILD_EFFECTS)

    def _any(self, canvas: Canvas) -> Picture:
        size = _size(canvas)
        chances: dict[Callable[[Canvas], Picture], float] = {
            self.bone_free: self._options.bone_free * (4.5 if size == "small" else 1),
            self.painted: 0.23,
            self.simulated: 0.17 if size == "deep" else 0.07,
            self.mosaic: 0.08 if size == "deep" else 0.04,
        }
        kind = next((kind for kind, p in chances.items() if canvas.chance(p)), self.labelled)
        return kind(canvas)

    def canvases(self, step: int) -> list[Canvas]:
        """About as many pixels as `batch` square windows, within half and twice their number."""
        options = self._options
        size_mm = _WINDOWS_MM[step % len(_WINDOWS_MM)]
        rows, columns = (max(round(mm / options.pitch_mm), 8) for mm in size_mm)
        scale = np.clip(options.window_px**2 / (rows * columns), 0.5, 2)
        return [
            Canvas((rows, columns), options.pitch_mm, self._job.random(step, place))
            for place in range(int(np.ceil(options.batch * scale)))
        ]

    def batch_of(self, pictures: list[Picture]) -> Batch:
        windows = [(p.image, _target(p, self._options.band_mm)) for p in pictures]
        return stack(windows, self._options, self._with_phase)

    def __call__(self, step: int) -> Batch:
        return self.batch_of([self._any(canvas) for canvas in self.canvases(step)])


def _size(canvas: Canvas) -> str:
    if min(canvas.depth, canvas.width) < _SMALL_MM:
        return "small"
    return "deep" if canvas.depth > _DEEP_MM else "usual"
