"""A folder of results that knows which of its files a command wrote.

Only those are ever replaced, removed, or passed over when the folder is searched for scans.
"""

import json
import os
import shutil
import zlib
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path, PurePath
from typing import TypedDict

from ._files import locked, whole_file

RECORD = ".usbone-results.json"
_LOCK = ".usbone-lock"
_STAGE = ".usbone-stage"


class _Run(TypedDict):
    """What one command last wrote."""

    finished: bool
    #: Each file's checksum; while files move into place, that of the one it replaces too.
    files: dict[str, list[str]]


def _read_record(folder: Path) -> dict[str, _Run]:
    """By command."""
    path = folder / RECORD
    if not path.exists():
        return {}
    try:
        runs = {
            command: _Run(finished=run["finished"], files=dict(run["files"]))
            for command, run in json.loads(path.read_bytes()).items()
        }
        names = (PurePath(name) for run in runs.values() for name in run["files"])
        if any(name.anchor or ".." in name.parts for name in names):
            raise ValueError("it lists a file outside its folder")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} is damaged; delete it, and the results beside it") from error
    return runs


def results_in(folder: Path) -> set[Path]:
    """The files that commands wrote when `folder` was their output, as paths below it."""
    return {folder / name for run in _read_record(folder).values() for name in run["files"]}


def _checksum(path: Path) -> str:
    """Of the contents, since copying a folder changes its files' dates."""
    crc = 0
    with path.open("rb") as file:
        while piece := file.read(2**20):
            crc = zlib.crc32(piece, crc)
        return f"{file.tell()}:{crc:08x}"


class OutputFolder:
    """Holds a folder for one run of a command, and moves the run's files into it together.

    >>> with OutputFolder(path, "demo", force=force, names=["timings.csv"]) as output:
    ...     (output.stage / "timings.csv").write_text(text)
    ...     output.publish(last="timings.csv")

    Entering raises an OSError if another run holds the folder, if it has this command's results
    and `force` is off, or if something of the user's is in the way of `names`. Other commands'
    results stay. Without `publish`, the folder is left as it was.
    """

    def __init__(self, path: Path, command: str, *, force: bool, names: Iterable[str] = ()) -> None:
        self.path = path
        self.stage = path / _STAGE  #: An empty, hidden folder in which to write the results.
        self._command, self._force, self._names = command, force, names
        self._published: dict[str, list[str]] | None = None

    def __enter__(self) -> "OutputFolder":
        with ExitStack() as stack:
            self._hold(stack)
            self._runs = _read_record(self.path)
            earlier = self._runs.get(self._command)
            if earlier and earlier["finished"] and not self._force:
                for name in filter(self._is_result, earlier["files"]):
                    raise self._needs_force(name)
            self.check(self._names)
            shutil.rmtree(self.stage, ignore_errors=True)  # Left by a run that was killed.
            self.stage.mkdir()
            stack.callback(shutil.rmtree, self.stage, ignore_errors=True)
            self._held = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        with self._held:
            # The run's last act: if it is killed before this, its repeat needs no `force`.
            if self._published is not None:
                self._record(_Run(finished=True, files=self._published))

    @property
    def is_published(self) -> bool:
        return self._published is not None

    def _hold(self, stack: ExitStack) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise NotADirectoryError(f"{self.path} is a file, where a folder is to be written")
        for folder in reversed([self.path, *self.path.parents]):
            if not folder.exists():
                folder.mkdir(exist_ok=True)
                stack.callback(remove_if_empty, folder)
        stack.enter_context(locked(self.path / _LOCK, self.path))

    def _needs_force(self, name: str) -> FileExistsError:
        return FileExistsError(
            f"{self.path / name} already exists; choose another place, or pass --force"
        )

    def _checksums(self, name: str) -> list[str]:
        return [each for run in self._runs.values() for each in run["files"].get(name, ())]

    def _is_result(self, name: str) -> bool:
        """Whether it is as a run left it. A result that was edited since is the user's work."""
        path, known = self.path / name, self._checksums(name)
        return bool(known) and path.is_file() and _checksum(path) in known

    def check(self, names: Iterable[str]) -> None:
        """Raise FileExistsError unless files of these names, as in `masks/1.png`, may be written.

        `publish` checks every file. Call this to find out before a long job.
        """
        own = self._runs[self._command]["files"] if self._command in self._runs else {}
        for name in names:
            for folder in PurePath(name).parents[:-1]:
                if os.path.lexists(self.path / folder) and not (self.path / folder).is_dir():
                    raise self._in_the_way(folder.as_posix())
            if os.path.lexists(self.path / name):
                if not self._is_result(name):
                    raise self._in_the_way(name)
                if name not in own and not self._force:
                    raise self._needs_force(name)

    def _in_the_way(self, name: str) -> FileExistsError:
        origin = (
            "was changed after a run wrote it"
            if self._checksums(name)
            else "is not on record as a result"
        )
        return FileExistsError(
            f"{self.path / name} already exists and {origin}, so not even --force replaces it; "
            "move it away, or choose another folder"
        )

    def _record(self, run: _Run) -> None:
        self._runs[self._command] = run
        with whole_file(self.path / RECORD) as partial:
            partial.write_text(json.dumps(self._runs, sort_keys=True), encoding="utf-8")

    def publish(self, last: str | None = None) -> None:
        """Put the staged files in place of all that this command wrote here before.

        The file called `last` moves last, so that it vouches for the others.
        """
        staged = {
            path.relative_to(self.stage).as_posix(): [_checksum(path)]
            for path in self.stage.rglob("*")
            if path.is_file()
        }
        self.check(staged)
        earlier = self._runs[self._command]["files"] if self._command in self._runs else {}
        either = {name: staged[name] + self._checksums(name) for name in staged}
        for run in self._runs.values():
            run["files"] = {name: sums for name, sums in run["files"].items() if name not in staged}
        self._record(_Run(finished=False, files=earlier | either))

        for name in filter(self._is_result, earlier.keys() - staged.keys()):
            (self.path / name).unlink()
            for folder in PurePath(name).parents[:-1]:
                remove_if_empty(self.path / folder)
        for name in sorted(staged, key=lambda name: name == last):
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.stage / name).replace(self.path / name)
        self._published = staged


def remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
