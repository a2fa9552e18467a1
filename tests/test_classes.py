"""A label is one class, along a surface. Anything else is read rightly, or refused."""

import io
import json

import numpy as np
import pytest
from helpers import real_data, usbone
from labelled import (
    BAND,
    CONTOUR,
    FRAME,
    ROWS,
    SHAPE,
    SKIN,
    SPACING,
    assert_bone,
    contours,
    folders,
    mask_contour,
    save,
)
from PIL import Image, ImageDraw
from scipy import ndimage

import usbone_fast as ub
from usbone_fast.datasets.labels import load_label

WHITE = BAND.astype("u1") * 255
IDS = (BAND + 2 * SKIN).astype("u1")


def contour(pixels, **options):
    dataset = ub.Dataset.from_arrays([FRAME], [pixels], SPACING, **options)
    return dataset.examples[0].load()[1].contour


def as_jpeg(pixels, quality):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=quality)
    return np.asarray(Image.open(buffer))


@pytest.mark.parametrize(
    ("table", "bone", "other"),
    [
        (np.uint8([0, 1, 2]), "1", "2"),
        (np.uint8([0, 1, 255]), "1", "255"),
        (np.uint8([0, 128, 255]), "128", "255"),
        (np.uint8([0, 255, 254]), "255", "254"),
        (np.uint8([1, 3, 2]), "3", "2"),
        (np.uint16([0, 300, 1000]), "300", "1000"),
        (np.float32([0, 2, 1]), "2", "1"),
        (np.uint8([(0, 0, 0), (255, 0, 204), (212, 0, 255)]), "255,0,204", "212,0,255"),
        (np.uint8([(9, 9, 9, 0), (0, 0, 0, 255), (255, 0, 0, 255)]), "1", "255,0,0"),
    ],
)
def test_several_classes_are_listed_and_one_is_picked(table, bone, other):
    with pytest.raises(ValueError, match="say which is bone") as caught:
        contour(table[IDS])
    assert f"'{bone}' (1 frame)" in str(caught.value)
    assert f"'{other}' (1 frame)" in str(caught.value)
    assert_bone(contour(table[IDS], classes=bone))
    assert (contour(table[IDS], classes=[bone, other]) == 7).all()


def test_the_command_picks_from_a_palette_and_names_the_rest(tmp_path):
    picture = Image.fromarray(IDS)
    picture.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
    picture.save(folders(tmp_path) / "a.png")
    save(tmp_path / "tool/a_pred.png", IDS * 3)
    options = ("--spacing", SPACING, "--class", "#800000", "--masks", tmp_path / "tool")
    result = usbone("evaluate", tmp_path, *options, "--masks-class", 3, "--json")
    assert [entry["iou"] for entry in json.loads(result.stdout).values()] == [1]
    assert "not bone: '0,128,0' (1 frame)" in result.stderr


def test_classes_are_judged_over_the_whole_dataset(tmp_path):
    labels = folders(tmp_path, ["a.png", "b.png"])
    save(labels / "a.png", BAND.astype("u1"))
    save(labels / "b.png", WHITE)
    assert_bone(contours(tmp_path)["b.png"])
    save(labels / "b.png", SKIN.astype("u1") * 2)
    with pytest.raises(ValueError, match=r"'1' \(1 frame\), '2' \(1 frame\)"):
        contours(tmp_path)
    assert np.isnan(contours(tmp_path, classes=1)["b.png"]).all()
    with pytest.raises(ValueError, match="say which"):  # A typo must not erase all bone.
        contours(tmp_path, classes=3)


