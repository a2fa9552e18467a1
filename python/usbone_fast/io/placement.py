"""What a source states about scale and pose, what the user chooses, and the answer for a frame."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._arguments import Pair, SpacingLike, as_spacing
from .transforms import INVALID, Config, Matrices, Transforms

#: The space of an untracked frame: millimetres in its own plane.
IMAGE_PLANE = "Image"
#: The space of poses whose source does not name it.
UNNAMED_SPACE = "World"
_DEPTHS_MM = (10, 500)


@dataclass
class Stated:
    """What a file or a message says. Readers only collect it; `resolver.resolve` judges it."""

    count: int  #: Of frames.
    #: (count, 4, 4) for each link, with NaN where its status is not OK.
    tracked: Transforms = field(default_factory=dict)
    #: (row_mm, column_mm), for all frames or for each.
    spacing: Pair | NDArray[np.float64] | None = None
    spacing_source: str | None = None
    distrust: str | None = None  #: Why a scale that the source gives is not in `spacing`.
    aspect: float | None = None  #: A pixel's height over its width, where no spacing says it.
    #: From pixels to "Image", for a source whose transforms may start from millimetres.
    pixel_to_image: Matrices | None = None
    space: str | None = None  #: Of its poses, unless the user chooses another.
    takes_config: bool = False  #: Whether its pixels are the "Image" of a PLUS configuration.


class Choices:
    """The user's options, checked."""

    def __init__(
        self,
        *,
        spacing: SpacingLike | None = None,
        depth: float | None = None,
        config: Config | None = None,
        reference: str | None = None,
    ) -> None:
        self.spacing = None if spacing is None else as_spacing(spacing)
        if self.spacing is not None:
            _core.check_spacing(self.spacing)
        #: One number leaves open which side of a pixel it is; two do not.
        self.is_one_number = spacing is not None and np.ndim(spacing) == 0
        if depth is not None and not _DEPTHS_MM[0] <= depth <= _DEPTHS_MM[1]:
            raise ValueError(
                f"depth must be {_DEPTHS_MM[0]} to {_DEPTHS_MM[1]} mm, got {depth}; "
                "a screen usually states it in centimetres"
            )
        if depth is not None and spacing is not None:
            raise ValueError("give either a spacing or a depth, and not both")
        self.depth, self.config, self.reference = depth, config, reference


class Placement(NamedTuple):
    """Where the pixels of one frame are."""

    spacing: Pair | None  #: (row_mm, column_mm).
    #: From (column, row, 0, 1) to millimetres in `space`; NaN if the pose is invalid.
    matrix: Matrices
    space: str  #: "Image", the frame's own plane, if the source is not tracked.
    spacing_source: str | None
    pose_source: str | None
    reason: str | None  #: Why `spacing` is None or `matrix` is NaN.

    @classmethod
    def of(
        cls,
        spacing: Pair | None,
        pose: Matrices | None,
        *,
        space: str | None,
        spacing_source: str | None,
        pose_source: str | None,
        reason: str | None,
    ) -> "Placement":
        """With `pose` None for a source that is not tracked."""
        if spacing is None:
            matrix, reason = INVALID, reason or "its scale is unknown, as its pose is invalid"
        elif pose is None:
            matrix, reason = np.diag([spacing[1], spacing[0], 1, 1]), None
        else:
            matrix = pose
            reason = (reason or "its pose is invalid") if np.isnan(pose[0, 0]) else None
        return cls(spacing, matrix, space or IMAGE_PLANE, spacing_source, pose_source, reason)

    @property
    def is_tracked(self) -> bool:
        """Whether it should have a pose."""
        return self.space != IMAGE_PLANE

    @property
    def is_posed(self) -> bool:
        """Whether it has a valid one."""
        return self.is_tracked and self.reason is None


def known_pair(sizes: NDArray[np.float64]) -> Pair | None:
    row_mm, column_mm = sizes.tolist()
    return None if math.isnan(row_mm) else (row_mm, column_mm)
