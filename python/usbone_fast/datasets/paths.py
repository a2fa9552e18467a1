"""Finding the files that a manifest names, and pairing the files of two folders."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from ..io.images import find_images

_LABEL_WORD = re.compile(r"[-_. ](mask|label|seg|gt|pred|prediction)$")


def _fold(name: str) -> str:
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
                listing[_fold(entry.name)].append(entry)
        return self._listings[folder].get(_fold(name), [])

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


class UnpairedError(ValueError):
    """No file is named like the image."""


class PairingFolder:
    """A folder of labels or predictions, each named like its image.

    The extension may differ, and the name may end in a word such as `_mask`.
    """

    def __init__(self, folder: Path, suffixes: Collection[str]) -> None:
        if not folder.is_dir():
            raise ValueError(f"{folder} is not a folder")
        self.folder = folder
        self._files: dict[str, list[Path]] = defaultdict(list)
        for path in find_images(folder, suffixes):
            key = _fold(path.relative_to(folder).with_suffix("").as_posix())
            self._files[_LABEL_WORD.sub("", key)].append(path)

    def find(self, name: str) -> Path:
        """The file for the image called `name`, under as many of its folders as match."""
        parts = _LABEL_WORD.sub("", _fold(Path(name).with_suffix("").as_posix())).split("/")
        for start in range(len(parts)):
            matches = self._files.get("/".join(parts[start:]), [])
            if len(matches) > 1:
                raise ValueError(f"both {matches[0]} and {matches[1]} match it")
            if matches:
                return matches[0]
        raise UnpairedError(f"no file in {self.folder} matches it")


def raise_all(source: object, faults: Iterable[str]) -> None:
    """Raise one ValueError that lists every fault, if there are any."""
    if listed := list(faults):
        count = "1 problem" if len(listed) == 1 else f"{len(listed)} problems"
        raise ValueError("\n  ".join([f"{source} has {count}:", *listed]))
