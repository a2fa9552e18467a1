"""The surface of a bone in a CT's label map."""

import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..mesh import Doubles, Mesh, transformed

_MAX_VOXELS = 2**31
_MM_PER_UNIT = {"m": 1000, "meter": 1000, "cm": 10, "um": 0.001, "micron": 0.001}
# From each of NRRD's anatomical spaces to RAS.
_NRRD_SIGNS = {
    **dict.fromkeys(("right-anterior-superior", "ras"), (1, 1, 1)),
    **dict.fromkeys(("left-anterior-superior", "las"), (-1, 1, 1)),
    **dict.fromkeys(("left-posterior-superior", "lps"), (-1, -1, 1)),
}
# Labels lie in solid blocks. In a grey image, this share of neighbours and more differ.
_GREY_ROUGHNESS = 0.35
_GREY_LEVELS = 16
_SMOOTHING_VOXELS = 0.8
_PADDING = 3


class _LabelMap(NamedTuple):
    layers: NDArray[Any]  #: (layer, i, j, k). Slicer puts overlapping segments in layers.
    to_ras: Doubles  #: From (i, j, k, 1) to millimetres.
    segments: dict[str, tuple[int, int]]  #: The layer and value of each name.


def _check_shape(shape: tuple[int, ...], layers: int) -> None:
    if len(shape) != 3 or min(shape) < 2:
        raise ValueError(f"a label map must be one volume, but this has the shape {shape}")
    if layers * math.prod(shape) > _MAX_VOXELS:
        raise ValueError(f"it has {shape} voxels; the limit is {_MAX_VOXELS:,} in all")


def _read_nifti(path: Path) -> _LabelMap:
    import nibabel

    image: Any = nibabel.load(path)
    shape = image.shape[:3] if math.prod(image.shape[3:]) == 1 else image.shape
    _check_shape(shape, 1)
    if not image.header["sform_code"] and not image.header["qform_code"]:
        raise ValueError(
            "it states no orientation (no sform or qform), so left and right are unknown"
        )
    mm = _MM_PER_UNIT.get(image.header.get_xyzt_units()[0], 1)
    values = np.asarray(image.dataobj).reshape(shape, order="F")
    return _LabelMap(values[None], np.diag([mm, mm, mm, 1]) @ image.affine, {})


def _read_nrrd(path: Path) -> _LabelMap:
    import nrrd

    header = nrrd.read_header(str(path))
    signs = _NRRD_SIGNS.get(header.get("space", "").lower())
    if signs is None or "space directions" not in header:
        raise ValueError(
            "it states no anatomical space (RAS, LAS or LPS) with 'space directions', "
            "so left and right are unknown"
        )
    directions = np.asarray(header["space directions"], np.float64)
    spatial = np.isfinite(directions).all(axis=1)
    shape = tuple(header["sizes"][spatial].tolist())
    _check_shape(shape, math.prod(header["sizes"][~spatial].tolist()))
    to_space = np.eye(4)
    to_space[:3] = np.column_stack([*directions[spatial], header.get("space origin", np.zeros(3))])
    mm = [_MM_PER_UNIT.get(unit, 1) for unit in header.get("space units", ["mm"] * 3)]
    values = np.moveaxis(nrrd.read(str(path))[0], np.flatnonzero(spatial), (-3, -2, -1))
    segments = {
        header[key]: (
            int(header.get(f"{found[1]}_Layer", 0)),
            int(header.get(f"{found[1]}_LabelValue", 1)),
        )
        for key in header
        if (found := re.fullmatch(r"(Segment\d+)_Name", key))
    }
    to_ras = np.diag([*np.multiply(signs, mm), 1]) @ to_space
    return _LabelMap(values.reshape(-1, *shape), to_ras, segments)


def _box_around(mask: NDArray[Any]) -> tuple[slice, ...]:
    """Around the voxels that are not 0, of which there must be one."""
    used = (np.flatnonzero(mask.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1)))
    return tuple(slice(indices[0], indices[-1] + 1) for indices in used)


def _labels_in(values: NDArray[Any]) -> list[int]:
    """The labels of one layer, which must not be a grey image."""
    if not values.any():
        return []
    values = values[_box_around(values)]
    both = (values[1:] != 0) & (values[:-1] != 0)
    changes = np.count_nonzero(both & (values[1:] != values[:-1]))
    labels = [0] if values.min() < 0 else np.unique(values[values != 0])
    rough = len(labels) > _GREY_LEVELS and changes > _GREY_ROUGHNESS * np.count_nonzero(both)
    if rough or not all(label > 0 and float(label).is_integer() for label in labels):
        raise ValueError(
            f"it is a grey image, with values from {values.min():g} to {values.max():g}, and not a "
            "label map. Segment the bone first, as with 3D Slicer or TotalSegmentator"
        )
    return [int(label) for label in labels]


def _mask_of(label_map: _LabelMap, label: int | str | None) -> NDArray[np.bool_]:
    layers, _, segments = label_map
    present = [(i, value) for i, layer in enumerate(layers) for value in _labels_in(layer)]
    if not present:
        raise ValueError("the label map is empty: every voxel is 0")
    if label is None:
        return np.asarray(layers.any(axis=0))
    if label in segments:
        chosen = [place for place in present if place == segments[str(label)]]
    else:
        chosen = [place for place in present if str(place[1]) == str(label) or place[1] == label]
    if len(chosen) != 1:
        names = {place: f" ({name})" for name, place in segments.items()}
        choices = ", ".join(f"{place[1]}{names.get(place, '')}" for place in present)
        fault = "is in several layers, so give a name" if chosen else "is empty"
        raise ValueError(f"label {label!r} {fault}; the labels are {choices}")
    return np.asarray(layers[chosen[0][0]] == chosen[0][1])


def read_label_map(path: Path, label: int | str | None) -> Mesh:
    """The smoothed surface of a label, in RAS, wound to face outwards."""
    from scipy.ndimage import gaussian_filter
    from skimage.measure import marching_cubes

    label_map = (_read_nifti if ".nii" in path.name.lower()[-7:] else _read_nrrd)(path)
    mask = _mask_of(label_map, label)
    box = _box_around(mask)
    mask = np.pad(mask[box], _PADDING)
    # Smoothing takes out the voxels' steps. No voxel may change sides, so thin bone survives.
    level = gaussian_filter(mask, _SMOOTHING_VOXELS, output=np.float32)
    np.maximum(level, 0.55, out=level, where=mask)
    np.minimum(level, 0.45, out=level, where=~mask)
    vertices, faces, *_ = marching_cubes(level, 0.5, gradient_direction="ascent")  # type: ignore[no-untyped-call]
    indices = vertices.astype(np.float64) + [side.start - _PADDING for side in box]
    mirrors = np.linalg.det(label_map.to_ras) < 0
    return Mesh(
        transformed(indices, label_map.to_ras), faces[:, ::-1] if mirrors else faces, space="RAS"
    )
