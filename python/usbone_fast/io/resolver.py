"""One answer to "where is this pixel?", for files and live streams alike.

Where a frame has a pose, its spacing is that pose's. Otherwise the spacing is the user's, or else
the calibration's, or else the one that the source states. Nothing is guessed.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._arguments import Pair
from .chains import CROP, Chain, default_space, find_calibration, is_unit, pixel_frame, rival
from .placement import UNNAMED_SPACE, Choices, Stated, known_pair
from .transforms import Matrices, Transforms, names, pixel_sizes, route

#: Gives the spacing of a field of this depth in millimetres, in pixels of this aspect.
Measure: TypeAlias = Callable[[float, float], Pair]

# Shares by which two scales differ.
_SAME = 0.005
_WORTH_A_NOTE = 0.02
_CONTRADICTION = 0.1
_ROUNDING = 2e-4
#: A converter may state a picture file's usual resolution as its spacing.
_DOTS_PER_INCH = (72, 96, 300)


@dataclass
class Resolved:
    """As the fields of a `Recording`."""

    spacing: Pair | None = None
    spacings: NDArray[np.float64] | None = None
    spacing_source: str | None = None
    no_scale: str | None = None
    poses: Matrices | None = None
    space: str | None = None
    pose_source: str | None = None
    notes: list[str] = field(default_factory=list)


class _Scale(NamedTuple):
    sizes: NDArray[np.float64]  #: (row_mm, column_mm), for all frames or for each; NaN if unknown.
    source: str

    def gaps(self, other: "_Scale") -> NDArray[np.float64]:
        """For each frame, the share by which two scales differ; 0 where one is unknown."""
        return np.asarray(np.fmax(np.abs(self.sizes / other.sizes - 1), 0).max(axis=-1))

    def text(self, frame: int) -> str:
        rows = self.sizes.reshape(-1, 2)
        row_mm, column_mm = rows[frame % len(rows)]
        return f"{row_mm:.4g} x {column_mm:.4g} mm per pixel, from {self.source}"


class _Poses(NamedTuple):
    matrices: Matrices
    source: str
    scale: _Scale | None  #: Also of frames whose pose is lost, if their calibration is not.


def _scale(sizes: NDArray[np.float64], source: str) -> _Scale | None:
    """Without the sizes that are placeholders."""
    is_known = (np.isfinite(sizes) & (sizes > 0)).all(axis=-1) & ~is_unit(sizes)
    if is_known.all():
        return _Scale(sizes, source)
    return _Scale(np.where(is_known[..., None], sizes, np.nan), source) if is_known.any() else None


def _chain_scale(calibration: Chain) -> _Scale | None:
    return _scale(pixel_sizes(calibration.matrices), calibration.text)


def _header_scale(stated: Stated) -> _Scale | None:
    if stated.spacing is None:
        return None
    sizes = np.asarray(stated.spacing, float)
    if any((np.abs(sizes * dots / 25.4 - 1) < _ROUNDING).all() for dots in _DOTS_PER_INCH):
        return None
    return _scale(sizes, stated.spacing_source or "its header")


def _own_scale(stated: Stated, transforms: Transforms) -> _Scale | None:
    """What the source gives without a pose."""
    calibration = find_calibration(transforms)
    return (_chain_scale(calibration) if calibration else None) or _header_scale(stated)


def _given_scale(stated: Stated, choices: Choices, measure: Measure) -> _Scale | None:
    if choices.depth is None and choices.spacing is None:
        return None
    aspect = stated.aspect or 1
    if header := _header_scale(stated):
        aspect = float(np.nanmean(header.sizes[..., 0] / header.sizes[..., 1]))
    if choices.depth is not None:
        return _Scale(np.array(measure(choices.depth, aspect)), "the given depth")
    if choices.spacing and choices.is_one_number and abs(aspect - 1) > _WORTH_A_NOTE:
        step = choices.spacing[0]
        raise ValueError(
            f"its pixels are not square, but {aspect:.4g} times as high as wide: give rows and "
            f"columns, as --spacing {step:.4g},{step / aspect:.4g} "
            f"or {step * aspect:.4g},{step:.4g}"
        )
    return _Scale(np.array(choices.spacing), "the given spacing")


def _compare(used: _Scale, other: _Scale | None, notes: list[str], *, is_pose: bool) -> None:
    if other is None or (gaps := used.gaps(other)).max() <= _WORTH_A_NOTE:
        return
    worst = int(gaps.argmax())
    if is_pose and gaps.max() > _CONTRADICTION:
        raise ValueError(
            f"its poses have {used.text(worst)}, against {other.text(worst)}; "
            "they must take (column, row, 0, 1) to millimetres"
        )
    notes.append(f"{used.source[0].upper()}{used.source[1:]} replaces {other.text(worst)}.")


def _find_chain(
    transforms: Transforms, stated: Stated, choices: Choices, space: str, notes: list[str]
) -> Chain | None:
    """The chain to `space`, if it is tracked."""
    moving = stated.tracked.keys() - {CROP}
    links = route(transforms, pixel_frame(transforms), space)
    if links is None or moving.isdisjoint(links):
        lack = f"no chain of tracked transforms leads from Image to {space}"
        lack += f"; there are {names(transforms)}"
        if stated.takes_config and (choices.reference or (choices.config and moving)):
            config = "" if choices.config else "give its PLUS configuration, or "
            raise ValueError(f"{lack}: {config}choose a frame in reach with --reference")
        if moving:
            notes.append(f"It has no poses: {lack}. Give its PLUS configuration.")
        return None
    chain = Chain.along(transforms, links)
    if found := rival(transforms, chain, space):
        other, gap_mm = found
        doubt = f"{chain.text} and {other.text} put its pixels up to {gap_mm:.3g} mm apart"
        if (set(chain.links) ^ set(other.links)) - stated.tracked.keys():
            raise ValueError(f"{doubt}; leave out the configuration, or its calibration")
        notes.append(f"The first is used, but {doubt}.")
    for link in filter(moving.__contains__, links):
        if invalid := int(np.isnan(transforms[link][:, 0, 0]).sum()):
            notes.append(f"{names([link])} is invalid in {invalid} of {stated.count} frames.")
    return chain


def _no_scale(stated: Stated, choices: Choices, uncalibrated: str | None) -> str:
    if uncalibrated:
        return (
            f"the scale of {uncalibrated} is 1, which is no calibration; a pose must take "
            "(column, row, 0, 1) to millimetres, so give a calibrated one, or else --spacing"
        )
    if stated.tracked.keys() - {CROP} and stated.takes_config and choices.config is None:
        return (
            "it is tracked, so give its PLUS configuration with --config; "
            "without one, --spacing gives points in 2D only"
        )
    advice = "give --spacing, in mm per pixel, or --depth, the field's depth in mm"
    return f"{stated.distrust}, so {advice}" if stated.distrust else advice


def _set_scale(resolved: Resolved, scale: _Scale, count: int) -> None:
    sizes = scale.sizes.reshape(-1, 2)
    if len(sizes) > 1:
        known = np.sort(sizes[~np.isnan(sizes[:, 0])], axis=0)
        if (known[-1] / known[0] - 1).max() <= _SAME:
            sizes = known[None, len(known) // 2]
    if len(sizes) == 1:
        resolved.spacing = known_pair(sizes[0])
    else:
        resolved.notes.append("Its scale varies from frame to frame, and each is given its own.")
    resolved.spacings = sizes if len(sizes) == count else sizes.repeat(count, axis=0)
    resolved.spacing_source = scale.source


def _poses_of(chain: Chain, stated: Stated) -> _Poses:
    """If the chain holds no scale but the header does, the chain starts from millimetres."""
    matrices, scale = chain.matrices, _chain_scale(chain.calibration)
    header = _header_scale(stated)
    if stated.pixel_to_image is not None and not (scale and header):
        matrices, scale = matrices @ stated.pixel_to_image, scale or header
    return _Poses(matrices, chain.text, scale)


def resolve(
    stated: Stated, choices: Choices, measure: Measure, table: Matrices | None = None
) -> Resolved:
    """Each frame's spacing and pose. Poses from the user's `table` replace the source's.

    Raises ValueError if the source and the choices contradict each other.
    """
    resolved, poses, uncalibrated = Resolved(), None, None
    fixed = choices.config.transforms if choices.config and stated.takes_config else {}
    transforms = fixed | stated.tracked
    given = _given_scale(stated, choices, measure)
    if table is not None:
        space = choices.reference or UNNAMED_SPACE
        poses = _Poses(table, "the poses", _scale(pixel_sizes(table), "the poses"))
    else:
        space = choices.reference or stated.space or default_space(transforms, stated.tracked)
        if chain := _find_chain(transforms, stated, choices, space, resolved.notes):
            poses = _poses_of(chain, stated)
    own = _header_scale(stated) if poses and table is None else _own_scale(stated, transforms)

    if poses and (is_rigid := is_unit(pixel_sizes(poses.matrices))).any():
        if poses.scale:  # Among calibrated poses, the identity stands for a lost one.
            poses = poses._replace(
                matrices=np.where(is_rigid[:, None, None], np.nan, poses.matrices)
            )
        elif (given and is_unit(given.sizes)) or (table is not None and (given or own)):
            poses = poses._replace(scale=_Scale(np.ones(2), poses.source))  # Compared below.
        else:
            resolved.notes.append(f"It has no poses: the scale of {poses.source} is 1.")
            uncalibrated = poses.source
            poses = None
    if poses:
        resolved.poses, resolved.space, resolved.pose_source = poses.matrices, space, poses.source

    scale = given or own
    if poses and poses.scale:
        _compare(poses.scale, scale, resolved.notes, is_pose=True)
        scale = poses.scale
    elif given:
        _compare(given, own, resolved.notes, is_pose=False)
    if scale:
        _set_scale(resolved, scale, stated.count)
    else:
        resolved.no_scale = _no_scale(stated, choices, uncalibrated)
    return resolved
