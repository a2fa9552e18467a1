import io
from dataclasses import replace

import numpy as np
import oracles
import pytest
from helpers import FANS, agreement, assert_same, fan_scene, point_scores, real_data, scene
from PIL import Image, ImageDraw
from scipy.ndimage import map_coordinates

import usbone_fast as ub
from usbone_fast import _core
from usbone_fast.geometry import Grid, as_geometry
from usbone_fast.parameters import FeatureParameters


def assert_found(found, true, spacing=0.2):
    assert isinstance(found, ub.FanField)
    assert np.hypot(*np.subtract(found.apex, true.apex) * spacing) <= 1
    np.testing.assert_allclose(found.angles_deg, true.angles_deg, atol=1)
    np.testing.assert_allclose(found.radii_mm[0], true.radii_mm[0], atol=1.5)


def on_a_screen(frame):
    """With a title bar, text, a ruler and a grey bar around it. The frame is at (50, 90)."""
    screen = Image.fromarray(np.pad(frame, [(50, 40), (90, 70)]))
    draw, (width, height) = ImageDraw.Draw(screen), screen.size
    draw.rectangle((0, 0, width, 30), fill=90)
    draw.text((20, 5), "HOSPITAL  C5-2  MI 1.1", fill=255, font_size=18)
    draw.text((4, 60), "Gen\n28 Hz\n2D\nGn 60", fill=230, font_size=15)
    draw.text((200, height - 25), "LEFT HUMERUS", fill=255, font_size=17)
    for y in range(50, height - 40, 25):
        draw.line((width - 60, y, width - 52, y), fill=255, width=2)
    screen.paste(Image.linear_gradient("L").resize((16, 150)), (width - 30, 60))
    return np.asarray(screen)


def compressed(frame):
    Image.fromarray(frame).save(buffer := io.BytesIO(), "JPEG", quality=80)
    return np.asarray(Image.open(buffer))


@pytest.mark.parametrize("name", FANS)
@pytest.mark.parametrize("seed", range(3))
def test_a_fan_and_its_bone_are_found(name, seed):
    fan = fan_scene(name, seed)
    surface = ub.Segmenter()(fan.frame, 0.2)
    assert_found(surface.geometry, FANS[name])
    scores = point_scores(surface.points, fan.contour, fan.spacing)
    assert scores["f2"] > 0.8
    assert scores["error_mm"] < 0.4
    under = surface.probability[tuple(np.round(surface.points).astype(int).T)]
    assert np.median(np.abs(under - surface.confidence)) < 0.1


@pytest.mark.parametrize("name", FANS)
@pytest.mark.parametrize("damage", [lambda frame: frame, compressed])
def test_a_fan_is_found_on_a_screen(name, damage):
    found = ub.Segmenter()(damage(on_a_screen(fan_scene(name).frame)), 0.2).geometry
    assert_found(found, replace(FANS[name], apex=tuple(np.add(FANS[name].apex, (50, 90)))))


@pytest.mark.parametrize("sides", [[-1], [1], [-1, 1]])
def test_a_shadow_at_the_edge_neither_shrinks_nor_tilts_a_fan(sides):
    true, frame = FANS["curvilinear"], fan_scene("curvilinear").frame
    down, across = (np.indices(frame.shape) - np.reshape(true.apex, (2, 1, 1))) * 0.2
    angle, depth = np.degrees(np.arctan2(across, down)), np.hypot(down, across) - true.radii_mm[0]
    for side in sides:
        frame = frame * (
            1 - np.clip((side * angle - 12) / 4, 0, 1) * np.clip((depth - 14) / 3, 0, 1)
        )
    assert_found(ub.Segmenter()(frame.astype(np.uint8), 0.2).geometry, true)


@pytest.mark.parametrize("damage", [lambda frame: frame, compressed])
def test_a_linear_field_is_found_on_a_screen(damage):
    frame = scene(1).frame[:380]
    surface = ub.Segmenter()(damage(on_a_screen(frame)), 0.1)
    assert isinstance(surface.geometry, ub.LinearField)
    np.testing.assert_allclose(surface.grid[:3], (50, 90, 380), atol=4)
    assert surface.grid.width == pytest.approx(512, abs=2 if damage is compressed else 0)
    assert agreement(surface.points - (50, 90), ub.Segmenter()(frame, 0.1).points) > 0.9


def test_a_toolbar_is_not_taken_for_bone():
    frame = np.pad(fan_scene("sector").frame, [(0, 40), (0, 0)])
    frame[-20:, 40:400] = np.random.default_rng(0).integers(30, 90, (20, 360))
    surface = ub.Segmenter()(frame, 0.2)
    assert_found(surface.geometry, FANS["sector"])
    assert surface.grid.top + surface.grid.height <= len(frame) - 20
    dim = ub.Segmenter()(np.vstack([frame[:200], 0 * frame[200:-20], frame[-20:]]), 0.2)
    assert dim.grid.top + dim.grid.height <= len(frame) - 20


