import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import (
    FANS,
    MODELS,
    ROOT,
    agreement,
    assert_same,
    blocks,
    fan_scene,
    real_data,
    small_scene,
    speckle,
)

import usbone_fast as ub
from usbone_fast import _core
from usbone_fast.gpu import arrays, backends


def crop(seed):
    return small_scene(seed).frame[20:151, 11:160]


def arch(seed=0):
    """A small frame in which Foroughi's method, the cheapest, finds bone at 0.1 mm."""
    y, x = np.indices((110, 48))
    below = y - 72 - seed - (x - 24) ** 2 / 90
    return np.round(
        speckle(y.shape, seed).clip(0, 50) * (below < 0) + 200 * np.exp(-(below**2) / 20)
    )


def assert_agree(found, expected, spacing=0.2):
    assert found.grid[:6] == expected.grid[:6]
    assert agreement(found.points, expected.points, spacing) >= 0.99
    assert np.abs(found.grid_probability - expected.grid_probability).mean() < 1e-3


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


def test_threads_streams_and_pickles(xp):
    segmenter = pickle.loads(pickle.dumps(ub.Segmenter("foroughi", device="cuda")))
    frames = [arch(seed) for seed in range(6)]

    def on_a_stream(frame):
        with xp.cuda.Stream(non_blocking=True):
            return segmenter(xp.asarray(frame), 0.1)

    with ThreadPoolExecutor(3) as pool:
        for found, frame in zip(pool.map(on_a_stream, frames), frames, strict=True):
            assert_same(found.to_host(), segmenter(frame, 0.1))


def test_work_goes_on_the_array_s_current_stream(xp, twin):
    with xp.cuda.Stream() as stream:
        ub.kernels.trace(xp.asarray(np.zeros((4, 4))))
    assert xp.streams_used[-1] == stream.ptr


def test_other_libraries_come_through_dlpack(xp):
    array = xp.asarray(arch())

    class Foreign:
        def __dlpack_device__(self):
            return array.__dlpack_device__()

        def __dlpack__(self, **options):
            return array.__dlpack__(**options) if hasattr(array, "__dlpack__") else array

    segmenter = ub.Segmenter("foroughi")
    assert_same(segmenter(Foreign(), 0.1).to_host(), segmenter(array, 0.1).to_host())


def test_pytorch_tensors(xp, monkeypatch):
    torch = pytest.importorskip("torch")
    frame = arch()
    tensor = torch.from_numpy(frame.T.copy()).T.requires_grad_()
    if xp.__version__ == "twin":  # Its device memory is the host's.
        monkeypatch.setattr(torch.Tensor, "__dlpack_device__", lambda self: (2, 0))
        stream = SimpleNamespace(cuda_stream=0, synchronize=lambda: None)
        monkeypatch.setattr(torch.cuda, "current_stream", lambda device: stream)
    else:
        tensor = tensor.cuda()
    assert arrays.adopt(tensor)[1].data_ptr() == tensor.data_ptr()
    segmenter = ub.Segmenter("foroughi", device="cuda")
    found, expected = segmenter(tensor, 0.1), segmenter(frame, 0.1)
    assert found.points.device == found.probability.device == tensor.device
    assert found.count.item() == len(expected.points) > 0
    np.testing.assert_allclose(found.to_world(np.eye(4)).cpu(), expected.to_world(np.eye(4)))
    np.testing.assert_array_equal(
        ub.kernels.trace(tensor / 255).cpu(), ub.kernels.trace(frame / 255)
    )


def test_running_out_of_memory_leaves_the_gpu_usable(xp):
    with pytest.raises(RuntimeError, match="no memory left"):
        backends.backend(0).allocate(2**42, pinned=False)
    assert len(ub.Segmenter("foroughi", device="cuda")(arch(), 0.1).points)


def test_the_tensor_cores_pass_their_check(xp):
    assert ub.Segmenter()(xp.asarray(speckle((50, 50))), 0.1)._counts[3]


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
