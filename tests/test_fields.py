"""The field finder, on scanners' screens and on frames that are all field."""

import numpy as np
import pytest
from helpers import FANS, fan_scene, read_csv, real_data, scene
from PIL import Image, ImageDraw
from screens import SHAPES, font, screen, tissue

import usbone_fast as ub

TOLERANCE_PX = 8
SEGMENTER = ub.Segmenter(ub.Model("foroughi").replace(max_rows=96), threads=1)


def field_of(pixels, spacing=0.1):
    return SEGMENTER(pixels, spacing).geometry


def box_of(field):
    """The top, left, right and bottom."""
    box = field.region if isinstance(field, ub.FanField) else field
    return np.array([box.top, box.left, box.left + box.width, box.top + box.height])


def on_a_panel(level, echoes=None):
    """With a title bar that touches the field, which is at (40, 120) and 360 by 400 pixels."""
    pixels = np.full((480, 640), level, np.uint8)
    pixels[:40] = 70
    pixels[40:400, 120:520] = scene(2).frame[:360, :400] if echoes is None else echoes
    image = Image.fromarray(pixels)
    for place in [(10, 10), (4, 60), (560, 200), (200, 440)]:
        ImageDraw.Draw(image).text(place, "Gn 60  9 MHz", fill=255, font=font(14))
    return np.array(image)


@pytest.mark.parametrize("shape", SHAPES)
def test_fields_are_found_on_drawn_screens(shape):
    """Text three pixels from the field in a JPEG can hide an edge, so a few screens are missed."""
    right = []
    for seed in range(200, 220):
        drawn = screen(seed, shape)
        field = field_of(drawn.pixels)
        top, left, end, bottom = box_of(field)
        errors = np.abs([top - drawn.top, left - drawn.left, end - drawn.right])
        is_fan = isinstance(field, ub.FanField)
        right.append(errors.max() <= TOLERANCE_PX and is_fan == (shape in ("fan", "trapezoid")))
        assert bottom >= drawn.bottom - TOLERANCE_PX, seed
    assert np.mean(right) >= 0.85


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("scale", [0.75, 1, 1.5])
def test_fields_are_found_on_real_screens(mirrored, scale):
    manifest = real_data("screens/fields.csv")
    for row in read_csv(manifest):
        image = Image.open(manifest.parent / row["image"]).convert("L")
        top, left, width = (int(row[name]) for name in ("top", "left", "width"))
        if mirrored:
            image, left = image.transpose(Image.FLIP_LEFT_RIGHT), image.width - left - width
        image = image.resize([round(scale * side) for side in image.size], Image.BILINEAR)
        field = field_of(np.asarray(image), float(row["spacing_mm"]) / scale)
        assert isinstance(field, ub.LinearField), row["image"]
        errors = box_of(field)[:3] / scale - (top, left, left + width)
        assert np.abs(errors).max() <= TOLERANCE_PX, row["image"]


@pytest.mark.parametrize("level", [0, 16, 56, 130, 230])
def test_a_panel_of_any_grey_is_left_out(level):
    np.testing.assert_allclose(box_of(field_of(on_a_panel(level)))[:3], (40, 120, 520), atol=1)


def test_a_black_shadow_stays_in_a_field_on_a_grey_panel():
    echoes = scene(2).frame[:360, :400].copy()
    echoes[120:] = 0
    np.testing.assert_allclose(
        box_of(field_of(on_a_panel(90, echoes))), (40, 120, 520, 400), atol=3
    )


def test_a_label_may_touch_the_field():
    image = Image.fromarray(on_a_panel(0))
    ImageDraw.Draw(image).text((120, 44), "PROBE\nL12", fill=255, font=font(18), anchor="ra")
    assert box_of(field_of(np.asarray(image)))[1] == pytest.approx(120, abs=1)


@pytest.mark.parametrize("depth", [40, 80, 160])
@pytest.mark.parametrize("width", [30, 100, 250])
def test_a_bone_at_the_side_is_kept_above_its_black_shadow(depth, width):
    frame = scene(0, bone=False).frame.copy()
    frame[depth - 6 : depth, :width], frame[depth:, :width] = 230, 0
    assert field_of(frame) == ub.LinearField(0, 0, 512, 512)


@pytest.mark.parametrize("level", [210, 235, 255])
@pytest.mark.parametrize("thickness", [8, 20])
@pytest.mark.parametrize("depth", [150, 300])
def test_a_level_saturated_echo_is_no_panel(level, thickness, depth):
    frame = scene(0, bone=False).frame.copy()
    frame[depth:], frame[depth : depth + thickness] = 0, level
    assert field_of(frame) == ub.LinearField(0, 0, 512, 512)


@pytest.mark.parametrize("degrees", [-20, -8, 8, 20])
def test_a_steered_field_is_no_fan(degrees):
    y, x = np.indices((400, 700))
    shift = np.tan(np.radians(degrees)) * 200
    inside = np.abs(x - 350 - shift * (y / 200 - 1)) < 200
    field = field_of(np.uint8(tissue(np.random.default_rng(1), 400, 700) * inside))
    assert isinstance(field, ub.LinearField)
    np.testing.assert_allclose(box_of(field)[1:3], (150 - abs(shift), 550 + abs(shift)), atol=4)


def test_a_fan_with_no_speckle_is_found():
    field = field_of(np.uint8(90 * (fan_scene("curvilinear").frame > 0)), 0.2)
    np.testing.assert_allclose(field.angles_deg, FANS["curvilinear"].angles_deg, atol=1)


def test_padding_is_no_part_of_a_fan_that_the_screen_cuts_off():
    fan = ub.FanField((-170.0, 220.0), (40.0, 120.0), (-34.0, 34.0))
    frame = scene(0, shape=(340, 440), spacing=0.2, fan=fan, bone=False).frame
    bare, padded = field_of(frame, 0.2), field_of(np.pad(frame, 40), 0.2)
    assert isinstance(padded, ub.FanField)
    np.testing.assert_allclose(box_of(padded) - 40, box_of(bare), atol=4)


def test_any_picture_gives_a_field_within_it():
    random = np.random.default_rng(0)
    for _ in range(150):
        rows, columns = random.integers(60, 200, 2)
        pixels = np.full((rows, columns), random.integers(256), np.uint8)
        for _ in range(random.integers(1, 6)):
            top, left = random.integers((rows, columns))
            patch = pixels[top : top + random.integers(150), left : left + random.integers(150)]
            patch[:] = random.integers(200) + random.integers(
                random.choice([1, 50]), size=patch.shape
            )
        if field := field_of(pixels, 0.3):
            top, left, right, bottom = box_of(field)
            assert 0 <= top < bottom <= rows
            assert 0 <= left < right <= columns


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("limbs/val.csv", ub.LinearField),
        ("spine-phantom/train.csv", ub.FanField),
        ("ribs/val.csv", ub.FanField),
        ("spine/train.csv", object),
    ],
)
def test_no_real_bone_is_cropped(name, kind):
    for example in list(ub.Dataset.open(real_data(name)))[::3]:
        frame, label = example.load()
        field = field_of(frame, example.spacing)
        assert isinstance(field, kind)
        top, left, right, bottom = box_of(field)
        columns = np.flatnonzero(np.isfinite(label.contour))
        rows = label.contour[columns]
        outside = (rows < top) | (rows >= bottom) | (columns < left) | (columns >= right)
        assert outside.sum() <= 0.02 * len(columns)
