"""A tracked sweep over any mesh, with exact truth and a tracker's errors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from .. import _core
from .._arguments import as_threads
from .._parallel import ordered_map
from ..mesh import Doubles, Mesh, transformed
from .bones import Bone
from .frames import Simulation
from .imaging import LINEAR, image
from .section import Section
from .tissue import soft_tissue

_SHAPE = (256, 256)
_SPACING_MM = 0.2
_COVER_MM = 13  # Of soft tissue, over the top of the bone.
_HAND_MM = 8  # A hand follows the bone's outline no more closely than this.
_WOBBLE_DEG = 3
_MARKER_MM = 100  # From the probe's face up to its marker, about which the tracker's angles err.
_STEP_MM = 2  # A larger jump in depth between columns is another piece of bone.


class Tracker(NamedTuple):
    """The errors of an optical tracker. The first two are standard deviations on each axis."""

    noise_mm: float = 0.15
    noise_deg: float = 0.1
    lag_frames: float = 0.3  #: How long before its frame each pose was measured.


_USUAL_TRACKER = Tracker()


def _rigid(rotations: Rotation, shifts: ArrayLike) -> Doubles:
    turns = rotations.as_matrix()
    matrices = np.zeros((*turns.shape[:-2], 4, 4))
    matrices[..., :3, :3], matrices[..., :3, 3], matrices[..., 3, 3] = turns, shifts, 1
    return matrices


def _top_of_cut(bone: Mesh, probe_to_ct: Doubles, x_mm: Doubles) -> Doubles:
    """The depth at which each scanline first meets the mesh; infinite where it does not."""
    vertices = transformed(bone.vertices, np.linalg.inv(probe_to_ct).astype(np.float64))
    sides = (vertices[:, 2] > 0)[bone.faces]
    corners = vertices[bone.faces[sides.any(axis=1) & ~sides.all(axis=1)]]
    following = np.roll(corners, 1, axis=1)
    crossing = (corners[..., 2] > 0) != (following[..., 2] > 0)  # Two edges of each face.
    a, b = corners[crossing], following[crossing]
    ends = a + (b - a) * (a[:, 2] / (a[:, 2] - b[:, 2]))[:, None]
    (x0, y0), (x1, y1) = ends[::2, :2].T[..., None], ends[1::2, :2].T[..., None]
    met = (x0 <= x_mm) != (x1 <= x_mm)
    depths = y0 + (y1 - y0) * (x_mm - x0) / np.where(met, x1 - x0, 1)
    return np.asarray(np.min(depths, axis=0, where=met, initial=np.inf))


def _pieces(top: Doubles, x_mm: Doubles) -> list[Bone]:
    """The unbroken runs of a depth profile."""
    columns = np.flatnonzero(np.isfinite(top))
    breaks = (np.diff(columns) > 1) | (np.abs(np.diff(top[columns])) > _STEP_MM)
    return [
        Bone(np.interp(x_mm, x_mm[run], top[run]), np.isin(np.arange(len(top)), run))
        for run in np.split(columns, np.flatnonzero(breaks) + 1)
        if len(run) > 1
    ]


@dataclass(frozen=True)
class TrackedSweep:
    """A linear probe's passes over a bone. Index it, or call `frames`, to draw the frames."""

    bone: Mesh
    seed: int
    passes: tuple[Doubles, ...]  #: Each frame's true 4x4 matrix, from its millimetres to the CT's.
    world_to_ct: Doubles  #: The truth that a registration should find.
    poses: Doubles  #: (n, 4, 4): from (column, row, 0, 1) to the world, as the tracker says.

    @property
    def true_poses(self) -> Doubles:
        """As `poses`, without the tracker's errors."""
        return self.tracked_by(Tracker(0, 0, 0)).poses

    def tracked_by(self, tracker: Tracker, seed: int = 0) -> "TrackedSweep":
        """The same frames, with this tracker's poses."""
        random = np.random.default_rng([self.seed, seed])
        late = []
        for path in self.passes:
            moves = np.linalg.inv(path[:-1]) @ path[1:] if len(path) > 1 else np.eye(4)[None]
            moves = moves[np.maximum(np.arange(len(path)) - 1, 0)]
            turns = Rotation.from_matrix(moves[:, :3, :3]).as_rotvec()
            back = -tracker.lag_frames
            late.append(path @ _rigid(Rotation.from_rotvec(back * turns), back * moves[:, :3, 3]))
        noise = random.standard_normal((2, sum(map(len, late)), 3))
        wobble = Rotation.from_rotvec(tracker.noise_deg * noise[0], degrees=True)
        marker = np.array([_SHAPE[1] * _SPACING_MM / 2, -_MARKER_MM, 0])
        jitter = _rigid(wobble, marker - wobble.apply(marker) + tracker.noise_mm * noise[1])
        pixels = np.diag([_SPACING_MM] * 3 + [1])
        poses = np.linalg.inv(self.world_to_ct) @ np.concatenate(late) @ jitter @ pixels
        return replace(self, poses=poses)

    def __len__(self) -> int:
        return len(self.poses)

    def __getitem__(self, index: int) -> Simulation:
        index = range(len(self))[index]
        spacing = _SPACING_MM, _SPACING_MM
        section = Section(np.random.default_rng(self.seed), _SHAPE, spacing, position_mm=index)
        x_mm = np.asarray(section.x, np.float64)
        top = _top_of_cut(self.bone, np.concatenate(self.passes)[index], x_mm)
        top[(top < 1) | (top > section.depth)] = np.inf
        met = np.isfinite(top)
        outline = np.interp(x_mm, x_mm[met], top[met]) if met.any() else x_mm * 0 + 2 * _COVER_MM
        tissue = soft_tissue(section, outline)
        noise = np.random.default_rng([self.seed, index])
        return Simulation(*image(section, tissue, _pieces(top, x_mm), LINEAR, noise), spacing)

    def frames(self, threads: int | None = 1) -> Iterator[Simulation]:
        return ordered_map(self.__getitem__, range(len(self)), as_threads(threads))


