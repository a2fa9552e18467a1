"""Datasets from a manifest, from folders, or from arrays."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._arguments import Frame, Pair, SpacingLike, as_frame, as_spacing, as_threads
from .._parallel import ordered_map
from ..io.images import IMAGE_SUFFIXES, find_images, read_image
from ..io.tables import Row, parse_number, read_table
from ..model import PathLike
from ..parameters import FeatureParameters
from .labels import POINT_SUFFIXES, ControlPoints, Label, LabelSource, load_label
from .paths import FileFinder, PairingFolder, raise_all

DatasetLike: TypeAlias = "PathLike | Dataset"

T = TypeVar("T")

UNKNOWN_SUBJECT = "unknown"


def fingerprint(frame: Frame) -> str:
    """A short digest of a frame's pixels, by which a model knows what it was trained on."""
    return hashlib.sha256(np.ascontiguousarray(frame).data).hexdigest()[:16]


@dataclass(frozen=True, slots=True)
class Example:
    """One labelled frame. Files are read only by `load`."""

    name: str
    subject: str
    spacing: Pair
    image: Path | Frame
    label: LabelSource
    row: int | None = None  #: In the manifest.

    @property
    def place(self) -> str:
        """How a message refers to this example."""
        return self.name if self.row is None else f"row {self.row}"

    def load(self) -> tuple[Frame, Label]:
        frame = as_frame(read_image(self.image) if isinstance(self.image, Path) else self.image)
        label = load_label(self.label, frame.shape[:2], self.spacing)
        if np.count_nonzero(label.mask) > label.mask.size / 2:
            raise ValueError("most of the label is white; only the bone's surface should be")
        return frame, label


def _checked(spacing: SpacingLike | None) -> Pair:
    pair = as_spacing(spacing)
    _core.check_spacing(pair)
    return pair


def _row_spacing(cells: dict[str, str], fallback: SpacingLike | None) -> Pair:
    def millimetres(name: str) -> float:
        return parse_number(cells.get(name, "").casefold().removesuffix("mm"), name)

    if cells.get("row_spacing_mm") or cells.get("column_spacing_mm"):
        return _checked((millimetres("row_spacing_mm"), millimetres("column_spacing_mm")))
    if cells.get("spacing_mm"):
        return _checked(millimetres("spacing_mm"))
    if fallback is None:
        raise ValueError("it has no spacing_mm, and a scale is never guessed")
    return _checked(fallback)


def _row_example(row: Row, files: FileFinder, spacing: SpacingLike | None) -> Example:
    if row.fault:
        raise ValueError(row.fault)
    cells = row.cells
    subject = cells.get("subject", UNKNOWN_SUBJECT).casefold()
    if not subject:
        raise ValueError("it names no subject")
    image, label = files.find(cells["image"], "image"), files.find(cells["label"], "label")
    name = cells["image"].replace("\\", "/")
    return Example(name, subject, _row_spacing(cells, spacing), image, label, row.number)


def _fault(example: Example) -> str | None:
    """Why a segmenter or a trainer would refuse this example, if they would."""
    try:
        _core.FrameSampler(2.0, FeatureParameters()).load(example.load()[0], example.spacing)
    except (TypeError, ValueError) as error:
        return f"{example.place}: {error}"
    return None


