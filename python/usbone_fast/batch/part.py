"""One part of a run: a few sources in, a folder of fragments and pictures out."""

import os
import shutil
import zlib
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from .. import drawing, io
from .._arguments import Frame, Pair
from .._parallel import ordered_map
from ..io.levels import range_note
from ..io.recording import scale_text
from ..segmenter import Segmenter
from ..surface import Surface
from .fragments import PICTURES, TOTALS, Fragments
from .sources import Source
from .totals import SOURCE

UNFINISHED = ".partial"  #: The suffix of a part's folder while it is written or removed.
_OTHER_DEPTH = 8  # An image whose white is this many times off its series' has another bit depth.


class Options(NamedTuple):
    """All that decides a part's results."""

    model: str = "default"  #: A bundled model's name, or an absolute path.
    spacing: float | Pair | None = None
    depth: float | None = None
    value_range: Pair | None = None
    config: Path | None = None
    reference: str | None = None
    region: int | None = None
    min_confidence: float = 0
    pictures: tuple[str, ...] = ()  #: Any of "overlays", "features" and "masks".
    device: str = "cpu"


class _Segmented(NamedTuple):
    surface: Surface | None = None  #: None for a frame that has no image or no scale.
    video_frame: Image.Image | None = None


@lru_cache(1)
def _segmenter(model: str, device: str, run: Path) -> Segmenter:
    """Shared by a process's parts. `run` stands for the model file's contents."""
    return Segmenter(model, threads=1, device=device)


def _share_white(recording: io.Recording, shared: Pair) -> None:
    """Otherwise each image of a clip has its own, and the bone blinks."""
    own, origin = recording.value_range, recording.value_range_source
    is_deep_image = recording.frames.is_deep and len(recording.frames) == 1
    if is_deep_image and own and origin and 1 / _OTHER_DEPTH < own[1] / shared[1] < _OTHER_DEPTH:
        recording.value_range = shared
        recording.notes = [note for note in recording.notes if origin not in note]
        recording.notes.append(range_note(shared, "the series' brightest pixels"))


def open_source(source: Source, options: Options) -> io.Recording:
    """Read it with the run's options. It is a ValueError if it has no scale."""
    recording = io.read(
        source.path,
        config=options.config,
        spacing=options.spacing,
        depth=options.depth,
        reference=options.reference,
        region=options.region,
        poses=source.poses,
        value_range=options.value_range,
    )
    if source.series_range and not options.value_range:
        _share_white(recording, source.series_range)
    # An image that a table of poses leaves out has no scale either, and is only counted.
    is_left_out = recording.poses is not None and np.isnan(recording.poses).all()
    if recording.no_scale and not (is_left_out and source.poses is not None):
        raise ValueError(f"cannot segment {source.path}: it carries no scale; {recording.no_scale}")
    return recording


class _SourceSegmenter:
    """Segments the frames of one source, and draws its pictures."""

    def __init__(self, source: Source, options: Options, folder: Path) -> None:
        self._source, self._options, self._folder = source, options, folder
        self._segmenter = _segmenter(options.model, options.device, folder.parent)
        self._recording = open_source(source, options)
        self._levels = self._recording.value_range
        self._is_clip = len(self._recording.frames) > 1
        self._films = self._is_clip and "overlays" in options.pictures and bool(find_spec("av"))

    def _picture_path(self, kind: str, ending: str) -> Path:
        path = self._folder / PICTURES / kind / f"{self._source.picture}{ending}"
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def _draw(self, kind: str, frame: Frame, surface: Surface) -> Image.Image:
        if kind == "overlays":
            return drawing.overlay(
                frame,
                surface.points,
                value_range=self._levels,
                grid=surface.grid,
                confidence=surface.confidence,
            )
        if kind == "masks":
            return Image.fromarray(drawing.mask(surface) * np.uint8(255))
        return drawing.feature_sheet(frame, self._levels, self._segmenter.model, surface)

    def _segment(self, numbered: tuple[int, Frame]) -> _Segmented:
        index, frame = numbered
        recording = self._recording
        spacing = recording.placement(index).spacing
        if spacing is None or (recording.valid is not None and not recording.valid[index]):
            return _Segmented()
        try:
            surface = self._segmenter(
                frame, spacing, geometry=recording.geometry, value_range=self._levels
            ).confident(self._options.min_confidence)
        except ValueError as error:
            raise ValueError(f"cannot segment {self._source.path}: {error}") from error
        pictures = {kind: self._draw(kind, frame, surface) for kind in self._options.pictures}
        video_frame = pictures.pop("overlays") if self._films else None
        for kind, picture in pictures.items():
            picture.save(
                self._picture_path(kind, f"#{index}.png" if self._is_clip else ".png"),
                compress_level=1,
                compress_type=zlib.Z_RLE,  # Speckle has few repeats worth searching for.
            )
        return _Segmented(surface, video_frame)

    def run(self, fragments: Fragments, threads: int, tick: Callable[[float], None]) -> None:
        recording, name, totals = self._recording, self._source.name, fragments.totals
        for note in recording.notes:
            totals.notes.setdefault(f"{SOURCE}: {note}", []).append(name)
        if recording.spacing_source:
            totals.scales.setdefault(scale_text(recording), []).append(name)
        with ExitStack() as stack:
            video = None
            if self._films:
                from ..io.video import VideoWriter

                video = VideoWriter(self._picture_path("overlays", ".mp4"), recording.rate)
                stack.callback(video.close)
            frames: Generator[_Segmented, None, None] = ordered_map(
                self._segment, enumerate(recording.frames), threads if self._is_clip else 1
            )
            for index, (surface, video_frame) in enumerate(stack.enter_context(closing(frames))):
                fragments.add_frame(name, index, surface, recording.placement(index))
                if video and video_frame:
                    video.add(video_frame)
                tick(1 / len(recording.frames))


def run_part(
    folder: Path,
    sources: list[Source],
    options: Options,
    threads: int = 1,
    tick: Callable[[float], None] = lambda share: None,
) -> None:
    """Make `folder`, whole or not at all. `tick` is told each frame's share of its source.

    A fault ends its source, and what was done before it is kept.
    """
    partial = folder.with_name(f"{folder.name}-{os.urandom(4).hex()}{UNFINISHED}")
    partial.mkdir()
    try:
        with closing(Fragments(partial)) as fragments:
            for source in sources:
                frames_before = fragments.totals.frames
                try:
                    _SourceSegmenter(source, options, partial).run(fragments, threads, tick)
                    fragments.totals.paths.append(str(source.path))
                except (ValueError, ModuleNotFoundError) as error:
                    fault = str(error).replace(str(source.path), SOURCE, 1)
                    fragments.add_fault(source.name, fragments.totals.frames - frames_before, fault)
        fragments.totals.save(partial / TOTALS)
        if not folder.exists():  # A cluster may run a part twice.
            partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
