"""The pixels of MetaImage and NRRD files. Their libraries load whole files; this streams them."""

import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from .._arguments import Frame, Pair
from .recording import check_sides
from .transforms import Matrices

_CHUNK = 2**16
_BLOCK_BYTES = 2**26  # Of frames gathered in one pass, where the frame axis is the fastest.
_MOST_DEFLATION = 1100
_EITHER_HEADER = zlib.MAX_WBITS | 32


class _Inflated:
    """Reads a zlib stream, or gzip's members one after another."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._zlib = file, zlib.decompressobj(_EITHER_HEADER)

    def read(self, size: int) -> bytes:
        parts = []
        while size:
            left = self._zlib.unused_data or self._zlib.unconsumed_tail
            data = left or self._file.read(_CHUNK)
            if self._zlib.eof:
                if not data.startswith(b"\x1f"):  # As a gzip member does.
                    break
                self._zlib = zlib.decompressobj(_EITHER_HEADER)
            parts.append(self._zlib.decompress(data, size))
            size -= len(parts[-1])
            if not data and not parts[-1]:
                break
        return b"".join(parts)


@dataclass
class SequenceFile:
    fields: dict[str, str]  #: With lower-case keys that have no spaces, but for per-frame ones.
    data: Path | None  #: None for a member of an archive.
    offset: int  #: Of the pixels; -1 if they end with the file.
    compressed: bool
    dtype: np.dtype[Any]
    count: int
    shape: tuple[int, int, int]  #: Rows, columns and channels.
    frames_fastest: bool = False
    spacing: Pair | None = None
    pixel_to_ras: Matrices | None = None
    is_volume: bool = False  #: Whether its frames seem to be slices.

    def check(self, file_bytes: int) -> None:
        if not math.prod(self.shape) or not self.count:
            raise ValueError("it holds only tracking data, and no images")
        check_sides(*self.shape[:2])
        if self.shape[2] not in (1, 3, 4):
            raise ValueError(f"its pixels have {self.shape[2]} channels")
        if self.offset < 0:
            self.offset = file_bytes - self.count * self._frame_bytes
        room = (file_bytes - self.offset) * (_MOST_DEFLATION if self.compressed else 1)
        # A file that was cut short is read as far as it goes, but a wild count is refused now.
        if (
            not 0 < self.count <= max(1, 2 * room // self._frame_bytes, len(self.fields))
            or room < self._frame_bytes
            or self.offset < 0
        ):
            raise ValueError(f"it is truncated: it is too short for its {self.count} frames")

    @property
    def _frame_bytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def _pieces(self, file: IO[bytes], size: int, skip: int) -> Iterator[Frame]:
        """The pixels in pieces of `size` bytes, as far as they are whole."""
        file.seek(self.offset + (0 if self.compressed else skip * size))
        source = _Inflated(file) if self.compressed else file
        for _ in range(skip * self.compressed):
            source.read(size)
        while len(piece := source.read(size)) == size:
            yield np.frombuffer(piece, self.dtype)

    def frames_in(self, file: IO[bytes], start: int) -> Iterator[Frame]:
        rows, columns, channels = self.shape
        shape = self.shape if channels > 1 else (rows, columns)
        if not self.frames_fastest:
            for piece in self._pieces(file, self._frame_bytes, start):
                yield piece.reshape(shape)
            return
        step = max(1, _BLOCK_BYTES // self._frame_bytes)
        for first in range(start, self.count, step):
            block = np.empty((min(step, self.count - first), rows, columns), self.dtype)
            lines = self._pieces(file, columns * self.count * self.dtype.itemsize, 0)
            for y in range(rows):
                if (line := next(lines, None)) is None:
                    return
                block[:, y] = line.reshape(columns, self.count)[:, first : first + step].T
            yield from block
