"""Labels as other tools save them, for pictures and for clips."""

import base64
import io
import json

import numpy as np
import pytest
from labelled import (
    BAND,
    CORNERS,
    FRAME,
    SHAPE,
    SKIN,
    SPACING,
    assert_bone,
    contours,
    folders,
    save,
)
from PIL import Image

import usbone_fast as ub

nibabel, nrrd, itk = map(pytest.importorskip, ("nibabel", "nrrd", "SimpleITK"))

#: (x, y) from the picture's corner, where the first pixel's centre is at (0.5, 0.5).
CANVAS = CORNERS[:, ::-1] + 0.5
CLIP = np.stack([np.roll(FRAME, shift, axis=0) for shift in range(5)])
#: Bone is drawn on frames 1 and 3 only.
CLIP_MASK = np.stack([np.roll(BAND, n, axis=0) * (n % 2) for n in range(5)]).astype("u1")
PATCH = BAND[30:70, 10:120]


def assert_clip(root, name="clip.npy", **options):
    dataset = ub.Dataset.open(root, SPACING, **options)
    assert [example.name for example in dataset] == [f"{name}#1", f"{name}#3"]
    assert any("3 frames" in note for note in dataset.notes)
    for number, example in zip((3, 1), dataset.examples[::-1], strict=True):
        frame, label = example.load()
        np.testing.assert_array_equal(frame, CLIP[number])
        assert_bone(label.contour, shift=number)


@pytest.fixture
def labels(tmp_path):
    return folders(tmp_path)


@pytest.fixture
def clip_labels(tmp_path):
    (tmp_path / "images").mkdir()
    np.save(tmp_path / "images/clip.npy", CLIP)
    return folders(tmp_path, [])


def write_labelme(path, *shapes, size=SHAPE):
    keys = ("label", "shape_type", "points", "mask")
    document = {"version": "5.5.0", "flags": {}, "imagePath": "a.png", "imageData": None}
    document |= {"imageHeight": size[0], "imageWidth": size[1]}
    document["shapes"] = [dict(zip(keys, shape, strict=False)) for shape in shapes]
    path.write_text(json.dumps(document))


def test_labelme_beside_its_images(tmp_path):
    for name in "abc":
        save(tmp_path / f"{name}.png", FRAME)
    box = ("Ruler", "rectangle", [[1, 1], [9, 9]])
    write_labelme(tmp_path / "a.json", ("Rib ", "linestrip", CANVAS.tolist()), box)
    write_labelme(tmp_path / "b.json")
    with pytest.raises(ValueError, match=r"'rib' .*'ruler' "):
        contours(tmp_path)
    found = contours(tmp_path, classes="rib")
    assert list(found) == ["a.png", "b.png"]
    assert found["a.png"][[20, 60, 110]] == pytest.approx([60, 40, 50])
    assert_bone(found["a.png"])
    assert np.isnan(found["b.png"]).all()
    with pytest.raises(ValueError, match="its rectangle marks no surface"):
        contours(tmp_path, classes="ruler")


def test_a_class_may_name_both_a_file_and_a_shape(tmp_path, labels):
    skin = ("skin", "line", [[1, 5], [140, 5]])
    write_labelme(labels / "a-rib.json", ("rib", "linestrip", CANVAS.tolist()), skin)
    assert_bone(contours(tmp_path, classes="rib")["a.png"])


def test_labelme_polygons_and_masks(tmp_path, labels):
    outline = np.vstack([CANVAS - (0, 2), np.add(CANVAS[::-1], (0, 2))])
    write_labelme(labels / "a.json", ("bone", "polygon", outline.tolist()))
    assert_bone(contours(tmp_path)["a.png"], tolerance=1)
    buffer = io.BytesIO()
    Image.fromarray(PATCH.astype("u1")).save(buffer, "PNG")
    mask = base64.b64encode(buffer.getvalue()).decode()
    write_labelme(labels / "a.json", ("bone", "mask", [[10, 30], [119, 69]], mask))
    assert_bone(contours(tmp_path)["a.png"], tolerance=0)
    write_labelme(labels / "a.json", ("bone", "polygon", CANVAS.tolist()))
    with pytest.raises(ValueError, match="closed into a filled polygon"):
        contours(tmp_path)
    write_labelme(labels / "a.json", ("bone", "linestrip", CANVAS.tolist()), size=(240, 300))
    with pytest.raises(ValueError, match="240 x 300"):
        contours(tmp_path)


