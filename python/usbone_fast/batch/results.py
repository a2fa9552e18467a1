"""A run's result files: joining them from its parts, and reading them again."""

import csv
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

from numpy.typing import NDArray

from ..io.clouds import POINT, Cloud, read_points
from ..io.tables import text_cell, write_table
from . import fragments
from .fragments import FRAME_COLUMNS, POINT_COLUMNS, WORLD_COLUMNS
from .saved import Part
from .totals import Totals

POINTS, FRAMES = TABLES = ("points.csv", "frames.csv")
CLOUD_NPY, CLOUD_PLY, CLOUD_VTK = CLOUDS = ("cloud.npy", "cloud.ply", "cloud.vtk")


def _open(path: Path) -> TextIO:
    return path.open(encoding="utf-8", newline="")


def _link(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target)
    except OSError:  # Not every file system has links.
        shutil.copyfile(source, target)


def _join_points(parts: Sequence[Part], is_tracked: bool, path: Path) -> None:
    with write_table(path, POINT_COLUMNS + WORLD_COLUMNS * is_tracked) as table:
        for part in parts:
            with _open(part.folder / fragments.POINTS) as rows:
                if is_tracked and not part.totals().is_tracked:
                    no_position = "," * len(WORLD_COLUMNS)
                    table.writelines(
                        ",".join([text_cell(source), *numbers]) + no_position + "\n"
                        for source, *numbers in csv.reader(rows)
                    )
                else:
                    shutil.copyfileobj(rows, table)


def _join_clouds(parts: Sequence[Part], space: str, path: Path) -> Cloud:
    def pieces() -> Iterator[NDArray[Any]]:
        rows_before = 0
        for part in parts:
            with (part.folder / fragments.CLOUD).open("rb") as file:
                for piece in read_points(file):
                    piece["frame"] += rows_before
                    yield piece
            rows_before += part.totals().rows

    size = sum((part.folder / fragments.CLOUD).stat().st_size for part in parts)
    return Cloud.write(path, pieces(), count=size // POINT.itemsize, space=space)


def assemble(parts: Sequence[Part], totals: Totals, folder: Path) -> Cloud | None:
    """Write the tables and pictures to `folder`, and the cloud if any frame has a pose."""
    _join_points(parts, totals.is_tracked, folder / POINTS)
    with write_table(folder / FRAMES, FRAME_COLUMNS) as table:
        for part in parts:
            with _open(part.folder / fragments.FRAMES) as rows:
                shutil.copyfileobj(rows, table)
    for pictures in (part.folder / fragments.PICTURES for part in parts):
        for picture in filter(Path.is_file, pictures.rglob("*")):
            _link(picture, folder / picture.relative_to(pictures))
    if not totals.spaces:
        return None
    (space,) = totals.spaces
    cloud = _join_clouds(parts, space, folder / CLOUD_NPY)
    cloud.write_ply(folder / CLOUD_PLY)
    cloud.write_vtk(folder / CLOUD_VTK)
    return cloud


def holds_results(folder: Path) -> bool:
    return all((folder / name).is_file() for name in TABLES)


def read_cloud(folder: Path) -> Cloud:
    """The 3D points in a folder of results."""
    if not (folder / CLOUD_NPY).is_file():
        raise ValueError(
            f"the results in {folder} have no 3D points, which would be in {CLOUD_NPY}; "
            "segment the recordings with their poses, by --config or --poses"
        )
    with _open(folder / FRAMES) as rows:
        spaces = (row.get("space") for row in csv.DictReader(rows))
        return Cloud(folder / CLOUD_NPY, space=next(filter(None, spaces), "an unnamed frame"))
