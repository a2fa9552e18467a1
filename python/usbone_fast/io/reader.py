"""Choosing a reader for a path."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .._arguments import Frame, Pair, SpacingLike, as_value_range
from .._extras import require
from ..model import PathLike
from . import images, slicer
from .depth import spacing_from_depth
from .folders import find_files
from .headers import open_sequence
from .levels import range_note, usual_range
from .placement import Choices, Stated
from .plus import read_sequence, scan_geometry
from .poses import GivenPoses, poses_of_recording
from .recording import Frames, Recording, check_sides, failure
from .resolver import resolve
from .transforms import Config, Matrices

VIDEO_SUFFIXES = frozenset(
    {".3gp", ".asf", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg"}
    | {".mts", ".ogv", ".ts", ".vob", ".webm", ".wmv"}
)
SEQUENCE_SUFFIXES = frozenset({".mha", ".mhd", ".nhdr", ".nrrd"})
_DICOM_SUFFIXES = frozenset({".dcm", ".dicom"})
_KNOWN_SUFFIXES = (
    images.IMAGE_SUFFIXES | VIDEO_SUFFIXES | SEQUENCE_SUFFIXES | _DICOM_SUFFIXES | {".npy"}
)
#: After a preamble; or without one, a first element of group 2 or 8, with its type or its length.
_DICOM_START = re.compile(rb"(?s).{128}DICM|[\x02\x08]\0[\0-\x18]\0([A-Z]{2}|[\x02-\x50]\0\0\0)")
_DEPTH_SAMPLES = 8


def _starts_as_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        return _DICOM_START.match(file.read(132)) is not None


def _is_dicom(path: Path) -> bool:
    """Scanners often write DICOM files with no extension, or with a number as one."""
    if path.suffix.lower() in _KNOWN_SUFFIXES:
        return path.suffix.lower() in _DICOM_SUFFIXES
    return path.is_file() and path.name.upper() != "DICOMDIR" and _starts_as_dicom(path)


def holds_only_poses(path: Path) -> bool:
    """Whether it is a sequence of transforms that goes with another file's images."""
    return path.name.lower().endswith(".seq.mha") and slicer.holds_only_poses(path)


def is_recording(path: Path) -> bool:
    """A link that leads nowhere counts, so that reading names it: it may have been a folder."""
    if path.is_symlink() and not path.exists():
        return True
    is_known = path.suffix.lower() in _KNOWN_SUFFIXES or path.name.lower().endswith(".seq.mrb")
    return (is_known or _is_dicom(path)) and not holds_only_poses(path)


def find_recordings(folder: Path) -> list[Path]:
    """The files that can be read in a folder and its subfolders, but for earlier results."""
    return list(filter(is_recording, find_files(folder, with_results=False)))


def companions(path: Path) -> list[Path]:
    """The other files that reading `path` opens: its pixels, or its transforms."""
    if path.suffix.lower() not in (".mhd", ".nhdr"):
        return slicer.transforms_beside(path)
    try:
        return [open_sequence(path).data or path]
    except Exception:  # Reading it will say why.
        return []


def _images_in(folder: Path) -> list[Path]:
    found = find_files(folder, with_results=False)
    return [path for path in found if path.suffix.lower() in images.IMAGE_SUFFIXES]


def _open_array(path: Path) -> Frames:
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
    return Frames(
        path,
        shape[0],
        lambda start: (np.array(stack()[i]) for i in range(start, shape[0])),
        is_deep=stack().dtype != np.uint8,
    )


def _open(path: Path, region: int | None) -> tuple[Recording, Stated]:
    suffix = path.suffix.lower()
    if path.is_dir():
        frames = images.open_folder(path, _images_in(path))
    elif suffix in SEQUENCE_SUFFIXES:
        return read_sequence(path)
    elif suffix == ".mrb":
        return slicer.read_bundle(path)
    elif suffix in VIDEO_SUFFIXES:
        from .video import read_video

        return read_video(path)
    elif _is_dicom(path):
        from .dicom import read_dicom

        if not _starts_as_dicom(path):
            raise ValueError("it is not a DICOM file")
        return read_dicom(path, region)
    else:
        frames = _open_array(path) if suffix == ".npy" else images.open_frames(path)
    return Recording(frames), Stated(len(frames))


