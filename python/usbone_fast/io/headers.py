"""The headers of MetaImage and NRRD files."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from .sequence import SequenceFile
from .transforms import Matrices

_LONGEST_LINE = 2**24  # Slicer lists every frame's time on one.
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
_MILLIMETRES = {"": 1, "mm": 1, "cm": 10, "m": 1000, "um": 1e-3, "\u03bcm": 1e-3, "micron": 1e-3}
_PREFIXES = {"millim": "mm", "centim": "cm", "microm": "um", "micron": "um", "met": "m"}
_SIGNS_TO_RAS = {
    "lps": (-1, -1, 1),
    "left-posterior-superior": (-1, -1, 1),
    "las": (-1, 1, 1),
    "left-anterior-superior": (-1, 1, 1),
}
_FRAME_KINDS = ("list", "time")
#: Of a volume's step between slices to its pixels' size. A step outside it is a time.
_SLICE_RATIOS = (0.5, 20)
_COARSE_MM = 0.5


def _key(name: str) -> str:
    return name if name.startswith("Seq_Frame") else name.replace(" ", "").lower()


def _lines(file: IO[bytes]) -> Iterator[str]:
    """Decoded as the file system's names are, since a header may hold one."""
    return map(os.fsdecode, iter(lambda: file.readline(_LONGEST_LINE), b""))


def _beside(header: Path | None, name: str) -> Path:
    if header is None or Path(name).is_absolute() or ".." in Path(name).parts:
        raise ValueError("its pixel file must lie in the header's folder")
    if not (header.parent / name).is_file():
        raise ValueError(f"its pixel file, {name}, is missing")
    return header.parent / name


def _field(fields: dict[str, str], name: str) -> str:
    if _key(name) not in fields:
        raise ValueError(f"its header lacks {name}")
    return fields[_key(name)]


def _millimetres(unit: str) -> float:
    """NaN for what is no unit of length, such as "pixel"."""
    unit = unit.strip().casefold()
    unit = next((short for long, short in _PREFIXES.items() if unit.startswith(long)), unit)
    return _MILLIMETRES.get(unit, np.nan)


def _is_volume(steps: list[float], origin: list[float]) -> bool:
    """Whether the third axis is in space. Writers leave a step of 1 between frames."""
    if len(steps) < 3 or not steps[0] > 0:
        return False
    if steps[2] == 1:  # Slices 1 mm apart have a place, and pixels coarser than a frame's.
        return steps[0] >= _COARSE_MM and any(origin[2:])
    return _SLICE_RATIOS[0] <= steps[2] / steps[0] <= _SLICE_RATIOS[1]


def metaimage_fields(file: IO[bytes]) -> Iterator[tuple[str, str]]:
    for line in _lines(file):
        name, equals, value = line.partition("=")
        if line.strip() and not equals:
            break
        yield (key := _key(name.strip())), value.strip()
        if key == "elementdatafile":
            return
    raise ValueError("it is truncated, or is not a MetaImage file")


def open_metaimage(path: Path) -> SequenceFile:
    with path.open("rb") as file:
        fields = dict(metaimage_fields(file))
        header_end = file.tell()
    columns, rows, *more = map(int, _field(fields, "DimSize").split())
    if len(more) > 1 and more[0] != 1:
        raise ValueError("it holds volumes, and not frames")
    element = _field(fields, "ElementType")
    code = _META_TYPES.get(element.removeprefix("MET_").removesuffix("_ARRAY"))
    if code is None:
        raise ValueError(f"its ElementType, {element}, is not supported")
    is_big_endian = any(
        fields.get(key, "").lower() == "true"
        for key in ("binarydatabyteordermsb", "elementbyteordermsb")
    )
    is_local = fields["elementdatafile"].upper() == "LOCAL"
    steps = [float(word) for word in fields.get("elementspacing", "1 1").split()]
    origin = [float(word) for word in fields.get("offset", "").split()]
    is_listed = len(more) != 1 or fields.get("kinds", "").lower().endswith(_FRAME_KINDS)
    return SequenceFile(
        fields=fields,
        data=path if is_local else _beside(path, fields["elementdatafile"]),
        offset=int(fields.get("headersize", 0)) or (header_end if is_local else 0),
        compressed=fields.get("compresseddata", "").lower() == "true",
        dtype=np.dtype((">" if is_big_endian else "<") + code),
        count=more[-1] if more else 1,
        shape=(rows, columns, int(fields.get("elementnumberofchannels", 1))),
        spacing=(steps[1], steps[0]),
        is_volume=not is_listed and _is_volume(steps, origin),
    )


