"""What every trainer is given, and how it sees the frames."""

import hashlib
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._arguments import Frame, Pair
from .._parallel import ObjectPool, ordered_map
from .._progress import progress_bar
from ..datasets import Dataset, fingerprint
from ..datasets.labels import Contour
from ..datasets.paths import raise_all
from ..geometry import FanField, Grid
from ..model import Model
from ..parameters import FEATURE_NAMES, FeatureParameters

R = TypeVar("R")

MAX_JUMP_MM = 2.0  # A larger step between two columns is one from a bone to another.
_MOST_JUDGED = 50


class Scene(NamedTuple):
    """A frame as it is shown to a trainer."""

    frame: Frame
    contour: Contour
    spacing: Pair


class View(NamedTuple):
    """A scene on the scanline grid, which `sampler` holds."""

    sampler: _core.FrameSampler
    grid: Grid
    frame_contour: Contour

    def contour(self, rows: int, columns: int) -> Contour:
        """The true contour, where the scanline grid is resized to `rows` x `columns`."""
        grid, truth = self.grid, self.frame_contour
        if isinstance(grid.geometry, FanField):
            # Rays cross the frame's columns, so each takes the nearest of many points along it.
            x = np.arange(0, len(truth) - 1, 1 / 8)
            y = np.interp(x, np.arange(len(truth)), truth)
            joined = np.abs(np.diff(truth))[x.astype(int)] * grid.spacing[0] < MAX_JUMP_MM
            down, across = grid.shares(y[joined], x[joined])
            seen = (across >= 0) & (across < 1)
            contour = np.full(columns, np.nan)
            np.fmin.at(contour, (across[seen] * columns).astype(int), down[seen] * rows - 0.5)
        else:
            source = grid.left + ((np.arange(columns) + 0.5) * grid.width / columns).astype(int)
            contour = grid.shares(truth[source], source)[0] * rows - 0.5
        return np.where((contour >= -0.5) & (contour < rows - 0.5), contour, np.nan)


def _as_is(scene: Scene, random: np.random.Generator) -> list[Scene]:
    return [scene]


@dataclass
class Job:
    """One training run."""

    dataset: Dataset
    seed: int
    threads: int
    progress: bool
    validation: Dataset | None
    start: Model | None
    checkpoint: Path | None
    sources: list[int]  #: For each frame, the number of the dataset that it came from.
    fingerprints: set[str] = field(default_factory=set)
    _digests: dict[int, str] = field(default_factory=dict)

    def say(self, message: str) -> None:
        if self.progress:
            print(message, file=sys.stderr, flush=True)

    def random(self, *stream: int) -> np.random.Generator:
        """A generator that depends only on the seed and `stream`, not on threads or order."""
        return np.random.default_rng([self.seed, len(stream), *stream])

    def visit(
        self,
        description: str,
        pitch_mm: float,
        features: FeatureParameters,
        take: Callable[[int, View, np.random.Generator], R],
        vary: Callable[[Scene, np.random.Generator], list[Scene]] = _as_is,
        stream: int = 0,
        max_rows: int = 0,
    ) -> Iterator[R]:
        """Yield `take(index, view, random)` for the scenes that `vary` makes of each frame.

        At the end, it raises a ValueError that lists every frame that could not be used.
        """
        samplers = ObjectPool(lambda: _core.FrameSampler(pitch_mm, features, max_rows))

        def one(index: int) -> list[R] | str:
            example, sampler = self.dataset.examples[index], samplers.take()
            try:
                frame, label = example.load()
                random, results = self.random(stream, index), []
                scenes = vary(Scene(frame, label.contour, example.spacing), random)
                for number, scene in enumerate(scenes, start=index * len(scenes)):
                    grid = Grid.of(sampler.load(scene.frame, scene.spacing))
                    if grid.rows:
                        results.append(take(number, View(sampler, grid, scene.contour), random))
            except (TypeError, ValueError):
                if fault := example.fault():
                    return fault
                raise  # The frame is sound, so the error is the trainer's own.
            finally:
                samplers.put_back(sampler)
            self.fingerprints.add(pixels := fingerprint(frame))
            self._digests[index] = pixels + fingerprint(label.contour)
            return results

        faults = []
        with progress_bar(description, len(self.dataset), self.progress) as advance:
            for results in ordered_map(one, range(len(self.dataset)), self.threads):
                if isinstance(results, str):
                    faults.append(results)
                else:
                    yield from results
                advance(1)
        raise_all(self.dataset.name, faults)

    def judged_on(self) -> Dataset:
        """The validation frames or, without any, a sample of the training frames."""
        frames = self.dataset.examples
        return self.validation or Dataset(frames[:: -(-len(frames) // _MOST_JUDGED)])

    def identity(self) -> str:
        """A digest of all that the run learns from: frames, labels, scales and the first model."""
        digest = hashlib.sha256(self.start.native.bytes() if self.start else b"")
        for index, (example, source) in enumerate(zip(self.dataset, self.sources, strict=True)):
            digest.update(
                repr((self._digests[index], example.spacing, example.subject, source)).encode()
            )
        return digest.hexdigest()

    def record(self, options: dict[str, Any]) -> dict[str, Any]:
        """What a model file says of its training. It names no file and no subject."""
        seen = self.fingerprints | (self.start.fingerprints if self.start else set())
        return {
            "frames": len(self.dataset),
            "subjects": len(self.dataset.subjects),
            "fine_tuned": self.start is not None,
            "seed": self.seed,
            "options": options,
            "library_version": _core.version(),
            "fingerprints": "".join(sorted(seen)),
        }


def channel_indices(channels: tuple[str, ...]) -> list[int]:
    if not channels or not set(channels) <= set(FEATURE_NAMES):
        raise ValueError(f"channels must be some of {', '.join(FEATURE_NAMES)}, got {channels}")
    return [i for i, name in enumerate(FEATURE_NAMES) if name in channels]


def draw(random: np.random.Generator, candidates: NDArray[Any], count: int) -> NDArray[Any]:
    """`count` of the candidates, in their order; all of them if there are no more."""
    if len(candidates) <= count:
        return candidates
    return candidates[np.sort(random.choice(len(candidates), count, replace=False, shuffle=False))]
