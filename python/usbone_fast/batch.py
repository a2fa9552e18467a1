"""Segmenting many files into one folder of results."""

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ._arguments import Frame, Pair, as_threads
from ._files import whole_folder
from ._parallel import ordered_map
from ._progress import progress_bar
from .drawing import feature_sheet, overlay
from .io.images import find_images, read_frames
from .io.tables import text_cell, write_table
from .model import ModelLike
from .segmenter import Segmenter
from .surface import Surface

_PICTURE_FOLDERS = ("overlays", "features")


class Source(NamedTuple):
    path: Path
    picture: Path  #: Its pictures' name within their folders, without an extension.


@dataclass
class Totals:
    frames: int = 0
    with_bone: int = 0
    failed_files: int = 0


def find_sources(inputs: Iterable[Path], output: Path) -> list[Source]:
    """Each input file once, but none of the pictures that an earlier run drew in `output`."""
    drawn = {(output / name).resolve() for name in _PICTURE_FOLDERS}
    sources: dict[Path, Source] = {}
    taken: set[str] = set()
    for given in inputs:
        names = {given: Path(given.name)}
        if given.is_dir():
            found = [p for p in find_images(given) if drawn.isdisjoint(p.resolve().parents)]
            if not found:
                raise ValueError(f"{given} holds no images")
            names = {path: path.relative_to(given) for path in found}
        for path, name in names.items():
            picture, copy = name.with_name(name.stem[:60]), 1
            while str(picture).casefold() in taken:
                copy += 1
                picture = name.with_name(f"{name.stem[:60]}~{copy}")
            taken.add(str(picture).casefold())
            sources.setdefault(path.absolute(), Source(path, picture))
    return list(sources.values())


class _Result(NamedTuple):
    counts: list[int]  # Of points, for each frame.
    rows: str
    fault: str | None


class Batch:
    def __init__(
        self,
        output: Path,
        model: ModelLike,
        spacing: Pair,
        value_range: Pair | None,
        *,
        overlays: bool,
        features: bool,
        device: str,
    ) -> None:
        self._output, self._spacing, self._range = output, spacing, value_range
        self._segmenter = Segmenter(model, threads=1, device=device)
        self._pictures = [
            n for n, on in zip(_PICTURE_FOLDERS, (overlays, features), strict=True) if on
        ]

    def outputs(self) -> list[Path]:
        return [self._output / name for name in ("points.csv", "frames.csv", *self._pictures)]

    def _draw(self, frame: Frame, surface: Surface, stage: Path, name: str) -> None:
        for kind in self._pictures:
            if kind == "overlays":
                image = overlay(frame, surface.points, value_range=self._range)
            else:
                image = feature_sheet(
                    frame, self._spacing, self._range, self._segmenter.model, surface
                )
            (stage / kind / name).parent.mkdir(parents=True, exist_ok=True)
            image.save(stage / kind / name, compress_level=1)

    def _segment(self, source: Source, stage: Path) -> _Result:
        counts: list[int] = []
        rows: list[str] = []
        cell, fault = text_cell(str(source.path)), None
        try:
            for index, frame in enumerate(read_frames(source.path)):
                try:
                    surface = self._segmenter(frame, self._spacing, value_range=self._range)
                except ValueError as error:
                    raise ValueError(f"cannot segment {source.path}: {error}") from error
                self._draw(
                    frame, surface, stage, f"{source.picture}{f'#{index}' if index else ''}.png"
                )
                counts.append(len(surface.points))
                points = zip(surface.points.tolist(), surface.confidence.tolist(), strict=True)
                rows += [f"{cell},{index},{y:.3f},{x:.3f},{sure:.4f}\n" for (y, x), sure in points]
        except ValueError as error:
            fault = str(error)
        return _Result(counts, "".join(rows), fault)

    def run(
        self,
        sources: list[Source],
        threads: int | None,
        progress: bool,
        warn: Callable[[str], None],
    ) -> Totals:
        """Results appear only at the end. A file that fails is passed to `warn` and left out."""
        totals = Totals()
        with (
            whole_folder(self._output, last="points.csv") as stage,
            write_table(
                stage / "points.csv", ("source", "frame", "row", "column", "confidence")
            ) as points,
            write_table(stage / "frames.csv", ("source", "frame", "points", "error")) as frames,
            progress_bar("Segmenting", len(sources), progress) as advance,
        ):
            results = ordered_map(lambda s: self._segment(s, stage), sources, as_threads(threads))
            with closing(results):
                for source, result in zip(sources, results, strict=True):
                    cell = text_cell(str(source.path))
                    points.write(result.rows)
                    frames.writelines(f"{cell},{i},{n},\n" for i, n in enumerate(result.counts))
                    totals.frames += len(result.counts)
                    totals.with_bone += sum(map(bool, result.counts))
                    if result.fault:
                        warn(result.fault)
                        frames.write(f"{cell},{len(result.counts)},,{text_cell(result.fault)}\n")
                        totals.failed_files += 1
                    advance(1)
            if not totals.frames:
                raise ValueError("no input could be segmented, so nothing was written")
        return totals
