"""3D points for other programs, labelled RAS so that Slicer leaves their coordinates alone."""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

#: A point is four little-endian floats: x, y, z and confidence.
POINT = np.dtype(("<f4", 4))
MAX_MARKUPS = 5000
_MAX_VOXELS = 2**29
_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/"
    "Resources/Schema/markups-schema-v1.0.3.json#"
)


class Cloud:
    """Points in files of `POINT`s, which are read a piece at a time."""

    def __init__(self, parts: Iterable[Path]) -> None:
        self._parts = list(parts)
        self.count = sum(part.stat().st_size for part in self._parts) // POINT.itemsize

    def _pieces(self) -> Iterable[NDArray[np.float32]]:
        for part in self._parts:
            with part.open("rb") as file:
                while piece := file.read(2**16 * POINT.itemsize):
                    yield np.frombuffer(piece, POINT)

    def write_ply(self, path: Path) -> None:
        header = [
            "ply",
            "format binary_little_endian 1.0",
            "comment SPACE=RAS",
            "comment units: mm",
        ]
        header += [f"element vertex {self.count}"]
        header += [f"property float {name}" for name in ("x", "y", "z", "confidence")]
        with path.open("wb") as file:
            file.write("\n".join([*header, "end_header\n"]).encode())
            for piece in self._pieces():
                file.write(piece.tobytes())

    def write_markups(self, path: Path) -> None:
        """Evenly thinned to `MAX_MARKUPS`, since Slicer slows down with each control point."""
        step, seen = -(-self.count // MAX_MARKUPS), 0
        positions = []
        for piece in self._pieces():
            positions += piece[-seen % step :: step, :3].astype(float).round(3).tolist()
            seen += len(piece)
        markup = {
            "type": "Fiducial",
            "coordinateSystem": "RAS",
            "coordinateUnits": "mm",
            "locked": True,
            "controlPoints": [
                {"label": f"bone-{i}", "position": p} for i, p in enumerate(positions, 1)
            ],
            "display": {"pointLabelsVisibility": False},
        }
        path.write_text(json.dumps({"@schema": _SCHEMA, "markups": [markup]}), encoding="utf-8")

    def write_segmentation(self, path: Path, voxel_mm: float) -> None:
        """The voxels that hold a point, as a Slicer segmentation."""
        import nrrd

        bounds = [(piece[:, :3].min(axis=0), piece[:, :3].max(axis=0)) for piece in self._pieces()]
        corners = np.array(bounds or np.zeros((1, 2, 3)), np.float64)
        origin = corners.min(axis=(0, 1))
        shape = np.round((corners.max(axis=(0, 1)) - origin) / voxel_mm) + 1
        if shape.prod() > _MAX_VOXELS:
            raise ValueError(
                f"the points span {shape.astype(int).tolist()} voxels; choose larger ones"
            )
        volume = np.zeros(shape.astype(int), np.uint8, order="F")
        for piece in self._pieces():
            volume[tuple(np.round((piece[:, :3] - origin) / voxel_mm).astype(int).T)] = 1
        header = {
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
