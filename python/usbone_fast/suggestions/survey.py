"""Looking through recordings for frames that could be labelled."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from .. import _core
from .._arguments import Frame, Pair, as_frame, as_threads
from .._parallel import ordered_map
from .._progress import progress_bar
from ..batch import Job, Totals
from ..batch.part import open_source
from ..batch.sources import Source
from ..batch.totals import SOURCE
from ..datasets import fingerprint
from ..datasets.example import clip_of, coarse_grid
from ..io import Recording
from ..io.recording import scale_text
from .choosing import Candidate

_LOOKS = 100  # At the frames of one clip, unless more are wanted. Neighbours are nearly the same.


class Place(NamedTuple):
    source: Source
    frame: int


class Scaled(NamedTuple):
    frame: int
    grey: Frame  #: In 8 bits, as it is shown.
    spacing: Pair


class Survey(NamedTuple):
    places: list[Place]
    candidates: list[Candidate]  #: One for each place.
    totals: Totals


def scaled_frames(recording: Recording, wanted: Collection[int]) -> Iterator[Scaled]:
    """Some frames, in one pass. Those with no image or no scale are passed over."""
    for index, frame in enumerate(islice(recording.frames, max(wanted) + 1)):
        spacing = recording.placement(index).spacing if index in wanted else None
        if spacing and (recording.valid is None or recording.valid[index]):
            yield Scaled(index, _core.to_grey(as_frame(frame), recording.value_range), spacing)


def _survey_source(source: Source, job: Job, known: Collection[str], looks: int) -> Survey:
    found = Survey([], [], Totals())
    try:
        recording = open_source(source, job.options)
        count = len(recording.frames)
        found.totals.notes = {f"{SOURCE}: {note}": [source.name] for note in recording.notes}
        found.totals.scales = (
            {scale_text(recording): [source.name]} if recording.spacing_source else {}
        )
        wanted = set(np.linspace(0, count - 1, min(count, looks)).round().astype(int).tolist())
        clip = source.name if count > 1 else clip_of(source.name)
        for index, grey, spacing in scaled_frames(recording, wanted):
            grid = coarse_grid(grey, spacing, recording.geometry)
            found.totals.frames += 1
            if grid.rows and fingerprint(grey) not in known:
                found.places.append(Place(source, index))
                found.candidates.append(Candidate.of(clip, grey, grid))
    except (ValueError, ModuleNotFoundError) as error:
        found.totals.faults = {str(error).replace(str(source.path), SOURCE, 1): [source.name]}
    return found


def survey(sources: Sequence[Source], job: Job, known: Collection[str], count: int) -> Survey:
    """The frames from which to choose `count`: not blank, and with no fingerprint in `known`."""
    looks = max(_LOOKS, 2 * count)
    whole = Survey([], [], Totals())
    parts = ordered_map(
        lambda source: _survey_source(source, job, known, looks),
        sources,
        as_threads(job.threads),
    )
    with progress_bar("Looking", len(sources), job.progress) as advance:
        for places, candidates, totals in parts:
            whole.places.extend(places)
            whole.candidates.extend(candidates)
            whole.totals.add(totals)
            advance(1)
    return whole
