"""Which class of a set of labels is bone."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias, get_args

from .marks import UNNAMED, Drawing, Filled
from .paths import fold, plural, some_of

#: One class or several: a value, a name, or a colour such as "255,0,204".
ClassesLike: TypeAlias = str | int | Iterable[str | int]

_WHITES = frozenset({"1", "255", "65535"})
_LISTED = 32


def class_name(text: str | int) -> str:
    """Letter case and spaces make no difference, nor does the way in which a colour is written."""
    name = " ".join(fold(str(text)).split())
    if re.fullmatch(r"#[0-9a-f]{6}", name):
        return ",".join(map(str, bytes.fromhex(name[1:])))
    return re.sub(r"[ ()]", "", name) if re.fullmatch(r"[\d, ()]+", name) else name


def _listing(counts: Counter[str], names: Collection[str], unit: str) -> str:
    ordered = sorted(names, key=lambda name: name.zfill(5) if name.isdecimal() else name)
    return some_of([f"{name!r} ({plural(counts[name], unit)})" for name in ordered], _LISTED)


@dataclass(frozen=True)
class Choice:
    """What the user has said about labels that can be read in more than one way."""

    classes: frozenset[str] = frozenset()
    filled: Filled | None = None
    option: str = "--class"  #: How messages name the way to give `classes`.
    settled: frozenset[str] = frozenset()  #: Those of `classes` that have picked files by name.

    @classmethod
    def of(cls, classes: ClassesLike, filled: str | None, option: str = "--class") -> "Choice":
        if filled is not None and filled not in get_args(Filled):
            raise ValueError(f"filled must be 'top' or 'centre', got {filled!r}")
        names = (
            classes if isinstance(classes, Iterable) and not isinstance(classes, str) else [classes]
        )
        return cls(frozenset(map(class_name, names)), filled, option)  # type: ignore[arg-type]

    def among(self, counts: Counter[str], source: object, unit: str, notes: list[str]) -> set[str]:
        """Those of several classes that are bone. Raises ValueError if that was not said."""
        chosen = counts.keys() & self.classes
        if not chosen:
            raise ValueError(
                f"{source} has the classes {_listing(counts, counts, unit)}; "
                f"say which is bone with {self.option}, and repeat it to merge several"
            )
        if others := counts.keys() - chosen:
            notes.append(f"In {source}, these are not bone: {_listing(counts, others, unit)}.")
        return chosen

    def apply(self, drawings: Sequence[Drawing], source: object, notes: list[str]) -> list[Drawing]:
        """The drawings with only their marks of bone.

        They are judged together, since a frame with one class may show only what is not bone.
        """
        held = [{class_name(mark.name) for mark in each.marks} - {UNNAMED} for each in drawings]
        counts = Counter(name for names in held for name in names)
        values = Counter({name: n for name, n in counts.items() if re.fullmatch(r"[-\d,]+", name)})
        bone = {UNNAMED}
        for kind in filter(None, (values, counts - values)):  # Masks' values, and shapes' names.
            is_white = kind.keys() <= _WHITES and all(len(kind.keys() & n) < 2 for n in held)
            if self.classes <= self.settled and (len(kind) == 1 or is_white):
                bone |= kind.keys()
            else:
                bone |= self.among(kind, source, "frame", notes)
        return [
            replace(
                drawing,
                marks=tuple(mark for mark in drawing.marks if class_name(mark.name) in bone),
                filled=self.filled,
            )
            for drawing in drawings
        ]
