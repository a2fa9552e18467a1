"""Turning scans and their label files into examples, and collecting all that is wrong."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from .. import _core
from .._arguments import Pair, SpacingLike, as_spacing, as_threads
from .._parallel import ordered_map
from ..io.placement import Choices
from .classes import Choice
from .example import UNKNOWN_SUBJECT, Example
from .formats import LabelReader
from .labels import as_drawing
from .marks import Drawing, Drawings, merge
from .paths import plural, raise_all, some_of
from .scans import Scan

_FRAME_IN_NAME = re.compile(r"#(\d+)[^#]*$")  # As in clip#12.png, which `segment --masks` writes.


def checked_spacing(spacing: SpacingLike | None) -> Pair:
    pair = as_spacing(spacing)
    _core.check_spacing(pair)
    return pair


def read_labels(reader: LabelReader, paths: Sequence[Path], scan: Scan, spacing: Pair) -> Drawings:
    """All of a scan's label files, merged. A scan with one frame has it under the key 0."""
    merged: Drawings = {}
    for path in paths:
        drawings = reader.read(path, scan, spacing)
        if scan.count > 1 and None in drawings and (named := _FRAME_IN_NAME.search(path.name)):
            drawings = {int(named[1]): drawings[None]}
        for frame, drawing in drawings.items():
            if frame is not None and not 0 <= frame < scan.count:
                raise ValueError(
                    f"{path} marks frame {frame}, but {scan.name} has {plural(scan.count, 'frame')}"
                )
            key = 0 if scan.count == 1 else frame
            merged[key] = merge(merged[key], drawing) if key in merged else drawing
    return merged


@dataclass(frozen=True)
class GivenScale:
    """The user's scale, for the frames whose manifest and file state none."""

    spacing: SpacingLike | None
    depth_mm: float | None

    def __post_init__(self) -> None:
        Choices(spacing=self.spacing, depth=self.depth_mm)

    def of(self, scan: Scan) -> Pair | None:
        if self.depth_mm is not None:
            return scan.spacing_at_depth(self.depth_mm)
        return None if self.spacing is None else scan.given_spacing(self.spacing)


class Gatherer:
    """The examples of one dataset, as they are read."""

    def __init__(self, name: str, scale: GivenScale, no_spacing: str) -> None:
        self.name = name
        self.reader = LabelReader()
        self.notes: list[str] = []
        self._scale = scale
        self._no_spacing = no_spacing
        self._found: list[Example | str] = []  # With each fault in its place.
        self._unchecked: list[str] = []
        self._blank_frames = 0
        self._clip_labels: dict[tuple[Scan, tuple[Path, ...]], Drawings] = {}

    @contextmanager
    def entry(self, place: str) -> Iterator[None]:
        """Keeps a ValueError for later, so that one round of corrections is enough."""
        try:
            yield
        except ValueError as error:
            self._found.append(f"{place}: {error}")

    def _spacing(self, given: SpacingLike | None, scan: Scan, frame: int | None) -> Pair:
        if given is not None:
            return checked_spacing(scan.given_spacing(given))
        if spacing := scan.spacing(frame) or self._scale.of(scan):
            return checked_spacing(spacing)
        raise ValueError(f"{self._no_spacing} (--spacing or --depth): a scale is never guessed")

    def _drawings(
        self, scan: Scan, labels: Sequence[Path], spacing: SpacingLike | None
    ) -> Drawings:
        key = scan, tuple(labels)
        if key in self._clip_labels:
            return self._clip_labels[key]
        drawings = read_labels(self.reader, labels, scan, self._spacing(spacing, scan, None))
        if scan.count > 1:  # A manifest may have a row for each of its frames.
            self._clip_labels[key] = drawings
        return drawings

    def _frames(self, scan: Scan, drawings: Drawings, frame: int | None) -> dict[int, Drawing]:
        if frame is not None:  # Naming a frame says that it was looked at, if nothing is drawn.
            if not 0 <= frame < scan.count:
                raise ValueError(f"{scan.name} has the frames 0 to {scan.count - 1}, not {frame}")
            drawing = drawings.get(None) or drawings.get(frame) or Drawing()
            return {frame: drawing if drawing.marks else replace(drawing, checked=True)}
        if None in drawings:
            raise ValueError(
                f"its label does not say which of {scan.count} frames it is for; "
                "name that in a manifest's column 'frame'"
            )
        if not drawings:
            raise ValueError("its label file does not mention it")
        return {key: drawings[key] for key in sorted(k for k in drawings if k is not None)}

    def add(
        self,
        scan: Scan,
        labels: Sequence[Path],
        *,
        subject: str | None,
        spacing: SpacingLike | None = None,
        frame: int | None = None,
        row: int | None = None,
    ) -> None:
        """An example for each frame that a person has labelled, or for `frame` alone."""
        frames = self._frames(scan, self._drawings(scan, labels, spacing), frame)
        checked = {number: drawing for number, drawing in frames.items() if drawing.checked}
        if scan.count > 1 and frame is None:
            self._blank_frames += scan.count - len(checked)
        elif not checked:
            self.leave_out(scan)
        self._found += [
            Example(
                name=scan.name if scan.count == 1 else f"{scan.name}#{number}",
                subject=subject or UNKNOWN_SUBJECT,
                spacing=self._spacing(spacing, scan, number),
                image=scan.image(number),
                label=drawing,
                row=row,
            )
            for number, drawing in checked.items()
        ]

    def leave_out(self, scan: Scan) -> None:
        self._unchecked.append(scan.name)

    def _note_omissions(self) -> list[str]:
        notes = []
        if self._unchecked:
            notes.append(
                f"Nobody has labelled or checked {plural(len(self._unchecked), 'image')} of "
                f"{self.name}, left out: {some_of(self._unchecked)}. A suggestion counts once you "
                "change its lines or tick its flag 'checked'."
            )
        if self._blank_frames:
            notes.append(
                f"Nothing is drawn on {plural(self._blank_frames, 'frame')} of the clips of "
                f"{self.name}, left out. To count one as having no bone, name it in a manifest."
            )
        return notes

    def finish(self, choice: Choice) -> list[Example]:
        """Raises a ValueError that lists every fault, or asks which class is bone."""
        examples = [each for each in self._found if isinstance(each, Example)]
        if faults := [each for each in self._found if isinstance(each, str)]:
            with suppress(ValueError):  # Look inside the other files too, if their class is clear.
                faults = self._all_faults(self._choose(examples, choice))
            raise_all(self.name, faults)
        omissions = self._note_omissions()
        if not examples:
            raise ValueError(" ".join([f"{self.name} has no frames with a label.", *omissions]))
        self.notes += omissions
        return self._choose(examples, choice)

    def _choose(self, examples: list[Example], choice: Choice) -> list[Example]:
        labels = choice.apply([as_drawing(each.label) for each in examples], self.name, self.notes)
        return [replace(each, label=label) for each, label in zip(examples, labels, strict=True)]

    def _all_faults(self, examples: list[Example]) -> list[str]:
        inside = ordered_map(Example.fault, examples, as_threads(None))
        faults = [each if isinstance(each, str) else next(inside) for each in self._found]
        return list(filter(None, faults))
