"""Which of many frames to label.

They are spread evenly. Frames that the model doubts, and that are unlike each other, teach it no
more than random ones do: see experiments/suggestions.py.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple, TypeVar

from PIL import Image

from .._arguments import Frame
from ..geometry import Grid

T = TypeVar("T")

_THUMBNAIL = (16, 16)


class Candidate(NamedTuple):
    """What the choice needs to know of a frame."""

    clip: Hashable
    thumbnail: bytes  #: Of its field, so that a frozen picture is known under a running clock.

    @classmethod
    def of(cls, clip: Hashable, grey: Frame, grid: Grid) -> "Candidate":
        box = (grid.left, grid.top, grid.left + grid.width, grid.top + grid.height)
        thumbnail = Image.fromarray(grey).resize(_THUMBNAIL, Image.Resampling.BOX, box)
        return cls(clip, thumbnail.tobytes())


def _evenly(items: Sequence[T], count: int) -> list[T]:
    """The middle one of each of `count` equal stretches, or all if there are no more."""
    count = min(count, len(items))
    return [items[(2 * stretch + 1) * len(items) // (2 * count)] for stretch in range(count)]


def choose(candidates: Sequence[Candidate], count: int) -> list[int]:
    """The indices of up to `count` different frames, in order. Each clip has an equal share."""
    clips: dict[Hashable, list[int]] = defaultdict(list)
    for index in {each.thumbnail: i for i, each in enumerate(candidates)}.values():
        clips[candidates[index].clip].append(index)
    shares = Counter[Hashable]()
    while shares.total() < min(count, sum(map(len, clips.values()))):
        unspent = [clip for clip, frames in clips.items() if shares[clip] < len(frames)]
        shares.update(_evenly(unspent, count - shares.total()))
    return sorted(index for clip, share in shares.items() for index in _evenly(clips[clip], share))
