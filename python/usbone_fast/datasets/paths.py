"""Finding the files that a manifest names, and listing what is wrong with them."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path


def fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


class FileFinder:
    """Resolves paths as Windows would: with either slash, and in any letter case."""

    def __init__(self, base: Path) -> None:
        self._base = base
        self._listings: dict[Path, dict[str, list[Path]]] = {}

    def _entries(self, folder: Path, name: str) -> list[Path]:
        if folder not in self._listings:
            listing = self._listings[folder] = defaultdict(list)
            for entry in folder.iterdir() if folder.is_dir() else ():
                listing[fold(entry.name)].append(entry)
        return self._listings[folder].get(fold(name), [])

    def find(self, text: str, what: str) -> Path:
        if not text:
            raise ValueError(f"it names no {what}")
        written = Path(text.replace("\\", "/"))
        path = self._base
        try:
            if (path / written).is_file():
                return path / written
            for part in written.parts:
                matches = [path / part] if (path / part).exists() else self._entries(path, part)
                if len(matches) > 1:
                    raise ValueError(f"{what} {text!r} matches several files but for letter case")
                path = matches[0] if matches else path / part
            if path.is_file():
                return path
        except OSError as error:
            raise ValueError(f"{what} {text!r} cannot be read: {error.strerror}") from error
        raise ValueError(f"{what} {text!r} does not exist")


def raise_all(source: object, faults: Iterable[str]) -> None:
    """Raise one ValueError that lists every fault, each "place: cause", if there are any.

    A cause that many places share is given once.
    """
    places: dict[str, list[str]] = defaultdict(list)
    for fault in faults:
        place, _, cause = fault.partition(": ")
        places[cause].append(place)
    if count := sum(map(len, places.values())):
        lines = (f"{some_of(alike)}: {cause}" for cause, alike in places.items())
        raise ValueError("\n  ".join([f"{source} has {plural(count, 'problem')}:", *lines]))


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def some_of(names: Sequence[object], shown: int = 5) -> str:
    more = f" and {len(names) - shown} more" if len(names) > shown else ""
    return ", ".join(map(str, names[:shown])) + more
