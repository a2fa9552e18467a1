"""Single frames of drawn anatomy."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import map_coordinates

from .. import _core
from .._arguments import Pair, SpacingLike, as_spacing, as_threads
from .._parallel import ordered_map
from ..geometry import FanField, Grid
from .bones import ANATOMIES
from .imaging import CURVILINEAR, LINEAR, image
from .section import Section
from .tissue import soft_tissue


@dataclass(frozen=True)
class Simulation:
    """One simulated frame and its truth."""

    frame: NDArray[np.uint8]  #: (H, W).
    contour: NDArray[np.float64]  #: (W,): the row of the centre of the bone's echo, or NaN.
    spacing: Pair  #: (row_mm, column_mm).

    @property
    def points(self) -> NDArray[np.float64]:
        """(n, 2): the contour as (row, column), as in `Surface.points`."""
        from ..datasets.labels import contour_points

        return contour_points(self.contour)

    @property
    def label(self) -> NDArray[np.bool_]:
        """(H, W): a band of 1 mm around the contour, for training and evaluation."""
        from ..datasets.labels import contour_band

        return contour_band(self.contour, len(self.frame), self.spacing)


def _scan_convert(
    fan: FanField, shape: tuple[int, int], spacing: Pair, linear: Callable[..., Simulation]
) -> Simulation:
    """Simulate the rays side by side, and then spread them out."""
    (row, column), (inner, outer) = fan.apex, fan.radii_mm
    first, last = map(math.radians, fan.angles_deg)
    if not (0 <= inner < outer and -np.pi / 2 < first < last < np.pi / 2):
        raise ValueError(f"the fan's radii and angles must increase, within 90 degrees; got {fan}")
    step = min(spacing)
    size = round((outer - inner) / step), round((last - first) * (inner + outer) / 2 / step)
    rays = linear(shape=size, spacing=step)
    grid = Grid(0, 0, *shape, *size, (row, column, inner, outer, first, last), spacing)
    down, across = grid.shares(*np.indices(shape))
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
    anatomy: str = "limb",
    bone: bool = True,
    position_mm: float = 0.0,
    fan: FanField | None = None,
) -> Simulation:
    """Simulate a frame.

    Parameters
    ----------
    seed
        Chooses the anatomy and the scanner's settings.
    shape, spacing
        Rows and columns, and millimetres per pixel.
    anatomy
        "limb" is across a long bone, and "shaft" along one. "spine" is one of the usual lumbar
        views at a curvilinear probe's resolution; give it 6 to 12 cm of depth.
    bone
        False leaves only soft tissue, with its bright fascia.
    position_mm
        How far along the body the probe is. The anatomy changes smoothly with it.
    fan
        The field of a curvilinear or sector probe. By default the probe is linear.
    """
    step = as_spacing(spacing)
    _core.check_spacing(step)
    if len(shape) != 2 or not all(16 <= side <= _core.MAX_SIDE for side in shape):
        raise ValueError(f"shape must be two sizes between 16 and {_core.MAX_SIDE}, got {shape}")
    if np.multiply(shape, step).max() > _core.MAX_SPAN_MM:
        raise ValueError(f"the frame must span at most {_core.MAX_SPAN_MM:g} mm")
    if anatomy not in ANATOMIES:
        raise ValueError(f"anatomy must be one of {', '.join(ANATOMIES)}, got {anatomy!r}")
    if fan is not None:
        linear = partial(simulate, seed, anatomy=anatomy, bone=bone, position_mm=position_mm)
        return _scan_convert(fan, shape, step, linear)
    section = Section(np.random.default_rng(seed), shape, step, position_mm)
    skeleton = ANATOMIES[anatomy](section)
    strength = soft_tissue(section, skeleton.outline)
    bones = [b._replace(covered=b.covered * bone) for b in skeleton.bones]
    noise = np.random.default_rng([seed, round(abs(position_mm) * 1000)])
    probe = CURVILINEAR if anatomy == "spine" else LINEAR
    return Simulation(*image(section, strength, bones, probe, noise), step)


def sweep(
    frames: int = 30, seed: int = 0, step_mm: float = 1.0, threads: int | None = 1
) -> Iterator[Simulation]:
    """Frames of one limb, as the probe slides along it."""
    return ordered_map(
        lambda i: simulate(seed, position_mm=i * step_mm), range(frames), as_threads(threads)
    )
