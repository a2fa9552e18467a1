"""OpenIGTLink messages. Header versions 1 and 2 are read, and version 1 is written.

pyigtl loses its place when a header arrives in pieces, checks no CRC and cannot write POLYDATA
attributes, so the few messages that are needed are coded here.
"""

import socket
import struct
import time
from collections.abc import Sequence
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
_POLYDATA = struct.Struct(">10I")
_ATTRIBUTE = struct.Struct(">BBI")
_STRING = struct.Struct(">HH")
_TRANSFORM = struct.Struct(">12f")
# The protocol's codes.
_UINT8, _LITTLE_ENDIAN, _POINT_SCALAR, _STATUS_OK, _UTF_8 = 3, 2, 0, 1, 106
RAS, LPS = 1, 2
_NAME_LENGTH = 20
_MAX_BODY_BYTES = 2**28
_POINT_COLOUR = (255, 140, 0)


class Message(NamedTuple):
    kind: str
    device: str
    stamp: int  #: Seconds since 1970, times 2^32.
    content: memoryview
    metadata: dict[str, str]


class Image(NamedTuple):
    pixels: Frame
    matrix: NDArray[np.float64]  #: From (column, row, 0, 1) to the sender's coordinates.
    axes: int  #: What the sender calls those: `RAS` or `LPS`.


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


def is_same_name(first: str, second: str) -> bool:
    """Also if one is the other as a header cuts it, in a message that has no metadata."""
    return first == second or first[:_NAME_LENGTH] == second or first == second[:_NAME_LENGTH]


def stamp_now() -> int:
    return int(time.time() * 2**32)


def receive(connection: socket.socket, keep_bytes: int = _MAX_BODY_BYTES) -> Message:
    """The next message, without its content if that is over `keep_bytes`.

    After a ValueError another can be read; after an OSError, none can.
    """
    version, kind, device, stamp, size, crc = _HEADER.unpack(
        _receive(connection, _HEADER.size).data
    )
    if not 1 <= version <= 3 or not _text(kind).isprintable():
        raise LostPlace("what arrives is not OpenIGTLink")
    if size > _MAX_BODY_BYTES:
        raise LostPlace(f"a message claims {size} bytes; the limit is {_MAX_BODY_BYTES >> 20} MB")
    if size > keep_bytes:
        for done in range(0, size, keep_bytes):
            _receive(connection, min(keep_bytes, size - done))
        return Message(_text(kind), _text(device), stamp, memoryview(b""), {})
    body = _receive(connection, size)
    if _core.crc64(body) != crc:
        raise ValueError(f"a message of type {_text(kind)} fails its CRC")
    try:
        content, metadata = _split_metadata(body.data) if version > 1 and size else (body.data, {})
    except (struct.error, ValueError) as error:
        raise ValueError(f"a message of type {_text(kind)} has damaged metadata") from error
    name = metadata.get("IGTL_DEVICE_NAME") or _text(device)  # The header cuts a long one.
    return Message(_text(kind), name, stamp, content, metadata)


def _matrix(columns: Any) -> NDArray[np.float64]:
    return np.array([columns[0::3], columns[1::3], columns[2::3], (0, 0, 0, 1)], np.float64)


def read_transform(content: memoryview) -> NDArray[np.float64]:
    if len(content) < _TRANSFORM.size:
        raise ValueError("a TRANSFORM is too short")
    return _matrix(_TRANSFORM.unpack_from(content))


def read_string(content: memoryview) -> str:
    return _text(content[_STRING.size :])


def _to_centre(matrix: NDArray[np.float64], rows: int, columns: int) -> NDArray[np.float64]:
    """From pixel zero to the centre, which is the position that an IMAGE gives."""
    return matrix[:3, :2] @ ((columns - 1) / 2, (rows - 1) / 2)