def cvat_points(shift=0):
    return ";".join(f"{x:.2f},{y + shift:.2f}" for x, y in CANVAS)


def test_cvat_for_images(tmp_path):
    folders(tmp_path, ["s/a.png", "s/b.png", "s/c.png", "t/a.png"]).rmdir()
    changes = np.flatnonzero(np.diff(PATCH.ravel())) + 1
    runs = ", ".join(map(str, np.diff([0, *changes, PATCH.size])))
    shapes = {
        "s/a.png": f'<polyline label="bone" points="{cvat_points()}"/>',
        "s/b.png": "",
        "s/c.png": '<tag label="No_bone"/>',
        "t/a.png": f'<mask label="bone" rle="{runs}" left="10" top="33" width="110" height="40"/>',
    }
    images = (f'<image name="{n}" width="150" height="120">{s}</image>' for n, s in shapes.items())
    (tmp_path / "annotations.xml").write_text(f"<annotations>{''.join(images)}</annotations>")
    for source in (tmp_path, tmp_path / "annotations.xml"):
        found = contours(source)
        assert list(found) == ["s/a.png", "s/c.png", "t/a.png"]
        assert_bone(found["s/a.png"])
        assert np.isnan(found["s/c.png"]).all()
        assert_bone(found["t/a.png"], shift=3, tolerance=0)


def test_what_a_model_drew_in_cvat_counts_only_once_it_is_checked(tmp_path):
    folders(tmp_path, ["a.png", "b.png", "c.png"]).rmdir()
    line = f'<polyline label="bone" frame="0" points="{cvat_points()}" source="{{}}"/>'.format
    shapes = {
        "a": line("auto"),
        "b": line("semi-auto"),
        "c": line("auto") + '<tag label="checked"/>',
    }
    images = "".join(f'<image name="{name}.png">{each}</image>' for name, each in shapes.items())
    (tmp_path / "annotations.xml").write_text(f"<annotations>{images}</annotations>")
    assert list(contours(tmp_path)) == ["b.png", "c.png"]
    track = f'<annotations><track label="bone" source="auto">{line("")}</track></annotations>'
    video = save(tmp_path / "video/frame_000000.png", FRAME).parent
    (video / "annotations.xml").write_text(track)
    with pytest.raises(ValueError, match="Nobody has labelled or checked 1 image"):
        contours(video)


def test_cvat_for_video(tmp_path, clip_labels):
    def track(*shapes):
        lines = (
            f'<polyline frame="{n}" keyframe="{key}" outside="{out}" points="{cvat_points(n)}"/>'
            for n, key, out in shapes
        )
        return f'<track id="0" label="bone">{"".join(lines)}</track>'

    # The first track is ended. The second is not, so CVAT copies it to the last frame.
    tracks = track((1, 1, 0), (2, 1, 1)) + track((3, 1, 0), (4, 0, 0))
    (clip_labels / "annotations.xml").write_text(f"<annotations>{tracks}</annotations>")
    assert_clip(tmp_path)
    (tmp_path / "images/clip.npy").unlink()
    for number, frame in enumerate(CLIP):
        save(tmp_path / f"images/frame_{number:06}.PNG", frame)
    found = contours(tmp_path)
    assert list(found) == ["frame_000001.PNG", "frame_000003.PNG"]
    assert_bone(found["frame_000003.PNG"], shift=3)


def test_napari_for_a_picture(tmp_path, labels):
    rows = [f"0,path,{i},{row},{column}" for i, (row, column) in enumerate(CORNERS)]
    (labels / "a.csv").write_text("\n".join(["index,shape-type,vertex-index,axis-0,axis-1", *rows]))
    assert contours(tmp_path)["a.png"][[20, 60, 110]] == pytest.approx([60, 40, 50])
    lines = (labels / "a.csv").read_text().splitlines()
    (labels / "a.csv").write_text("\n".join(",".join(line.split(",")[::-1]) for line in lines))
    assert_bone(contours(tmp_path)["a.png"])


