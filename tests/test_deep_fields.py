"""A model's `max_rows`, which gives a deep field a coarser grid."""

import numpy as np
import pytest
from helpers import FANS, MODELS, assert_same, fan_scene, small_scene, speckle

import usbone_fast as ub
from usbone_fast import _core
from usbone_fast.export import to_onnx
from usbone_fast.geometry import Grid, as_geometry
from usbone_fast.parameters import FeatureParameters


def sampled(frame, spacing, geometry, pitch_mm, max_rows=0):
    sampler = _core.FrameSampler(pitch_mm, FeatureParameters(), max_rows=max_rows)
    return Grid.of(sampler.load(frame, spacing, as_geometry(geometry))), sampler.image()


@pytest.mark.parametrize("seed", range(20))
def test_the_pitch_is_the_depth_over_max_rows_or_else_the_model_s(seed):
    random = np.random.default_rng(seed)
    shape, max_rows = random.integers(100, 300, 2), int(random.integers(60, 200))
    frame, spacing = speckle(shape, seed), tuple(random.uniform(0.1, 0.3, 2))
    geometry, depth_mm = ub.LinearField(0, 0, *shape), shape[0] * spacing[0]
    if seed % 2:
        depth_mm = round(0.8 * depth_mm)
        geometry = ub.FanField((0, shape[1] / 2), (1, 1 + depth_mm), (-30, 30))
    grid, image = sampled(frame, spacing, geometry, 0.3, max_rows)
    expected = sampled(frame, spacing, geometry, max(0.3, depth_mm / max_rows))
    assert grid.rows <= max_rows
    assert grid == expected[0]
    np.testing.assert_array_equal(image, expected[1])


@pytest.mark.parametrize("name", MODELS)
def test_a_shallow_field_is_not_changed(name):
    model, frame = ub.Model(name).replace(max_rows=None), small_scene(0).frame
    limited = ub.Segmenter(model.replace(max_rows=400))
    assert_same(limited(frame, 0.2), ub.Segmenter(model)(frame, 0.2))


@pytest.mark.parametrize("name", MODELS)
def test_a_deep_field_is_seen_as_though_shrunk(name):
    model, frame = ub.Model(name).replace(max_rows=None), small_scene(0).frame
    geometry = ub.LinearField(0, 0, *frame.shape)
    rows = round(len(frame) * 0.2 / model.description["pitch_mm"])
    expected = ub.Segmenter(model)(frame, 0.2, geometry=geometry)
    assert len(expected.points)
    assert_same(ub.Segmenter(model.replace(max_rows=rows))(frame, 0.8, geometry=geometry), expected)


def test_a_deep_fan_has_max_rows_and_keeps_its_bone():
    model, frame = ub.Model("logistic"), fan_scene("sector").frame
    fine, coarse = (
        ub.Segmenter(m)(frame, 0.2, geometry=FANS["sector"])
        for m in (model, model.replace(max_rows=200))
    )
    assert fine.grid.rows > coarse.grid.rows == 200
    gaps = np.linalg.norm(coarse.points[:, None] - fine.points, axis=2).min(axis=1)
    assert np.median(gaps) * 0.2 < 0.5


def test_a_sliver_of_a_deep_field_still_has_a_scanline():
    grid, _ = sampled(speckle((900, 16)), (0.5, 0.3), ub.LinearField(0, 0, 900, 16), 0.3, 16)
    assert (grid.rows, grid.columns) == (16, 1)


def test_only_a_file_with_max_rows_is_of_version_3():
    limited = ub.Model("foroughi").replace(max_rows=256).with_calibration([[0, 0], [1, 1]])
    assert (limited.description["format_version"], limited.description["max_rows"]) == (3, 256)
    freed = limited.replace(max_rows=None).description
    assert freed["format_version"] == 2
    assert "max_rows" not in freed


@pytest.mark.parametrize("max_rows", [0, 15, 8193, 100.5, "256", True])
def test_a_bad_limit_is_refused(max_rows):
    with pytest.raises(ub.ModelError, match="max_rows must be"):
        ub.Model("foroughi").replace(max_rows=max_rows)


def test_the_export_states_the_limit():
    pytest.importorskip("onnx")
    exported = to_onnx(ub.Model("fusion").replace(max_rows=200))
    assert {entry.key: entry.value for entry in exported.metadata_props}["max_rows"] == "200"
