import re
import shutil

import numpy as np
import pytest
from helpers import small_scene, write_dataset
from in_process import run
from labelled import mask_contour
from PIL import Image

import usbone_fast as ub
from usbone_fast.datasets.formats import LabelReader
from usbone_fast.datasets.labels import load_label
from usbone_fast.datasets.scans import Scan
from usbone_fast.io.tables import parse_number


def contents(dataset):
    return [(e.image.resolve(), e.label, e.subject, e.spacing) for e in dataset]


def drawing(path):
    return LabelReader().read(path, Scan(path.with_name("scan.png"), "scan.png"), (1, 1))[None]


VARIANTS = {
    "semicolons and decimal commas": lambda t: t.replace(",", ";").replace("0.2", "0,2"),
    "quoted decimal commas": lambda t: t.replace("0.2", '"0,2"'),
    "tabs": lambda t: t.replace(",", "\t"),
    "byte-order mark and CRLF": lambda t: "\ufeff" + t.replace("\n", "\r\n"),
    "upper case": str.upper,
    "empty rows": lambda t: "\n" + t.replace("\n", "\n,,,\n\n"),
    "title": lambda t: "Frames, by subject; spring\n\n" + t,
    "backslashes": lambda t: t.replace("/", "\\"),
    "spaces and spare columns": lambda t: t.replace(",", " , ").replace("\n", ",,\n"),
    "worded header": lambda t: t.replace("spacing_mm", "Spacing (mm)"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_spreadsheet_s_manifest_reads_like_a_clean_one(manifest, variant):
    path = manifest.with_name("variant.csv")
    path.write_bytes(VARIANTS[variant](manifest.read_text()).encode())
    assert contents(ub.Dataset.open(path)) == contents(ub.Dataset.open(manifest))


def test_all_bad_rows_are_listed_before_training(tmp_path):
    manifest = write_dataset(tmp_path, range(8))
    lines = manifest.read_text().splitlines()
    lines[1] = lines[1].replace("0.2", "")
    lines[2] = lines[2].replace("0.2", "20")
    lines[3] = lines[3].replace("0.2", "0,2")
    manifest.write_text("\n".join(["A title", *lines]))
    (tmp_path / "images/3.png").unlink()
    (tmp_path / "images/4.png").write_bytes((tmp_path / "images/4.png").read_bytes()[:500])
    Image.new("L", (5, 5)).save(tmp_path / "labels/5.png")
    Image.fromarray(~small_scene(6).label).save(tmp_path / "labels/6.png")
    with pytest.raises(ValueError, match="7 problems") as caught:
        ub.train("forest", manifest)
    causes = ["no spacing_mm", "got 20", "comma", "does not exist", "truncated", "5 x 5", "white"]
    for row, (line, cause) in enumerate(
        zip(str(caught.value).splitlines()[1:], causes, strict=True), 3
    ):
        assert line.startswith(f"  row {row}: ")
        assert cause in line


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "no header"),
        (b"a,b\n1,2\n", "no header"),
        (b"image,label\n", "no frames"),
        (b"image,label,Label\n", "twice"),
        ("image,label\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_an_unusable_manifest_is_named(tmp_path, contents, cause):
    (tmp_path / "m.csv").write_bytes(contents)
    with pytest.raises(ValueError, match=cause):
        ub.Dataset.open(tmp_path / "m.csv")


@pytest.mark.parametrize(("name", "cure"), [("task.zip", "unpack it"), ("a.json", "the folder")])
def test_a_tool_s_export_is_not_taken_for_a_manifest(tmp_path, name, cure):
    (tmp_path / name).touch()
    with pytest.raises(ValueError, match=cure):
        ub.Dataset(tmp_path / name)


def test_a_path_gives_the_manifest_s_dataset(manifest):
    assert contents(ub.Dataset(str(manifest))) == contents(ub.Dataset.open(manifest))
    assert len(ub.Dataset(manifest.parent, spacing=0.2)) == 12
    with pytest.raises(TypeError, match="one path"):
        ub.Dataset([str(manifest)])


def test_a_fault_of_every_row_is_said_once(manifest):
    path = manifest.with_name("unscaled.csv")
    path.write_text(manifest.read_text().replace(",0.2", ","))
    with pytest.raises(
        ValueError, match=r"12 problems:\n  row 2, .* and 7 more: it has no spacing"
    ):
        ub.Dataset(path)


def test_a_subject_is_one_however_its_accent_is_stored(manifest):
    path, pair = manifest.with_name("accents.csv"), "images/0.png,labels/0.png"
    path.write_text(f"image,label,subject\n{pair},Zo\u00eb\n{pair},ZOE\u0308\n", encoding="utf-8")
    assert ub.Dataset.open(path, 0.2).subjects == ["zo\u00eb"]


def test_spacing_by_axis_and_by_argument(manifest):
    path = manifest.with_name("axes.csv")
    pair = "images/0.png,labels/0.png"
    path.write_text(f"image,label,row_spacing_mm,column_spacing_mm\n{pair},0.1,0.3\n{pair}\n")
    assert [e.spacing for e in ub.Dataset.open(path, 0.2)] == [(0.1, 0.3), (0.2, 0.2)]


def test_a_depth_scales_the_pictures_that_state_no_scale(manifest):
    depth_mm = 0.2 * len(small_scene(0).frame)
    for example in ub.Dataset(manifest.parent, depth=depth_mm):
        assert example.spacing == pytest.approx((0.2, 0.2), rel=0.01)
    assert {example.spacing for example in ub.Dataset(manifest, depth=100)} == {(0.2, 0.2)}
    scores = run(
        "evaluate", manifest.parent, "--depth", depth_mm, "--masks", manifest.parent / "labels"
    )
    assert re.search(r"F@2 +1\.000", scores)
    with pytest.raises(ValueError, match="not both"):
        ub.Dataset(manifest, spacing=0.2, depth=depth_mm)


def test_folders_are_paired_by_name(manifest, tmp_path):
    for subject, name, label in (("a", "1.png", "1_mask.PNG"), ("b", "1.png", "1.png")):
        for folder, target in (("images", name), ("labels", label)):
            (tmp_path / folder / subject).mkdir(parents=True)
            shutil.copy(manifest.parent / folder / "0.png", tmp_path / folder / subject / target)
    dataset = ub.Dataset.open(tmp_path, spacing=0.2)
    assert [(e.subject, e.name) for e in dataset] == [("a", "a/1.png"), ("b", "b/1.png")]
    np.testing.assert_array_equal(dataset.examples[0].load()[1].mask, small_scene(0).label)
    with pytest.raises(ValueError, match="spacing is required"):
        ub.Dataset.open(tmp_path)
    (tmp_path / "labels/b/1.png").unlink()
    with pytest.raises(ValueError, match=r"b.1\.png: no file"):
        ub.Dataset.open(tmp_path, spacing=0.2)


def test_the_contour_is_the_centre_of_the_topmost_run():
    mask = np.array([[0, 1, 0, 0], [1, 1, 0, 0], [1, 0, 0, 0], [1, 1, 0, 1]], bool)
    np.testing.assert_array_equal(
        load_label(mask, mask.shape, (0.1, 0.1)).contour, [2, 0.5, np.nan, 3]
    )


@pytest.mark.parametrize(
    "encode",
    [
        lambda m: m.astype("u1"),
        lambda m: np.where(m, 250, 9).astype("u1"),
        lambda m: m.astype("u2") * 65535,
        lambda m: m.astype("f4"),
        lambda m: np.dstack([m * 200, m * 0, m * 0]).astype("u1"),
        lambda m: np.dstack([np.full((*m.shape, 3), 255), m * 255]).astype("u1"),
    ],
)
def test_masks_in_any_encoding(encode, tmp_path):
    mask = small_scene(0).label
    Image.fromarray(encode(mask)).save(tmp_path / "label.tif")
    np.testing.assert_array_equal(
        load_label(drawing(tmp_path / "label.tif"), mask.shape, (0.2, 0.2)).mask, mask
    )


def test_control_points_are_joined_by_a_spline(tmp_path):
    x = np.arange(10, 91, 10)
    lines = [f"{column};{20 + (column - 50) ** 2 / 100}".replace(".", ",") for column in x]
    (tmp_path / "label.csv").write_text("\n".join(["X;Y", *lines]))
    label = load_label(drawing(tmp_path / "label.csv"), (60, 100), (0.1, 0.1))
    columns = np.arange(100)
    expected = np.where((columns >= 10) & (columns <= 90), 20 + (columns - 50) ** 2 / 100, np.nan)
    np.testing.assert_allclose(label.contour, expected, atol=0.15)
    np.testing.assert_allclose(mask_contour(label.mask), expected, atol=0.6)


def test_arrays_with_several_curves_or_none():
    curves = ub.ControlPoints([(5, 2), (5, 6)], [(9, 15), (12, 12)])
    dataset = ub.Dataset.from_arrays(np.zeros((2, 20, 20)), [curves, ub.ControlPoints()], 0.5, "ab")
    two, none = (example.load()[1].contour for example in dataset)
    np.testing.assert_allclose(two[~np.isnan(two)], [5] * 5 + [12, 11, 10, 9])
    assert np.isnan(none).all()
    with pytest.raises(ValueError, match="outside"):
        load_label(curves, (8, 8), (1, 1))
    with pytest.raises(ValueError, match="2 frames, 1 labels"):
        ub.Dataset.from_arrays(np.zeros((2, 20, 20)), [curves], 0.5)


@pytest.mark.parametrize("cell", ["-0.25", "-0,25", "\u22120.25", "\uff0d\uff10\uff0e\uff12\uff15"])
def test_spellings_of_a_number(cell):
    assert parse_number(cell, "m00") == -0.25
