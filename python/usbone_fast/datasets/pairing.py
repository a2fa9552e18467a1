"""Pairing label files with scans by name."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from .classes import Choice
from .formats import is_readable, stem
from .paths import fold, plural, some_of

_PLAIN = "mask"  # Stands for an ending that names no class, or none at all.
_PLAIN_WORDS = re.compile(r"mask|label(?:map|s|led)?|seg(?:mentation)?|gt|annotation|shapes")
#: Where a scan's name may end within a label's: before a separator, or where digits give way.
_WORD_END = re.compile(r"(?=[-_. (#])|(?<=\d)(?=[^\W\d])|$")
#: A last word that scans may share, as in `_image`, or nnU-Net's channel.
_LAST_WORD = re.compile(r"[-_. ]([^\W\d_]+|0000)$")


def _parts(name: str) -> tuple[str, ...]:
    path = PurePosixPath(fold(name))
    return (*path.parent.parts, stem(path.name))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text)


def _ending_class(ending: str) -> str:
    """ "-rib_line2" is of the class "rib_line". A bare number may be another scan's, and stays."""
    words = [word for word in _words(ending) if not _PLAIN_WORDS.fullmatch(word)]
    number = re.fullmatch(r"[-_. (]+(\d+)\)?", ending)
    return "_".join(words) or (number[1] if number else _PLAIN)


class _Index:
    """Scans by name, with and without their leading folders."""

    def __init__(self, names: Sequence[str], trim: bool) -> None:
        self._whole: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._tails: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for name in names:
            *folders, last = _parts(name)
            parts = (*folders, _LAST_WORD.sub("", last) if trim else last)
            self._whole[parts].append(name)
            for start in range(1, len(parts)):
                self._tails[parts[start:]].append(name)

    def match(self, label: str) -> tuple[list[str], str]:
        """The scans with the longest name that starts the label's, and the rest of that."""
        *folders, last = _parts(label)
        for end in sorted({found.start() for found in _WORD_END.finditer(last)}, reverse=True):
            key = (*folders, last[:end])
            if names := self._whole.get(key) or self._tails.get(key):
                return names, last[end:]
        return [], ""


def masks_among(names: Sequence[str], choice: Choice) -> set[str]:
    """Those that are another's name with an ending such as `_mask`, or with a chosen class."""

    def ends_like_a_mask(name: str) -> bool:
        words = _words(_parts(name)[-1])
        endings = {"_".join(words[start:]) for start in range(len(words))}
        return any(_PLAIN_WORDS.fullmatch(each) or each in choice.classes for each in endings)

    masks = set(filter(ends_like_a_mask, names))
    scans = [name for name in names if name not in masks]
    indices = [_Index(scans, trim) for trim in (False, True)]
    return {name for name in masks if any(index.match(name)[0] for index in indices)}


class Pairing:
    """Each scan's label files. A label is named like its scan, with any ending and extension.

    Endings that differ, as in `1-rib.png` and `1-pleura.png`, are classes to choose from.
    """

    def __init__(
        self, names: Sequence[str], folder: Path, files: Iterable[Path], choice: Choice
    ) -> None:
        self.notes: list[str] = []
        self.unpaired: list[Path] = []
        self._folder, files = folder, list(files)
        matches = list(self._matches(_Index(names, trim=False), files))
        last_words = {
            found and found[1] for found in (_LAST_WORD.search(_parts(n)[-1]) for n in names)
        }
        if not matches and len(last_words) == 1:
            matches = list(self._matches(_Index(names, trim=True), files))
        paired = {path for _, path, _ in matches}
        self.unpaired = [path for path in files if path not in paired]

        endings = Counter(ending for _, path, ending in matches if is_readable(path))
        #: Those of the user's classes that are endings.
        self.used = choice.classes & endings.keys()
        chosen = choice.among(endings, folder, "file", self.notes) if len(endings) > 1 else endings
        self._files: dict[str, list[Path]] = defaultdict(list)
        self._unreadable: dict[str, list[Path]] = defaultdict(list)
        for name, path, ending in matches:
            if not is_readable(path):
                self._unreadable[name].append(path)
            elif ending in chosen:
                self._files[name].append(path)
        self._note_extras()

    def _matches(self, index: _Index, files: list[Path]) -> Iterator[tuple[str, Path, str]]:
        for path in files:
            names, ending = index.match(path.relative_to(self._folder).as_posix())
            if len(names) > 1:
                raise ValueError(f"{path} matches both {names[0]} and {names[1]}; use subfolders")
            if names:
                yield names[0], path, _ending_class(ending)

    def _note_extras(self) -> None:
        whole = ([path for path in paths if "#" not in path.name] for paths in self._files.values())
        if several := [paths for paths in whole if len(paths) > 1]:
            self.notes.append(
                f"Several label files are merged for {plural(len(several), 'image')}, such as "
                f"{some_of([path.name for path in several[0]])}."
            )
        extras = [path for name in self._files for path in self._unreadable.get(name, ())]
        if extras:
            self.notes.append(f"These are in a format that is not read: {some_of(extras)}.")

    def files(self, name: str) -> list[Path]:
        """A scan's labels. If all are in unknown formats it gives those, whose reading says so."""
        return self._files.get(name) or self._unreadable.get(name, [])
