"""Triangle meshes: a bone from a CT, or the surface that a sweep saw."""

from functools import cached_property
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core

Doubles: TypeAlias = NDArray[np.float64]
_Array = TypeVar("_Array", bound=NDArray[Any])


def read_only(array: _Array) -> _Array:
    """For copies of what C++ holds, which a change would not reach."""
    array.flags.writeable = False
    return array


def _triples(name: str, values: ArrayLike, kinds: str, what: str) -> NDArray[Any]:
    array = np.asarray(values)
    if array.shape == (0,):
        return array.reshape(0, 3)
    if array.dtype.kind not in kinds:
        raise TypeError(f"{name} must be an array of {what}, got type {array.dtype}")
    if array.ndim != 2 or array.shape[1] != 3:
        raise ValueError(f"{name} must have the shape (n, 3), got {array.shape}")
    return array


def as_points(name: str, points: ArrayLike) -> Doubles:
    return np.ascontiguousarray(_triples(name, points, "uif", "real numbers"), np.float64)


def as_matrix(name: str, matrix: ArrayLike) -> Doubles:
    array = np.ascontiguousarray(matrix, np.float64)
    if array.shape != (4, 4):
        raise ValueError(f"{name} must be a 4x4 matrix, got shape {array.shape}")
    return array


def transformed(points: Doubles, matrix: Doubles) -> Doubles:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


class Mesh:
    """Triangles in millimetres. They need not be closed, joined or consistently wound.

    Parameters
    ----------
    vertices
        (n, 3) coordinates.
    faces
        (m, 3) indices of vertices, from 0.
    space
        "RAS" if x, y and z are known to point to the patient's right, front and head.
    """

    def __init__(
        self, vertices: ArrayLike, faces: ArrayLike, *, space: Literal["RAS"] | None = None
    ) -> None:
        if space not in ("RAS", None):
            raise ValueError(f"space must be 'RAS' or None, got {space!r}")
        indices = _triples("faces", faces, "ui", "integers")
        _core.check_face_count(len(indices))
        narrow = np.ascontiguousarray(indices, np.int32)
        if (wrapped := narrow != indices).any():
            raise ValueError(f"a face names vertex {indices[wrapped][0]}, which does not exist")
        self._native = _core.Mesh(as_points("vertices", vertices), narrow)
        self.space = space

    @cached_property
    def vertices(self) -> Doubles:
        """(n, 3) float64."""
        return read_only(self._native.vertices())

    @cached_property
    def faces(self) -> NDArray[np.int32]:
        """(m, 3) int32."""
        return read_only(self._native.faces())

    @property
    def area_mm2(self) -> float:
        return self._native.area_mm2

    def surface_samples(self, count: int) -> tuple[Doubles, Doubles]:
        """(count, 3) points spread evenly by area, and the unit normals of their faces."""
        corner, second, third = self.vertices[self.faces.T]
        normals = np.cross(second - corner, third - corner)
        areas = np.linalg.norm(normals, axis=1)
        running = np.cumsum(areas)
        faces = np.searchsorted(running, (np.arange(count) + 0.5) / count * running[-1])
        low, high = np.sort(np.random.default_rng(0).random((2, count, 1)), axis=0)
        points = low * corner[faces] + (high - low) * second[faces] + (1 - high) * third[faces]
        return points, normals[faces] / areas[faces, None]

    def __getstate__(self) -> dict[str, Any]:
        return {"vertices": self.vertices, "faces": self.faces, "space": self.space}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Mesh.__init__(self, **state)

    def _repr_png_(self) -> bytes | None:
        from .views import picture

        return picture(repr(self), mesh=self) if len(self.faces) else None

    def __repr__(self) -> str:
        return f"<Mesh: {len(self.faces):,} faces, {self.area_mm2:,.0f} mm2>"
