"""3D points for other programs, labelled RAS so that Slicer leaves their coordinates alone."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from ..drawing import confidence_colours
from ..sweep import Sweep

POINT = np.dtype(
    [
        ("position", "<f4", 3),  # Millimetres.
        ("confidence", "<f4"),
        ("direction", "<f4", 3),  # Along the beam, away from the probe.
        ("frame", "<i4"),  # Shared by the points of one frame, and never decreasing.
    ]
)
MAX_MARKUPS = 5000  #: Slicer slows down with each control point.
_PIECE_POINTS = 2**16
_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/"
    "Resources/Schema/markups-schema-v1.0.3.json#"
)


def header_text(space: str) -> str:
    """A space's name on one short ASCII line, which no reader can take for a setting."""
    return quote(space, safe=" '", errors="backslashreplace")[:120]


def read_points(file: BinaryIO) -> Iterator[NDArray[Any]]:
    """The `POINT`s in the rest of a file, a piece at a time, so that memory stays flat."""
    while len(piece := np.fromfile(file, POINT, _PIECE_POINTS)):
        yield piece


class Cloud:
    """The `POINT`s of a `.npy` file, which lie in the coordinate frame called `space`."""

    def __init__(self, path: Path, space: str) -> None:
        points = np.load(path, mmap_mode="r")
        if points.dtype != POINT or points.ndim != 1:
            raise ValueError(f"{path} does not hold the points that `usbone segment` writes")
        self._path, self._offset = path, points.offset
        self.count, self.space = len(points), space

    @classmethod
    def write(cls, path: Path, pieces: Iterable[NDArray[Any]], count: int, space: str) -> "Cloud":
        header = {"descr": POINT.descr, "fortran_order": False, "shape": (count,)}
        with path.open("wb") as file:
            npy.write_array_header_1_0(file, header)
            file.writelines(piece.tobytes() for piece in pieces)
        return cls(path, space)

    def pieces(self) -> Iterator[NDArray[Any]]:
        with self._path.open("rb") as file:
            file.seek(self._offset)
            yield from read_points(file)

    def frames(self) -> Iterator[NDArray[Any]]:
        """The points of each frame in turn."""
        rest = np.empty(0, POINT)
        for piece in self.pieces():
            points = np.concatenate([rest, piece])
            *whole, rest = np.split(points, np.flatnonzero(np.diff(points["frame"])) + 1)
            yield from whole
        if len(rest):
            yield rest

    def sweep(self, min_confidence: float = 0) -> Sweep:
        sweep = Sweep()
        for frame in self.frames():
            kept = frame[frame["confidence"] >= min_confidence]
            sweep.add_points(kept["position"], kept["confidence"], kept["direction"])
        return sweep

    def write_ply(self, path: Path) -> None:
        header = [
            "ply",
            "format binary_little_endian 1.0",
            "comment SPACE=RAS",
            "comment units: mm",
            f"comment coordinate frame: {header_text(self.space)}",
            f"element vertex {self.count}",
            *(f"property float {name}" for name in ("x", "y", "z", "confidence")),
            "end_header\n",
        ]
        with path.open("wb") as file:
            file.write("\n".join(header).encode())
            for piece in self.pieces():
                file.write(np.column_stack([piece["position"], piece["confidence"]]).tobytes())

    def write_vtk(self, path: Path) -> None:
        """For Slicer, which draws only points that have a cell, and drops a PLY's confidence."""
        count = self.count
        title = f"SPACE=RAS; units: mm; coordinate frame: {header_text(self.space)}"
        with path.open("wb") as file:

            def section(heading: str, values: Callable[[NDArray[Any]], NDArray[Any]]) -> None:
                file.write(f"\n{heading}\n".encode())
                file.writelines(values(piece).tobytes() for piece in self.pieces())

            file.write(f"# vtk DataFile Version 4.2\n{title}\nBINARY\nDATASET POLYDATA".encode())
            section(f"POINTS {count} float", lambda piece: piece["position"].astype(">f4"))
            file.write(f"\nVERTICES {count} {2 * count}\n".encode())
            for start in range(0, count, _PIECE_POINTS):
                indices = np.arange(start, min(start + _PIECE_POINTS, count))
                cells = np.column_stack([np.ones_like(indices), indices])  # Size, then index.
                file.write(cells.astype(">i4").tobytes())
            section(
                f"POINT_DATA {count}\nCOLOR_SCALARS colour 3",
                lambda piece: confidence_colours(piece["confidence"]),
            )
            section(
                f"FIELD FieldData 1\nconfidence 1 {count} float",
                lambda piece: piece["confidence"].astype(">f4"),
            )
            file.write(b"\n")

    def write_markups(self, path: Path) -> int:
        """Write up to `MAX_MARKUPS` of the points, evenly spread, and return how many."""
        chosen = np.linspace(0, self.count - 1, min(self.count, MAX_MARKUPS)).round()
        positions, start = [], 0
        for piece in self.pieces():
            here = chosen[(start <= chosen) & (chosen < start + len(piece))].astype(int) - start
            positions += piece["position"][here].astype(float).round(3).tolist()
            start += len(piece)
        markup = {
            "type": "Fiducial",
            "name": f"Bone in {self.space}, {len(positions)} of {self.count} points",
            "coordinateSystem": "RAS",
            "coordinateUnits": "mm",
            "locked": True,
            "controlPoints": [
                {"label": f"bone-{number}", "position": position}
                for number, position in enumerate(positions, 1)
            ],
            "display": {"pointLabelsVisibility": False},
        }
        path.write_text(json.dumps({"@schema": _SCHEMA, "markups": [markup]}), encoding="utf-8")
        return len(positions)
