"""Ultrasound DICOM, by pydicom. Nothing that identifies a patient is read from the header."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.pixels import apply_color_lut, get_decoder, iter_pixels
from pydicom.uid import MPEGTransferSyntaxes

from .. import _core
from .._arguments import Frame
from ..geometry import Region
from .recording import Frames, Recording, check_sides

_TWO_DIMENSIONAL, _TISSUE, _COLOUR_FLOW, _CENTIMETRES = 1, 1, 2, 3


def _check_decoder(header: pydicom.Dataset) -> None:
    syntax = header.file_meta.TransferSyntaxUID
    if syntax in MPEGTransferSyntaxes:
        raise ValueError(f"its pixels are a video stream ({syntax.name}); export them as frames")
    if not (decoder := get_decoder(syntax)).is_available:
        raise ValueError(
            f"decoding {syntax.name} needs one of: {'; '.join(decoder.missing_dependencies)}"
        )


def _choose_region(header: pydicom.Dataset, wanted: int | None) -> Any:
    regions = header.get("SequenceOfUltrasoundRegions") or []
    flat = [r for r in regions if r.get("RegionSpatialFormat") == _TWO_DIMENSIONAL]
    if regions and not flat:
        raise ValueError("it has no B-mode region, only M-mode, spectra or waveforms")
    tissue = [r for r in flat if r.get("RegionDataType") == _TISSUE]
    tissue = tissue or [r for r in flat if r.get("RegionDataType") == _COLOUR_FLOW] or flat
    if len(tissue) <= 1 and not wanted:
        return tissue[0] if tissue else None
    if wanted is None or not 0 <= wanted < len(tissue):
        listed = "; ".join(
            f"{i}: columns {r.RegionLocationMinX0}-{r.RegionLocationMaxX1}, rows "
            f"{r.RegionLocationMinY0}-{r.RegionLocationMaxY1}"
            for i, r in enumerate(tissue)
        )
        raise ValueError(
            f"it has {len(tissue)} tissue regions; choose one with --region ({listed})"
        )
    return tissue[wanted]


def _apply_region(recording: Recording, region: Any, rows: int, columns: int) -> None:
    top, left = region.RegionLocationMinY0, region.RegionLocationMinX0
    bottom, right = region.RegionLocationMaxY1, region.RegionLocationMaxX1
    if bottom > rows or right > columns:
        recording.notes.append(
            "Its ultrasound region reaches past the image. If the image was cropped the scale "
            "holds; if it was resized, give the spacing."
        )
    height, width = min(bottom + 1, rows) - top, min(right + 1, columns) - left
    if height > 0 and width > 0:
        recording.geometry = Region(top, left, height, width)
    units = region.get("PhysicalUnitsYDirection"), region.get("PhysicalUnitsXDirection")
    row_mm, column_mm = (10 * abs(region.get(f"PhysicalDelta{axis}") or 0) for axis in "YX")
    if units == (_CENTIMETRES, _CENTIMETRES) and 0 < row_mm * column_mm < np.inf:
        recording.spacing, recording.spacing_source = (
            (row_mm, column_mm),
            "the DICOM ultrasound region",
        )


def _timestamps(header: pydicom.Dataset, count: int) -> Any:
    steps = np.atleast_1d(np.array(header.get("FrameTimeVector") or [], float))
    if len(steps) == count:
        return np.cumsum(steps) / 1000
    return np.arange(count) * float(header.FrameTime) / 1000 if header.get("FrameTime") else None


def read_dicom(path: Path, region: int | None) -> Recording:
    try:
        header = pydicom.dcmread(path, stop_before_pixels=True)
    except pydicom.errors.InvalidDicomError as error:
        raise ValueError("it is not a DICOM file") from error
    if not header.get("Rows") or not header.get("Columns"):
        raise ValueError("it is a DICOM file without an image, or is truncated")
    check_sides(header.Rows, header.Columns)
    _check_decoder(header)
    count, syntax = int(header.get("NumberOfFrames") or 1), header.file_meta.TransferSyntaxUID
    frame_bytes = 8 if syntax.is_compressed or syntax.is_deflated else header.Rows * header.Columns
    if not 0 < count * frame_bytes <= path.stat().st_size:
        raise ValueError(f"it is truncated: it is too short for its {count} frames")
    colours = header.PhotometricInterpretation
    white = 2 ** (header.BitsStored - header.get("PixelRepresentation", 0)) - 1

    def stream(start: int) -> Iterator[Frame]:
        source = pydicom.dcmread(path) if syntax.is_deflated else path
        # YBR comes out as RGB.
        for pixels in iter_pixels(source, indices=range(start, count) if start else None):
            if colours == "PALETTE COLOR":
                # A table's entries may be 8-bit values in 16-bit words.
                top = 2 ** header.RedPaletteColorLookupTableDescriptor[2] - 1
                yield _core.to_grey(apply_color_lut(pixels, header), (0, top))
            elif pixels.ndim == 3:
                yield _core.to_grey(pixels, (0, white))
            else:
                yield white - pixels if colours == "MONOCHROME1" else pixels

    recording = Recording(Frames(path, count, stream), timestamps=_timestamps(header, count))
    if colours.startswith("MONOCHROME"):
        recording.value_range = 0, white
    if (chosen := _choose_region(header, region)) is not None:
        _apply_region(recording, chosen, header.Rows, header.Columns)
    if recording.spacing is None and header.get("PixelSpacing"):
        row_mm, column_mm = map(float, header.PixelSpacing)
        recording.spacing, recording.spacing_source = (row_mm, column_mm), "the DICOM PixelSpacing"
    return recording
