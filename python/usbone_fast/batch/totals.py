"""What a run, or a part of one, has to report."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TypeAlias

#: Stands for the source in a message, so that the messages of many sources can be told as one.
SOURCE = "\0"
_NAMES_SHOWN = 5

#: For each message, the names of the sources that it is about.
Messages: TypeAlias = dict[str, list[str]]


@dataclass
class Totals:
    frames: int = 0
    with_bone: int = 0
    posed: int = 0  #: Frames with a valid pose.
    unposed: int = 0  #: Frames of a tracked recording without one.
    rows: int = 0  #: In frames.csv, which lists faults too.
    faults: Messages = field(default_factory=dict)
    notes: Messages = field(default_factory=dict)
    scales: Messages = field(default_factory=dict)
    spaces: Messages = field(default_factory=dict)  #: The coordinate frames of the valid poses.
    paths: list[str] = field(default_factory=list)  #: Of the sources that were done to their end.

    @property
    def is_tracked(self) -> bool:
        return self.posed + self.unposed > 0

    def note(self, sentence: str) -> None:
        """About the whole run."""
        self.notes[sentence] = []

    def add(self, other: "Totals") -> None:
        for name, value in vars(other).items():
            if isinstance(value, dict):
                for message, sources in value.items():
                    vars(self)[name].setdefault(message, []).extend(sources)
            else:
                vars(self)[name] += value

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self)), encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> "Totals":
        return cls(**json.loads(path.read_bytes()))


def listed(names: list[str]) -> str:
    """One source by its name, or many by their count and first names."""
    if len(names) == 1:
        return names[0]
    more = ", ..." * (len(names) > _NAMES_SHOWN)
    return f"{len(names)} files ({', '.join(names[:_NAMES_SHOWN])}{more})"


def sentences(messages: Messages) -> Iterator[str]:
    """Each message once, however many sources it is about."""
    for message, names in messages.items():
        yield message.replace(SOURCE, listed(names))
