"""OpenIGTLink messages. Header versions 1 and 2 are read, and version 1 is written.

pyigtl loses its place when a header arrives in pieces, checks no CRC and writes POLYDATA vertices
in the wrong byte order, so the few messages that are needed are coded here.
"""

import socket
import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._arguments import Frame
from ..io.recording import check_sides

_HEADER = struct.Struct(">H12s20sQQQ")
_EXTENDED = struct.Struct(">HHII")
_IMAGE = struct.Struct(">HBBBB3H12f6H")
_TYPES = {2: "i1", 3: "u1", 4: "i2", 5: "u2", 6: "i4", 7: "u4", 10: "f4", 11: "f8"}
_POINT = np.dtype(
    [
        ("name", "S64"),
        ("group", "S32"),
        ("rgba", "u1", 4),
        ("position", ">f4", 3),
        ("diameter", ">f4"),
        ("owner", "S20"),
    ]
)
_RAS = 1
MAX_BODY_BYTES = 2**28


class Message(NamedTuple):
    kind: str
    device: str
    stamp: int  #: Seconds since 1970, times 2^32.
    content: memoryview
    metadata: dict[str, str]


class LostPlace(ConnectionError):
    """What arrives is no longer at the start of a message."""


def _receive(connection: socket.socket, size: int) -> NDArray[np.uint8]:
    data = np.empty(size, np.uint8)
    rest = memoryview(data.data)
    while rest:
        if not (count := connection.recv_into(rest)):
            raise ConnectionError("the connection was closed")
        rest = rest[count:]
    return data


def _text(raw: bytes | memoryview) -> str:
    return bytes(raw).partition(b"\0")[0].decode("utf-8", "replace")


def _split_metadata(body: memoryview) -> tuple[memoryview, dict[str, str]]:
    start, index_size, size, _ = _EXTENDED.unpack_from(body)
    end = len(body) - index_size - size
    if not _EXTENDED.size <= start <= end:
        raise ValueError("its parts do not fit in it")
    metadata, at = {}, end + index_size
    for key_size, _, value_size in struct.iter_unpack(">HHI", body[end + 2 : at]):
        middle = at + key_size
        metadata[_text(body[at:middle])] = _text(body[middle : middle + value_size])
        at = middle + value_size
    return body[start:end], metadata


def receive(connection: socket.socket) -> Message:
    """The next message. After a ValueError another can be read; after an OSError, none can."""
    version, kind, device, stamp, size, crc = _HEADER.unpack(
        _receive(connection, _HEADER.size).data
    )
    if not 1 <= version <= 3 or not _text(kind).isprintable():
        raise LostPlace("what arrives is not OpenIGTLink")
    if size > MAX_BODY_BYTES:
        raise LostPlace(f"a message claims {size} bytes; the limit is {MAX_BODY_BYTES >> 20} MB")
    body = _receive(connection, size)
    if _core.crc64(body) != crc:
        raise ValueError(f"a message of type {_text(kind)} fails its CRC")
    try:
        content, metadata = _split_metadata(body.data) if version > 1 and size else (body.data, {})
    except (struct.error, ValueError) as error:
        raise ValueError(f"a message of type {_text(kind)} has damaged metadata") from error
    return Message(_text(kind), _text(device), stamp, content, metadata)


def _matrix(columns: Any) -> NDArray[np.float64]:
    return np.array([columns[0::3], columns[1::3], columns[2::3], (0, 0, 0, 1)], np.float64)


def read_transform(content: memoryview) -> NDArray[np.float64]:
    if len(content) < 48:
        raise ValueError("a TRANSFORM is too short")
    return _matrix(np.frombuffer(content, ">f4", 12))


def read_image(content: memoryview) -> tuple[Frame, NDArray[np.float64]]:
    """The frame, and the matrix that takes (column, row, 0, 1) to the sender's coordinates."""
    if len(content) < _IMAGE.size:
        raise ValueError("an IMAGE is too short")
    _, channels, code, order, _, *numbers = _IMAGE.unpack_from(content)
    size, axes, part = numbers[:3], numbers[3:15], numbers[15:]
    columns, rows, slices = size
    if slices != 1 or part != [0, 0, 0, *size] or channels not in (1, 3, 4) or code not in _TYPES:
        raise ValueError("an IMAGE is not one whole grey or colour frame")
    check_sides(rows, columns)
    dtype = np.dtype(("<" if order == 2 else ">") + _TYPES[code])
    if len(content) - _IMAGE.size < rows * columns * channels * dtype.itemsize:
        raise ValueError("an IMAGE has fewer pixels than it claims")
    pixels = np.frombuffer(content, dtype, rows * columns * channels, _IMAGE.size)
    matrix = _matrix(axes)
    matrix[:3, 3] -= matrix[:3, :2] @ ((columns - 1) / 2, (rows - 1) / 2)  # It gives the centre.
    return pixels.reshape(rows, columns, channels), matrix


def pack(kind: str, device: str, stamp: int, body: bytes, version: int = 1) -> bytes:
    crc = _core.crc64(np.frombuffer(body, np.uint8))
    return _HEADER.pack(version, kind.encode(), device.encode(), stamp, len(body), crc) + body


def greeting() -> bytes:
    """A version 2 STATUS, after which PlusServer adds each transform's status to its messages."""
    status = struct.pack(">HQ20s", 1, 0, b"OK") + b"\0"
    return pack(
        "STATUS", "usbone", 0, _EXTENDED.pack(_EXTENDED.size, 2, 0, 0) + status + b"\0\0", 2
    )


def image_body(pixels: NDArray[np.uint8], matrix: NDArray[np.float64]) -> bytes:
    rows, columns = pixels.shape
    placed = matrix[:3].copy()
    placed[:, 3] += placed[:, :2] @ ((columns - 1) / 2, (rows - 1) / 2)
    size = (columns, rows, 1)
    head = _IMAGE.pack(1, 1, 3, 2, _RAS, *size, *placed.T.ravel(), 0, 0, 0, *size)
    return head + np.ascontiguousarray(pixels).data


def polydata_body(points: NDArray[np.float64]) -> bytes:
    """One vertex cell for each point."""
    count = len(points)
    cells = np.column_stack([np.ones(count), np.arange(count)]).astype(">u4")
    return (
        struct.pack(">10I", count, count, cells.nbytes, *[0] * 7)
        + points.astype(">f4").tobytes()
        + cells.tobytes()
    )


def point_body(points: NDArray[np.float64]) -> bytes:
    records = np.zeros(len(points), _POINT)
    records["group"], records["rgba"], records["diameter"] = b"Bone", (255, 140, 0, 255), 1
    records["position"] = points
    return records.tobytes()