def _settle_white(recording: Recording, given: Pair | None) -> None:
    if given:
        recording.value_range, recording.value_range_source = given, "the given range"
        return
    if recording.frames.is_deep and (usual := usual_range(recording.frames.samples())):
        recording.value_range, recording.value_range_source = usual, "its brightest pixels"
    if recording.value_range and recording.value_range_source:
        recording.notes.append(range_note(recording.value_range, recording.value_range_source))


def _given_poses(poses: PathLike | GivenPoses | None, path: Path) -> GivenPoses | None:
    if poses is None or isinstance(poses, GivenPoses):
        return poses
    return poses_of_recording(Path(poses), _images_in(path) if path.is_dir() else [path])


def _add_transforms(recording: Recording, stated: Stated, path: Path, given: Path | None) -> None:
    """Slicer saves each transform as a sequence of its own."""
    for file in slicer.transforms_beside(path):
        stated.tracked |= slicer.transforms_at(file, recording.timestamps)
    if given is not None:
        if not (transforms := slicer.transforms_at(given, recording.timestamps)):
            raise ValueError(
                f"no transform in {given} has a name like ImageToReference and has the time of "
                "one of its frames"
            )
        stated.tracked |= transforms
        stated.takes_config = True
    if not stated.tracked and slicer.may_have_transforms(path):
        recording.notes.append(
            "It has no poses, as no .seq.mha beside it is certainly its own: give one with --poses."
        )


def _place(recording: Recording, stated: Stated, choices: Choices, poses: Matrices | None) -> None:
    """Give a recording its scale and poses."""

    def measure(depth_mm: float, aspect: float) -> Pair:
        frames = recording.frames.samples(_DEPTH_SAMPLES)
        return spacing_from_depth(
            frames, depth_mm, aspect, recording.geometry, recording.value_range
        )

    resolved = resolve(stated, choices, measure, poses)
    resolved.notes[:0] = recording.notes
    vars(recording).update(vars(resolved))
    config = choices.config if stated.takes_config else None
    if config and config.scan_conversion and recording.spacing:
        shape = recording.frames[0].shape
        recording.geometry = scan_geometry(config, shape, recording.spacing, recording.notes)
    if recording.poses is not None and poses is None:
        repeats = (recording.poses[1:] == recording.poses[:-1]).all(axis=(1, 2)).sum()
        if repeats:
            recording.notes.append(
                f"{repeats} poses exactly repeat the one before; "
                "the tracker may have lost the probe."
            )


def read(
    path: PathLike,
    config: PathLike | None = None,
    spacing: SpacingLike | None = None,
    *,
    reference: str | None = None,
    region: int | None = None,
    poses: PathLike | GivenPoses | None = None,
    depth: float | None = None,
    value_range: Sequence[float] | None = None,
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
    poses
        A CSV file of poses, or a sequence of transforms that Slicer saved, in place of the file's.
    depth
        The field's depth in millimetres, as the scanner's screen states it, in place of `spacing`.
    value_range
        (black, white), in place of what the file says or its pixels show.

    Raises
    ------
    ValueError
        The file is missing, damaged, or not B-mode, or it contradicts the options.
    """
    choices = Choices(
        spacing=spacing,
        depth=depth,
        config=None if config is None else Config(Path(config)),
        reference=reference,
    )
    source, levels = Path(path), as_value_range(value_range)
    try:
        recording, stated = _open(source, region)
        _settle_white(recording, levels)
        given = _given_poses(poses, source)
        matrices = given.matrices(stated.count) if given and not given.sequence else None
        if matrices is None:
            _add_transforms(recording, stated, source, given.sequence if given else None)
        _place(recording, stated, choices, matrices)
    except ModuleNotFoundError as error:
        require(str(error.name), extra="files", purpose=f"reading {source}")
        raise
    # Libraries report a damaged header with many exception types.
    except Exception as error:
        raise failure(source, error) from error
    return recording
