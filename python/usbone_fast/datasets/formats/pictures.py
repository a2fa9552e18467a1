"""Masks as image files or NumPy arrays, with a page for each frame of a clip."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, ImageSequence

from ...io.images import open_image
from ...io.recording import check_sides
from ..marks import Drawings
from ..masks import split_classes
from ..scans import Scan


def _values(page: Image.Image) -> NDArray[Any]:
    """Unlike a scan's pixels, a mask's keep their alpha channel and are never rescaled."""
    check_sides(page.height, page.width)
    page = ImageOps.exif_transpose(page)
    if page.has_transparency_data and not page.mode.startswith("I"):
        return np.asarray(page.convert("RGBA"))
    if page.mode in ("L", "F") or page.mode.startswith("I"):
        return np.asarray(page)
    return np.asarray(page.convert("L" if page.mode == "1" else "RGB"))


def _stack(pages: Iterable[NDArray[Any]], count: int, scan: Scan) -> Drawings:
    if count == 1:
        return {None: split_classes(next(iter(pages)))}
    if count != scan.count:
        raise ValueError(f"it has {count} frames, but {scan.name} has {scan.count}")
    drawings = enumerate(map(split_classes, pages))
    return {frame: replace(each, checked=bool(each.marks)) for frame, each in drawings}


def read(path: Path, scan: Scan) -> Drawings:
    if path.suffix.lower() == ".npy":
        array = np.load(path, mmap_mode="r")
        is_one = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))
        return _stack(array[None] if is_one else array, 1 if is_one else len(array), scan)
    with open_image(path) as image:
        count = getattr(image, "n_frames", 1)
        return _stack(map(_values, ImageSequence.Iterator(image)), count, scan)
