import os

import numpy as np
import pytest
from helpers import (
    FANS,
    MODELS,
    ROOT,
    agreement,
    arch,
    assert_same,
    blocks,
    fan_scene,
    real_data,
    small_scene,
    speckle,
)

import usbone_fast as ub
from usbone_fast import _core


def crop(seed):
    return small_scene(seed).frame[20:151, 11:160]


def assert_agree(found, expected, spacing=0.2):
    assert found.grid[:6] == expected.grid[:6]
    assert agreement(found.points, expected.points, spacing) >= 0.99
    assert np.abs(found.grid_probability - expected.grid_probability).mean() < 1e-3
    if len(found.points) == len(expected.points) > 0:
        assert np.median(np.abs(found.confidence - expected.confidence)) < 0.01


@pytest.mark.parametrize("model", MODELS)
def test_every_model_agrees_with_the_cpu_as_the_echo_area_changes(xp, model):
    segmenter = ub.Segmenter(model)
    whole = small_scene(1).frame[:171, 10:165]
    padded = np.zeros_like(whole)
    padded[7:140, 20:-9] = whole[7:140, 20:-9]
    for frame in (whole, padded):
        assert_agree(segmenter(xp.asarray(frame), 0.2).to_host(), segmenter(frame, 0.2))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("site", ["limbs/val.csv", "fibula/test.csv"])
def test_real_frames_agree_with_the_cpu(xp, model, site):
    step = 4 if os.environ.get("USBONE_TEST_GPU") else 150
    examples = ub.Dataset.open(real_data(site)).examples[20::step]
    frames, spacing = [e.load()[0] for e in examples], examples[0].spacing
    found = ub.Segmenter(model, device="cuda").map(frames[:1] if step > 4 else frames, spacing)
    pairs = zip(found, ub.Segmenter(model).map(frames, spacing), strict=False)
    assert np.mean([agreement(a.points, b.points, spacing) for a, b in pairs]) >= 0.99


@pytest.mark.parametrize("model", MODELS)
def test_the_order_of_threads_and_blocks_changes_nothing(xp, twin, model):
    segmenter, frame = ub.Segmenter(model), xp.asarray(crop(2))
    forward = segmenter(frame, 0.2).to_host()
    twin.twin_set(True, False)
    assert_same(segmenter(frame, 0.2).to_host(), forward)


@pytest.mark.parametrize(
    ("name", "pinned"), [("curvilinear", False), ("cut off", False), ("steered", True)]
)
def test_fans_agree_with_the_cpu(xp, name, pinned):
    segmenter, frame, geometry = (
        ub.Segmenter("logistic"),
        fan_scene(name).frame,
        FANS[name] if pinned else None,
    )
    found, expected = (segmenter(f, 0.2, geometry=geometry) for f in (xp.asarray(frame), frame))
    assert isinstance(found.geometry, ub.FanField)
    np.testing.assert_allclose(found.grid.fan, expected.grid.fan, atol=0.01)
    assert_agree(found.to_host(), expected)
    assert np.abs(found.probability.get() - expected.probability).mean() < 1e-3


@pytest.mark.parametrize("field", ["linear", "sector"])
def test_a_deep_field_gets_the_cpu_s_coarser_grid(xp, field):
    segmenter = ub.Segmenter(ub.Model("foroughi").replace(max_rows=96))
    frame = small_scene(1).frame if field == "linear" else fan_scene(field).frame
    found = segmenter(xp.asarray(frame), 0.2).to_host()
    assert found.grid.rows == 96
    assert_agree(found, segmenter(frame, 0.2))


def test_calibrated_confidence_is_the_cpu_s(xp):
    plain = ub.Model("foroughi")
    segmenter = ub.Segmenter(plain.with_calibration([(0, 0.1), (0.6, 0.2), (0.8, 0.7), (1, 0.75)]))
    found, expected = segmenter(xp.asarray(arch()), 0.1).to_host(), segmenter(arch(), 0.1)
    np.testing.assert_allclose(found.confidence, expected.confidence, atol=1e-4)
    assert np.abs(expected.confidence - ub.Segmenter(plain)(arch(), 0.1).confidence).max() > 0.2


def test_a_device_surface_has_all_that_a_surface_has(xp):
    model = ub.Model("logistic").replace(localisation="centre")
    frame = np.pad(crop(1), [(5, 0), (9, 3)])
    found, expected = (
        ub.Segmenter(model)(xp.asarray(frame), (0.2, 0.23)),
        ub.Segmenter(model)(frame, (0.2, 0.23)),
    )
    count = len(expected.points)
    assert found.count.get() == [count]
    np.testing.assert_allclose(found.padded_points.get()[:count], expected.points, atol=0.01)
    np.testing.assert_allclose(found.confidence.get(), expected.confidence, atol=1e-3)
    assert [len(s) for s in found.segments] == [len(s) for s in expected.segments]
    assert len(expected.segments) > 1
    assert np.quantile(np.abs(found.probability.get() - expected.probability), 0.999) < 1e-3
    matrix = np.array([[0.1, 0, 0, 5], [0, 0, 1, 6], [0, 0.2, 0, 7], [0, 0, 0, 1]])
    np.testing.assert_allclose(found.to_world(matrix).get(), expected.to_world(matrix), atol=0.01)


