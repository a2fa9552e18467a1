"""3D Slicer's tracked recordings: a bundle of one NRRD a frame, or transforms in files beside."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from urllib.parse import unquote
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from .._arguments import Frame
from .headers import metaimage_fields, open_sequence, parse_nrrd
from .placement import Stated
from .plus import frame_fields, timestamps, tracked_transforms
from .recording import Frames, Recording, failure
from .transforms import INVALID, Transforms, pixel_sizes, usable

_IMAGES, _TRANSFORMS = ".seq.nrrd", ".seq.mha"
_SAME_TIME_SECONDS = 0.001  # Slicer's own tolerance.
_LARGEST_SCENE_BYTES = 2**28
_LINK_NAME = re.compile(r"[A-Z][A-Za-z0-9]*To[A-Z][A-Za-z0-9]*")


def _items(bundle: ZipFile) -> list[tuple[str, str]]:
    """The member and the index value of each frame, in the sequence's order."""
    scenes = [member for member in bundle.infolist() if member.filename.endswith(".mrml")]
    if len(scenes) != 1 or scenes[0].file_size > _LARGEST_SCENE_BYTES:
        raise ValueError("it is not a bundle that Slicer saved")
    root = ElementTree.fromstring(bundle.read(scenes[0]))
    nodes = {node.get("id"): node for node in root}
    index = root.find("Sequence[@singletonTag='SequenceIndex']")
    if index is None:
        raise ValueError("it is a whole scene: save its image sequence and transforms as files")
    items = []
    for item in filter(None, index.get("indexValues", "").split(";")):
        node, _, value = item.partition(":")
        storage = re.search(r"\bstorage:([^ ;]+)", nodes[node].get("references", ""))
        name = unquote(nodes[storage[1]].get("fileName", "")) if storage else ""
        if not name.endswith(".nrrd"):
            raise ValueError("it is not a sequence of images")
        items.append((str(PurePosixPath(scenes[0].filename).parent / name), value))
    if not items:
        raise ValueError("it has no frames")
    return items


def read_bundle(path: Path) -> tuple[Recording, Stated]:
    """A `.seq.mrb`, which Slicer saves where each frame has a geometry of its own."""
    with ZipFile(path) as bundle:
        members, values = zip(*_items(bundle), strict=True)
        matrices, is_deep = np.empty((len(members), 4, 4)), False
        for index, member in enumerate(members):
            with bundle.open(member) as file:
                image = parse_nrrd(file, None)
            image.check(bundle.getinfo(member).file_size)
            if image.count > 1:
                raise ValueError("it holds volumes, and not frames")
            matrices[index] = INVALID if image.pixel_to_ras is None else image.pixel_to_ras
            is_deep |= image.dtype != np.uint8

    def stream(start: int) -> Iterator[Frame]:
        with ZipFile(path) as bundle:
            for member in members[start:]:
                with bundle.open(member) as file:
                    pixels = next(parse_nrrd(file, None).frames_in(file, 0), None)
                if pixels is None:
                    return
                yield pixels

    recording = Recording(Frames(path, len(members), stream, is_deep=is_deep))
    recording.timestamps = timestamps(values)
    matrices = usable(matrices)
    sizes = pixel_sizes(matrices)
    placings = np.dstack([matrices[:, :3, :2] / sizes[:, None, ::-1], matrices[:, :3, 3]])
    if np.allclose(placings, placings[0]):  # Only the depth was changed.
        return recording, Stated(len(members), spacing=sizes, spacing_source="its frames' headers")
    return recording, Stated(len(members), tracked={("Image", "RAS"): matrices}, space="RAS")


def holds_only_poses(path: Path) -> bool:
    """Whether it is a MetaImage sequence of transforms, with no pixels."""
    try:
        with path.open("rb") as file:
            sizes = next(value for key, value in metaimage_fields(file) if key == "dimsize")
    except (OSError, ValueError, StopIteration):
        return False
    return sizes.split()[:2] == ["0", "0"]


def _fit(transforms: str, images: str) -> int:
    """How many characters of a recording's name two files share around the nodes' own; or -1."""
    parts = _LINK_NAME.split(transforms.removesuffix(_TRANSFORMS), maxsplit=1)
    stem = images.removesuffix(_IMAGES)
    fits = len(parts) == 2 and stem.startswith(parts[0]) and stem.endswith(parts[1])
    return len("".join(parts)) if fits else -1


def may_have_transforms(path: Path) -> bool:
    return path.name.endswith(_IMAGES) and any(path.parent.glob(f"*{_TRANSFORMS}"))


def transforms_beside(path: Path) -> list[Path]:
    """The files of transforms that, by their names, belong to this image sequence and no other."""
    if not may_have_transforms(path):
        return []
    names = sorted(other.name for other in path.parent.glob("*.seq.*"))
    files = [name for name in names if name.endswith(_TRANSFORMS)]

    def best_fit(images: str) -> int:
        return max((_fit(name, images) for name in files), default=0)

    def is_claimed(name: str, images: str) -> bool:
        return _fit(name, images) >= 0 and _fit(name, images) == best_fit(images)

    rivals = [name for name in names if name.endswith(_IMAGES) and name != path.name]
    return [
        path.with_name(name)
        for name in files
        if is_claimed(name, path.name)
        and not any(is_claimed(name, rival) for rival in rivals)
        and holds_only_poses(path.with_name(name))
    ]


def transforms_at(path: Path, times: NDArray[np.float64] | None) -> Transforms:
    """The file's transforms at these times, NaN where it has none; empty if no time is shared."""
    try:
        file = open_sequence(path)
        columns = frame_fields(file)
        tracked = tracked_transforms(columns, file.count)
    except (OSError, ValueError) as error:
        raise failure(path, error) from error
    own = timestamps([columns.get("Timestamp", {}).get(i, "") for i in range(file.count)])
    if times is None or own is None:
        return {}
    order = np.argsort(own)
    first = np.searchsorted(own[order], times - _SAME_TIME_SECONDS, "left")
    is_paired = np.searchsorted(own[order], times + _SAME_TIME_SECONDS, "right") == first + 1
    if not is_paired.any():
        return {}
    chosen = order[np.where(is_paired, first, 0)]
    return {
        link: np.where(is_paired[:, None, None], matrices[chosen], np.nan)
        for link, matrices in tracked.items()
    }
