"""The bone's surface in voxels, as a segmentation for 3D Slicer."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..io.clouds import Cloud, header_text
from ..mesh import Mesh

_MAX_VOXELS = 2**29
_SAMPLES_IN_A_VOXEL = 3  # Along each side. It leaves no gap where a face cuts a voxel's corner.
_SAMPLES_AT_ONCE = 2**18


def _samples(mesh: Mesh, step_mm: float) -> Iterator[NDArray[np.float64]]:
    """Points that cover every face, at most `step_mm` apart."""
    corners = mesh.vertices[mesh.faces]
    longest = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)
    divisions = np.ceil(longest / step_mm).astype(int).clip(1)
    for count in np.unique(divisions).tolist():
        first, second = np.triu_indices(count + 1)
        weights = np.column_stack([first, second - first, count - second]) / count
        alike, at_once = corners[divisions == count], max(1, _SAMPLES_AT_ONCE // len(weights))
        for start in range(0, len(alike), at_once):
            yield (weights @ alike[start : start + at_once]).reshape(-1, 3)


def _write(
    path: Path, bounds: NDArray[Any], points: Iterable[NDArray[Any]], voxel_mm: float, space: str
) -> None:
    """Mark the voxels that hold any of `points`, which lie within the box around `bounds`."""
    import nrrd

    origin = bounds.min(axis=0).astype(np.float64)
    shape = np.round((bounds.max(axis=0) - origin) / voxel_mm) + 1
    if shape.prod() > _MAX_VOXELS:
        raise ValueError(f"the bone spans {shape.astype(int).tolist()} voxels; choose larger ones")
    volume = np.zeros(shape.astype(int), np.uint8, order="F")
    for piece in points:
        indices = np.round((piece - origin) / voxel_mm).clip(0, shape - 1)
        volume[tuple(indices.astype(int).T)] = 1
    header = {
        "content": f"bone in the coordinate frame {header_text(space)}",
        "space": "right-anterior-superior",
        "space directions": np.eye(3) * voxel_mm,
        "space origin": origin,
        "kinds": ["domain"] * 3,
        "encoding": "gzip",
        "Segment0_ID": "Bone",
        "Segment0_Name": "Bone",
        "Segment0_Color": "0.945 0.839 0.569",
        "Segment0_LabelValue": "1",
        "Segment0_Layer": "0",
        "Segment0_Extent": " ".join(f"0 {size - 1}" for size in volume.shape),
        "Segmentation_SourceRepresentation": "Binary labelmap",
        "Segmentation_MasterRepresentation": "Binary labelmap",
    }
    nrrd.write(str(path), volume, header, compression_level=1)


def write_surface(path: Path, mesh: Mesh, voxel_mm: float, space: str) -> None:
    """The voxels that a mesh passes through."""
    _write(path, mesh.vertices, _samples(mesh, voxel_mm / _SAMPLES_IN_A_VOXEL), voxel_mm, space)


def write_points(path: Path, cloud: Cloud, voxel_mm: float) -> None:
    """The voxels that hold a point."""
    ends = [end(piece["position"], axis=0) for piece in cloud.pieces() for end in (np.min, np.max)]
    points = (piece["position"] for piece in cloud.pieces())
    _write(path, np.array(ends or [(0, 0, 0)]), points, voxel_mm, cloud.space)