def test_napari_for_a_clip(tmp_path, clip_labels):
    rows = ["index,shape-type,vertex-index,axis-0,axis-1,axis-2"] + [
        f"{shape},path,{i},{frame}.0,{row + frame},{column}"
        for shape, frame in enumerate((3, 1))
        for i, (row, column) in enumerate(CORNERS)
    ]
    (clip_labels / "clip.csv").write_text("\n".join(rows))
    assert_clip(tmp_path)


def test_a_mask_for_each_frame_of_a_clip(tmp_path, clip_labels):
    for number in (1, 3):
        save(clip_labels / f"clip#{number:06}.png", CLIP_MASK[number])
    assert_clip(tmp_path)


def test_pages_for_a_clip_and_a_manifest_that_names_frames(tmp_path, clip_labels):
    first, *rest = map(Image.fromarray, CLIP_MASK)
    first.save(clip_labels / "clip.tif", save_all=True, append_images=rest)
    assert_clip(tmp_path)
    (perfect,) = ub.compare([], tmp_path, masks=[clip_labels], spacing=SPACING).column("iou")
    assert perfect.tolist() == [1, 1]
    save(tmp_path / "one.png", CLIP_MASK[3])
    manifest = tmp_path / "frames.csv"
    manifest.write_text(
        "image,label,frame\nimages/clip.npy,labels/clip.tif,2\nimages/clip.npy,one.png,3"
    )
    found = contours(manifest)
    assert np.isnan(found["images/clip.npy#2"]).all()
    assert_bone(found["images/clip.npy#3"], shift=3)
    manifest.write_text("image,label\nimages/clip.npy,one.png")
    with pytest.raises(ValueError, match="which of 5 frames"):
        contours(manifest)


def itk_image(array, tilted=False):
    image = itk.GetImageFromArray(array)
    if tilted:
        image.SetSpacing((SPACING, SPACING, 1))
        image.SetOrigin((12.0, -30.0, 5.0))
        image.SetDirection(itk.VersorTransform((0.6, 0, 0.8), 2.0).GetMatrix())
    return image


def write_markups(path, positions, system="LPS"):
    signs = (-1, -1, 1) if system == "RAS" else (1, 1, 1)
    curves = [
        {
            "type": "Curve",
            "coordinateSystem": system,
            "controlPoints": [{"position": np.multiply(p, signs).tolist()} for p in curve]
            + [{"position": "", "positionStatus": "undefined"}],
        }
        for curve in positions
    ]
    path.write_text(json.dumps({"markups": curves}))


def curve_in(image, frame=0):
    """Densely, since a spline joins the points."""
    columns = np.arange(20, 111, 2.0)
    rows = np.interp(columns, CORNERS[:, 1], CORNERS[:, 0]) + frame
    indices = np.column_stack([columns, rows, np.full(len(rows), frame)])[:, : image.GetDimension()]
    return [(*image.TransformContinuousIndexToPhysicalPoint(i.tolist()), 0)[:3] for i in indices]


@pytest.mark.parametrize("system", ["LPS", "RAS"])
@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif"])
def test_slicer_s_curves_lie_where_itk_puts_a_picture(tmp_path, name, system):
    path = save(tmp_path / name, FRAME, dpi=(72, 96))
    write_markups(tmp_path / "a.mrk.json", [curve_in(itk.ReadImage(path))], system)
    assert_bone(contours(tmp_path)[name], tolerance=0.6)


def test_a_point_of_unknown_status_is_not_dropped_in_silence(tmp_path, labels):
    write_markups(path := labels / "a.mrk.json", [curve_in(itk_image(FRAME))])
    path.write_text(path.read_text().replace('"undefined"', '"Defined"'))
    with pytest.raises(ValueError, match="positionStatus"):
        contours(tmp_path)


