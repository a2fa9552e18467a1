"""The scenes that the default model is trained on."""

import numpy as np
import pytest
from helpers import small_scene

pytest.importorskip("torch")
from usbone_fast.training.network.augmentation import (
    placement,
    reflectors,
    scanner,
    simulated,
    tissue,
)
from usbone_fast.training.network.augmentation.picture import Canvas, Picture, warp


def drawn(contour):
    """Nothing but a bright line on the contour."""
    offset = np.arange(200)[:, None] - np.nan_to_num(contour, nan=-1e3)
    return Picture(np.float32(np.exp(-((offset / 2.5) ** 2))), contour, 0.25)


X = np.arange(180.0)
ARCH = drawn(np.where(np.abs(X - 90) < 50, 70 + ((X - 90) / 10) ** 2, np.nan))
DARK = Picture(np.full((120, 180), 0.02, np.float32), np.full(180, np.nan), 0.25)
SCENES = {
    "varied": lambda canvas: placement.varied(canvas, ARCH),
    "cropped": lambda canvas: simulated.cropped(canvas, ARCH),
    "mosaic": lambda canvas: tissue.mosaic(canvas, [ARCH], [DARK]),
    "spliced": lambda canvas: tissue.spliced(
        canvas, *(placement.varied(canvas, ARCH) for _ in "ab")
    ),
}


@pytest.mark.parametrize("name", SCENES)
def test_the_contour_follows_the_echo(name):
    gaps = []
    for seed in range(40):
        picture = SCENES[name](Canvas((170, 150), 0.3, np.random.default_rng(seed)))
        bone = picture.bone
        gaps += [*(picture.image.argmax(axis=0)[bone] - picture.contour[bone])]
    assert len(gaps) > 1000
    assert abs(np.median(gaps)) < 0.1
    assert np.mean(np.abs(gaps) < 1) > 0.98


def test_a_deep_window_does_not_show_the_bone_again():
    canvas = Canvas((500, 150), 0.3, np.random.default_rng(0))
    assert warp(ARCH, canvas.y, canvas.x, 0.3).image[110:].max() < 0.01


def test_tissue_keeps_clear_of_the_bone():
    pieces = tissue.tissue_around(ARCH, 2)
    assert len(pieces) == 3
    assert max(piece.image.max() for piece in pieces) < 0.01


@pytest.mark.parametrize("shape", [(8, 8), (57, 170), (167, 43), (150, 150)])
def test_every_scanner_gives_a_valid_picture(shape):
    scene = small_scene(0)
    source = Picture(scene.frame, scene.contour, 0.2)
    for seed in range(150):
        canvas = Canvas(shape, 0.3, np.random.default_rng(seed))
        plain = placement.varied(canvas, source) if seed % 5 else scanner.plain_speckle(canvas)
        picture = scanner.vary(canvas, plain)
        assert (picture.image.shape, picture.image.dtype) == (shape, np.float32)
        assert 0 <= picture.image.min() <= picture.image.max() <= 1
        assert set(picture.bone) <= set(plain.bone)


def painted(paint, seed):
    """In tissue of one grey, 0.25."""
    canvas = Canvas((170, 150), 0.3, np.random.default_rng(seed))
    return paint(canvas, canvas.picture(np.full(canvas.shape, 0.25)))


def test_painted_bone_lies_on_its_echo_and_over_a_shadow():
    gaps, beneath = [], []
    for seed in range(40):
        picture = painted(reflectors.bones, seed)
        bone = picture.bone[picture.contour[picture.bone] < 130]
        gaps += [*(picture.image.argmax(axis=0)[bone] - picture.contour[bone])]
        beneath += [*picture.image[picture.contour[bone].astype(int) + 35, bone]]
    assert np.median(np.abs(gaps)) < 1
    assert np.median(beneath) < 0.1


@pytest.mark.parametrize("name", ["cyst", "fascia", "gas", "mass", "needle"])
def test_what_resembles_bone_is_drawn_and_not_labelled(name):
    for seed in range(20):
        picture = painted(getattr(reflectors, name), seed)
        assert np.abs(picture.image - 0.25).max() > 0.05
        assert not len(picture.bone)


def test_a_cyst_leaves_a_bone_and_its_shadow_alone():
    for seed in range(20):
        canvas = Canvas(ARCH.image.shape, 0.25, np.random.default_rng(seed))
        picture = reflectors.cyst(canvas, ARCH)
        np.testing.assert_array_equal(picture.contour, ARCH.contour)
        assert picture.image[110:].max() < 0.01


def test_fascia_leaves_at_least_half_of_the_tissue_s_brightness_beneath_it():
    assert min(painted(reflectors.fascia, seed).image.min() for seed in range(40)) >= 0.125


def test_in_a_chest_only_ribs_are_labelled_even_where_the_pleura_shows_beneath_them():
    brighter_below = []
    for seed in range(60):
        image, contour, _ = picture = painted(reflectors.chest, seed)
        for x in picture.bone[contour[picture.bone] > 0][::10]:
            row = round(contour[x])
            assert image[row + 45 :, x].mean() < 0.4
            brighter_below.append(image[row + 8 :, x].max() > image[row, x])
    assert 0.1 < np.mean(brighter_below) < 0.5


def test_a_bone_that_a_dim_side_hides_loses_its_label():
    level, hidden = drawn(np.full(180, 150.0)), 0
    for seed in range(20):
        canvas = Canvas(level.image.shape, 0.25, np.random.default_rng(seed))
        picture = scanner._dim_side(canvas, level)
        np.testing.assert_array_equal(np.isnan(picture.contour), picture.image[150] <= 0.25)
        assert picture.image[150, 85:95].max() > 0.5
        hidden += np.isnan(picture.contour).sum()
    assert hidden > 50
