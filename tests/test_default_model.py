"""What the default model promises beyond the others."""

import numpy as np
import pytest
from helpers import point_scores, real_data, scene
from PIL import Image
from screens import two_bones

import usbone_fast as ub
from usbone_fast.simulation.imaging import through_jpeg

SEGMENTER = ub.Segmenter()


def mean_f2(scenes, change=lambda frame: frame, scale=1):
    found = (SEGMENTER(change(s.frame), np.multiply(s.spacing, scale)).points for s in scenes)
    return np.mean(
        [point_scores(p, s.contour, s.spacing)["f2"] for p, s in zip(found, scenes, strict=True)]
    )


@pytest.mark.parametrize(
    ("change", "scale"),
    [
        (lambda frame: frame // 2, 1),
        (lambda frame: (frame / 255) ** 0.6, 1),
        (lambda frame: (frame / 255) ** 1.6, 1),
        (through_jpeg, 1),
        (lambda frame: frame, 0.75),
        (lambda frame: frame, 1.25),
    ],
)
def test_settings_hardly_matter(change, scale):
    scenes = [scene(seed) for seed in range(4)]
    assert mean_f2(scenes, change, scale) > 0.9


def test_it_finds_the_several_bones_of_a_spine_in_a_fan():
    fan = ub.FanField((-170.0, 260.0), (40.0, 120.0), (-26.0, 26.0))
    scenes = [
        ub.simulate(s, anatomy="spine", shape=(440, 520), spacing=0.2, fan=fan) for s in range(6)
    ]
    assert mean_f2(scenes) > 0.8
    assert np.median([len(SEGMENTER(s.frame, 0.2).segments) for s in scenes]) >= 2


def test_a_probe_in_the_air_and_a_vessel_are_not_bone():
    y, x = np.indices((512, 512))
    for period in (9, 20, 35):
        ringing = 200 * np.cos(np.pi * y / period) ** 8 * np.exp(-y / 60)
        assert len(SEGMENTER(ringing, 0.1).points) == 0
    for seed in range(4):
        radius = np.hypot(y - 220, x - 250)
        wall = 130 * np.exp(-(((radius - 45) / 4) ** 2)) * ((y - 220) / 45) ** 2
        frame = scene(seed, bone=False).frame * np.where(radius < 45, 0.1, 1) + wall
        assert len(SEGMENTER(frame.clip(0, 255), 0.1).points) == 0


def tissue(seed):
    return scene(seed, bone=False).frame.astype(float)


def echo(distance_px, brightness=170):
    return brightness * np.exp(-((distance_px / 5) ** 2))


def points(frame):
    return SEGMENTER(frame.clip(0, 255), 0.1).points


@pytest.mark.parametrize("seed", range(4))
def test_a_cyst_with_bright_tissue_beneath_it_is_not_bone(seed):
    y, x = np.indices((512, 512))
    radius = np.hypot(y - 210, (x - 250) / 1.5)
    beneath = np.where((y > 210) & (np.abs(x - 250) < 150), 1.4, 1)
    roof = echo(radius - 100) * np.clip((210 - y) / 100, 0, 1) ** 2
    assert len(points(tissue(seed) * np.where(radius < 100, 0.05, beneath) + roof)) == 0


@pytest.mark.parametrize("seed", range(4))
def test_a_rib_is_bone_and_the_pleura_with_its_repeats_is_not(seed):
    y, x = np.indices((512, 512))
    chest = tissue(seed) + sum(echo(y - 170 * n, 170 * 0.6 ** (n - 1)) for n in (1, 2, 3))
    rib, under = 110 + (x - 130) ** 2 / 200, np.abs(x - 130) < 70
    shadow = np.where(under, np.clip((rib + 8 - y) / 8, 0.05, 1), 1)
    found = points(chest * shadow + echo(y - rib) * under)
    assert len(found) * 0.3 > 9  # Millimetres, of the rib's 14.
    assert np.abs(found[:, 0] - rib[0, found[:, 1].astype(int)]).max() < 20


@pytest.mark.parametrize("seed", range(4))
def test_a_faint_bone_with_a_clean_shadow_is_found(seed):
    y, x = np.indices((512, 512))
    frame, bone, under = tissue(seed), 260 + (x - 250) ** 2 / 400, np.abs(x - 250) < 130
    shadow = np.where(under, np.clip((bone + 6 - y) / 6, 0.03, 1), 1)
    found = points(frame * shadow + echo(y - bone, 0.6 * frame[200:260].mean()) * under)
    assert point_scores(found, np.where(under, bone, np.nan)[0], (0.1, 0.1))["f2"] > 0.85


@pytest.mark.parametrize("gap_mm", [2, 3, 6])
def test_no_point_lies_in_the_gap_between_two_bones(gap_mm):
    surface = SEGMENTER(two_bones(gap_px=10 * gap_mm), 0.1)
    assert len(surface.segments) == 2
    assert np.abs(surface.points[:, 1] - 199.5).min() * 0.1 > gap_mm / 2 - 0.6


def test_real_muscle_and_gas_are_not_bone():
    assert ub.evaluate("default", real_data("soft-tissue/val.csv"))["false_surface"] <= 0.01


def segment_counts(kind, spacing):
    """In the frames of a scanner that training lacks."""
    paths = real_data("unlabelled/images").glob(f"{kind}_*")
    return np.array([len(SEGMENTER(np.asarray(Image.open(p)), spacing).segments) for p in paths])


def test_overexposed_skin_beside_a_tibia_is_not_bone():
    assert segment_counts("tibia", 0.0806).tolist() == [1] * 36


def test_the_faint_bones_of_infant_hips_are_found():
    assert np.mean(segment_counts("infant_hip", 0.1562) > 0) > 0.9


def test_its_confidence_is_calibrated_on_real_frames():
    assert ub.reliability("default", real_data("limbs/test.csv")).error < 0.05
