"""MetaImage and NRRD files of frames. Their libraries load whole files; this streams them."""

import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from .._arguments import Frame, Pair
from .recording import check_sides

_CHUNK = 2**16
_BLOCK_BYTES = 2**26  # Of frames gathered in one pass, where the frame axis is the fastest.
_MOST_DEFLATION = 1100
_META_TYPES = {
    "CHAR": "i1",
    "UCHAR": "u1",
    "SHORT": "i2",
    "USHORT": "u2",
    "INT": "i4",
    "UINT": "u4",
    "FLOAT": "f4",
    "DOUBLE": "f8",
}
_NRRD_TYPES = {
    "uchar": "u1",
    "unsigned char": "u1",
    "signed char": "i1",
    "short": "i2",
    "ushort": "u2",
    "unsigned short": "u2",
    "int": "i4",
    "uint": "u4",
    "unsigned int": "u4",
    "float": "f4",
    "double": "f8",
}


class _Inflated:
    """Reads a zlib or gzip stream."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._zlib = file, zlib.decompressobj(zlib.MAX_WBITS | 32)

    def read(self, size: int) -> bytes:
        parts = []
        while size and not self._zlib.eof:
            data = self._zlib.unconsumed_tail or self._file.read(_CHUNK)
            parts.append(self._zlib.decompress(data, size))
            size -= len(parts[-1])
            if not data and not parts[-1]:
                break
        return b"".join(parts)


@dataclass
class SequenceFile:
    fields: dict[str, str]  #: With lower-case keys that have no spaces, but for per-frame ones.
    data: Path
    offset: int
    compressed: bool
    dtype: np.dtype[Any]
    count: int
    shape: tuple[int, int, int]  #: Rows, columns and channels.
    frames_fastest: bool = False
    spacing: Pair | None = None

    def check(self) -> None:
        if not math.prod(self.shape) or not self.count:
            raise ValueError("it holds only tracking data, and no images")
        check_sides(*self.shape[:2])
        if self.shape[2] not in (1, 3, 4):
            raise ValueError(f"its pixels have {self.shape[2]} channels")
        room = (self.data.stat().st_size - self.offset) * (
            _MOST_DEFLATION if self.compressed else 1
        )
        # A file that was cut short is read as far as it goes, but a wild count is refused now.
        if (
            not 0 < self.count <= max(1, 2 * room // self._frame_bytes, len(self.fields))
            or room < self._frame_bytes
        ):
            raise ValueError(f"it is truncated: it is too short for its {self.count} frames")

    @property
    def _frame_bytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def _pieces(self, size: int, skip: int) -> Iterator[Frame]:
        """The pixels in pieces of `size` bytes, as far as they are whole."""
        with self.data.open("rb") as file:
            file.seek(self.offset + (0 if self.compressed else skip * size))
            source = _Inflated(file) if self.compressed else file
            for _ in range(skip * self.compressed):
                source.read(size)
            while len(piece := source.read(size)) == size:
                yield np.frombuffer(piece, self.dtype)

    def stream(self, start: int) -> Iterator[Frame]:
        rows, columns, channels = self.shape
        shape = self.shape if channels > 1 else (rows, columns)
        if not self.frames_fastest:
            yield from (piece.reshape(shape) for piece in self._pieces(self._frame_bytes, start))
            return
        step = max(1, _BLOCK_BYTES // self._frame_bytes)
        for first in range(start, self.count, step):
            block = np.empty((min(step, self.count - first), rows, columns), self.dtype)
            lines = self._pieces(columns * self.count * self.dtype.itemsize, 0)
            for y in range(rows):
                if (line := next(lines, None)) is None:
                    return
                block[:, y] = line.reshape(columns, self.count)[:, first : first + step].T
            yield from block


def _key(name: str) -> str:
    return name if name.startswith("Seq_Frame") else name.replace(" ", "").lower()


def _beside(header: Path, name: str) -> Path:
    if Path(name).is_absolute() or ".." in Path(name).parts:
        raise ValueError("its pixel file must lie in the header's folder")
    return header.parent / name


def _field(fields: dict[str, str], name: str) -> str:
    if _key(name) not in fields:
        raise ValueError(f"its header lacks {name}")
    return fields[_key(name)]


def open_metaimage(path: Path) -> SequenceFile:
    fields: dict[str, str] = {}
    with path.open("rb") as file:
        while "elementdatafile" not in fields:
            line = file.readline(_CHUNK).decode("latin-1")
            name, equals, value = line.partition("=")
            if not line or (line.strip() and not equals):
                raise ValueError("it is truncated, or is not a MetaImage file")
            fields[_key(name.strip())] = value.strip()
        offset = file.tell()
    columns, rows, *more = map(int, _field(fields, "DimSize").split())
    if len(more) > 1 and more[0] != 1:
        raise ValueError("it holds volumes, and not frames")
    code = _META_TYPES.get(_field(fields, "ElementType").removeprefix("MET_"))
    if code is None:
        raise ValueError(f"its ElementType, {fields['elementtype']}, is not supported")
    big = any(
        fields.get(k, "").lower() == "true"
        for k in ("binarydatabyteordermsb", "elementbyteordermsb")
    )
    is_local = fields["elementdatafile"].upper() == "LOCAL"
    column_mm, row_mm, *_ = map(float, fields.get("elementspacing", "1 1").split())
    return SequenceFile(
        fields,
        path if is_local else _beside(path, fields["elementdatafile"]),
        offset if is_local else 0,
        fields.get("compresseddata", "").lower() == "true",
        np.dtype(">" + code if big else "<" + code),
        more[-1] if more else 1,
        (rows, columns, int(fields.get("elementnumberofchannels", 1))),
        spacing=(row_mm, column_mm),
    )


def open_nrrd(path: Path) -> SequenceFile:
    import nrrd

    with path.open("rb") as file:
        header = nrrd.read_header(file)
        offset = file.tell()
    fields = {_key(name): value.strip() for name, value in header.items() if isinstance(value, str)}
    sizes = [int(size) for size in header["sizes"]]
    kinds = [kind.lower() for kind in header.get("kinds", ["domain"] * len(sizes))]
    axes = list(range(len(sizes)))
    channels = sizes[axes.pop(0)] if kinds[0] not in ("domain", "space", "list", "time") else 1
    listed = [axis for axis in axes if kinds[axis] in ("list", "time")]
    image_axes = [axis for axis in axes if axis not in listed][:2]
    others = [axis for axis in axes if axis not in image_axes and sizes[axis] != 1]
    if len(image_axes) < 2 or len(others) > 1 or (others and listed and others != listed):
        raise ValueError("it holds volumes, and not frames")
    frames_fastest = bool(others) and others[0] < image_axes[0]
    encoding, name = _field(fields, "encoding").lower(), _field(fields, "type").lower()
    if encoding not in ("raw", "gz", "gzip") or (frames_fastest and channels > 1):
        raise ValueError(f"its layout or its encoding ({encoding}) is not supported")
    if any(header.get(skip) for skip in ("byte skip", "byteskip", "line skip", "lineskip")):
        raise ValueError("its pixels start after skipped bytes, which is not supported")
    dtype = np.dtype(_NRRD_TYPES.get(name, name.removesuffix("_t")))
    steps = header.get("spacings")
    if "space directions" in header:
        steps = np.linalg.norm(np.array(header["space directions"], float), axis=1)
    x, y = image_axes
    return SequenceFile(
        fields,
        _beside(path, fields["datafile"]) if "datafile" in fields else path,
        0 if "datafile" in fields else offset,
        encoding != "raw",
        dtype.newbyteorder(">" if fields.get("endian") == "big" else "<"),
        sizes[others[0]] if others else 1,
        (sizes[y], sizes[x], channels),
        frames_fastest,
        None if steps is None else (float(steps[y]), float(steps[x])),
    )
