"""Choosing a reader for a path."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .. import _core
from .._arguments import Frame, SpacingLike, as_spacing
from ..model import PathLike
from . import images
from .recording import Frames, Recording, check_sides, failure, scale_text

VIDEO_SUFFIXES = frozenset(
    {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm", ".wmv"}
)
SEQUENCE_SUFFIXES = frozenset({".mha", ".mhd", ".nhdr", ".nrrd"})
_DICOM_SUFFIXES = frozenset({".dcm", ".dicom"})
_KNOWN_SUFFIXES = (
    images.IMAGE_SUFFIXES | VIDEO_SUFFIXES | SEQUENCE_SUFFIXES | _DICOM_SUFFIXES | {".npy"}
)


def _is_dicom(path: Path) -> bool:
    """Scanners often write DICOM files with no extension, or with a number as one."""
    if path.suffix.lower() in _KNOWN_SUFFIXES:
        return path.suffix.lower() in _DICOM_SUFFIXES
    if not path.is_file() or path.name.upper() == "DICOMDIR":
        return False
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


def find_recordings(folder: Path) -> list[Path]:
    """The files that can be read in a folder and its subfolders, in natural order."""
    return [
        p
        for p in images.find_images(folder, None)
        if p.suffix.lower() in _KNOWN_SUFFIXES or _is_dicom(p)
    ]


def _read_array(path: Path) -> Recording:
    def stack() -> Frame:
        array: Frame = np.load(path, mmap_mode="r")
        return (
            array[None]
            if array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))
            else array
        )

    shape = stack().shape
    if len(shape) not in (3, 4) or stack().dtype.kind not in "uif":
        raise ValueError(
            f"it must hold frames of real numbers, got {stack().dtype} of shape {shape}"
        )
    check_sides(*shape[1:3])
    # Mapped anew for each frame, so that the pages that were read do not pile up.
    return Recording(
        Frames(path, shape[0], lambda start: (np.array(stack()[i]) for i in range(start, shape[0])))
    )


def _read_folder(folder: Path) -> Recording:
    paths = images.find_images(folder)
    if not paths:
        raise ValueError("it holds no images")

    def stream(start: int) -> Iterator[Frame]:
        return map(images.read_image, paths[start:])

    return Recording(Frames(folder, len(paths), stream))


def _open(path: Path, config: Path | None, reference: str | None, region: int | None) -> Recording:
    suffix = path.suffix.lower()
    if path.is_dir():
        return _read_folder(path)
    if suffix in SEQUENCE_SUFFIXES:
        from .plus import read_sequence

        return read_sequence(path, config, reference)
    if suffix in VIDEO_SUFFIXES:
        from .video import read_video

        return read_video(path)
    if _is_dicom(path):
        from .dicom import read_dicom

        return read_dicom(path, region)
    if suffix == ".npy":
        return _read_array(path)
    return Recording(images.open_frames(path))


def read(
    path: PathLike,
    config: PathLike | None = None,
    spacing: SpacingLike | None = None,
    *,
    reference: str | None = None,
    region: int | None = None,
) -> Recording:
    """Open a recording. Frames are decoded only when they are used; docs/files.md has the formats.

    Parameters
    ----------
    path
        An image, a folder of images, a `.npy` array, a video, a DICOM file, or a PLUS or Slicer
        sequence.
    config
        A PLUS configuration, with the calibration of a sequence.
    spacing
        Millimetres per pixel, or (row_mm, column_mm), in place of what the file says.
    reference
        The coordinate frame of a sequence's poses: by default "Reference", or else "Tracker".
    region
        Which of several tissue regions of a DICOM file to use, from 0.

    Raises
    ------
    ValueError
        The file is missing, damaged, or not B-mode.
    """
    given = None if spacing is None else as_spacing(spacing)
    if given is not None:
        _core.check_spacing(given)
    source = Path(path)
    try:
        recording = _open(source, None if config is None else Path(config), reference, region)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"reading {source} needs the package {error.name}: install the 'files' extra, "
            'with pip install ".[files]" in the source folder',
            name=error.name,
        ) from error
    # Libraries report a damaged header with many exception types.
    except Exception as error:
        raise failure(source, error) from error
    if given is not None:
        if recording.spacing is not None and not np.allclose(given, recording.spacing, rtol=0.02):
            recording.notes.append(f"The given spacing replaces {scale_text(recording)}.")
        recording.spacing, recording.spacing_source = given, "the given spacing"
    return recording
