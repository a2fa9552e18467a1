"""The files that a run reads, and how they are shared out."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

from .._arguments import Pair
from .._output import results_in
from ..io.images import IMAGE_SUFFIXES, open_folder
from ..io.levels import usual_range
from ..io.poses import GivenPoses, poses_for
from ..io.reader import find_recordings, holds_only_poses

_SINGLE_FRAMES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm"})
_FILES_IN_A_PART = 16
_FEWEST_IN_A_SERIES = 3
_MAX_STEM = 60  # Characters. With an ending, it stays within a file name's 255 bytes.


class Source(NamedTuple):
    name: str  #: As the user gave it.
    path: Path  #: Absolute, for workers that start elsewhere.
    picture: Path  #: Its pictures' name within their folders, without an ending.
    poses: GivenPoses | None = None
    series_range: Pair | None = None  #: Black and white of the numbered images that it is one of.


def _names_within(given: Path, written: Collection[Path]) -> dict[Path, Path]:
    """The files that an input stands for, each with its name within that input."""
    if not given.is_dir():
        return {given: Path(given.name)}
    root = given.resolve()
    found = {path: path.relative_to(given) for path in find_recordings(given)}
    names = {path: name for path, name in found.items() if root / name not in written}
    if not names:
        raise ValueError(f"{given} holds no images or recordings")
    return names


def _series_ranges(paths: Iterable[Path]) -> dict[Path, Pair]:
    """A clip may be saved as numbered images. If they have over 8 bits, they share a white."""
    series: dict[Path, list[Path]] = {}
    for path in paths:
        if path.suffix.lower() in IMAGE_SUFFIXES:
            series.setdefault(path.with_stem(re.sub(r"\d+", "0", path.stem)), []).append(path)
    ranges = {}
    for name, members in series.items():
        if len(members) >= _FEWEST_IN_A_SERIES:
            frames = open_folder(name.parent, members)
            if frames.is_deep and (shared := usual_range(frames.samples())):
                ranges.update(dict.fromkeys(members, shared))
    return ranges


def find_sources(inputs: Iterable[Path], output: Path, poses: Path | None) -> list[Source]:
    """Each input file once, but nothing that an earlier run wrote."""
    written = results_in(output.resolve())  # An input folder may lie within the output folder.
    sources: dict[Path, Source] = {}
    taken: set[str] = set()
    copies: Counter[str] = Counter()
    for given in inputs:
        for path, name in _names_within(given, written).items():
            stem = name.stem[:_MAX_STEM]
            picture = name.with_name(stem)
            key = str(picture).casefold()
            while str(picture).casefold() in taken:
                copies[key] += 1
                picture = name.with_name(f"{stem}~{copies[key] + 1}")
            taken.add(str(picture).casefold())
            sources.setdefault(path.absolute(), Source(str(path), path.absolute(), picture))
    # A pattern such as *.seq.* names the transforms of Slicer's recordings too.
    sources = {
        path: each for path, each in sources.items() if not holds_only_poses(path)
    } or sources
    tables = [None] * len(sources) if poses is None else poses_for(poses, list(sources))
    ranges = _series_ranges(sources)
    return [
        source._replace(poses=table, series_range=ranges.get(source.path))
        for source, table in zip(sources.values(), tables, strict=True)
    ]


def pictures_in_place(sources: Iterable[Source], output: Path, kind: str) -> Iterator[str]:
    """The files in one of `output`'s folders that pictures of `sources` could replace."""
    names = {Path(kind, source.picture).as_posix() for source in sources}
    for path in (output / kind).rglob("*"):
        name = path.relative_to(output).as_posix()
        if re.sub(r"\.mp4$|(#\d+)?\.png$", "", name) in names and path.suffix in (".mp4", ".png"):
            yield name


def split(sources: Iterable[Source]) -> Iterator[list[Source]]:
    """The parts in which work is done and kept: a recording, or a few single images."""
    for single, alike in groupby(
        sources, lambda source: source.path.suffix.lower() in _SINGLE_FRAMES
    ):
        while part := list(islice(alike, _FILES_IN_A_PART if single else 1)):
            yield part
