"""labelme's JSON file, one for each picture."""

import base64
import io
import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image
from pydantic import BaseModel, Field

from ...io.recording import check_sides
from ..marks import (
    Curve,
    Drawing,
    Mark,
    Painted,
    Points,
    Polygon,
    Shape,
    Unusable,
    from_canvas,
    to_canvas,
)
from .documents import Document, read_document

_CHECKED = "checked"  # A flag, which labelme shows as a box to tick.
_BONE = "bone"
_UNMOVED_PX = 0.01


class _Shape(BaseModel):
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = None  #: Early versions had only polygons.
    flags: dict[str, bool] | None = Field(default_factory=dict)
    mask: str | None = None


class _File(Document):
    version: str | None = "5.0.0"
    flags: dict[str, bool] | None = None
    shapes: list[_Shape]
    image_path: str | None = None
    image_data: str | None = None  #: labelme needs the key even where the picture is a file.
    image_height: int | None = None
    image_width: int | None = None
    #: A model's lines, as they were written. labelme saves the keys that it does not know.
    suggested: list[list[tuple[float, float]]] | None = None


def _mark(shape: _Shape, size: Shape | None) -> Mark:
    if shape.shape_type in ("line", "linestrip"):
        return Curve(shape.label, from_canvas(shape.points))
    if shape.shape_type == "polygon" or shape.shape_type is None:
        return Polygon(shape.label, from_canvas(shape.points))
    if shape.shape_type == "mask" and shape.mask and size:
        with Image.open(io.BytesIO(base64.b64decode(shape.mask)), formats=["PNG"]) as image:
            check_sides(image.height, image.width)
            patch = np.asarray(image.convert("L")) > 0
        left, top = map(int, shape.points[0])
        return Painted.placed(shape.label, patch, (top, left), size)
    return Unusable(shape.label, shape.shape_type)


def _is_checked(file: _File) -> bool:
    """A suggestion counts once its box is ticked, or its lines have been changed."""
    flag = (file.flags or {}).get(_CHECKED)
    if flag or file.suggested is None:
        return flag is not False
    drawn = sorted(shape.points for shape in file.shapes)
    return len(drawn) != len(file.suggested) or any(
        len(now) != len(then) or not np.allclose(now, then, rtol=0, atol=_UNMOVED_PX)
        for now, then in zip(drawn, sorted(file.suggested), strict=True)
    )


def read(path: Path) -> Drawing:
    file, size = read_document(path, _File, key="shapes"), None
    if file.image_height and file.image_width:
        size = file.image_height, file.image_width
        check_sides(*size)
    return Drawing(tuple(_mark(shape, size) for shape in file.shapes), size, _is_checked(file))


def write_suggestion(path: Path, picture: str, shape: Shape, lines: Iterable[Points]) -> None:
    """A file that labelme opens, and that `read` takes for unchecked until it is changed."""
    strips = [[(x, y) for x, y in to_canvas(line).round(1).tolist()] for line in lines]
    file = _File(
        flags={_CHECKED: False},
        shapes=[_Shape(label=_BONE, points=strip, shape_type="linestrip") for strip in strips],
        image_path=picture,
        image_height=shape[0],
        image_width=shape[1],
        suggested=strips,
    )
    path.write_text(json.dumps(file.model_dump(by_alias=True), indent=2), encoding="ascii")
