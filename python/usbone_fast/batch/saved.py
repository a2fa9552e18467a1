"""Finished parts, which wait in a hidden folder so that an interrupted run resumes."""

import hashlib
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .. import _core
from .._output import remove_if_empty
from ..io.reader import companions
from ..model import Model
from .fragments import TOTALS
from .part import UNFINISHED, Options
from .sources import Source, split
from .totals import Totals

_FOLDER = ".usbone-work"


class Part(NamedTuple):
    folder: Path  #: It exists once the part is done.
    sources: list[Source]

    def totals(self) -> Totals:
        return Totals.load(self.folder / TOTALS)


def _digest(*things: object) -> str:
    return hashlib.sha256(ascii(things).encode()).hexdigest()[:20]


def _identity(source: Source) -> object:
    """What must be the same for an earlier result to stand."""
    files, poses = [source.path, *companions(source.path)], None
    if source.poses is not None:
        matrices = {frame: matrix.tobytes() for frame, matrix in source.poses.by_frame.items()}
        poses = matrices, source.poses.in_order, source.poses.sequence
        files += filter(None, [source.poses.sequence])
    states = [(file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.exists()]
    return source._replace(poses=None), states, poses


def _drop(folder: Path) -> None:
    """At one stroke, so that half a part is never taken for a whole one."""
    doomed = folder.with_name(os.urandom(6).hex() + UNFINISHED)
    with suppress(FileNotFoundError):
        shutil.rmtree(folder.rename(doomed), ignore_errors=True)


def _reusable(folder: Path) -> Totals | None:
    """None for a part that is unfinished or damaged, or has a fault that may be mended by now."""
    with suppress(OSError, ValueError):
        totals = Totals.load(folder / TOTALS)
        if folder.suffix != UNFINISHED and not totals.faults:
            return totals
    return None


class SavedWork:
    """The parts of one run. Each is named after all that decides its results."""

    def __init__(self, output: Path, sources: Iterable[Source], options: Options) -> None:
        config = options.config and options.config.read_bytes()
        model = hashlib.sha256(Model(options.model).native.bytes()).digest()
        self.path = output.absolute() / _FOLDER
        self._own = self.path / _digest(_core.version(), options, config, model)
        self.parts = [
            Part(self._own / _digest(*map(_identity, part)), part) for part in split(sources)
        ]

    def start(self) -> list[Part]:
        """The parts that are still to do."""
        self.tidy()
        self._own.mkdir(parents=True, exist_ok=True)
        return [part for part in self.parts if not part.folder.exists()]

    def tidy(self, replaced: Iterable[str] = ()) -> None:
        """Drop the parts that no run can use, and any run's that hold only `replaced` files."""
        done = set(replaced)
        for folder in list(filter(Path.is_dir, self.path.glob("*/*"))):
            totals = _reusable(folder)
            if totals is None or done.issuperset(totals.paths):
                _drop(folder)
        for folder in [*self.path.glob("*"), self.path]:
            remove_if_empty(folder)