def _pixel_to_ras(header: dict[str, Any], x: int, y: int) -> Matrices | None:
    """Where Slicer shows (column, row, 0, 1)."""
    directions = np.array(header.get("space directions", []), float)
    if directions.shape[1:] != (3,):
        return None
    normal = np.cross(directions[x], directions[y])
    origin = header.get("space origin", np.zeros(3))
    axes = [directions[x], directions[y], normal / (np.linalg.norm(normal) or 1), origin]
    signs = np.array(_SIGNS_TO_RAS.get(header.get("space", "").lower(), (1, 1, 1)))
    sizes = np.array([_millimetres(unit) for unit in header.get("space units", [""] * 3)])
    return np.vstack([np.transpose(axes * signs * sizes), (0, 0, 0, 1)])


def _set_geometry(found: SequenceFile, header: dict[str, Any], axes: list[int]) -> None:
    """`axes` are those of columns and rows, and of frames unless they are a list."""
    x, y, *_ = axes
    steps, units = header.get("spacings"), header.get("units") or [""] * len(header["sizes"])
    if "space directions" in header:
        steps = np.linalg.norm(np.array(header["space directions"], float), axis=1)
        units = (header.get("space units") or [""])[:1] * len(steps)
        found.pixel_to_ras = _pixel_to_ras(header, x, y)
    if steps is None:
        return
    steps = np.abs(steps)
    is_spatial = not np.isnan(_millimetres(units[axes[-1]]))
    origin = list(header.get("space origin", ()))
    found.is_volume = is_spatial and _is_volume(steps[axes].tolist(), origin)
    if (steps[x], steps[y]) != (1, 1):
        row_mm, column_mm = (float(steps[axis] * _millimetres(units[axis])) for axis in (y, x))
        found.spacing = row_mm, column_mm


def parse_nrrd(file: IO[bytes], path: Path | None) -> SequenceFile:
    """`path` is None for a member of an archive."""
    import nrrd

    header = nrrd.read_header(_lines(file))
    fields = {_key(name): value.strip() for name, value in header.items() if isinstance(value, str)}
    if "sizes" not in header:
        raise ValueError("its header lacks sizes")
    sizes = [int(size) for size in header["sizes"]]
    kinds = [kind.lower() for kind in header.get("kinds", ["domain"] * len(sizes))]
    axes = list(range(len(sizes)))
    channels = sizes[axes.pop(0)] if kinds[0] not in ("domain", "space", *_FRAME_KINDS) else 1
    listed = [axis for axis in axes if kinds[axis] in _FRAME_KINDS]
    image_axes = [axis for axis in axes if axis not in listed][:2]
    others = [axis for axis in axes if axis not in image_axes and sizes[axis] != 1]
    if len(image_axes) < 2 or len(others) > 1 or (others and listed and others != listed):
        raise ValueError("it holds volumes, and not frames")
    frames_fastest = bool(others) and others[0] < image_axes[0]
    encoding, name = _field(fields, "encoding").lower(), _field(fields, "type").lower()
    if encoding not in ("raw", "gz", "gzip") or (frames_fastest and channels > 1):
        raise ValueError(f"its layout or its encoding ({encoding}) is not supported")
    skip = header.get("byte skip") or header.get("byteskip") or 0
    if header.get("line skip") or header.get("lineskip") or (skip and encoding != "raw"):
        raise ValueError("its pixels start after skipped lines, which is not supported")
    dtype = np.dtype(_NRRD_TYPES.get(name, name.removesuffix("_t")))
    x, y = image_axes
    found = SequenceFile(
        fields=fields,
        data=_beside(path, fields["datafile"]) if "datafile" in fields else path,
        offset=skip if "datafile" in fields or skip < 0 else file.tell() + skip,
        compressed=encoding != "raw",
        dtype=dtype.newbyteorder(">" if fields.get("endian") == "big" else "<"),
        count=sizes[others[0]] if others else 1,
        shape=(sizes[y], sizes[x], channels),
        frames_fastest=frames_fastest,
    )
    _set_geometry(found, header, image_axes if listed else image_axes + others)
    return found


def open_sequence(path: Path) -> SequenceFile:
    if path.suffix.lower() in (".mha", ".mhd"):
        return open_metaimage(path)
    with path.open("rb") as file:
        return parse_nrrd(file, path)
