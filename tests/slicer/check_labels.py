"""Labels drawn on a scan as Slicer loads it, and saved by Slicer's own writers."""

import numpy as np
import pytest
import SimpleITK as itk
import slicer
import vtk
from labelled import BAND, CORNERS, FRAME, SKIN, SPACING, assert_bone, contours, save
from vtk.util.numpy_support import numpy_to_vtk

CLIP = np.stack([FRAME] * 3)
#: Each scan, with the slice that is drawn on and the name that this frame has in a dataset.
SCANS = {"a.png": (0, "a.png"), "a.jpg": (0, "a.jpg"), "a.nrrd": (1, "a.nrrd#1")}


@pytest.fixture(params=SCANS)
def volume(request, scene, tmp_path):
    path = tmp_path / request.param
    loaded = tmp_path / ".loaded.nrrd"
    if path.suffix == ".nrrd":
        image = itk.GetImageFromArray(CLIP)
        image.SetSpacing((SPACING, SPACING, 1))
        image.SetOrigin((12.0, -30.0, 5.0))
        image.SetDirection(itk.VersorTransform((0.6, 0, 0.8), 2.0).GetMatrix())
        itk.WriteImage(image, path)
    else:
        save(path, FRAME, dpi=(72, 96))
    # slicer-core is built without ITK's readers of pictures, which give them their geometry.
    itk.WriteImage(itk.ReadImage(path), loaded)
    node = scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", path.name)
    storage = scene.AddNewNodeByClass("vtkMRMLVolumeArchetypeStorageNode")
    storage.SetFileName(str(loaded))
    storage.SetSingleFile(True)
    assert storage.ReadData(node)
    return node


def to_ras(volume):
    matrix = vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(matrix)
    return matrix


def write(scene, node, storage, path):
    scene.AddNode(storage)
    storage.SetFileName(str(path))
    assert storage.WriteData(node)


def test_a_curve(scene, volume, tmp_path):
    k, name = SCANS[volume.GetName()]
    curve = scene.AddNode(slicer.vtkMRMLMarkupsCurveNode())
    for column in range(20, 111, 2):
        row = np.interp(column, CORNERS[:, 1], CORNERS[:, 0])
        curve.AddControlPoint(to_ras(volume).MultiplyPoint((column, row, k, 1))[:3])
    write(scene, curve, slicer.vtkMRMLMarkupsJsonStorageNode(), tmp_path / "a.mrk.json")
    assert_bone(contours(tmp_path)[name], tolerance=0.6)


@pytest.mark.parametrize("cropped", [False, True])
def test_a_segmentation(scene, volume, tmp_path, cropped):
    k, name = SCANS[volume.GetName()]
    node = scene.AddNode(slicer.vtkMRMLSegmentationNode())
    node.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    for title, mask in (("Skin", SKIN | BAND), ("Bone", BAND)):  # They overlap.
        voxels = np.zeros(volume.GetImageData().GetDimensions()[::-1], np.uint8)
        voxels[k] = mask
        labels = slicer.vtkOrientedImageData()
        labels.SetDimensions(voxels.shape[::-1])
        labels.SetImageToWorldMatrix(to_ras(volume))
        labels.GetPointData().SetScalars(numpy_to_vtk(voxels.ravel(), deep=True))
        node.AddSegmentFromBinaryLabelmapRepresentation(labels, title)
    storage = slicer.vtkMRMLSegmentationStorageNode()
    storage.SetCropToMinimumExtent(cropped)
    write(scene, node, storage, tmp_path / "a.seg.nrrd")
    assert_bone(contours(tmp_path, classes="bone")[name], tolerance=0)