def test_curves_that_may_be_in_millimetres_are_refused(tmp_path, labels):
    write_markups(labels / "a.mrk.json", [np.multiply(curve_in(itk_image(FRAME)), SPACING)])
    with pytest.raises(ValueError, match=r"pixels of a\.png or millimetres"):
        contours(tmp_path)


@pytest.mark.parametrize("name", ["clip.nrrd", "clip.mha"])
def test_curves_and_label_maps_follow_a_clip_s_geometry(tmp_path, name):
    labels, image = folders(tmp_path, []), itk_image(CLIP, tilted=True)
    (tmp_path / "images").mkdir()
    itk.WriteImage(image, tmp_path / "images" / name)
    write_markups(labels / "clip.mrk.json", [curve_in(image, 1), curve_in(image, 3)])
    assert_clip(tmp_path, name)
    (labels / "clip.mrk.json").unlink()
    mask = itk_image(CLIP_MASK, tilted=True)[10:120, 30:70, 1:4]
    for orientation in ("LPS", "RAS", "SAL", "PIR"):
        itk.WriteImage(itk.DICOMOrient(mask, orientation), labels / "clip.nii.gz")
        assert_clip(tmp_path, name)
    mask.SetOrigin((0.05, 0, 0))
    itk.WriteImage(mask, labels / "clip.nii.gz")
    with pytest.raises(ValueError, match="do not lie on"):
        contours(tmp_path)


def test_nifti_for_a_picture(tmp_path, labels):
    path = labels / "a.nii.gz"
    itk.WriteImage(itk_image(BAND.astype("u1")[None]), path)
    assert_bone(contours(tmp_path)["a.png"], tolerance=0)
    nibabel.save(nibabel.as_closest_canonical(nibabel.load(path)), labels / "a.nii")
    path.unlink()
    assert_bone(contours(tmp_path)["a.png"], tolerance=0)
    nibabel.save(nibabel.Nifti1Image(BAND.T.astype("f4"), np.eye(4)), labels / "a.nii")
    assert_bone(contours(tmp_path)["a.png"], tolerance=0)
    nibabel.save(nibabel.Nifti1Image(BAND.astype("u1"), np.eye(4)), labels / "a.nii")
    with pytest.raises(ValueError, match="first axis must count columns"):
        contours(tmp_path)


def test_nifti_with_frames_along_time(tmp_path, clip_labels):
    nibabel.save(nibabel.Nifti1Image(CLIP_MASK.T[:, :, None], np.eye(4)), clip_labels / "clip.nii")
    assert_clip(tmp_path)


def test_a_cropped_segmentation_with_layers(tmp_path, labels):
    layers = np.stack([SKIN, BAND * 2]).astype("u1")[:, 3:70, 10:120].transpose(0, 2, 1)[..., None]
    header = {
        "space": "left-posterior-superior",
        "kinds": ["list", "domain", "domain", "domain"],
        "space directions": np.vstack([np.full(3, np.nan), np.diag([SPACING, SPACING, 1])]),
        "space origin": np.array([10, 3, 0]) * SPACING,
    }
    for number, (name, value) in enumerate((("Skin", 1), ("Bone", 2))):
        fields = {"Name": name, "Layer": number, "LabelValue": value}
        header |= {f"Segment{number}_{key}": str(field) for key, field in fields.items()}
    nrrd.write(str(labels / "a.seg.nrrd"), layers, header)
    with pytest.raises(ValueError, match=r"'bone' .*'skin' "):
        contours(tmp_path)
    assert_bone(contours(tmp_path, classes="bone")["a.png"], tolerance=0)


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("a.roi", "Iout"),
        ("a.fcsv", "# Markups fiducial file"),
        ("a.json", '{"images": [], "annotations": []}'),
        ("a.xml", "<annotation><object/></annotation>"),
        ("a.txt", "0 0.5 0.5 0.1 0.1"),
        ("result.json", '[{"annotations": []}]'),
    ],
)
def test_an_unknown_format_is_named(tmp_path, labels, name, contents):
    (labels / name).write_text(contents)
    with pytest.raises(ValueError, match="is not read") as caught:
        contours(tmp_path)
    assert name in str(caught.value)
