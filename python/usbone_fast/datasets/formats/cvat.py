"""CVAT's own XML, version 1.1, as its exports "for images" and "for video" write it."""

import re
from collections import defaultdict
from pathlib import Path, PurePosixPath
from xml.etree.ElementTree import Element, parse

import numpy as np

from ...io.recording import check_sides
from ..marks import Curve, Drawing, Drawings, Mark, Painted, Polygon, Shape, Unusable, from_canvas
from ..paths import fold
from ..scans import Scan

_FRAME_NAME = re.compile(r"frame_(\d{6,})")  # How CVAT names the frames of a video.
_CHECKED_TAGS = ("checked", "no bone")


def _size(height: str | None, width: str | None) -> Shape | None:
    if not height or not width:
        return None
    check_sides(int(height), int(width))
    return int(height), int(width)


def _painted(name: str, shape: Element, size: Shape) -> Painted:
    """Runs of off and on pixels in turn, row by row through the mask's box."""
    top, left, rows, columns = (int(shape.attrib[k]) for k in ("top", "left", "height", "width"))
    check_sides(rows, columns)
    runs = [int(run) for run in shape.attrib["rle"].split(",")]
    if sum(runs) != rows * columns:
        raise ValueError(f"a mask of {rows} x {columns} pixels has runs for {sum(runs)}")
    patch = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(rows, columns)
    return Painted.placed(name, patch, (top, left), size)


def _mark(name: str, shape: Element, size: Shape | None) -> Mark:
    if shape.tag in ("polyline", "polygon"):
        pairs = [pair.split(",") for pair in shape.attrib["points"].split(";")]
        points = from_canvas(np.array(pairs, np.float64))
        return Curve(name, points) if shape.tag == "polyline" else Polygon(name, points)
    if shape.tag == "mask" and size:
        return _painted(name, shape, size)
    return Unusable(name, "set of points" if shape.tag == "points" else shape.tag)


def _is_by_a_person(element: Element) -> bool:
    """What a model drew is "auto" until someone changes it."""
    return element.get("source") != "auto"


def _image_drawing(image: Element) -> Drawing:
    """CVAT lists every image of a task, so an empty one may be one that nobody has opened."""
    size = _size(image.get("height"), image.get("width"))
    shapes = [shape for shape in image if shape.tag != "tag"]
    marks = tuple(_mark(shape.attrib["label"], shape, size) for shape in shapes)
    tags = (re.sub(r"[-_]", " ", fold(tag.get("label", ""))) for tag in image.iter("tag"))
    is_checked = any(map(_is_by_a_person, shapes)) or any(tag in _CHECKED_TAGS for tag in tags)
    return Drawing(marks, size, is_checked)


def _track_drawings(root: Element) -> Drawings:
    size = _size(*(root.findtext(f"meta//original_size/{side}") for side in ("height", "width")))
    marks: dict[int, list[Mark]] = defaultdict(list)
    checked = set()
    for track in root.iter("track"):
        # A track that nobody ended is copied from its last keyframe to the end of the video.
        keyframes = (shape for shape in track if shape.get("keyframe", "1") == "1")
        last = max((int(shape.attrib["frame"]) for shape in keyframes), default=-1)
        for shape in track:
            if shape.get("outside") != "1":
                frame = int(shape.attrib["frame"])
                marks[frame].append(_mark(track.attrib["label"], shape, size))
                if frame <= last and _is_by_a_person(track):
                    checked.add(frame)
    return {frame: Drawing(tuple(each), size, frame in checked) for frame, each in marks.items()}


def _parts(name: str) -> tuple[str, ...]:
    return PurePosixPath(fold(name).replace("\\", "/")).with_suffix("").parts


class Export:
    """One XML file, which covers many images or one video."""

    def __init__(self, path: Path) -> None:
        root = parse(path).getroot()
        if root.tag != "annotations":
            raise ValueError(
                "it is XML in a format that is not read, such as Pascal VOC; only CVAT's is"
            )
        if root.find("track") is not None and len(root.findall("meta//tasks/task")) > 1:
            raise ValueError("it holds the videos of a whole project; export each task by itself")
        self._path = path
        self._video = _parts(root.findtext("meta//source") or "unnamed")[-1]
        self._images: dict[str, list[tuple[tuple[str, ...], Drawing]]] = defaultdict(list)
        try:
            self._frames = _track_drawings(root)
            for image in root.iter("image"):
                parts, drawing = _parts(image.attrib["name"]), _image_drawing(image)
                self._images[parts[-1]].append((parts, drawing))
                if number := _FRAME_NAME.fullmatch(parts[-1]):
                    self._frames[int(number[1])] = drawing
        except KeyError as error:
            raise ValueError(f"an element lacks the attribute {error}") from error

    def is_of_video(self, scan: Scan) -> bool:
        return self._video == _parts(scan.name)[-1]

    def drawings(self, scan: Scan) -> Drawings:
        """Empty if it does not mention the scan."""
        if scan.count > 1:
            return self._frames
        whole, named = _parts(scan.path.absolute().as_posix()), _parts(scan.name)
        found = [
            (parts, drawing)
            for parts, drawing in self._images.get(whole[-1], ())
            if whole[-len(parts) :] == parts or parts[-len(named) :] == named
        ]
        found = [(parts, drawing) for parts, drawing in found if parts == named] or found
        if len(found) > 1:
            raise ValueError(f"{self._path} has several images of its name")
        if found:
            return {None: found[0][1]}
        if not self._images and (number := _FRAME_NAME.fullmatch(whole[-1])):
            return {None: self._frames.get(int(number[1]), Drawing(checked=False))}
        return {}
