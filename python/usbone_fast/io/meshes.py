"""Bones as people have them, in mesh files and label maps; and meshes for other programs."""

import os
import re
from codecs import BOM_UTF8
from io import BytesIO
from pathlib import Path

import numpy as np

from .. import _core
from .._extras import require
from .._files import whole_file
from ..mesh import Mesh

MESH_SUFFIXES = (".stl", ".ply", ".obj")
LABEL_MAP_SUFFIXES = (".nii", ".nii.gz", ".nrrd", ".nhdr")
_HEADER_BYTES = 4096
_STL_HEADER = np.dtype([("text", "S80"), ("faces", "<u4")])
_STL_FACE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
_PLY_FACE = np.dtype([("count", "u1"), ("indices", "<i4", 3)])


def _stated_faces(path: Path, head: bytes) -> int:
    """The number of faces, where the file gives it before them; otherwise 0."""
    if path.suffix.lower() == ".stl" and len(head) >= _STL_HEADER.itemsize:
        faces = int(np.frombuffer(head, _STL_HEADER, 1)["faces"][0])
        binary = path.stat().st_size == _STL_HEADER.itemsize + faces * _STL_FACE.itemsize
        return faces * binary
    stated = re.search(rb"^element face (\d{1,18})", head, re.MULTILINE)
    return int(stated[1]) if stated else 0


def _read_triangles(path: Path) -> Mesh:
    with path.open("rb") as file:
        head = file.read(_HEADER_BYTES)
    stated = _stated_faces(path, head)
    _core.check_face_count(stated)
    require("trimesh", extra="files", purpose="reading a mesh")
    import trimesh

    kind = path.suffix.lower()[1:]
    # trimesh would skip an OBJ's first line after a byte order mark, and so misnumber its vertices.
    content = BytesIO(path.read_bytes().removeprefix(BOM_UTF8 if kind == "obj" else b""))
    loaded = trimesh.load(content, kind, force="mesh", process=False, skip_materials=True)
    assert isinstance(loaded, trimesh.Trimesh)
    if len(loaded.faces) < stated:
        raise ValueError(f"it is cut short: it holds {len(loaded.faces):,} of {stated:,} faces")
    if not len(loaded.faces):
        if kind == "stl":
            raise ValueError("it is empty, cut short, or of another length than its header says")
        raise ValueError("it holds no triangles: a bone must be a surface, not only points")
    _core.check_face_count(len(loaded.faces))
    if kind == "stl" and np.isfinite(loaded.vertices).all():
        loaded.merge_vertices()  # The format repeats a vertex for each of its faces.
    space = re.search(rb"SPACE=(RAS|LPS)", head)  # As 3D Slicer labels all three formats.
    signs = (-1, -1, 1) if space and space[1] == b"LPS" else (1, 1, 1)
    return Mesh(loaded.vertices * signs, loaded.faces, space="RAS" if space else None)


def read_mesh(path: str | os.PathLike[str], label: int | str | None = None) -> Mesh:
    """Read a bone from an STL, PLY or OBJ mesh, or from a NIfTI or NRRD label map.

    A file that states its space, as label maps and Slicer's meshes do, is given in RAS. Any other
    keeps its coordinates, and its mesh's `space` is None.

    Parameters
    ----------
    label
        The bone's value in a label map, or its name in a Slicer segmentation. By default all
        labels together are the bone.
    """
    source = Path(path)
    name = source.name.lower()
    if not source.exists():
        raise FileNotFoundError(f"{source} does not exist")
    try:
        if name.endswith(LABEL_MAP_SUFFIXES):
            for module in ("skimage", "nrrd" if name.endswith(("nrrd", "nhdr")) else "nibabel"):
                require(module, extra="files", purpose="reading a label map")
            from .label_maps import read_label_map

            mesh = read_label_map(source, label)
        elif not name.endswith(MESH_SUFFIXES):
            kinds = ", ".join(MESH_SUFFIXES + LABEL_MAP_SUFFIXES)
            raise ValueError(f"a bone is read from a mesh or a label map: {kinds}")
        elif label is not None:
            raise ValueError("a mesh has no labels to choose from; only a label map has")
        else:
            mesh = _read_triangles(source)
        _core.check_bone(mesh._native)
    except (PermissionError, MemoryError, ModuleNotFoundError):
        raise
    # Libraries report a damaged file with many exception types.
    except Exception as error:
        raise ValueError(f"cannot read {source}: {str(error) or 'it is damaged'}") from error
    return mesh


def _ply(mesh: Mesh) -> bytes:
    header = [
        "ply",
        "format binary_little_endian 1.0",
        "comment SPACE=RAS",
        "comment units: mm",
        f"element vertex {len(mesh.vertices)}",
        *(f"property float {axis}" for axis in "xyz"),
        f"element face {len(mesh.faces)}",
        "property list uchar int vertex_indices",
        "end_header\n",
    ]
    faces = np.empty(len(mesh.faces), _PLY_FACE)
    faces["count"], faces["indices"] = 3, mesh.faces
    return "\n".join(header).encode() + mesh.vertices.astype("<f4").tobytes() + faces.tobytes()


def _stl(mesh: Mesh) -> bytes:
    faces = np.zeros(len(mesh.faces), _STL_FACE)
    faces["corners"] = corners = mesh.vertices[mesh.faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    faces["normal"] = normals / np.linalg.norm(normals, axis=1, keepdims=True).clip(1e-30)
    header = np.array((b"usbone_fast SPACE=RAS", len(faces)), _STL_HEADER)
    return header.tobytes() + faces.tobytes()


def _obj(mesh: Mesh) -> bytes:
    vertices = (f"v {x:.4f} {y:.4f} {z:.4f}\n" for x, y, z in mesh.vertices.tolist())
    faces = (f"f {a} {b} {c}\n" for a, b, c in (mesh.faces + 1).tolist())
    return "".join(["# usbone_fast SPACE=RAS\n", *vertices, *faces]).encode()


def write_mesh(path: str | os.PathLike[str], mesh: Mesh) -> None:
    """Write a PLY, STL or OBJ file, labelled RAS so that Slicer leaves its coordinates alone."""
    target = Path(path)
    encode = {".ply": _ply, ".stl": _stl, ".obj": _obj}.get(target.suffix.lower())
    if encode is None:
        raise ValueError(f"a mesh is written as {', '.join(MESH_SUFFIXES)}, got {target.name}")
    with whole_file(target) as partial:
        partial.write_bytes(encode(mesh))
