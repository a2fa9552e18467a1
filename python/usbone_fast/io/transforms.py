"""Named transforms between coordinate frames, as PLUS has them."""

import re
from collections import deque
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TypeAlias
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from ..surface import is_affine

#: One 4x4 matrix, or a stack with NaN where a frame's is invalid.
Matrices: TypeAlias = NDArray[np.float64]
#: The coordinate frames that a transform leads from and to.
Link: TypeAlias = tuple[str, str]
Transforms: TypeAlias = dict[Link, Matrices]

_SINGULAR = 1e-12
INVALID = np.full((4, 4), np.nan)
INVALID.flags.writeable = False


def split_name(name: str) -> Link | None:
    """The two frames in a name such as ProbeToTracker."""
    parts = re.split(r"(?<=.)To(?=[A-Z])", name)
    return (parts[0], parts[1]) if len(parts) == 2 else None


def parse_matrix(text: str, name: str) -> Matrices:
    try:
        return np.array(text.split(), np.float64).reshape(4, 4)
    except ValueError as error:
        raise ValueError(f"the transform {name} is not 16 numbers") from error


def usable(matrices: Matrices) -> Matrices:
    """With NaN in place of each matrix that is not an affine map of a plane."""
    with np.errstate(invalid="ignore"):
        axes = matrices[..., :3, :2]
        gram = axes.swapaxes(-2, -1) @ axes
        apart = gram[..., 0, 1] ** 2 < (1 - 1e-9) * gram[..., 0, 0] * gram[..., 1, 1]
        fine = np.isfinite(matrices).all(axis=(-2, -1)) & apart
        fine &= is_affine(matrices)
    return np.where(fine[..., None, None], matrices, np.nan)


def inverse(matrices: Matrices) -> Matrices:
    """A general inverse, since a calibration holds a scale; NaN where there is none."""
    with np.errstate(invalid="ignore"):
        fine = (np.abs(np.linalg.det(matrices)) > _SINGULAR)[..., None, None]
    if fine.all():
        return np.asarray(np.linalg.inv(matrices), np.float64)
    return np.where(fine, np.linalg.inv(np.where(fine, matrices, np.eye(4))), np.nan)


def pixel_sizes(matrices: Matrices) -> NDArray[np.float64]:
    """The (row_mm, column_mm) of matrices that take (column, row, 0, 1) to millimetres."""
    return np.asarray(np.sqrt((matrices[..., :3, 1::-1] ** 2).sum(axis=-2)))


def routes(links: Collection[Link], source: str) -> dict[str, list[Link]]:
    """The fewest links, whichever way they point, to each frame in reach, nearest first."""
    neighbours: dict[str, list[tuple[str, Link]]] = {}
    for link in links:
        neighbours.setdefault(link[0], []).append((link[1], link))
        neighbours.setdefault(link[1], []).append((link[0], link))
    found: dict[str, list[Link]] = {source: []}
    waiting = deque([source])
    while waiting:
        here = waiting.popleft()
        for there, link in neighbours.get(here, ()):
            if there not in found:
                found[there] = [*found[here], link]
                waiting.append(there)
    return found


def route(links: Collection[Link], source: str, target: str) -> list[Link] | None:
    return routes(links, source).get(target)


def steps(transforms: Transforms, source: str, links: Iterable[Link]) -> list[Matrices]:
    """The matrices along a route, inverted where it walks a link backwards."""
    found = []
    for start, end in links:
        forward = start == source
        found.append(transforms[start, end] if forward else inverse(transforms[start, end]))
        source = end if forward else start
    return found


def product(matrices: Iterable[Matrices]) -> Matrices:
    """One step after another. One invalid step makes it NaN."""
    total = np.eye(4)
    for step in matrices:
        total = step @ total
    return total


def chain(transforms: Transforms, source: str, links: list[Link]) -> Matrices:
    return usable(product(steps(transforms, source, links)))


def names(links: Iterable[Link]) -> str:
    return ", ".join(map("To".join, links)) or "none"


class Config:
    """A PLUS configuration: its fixed transforms, its tools, and its ScanConversion attributes."""

    def __init__(self, path: Path) -> None:
        try:
            root = ElementTree.parse(path).getroot()
        except (OSError, ElementTree.ParseError) as error:
            cause = getattr(error, "strerror", None) or error
            raise ValueError(f"the configuration {path} cannot be read: {cause}") from error
        self.transforms: Transforms = {}
        for element in root.iterfind(".//CoordinateDefinitions/Transform"):
            link = element.get("From", "").strip(), element.get("To", "").strip()
            try:
                self._add(link, parse_matrix(element.get("Matrix", ""), names([link])))
            except ValueError as error:
                raise ValueError(f"in the configuration {path}, {error}") from error
        self.tools = {tool.get("Id", "") for tool in root.iterfind(".//DataSource[@Type='Tool']")}
        conversion = root.find(".//ScanConversion")
        self.scan_conversion = {} if conversion is None else conversion.attrib

    def _add(self, link: Link, matrix: Matrices) -> None:
        if not is_affine(matrix):
            raise ValueError(f"{names([link])} does not end with 0 0 0 1; is it transposed?")
        earlier = route(self.transforms, *link)
        if earlier is None:
            self.transforms[link] = usable(matrix)
        elif not np.allclose(chain(self.transforms, link[0], earlier), matrix, 1e-3, 1e-5):
            raise ValueError(
                f"{names([link])} is given twice, the first time by {names(earlier)}, "
                "and the two differ: remove one"
            )
