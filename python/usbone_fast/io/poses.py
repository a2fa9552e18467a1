"""Poses from a file of their own, paired with frames only where the pairing is certain."""

import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import numpy as np

from ..surface import is_affine
from .tables import Row, check_decimal_marks, parse_number, read_table
from .transforms import INVALID, Matrices, usable

_MATRIX = [f"m{row}{column}" for row in range(4) for column in range(4)]
_IMAGE = [
    f"{word}{ending}"
    for word in ("image", "file", "path")
    for ending in ("", "_name", "name", "_path", "path", "_file")
]
_FRAME = [
    f"frame{gap}{ending}"
    for ending in ("", "index", "idx", "number", "num", "no", "nr", "id")
    for gap in ("", "_")
]
_STATUS = ["status", "valid", "is_valid", "transform_status", "pose_status"]
_VALID = ("ok", "valid", "true", "yes", "1")
_INVALID = ("invalid", "missing", "out_of_view", "false", "no", "0")
_NO_NUMBER = ("", "nan", "na", "n/a", "#n/a")
_MOST_FAULTS = 10

_Name: TypeAlias = tuple[str, ...]


@dataclass
class GivenPoses:
    """What a poses file holds for one recording. It can be pickled."""

    by_frame: dict[int, Matrices] = field(default_factory=dict)
    in_order: bool = False  #: The rows name no frames, so there must be one for each.
    sequence: Path | None = None  #: In place of rows: a sequence of transforms, paired by time.
    image: str = ""  #: As the table spells it.

    def matrices(self, count: int) -> Matrices:
        """(count, 4, 4), with NaN for a frame without a row."""
        if self.in_order and len(self.by_frame) != count:
            raise ValueError(
                f"it has {count} frames and {len(self.by_frame)} poses, not counting empty rows, "
                "so they cannot be paired in order: add a column 'frame' that counts from 0"
            )
        if self.by_frame and max(self.by_frame) >= count:
            raise ValueError(
                f"the poses name frame {max(self.by_frame)}, but it has {count}, counted from 0"
            )
        matrices = np.full((count, 4, 4), np.nan)
        for frame, matrix in self.by_frame.items():
            matrices[frame] = matrix
        return usable(matrices)


def _name(path: str | Path) -> _Name:
    """A path's parts, as they are on any system."""
    text = unicodedata.normalize("NFC", str(path)).casefold().replace("\\", "/")
    return tuple(part for part in text.split("/") if part not in ("", "."))


def _column(row: Row, spellings: list[str]) -> str | None:
    return next((name for name in spellings if name in row.cells), None)


def _matrix(cells: dict[str, str], status: str | None) -> Matrices:
    word = "ok" if status is None else cells[status].casefold()
    if word in _INVALID or any(cells[name].casefold() in _NO_NUMBER for name in _MATRIX):
        return INVALID
    if word not in _VALID:
        raise ValueError(f"{status} must be OK or INVALID, got {word!r}")
    check_decimal_marks({name: cells[name] for name in _MATRIX})
    matrix = np.array([parse_number(cells[name], name) for name in _MATRIX]).reshape(4, 4)
    if matrix.any() and not is_affine(matrix):
        raise ValueError("m30 to m33 must be 0, 0, 0, 1; is the matrix transposed?")
    return matrix


def _frame_number(cell: str, column: str) -> int:
    number = parse_number(cell, column)
    if number < 0 or number % 1:
        raise ValueError(f"{column} must be a whole number from 0, got {cell!r}")
    return int(number)


def _check_order(path: Path, rows: list[Row]) -> None:
    """Rows that follow the frames must not be out of order by a count of their own."""
    for column in rows[0].cells.keys() - _MATRIX:
        counts = [int(row.cells[column]) for row in rows if row.cells[column].isdecimal()]
        if counts != sorted(counts) and sorted(counts) == [*range(min(counts), max(counts) + 1)]:
            raise ValueError(
                f"{path} is not in the order of its column {column!r}; "
                "if that counts the frames, call it 'frame'"
            )


