"""Where 3D Slicer and other ITK programs put a scan's pixels, which is where its labels lie."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from ..scans import Scan

#: 4x4, from a voxel's (i, j, k, 1) to millimetres in LPS.
Affine: TypeAlias = NDArray[np.float64]

RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
_LAS_TO_LPS = np.diag([1.0, -1.0, 1.0, 1.0])
_NRRD_SPACES = {
    "right-anterior-superior": RAS_TO_LPS,
    "ras": RAS_TO_LPS,
    "left-anterior-superior": _LAS_TO_LPS,
    "las": _LAS_TO_LPS,
}
_MM_PER_UNIT = {2: 25.4, 3: 10.0}  # By TIFF's ResolutionUnit. JFIF's is one less.


class Layout(NamedTuple):
    affine: Affine  #: With i along a row, j down a column and k through the frames.
    is_stated: bool  #: Whether the file has a geometry, or only the one that ITK gives it.
    is_stack: bool  #: Whether frames lie behind one another. A sequence shows each at k = 0.


def _affine(directions: Any, origin: Any) -> Affine:
    """From a step for each axis, of which there may be two."""
    steps, matrix = np.asarray(directions, np.float64)[:3, :3], np.eye(4)
    matrix[: steps.shape[1], : len(steps)] = steps.T
    matrix[: len(origin[:3]), 3] = origin[:3]
    if len(steps) == 2:
        normal = np.cross(matrix[:3, 0], matrix[:3, 1])
        matrix[:3, 2] = normal / np.linalg.norm(normal)
    return matrix


def nrrd_space_axes(header: dict[str, Any]) -> list[int]:
    kinds = header.get("kinds", ["domain"] * len(header["sizes"]))
    return [axis for axis, kind in enumerate(kinds) if kind.lower() in ("domain", "space")][:3]


def nrrd_affine(header: dict[str, Any]) -> Affine:
    axes = nrrd_space_axes(header)
    if "space directions" in header:
        directions = [header["space directions"][axis] for axis in axes]
    else:
        spacings = np.asarray(header.get("spacings", np.ones(len(header["sizes"]))))
        directions = list(np.diag(np.nan_to_num(spacings[axes], nan=1)))
    to_lps = _NRRD_SPACES.get(header.get("space", "").lower(), np.eye(4))
    return to_lps @ _affine(directions, header.get("space origin", ()))


def _check_orientation(fields: dict[str, Any]) -> None:
    """Such frames are flipped as they are read, and Slicer may or may not have done the same."""
    for key, value in fields.items():
        is_orientation = key.replace(" ", "").lower() == "ultrasoundimageorientation"
        if is_orientation and value.strip()[:2].upper() in ("UF", "UN", "MN"):
            raise ValueError(
                f"its image is stored flipped ({value}), so it is unclear which way round it was "
                "labelled; label the frames that usbone suggest writes"
            )


def _is_tracked(fields: dict[str, Any]) -> bool:
    return any(key.startswith("Seq_Frame") for key in fields)


def _nrrd_layout(scan: Scan) -> Layout:
    import nrrd

    header = nrrd.read_header(str(scan.path))
    _check_orientation(header)
    sizes = [header["sizes"][axis] for axis in nrrd_space_axes(header)]
    is_stack = sizes[2:] == [scan.count] and not _is_tracked(header)
    return Layout(nrrd_affine(header), is_stated=True, is_stack=is_stack)


def _metaimage_layout(scan: Scan) -> Layout:
    from ...io.headers import open_sequence

    fields = open_sequence(scan.path).fields
    _check_orientation(fields)
    axes = len(fields["dimsize"].split())

    def numbers(*names: str, default: NDArray[np.float64]) -> NDArray[np.float64]:
        text = next((fields[name] for name in names if name in fields), None)
        return default if text is None else np.array(text.split(), float).reshape(default.shape)

    spacings = numbers("elementspacing", default=np.ones(axes))
    directions = numbers("transformmatrix", "rotation", "orientation", default=np.eye(axes))
    origin = numbers("offset", "position", "origin", default=np.zeros(axes))
    affine = _affine(directions * spacings[:, None], origin)
    return Layout(affine, is_stated=True, is_stack=axes == 3 and not _is_tracked(fields))


def _picture_layout(scan: Scan) -> Layout:
    """ITK takes a JPEG's or a TIFF's print resolution for its spacing, and otherwise 1 mm."""
    with Image.open(scan.path) as image:
        tags = image.getexif()
        if tags.get(ExifTags.Base.Orientation, 1) != 1:
            raise ValueError("its image has an EXIF rotation, which Slicer may ignore; use a PNG")
        if image.format == "JPEG":
            unit = image.info.get("jfif_unit", 0) + 1
            density = image.info.get("jfif_density", (0, 0))
        else:
            unit = tags.get(ExifTags.Base.ResolutionUnit, 2)
            density = [
                tags.get(k, 0) for k in (ExifTags.Base.XResolution, ExifTags.Base.YResolution)
            ]
    steps = [_MM_PER_UNIT[unit] / float(n) if unit in _MM_PER_UNIT and n else 1.0 for n in density]
    return Layout(np.diag([*steps, 1, 1]), is_stated=False, is_stack=True)


def layout(scan: Scan) -> Layout:
    suffix = scan.path.suffix.lower()
    if suffix in (".nrrd", ".nhdr"):
        return _nrrd_layout(scan)
    if suffix in (".mha", ".mhd"):
        return _metaimage_layout(scan)
    if suffix in (".jpg", ".jpeg", ".tif", ".tiff"):
        return _picture_layout(scan)
    return Layout(np.eye(4), is_stated=False, is_stack=False)