@pytest.mark.parametrize(
    "pixels",
    [
        *(as_jpeg(WHITE, quality) for quality in (30, 75, 100)),
        as_jpeg(np.dstack([WHITE, 0 * WHITE, 0 * WHITE]), 90),
        ndimage.gaussian_filter(WHITE, 1),
        ndimage.uniform_filter1d(WHITE, 3, axis=0),
        ndimage.gaussian_filter(BAND.astype("f4"), 1),
        np.dstack([0 * WHITE] * 3 + [WHITE]),
        np.dstack([0 * WHITE] * 3 + [ndimage.gaussian_filter(WHITE, 1) // 2]),
        np.dstack([np.random.default_rng(0).integers(256, size=SHAPE, dtype="u1")] * 3 + [WHITE]),
        np.dstack([WHITE] * 3 + [0 * WHITE]),
        np.uint8([(68, 1, 84, 255), (253, 231, 36, 255)])[BAND.astype(int)],
    ],
)
def test_soft_edges_and_alpha_strokes_are_one_class(pixels):
    np.testing.assert_allclose(contour(pixels)[22:108], CONTOUR[22:108], atol=1)


def test_grey_and_alpha(tmp_path):
    save(folders(tmp_path) / "a.png", np.dstack([0 * WHITE, WHITE]))
    assert_bone(contours(tmp_path)["a.png"])


def test_blurred_classes_are_refused():
    with pytest.raises(ValueError, match="blurred strokes of several values"):
        contour(as_jpeg(np.uint8([0, 128, 255])[IDS], 75))


def closed_line(corners):
    picture = Image.new("L", SHAPE[::-1])
    ImageDraw.Draw(picture).polygon([(column, row) for row, column in corners], fill=255)
    return np.asarray(picture)


@pytest.mark.parametrize(
    "region",
    [
        (ROWS >= CONTOUR) & (ROWS < CONTOUR + 25),
        ROWS >= CONTOUR,
        (ROWS >= CONTOUR) & (np.abs(np.arange(SHAPE[1]) - 60) < 6),
        closed_line([(60, 20), (40, 60), (50, 110)]),
        closed_line([(60, 20), (53, 60), (60, 110)]),
    ],
    ids=["5 mm deep", "to the bottom", "narrow", "closed line", "flat closed line"],
)
def test_a_filled_region_is_refused_until_its_surface_is_named(region):
    with pytest.raises(ValueError, match=r"--filled top .* --filled centre"):
        contour(region)
    top = np.where(region.any(axis=0), (region > 0).argmax(axis=0), np.nan)
    np.testing.assert_array_equal(contour(region, filled="top"), top)
    np.testing.assert_array_equal(contour(region, filled="centre"), mask_contour(region > 0))


def test_bands_of_any_slope_are_not_regions():
    random = np.random.default_rng(0)
    for _ in range(40):
        picture = Image.new("L", SHAPE[::-1])
        columns = np.sort(random.choice(np.arange(5, 145, 20), random.integers(2, 5), False))
        points = [(int(column), int(random.integers(35, 75))) for column in columns]
        ImageDraw.Draw(picture).line(points, 255, int(random.integers(1, 15)), "curve")
        mask = np.asarray(picture) > 0
        np.testing.assert_array_equal(contour(mask), mask_contour(mask))


@pytest.mark.parametrize("name", ["spine/train.csv", "ribs/val.csv"])
def test_real_bands_keep_their_contours(name):
    for example in ub.Dataset(real_data(name)):
        path = example.image.parent.with_name("labels") / f"{example.image.stem}.png"
        mask = np.asarray(Image.open(path)) > 127
        label = load_label(example.label, mask.shape, example.spacing)
        np.testing.assert_array_equal(label.contour, mask_contour(mask))


@pytest.mark.parametrize(
    ("image", "label"),
    [("f{}", "f{}-rib_line"), ("f{}", "F{}mask"), ("f{}_0000", "f{}"), ("{}.us", "{}.us.gt")],
)
def test_names_pair_with_any_ending(tmp_path, image, label):
    labels = folders(tmp_path, [f"{image.format(n)}.png" for n in (1, 10)])
    for n in (1, 10):
        save(labels / f"{label.format(n)}.tif", np.roll(WHITE, n, axis=0))
    for n, found in zip((1, 10), contours(tmp_path).values(), strict=True):
        assert_bone(found, shift=n)


def test_a_second_file_is_merged_or_is_another_class(tmp_path):
    labels = folders(tmp_path)
    left = np.arange(SHAPE[1]) < 70
    save(labels / "a_mask.png", BAND & left)
    save(labels / "a_mask_1.png", BAND & ~left)
    assert_bone(contours(tmp_path)["a.png"])
    assert "a_mask.png, a_mask_1.png" in ub.Dataset(tmp_path, spacing=SPACING).notes[0]
    save(labels / "a-skin.png", SKIN)
    with pytest.raises(ValueError, match=r"'mask' \(2 files\), 'skin' \(1 file\)"):
        contours(tmp_path)
    assert_bone(contours(tmp_path, classes="mask")["a.png"])


@pytest.mark.parametrize(
    ("image", "label", "classes"),
    [("f{}", "f{}_mask", ()), ("{}_image", "{}_Labels", ()), ("f{}", "f{}-rib_line", "rib_line")],
)
def test_masks_may_lie_beside_their_images(tmp_path, image, label, classes):
    for n in (1, 10):
        save(tmp_path / f"{image.format(n)}.jpg", FRAME)
        save(tmp_path / f"{label.format(n)}.png", np.roll(WHITE, n, axis=0))
    for n, found in zip((1, 10), contours(tmp_path, classes=classes).values(), strict=True):
        assert_bone(found, shift=n)


def test_a_scan_is_not_taken_for_its_neighbour_s_mask(tmp_path):
    for name in ("knee", "knee left", "knee_2", "spine_seg"):
        save(tmp_path / f"{name}.png", FRAME)
    with pytest.raises(ValueError, match="has no labels"):
        contours(tmp_path, classes=2)


def test_a_prediction_is_not_merged_with_the_truth(tmp_path):
    labels = folders(tmp_path)
    save(labels / "a_gt.png", BAND)
    save(labels / "a_pred.png", SKIN)
    with pytest.raises(ValueError, match=r"'mask' \(1 file\), 'pred' \(1 file\)"):
        contours(tmp_path)


def test_one_label_does_not_serve_two_images(tmp_path):
    save(folders(tmp_path, ["x/1.png", "y/1.png"]) / "1.png", WHITE)
    with pytest.raises(ValueError, match=r"matches both x/1\.png and y/1\.png"):
        contours(tmp_path)


def test_labels_in_two_places_are_named(tmp_path):
    save(folders(tmp_path) / "a.png", WHITE)
    save(tmp_path / "masks/a.png", WHITE)
    with pytest.raises(ValueError, match="both labels and masks"):
        contours(tmp_path)
    manifest = tmp_path / "frames.csv"
    manifest.write_text("image,label\nimages/a.png,labels/a.png\nimages/a.png,masks/a.png")
    assert "several labels for images/a.png" in ub.Dataset(manifest, spacing=SPACING).notes[0]