class Dataset:
    """Labelled frames, each with its subject and spacing. See docs/training.md for the forms.

    Each way of making one raises a ValueError that lists all bad entries.
    """

    def __init__(self, examples: Iterable[Example], name: str = "the dataset") -> None:
        self.examples = list(examples)
        self.name = name
        if not self.examples:
            raise ValueError(f"{name} has no frames")

    @classmethod
    def open(cls, source: DatasetLike, spacing: SpacingLike | None = None) -> "Dataset":
        """From a manifest, or from a folder that holds `images` and `labels` (or `masks`)."""
        if isinstance(source, Dataset):
            return source
        if not isinstance(source, str | os.PathLike):
            raise TypeError(f"expected a manifest, a folder or a Dataset, got {type(source)}")
        path = Path(source)
        if not path.is_dir():
            return cls.from_manifest(path, spacing)
        folders = {entry.name.casefold(): entry for entry in path.iterdir() if entry.is_dir()}
        labels = folders.get("labels") or folders.get("masks")
        if "images" not in folders or labels is None:
            raise ValueError(
                f"{path} must hold the folders 'images' and 'labels', or be a manifest"
            )
        return cls.from_folders(folders["images"], labels, spacing)

    @classmethod
    def from_manifest(cls, path: PathLike, spacing: SpacingLike | None = None) -> "Dataset":
        """From a CSV file with the columns image, label, subject and spacing_mm.

        `spacing` serves the rows that give none.
        """
        path = Path(path)
        rows = read_table(path, {"image", "label"}.issubset, "image,label,subject,spacing_mm")
        files = FileFinder(path.parent)
        return cls._gather(
            str(path),
            [(f"row {row.number}", row) for row in rows],
            lambda row: _row_example(row, files, spacing),
        )

    @classmethod
    def from_folders(
        cls, images: PathLike, labels: PathLike, spacing: SpacingLike | None
    ) -> "Dataset":
        """From two folders whose files are paired by name. Subfolders are subjects."""
        root, step = Path(images), _checked(spacing)
        pairs = PairingFolder(Path(labels), IMAGE_SUFFIXES | POINT_SUFFIXES)

        def example(name: Path) -> Example:
            subject = name.parts[0] if len(name.parts) > 1 else UNKNOWN_SUBJECT
            return Example(name.as_posix(), subject, step, root / name, pairs.find(name.as_posix()))

        names = [path.relative_to(root) for path in find_images(root)]
        return cls._gather(str(root), [(str(name), name) for name in names], example)

    @classmethod
    def from_arrays(
        cls,
        frames: Iterable[ArrayLike],
        labels: Iterable[ArrayLike | ControlPoints],
        spacing: SpacingLike | None,
        subjects: Iterable[object] | None = None,
    ) -> "Dataset":
        """From frames and their labels, each a mask or `ControlPoints`."""
        step = _checked(spacing)
        images = [as_frame(frame) for frame in frames]
        truths = [x if isinstance(x, ControlPoints) else np.asarray(x) for x in labels]
        people = [UNKNOWN_SUBJECT] * len(images) if subjects is None else list(map(str, subjects))
        if not len(images) == len(truths) == len(people):
            raise ValueError(
                f"got {len(images)} frames, {len(truths)} labels and {len(people)} subjects"
            )
        return cls(
            Example(f"frame {i}", people[i], step, images[i], truths[i]) for i in range(len(images))
        )

    @classmethod
    def _gather(
        cls, name: str, entries: Sequence[tuple[str, T]], make: Callable[[T], Example]
    ) -> "Dataset":
        examples, faults = {}, {}
        for place, entry in entries:
            try:
                examples[place] = make(entry)
            except ValueError as error:
                faults[place] = f"{place}: {error}"
        if faults:  # One round of corrections should be enough, so look inside the other files too.
            found = ordered_map(_fault, examples.values(), as_threads(None))
            faults |= {place: fault for place, fault in zip(examples, found, strict=True) if fault}
            raise_all(name, (faults[place] for place, _ in entries if place in faults))
        return cls(examples.values(), name)

    def check(self, threads: int | None = None) -> None:
        """Read every frame and label, and raise a ValueError that lists all that are bad."""
        raise_all(self.name, filter(None, ordered_map(_fault, self, as_threads(threads))))

    @property
    def subjects(self) -> list[str]:
        return sorted({example.subject for example in self})

    def select(self, keep: Callable[[Example], bool]) -> "Dataset":
        return Dataset(filter(keep, self), self.name)

    def __iter__(self) -> Iterator[Example]:
        return iter(self.examples)

    def __len__(self) -> int:
        return len(self.examples)

    def __repr__(self) -> str:
        return f"<Dataset: {len(self)} frames of {len(self.subjects)} subjects>"
