"""The file that a label was drawn on: one picture, or a clip whose frames are read on demand."""

import json
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, PngImagePlugin

from .. import _core
from .._arguments import Frame, Pair, SpacingLike, as_frame, as_spacing
from ..io import Recording, read
from ..io.images import IMAGE_SUFFIXES, read_image
from .marks import Shape

_PAGED_SUFFIXES = frozenset({".gif", ".tif", ".tiff", ".webp"})
_PNG_KEY = "usbone"
_MAX_WAITING = 64  # Frames kept for threads that are a little behind.


class Origin(NamedTuple):
    """What a PNG file that was cut from a recording says of itself."""

    spacing_mm: Pair
    shape: Shape  #: A resized copy may keep the text, but has another scale.


def write_png(path: Path, grey: Frame, origin: Origin) -> None:
    """Labelling tools leave the picture alone, so this is where its scale is safest."""
    text = PngImagePlugin.PngInfo()
    text.add_itxt(_PNG_KEY, json.dumps(origin._asdict()))
    Image.fromarray(grey).save(path, "PNG", pnginfo=text)


class Scan:
    """A picture or a clip, opened only when something about it is asked for."""

    def __init__(self, path: Path, name: str) -> None:
        self.path = path
        self.name = name  #: As a manifest or a folder has it.
        self._given: dict[Pair | float, Pair] = {}  # By the user's spacing, or depth.
        self._wanted: set[int] = set()
        self._last = 0
        self._waiting: dict[int, Frame] = {}
        self._cursor: Iterator[Frame] = iter(())
        self._position: int | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[object, ...]:
        return Scan, (self.path, self.name), {"_wanted": self._wanted, "_last": self._last}

    @cached_property
    def recording(self) -> Recording:
        return read(self.path)

    @cached_property
    def is_picture(self) -> bool:
        """Whether it is an image file with one frame."""
        suffix = self.path.suffix.lower()
        if suffix in _PAGED_SUFFIXES:
            return len(self.recording.frames) == 1
        return suffix in IMAGE_SUFFIXES

    @property
    def count(self) -> int:
        return 1 if self.is_picture else len(self.recording.frames)

    @cached_property
    def shape(self) -> Shape:
        rows, columns = self.recording.frames[0].shape[:2]
        return rows, columns

    @cached_property
    def origin(self) -> Origin | None:
        if self.path.suffix.lower() == ".png":
            # Damage is reported when the pixels are read.
            with suppress(Exception), Image.open(self.path) as image:
                stated = json.loads(image.info[_PNG_KEY])
                if stated["shape"] == [image.height, image.width]:
                    return Origin(as_spacing(stated["spacing_mm"]), (image.height, image.width))
        return None

    def spacing(self, index: int | None = None) -> Pair | None:
        """What the file itself states of a frame, or of the first of which it states any."""
        if self.is_picture:
            return self.origin.spacing_mm if self.origin else None
        indices = range(self.count) if index is None else [index]
        return next(filter(None, (self.recording.placement(i).spacing for i in indices)), None)

    def spacing_at_depth(self, depth_mm: float) -> Pair:
        """The spacing at which its field is so deep."""
        if depth_mm not in self._given:
            self._given[depth_mm] = as_spacing(read(self.path, depth=depth_mm).spacing)
        return self._given[depth_mm]

    def given_spacing(self, spacing: SpacingLike) -> Pair:
        """The user's spacing. One number leaves the shape of a pixel to a file that states it."""
        pair = as_spacing(spacing)
        if self.is_picture or np.ndim(spacing):
            return pair
        if pair not in self._given:
            self._given[pair] = read(self.path, spacing=spacing).spacing or pair
        return self._given[pair]

    def image(self, index: int) -> "Path | ClipFrame":
        if self.is_picture:
            return self.path
        self._wanted.add(index)
        self._last = max(self._last, index)
        return ClipFrame(self, index)

    def frame(self, index: int) -> Frame:
        """Seeking may decode a clip from its start, so all frames come from one pass through it."""
        with self._lock:
            if index not in self._waiting:
                self._advance(index)
            frame = self._waiting.pop(index)
        if frame.dtype == np.uint8 and self.recording.value_range is None:
            return frame
        return _core.to_grey(as_frame(frame), self.recording.value_range)

    def _advance(self, index: int) -> None:
        if self._position is None or index < self._position:
            self._cursor, self._position = iter(self.recording.frames), 0
        start, self._position = self._position, None  # If it fails, the next call starts anew.
        for number, frame in zip(range(start, index + 1), self._cursor, strict=False):
            if number == index or number in self._wanted:
                self._waiting[number] = frame
            if len(self._waiting) > _MAX_WAITING:
                del self._waiting[next(iter(self._waiting))]
        if index < self._last:
            self._position = index + 1
        else:
            self._cursor = iter(())  # Closes the file.


class ClipFrame(NamedTuple):
    scan: Scan
    number: int


def read_frame(image: Path | ClipFrame | Frame) -> Frame:
    if isinstance(image, ClipFrame):
        return image.scan.frame(image.number)
    return as_frame(read_image(image) if isinstance(image, Path) else image)
