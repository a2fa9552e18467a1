import nibabel
import nrrd
import numpy as np
import pytest
import trimesh
from scans import bone

import usbone_fast as ub
from usbone_fast.io.meshes import read_mesh, write_mesh

# Oblique and left-handed, with unequal voxels.
TO_RAS = np.array([[0, 0.8, 0, -30], [1.2, 0, 0.1, 50], [0, 0, 1.5, 200], [0, 0, 0, 1]])
CENTRES = {1: (8, 9, 7), 4: (22, 12, 10)}


def labels():
    at = np.moveaxis(np.indices((30, 20, 18)), 0, -1)
    return sum(
        np.uint8(value) * (np.linalg.norm(at - centre, axis=-1) < 5.5)
        for value, centre in CENTRES.items()
    )


def write_nifti(path, values, to_ras=TO_RAS, unit="mm"):
    image = nibabel.Nifti1Image(values, to_ras)
    image.header.set_xyzt_units(unit)
    image.to_filename(path)
    return path


def write_nrrd(path, values, space, signs, **fields):
    to_space = np.diag(signs) @ TO_RAS[:3]
    directions = np.vstack([np.full((values.ndim - 3, 3), np.nan), to_space[:, :3].T])
    header = {"space": space, "space directions": directions, "space origin": to_space[:, 3]}
    nrrd.write(str(path), values, header | fields)
    return path


def assert_is_ball(mesh, value):
    solid = trimesh.Trimesh(mesh.vertices, mesh.faces)
    np.testing.assert_allclose(solid.center_mass, (TO_RAS @ (*CENTRES[value], 1))[:3], atol=0.02)
    voxel_mm3 = abs(np.linalg.det(TO_RAS))
    assert solid.volume == pytest.approx((labels() == value).sum() * voxel_mm3, rel=0.08)
    assert mesh.space == "RAS"


def test_label_maps_agree_in_ras(tmp_path):
    metres = np.diag([0.001, 0.001, 0.001, 1]) @ TO_RAS
    for path in (
        write_nifti(tmp_path / "a.nii.gz", labels()),
        write_nifti(tmp_path / "b.nii", labels()[..., None].astype(np.float32), metres, "meter"),
        write_nrrd(tmp_path / "c.nrrd", labels(), "left-posterior-superior", (-1, -1, 1)),
        write_nrrd(tmp_path / "d.NRRD", labels(), "RAS", (1, 1, 1)),
    ):
        assert_is_ball(read_mesh(path, label=4), 4)
        assert read_mesh(path).area_mm2 == pytest.approx(2 * read_mesh(path, "1").area_mm2)


def test_a_slicer_segment_is_chosen_by_name_from_its_layer(tmp_path):
    layers = np.stack([labels() == 1, labels() == 4]).astype(np.uint8)
    fields = {"Segment0_Name": "L3", "Segment1_Name": "L4", "Segment1_Layer": "1"}
    path = write_nrrd(tmp_path / "a.seg.nrrd", layers, "LPS", (-1, -1, 1), **fields)
    assert_is_ball(read_mesh(path, "L4"), 4)
    with pytest.raises(ValueError, match=r"several layers.* 1 \(L3\), 1 \(L4\)"):
        read_mesh(path, 1)


@pytest.mark.parametrize(
    ("values", "label", "message"),
    [
        (labels(), 2, "label 2 is empty; the labels are 1, 4"),
        (labels() * 0, None, "every voxel is 0"),
        (labels().astype(np.int16) * 400 - 1000, None, "grey image"),
        (np.random.default_rng(0).integers(0, 255, (9, 9, 9), np.uint8), 7, "grey image"),
        (labels() / 5, None, "grey image"),
        (labels()[0], None, "one volume"),
    ],
)
def test_what_is_no_bone_is_refused(tmp_path, values, label, message):
    with pytest.raises(ValueError, match=message):
        read_mesh(write_nifti(tmp_path / "a.nii", values), label)


def test_a_label_map_without_left_and_right_is_refused(tmp_path):
    nrrd.write(str(tmp_path / "a.nrrd"), labels())
    for path in (tmp_path / "a.nrrd", write_nifti(tmp_path / "a.nii", labels(), None)):
        with pytest.raises(ValueError, match="left and right are unknown"):
            read_mesh(path)


@pytest.mark.parametrize("suffix", ["stl", "ply", "obj"])
def test_a_mesh_is_turned_to_ras_only_if_it_says_lps(tmp_path, suffix):
    path, corners = tmp_path / f"bone.{suffix}", bone().vertices[bone().faces]
    write_mesh(path, bone())
    ours = path.read_bytes()
    for text, signs, space in (
        (b"SPACE=RAS", 1, "RAS"),
        (b"SPACE=LPS", (-1, -1, 1), "RAS"),
        (b"anonymous", 1, None),
    ):
        path.write_bytes(ours.replace(b"SPACE=RAS", text, 1))
        mesh = read_mesh(path)
        np.testing.assert_allclose(mesh.vertices[mesh.faces], corners * signs, atol=1e-4)
        assert mesh.space == space


def test_a_byte_order_mark_costs_an_obj_no_vertex(tmp_path):
    path = tmp_path / "bone.obj"
    path.write_text("v 0 0 0\nv 30 0 0\nv 0 40 0\nv 9 9 9\nf 1 2 3\n", encoding="utf-8-sig")
    assert read_mesh(path).area_mm2 == pytest.approx(600)


def test_bad_mesh_files_are_refused_by_name(tmp_path):
    write_mesh(tmp_path / "metres.stl", ub.Mesh(bone().vertices / 1000, bone().faces))
    trimesh.PointCloud(bone().vertices).export(tmp_path / "points.ply")
    (tmp_path / "huge.ply").write_text("ply\nformat ascii 1.0\nelement face 10000001\n")
    (tmp_path / "damaged.ply").write_text("ply\nformat")
    (tmp_path / "ct.dcm").touch()
    (tmp_path / "empty.nrrd").touch()
    whole = trimesh.Trimesh(bone().vertices, bone().faces)
    (tmp_path / "short.stl").write_bytes(whole.export(file_type="stl")[:-500])
    (tmp_path / "short.ply").write_bytes(whole.export(file_type="ply", encoding="ascii")[:-500])
    for name, message in {
        "metres.stl": "in metres",
        "points.ply": "no triangles",
        "huge.ply": "10 million",
        "damaged.ply": "",
        "empty.nrrd": "damaged",
        "short.stl": "cut short",
        "short.ply": "cut short",
        "ct.dcm": "a mesh or a label map",
    }.items():
        with pytest.raises(ValueError, match=f"{name}.*{message}"):
            read_mesh(tmp_path / name)
