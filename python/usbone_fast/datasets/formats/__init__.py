"""Label files as their tools save them. Each reader gives `Drawings` in the frame's own pixels."""

from pathlib import Path

from ..._arguments import Pair
from ..._extras import require
from ...io.images import IMAGE_SUFFIXES
from ...io.recording import failure
from ..marks import Drawings
from ..scans import Scan
from . import cvat, pictures, points, volumes

_VOLUMES = (".nrrd", ".nii", ".nii.gz")
_TABLES = (".csv", ".tsv", ".txt")
#: Of files that are labels wherever they lie, since no scan ends like that.
ANNOTATION_SUFFIXES = (".json", ".xml", ".seg.nrrd", ".nii", ".nii.gz", ".csv", ".tsv")
_SUFFIXES = (*IMAGE_SUFFIXES, *_VOLUMES, *_TABLES, ".json", ".xml", ".npy")
_DOUBLE_SUFFIXES = (".mrk.json", ".seq.seg.nrrd", ".seg.nrrd", ".seq.nrrd", ".seq.mha", ".igs.mha")

KNOWN_FORMATS = (
    "a mask (image, NumPy, NRRD or NIfTI), labelme JSON, CVAT XML, napari's shapes CSV, "
    "Slicer's .mrk.json or .seg.nrrd, or a CSV file of points"
)


def stem(name: str) -> str:
    """A file's name without its extension, which may have several parts."""
    name = name[:-3] if name.lower().endswith(".gz") else name
    for suffix in _DOUBLE_SUFFIXES:
        if name.lower().endswith(suffix):
            return name[: -len(suffix)]
    return Path(name).stem


def is_readable(path: Path) -> bool:
    return path.name.lower().endswith(_SUFFIXES)


class LabelReader:
    """Reads label files, and parses one that covers many images only once."""

    def __init__(self) -> None:
        self._exports: dict[Path, cvat.Export | str] = {}

    def export(self, path: Path) -> cvat.Export:
        if path not in self._exports:
            try:
                self._exports[path] = cvat.Export(path)
            except Exception as error:
                self._exports[path] = str(failure(path, error))
        if isinstance(export := self._exports[path], str):
            raise ValueError(export)
        return export

    def read(self, path: Path, scan: Scan, spacing: Pair) -> Drawings:
        """What a file says of `scan`. Raises ValueError if it cannot be read, or does not fit."""
        name = path.name.lower()
        if name.endswith(".xml"):
            return self.export(path).drawings(scan)
        if not is_readable(path):
            raise ValueError(f"{path} is in a format that is not read; a label is {KNOWN_FORMATS}")
        try:
            if name.endswith(".json"):
                from . import labelme, markups  # pydantic is slow to import.

                if name.endswith(".mrk.json"):
                    return markups.read(path, scan, spacing)
                return {None: labelme.read(path)}
            if name.endswith(_VOLUMES):
                return volumes.read(path, scan)
            if name.endswith(_TABLES):
                return points.read(path, is_clip=scan.count > 1)
            return pictures.read(path, scan)
        except ModuleNotFoundError as error:
            require(str(error.name), extra="files", purpose=f"reading {path}")
            raise
        # Libraries report damage with many exception types.
        except Exception as error:
            is_named = isinstance(error, ValueError) and str(path) in str(error)
            raise ValueError(str(error if is_named else failure(path, error))) from error
