"""The chain of transforms from a source's pixels, and the scale that it carries."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .transforms import (
    Link,
    Matrices,
    Transforms,
    names,
    pixel_sizes,
    product,
    route,
    routes,
    steps,
)

#: What PLUS's EditSequenceFile records when it crops. The stored pixels are in CroppedImage.
CROP = ("Image", "CroppedImage")
_ROUNDING = 0.005  # Of the scale of a rigid transform that was written with few digits.
_DOUBT = 0.02  # Two calibrations whose scales differ by more give none.
_SAME_PLACE_MM = 0.5
_TEST_PIXELS = np.array([[0, 0, 0, 1], [500, 0, 0, 1], [0, 500, 0, 1]]).T


def _is_in_pixels(frame: str) -> bool:
    return re.search("Image|Pixel", frame) is not None


@lru_cache(256)
def is_on_probe(frame: str) -> bool:
    """Whether a coordinate frame moves with the probe, by the names that PLUS's devices use."""
    return re.search("Image|Pixel|Probe|Transd|Ultrasound$|^US$", frame) is not None


def is_calibration(link: Link) -> bool:
    return is_on_probe(link[0]) and is_on_probe(link[1])


def is_unit(sizes: NDArray[np.float64]) -> NDArray[np.bool_]:
    """A scale of 1 is that of a rigid transform, and what writers put when they know none."""
    return np.asarray((np.abs(sizes - 1) < _ROUNDING).all(axis=-1))


def _has_scale(matrices: Matrices) -> bool:
    return bool((np.abs(pixel_sizes(matrices) - 1) >= _ROUNDING).any())


def pixel_frame(links: Collection[Link]) -> str:
    return CROP[1] if CROP in links else CROP[0]


class Chain(NamedTuple):
    links: list[Link]
    steps: list[Matrices]

    @classmethod
    def along(cls, transforms: Transforms, links: list[Link]) -> "Chain":
        """From the stored pixels, with a crop applied once."""
        found = steps(transforms, pixel_frame(transforms), links)
        if len(links) > 1 and links[0] == CROP and _repeats_crop(found[0], found[1], links[1]):
            return cls(links[1:], found[1:])
        return cls(links, found)

    @property
    def matrices(self) -> Matrices:
        return product(self.steps)

    @property
    def calibration(self) -> "Chain":
        """As far as the last link that scales. The rest is rigid, and may be lost without harm."""
        end = len(self.steps)
        while end and not _has_scale(self.steps[end - 1]):
            end -= 1
        return Chain(self.links[:end], self.steps[:end])

    @property
    def text(self) -> str:
        return f"the {names(self.links)} transform{'s' * (len(self.links) > 1)}"


def _repeats_crop(uncrop: Matrices, step: Matrices, link: Link) -> bool:
    """Whether the next link allows for the same crop, as in Image to ImageFull to Probe."""
    if not np.allclose(step[..., :3, :3], np.eye(3)):
        return False
    if not (np.abs(uncrop[..., :2, 3] - step[..., :2, 3]) > 0.5).any():
        return True
    if all("Image" in frame for frame in link) and step[..., :2, 3].any():
        raise ValueError(
            f"it records a crop, and {names([link])} in the configuration allows for another; "
            "give a calibration of the uncropped image"
        )
    return False


def default_space(transforms: Transforms, tracked: Transforms) -> str:
    """The patient's reference marker if there is one, and otherwise the tracker."""
    frames = {frame for link in transforms for frame in link}
    for name in ("Reference", "Tracker"):
        if name in frames:
            return name
    ends = {end for _, end in tracked if not is_on_probe(end)} - {start for start, _ in tracked}
    return ends.pop() if len(ends) == 1 else "Tracker"


def find_calibration(transforms: Transforms) -> Chain | None:
    """The chain that gives the scale where none leads to a space, if there is no doubt of it."""
    reached = routes(transforms, pixel_frame(transforms))
    found = {
        frame: calibration
        for frame, links in reached.items()
        if not _is_in_pixels(frame)
        and (calibration := Chain.along(transforms, links).calibration).links
    }
    if "Probe" in found or not found:
        return found.get("Probe")
    nearest, *others = found.values()
    sizes = pixel_sizes(nearest.matrices)
    doubt = any(
        (np.abs(pixel_sizes(other.matrices) / sizes - 1) > _DOUBT).any() for other in others
    )
    return None if doubt else nearest


def rival(transforms: Transforms, chain: Chain, space: str) -> tuple[Chain, float] | None:
    """A second chain to `space` that puts the pixels elsewhere, and by how many millimetres."""
    for left_out in chain.links if len(transforms) > len(chain.links) else ():
        rest = [link for link in transforms if link != left_out]
        if links := route(rest, pixel_frame(transforms), space):
            other = Chain.along(transforms, links)
            gaps = np.linalg.norm((other.matrices - chain.matrices) @ _TEST_PIXELS, axis=-2)
            if (gaps > _SAME_PLACE_MM).any():
                return other, float(np.nanmax(gaps))
    return None
