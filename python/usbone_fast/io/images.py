"""Image files, decoded by Pillow."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, ImageSequence, UnidentifiedImageError

from .. import _core
from .._arguments import Frame

IMAGE_SUFFIXES = frozenset(
    {".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "TIFF", "WEBP")


def natural_key(path: Path) -> list[str | int]:
    """Sorts frame_2 before frame_10."""
    parts = re.split(r"([0-9]+)", path.as_posix().casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)]


def find_images(folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES) -> list[Path]:
    """The images in a folder and its subfolders, in natural order. Hidden files are left out."""
    found = (
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in suffixes
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and not path.is_dir()
    )
    return sorted(found, key=natural_key)


def _pixels(image: Image.Image) -> Frame:
    if max(image.size) > _core.MAX_SIDE:
        raise ValueError(
            f"it has {image.height} x {image.width} pixels; the limit is {_core.MAX_SIDE} a side"
        )
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode == "1":
        image = image.convert("L")
    elif image.mode not in ("L", "RGB", "RGBA", "F") and not image.mode.startswith("I"):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return np.asarray(image)


def read_frames(path: Path) -> Iterator[Frame]:
    """Each frame of an image file, as a viewer shows it. Raises ValueError if it is unreadable."""
    try:
        with Image.open(path, formats=_FORMATS) as image:
            for page in ImageSequence.Iterator(image):
                yield _pixels(page)
    except UnidentifiedImageError as error:
        raise ValueError(f"cannot read {path}: it is not an image in a known format") from error
    # Pillow's decoders report damage with many exception types.
    except Exception as error:
        cause = getattr(error, "strerror", None) or error
        raise ValueError(f"cannot read {path}: {cause}") from error


def read_image(path: Path) -> Frame:
    """The one frame of an image file."""
    frames = read_frames(path)
    first = next(frames)
    if next(frames, None) is not None:
        raise ValueError(f"{path} holds several frames, where one is expected")
    return first
