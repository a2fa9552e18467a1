"""Ultrasound DICOM, by pydicom. Nothing that identifies a patient is read from the header."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pydicom
from pydicom import uid
from pydicom.pixels import get_decoder, iter_pixels

from .._arguments import Frame, Pair
from ..geometry import Region
from .dicom_pixels import Display, functional_group
from .placement import Stated
from .recording import Frames, Recording, check_sides

# Codes of the Sequence of Ultrasound Regions (PS3.3 C.8.5.5).
_NO_FORMAT, _TWO_DIMENSIONAL = 0, 1
_TISSUE, _COLOUR_FLOW = 1, 2
_CENTIMETRES = 3
#: Ultrasound, and what frame grabbers and converters call their pictures.
_MODALITIES = ("US", "IVUS", "OT", "SC", "XC")
_KINDS = re.compile("Ultrasound|US Volume|Secondary Capture|Photographic")
_EDGE_SLACK = 0.02  # Of a side: scanners count a region's last pixel in several ways.


class _UltrasoundRegion(NamedTuple):
    top: int
    left: int
    bottom: int
    right: int
    steps_mm: Pair | None  #: Along rows and columns; negative where the axis is reversed.

    @classmethod
    def of(cls, item: pydicom.Dataset) -> "_UltrasoundRegion":
        corners = ("MinY0", "MinX0", "MaxY1", "MaxX1")
        top, left, bottom, right = (item.get(f"RegionLocation{name}") or 0 for name in corners)
        row_mm, column_mm = (10 * (item.get(f"PhysicalDelta{axis}") or 0) for axis in "YX")
        in_cm = all(item.get(f"PhysicalUnits{axis}Direction") == _CENTIMETRES for axis in "YX")
        is_scaled = in_cm and 0 < abs(row_mm * column_mm) < np.inf
        return cls(top, left, bottom, right, (row_mm, column_mm) if is_scaled else None)

    def holds(self, other: "_UltrasoundRegion") -> bool:
        """Whether `other` is a part of the same picture."""
        starts = self.top <= other.top and self.left <= other.left
        ends = self.bottom >= other.bottom and self.right >= other.right
        return starts and ends and self.steps_mm == other.steps_mm


def _transfer_syntax(header: pydicom.Dataset) -> uid.UID:
    """A file without a preamble states none, and is not compressed."""
    is_implicit, is_little_endian = header.original_encoding
    explicit = uid.ExplicitVRLittleEndian if is_little_endian else uid.ExplicitVRBigEndian
    implied = uid.ImplicitVRLittleEndian if is_implicit else explicit
    syntax: uid.UID = header.file_meta.get("TransferSyntaxUID") or implied
    if syntax in uid.MPEGTransferSyntaxes:
        raise ValueError(f"its pixels are a video stream ({syntax.name}); export them as frames")
    if not (decoder := get_decoder(syntax)).is_available:
        raise ValueError(
            f"decoding {syntax.name} needs one of: {'; '.join(decoder.missing_dependencies)}"
        )
    return syntax


def _tissue_regions(header: pydicom.Dataset) -> list[_UltrasoundRegion]:
    items = header.get("SequenceOfUltrasoundRegions") or []
    flat = [item for item in items if item.get("RegionSpatialFormat") == _TWO_DIMENSIONAL]
    unsaid = [item for item in items if (item.get("RegionSpatialFormat") or 0) == _NO_FORMAT]
    if items and not flat and not unsaid:
        raise ValueError("it has no B-mode region, only M-mode, spectra or waveforms")
    tissue = (
        [item for item in flat if item.get("RegionDataType") == _TISSUE]
        or [item for item in flat if item.get("RegionDataType") == _COLOUR_FLOW]
        or flat
        or [item for item in unsaid if _UltrasoundRegion.of(item).steps_mm]
    )
    regions = list(dict.fromkeys(map(_UltrasoundRegion.of, tissue)))
    return [r for r in regions if not any(other != r and other.holds(r) for other in regions)]


def _choose_region(header: pydicom.Dataset, wanted: int | None) -> _UltrasoundRegion | None:
    regions = _tissue_regions(header)
    if len(regions) <= 1 and not wanted:
        return regions[0] if regions else None
    if wanted is None or not 0 <= wanted < len(regions):
        listed = "; ".join(
            f"{i}: columns {r.left}-{r.right}, rows {r.top}-{r.bottom}"
            for i, r in enumerate(regions)
        )
        raise ValueError(
            f"it has {len(regions)} tissue regions; choose one with --region ({listed})"
        )
    return regions[wanted]


def _may_be_shrunk(region: _UltrasoundRegion, rows: int, columns: int) -> bool:
    """A region past the picture keeps its scale only if, on the other axis, it fits exactly."""
    ends = (region.bottom, rows), (region.right, columns)
    is_past = any(end > side * (1 + _EDGE_SLACK) for end, side in ends)
    return is_past and not any(end in (side - 1, side) for end, side in ends)


def _pixel_spacing(header: pydicom.Dataset, count: int) -> Any:
    """One pair, or one for each frame of an enhanced file."""
    shared = functional_group(header, "PixelMeasuresSequence").get("PixelSpacing")
    own = [
        (group.get("PixelMeasuresSequence") or [{}])[0].get("PixelSpacing") or (np.nan, np.nan)
        for group in header.get("PerFrameFunctionalGroupsSequence") or []
    ]
    spacing = np.array(shared or (own if len(own) == count else []), float)
    return spacing if spacing.shape[-1:] == (2,) else None


def _stated(header: pydicom.Dataset, region: _UltrasoundRegion | None, count: int) -> Stated:
    stated = Stated(count)
    ratio = np.array(header.get("PixelAspectRatio") or [], float)
    if ratio.shape == (2,) and ratio.all():
        stated.aspect = float(ratio[0] / ratio[1])
    if region and _may_be_shrunk(region, header.Rows, header.Columns):
        stated.distrust = "its ultrasound region is larger than its picture, which may be shrunk"
    elif region and region.steps_mm:
        stated.spacing = np.abs(region.steps_mm)
        stated.spacing_source = "the DICOM ultrasound region"
    else:
        stated.spacing = _pixel_spacing(header, count)
        stated.spacing_source = "the DICOM PixelSpacing"
    return stated


def _timestamps(header: pydicom.Dataset, count: int) -> Any:
    steps = np.atleast_1d(np.array(header.get("FrameTimeVector") or [], float))
    if len(steps) == count:
        return np.cumsum(steps) / 1000
    return np.arange(count) * float(header.FrameTime) / 1000 if header.get("FrameTime") else None


def _read_header(path: Path) -> pydicom.Dataset:
    header = pydicom.dcmread(path, stop_before_pixels=True, force=True)
    if (modality := header.get("Modality")) and modality not in _MODALITIES:
        raise ValueError(f"its modality is {modality}, and not ultrasound")
    kind = uid.UID(header.get("SOPClassUID") or "").name
    if not modality and kind.endswith("Storage") and not _KINDS.search(kind):
        raise ValueError(f"its class is {kind}, and not ultrasound")
    if (
        header.get("DimensionOrganizationType") == "3D"
        and int(header.get("NumberOfFrames") or 1) > 1
    ):
        raise ValueError("it is a volume, and not frames")
    if not header.get("Rows") or not header.get("Columns"):
        raise ValueError("it is a DICOM file without an image, or is truncated")
    check_sides(header.Rows, header.Columns)
    return header


def read_dicom(path: Path, wanted_region: int | None) -> tuple[Recording, Stated]:
    header = _read_header(path)
    rows, columns = header.Rows, header.Columns
    count, syntax = int(header.get("NumberOfFrames") or 1), _transfer_syntax(header)
    frame_bytes = 8 if syntax.is_compressed or syntax.is_deflated else rows * columns
    if not 0 < count * frame_bytes <= path.stat().st_size:
        raise ValueError(f"it is truncated: it is too short for its {count} frames")
    region = _choose_region(header, wanted_region)
    is_upside_down = bool(region and region.steps_mm and region.steps_mm[0] < 0)

    def stored(start: int) -> Iterator[Frame]:
        source = pydicom.dcmread(path) if syntax.is_deflated else path
        indices = range(start, count) if start else None
        return iter_pixels(source, indices=indices, raw=True, transfer_syntax_uid=syntax)

    display = Display(header, syntax, Frames(path, count, stored))

    def stream(start: int) -> Iterator[Frame]:
        return (display(pixels)[:: -1 if is_upside_down else 1] for pixels in stored(start))

    stated = _stated(header, region, count)
    recording = Recording(
        Frames(path, count, stream),
        timestamps=_timestamps(header, count),
        value_range=display.value_range,
        value_range_source=display.source,
    )
    if is_upside_down:
        recording.notes.append("It is stored upside down; rows and poses refer to it upright.")
    if region and not stated.distrust:
        if region.bottom > rows or region.right > columns:
            recording.notes.append(
                "Its ultrasound region reaches past the image, which is taken to be cropped."
            )
        bottom, right = min(region.bottom + 1, rows), min(region.right + 1, columns)
        height, width = bottom - region.top, right - region.left
        if min(height, width) > 1:
            top = rows - bottom if is_upside_down else region.top
            recording.geometry = Region(top, region.left, height, width)
    return recording, stated
