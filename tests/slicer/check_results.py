"""What `usbone segment` writes lands in Slicer where points.csv says."""

import numpy as np
import pytest
import slicer
import vtk
from helpers import read_csv, usbone
from recordings import write_config, write_plus
from scipy.spatial import cKDTree
from vtk.util.numpy_support import vtk_to_numpy

from usbone_fast.drawing import confidence_colours

VOXEL_MM = 0.5


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slicer")
    inputs = write_plus(folder / "a.mha"), "--config", write_config(folder / "c.xml")
    usbone("segment", *inputs, "--markups", "--volume", VOXEL_MM, "-o", folder / "out")
    return folder / "out"


def columns(results, *names):
    return np.array(
        [[row[name] for name in names] for row in read_csv(results / "points.csv")], float
    )


def load_model(scene, path):
    logic = slicer.vtkSlicerModelsLogic()
    logic.SetMRMLScene(scene)
    return logic.AddModel(str(path))


@pytest.mark.parametrize("name", ["cloud.ply", "cloud.vtk"])
def test_a_cloud_is_not_flipped(scene, results, name):
    points = vtk_to_numpy(load_model(scene, results / name).GetMesh().GetPoints().GetData())
    np.testing.assert_allclose(points, columns(results, *"xyz"), atol=1e-3)


def test_the_cloud_is_drawn_in_the_colours_of_its_confidence(scene, results):
    model = load_model(scene, results / "cloud.vtk")
    mesh, display = model.GetMesh(), model.GetDisplayNode()
    confidence = columns(results, "confidence")[:, 0]
    cells = vtk_to_numpy(mesh.GetVerts().GetConnectivityArray())
    assert cells.tolist() == list(range(len(confidence)))
    found = vtk_to_numpy(mesh.GetPointData().GetArray("confidence"))
    np.testing.assert_allclose(found, confidence, atol=1e-4)
    assert display.GetScalarVisibility()
    assert display.GetScalarRangeFlag() == display.UseDirectMapping
    shown = vtk_to_numpy(display.GetActiveScalarArray())
    np.testing.assert_array_equal(shown, confidence_colours(found))


def test_markups(scene, results):
    logic = slicer.vtkSlicerMarkupsLogic()
    logic.SetMRMLScene(scene)
    markups = scene.GetNodeByID(logic.LoadMarkups(str(results / "points.mrk.json")))
    points = vtk.vtkPoints()
    markups.GetControlPointPositionsWorld(points)
    np.testing.assert_allclose(vtk_to_numpy(points.GetData()), columns(results, *"xyz"), atol=2e-3)


def test_the_segmentation(scene, results):
    logic = slicer.vtkSlicerSegmentationsModuleLogic()
    logic.SetMRMLScene(scene)
    node = logic.LoadSegmentationFromFile(str(results / "bone.seg.nrrd"))
    assert node.GetSegmentation().GetSegment("Bone").GetName() == "Bone"
    labels, to_world = node.GetBinaryLabelmapInternalRepresentation("Bone"), vtk.vtkMatrix4x4()
    labels.GetImageToWorldMatrix(to_world)
    values = vtk_to_numpy(labels.GetPointData().GetScalars()).reshape(labels.GetDimensions()[::-1])
    indices = np.argwhere(values)[:, ::-1] + labels.GetExtent()[::2]
    voxels = [to_world.MultiplyPoint((*index, 1))[:3] for index in indices]
    assert cKDTree(voxels).query(columns(results, *"xyz"))[0].max() < VOXEL_MM
