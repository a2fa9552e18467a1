"""The bone's surface in voxels, as a segmentation for 3D Slicer."""

from pathlib import Path

import numpy as np

from ..io.clouds import Cloud, header_text

_MAX_VOXELS = 2**29


def write_volume(path: Path, cloud: Cloud, voxel_mm: float) -> None:
    """The voxels that hold a point."""
    import nrrd

    bounds = [(p["position"].min(axis=0), p["position"].max(axis=0)) for p in cloud.pieces()]
    corners = np.array(bounds or np.zeros((1, 2, 3)), np.float64)
    origin = corners.min(axis=(0, 1))
    shape = np.round((corners.max(axis=(0, 1)) - origin) / voxel_mm) + 1
    if shape.prod() > _MAX_VOXELS:
        raise ValueError(f"the points span {shape.astype(int).tolist()} voxels; choose larger ones")
    volume = np.zeros(shape.astype(int), np.uint8, order="F")
    for piece in cloud.pieces():
        volume[tuple(np.round((piece["position"] - origin) / voxel_mm).astype(int).T)] = 1
    header = {
        "content": f"bone in the coordinate frame {header_text(cloud.space)}",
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
