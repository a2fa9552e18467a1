"""Datasets that a CSV file lists."""

from collections import defaultdict
from pathlib import Path

from .._arguments import Pair
from ..io.tables import Row, parse_number, read_table
from .gathering import Gatherer, GivenScale
from .paths import FileFinder, fold, some_of
from .scans import Scan


def _spacing(cells: dict[str, str]) -> float | Pair | None:
    def millimetres(name: str) -> float:
        return parse_number(cells.get(name, "").casefold().removesuffix("mm"), name)

    if cells.get("row_spacing_mm") or cells.get("column_spacing_mm"):
        return millimetres("row_spacing_mm"), millimetres("column_spacing_mm")
    return millimetres("spacing_mm") if cells.get("spacing_mm") else None


def _frame(cells: dict[str, str], scan: Scan) -> int | None:
    """A picture's row may note which frame of some clip it was, which is of no concern here."""
    if not cells.get("frame") or scan.count == 1:
        return None
    number = parse_number(cells["frame"], "frame")
    if not number.is_integer():
        raise ValueError(f"frame must be a whole number, got {cells['frame']!r}")
    return int(number)


def _add_row(gatherer: Gatherer, row: Row, files: FileFinder, scans: dict[Path, Scan]) -> None:
    if row.fault:
        raise ValueError(row.fault)
    cells = row.cells
    if cells.get("subject") == "":
        raise ValueError("it names no subject")
    image, label = files.find(cells["image"], "image"), files.find(cells["label"], "label")
    scan = scans.setdefault(image, Scan(image, cells["image"].replace("\\", "/")))
    gatherer.add(
        scan,
        [label],
        subject=fold(cells.get("subject", "")),
        spacing=_spacing(cells),
        frame=_frame(cells, scan),
        row=row.number,
    )


def _with_several_labels(rows: list[Row]) -> list[str]:
    labels = defaultdict(set)
    for row in rows:
        labels[row.cells["image"], row.cells.get("frame")].add(row.cells["label"])
    return [image for (image, _), names in labels.items() if len(names) > 1]


def gather_manifest(path: Path, scale: GivenScale) -> Gatherer:
    rows = read_table(path, {"image", "label"}.issubset, "image,label,subject,spacing_mm")
    gatherer = Gatherer(str(path), scale, no_spacing="it has no spacing_mm, and none is given")
    files, scans = FileFinder(path.parent), dict[Path, Scan]()
    for row in rows:
        with gatherer.entry(f"row {row.number}"):
            _add_row(gatherer, row, files, scans)
    if repeated := _with_several_labels(rows):
        gatherer.notes.append(
            f"{path} gives several labels for {some_of(repeated)}. Each row is a frame of its own; "
            "to merge them, put them in one file, or use a folder of images and labels."
        )
    return gatherer
