"""Whole frames, from pixels to points."""

import ctypes
from functools import partial
from pathlib import Path

import cv2
import frames
import numpy as np
import peers
import pytest
import runtimes
from racing import OURS, against
from sklearn.linear_model import LogisticRegression

import usbone_fast as ub


@pytest.mark.parametrize("name", frames.SCANS)
@against("OpenVINO at 8 bits, OpenCV and Numba")
def test_same_network(race, contestant, threads, name, tmp_path):
    """The default model beside its own export. We find the field, and the peer is told it."""
    scan, model = frames.scan(name), ub.Model()
    ours = partial(ub.Segmenter(model, threads), spacing=scan.spacing)
    if contestant == OURS:
        race(ours, scan.frames, each=True)
        return
    description = model.description
    to_grid = peers.Scanlines(scan.grid, description["parameters"]["block"])
    images = [to_grid(frame).copy() for frame in scan.frames]
    path = runtimes.quantised(runtimes.fixed(model, images[0].shape, tmp_path / "a.onnx"), images)
    network = runtimes.in_openvino(path, threads)
    costs = ("no_bone_cost", "switch_cost", "step_cost", "max_step")
    trace = peers.tracer(**{cost: description["tracing"][cost] for cost in costs})

    def peer(frame):
        return to_grid.points(trace(network(to_grid(frame))))

    expected = ours(scan.frames[0], geometry=scan.grid.geometry).grid_probability
    found = network(images[0])[: scan.grid.rows, : scan.grid.columns]
    assert np.abs(found - expected).mean() < 0.01
    peer(scan.frames[0])  # Numba compiles.
    race(peer, scan.frames, each=True)


@pytest.fixture
def duel(race, contestant, setting):
    """Times one of our models, or else its peer."""

    def run(model, peer):
        ours = partial(ub.Segmenter(model, setting.threads), spacing=setting.spacing)
        race(ours if contestant == OURS else peer, setting.frames)

    return run


@pytest.fixture(scope="session")
def plain_unet(setting):
    shape = peers.resized(setting.frames[0], setting.spacing, 0.2, 16).shape
    path = runtimes.fixed(runtimes.plain_unet(), shape, setting.scratch / "plain.onnx")
    network = runtimes.in_openvino(path, setting.threads)
    return lambda frame: network(peers.resized(frame, setting.spacing, 0.2, 16))


@pytest.mark.parametrize("model", ["unet", "fusion"])
@against("A plain U-Net in OpenVINO")
def test_model(duel, model, plain_unet):
    duel(model, plain_unet)


@against("OpenCV, dijkstra3d and Numba")
def test_model_forest(duel, setting, structured_edges):
    scales = ub.Model("forest").description["parameters"]["scales"]

    def peer(frame):
        small = peers.resized(frame, setting.spacing, 0.2)
        image = cv2.merge(peers.features(small, 0.2)[:3])
        levels = [structured_edges.detectEdges(cv2.resize(image, None, fx=f, fy=f)) for f in scales]
        return peers.trace(peers.by_peak(sum(cv2.resize(v, small.shape[::-1]) for v in levels)))

    duel("forest", peer)


@against("OpenCV, dijkstra3d and scikit-learn")
def test_model_logistic(duel, setting):
    tensors, regression = ub.Model("logistic").tensors(), LogisticRegression()
    regression.coef_, regression.intercept_ = tensors["weight"][None], tensors["bias"]
    regression.classes_ = np.array([0, 1])

    def peer(frame):
        return peers.logistic(peers.resized(frame, setting.spacing, 0.2), 0.2, regression)

    duel("logistic", peer)


@against("OpenCV")
def test_model_foroughi(duel, setting):
    duel("foroughi", lambda frame: peers.foroughi(peers.resized(frame, setting.spacing, 0.1)))


class _CFrame(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("type_rows_columns_channels", ctypes.c_int32 * 4),
        ("strides", ctypes.c_ssize_t * 3),
        ("spacing_and_range", ctypes.c_double * 4),
        ("geometry", ctypes.c_int32 * 11),
    )


@pytest.mark.parametrize("contestant", ["Python", "C"])
def test_interface(race, contestant, setting):
    """What Python adds to a frame."""
    if contestant == "Python":
        race(
            partial(ub.Segmenter(threads=setting.threads), spacing=setting.spacing), setting.frames
        )
        return
    path = Path(ub._core.__file__).parent / "lib/libusbone.so"
    if not path.exists():
        pytest.skip("needs the shared library of a Linux wheel")
    library = ctypes.CDLL(str(path))
    model, segmenter, surface = ctypes.c_void_p(), ctypes.c_void_p(), (ctypes.c_void_p * 4)()
    library.usbone_model_bundled(None, ctypes.byref(model))
    library.usbone_segmenter_create(model, setting.threads, ctypes.byref(segmenter))
    spacing = setting.spacing, setting.spacing
    views = [
        ctypes.byref(_CFrame(frame.ctypes.data, (0, *frame.shape, 1), (), spacing))
        for frame in setting.frames
    ]
    assert race(lambda view: library.usbone_segment(segmenter, view, surface), views) == 0
