"""Datasets whose scans and labels are paired by name."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from .._arguments import SpacingLike
from ..io.folders import find_files
from ..io.reader import is_recording
from .classes import Choice
from .formats import ANNOTATION_SUFFIXES, LabelReader, is_readable
from .gathering import Gatherer
from .pairing import Pairing
from .paths import some_of
from .scans import Scan

_LABEL_ENTRIES = ("labels", "masks", "annotations", "annotations.xml")
_NO_SPACING = "it does not state its scale, so a spacing is required (--spacing)"


def list_files(folder: Path) -> list[Path]:
    """All but hidden files, with those of subfolders, in natural order."""
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder")
    return find_files(folder, with_results=True)


def is_annotation(path: Path) -> bool:
    return path.name.lower().endswith(ANNOTATION_SUFFIXES)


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
    spacing: SpacingLike | None,
    choice: Choice,
) -> tuple[Gatherer, Choice]:
    gatherer = Gatherer(str(images), spacing, _NO_SPACING)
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
    images: Path, labels: Path, spacing: SpacingLike | None, choice: Choice
) -> tuple[Gatherer, Choice]:
    """From a folder of scans, and a folder of labels or one CVAT file."""
    scans = [path for path in list_files(images) if is_recording(path)]
    if not scans:
        raise ValueError(f"{images} holds no images or recordings")
    if labels.is_file():
        return _gather(images, scans, labels.parent, [labels], spacing, choice)
    if images == labels:
        annotations = list(filter(is_annotation, list_files(labels)))
        if not annotations:
            raise ValueError(
                f"{images} has no labels: a dataset is a manifest, a folder with the folders "
                "'images' and 'labels', or images with a labelling tool's files beside them"
            )
        scans = [path for path in scans if not is_annotation(path)]
        return _gather(images, scans, labels, annotations, spacing, choice)
    return _gather(images, scans, labels, list_files(labels), spacing, choice)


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
