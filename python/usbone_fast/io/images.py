"""Image files, decoded by Pillow."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from .._arguments import Frame
from .recording import Frames, check_sides, failure

IMAGE_SUFFIXES = frozenset(
    {".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "TIFF", "WEBP")


def natural_key(path: Path) -> list[str | int]:
    """Sorts frame_2 before frame_10."""
    parts = re.split(r"([0-9]+)", path.as_posix().casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)]


def find_images(folder: Path, suffixes: Collection[str] | None = IMAGE_SUFFIXES) -> list[Path]:
    """The files in a folder and its subfolders, in natural order, but for hidden ones."""
    found = (
        path
        for path in sorted(folder.rglob("*"))
        if (suffixes is None or path.suffix.lower() in suffixes)
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and not path.is_dir()
    )
    return sorted(found, key=natural_key)


def _pixels(image: Image.Image) -> Frame:
    """As a viewer shows it."""
    check_sides(image.height, image.width)
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode == "1":
        image = image.convert("L")
    elif image.mode not in ("L", "RGB", "RGBA", "F") and not image.mode.startswith("I"):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return np.asarray(image)


def _open(path: Path) -> Image.Image:
    try:
        return Image.open(path, formats=_FORMATS)
    except UnidentifiedImageError as error:
        raise ValueError("it is not an image or a recording in a known format") from error


def open_frames(path: Path) -> Frames:
    """The pages of an image file."""
    with _open(path) as image:
        check_sides(image.height, image.width)
        count: int = getattr(image, "n_frames", 1)

    def stream(start: int) -> Iterator[Frame]:
        with _open(path) as image:
            for page in range(start, count):
                image.seek(page)
                yield _pixels(image)

    return Frames(path, count, stream)


def read_image(path: Path) -> Frame:
    """The one frame of an image file, in colour if it has any, or ValueError."""
    try:
        with _open(path) as image:
            if getattr(image, "n_frames", 1) > 1:
                raise ValueError("it holds several frames, where one is expected")
            return _pixels(image)
    # Pillow's decoders report damage with many exception types.
    except Exception as error:
        raise failure(path, error) from error
