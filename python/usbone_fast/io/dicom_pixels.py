"""From a DICOM file's stored values to the grey that a viewer shows (PS3.3 C.7.6.3 and C.11)."""

import numpy as np
import pydicom
from pydicom.pixels import apply_color_lut, apply_modality_lut
from pydicom.uid import UID

from .. import _core
from .._arguments import Frame, Pair
from .levels import usual_range
from .recording import Frames

_GREY_STEP = 8  # Between the pixels that tell which colour space a frame is in.
_CLEARLY_GREYER = 4


def functional_group(header: pydicom.Dataset, name: str) -> pydicom.Dataset:
    """Where an enhanced file keeps what an ordinary one has at its top level."""
    shared = (header.get("SharedFunctionalGroupsSequence") or [{}])[0]
    group: pydicom.Dataset = (shared.get(name) or [header])[0]
    return group


def _first(dataset: pydicom.Dataset, name: str, default: float) -> float:
    value = dataset.get(name)
    return default if value is None or value == "" else float(np.ravel(value)[0])


def _window(header: pydicom.Dataset) -> Pair | None:
    """The stored values that the first window shows as black and white (C.11.2.1.2)."""
    window = functional_group(header, "FrameVOILUTSequence")
    centre, width = _first(window, "WindowCenter", np.nan), _first(window, "WindowWidth", 0)
    rescale = functional_group(header, "PixelValueTransformationSequence")
    slope, intercept = _first(rescale, "RescaleSlope", 1), _first(rescale, "RescaleIntercept", 0)
    if not (width > 1 and slope > 0 and np.isfinite(centre)):
        return None
    black, white = ((centre + end - intercept) / slope for end in (-width / 2, width / 2 - 1))
    # Padding must stay black, for the field to be found.
    black = black if header.get("PixelRepresentation") else max(black, 0)
    return (black, white) if black < white else None


def _look_up(values: Frame, table: pydicom.Dataset) -> Frame:
    """pydicom's own function wraps the indices of a long table of 8-bit entries."""
    entries = table.LUTData
    entries = (
        np.frombuffer(entries, "<u2") if isinstance(entries, bytes) else np.array(entries, "u2")
    )
    return np.asarray(entries.take(values.astype(int) - table.LUTDescriptor[1], mode="clip"))


def _palette(header: pydicom.Dataset, syntax: UID) -> Frame:
    """The grey of each index."""
    colours = apply_color_lut(np.arange(2**header.BitsAllocated).reshape(-1, 256), header)
    # pydicom reads a plain table in this machine's byte order.
    if not syntax.is_little_endian and "RedPaletteColorLookupTableData" in header:
        colours = colours.byteswap()
    white = 255 if colours.max() <= 255 else 65535  # 8-bit entries may lie in 16-bit words.
    return _core.to_grey(colours, (0, white)).ravel()


def _is_ycbcr(pixels: Frame, is_labelled_so: bool, middle: int) -> bool:
    """Files often name the wrong colour space. B-mode is grey in the right one."""
    first, *others = np.moveaxis(pixels[::_GREY_STEP, ::_GREY_STEP].astype(np.int32), 2, 0)
    as_ycbcr, as_rgb = (np.abs(np.array(others) - grey).mean() for grey in (middle, first))
    if is_labelled_so:
        return bool(as_rgb * _CLEARLY_GREYER >= as_ycbcr)
    return bool(as_ycbcr * _CLEARLY_GREYER < as_rgb)


class Display:
    """Turns stored frames to grey ones, whose black and white are `value_range`."""

    def __init__(self, header: pydicom.Dataset, syntax: UID, stored: Frames) -> None:
        self._header, self._colours = header, header.PhotometricInterpretation
        self._top = 2 ** (header.BitsStored - (header.get("PixelRepresentation") or 0)) - 1
        self._palette = _palette(header, syntax) if self._colours == "PALETTE COLOR" else None
        self.value_range: Pair | None = None
        self.source: str | None = None  #: Of the range, unless it is that of plain 8-bit pixels.
        if not self._colours.startswith("MONOCHROME"):
            return
        if header.get("VOILUTSequence"):
            bits = header.VOILUTSequence[0].LUTDescriptor[2]
            self.value_range, self.source = (0, 2**bits - 1), "the DICOM lookup table"
        elif window := _window(header):
            self.value_range, self.source = window, "the DICOM window"
        elif header.BitsStored >= 16 and (usual := usual_range(stored.samples())):
            self.value_range, self.source = usual, "its brightest pixels"
        else:
            self.value_range, self.source = (0, self._top), "the DICOM BitsStored"
        if self.value_range == (0, 255) and header.BitsAllocated == 8:
            self.source = None

    def __call__(self, pixels: Frame) -> Frame:
        if self._palette is not None:
            return self._palette.take(pixels)
        if self.value_range is None:
            is_labelled = self._colours.startswith(("YBR_FULL", "YBR_PARTIAL"))
            if _is_ycbcr(pixels, is_labelled, (self._top + 1) // 2):
                pixels = pixels[..., 0]
            return _core.to_grey(pixels, (0, self._top))
        if tables := self._header.get("VOILUTSequence"):
            pixels = _look_up(apply_modality_lut(pixels, self._header), tables[0])
        if self._colours == "MONOCHROME1" or self._header.get("PresentationLUTShape") == "INVERSE":
            black, white = self.value_range
            flipped = black + white - np.clip(pixels, black, white)
            return np.asarray(flipped.astype(pixels.dtype) if white <= self._top else flipped)
        return pixels