def _pass(points: Doubles, axes: Doubles, frames: int, random: np.random.Generator) -> Doubles:
    """The probe's poses from end to end of a bone. `axes` are across, down and onwards."""
    across, down, along = axes @ points.T
    stops = np.linspace(along.min(), along.max(), frames + 2)[1:-1]
    step_mm = np.ptp(along) / (frames + 1)
    middles, tops = [], []
    for stop in stops:
        apart = np.abs(along - stop)
        near = apart <= apart.min() + _HAND_MM
        middles.append((across[near].min() + across[near].max()) / 2)
        tops.append(down[near].min())
    x, y = gaussian_filter1d(np.array([middles, tops]), _HAND_MM / step_mm, mode="nearest")
    angles = _WOBBLE_DEG * np.sin(
        stops[:, None] / random.uniform(8, 20, 3) + random.uniform(0, 7, 3)
    )
    turns = Rotation.from_matrix(axes.T) * Rotation.from_rotvec(angles, degrees=True)
    face = np.column_stack([x, y - _COVER_MM, stops]) @ axes
    return _rigid(turns, face - turns.apply([_SHAPE[1] * _SPACING_MM / 2, 0, 0]))


def tracked_sweep(
    bone: Mesh,
    seed: int = 0,
    *,
    frames: int | None = None,
    beam: ArrayLike | None = None,
    tilts_deg: Sequence[float] = (-30, 30),
    tracker: Tracker = _USUAL_TRACKER,
) -> TrackedSweep:
    """Plan a sweep from end to end of a bone and back. A frame is 51 mm wide and deep.

    Parameters
    ----------
    seed
        Chooses the soft tissue, the hand's wobble, the tracker's noise and the patient's pose.
    frames
        In all passes together. By default they lie 1.5 mm apart.
    beam
        The direction in the CT in which the probe looks. By default the seed chooses one across
        the bone's length.
    tilts_deg
        For each pass, how far the probe is turned from `beam` around the bone's length.
    """
    _core.check_bone(bone._native)
    if not len(tilts_deg) or (frames is not None and frames < 1):
        raise ValueError(f"a sweep needs a pass and a frame, got {tilts_deg=} and {frames=}")
    random = np.random.default_rng(seed)
    points = bone.surface_samples(4000)[0]
    spread = np.cov(points.T)
    down = np.cross(np.linalg.eigh(spread)[1][:, -1], random.standard_normal(3))
    if beam is not None:
        down = np.asarray(beam, np.float64)
        if down.shape != (3,) or not 0 < np.linalg.norm(down) < np.inf:
            raise ValueError(f"beam must be a direction (x, y, z), got {beam!r}")
    down = down / np.linalg.norm(down)
    flatten = np.eye(3) - np.outer(down, down)
    onwards = np.linalg.eigh(flatten @ spread @ flatten)[1][:, -1]
    if frames is None:
        frames = round(np.ptp(points @ onwards) / 1.5) * len(tilts_deg)

    passes = []
    for number, tilt in enumerate(tilts_deg):
        tilted = Rotation.from_rotvec(tilt * onwards, degrees=True).apply(down)
        if count := len(range(number, frames, len(tilts_deg))):
            axes = np.array([np.cross(tilted, onwards), tilted, onwards])
            passes.append(_pass(points, axes, count, random)[:: (-1) ** number])
    patient = _rigid(Rotation.from_quat(random.standard_normal(4)), random.uniform(-300, 300, 3))
    return TrackedSweep(bone, seed, tuple(passes), patient, np.empty(0)).tracked_by(tracker)
