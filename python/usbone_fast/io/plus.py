"""PLUS and Slicer sequences: orientation, calibration and transform chains."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from .._arguments import Pair
from ..geometry import FanField, Geometry, Region
from .placement import Stated
from .recording import Frames, Recording
from .sequence import SequenceFile, open_metaimage, open_nrrd
from .transforms import (
    Config,
    Transforms,
    parse_matrix,
    split_name,
    usable,
)

_FRAME_FIELD = re.compile(r"Seq_Frame(\d+)_(.+)")
_FLIPS = {"MF": (1, 1), "UF": (1, -1), "MN": (-1, 1), "UN": (-1, -1)}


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


def _frame_fields(file: SequenceFile) -> dict[str, dict[int, str]]:
    columns: dict[str, dict[int, str]] = {}
    for key, value in file.fields.items():
        if (match := _FRAME_FIELD.fullmatch(key)) and int(match[1]) < file.count:
            columns.setdefault(match[2], {})[int(match[1])] = value
    return columns


def _tracked(columns: dict[str, dict[int, str]], count: int) -> Transforms:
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


def read_sequence(path: Path) -> tuple[Recording, Stated]:
    file = open_nrrd(path) if path.suffix.lower() in (".nrrd", ".nhdr") else open_metaimage(path)
    down, across = _flips(file.fields)
    file.check()
    frames = Frames(
        path, file.count, lambda start: (f[::down, ::across] for f in file.stream(start))
    )
    recording, columns = Recording(frames), _frame_fields(file)

    if status := columns.get("ImageStatus") or columns.get("Status"):
        recording.valid = np.array([status.get(i, "OK").upper() == "OK" for i in range(file.count)])
    indices = next(
        (v.split() for k, v in file.fields.items() if re.fullmatch(r"axis\dindexvalues", k)), []
    )
    times = columns.get("Timestamp") or dict(enumerate(indices))
    if len(times) == file.count:
        with suppress(ValueError):  # Slicer's index may be text.
            recording.timestamps = np.array([float(times[i]) for i in range(file.count)])

    stated = Stated(file.count, _tracked(columns, file.count), takes_config=True)
    # PLUS ignores the header's spacing.
    if not columns and "ultrasoundimageorientation" not in file.fields:
        stated.spacing, stated.spacing_source = file.spacing, "the file's header"
    file.fields = {}  # The frames outlive them.
    return recording, stated
