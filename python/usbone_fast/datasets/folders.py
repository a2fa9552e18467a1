"""Datasets whose scans and labels are paired by name."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from ..io.folders import find_files
from ..io.reader import is_recording
from .classes import Choice
from .formats import ANNOTATION_SUFFIXES, LabelReader, is_readable
from .gathering import Gatherer, GivenScale
from .pairing import Pairing, masks_among
from .paths import some_of
from .scans import Scan

_LABEL_ENTRIES = ("labels", "masks", "annotations", "annotations.xml")
_NO_SPACING = "it does not state its scale, so a spacing is required"


def list_files(folder: Path) -> list[Path]:
    """All but hidden files, with those of subfolders, in natural order."""
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder")
    return find_files(folder, with_results=True)


def scans_and_labels(folder: Path, choice: Choice) -> tuple[list[Path], list[Path]]:
    """The files of a folder in which the labels lie beside their scans."""
    files = list_files(folder)
    labels = {path for path in files if path.name.lower().endswith(ANNOTATION_SUFFIXES)}
    images = {
        path.relative_to(folder).as_posix(): path
        for path in files
        if path not in labels and is_recording(path)
    }
    labels.update(images.pop(name) for name in masks_among(list(images), choice))
    return list(images.values()), [path for path in files if path in labels]


class LabelFolder:
    """Finds the label files of scans: those named like them, and CVAT's, which cover many."""

    def __init__(
        self,
        scans: Sequence[Scan],
        folder: Path,
        files: Sequence[Path],
        reader: LabelReader,
        choice: Choice,
    ) -> None:
        self._pairing = Pairing([scan.name for scan in scans], folder, files, choice)
        self._folder, self._reader, self._scans = folder, reader, scans
        self.notes = self._pairing.notes
        self.choice = replace(choice, settled=self._pairing.used)  #: For the files' contents.
        self._exports = [p for p in self._pairing.unpaired if p.suffix.lower() == ".xml"]
        self.unpaired = [path for path in self._pairing.unpaired if path not in self._exports]

    def _covers(self, path: Path, scan: Scan) -> bool:
        # An export in a subfolder is for the scans below that subfolder.
        if not PurePosixPath(scan.name).is_relative_to(path.parent.relative_to(self._folder)):
            return False
        export = self._reader.export(path)
        if scan.count > 1 and len(self._scans) > 1 and not export.is_of_video(scan):
            return False
        return bool(export.drawings(scan))

    def files(self, scan: Scan) -> list[Path]:
        exports = [path for path in self._exports if self._covers(path, scan)]
        return self._pairing.files(scan.name) + exports


def _gather(
    images: Path,
    scan_files: Sequence[Path],
    labels: Path,
    label_files: Sequence[Path],
    scale: GivenScale,
    choice: Choice,
) -> tuple[Gatherer, Choice]:
    gatherer = Gatherer(str(images), scale, _NO_SPACING)
    scans = [Scan(path, path.relative_to(images).as_posix()) for path in scan_files]
    folder = LabelFolder(scans, labels, label_files, gatherer.reader, choice)
    gatherer.notes += folder.notes
    strays = [path.relative_to(labels) for path in folder.unpaired]
    hint = f"; one that is named like no image is not read: {some_of(strays, 3)}" if strays else ""
    for scan in scans:
        with gatherer.entry(scan.name):
            subject, slash, _ = scan.name.partition("/")
            if files := folder.files(scan):
                gatherer.add(scan, files, subject=subject if slash else None)
            elif images == labels:  # A tool writes no file for a picture that nobody has opened.
                gatherer.leave_out(scan)
            else:
                raise ValueError(f"no file in {labels} matches it{hint}")
    if lost := [path for path in strays if is_readable(path)]:
        gatherer.notes.append(f"These labels in {labels} match no image: {some_of(lost)}.")
    return gatherer, folder.choice


def gather_folders(
    images: Path, labels: Path, scale: GivenScale, choice: Choice
) -> tuple[Gatherer, Choice]:
    """From a folder of scans, and a folder of labels or one CVAT file."""
    if images == labels:
        scans, files = scans_and_labels(images, choice)
    else:
        scans = list(filter(is_recording, list_files(images)))
        files = [labels] if labels.is_file() else list_files(labels)
    if not scans:
        raise ValueError(f"{images} holds no images or recordings")
    if not files and images == labels:
        raise ValueError(
            f"{images} has no labels: a dataset is a manifest, a folder with the folders 'images' "
            "and 'labels', or images with their labels beside them. There a mask's name must end "
            "like 1_mask.png, or in a word that you give as --class"
        )
    return _gather(
        images, scans, labels.parent if labels.is_file() else labels, files, scale, choice
    )


def images_and_labels(path: Path) -> tuple[Path, Path]:
    """Where the scans and the labels of a dataset's folder, or of a CVAT file, are."""
    folder = path if path.is_dir() else path.parent
    entries = {entry.name.casefold(): entry for entry in folder.iterdir()}
    images = entries.get("images", folder)
    if not path.is_dir():
        return images, path
    labels = [entries[name] for name in _LABEL_ENTRIES if name in entries and images != folder]
    if len(labels) > 1:
        raise ValueError(
            f"{folder} holds both {labels[0].name} and {labels[1].name}; move one away, "
            "or list the labels that you mean in a manifest"
        )
    return images, labels[0] if labels else images