def test_bone_in_water_below_the_near_field_is_kept():
    frame = np.zeros((400, 400), np.uint8)
    frame[:40], frame[250:256, 100:300] = scene(0).frame[:40, :400], 220
    assert ub.Segmenter()(frame, 0.1).grid[:4] == (0, 0, 400, 400)


def test_rays_are_sampled_as_defined():
    fan, frame = FANS["steered"], fan_scene("steered").frame
    sampler = _core.FrameSampler(0.3, FeatureParameters())
    grid = Grid.of(sampler.load(frame, (0.2, 0.2), as_geometry(fan)))
    area = frame[grid.top : grid.top + grid.height, grid.left : grid.left + grid.width]
    upright = oracles.resize(area, np.floor(np.multiply(area.shape, 2 / 3) + 0.5).astype(int))
    down, across = (np.indices((grid.rows, grid.columns)) + 0.5) / np.reshape(grid[4:6], (2, 1, 1))
    radius, angle = np.interp(down, (0, 1), grid.fan[2:4]), np.interp(across, (0, 1), grid.fan[4:])
    y, x = fan.apex[0] + radius * np.cos(angle) / 0.2, fan.apex[1] + radius * np.sin(angle) / 0.2
    at = (
        (y - grid.top + 0.5) / grid.height * len(upright) - 0.5,
        (x - grid.left + 0.5) / grid.width * upright.shape[1] - 0.5,
    )
    np.testing.assert_allclose(
        sampler.image(), map_coordinates(upright, at, order=1, mode="mirror"), atol=0.05
    )


def test_the_caller_s_geometry_is_used_as_given():
    segmenter, frame = ub.Segmenter(), scene(0).frame
    pinned = segmenter(frame, 0.1, geometry=ub.LinearField(20, 30, 400, 450))
    assert pinned.geometry == ub.LinearField(20, 30, 400, 450)
    np.testing.assert_allclose(
        pinned.points - (20, 30), segmenter(frame[20:420, 30:480], 0.1).points, atol=1e-3
    )

    fan = fan_scene("sector").frame
    found = segmenter(fan, 0.2)
    assert agreement(segmenter(fan, 0.2, geometry=FANS["sector"]).points, found.points, 0.2) > 0.9
    assert agreement(segmenter(fan, 0.2, geometry=found.geometry).points, found.points, 0.2) > 0.98
    # A moved apex rounds differently, which a network of few bits would magnify.
    exact = ub.Segmenter(ub.Model().replace(precision="float32"))
    twice = exact(np.hstack([frame[: len(fan)], fan]), 0.2, geometry=ub.Region(0, 512, 999, 999))
    np.testing.assert_allclose(twice.points - (0, 512), exact(fan, 0.2).points, atol=0.01)
    assert_same(ub.Segmenter(threads=3)(fan, 0.2), ub.Segmenter(threads=1)(fan, 0.2))


def test_no_point_lies_where_the_frame_cuts_a_fan_off():
    frame = fan_scene("curvilinear").frame[:, :235]
    points = ub.Segmenter()(frame, 0.2, geometry=FANS["curvilinear"]).points
    assert len(points) > 20
    assert (points[:, 1] >= 234).sum() <= 1


@pytest.mark.parametrize(
    ("geometry", "error", "cause"),
    [
        ("fan", TypeError, "geometry must be"),
        (ub.LinearField(0, 0, 0, 5), ValueError, "empty"),
        (ub.Region(600, 0, 5, 5), ValueError, "outside"),
        (ub.FanField((0, 0), (9, 3), (-9, 9)), ValueError, "outer radius"),
        (ub.FanField((0, 0), (0, 30), (20, -20)), ValueError, "last angle"),
        (ub.FanField((np.nan, 0), (0, 30), (-20, 20)), ValueError, "apex"),
    ],
)
def test_bad_geometry_is_named(frame, geometry, error, cause):
    with pytest.raises(error, match=cause):
        ub.Segmenter()(frame, 0.1, geometry=geometry)


def test_training_follows_the_rays():
    fans = [fan_scene(name, seed) for name in FANS for seed in range(3)]
    dataset = ub.Dataset.from_arrays([f.frame for f in fans], [f.label for f in fans], 0.2)
    model = ub.train(
        "forest",
        dataset,
        recipe="bundled",
        augment=False,
        trees=2,
        positives=4000,
        negatives=8000,
        progress=False,
    )
    scores = ub.evaluate(model, dataset)
    assert scores["f2"] > 0.85
    assert scores["error_mm"] < 0.5


@pytest.mark.parametrize(
    ("name", "share"),
    [("limbs/val.csv", 0), ("fibula/test.csv", 0), ("spine-phantom/train.csv", 1)],
)
def test_real_fields(name, share):
    sampler = _core.FrameSampler(2.0, FeatureParameters())
    grids = [
        Grid.of(sampler.load(e.load()[0], e.spacing)) for e in ub.Dataset.open(real_data(name))
    ]
    assert np.mean([isinstance(grid.geometry, ub.FanField) for grid in grids]) == pytest.approx(
        share, abs=0.03 * share
    )