def read_image(content: memoryview) -> Image:
    if len(content) < _IMAGE.size:
        raise ValueError("an IMAGE is too short")
    _, channels, code, order, axes, *numbers = _IMAGE.unpack_from(content)
    size, vectors, subvolume = numbers[:3], numbers[3:15], numbers[15:]
    columns, rows, slices = size
    is_one_frame = slices == 1 and subvolume == [0, 0, 0, *size]
    if not is_one_frame or channels not in (1, 3, 4) or code not in _TYPES:
        raise ValueError("an IMAGE is not one whole grey or colour frame")
    check_sides(rows, columns)
    dtype = np.dtype(("<" if order == _LITTLE_ENDIAN else ">") + _TYPES[code])
    if len(content) - _IMAGE.size < rows * columns * channels * dtype.itemsize:
        raise ValueError("an IMAGE has fewer pixels than it claims")
    pixels = np.frombuffer(content, dtype, rows * columns * channels, _IMAGE.size)
    matrix = _matrix(vectors)
    matrix[:3, 3] -= _to_centre(matrix, rows, columns)
    return Image(pixels.reshape(rows, columns, channels), matrix, LPS if axes == LPS else RAS)


def pack(kind: str, device: str, stamp: int, body: bytes, version: int = 1) -> bytes:
    crc = _core.crc64(np.frombuffer(body, np.uint8))
    return _HEADER.pack(version, kind.encode(), device.encode(), stamp, len(body), crc) + body


def greeting() -> bytes:
    """A version 2 STATUS, after which PlusServer adds each transform's status to its messages."""
    status = struct.pack(">HQ20s", _STATUS_OK, 0, b"OK") + b"\0"
    no_metadata = struct.pack(">H", 0)
    extended = _EXTENDED.pack(_EXTENDED.size, len(no_metadata), 0, 0)
    return pack("STATUS", "usbone", stamp=0, body=extended + status + no_metadata, version=2)


def image_body(pixels: NDArray[np.uint8], matrix: NDArray[np.float64], axes: int = RAS) -> bytes:
    rows, columns = pixels.shape
    placed = matrix[:3].copy()
    placed[:, 3] += _to_centre(matrix, rows, columns)
    version, channels, size, start = 1, 1, (columns, rows, 1), (0, 0, 0)
    head = _IMAGE.pack(
        version, channels, _UINT8, _LITTLE_ENDIAN, axes, *size, *placed.T.ravel(), *start, *size
    )
    return head + np.ascontiguousarray(pixels).data


def transform_body(matrix: NDArray[np.float64]) -> bytes:
    return _TRANSFORM.pack(*matrix[:3].T.ravel())


def string_body(text: str) -> bytes:
    encoded = text.encode()[: 2**16 - 1]
    return _STRING.pack(_UTF_8, len(encoded)) + encoded


def polylines_body(points: NDArray[Any], lengths: Sequence[int], confidence: NDArray[Any]) -> bytes:
    """POLYDATA of points that form polylines of these lengths in turn.

    It has no vertex cells, on which Slicer's client library overruns its memory.
    """
    count = len(points)
    starts = np.cumsum([0, *lengths])[:-1]
    cells = np.insert(np.arange(count, dtype=">u4"), starts, lengths).tobytes()
    attributes = []
    if count:
        name = b"confidence\0\0"  # Ended, and padded to an even length.
        head = _ATTRIBUTE.pack(_POINT_SCALAR, 1, count)
        attributes.append(head + name + confidence.astype(">f4").tobytes())
    return _polydata(points, lines=(len(lengths), cells), attributes=attributes)


def mesh_body(vertices: NDArray[Any], triangles: NDArray[Any]) -> bytes:
    """POLYDATA of a triangle mesh."""
    cells = np.insert(triangles, 0, 3, axis=1).astype(">u4").tobytes()
    return _polydata(vertices, polygons=(len(triangles), cells))


def _polydata(
    points: NDArray[Any],
    *,
    lines: tuple[int, bytes] = (0, b""),
    polygons: tuple[int, bytes] = (0, b""),
    attributes: Sequence[bytes] = (),
) -> bytes:
    """Each kind of cell is a count, and for each cell its size and its points' indices."""
    vertices = strips = (0, b"")
    kinds = vertices, lines, polygons, strips
    sizes = [size for count, cells in kinds for size in (count, len(cells))]
    head = _POLYDATA.pack(len(points), *sizes, len(attributes))
    return b"".join([head, points.astype(">f4").tobytes(), lines[1], polygons[1], *attributes])


def point_body(points: NDArray[np.float64]) -> bytes:
    """Slicer ignores an empty message and keeps its points, so one hidden point stands for none."""
    records = np.zeros(max(len(points), 1), _POINT)
    records["group"], records["diameter"] = b"Bone", 1
    records["rgba"] = (*_POINT_COLOUR, 255 if len(points) else 0)
    records["position"][: len(points)] = points
    return records.tobytes()