def _read(path: Path) -> dict[_Name, GivenPoses]:
    """By the name of the image, which is () if the table names none."""
    rows = read_table(path, set(_MATRIX).issubset, "image,m00,m01,...,m33")
    if not rows:
        raise ValueError(f"{path} has no poses")
    image, frame, status = (_column(rows[0], names) for names in (_IMAGE, _FRAME, _STATUS))
    if not image and not frame:
        _check_order(path, rows)
    table: dict[_Name, GivenPoses] = {}
    faults = []
    for row in rows:
        try:
            if row.fault:
                raise ValueError(row.fault)
            name = _name(row.cells[image]) if image else ()
            if image and not name:
                raise ValueError(f"its {image} is empty")
            new = GivenPoses(in_order=not frame, image=row.cells[image] if image else "")
            poses = table.setdefault(name, new).by_frame
            index = _frame_number(row.cells[frame], frame) if frame else 0 if image else len(poses)
            matrix = _matrix(row.cells, status)
            if not np.array_equal(poses.setdefault(index, matrix), matrix, equal_nan=True):
                raise ValueError("its frame already has another pose")
        except ValueError as error:
            faults.append(f"row {row.number}: {error}")
    if len(faults) > _MOST_FAULTS:
        faults[_MOST_FAULTS:] = [f"and {len(faults) - _MOST_FAULTS} more"]
    if faults:
        raise ValueError("\n  ".join([f"{path} has bad rows:", *faults]))
    return table


def _absolute(path: Path) -> _Name:
    return _name(os.path.normpath(path.absolute()))


def _is_another_file(target: Path, file: Path) -> bool:
    return target.is_file() and target.resolve() != file.resolve()


def _match(path: Path, table: dict[_Name, GivenPoses], files: Sequence[Path]) -> list[_Name | None]:
    """For each file, the name that leads to it from the table, or else ends its path."""
    targets = {name: path.parent / poses.image.replace("\\", "/") for name, poses in table.items()}
    exact = {_absolute(target): name for name, target in targets.items()}
    paths = list(map(_absolute, files))
    matched = [exact.get(parts) for parts in paths]
    free = set(table).difference(matched)
    for index, parts in enumerate(paths):
        endings = (parts[start:] for start in range(len(parts)))
        name = None if matched[index] else next(filter(free.__contains__, endings), None)
        if name and not _is_another_file(targets[name], files[index]):
            matched[index] = name
    owners: dict[_Name, Path] = {}
    for name, file in zip(matched, files, strict=True):
        if name and owners.setdefault(name, file) != file:
            raise ValueError(
                f"{table[name].image} in {path} fits both {owners[name]} and {file}: "
                "give more of its path"
            )
    return matched


def _load(path: Path) -> dict[_Name, GivenPoses]:
    is_sequence = path.suffix.lower() in (".mha", ".mhd", ".nrrd")
    return {(): GivenPoses(sequence=path.absolute())} if is_sequence else _read(path)


def poses_for(path: Path, files: Sequence[Path]) -> list[GivenPoses]:
    """The poses of each file, from a CSV table or from a Slicer or PLUS sequence of transforms."""
    table = _load(path)
    if () not in table:
        return _by_name(path, table, files)
    if len(files) > 1:
        lack = "is for one recording" if table[()].sequence else "needs a column 'image'"
        raise ValueError(f"{path} {lack}, since there are several input files")
    return [table[()]]


def poses_of_recording(path: Path, files: Sequence[Path]) -> GivenPoses:
    """The poses of a recording that is one file, or has an image file for each frame."""
    table = _load(path)
    if () in table:
        return table[()]
    each = _by_name(path, table, files)
    if len(each) == 1:
        return each[0]
    return GivenPoses({i: poses.matrices(1)[0] for i, poses in enumerate(each)})


def _by_name(path: Path, table: dict[_Name, GivenPoses], files: Sequence[Path]) -> list[GivenPoses]:
    matched = _match(path, table, files)
    if not any(matched):
        raise ValueError(
            f"no row of {path} names one of the input files; its first is "
            f"{next(iter(table.values())).image}, which must lead to it from the table, "
            "or be the end of its path"
        )
    return [table[name] if name else GivenPoses() for name in matched]
