"""Array libraries, streams, and the order of work on them."""

import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import arch, assert_same

import usbone_fast as ub
from usbone_fast import _core
from usbone_fast.gpu import arrays, backends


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


class ThroughDlpack:
    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options) if hasattr(self.array, "__dlpack__") else self.array


class ThroughInterface:
    """As Numba's arrays are."""

    def __init__(self, array):
        self.array, self.shape, self.ndim = array, array.shape, array.ndim
        self.__cuda_array_interface__ = array.__cuda_array_interface__


FOREIGN = pytest.mark.parametrize("foreign", [ThroughDlpack, ThroughInterface])


@FOREIGN
def test_other_libraries_arrays_are_read_on_the_gpu(xp, foreign):
    segmenter, array = ub.Segmenter("foroughi"), xp.asarray(arch())
    found = segmenter(foreign(array), 0.1)
    assert isinstance(found.points, xp.ndarray)
    assert_same(found.to_host(), segmenter(array, 0.1).to_host())


@FOREIGN
def test_another_library_s_array_is_held_until_its_work_is_done(xp, twin, foreign):
    segmenter, lent = ub.Segmenter("foroughi"), foreign(xp.asarray(arch()))
    alive = weakref.ref(lent)
    with xp.cuda.Stream(non_blocking=True):
        surface = segmenter(lent, 0.1)
        del lent
        segmenter(xp.asarray(arch(1)), 0.1)
        assert alive() is not None
        assert len(surface.points)
        assert alive() is None


def test_the_stream_that_an_array_s_interface_names_is_waited_for(xp):
    with xp.cuda.Stream(non_blocking=True):
        lent = ThroughInterface(ub.kernels.preprocess(xp.asarray(arch()), 0.1, gabor_weight=0))
        expected = ub.kernels.preprocess(ub.kernels.preprocess(arch(), 0.1, gabor_weight=0), 0.1)
        with xp.cuda.Stream(non_blocking=True):
            np.testing.assert_allclose(ub.kernels.preprocess(lent, 0.1).get(), expected, atol=0.4)


def test_a_stream_that_was_set_with_use_stays_current(xp):
    before, stream = xp.cuda.get_current_stream(), xp.cuda.Stream(non_blocking=True)
    stream.use()
    try:
        found = ub.kernels.trace(xp.asarray(np.ones((4, 7))))
        assert xp.cuda.get_current_stream().ptr == stream.ptr
        np.testing.assert_array_equal(found.get(), ub.kernels.trace(np.ones((4, 7))))
    finally:
        before.use()


def test_a_list_of_like_frames_is_one_launch_of_the_graph(xp, twin):
    segmenter, frames = ub.Segmenter("foroughi"), [arch(0), arch(1), arch(2), arch(3)[:, 1:]]
    before = len(xp.streams_used)
    found = segmenter.map([xp.asarray(frame) for frame in frames], 0.1)
    assert len(xp.streams_used) - before == 2
    for surface, frame in zip(found, frames, strict=True):
        assert_same(surface.to_host(), segmenter(xp.asarray(frame), 0.1).to_host())


def test_the_next_host_batch_is_queued_on_another_stream_before_one_is_read(xp, twin):
    segmenter, frames = ub.Segmenter("foroughi", device="cuda"), [arch(0), arch(1)[:, 1:], arch(2)]
    expected = [segmenter(frame, 0.1) for frame in frames]
    before, surfaces = len(xp.streams_used), segmenter.imap(frames, 0.1)
    assert_same(next(surfaces), expected[0])
    assert len(set(xp.streams_used[before:])) == 2
    surfaces.close()  # What was under way must not reach the next call.
    assert_same(segmenter(frames[2], 0.1), expected[2])


@pytest.mark.parametrize("bad", [np.zeros(5), np.full((30, 30), np.nan)])
def test_host_frames_before_a_bad_one_keep_their_results(xp, bad):
    segmenter = ub.Segmenter("foroughi", device="cuda")
    surfaces = segmenter.imap([arch(0), arch(1)[:, 1:], bad], 0.1)
    assert len(next(surfaces).points)
    assert len(next(surfaces).points)
    with pytest.raises(ValueError, match="frame"):
        next(surfaces)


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
    with arrays.adopted([tensor]) as (_, (adopted,)):
        assert adopted.data_ptr() == tensor.data_ptr()
    segmenter = ub.Segmenter("foroughi", device="cuda")
    found, expected = segmenter(tensor, 0.1), segmenter(frame, 0.1)
    assert found.points.device == found.probability.device == tensor.device
    assert_same(segmenter.map([tensor, tensor], 0.1)[1].to_host(), found.to_host())
    assert found.count.item() == len(expected.points) > 0
    np.testing.assert_allclose(found.to_world(np.eye(4)).cpu(), expected.to_world(np.eye(4)))
    np.testing.assert_array_equal(
        ub.kernels.trace(tensor / 255).cpu(), ub.kernels.trace(frame / 255)
    )


def test_running_out_of_memory_leaves_the_gpu_usable(xp):
    with pytest.raises(RuntimeError, match="no memory left"):
        backends.backend(0).allocate(2**42, pinned=False)
    assert len(ub.Segmenter("foroughi", device="cuda")(arch(), 0.1).points)


def test_the_cache_keeps_the_jobs_used_last_within_its_limits():
    cache = _core.PlanCache(max_bytes=100)
    for key in range(17):
        cache.add(key, 1, lambda key=key: f"job {key}")
        assert cache.find(0) == "job 0"
    assert [key for key in range(17) if cache.find(key) is None] == [1]
    cache.add("large", 98, lambda: "job")
    assert [key for key in range(17) if cache.find(key)] == [15, 16]
    assert cache.add("too large", 500, lambda: "still made") == "still made"
