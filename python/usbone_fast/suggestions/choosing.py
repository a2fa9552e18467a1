"""Which of many frames to label."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .._arguments import Frame
from ..surface import Surface

_THUMBNAIL = (16, 16)


class Candidate(NamedTuple):
    """What the choice needs to know of a frame."""

    clip: Hashable
    thumbnail: NDArray[np.uint8]  #: Of its field.
    doubt: float  #: 0 if the model is sure of every scanline, and 1 if each is a toss-up.

    @classmethod
    def of(cls, clip: Hashable, grey: Frame, surface: Surface) -> "Candidate":
        grid = surface.grid
        box = (grid.left, grid.top, grid.left + grid.width, grid.top + grid.height)
        thumbnail = Image.fromarray(grey).resize(_THUMBNAIL, Image.Resampling.BOX, box)
        peaks = surface.grid_probability.max(axis=0)
        return cls(clip, np.asarray(thumbnail).ravel(), float(np.mean(4 * peaks * (1 - peaks))))


def choose(candidates: Sequence[Candidate], count: int) -> list[int]:
    """The indices of up to `count` frames, in order.

    Clips take turns. Each pick is the frame that is least like those already picked, with more
    weight on the frames that the model doubts.
    """
    from scipy.stats import rankdata

    numbers: dict[Hashable, int] = {}
    clips = np.array([numbers.setdefault(each.clip, len(numbers)) for each in candidates])
    thumbnails = np.array([each.thumbnail for each in candidates], np.float32)
    weights = 0.5 + rankdata([each.doubt for each in candidates]) / len(candidates)
    distances, turns = np.full(len(candidates), np.inf), np.zeros(len(numbers), int)
    chosen: list[int] = []
    while len(chosen) < count and (left := distances > 0).any():
        left &= turns[clips] == turns[clips[left]].min()
        worth = weights * (distances if chosen else 1)
        chosen.append(best := int(np.where(left, worth, -1).argmax()))
        turns[clips[best]] += 1
        distances = np.minimum(distances, np.linalg.norm(thumbnails - thumbnails[best], axis=1))
    return sorted(chosen)
