"""Datasets from a manifest, from folders, or from arrays."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .._arguments import SpacingLike, as_frame, as_threads
from .._parallel import ordered_map
from ..model import PathLike
from .classes import Choice, ClassesLike
from .example import UNKNOWN_SUBJECT, Example
from .folders import gather_folders, images_and_labels
from .gathering import Gatherer, GivenScale, checked_spacing
from .labels import ControlPoints, as_drawing
from .manifests import gather_manifest
from .marks import Filled
from .paths import plural, raise_all

DatasetLike: TypeAlias = "PathLike | Dataset"

_NO_DATASETS = {
    ".zip": "unpack it, and give the folder",
    ".json": "give the folder of images with their labelme or Slicer files. COCO is not read",
}


class Dataset:
    """Labelled frames, each with its subject and spacing. See docs/datasets.md for the forms.

    Each way of making one raises a ValueError that lists all bad entries.

    Parameters
    ----------
    examples
        A manifest's path or a folder, as for `open`; or examples of other datasets.
    spacing
        Millimetres per pixel, for frames whose manifest and file state none.
    depth
        In place of `spacing`: the field's depth in millimetres, as the scanner's screen states it.
    classes
        Which of the labels' classes are bone, if they have several: values, names or colours.
    filled
        Where the surface lies in filled regions: "top" or "centre". By default they are refused.

    Attributes
    ----------
    notes
        What was left out or merged, as sentences.
    """

    def __init__(
        self,
        examples: PathLike | Iterable[Example],
        name: str = "the dataset",
        *,
        spacing: SpacingLike | None = None,
        depth: float | None = None,
        classes: ClassesLike = (),
        filled: Filled | None = None,
    ) -> None:
        self.notes: list[str] = []
        if isinstance(examples, str | os.PathLike):
            opened = self.open(examples, spacing, depth=depth, classes=classes, filled=filled)
            examples, name, self.notes = opened.examples, opened.name, opened.notes
        self.examples: list[Example] = list(examples)
        self.name: str = name
        if not self.examples:
            raise ValueError(f"{name} has no frames")
        for example in self.examples:
            if not isinstance(example, Example):
                raise TypeError(
                    f"a Dataset takes one path, or examples, got a {type(example).__name__} among "
                    "them; Dataset.from_arrays takes frames"
                )

    @classmethod
    def open(
        cls,
        source: DatasetLike,
        spacing: SpacingLike | None = None,
        *,
        depth: float | None = None,
        classes: ClassesLike = (),
        filled: Filled | None = None,
    ) -> "Dataset":
        """From a manifest, a folder of images and labels, or CVAT's XML file beside its images."""
        if isinstance(source, Dataset):
            return source
        if not isinstance(source, str | os.PathLike):
            raise TypeError(f"expected a manifest, a folder or a Dataset, got {type(source)}")
        path = Path(source)
        if path.is_file() and (cure := _NO_DATASETS.get(path.suffix.lower())):
            raise ValueError(f"{path} is not read as a dataset; {cure}")
        if path.is_dir() or (path.suffix.lower() == ".xml" and path.exists()):
            images, labels = images_and_labels(path)
            return cls.from_folders(
                images, labels, spacing, depth=depth, classes=classes, filled=filled
            )
        return cls.from_manifest(path, spacing, depth=depth, classes=classes, filled=filled)

    @classmethod
    def from_manifest(
        cls,
        path: PathLike,
        spacing: SpacingLike | None = None,
        *,
        depth: float | None = None,
        classes: ClassesLike = (),
        filled: Filled | None = None,
    ) -> "Dataset":
        """From a CSV file with the columns image, label, subject and spacing_mm."""
        choice = Choice.of(classes, filled)
        return cls._gathered(gather_manifest(Path(path), GivenScale(spacing, depth)), choice)

    @classmethod
    def from_folders(
        cls,
        images: PathLike,
        labels: PathLike,
        spacing: SpacingLike | None = None,
        *,
        depth: float | None = None,
        classes: ClassesLike = (),
        filled: Filled | None = None,
    ) -> "Dataset":
        """From two folders whose files are paired by name. Subfolders are subjects."""
        scale, choice = GivenScale(spacing, depth), Choice.of(classes, filled)
        return cls._gathered(*gather_folders(Path(images), Path(labels), scale, choice))

    @classmethod
    def from_arrays(
        cls,
        frames: Iterable[ArrayLike],
        labels: Iterable[ArrayLike | ControlPoints],
        spacing: SpacingLike | None,
        subjects: Iterable[object] | None = None,
        *,
        classes: ClassesLike = (),
        filled: Filled | None = None,
    ) -> "Dataset":
        """From frames and their labels, each a mask or `ControlPoints`."""
        step = checked_spacing(spacing)
        images = [as_frame(frame) for frame in frames]
        truths = [as_drawing(x if isinstance(x, ControlPoints) else np.asarray(x)) for x in labels]
        people = [UNKNOWN_SUBJECT] * len(images) if subjects is None else list(map(str, subjects))
        if not len(images) == len(truths) == len(people):
            raise ValueError(
                f"got {len(images)} frames, {len(truths)} labels and {len(people)} subjects"
            )
        notes: list[str] = []
        truths = Choice.of(classes, filled, "classes=").apply(truths, "the dataset", notes)
        dataset = cls(
            Example(f"frame {i}", people[i], step, images[i], truths[i]) for i in range(len(images))
        )
        dataset.notes = notes
        return dataset

    @classmethod
    def _gathered(cls, gatherer: Gatherer, choice: Choice) -> "Dataset":
        dataset = cls(gatherer.finish(choice), gatherer.name)
        dataset.notes = gatherer.notes
        return dataset

    def check(self, threads: int | None = None) -> None:
        """Read every frame and label, and raise a ValueError that lists all that are bad."""
        raise_all(self.name, filter(None, ordered_map(Example.fault, self, as_threads(threads))))

    @property
    def subjects(self) -> list[str]:
        return sorted({example.subject for example in self})

    def select(self, keep: Callable[[Example], bool]) -> "Dataset":
        dataset = Dataset(filter(keep, self), self.name)
        dataset.notes = self.notes
        return dataset

    def __iter__(self) -> Iterator[Example]:
        return iter(self.examples)

    def __len__(self) -> int:
        return len(self.examples)

    def __repr__(self) -> str:
        return f"<Dataset: {plural(len(self), 'frame')} of {plural(len(self.subjects), 'subject')}>"
