"""Walking folders."""

import os
import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from .._output import RECORD, results_in


def natural_key(path: Path) -> list[str | int]:
    """Sorts frame_2 before frame_10."""
    parts = re.split(r"([0-9]+)", path.as_posix().casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)]


def _walk(root: Path) -> Iterator[Path]:
    """Links are followed last, so that a folder is entered once, and by its own name."""
    entered = set(root.resolve().parents)
    waiting = deque([root])
    while waiting:
        folder = waiting.popleft()
        if (real := folder.resolve()) in entered:
            continue
        entered.add(real)
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        for entry in entries:
            if entry.name == RECORD or not (entry.name.startswith(".") or entry.is_dir()):
                yield folder / entry.name
            elif not entry.name.startswith("."):
                (waiting.append if entry.is_symlink() else waiting.appendleft)(folder / entry.name)


def find_files(folder: Path, *, with_results: bool) -> list[Path]:
    """The files in a folder and its subfolders, in natural order, but for hidden ones.

    Results are the files that this package's commands wrote there.
    """
    found = list(_walk(folder)) if folder.is_dir() else []
    records = [path for path in found if path.name == RECORD]
    skipped = set(records)
    if not with_results:
        skipped.update(*(results_in(record.parent) for record in records))
    return sorted((path for path in found if path not in skipped), key=natural_key)
