"""Label maps as NIfTI or NRRD, and 3D Slicer's segmentations, `.seg.nrrd`.

Their first axis runs along a row, the second down a column and the third through the frames.
"""

import math
import re
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..marks import Drawing, Drawings, Painted
from ..masks import split_classes
from ..scans import Scan
from .space import RAS_TO_LPS, Affine, layout, nrrd_affine, nrrd_space_axes

MAX_VOXELS = 2**31
_MAX_SHIFT_PX = 0.1  # Between a voxel and the pixel that it stands for.


class _Segment(NamedTuple):
    name: str
    layer: int
    value: int


class _Volume(NamedTuple):
    voxels: NDArray[Any]  #: (layers, i, j, k). Segments that overlap lie in different layers.
    affine: Affine
    segments: list[_Segment]  #: Empty for a plain label map, whose classes are its values.


class _Placed(NamedTuple):
    voxels: NDArray[Any]  #: (layers, columns, rows, frames).
    corner: tuple[int, ...]  #: The column, row and frame of the first voxel.
    names_its_frame: bool = True  #: False if a lone slice could be of any frame.


def _check_size(shape: Any) -> None:
    if math.prod(map(int, shape)) > MAX_VOXELS:
        raise ValueError(f"it has more than {MAX_VOXELS:,} voxels; label shorter clips")


def _one_layer(voxels: NDArray[Any]) -> NDArray[Any]:
    """A clip's frames may lie along the third axis, or along time."""
    if voxels.ndim < 2 or sum(size > 1 for size in voxels.shape[2:]) > 1:
        raise ValueError(f"it must hold one mask for each frame, got the shape {voxels.shape}")
    return voxels.reshape(1, *voxels.shape[:2], -1, order="F")


def _read_nifti(path: Path) -> _Volume:
    import nibabel

    image: Any = nibabel.load(path)
    _check_size(image.shape)
    return _Volume(_one_layer(np.asarray(image.dataobj)), RAS_TO_LPS @ image.affine, [])


def _read_nrrd(path: Path) -> _Volume:
    import nrrd

    header = nrrd.read_header(str(path))
    _check_size(header["sizes"])
    if header.keys() & {"data file", "datafile"}:
        raise ValueError("its voxels are in another file; save it as a single .nrrd")
    axes = nrrd_space_axes(header)
    voxels = np.moveaxis(nrrd.read(str(path), index_order="F")[0], axes, range(len(axes)))
    numbers = [found[1] for key in header if (found := re.fullmatch(r"Segment(\d+)_Name", key))]
    if not numbers:
        return _Volume(_one_layer(voxels), nrrd_affine(header), [])
    if voxels.ndim > 4 or any(key.startswith("axis ") for key in header):
        raise ValueError("it is a sequence of segmentations, a format that is not read")
    layers = np.moveaxis(voxels, 3, 0) if voxels.ndim == 4 else _one_layer(voxels)
    # In older files, each segment has a layer of its own and the value 1.
    segments = [
        _Segment(
            name=header[f"Segment{n}_Name"],
            layer=int(header.get(f"Segment{n}_Layer", n if len(layers) > 1 else 0)),
            value=int(header.get(f"Segment{n}_LabelValue", 1)),
        )
        for n in numbers
    ]
    return _Volume(layers, nrrd_affine(header), segments)


def _aligned(voxels: NDArray[Any], to_pixels: Affine, extent: tuple[int, ...]) -> _Placed | None:
    """The voxels along the scan's axes; None unless each is one of its pixels."""
    sizes, linear, offset = np.array(voxels.shape[1:]), to_pixels[:3, :3], to_pixels[:3, 3]
    steps = np.rint(np.where(sizes > 1, linear, linear / np.linalg.norm(linear, axis=0)))
    corners = np.array(list(product(*((0, size - 1) for size in sizes))))
    exact, whole = corners @ linear.T + offset, corners @ steps.T + offset.round()
    is_on_grid = (
        np.array_equal(steps @ steps.T, np.eye(3)) and np.abs(exact - whole).max() <= _MAX_SHIFT_PX
    )
    if not is_on_grid or (whole < 0).any() or (whole >= extent).any():
        return None
    turned = voxels.transpose(0, *(np.abs(steps).argmax(axis=1) + 1))
    backwards = tuple((np.flatnonzero(steps.sum(axis=1) < 0) + 1).tolist())
    return _Placed(np.flip(turned, backwards), tuple(map(int, whole.min(axis=0))))


def _place(volume: _Volume, scan: Scan) -> _Placed:
    where, extent = layout(scan), (*scan.shape[::-1], scan.count)
    # A scan with no geometry has the spacing that it was given when it was labelled.
    voxel_mm = np.linalg.norm(volume.affine[:3, :3], axis=0)
    affine = where.affine if where.is_stated else np.diag([*voxel_mm, 1])
    if placed := _aligned(volume.voxels, np.linalg.solve(affine, volume.affine), extent):
        return placed._replace(names_its_frame=where.is_stack or placed.corner[2] > 0)
    sizes = volume.voxels.shape[1:]
    if sizes[:2] != extent[:2] or sizes[2] not in (1, scan.count):
        hint = "; its first axis must count columns" if sizes[1::-1] == extent[:2] else ""
        raise ValueError(
            "its {} x {} x {} voxels do not lie on the {} x {} x {} pixels".format(*sizes, *extent)
            + f" of {scan.name}{hint}"
        )
    # Scripts often save a mask in the scan's own order, with no origin or directions.
    if where.is_stated and np.count_nonzero(volume.affine - np.diag(np.diag(volume.affine))):
        raise ValueError(f"its origin, spacing or directions are not those of {scan.name}")
    return _Placed(volume.voxels, corner=(0, 0, 0), names_its_frame=False)


def read(path: Path, scan: Scan) -> Drawings:
    volume = _read_nrrd(path) if path.suffix.lower() == ".nrrd" else _read_nifti(path)
    if volume.voxels[0].size == 1:  # How Slicer saves a segmentation in which nothing is painted.
        return {None: Drawing()}
    voxels, (left, top, first), names_its_frame = _place(volume, scan)

    def drawing(index: int) -> Drawing:
        layers = np.zeros((len(voxels), *scan.shape), voxels.dtype)
        patch = voxels[..., index].transpose(0, 2, 1)
        layers[:, top : top + patch.shape[1], left : left + patch.shape[2]] = patch
        if not volume.segments:
            return split_classes(layers[0])
        masks = ((each.name, layers[each.layer] == each.value) for each in volume.segments)
        return Drawing(tuple(Painted.of(name, mask) for name, mask in masks if mask.any()))

    if voxels.shape[3] == 1 and (scan.count == 1 or not names_its_frame):
        return {None: drawing(0)}
    drawings = ((first + index, drawing(index)) for index in range(voxels.shape[3]))
    return {frame: replace(each, checked=bool(each.marks)) for frame, each in drawings}