@pytest.mark.parametrize(
    "form",
    [
        lambda f: f / 255,
        lambda f: f.astype("f2"),
        lambda f: np.round(f / 255 * 4095).astype("u2"),
        lambda f: f.astype("i8"),
        lambda f: np.dstack([f, f, f, 255 - f]),
    ],
)
def test_one_picture_gives_one_surface(xp, form):
    segmenter, frame = ub.Segmenter("foroughi", device="cuda"), crop(1)[:100, 30:110]
    expected = segmenter(frame, 0.1)
    assert len(expected.points)
    assert_same(segmenter(xp.asarray(form(frame)), 0.1).to_host(), expected)
    assert_same(segmenter(form(frame), 0.1), expected)


def test_batches_equal_single_frames(xp):
    segmenter = ub.Segmenter(device="cuda")
    frames = np.stack([crop(1), crop(1) * 0, np.pad(crop(1)[:, :20:-1], [(0, 0), (21, 0)])])[
        :, 10:110
    ]
    expected = [segmenter(frame, 0.2) for frame in frames]
    assert [bool(len(surface.points)) for surface in expected] == [True, False, True]
    for source in (xp.asarray(frames), [xp.asarray(f) for f in frames], iter(frames)):
        for found, single in zip(segmenter.map(source, 0.2), expected, strict=True):
            assert_same(found.to_host(), single)


def test_more_frames_than_a_batch_and_mixed_sizes(xp):
    segmenter = ub.Segmenter("foroughi", device="cuda")
    frames = [arch(i % 3)[:, i // 67 :] for i in range(70)]
    expected = [segmenter(frame, 0.1) for frame in frames[:3]] * 23
    assert all(len(surface.points) for surface in expected)
    on_device = segmenter.map(xp.asarray(np.stack(frames[:67])), 0.1)
    from_host = segmenter.map(frames, 0.1)
    assert [surface.shape for surface in from_host] == [frame.shape for frame in frames]
    for index in range(67):
        assert_same(on_device[index].to_host(), expected[index])
        assert_same(from_host[index], expected[index])


@pytest.mark.parametrize("model", MODELS)
def test_blank_tiny_and_noisy_frames_have_no_bone(xp, model):
    noise = np.random.default_rng(0).integers(0, 20, (90, 90), np.uint8)
    for frame in (np.full((90, 90), 9, np.uint8), noise, noise[:1, :1], noise[:12]):
        surface = ub.Segmenter(model)(xp.asarray(frame), 0.1)
        assert surface.points.shape == (0, 2)
        assert surface.segments == []
        assert surface.probability.get().max() < 0.5


def test_bad_frames_are_refused_as_on_the_cpu(xp):
    segmenter, good = ub.Segmenter("foroughi", device="cuda"), arch()
    for frame, spacing, cause in (
        (np.where(good > 200, np.nan, good), 0.1, "NaN"),
        (good * 1e4, 0.1, "value_range"),
        (speckle((300, 16)), (2, 0.3), "limit is 500 mm"),
        (good[:0], 0.1, "empty"),
        (good, 3, "spacing"),
        (good[0], 0.1, "shape"),
    ):
        with pytest.raises(ValueError, match=cause):
            segmenter(frame, spacing)
        with pytest.raises(ValueError, match=cause):
            len(segmenter(xp.asarray(frame), spacing).points)
    assert_same(segmenter(good - 300, 0.1, value_range=(-300, -45)), segmenter(good, 0.1))


def test_the_tensor_cores_pass_their_check(xp):
    surface = ub.Segmenter()(xp.asarray(speckle((50, 50))), 0.1)
    assert surface._plan.used_tensor_cores(surface._result.words.get())


@pytest.mark.parametrize("model", MODELS)
def test_a_single_frame_needs_little_device_memory(model):
    assert (
        _core.Plan.segment(1080, 1920, (0.06, 0.06), ub.Model(model).native).arena_bytes(1) < 200e6
    )


def test_the_manual_s_example(xp):
    names = {}
    for code in blocks(ROOT / "docs/gpu.md", "python"):
        exec(code.replace("simulate()", "simulate(shape=(260, 240))"), names)
    assert len(names["surface"].to_host().points) > 20
    assert names["features"].shape == (6, 260, 240)
