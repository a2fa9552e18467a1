"""Image files, decoded by Pillow."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from .._arguments import Frame
from .folders import find_files
from .recording import Frames, check_sides, failure

IMAGE_SUFFIXES = frozenset(
    {".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".pnm", ".ppm"}
    | {".tif", ".tiff", ".webp"}
)
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "TIFF", "WEBP")
_TAG = ExifTags.Base
_REDUCED_OR_MASK = 0b101  # Of a TIFF page's NewSubfileType.
_WHITE_IS_ZERO = 0


def find_images(folder: Path, suffixes: Collection[str] | None = IMAGE_SUFFIXES) -> list[Path]:
    """The files in a folder and its subfolders, in natural order, but for hidden ones."""
    found = find_files(folder, with_results=True)
    return [path for path in found if suffixes is None or path.suffix.lower() in suffixes]


def _is_deep(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def _pixels(image: Image.Image) -> Frame:
    """As a viewer shows it."""
    check_sides(image.height, image.width)
    tags = getattr(image, "tag_v2", {})
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode == "1":
        image = image.convert("L")
    elif image.mode not in ("L", "RGB", "RGBA") and not _is_deep(image):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    pixels = np.asarray(image)
    # Pillow inverts such a TIFF only up to 8 bits.
    if image.mode.startswith("I;16") and tags.get(_TAG.PhotometricInterpretation) == _WHITE_IS_ZERO:
        return np.asarray(2 ** tags[_TAG.BitsPerSample][0] - 1 - pixels)
    return pixels


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """With only the decoders of the formats that are documented."""
    # Given a path, Pillow maps a turned TIFF into memory with its sides swapped.
    with path.open("rb") as file:
        try:
            image = Image.open(file, formats=_FORMATS)
        except UnidentifiedImageError as error:
            raise ValueError("it is not an image or a recording in a known format") from error
        with image:
            yield image


def _pages(image: Image.Image) -> list[int]:
    """Those that are frames, and not thumbnails."""
    pages = range(1 if image.format == "MPO" else getattr(image, "n_frames", 1))
    if image.format != "TIFF" or len(pages) == 1:
        return list(pages)
    widths = {}
    for page in pages:
        image.seek(page)
        if not getattr(image, "tag_v2", {}).get(_TAG.NewSubfileType, 0) & _REDUCED_OR_MASK:
            widths[page] = image.width
    widest = max(widths.values(), default=0)  # Not every writer flags its thumbnail.
    return [page for page, width in widths.items() if 2 * width > widest] or list(pages)


def open_frames(path: Path) -> Frames:
    """The pages of an image file."""
    with open_image(path) as image:
        check_sides(image.height, image.width)
        pages = _pages(image)
        image.seek(pages[0])
        is_deep = _is_deep(image)

    def stream(start: int) -> Iterator[Frame]:
        with open_image(path) as image:
            for page in pages[start:]:
                image.seek(page)
                yield _pixels(image)

    return Frames(path, len(pages), stream, is_deep=is_deep, can_seek=False)


def open_folder(folder: Path, paths: list[Path]) -> Frames:
    """An image file for each frame."""
    if not paths:
        raise ValueError("it holds no images")
    try:
        is_deep = open_frames(paths[0]).is_deep
    except (OSError, ValueError):  # Reading it will say why.
        is_deep = True
    return Frames(folder, len(paths), lambda start: map(read_image, paths[start:]), is_deep=is_deep)


def read_image(path: Path) -> Frame:
    """The one frame of an image file, in colour if it has any, or ValueError."""
    try:
        with open_image(path) as image:
            page, *more = _pages(image)
            if more:
                raise ValueError("it holds several frames, where one is expected")
            image.seek(page)
            return _pixels(image)
    # Pillow's decoders report damage with many exception types.
    except Exception as error:
        raise failure(path, error) from error
