"""Choosing a reader for a path."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .._arguments import Frame, Pair, SpacingLike
from ..model import PathLike
from . import images
from .placement import Choices, Stated
from .poses import GivenPoses, poses_for
from .recording import Frames, Recording, check_sides, failure
from .resolver import resolve
from .transforms import Config, Matrices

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


def _open(path: Path, region: int | None) -> tuple[Recording, Stated]:
    suffix = path.suffix.lower()
    if path.is_dir():
        recording = _read_folder(path)
    elif suffix in SEQUENCE_SUFFIXES:
        from .plus import read_sequence

        return read_sequence(path)
    elif suffix in VIDEO_SUFFIXES:
        from .video import read_video

        recording = read_video(path)
    elif _is_dicom(path):
        from .dicom import read_dicom

        recording = read_dicom(path, region)
    elif suffix == ".npy":
        recording = _read_array(path)
    else:
        recording = Recording(images.open_frames(path))
    stated = Stated(len(recording.frames), {}, recording.spacing, recording.spacing_source)
    return recording, stated


def _given_poses(poses: PathLike | GivenPoses, path: Path, count: int) -> Matrices:
    if isinstance(poses, GivenPoses):
        return poses.matrices(count)
    return poses_for(Path(poses), [path])[0].matrices(count)


def _place(recording: Recording, stated: Stated, choices: Choices, poses: Matrices | None) -> None:
    """Give a recording its scale and poses."""

    def measure(depth_mm: float, aspect: float) -> Pair:
        from .depth import spacing_from_depth

        frames = [recording.frames[0]]
        return spacing_from_depth(
            frames, depth_mm, aspect, recording.geometry, recording.value_range
        )

    resolved = resolve(stated, choices, measure, poses)
    resolved.notes[:0] = recording.notes
    vars(recording).update(vars(resolved))
    if choices.config and stated.takes_config and recording.spacing:
        from .plus import scan_geometry

        recording.geometry = scan_geometry(
            choices.config, recording.frames[0].shape, recording.spacing, recording.notes
        )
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
    source = Path(path)
    try:
        recording, stated = _open(source, region)
        given = None if poses is None else _given_poses(poses, source, stated.count)
        _place(recording, stated, choices, given)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"reading {source} needs the package {error.name}: install the 'files' extra, "
            'with pip install ".[files]" in the source folder',
            name=error.name,
        ) from error
    # Libraries report a damaged header with many exception types.
    except Exception as error:
        raise failure(source, error) from error
    return recording
