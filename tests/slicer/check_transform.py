"""In Slicer, the transform moves the sweep's surface onto the CT, whatever space that states."""

import numpy as np
import pytest
import slicer
import vtk
from scans import bone, random_pose
from vtk.util.numpy_support import vtk_to_numpy

import usbone_fast as ub
from usbone_fast.io.meshes import read_mesh, write_mesh
from usbone_fast.io.transform_files import write_transform
from usbone_fast.mesh import transformed


def points_in_slicer(scene, path):
    logic = slicer.vtkSlicerModelsLogic()
    logic.SetMRMLScene(scene)
    return vtk_to_numpy(logic.AddModel(str(path)).GetMesh().GetPoints().GetData())


def matrix_in_slicer(scene, path):
    node = scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    storage = scene.AddNewNodeByClass("vtkMRMLTransformStorageNode")
    storage.SetFileName(str(path))
    assert storage.ReadData(node)
    matrix = vtk.vtkMatrix4x4()
    node.GetMatrixTransformToParent(matrix)
    return np.reshape(matrix.GetData(), (4, 4))


@pytest.mark.parametrize("stated", [b"SPACE=RAS", b"SPACE=LPS", b"anonymous"])
def test_the_surface_lands_on_the_ct(scene, tmp_path, stated):
    path, matrix = tmp_path / "ct.ply", random_pose(0)
    write_mesh(path, bone())
    path.write_bytes(path.read_bytes().replace(b"SPACE=RAS", stated, 1))
    ct = read_mesh(path)
    surface = ub.Mesh(transformed(ct.vertices, np.linalg.inv(matrix)), ct.faces)
    write_mesh(tmp_path / "surface.ply", surface)
    write_transform(tmp_path / "a.tfm", matrix, ct_space=ct.space)

    seen = points_in_slicer(scene, tmp_path / "surface.ply")
    moved = transformed(seen, matrix_in_slicer(scene, tmp_path / "a.tfm"))
    np.testing.assert_allclose(moved, points_in_slicer(scene, path), atol=1e-3)
