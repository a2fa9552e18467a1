"""One labelled frame."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .. import _core
from .._arguments import Frame, Pair
from ..geometry import Geometry, Grid, as_geometry
from ..parameters import FeatureParameters
from .labels import Label, LabelSource, load_label
from .scans import ClipFrame, read_frame

UNKNOWN_SUBJECT = "unknown"


def fingerprint(frame: Frame) -> str:
    """A short digest of a frame's pixels, by which a model knows what it was trained on."""
    return hashlib.sha256(np.ascontiguousarray(frame).data).hexdigest()[:16]


def coarse_grid(frame: Frame, spacing: Pair, geometry: Geometry | None = None) -> Grid:
    """Where a frame's field lies, with all of a segmenter's checks and little of its cost."""
    sampler = _core.FrameSampler(2.0, FeatureParameters())
    return Grid.of(sampler.load(frame, spacing, as_geometry(geometry)))


def clip_of(picture: str) -> str:
    """Pictures whose names differ only in a last number are taken for frames of one clip."""
    return re.sub(r"\d+(\.\w+)?$", "", picture)


@dataclass(frozen=True, slots=True)
class Example:
    """One labelled frame. Its pixels are read only by `load`."""

    name: str
    subject: str
    spacing: Pair
    image: Path | ClipFrame | Frame
    label: LabelSource
    row: int | None = None  #: In the manifest.

    @property
    def place(self) -> str:
        """How a message refers to this example."""
        if self.row is None:
            return self.name
        frame = f", frame {self.image.number}" if isinstance(self.image, ClipFrame) else ""
        return f"row {self.row}{frame}"

    @property
    def clip(self) -> tuple[str, str]:
        """What neighbouring frames have in common."""
        if isinstance(self.image, ClipFrame):
            return self.subject, self.image.scan.name
        return self.subject, clip_of(self.name)

    def load(self) -> tuple[Frame, Label]:
        frame = read_frame(self.image)
        return frame, load_label(self.label, frame.shape[:2], self.spacing)

    def fault(self) -> str | None:
        """Why a segmenter or a trainer would refuse it, if they would."""
        try:
            coarse_grid(self.load()[0], self.spacing)
        except (TypeError, ValueError) as error:
            return f"{self.place}: {error}"
        return None
