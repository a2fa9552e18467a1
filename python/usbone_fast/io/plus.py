"""PLUS and Slicer sequences: orientation, times, transforms, and the configuration's field."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .._arguments import Frame, Pair
from ..geometry import FanField, Geometry, Region
from .headers import open_sequence
from .placement import Stated
from .recording import Frames, Recording
from .sequence import SequenceFile
from .transforms import (
    Config,
    Transforms,
    parse_matrix,
    split_name,
    usable,
)

_FRAME_FIELD = re.compile(r"Seq_Frame(\d+)_(.+)")
_INDEX_FIELD = re.compile(r"axis\dindexvalues")
#: "??" is what Slicer writes: it never turns an image.
_FLIPS = {"MF": (1, 1), "UF": (1, -1), "MN": (-1, 1), "UN": (-1, -1), "??": (1, 1)}


def _flips(fields: dict[str, str]) -> tuple[int, int]:
    """The steps along rows and columns that give PLUS's own orientation, MF."""
    kind = fields.get("ultrasoundimagetype", "BRIGHTNESS").upper()
    orientation = fields.get("ultrasoundimageorientation", "MF").upper()
    if kind.startswith("RF"):
        raise ValueError(f"it holds RF data ({kind}), and not B-mode images")
    if orientation[:2] in ("FM", "FU", "NM", "NU"):
        raise ValueError(f"its rows are scan lines (orientation {orientation}), as in RF data")
    if orientation[:2] not in _FLIPS:
        raise ValueError(f"its UltrasoundImageOrientation, {orientation}, is undefined")
    return _FLIPS[orientation[:2]]


def frame_fields(file: SequenceFile) -> dict[str, dict[int, str]]:
    columns: dict[str, dict[int, str]] = {}
    for key, value in file.fields.items():
        if (match := _FRAME_FIELD.fullmatch(key)) and int(match[1]) < file.count:
            columns.setdefault(match[2], {})[int(match[1])] = value
    return columns


def tracked_transforms(columns: dict[str, dict[int, str]], count: int) -> Transforms:
    transforms: Transforms = {}
    for name, texts in columns.items():
        if name.endswith("Transform") and (link := split_name(name.removesuffix("Transform"))):
            matrices, status = np.full((count, 4, 4), np.nan), columns.get(name + "Status", {})
            for index, text in texts.items():
                if status.get(index, "").upper() == "OK":
                    matrices[index] = parse_matrix(text, f"{name} of frame {index}")
            transforms[link] = usable(matrices)
    return transforms


def scan_geometry(
    config: Config, shape: tuple[int, ...], spacing: Pair, notes: list[str]
) -> Geometry | None:
    """The field that ScanConversion describes, in the calibrated spacing."""
    fields = config.scan_conversion

    def numbers(name: str) -> list[float]:
        return [float(word) for word in fields.get(name, "").split()]

    try:
        (sx, sy), (cx, cy) = (
            numbers("OutputImageSpacingMmPerPixel"),
            numbers("TransducerCenterPixel"),
        )
        if not np.allclose((sy, sx), spacing, rtol=0.02):
            notes.append(
                f"ScanConversion gives {sy:.4g} x {sx:.4g} mm per pixel and the calibration "
                f"{spacing[0]:.4g} x {spacing[1]:.4g}. "
                "The calibration is used, and the field is found in the picture."
            )
            return None
        if numbers("OutputImageSizePixel") != [shape[1], shape[0]]:
            return None
        if fields.get("TransducerGeometry", "").upper() == "CURVILINEAR":
            inner, outer, first, last = (
                float(fields[name])
                for name in ("RadiusStartMm", "RadiusStopMm", "ThetaStartDeg", "ThetaStopDeg")
            )
            scale = spacing[0] / sy
            return FanField((cy - inner / sy, cx), (inner * scale, outer * scale), (first, last))
        # The stated width is often a little off, so the field is found within it.
        half, depth = (
            float(fields["TransducerWidthMm"]) / (2 * sx),
            float(fields["ImagingDepthMm"]) / sy,
        )
        return Region(round(cy), round(cx - half), round(depth), round(2 * half))
    except (KeyError, ValueError, ZeroDivisionError):
        return None  # It is optional, and often partial.


def timestamps(texts: Sequence[str]) -> NDArray[np.float64] | None:
    try:
        return np.array(texts, np.float64)
    except ValueError:  # Some are missing, or Slicer's index is text.
        return None


def _times(file: SequenceFile, columns: dict[str, dict[int, str]]) -> NDArray[np.float64] | None:
    if stamps := columns.get("Timestamp"):
        return timestamps([stamps.get(i, "") for i in range(file.count)])
    for key, values in file.fields.items():
        if _INDEX_FIELD.fullmatch(key) and len(texts := values.split()) == file.count:
            return timestamps(texts)
    return None


def read_sequence(path: Path) -> tuple[Recording, Stated]:
    file = open_sequence(path)
    data, columns = file.data or path, frame_fields(file)
    down, across = _flips(file.fields)
    file.check(data.stat().st_size)
    if "segment0_id" in file.fields:
        raise ValueError("it is a segmentation, and not ultrasound")
    # Fields for only one frame may be those of a whole volume.
    if file.is_volume and file.count > 1 and all(len(texts) == 1 for texts in columns.values()):
        raise ValueError(
            "it is a volume, and not frames: its third axis has a place in space. "
            "Give the sweep that it was reconstructed from"
        )

    def stream(start: int) -> Iterator[Frame]:
        with data.open("rb") as opened:
            for frame in file.frames_in(opened, start):
                yield frame[::down, ::across]

    frames = Frames(
        path,
        file.count,
        stream,
        is_deep=file.dtype != np.uint8,
        can_seek=not file.compressed and not file.frames_fastest,
    )
    recording = Recording(frames, timestamps=_times(file, columns))
    if status := columns.get("ImageStatus") or columns.get("Status"):
        recording.valid = np.array([status.get(i, "OK").upper() == "OK" for i in range(file.count)])
    stated = Stated(file.count, tracked_transforms(columns, file.count), takes_config=True)
    # PLUS ignores the header's spacing.
    if not columns and "ultrasoundimageorientation" not in file.fields:
        stated.spacing, stated.spacing_source = file.spacing, "the file's header"
        stated.pixel_to_image = file.pixel_to_ras
    file.fields = {}  # The frames outlive them.
    return recording, stated
