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
from .placement import Choices, Stated, known_pair
from .transforms import Matrices, Transforms, names, pixel_sizes, route

#: Gives the spacing of a field of this depth in millimetres, in pixels of this aspect.
Measure: TypeAlias = Callable[[float, float], Pair]

# Shares by which two scales differ.
_SAME = 0.005
_WORTH_A_NOTE = 0.02
_CONTRADICTION = 0.1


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
        return np.asarray(np.nan_to_num(np.abs(self.sizes / other.sizes - 1)).max(axis=-1))

    def text(self, frame: int) -> str:
        rows = self.sizes.reshape(-1, 2)
        row_mm, column_mm = rows[frame % len(rows)]
        return f"{row_mm:.4g} x {column_mm:.4g} mm per pixel, from {self.source}"


def _scale_of(matrices: Matrices, source: str) -> _Scale | None:
    sizes = pixel_sizes(matrices)
    sizes = np.where(is_unit(sizes)[..., None], np.nan, sizes)
    return None if np.isnan(sizes).all() else _Scale(sizes, source)


def _header_scale(stated: Stated) -> _Scale | None:
    if stated.spacing is None:
        return None
    sizes = np.asarray(stated.spacing, float)
    is_known = (np.isfinite(sizes) & (sizes > 0)).all(axis=-1) & ~is_unit(sizes)
    sizes = np.where(is_known[..., None], sizes, np.nan)
    return _Scale(sizes, stated.spacing_source or "its header") if is_known.any() else None


def _own_scale(stated: Stated, transforms: Transforms) -> _Scale | None:
    """What the source gives without a pose."""
    if calibration := find_calibration(transforms):
        return _scale_of(calibration.matrices, calibration.text)
    return _header_scale(stated)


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
            raise ValueError(lack)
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
    known = np.sort(sizes[~np.isnan(sizes[:, 0])], axis=0)
    resolved.spacing_source = scale.source
    if (known[-1] / known[0] - 1).max() <= _SAME:
        sizes = known[len(known) // 2]
        resolved.spacing = known_pair(sizes)
    else:
        resolved.notes.append("Its scale varies from frame to frame, and each is given its own.")
    resolved.spacings = np.broadcast_to(sizes, (count, 2))


def resolve(
    stated: Stated, choices: Choices, measure: Measure, poses: Matrices | None = None
) -> Resolved:
    """Each frame's spacing and pose. `poses`, from the user, replace the source's.

    Raises ValueError if the source and the choices contradict each other.
    """
    resolved = Resolved()
    fixed = choices.config.transforms if choices.config and stated.takes_config else {}
    transforms = fixed | stated.tracked
    given = _given_scale(stated, choices, measure)
    is_given = poses is not None
    own = posed = uncalibrated = None

    if poses is not None:
        space, source = choices.reference or "World", "the poses"
        own, posed = _own_scale(stated, transforms), _scale_of(poses, source)
    else:
        space = choices.reference or stated.space or default_space(transforms, stated.tracked)
        if chain := _find_chain(transforms, stated, choices, space, resolved.notes):
            poses, source, calibration = chain.matrices, chain.text, chain.calibration
            own, posed = _header_scale(stated), _scale_of(calibration.matrices, calibration.text)
            if stated.pixel_to_image is not None and not (own and posed):
                poses, posed = poses @ stated.pixel_to_image, posed or own
        else:
            own = _own_scale(stated, transforms)

    if poses is not None:
        unscaled = is_unit(pixel_sizes(poses))
        if posed is None and unscaled.any():
            if (given or own) and (is_given or (given and is_unit(given.sizes))):
                posed = _Scale(np.ones(2), source)  # It stands only if the other scale is 1 too.
            else:
                poses, uncalibrated = None, source
                resolved.notes.append(f"It has no poses: the scale of {source} is 1.")
        elif unscaled.any():  # The identity stands for a lost pose.
            poses = np.where(unscaled[:, None, None], np.nan, poses)
    if poses is not None:
        resolved.poses, resolved.space, resolved.pose_source = poses, space, source

    if posed:
        _compare(posed, given or own, resolved.notes, is_pose=True)
    elif given:
        _compare(given, own, resolved.notes, is_pose=False)
    if scale := posed or given or own:
        _set_scale(resolved, scale, stated.count)
    else:
        resolved.no_scale = _no_scale(stated, choices, uncalibrated)
    return resolved
