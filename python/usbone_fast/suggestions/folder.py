"""A folder of frames to correct, which labelme opens and which is a dataset afterwards."""

from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

import numpy as np

from .._arguments import Pair
from .._output import results_in
from ..batch import Options
from ..batch.part import open_source
from ..datasets.classes import Choice
from ..datasets.folders import scans_and_labels
from ..datasets.formats import labelme
from ..datasets.marks import Points
from ..datasets.scans import Origin, Scan, write_png
from ..segmenter import Segmenter
from ..surface import Surface
from .survey import Place, scaled_frames

_STEP_MM = 3.0  # Between the points of a line.
_MAX_POINTS = 12
_MIN_LENGTH_MM = 1.5  # A shorter line is more work to delete than to draw.


def editable_lines(surface: Surface, spacing: Pair) -> list[Points]:
    """Each of the surface's segments as a few evenly spaced points."""
    lines = []
    for segment in surface.segments:
        steps_mm = np.linalg.norm(np.diff(segment, axis=0) * spacing, axis=1)
        along = np.concatenate([[0], np.cumsum(steps_mm)])
        if along[-1] >= _MIN_LENGTH_MM:
            count = np.clip(round(along[-1] / _STEP_MM) + 1, 3, _MAX_POINTS)
            places = np.linspace(0, along[-1], count)
            lines.append(np.column_stack([np.interp(places, along, axis) for axis in segment.T]))
    return lines


def write_frames(
    places: Iterable[Place], folder: Path, options: Options, segmenter: Segmenter
) -> None:
    """A PNG file and a labelme file for each, in the inputs' subfolders, which are subjects."""
    for source, alike in groupby(places, lambda place: place.source):
        recording, wanted = open_source(source, options), {place.frame for place in alike}
        for index, grey, spacing in scaled_frames(recording, wanted):
            surface = segmenter(grey, spacing, geometry=recording.geometry)
            number = f"#{index}" if len(recording.frames) > 1 else ""
            picture = folder / f"{source.picture}{number}.png"
            picture.parent.mkdir(parents=True, exist_ok=True)
            write_png(picture, grey, Origin(spacing_mm=spacing, shape=surface.shape))
            lines = editable_lines(surface.confident(options.min_confidence), spacing)
            labelme.write_suggestion(
                picture.with_suffix(".json"), picture.name, surface.shape, lines
            )


def _is_untouched(path: Path) -> bool:
    try:
        return path.suffix == ".json" and not labelme.read(path).checked
    except ValueError:
        return False


def check_no_labels(folder: Path) -> None:
    """Raise FileExistsError if new suggestions would take a picture from its label."""
    results = results_in(folder)
    if not any(Scan(path, path.name).origin for path in results):
        return
    for path in scans_and_labels(folder, Choice())[1]:
        is_other_command_s = path in results and path.with_suffix(".png") not in results
        if not is_other_command_s and not _is_untouched(path):
            raise FileExistsError(
                f"{folder} holds labelling work, such as {path.name}, so not even --force replaces "
                "its frames; choose another folder"
            )
